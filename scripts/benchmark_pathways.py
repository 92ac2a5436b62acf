"""Pathway enrichment on random gene sets, with and without allowing for depth.

    python scripts/benchmark_pathways.py [--shared ../shared]

The spliced genes are those of GTEx cortex against lymphoblastoid cells, on chromosome 10. Sets of 40 tested genes are
drawn evenly, or by the genes' depth or number of events. None is drawn by its splicing.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from lrsplice import api
from lrsplice.interpret.pathways.enrichment import enrichment_table


def random_sets(data: Path, folder: Path) -> None:
    sheet = pd.read_table(data / "samples.tsv", names=["sample", "tissue", "short_reads"])
    sheet["short_reads"] = [data.resolve() / path for path in sheet["short_reads"]]
    sheet.to_csv(folder / "samples.tsv", sep="\t", index=False)
    study = api.quantify(folder / "samples.tsv", folder / "study", isoforms=data / "chr10.gtf.gz")
    (folder / "all.gmt").write_text("\t".join(["all", "", *study.genes["gene_name"]]))
    genes = api.pathways(study, api.test(study, "tissue", method="dsr"), folder / "all.gmt").genes.set_index("gene")
    print(f"{genes['spliced'].sum()} of {len(genes)} tested genes are spliced.\ndrawn by\tFisher p < 0.05\tours")
    random = np.random.default_rng(0)
    for name, weights in {"evenly": np.ones(len(genes)), **genes[["depth", "tested_events"]]}.items():
        sets = {str(i): random.choice(len(genes), 40, replace=False, p=weights / weights.sum()) for i in range(2000)}
        tables = (enrichment_table(own, sets, 0.05) for own in (genes.assign(power_class=0), genes))
        print(name, *(f"{(table['p_value'] < 0.05).mean():.1%}" for table in tables), sep="\t")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    data = parser.parse_args().shared / "data"
    with tempfile.TemporaryDirectory() as folder:
        random_sets(data / "sr-gtex-chr10", Path(folder))


if __name__ == "__main__":
    main()
