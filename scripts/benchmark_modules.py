"""The level and power of the coupling test under truncation, and the calls of `modules` against a known truth.

    python scripts/benchmark_modules.py coupling [--genes 250]
    python scripts/benchmark_modules.py aligned [--genes 60]
    python scripts/benchmark_modules.py calls COHORT STUDY [COHORT STUDY ...]

A COHORT is a folder of the shared simulate_cohort.py, and its STUDY is quantified on its truth.gtf.
"""

import argparse
import tempfile
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import fisher_exact
from simulator import DIRECT_RNA, build_reference, long_reads, write_fastq
from simulator.regulation import TRUNCATIONS, isoform_chances, truncated_molecules, two_module_gene

from lrsplice import api
from lrsplice.graph.build import build_graph
from lrsplice.interpret.modules.boundaries import Molecule, facing_boundaries
from lrsplice.interpret.modules.coupling import gene_rows, with_calls
from lrsplice.interpret.modules.cutting import ExonGraph
from lrsplice.interpret.modules.survey import GeneBoundaries


def simulated_pairs(kind: str, truncation: str, genes: int, reads: int = 500, odds: float = 1) -> pd.DataFrame:
    """Two samples a gene, which differ in both modules. `plain_p` tests the reads that cross both modules whole."""
    random, rows, plain = np.random.RandomState(zlib.crc32(f"{kind}{truncation}{odds}".encode())), [], []
    for number in range(genes):
        isoforms = two_module_gene(kind, "+-"[number % 2])
        gene = ExonGraph(build_graph(isoforms))
        pairs = list(facing_boundaries(gene, gene.modules(gene.links, {})))
        boundaries = GeneBoundaries("G", "", "chr1", isoforms[0].strand, [t.id for t in isoforms], pairs)
        rates = random.uniform(0.2, 0.5, 2)
        samples = [
            list(truncated_molecules(isoforms, isoform_chances(*own, odds), reads, TRUNCATIONS[truncation], random))
            for own in (rates, rates + 0.3)
        ]
        molecules = [
            (i, Molecule(*map(list, zip(*blocks, strict=True)), []))
            for i, own in enumerate(samples)
            for _, blocks in own
        ]
        rows += gene_rows(boundaries, molecules, 2)
        low, high = isoforms[0].introns[0][0], isoforms[0].introns[-1][1]
        whole = Counter(index for index, blocks in samples[1] if blocks[0][0] < low and blocks[-1][1] > high)
        plain.append(fisher_exact([[whole[0], whole[1]], [whole[2], whole[3]]])[1])
    return with_calls(rows).assign(plain_p=plain)


def coupling(genes: int) -> None:
    print("modules\ttruncation\tspanning\tp<0.05\tcalled\twhole_reads_p<0.05\tcalled_at_odds_3")
    for kind in ("cassettes", "introns"):
        for truncation in TRUNCATIONS:
            null, true = simulated_pairs(kind, truncation, genes), simulated_pairs(kind, truncation, genes // 5, odds=3)
            level = (null["p_value"].dropna() < 0.05).mean()
            figures = f"{level:.3f}\t{null['coupled'].sum()}\t{(null['plain_p'] < 0.05).mean():.3f}"
            print(f"{kind}\t{truncation}\t{null['molecules'].mean():.0f}\t{figures}\t{true['coupled'].mean():.2f}")


def aligned(genes: int) -> None:
    """Noisy direct RNA through the aligner, discovery and all. Every fifth gene is coupled."""
    sets = [two_module_gene(("cassettes", "introns")[i // 2 % 2], "+-"[i % 2], i) for i in range(genes)]
    reference, random, counts = build_reference(t for own in sets for t in own), np.random.RandomState(1), {}
    for i, own in enumerate(sets):
        drawn = random.multinomial(400, isoform_chances(0.4, 0.4, 1 if i % 5 else 5))
        counts |= dict(zip((t.id for t in own), drawn.tolist(), strict=True))
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        genome = reference.write_genome(folder / "genome.fa").path
        write_fastq(folder / "a.fastq", long_reads(reference, counts, DIRECT_RNA, truncated=0.6))
        (folder / "sheet.tsv").write_text("sample\tlong_reads\na\ta.fastq\n")
        api.quantify(
            folder / "sheet.tsv", folder / "study", isoforms=reference.write_gtf(folder / "t.gtf"), genome=genome
        )
        table = api.modules(folder / "study").coupling
    for truth, own in table.groupby(table["gene_id"].str[1:].astype(int) % 5 == 0):
        kind = "coupled" if truth else "independent"
        print(f"{kind}: {len(own)} pairs, {(own['p_value'] < 0.05).sum()} with p < 0.05, {own['coupled'].sum()} called")


def calls(folders: list[Path]) -> None:
    """A module truly changes if the gene's rising and falling isoforms take different ways through it."""
    print("method\tmodules\ttruly_changing\tchanging\tfalse\tnon_changing\tfalse")
    for method in ("isoform", "dsr", "dpsi"):
        totals = np.zeros(6, int)
        for cohort, study in zip(folders[::2], folders[1::2], strict=True):
            covariates = None if method == "dpsi" else "sex"  # which is confounded with the condition
            found = api.modules(study, api.test(study, "condition", method=method, covariates=covariates))
            genes = pd.read_table(cohort / "genes.tsv", index_col=0)
            switched = genes[genes["effect"].str.startswith("condition:splicing")]
            ways = found.ways.assign(isoform=found.ways["isoforms"].str.split(",")).explode("isoform")
            up, down = (
                ways[ways["isoform"].isin(switched[f"isoform_{n}"])].set_index("module_id")["way"]
                for n in ("up", "down")
            )
            summary = found.summary.set_index("module_id")
            true = up.reindex(summary.index, fill_value=0) != down.reindex(summary.index, fill_value=0)
            changing, steady = summary["changing"], summary["non_changing"]
            totals += (
                len(true),
                true.sum(),
                changing.sum(),
                (changing & ~true).sum(),
                steady.sum(),
                (steady & true).sum(),
            )
        print(method, *totals, sep="\t")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["coupling", "aligned", "calls"])
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--genes", type=int)
    arguments = parser.parse_args()
    if arguments.part == "calls":
        calls(arguments.folders)
    elif arguments.part == "aligned":
        aligned(arguments.genes or 60)
    else:
        coupling(arguments.genes or 250)


if __name__ == "__main__":
    main()
