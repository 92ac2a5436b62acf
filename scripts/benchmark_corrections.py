"""What the correction of library bias does to true changes that run through many genes, and to unusual biases.

    python scripts/benchmark_corrections.py WORK [SCENARIO...] [--platform short|long] [--shared DIR]

Each scenario is 5 v 5 samples of 400 genes of human chromosome 20, measured on the true catalog. In `retention` and
`shortening`, most genes have a further isoform, with a retained intron or a short 3' UTR, whose share rises from 10% to
35%. The others have no such change: a fifth of their genes switch isoforms, and the second group's libraries, or in
`expression` its genes' levels, depend on length. `size` is the mean estimated change over the true one, and `covered`
the share of 95% intervals that hold the true change. Cohorts are kept in WORK.
"""

import argparse
import logging
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pysam

from lrsplice import api

GENES, PER_GROUP, BEFORE, AFTER, SHORT_UTR = 400, 5, 0.1, 0.35, 200
Curve = Callable[[np.ndarray], np.ndarray]
CAPTURES: dict[str, Curve] = {
    "shortening-biased": lambda nt: np.exp(-nt / 2000),
    "band": lambda nt: np.exp(-(np.log((nt + 100) / 1500) ** 2)),
    "cutoff": lambda nt: 0.1 + 0.9 / (1 + np.exp((1200 - nt) / 200)),
}
SCENARIOS = "none", "retention", "shortening", *CAPTURES, "expression"
METHODS = "isoform", "dsr", "paths", "dpsi", "het"


def added_isoform(main: Any, scenario: str, random: np.random.Generator) -> Any:
    """The gene's main isoform with an intron retained or its last exon cut short, or None if it is not suited."""
    exons = list(main.exons)
    if scenario == "retention":
        if suited := [i for i in range(len(exons) - 1) if exons[i + 1][0] - exons[i][1] < 3000]:
            i = random.choice(suited)
            exons[i : i + 2] = [(exons[i][0], exons[i + 1][1])]
    elif (last := exons[0 if main.strand == "-" else -1])[1] - last[0] > 3 * SHORT_UTR:
        exons[exons.index(last)] = (
            (last[1] - SHORT_UTR, last[1]) if main.strand == "-" else (last[0], last[0] + SHORT_UTR)
        )
    return None if tuple(exons) == main.exons else replace(main, id=f"{main.id}.added", exons=tuple(exons))


def simulate(scenario: str, platform: str, data: Path, out: Path) -> None:
    import library_bias as bench

    random, genes = np.random.default_rng(1), {}
    genome = {record.name: record.sequence.upper() for record in pysam.FastxFile(str(data / "genome.fa.gz"))}
    levels = bench.expression(bench.distinct_by_gene(bench.read_gtf(data / "annotation.gtf.gz")), random)
    for isoform, level in sorted(levels.items(), key=lambda pair: pair[0].exons):
        if isoform.gene in genes or len(genes) < GENES:
            genes.setdefault(isoform.gene, {})[isoform] = level
    truth = []
    for own in genes.values():
        isoforms, total = list(own), sum(own.values())
        before = after = np.array(list(own.values())) / total
        if scenario.startswith(("retention", "shortening")):
            if added := added_isoform(max(own, key=own.get), scenario, random):
                isoforms.append(added)
                before, after = (np.append((1 - share) * before, share) for share in (BEFORE, AFTER))
        elif len(own) > 1 and random.random() < 0.2:
            after = bench.swapped(before)
        fold = random.choice([1, 1, 1, 3, 1 / 3])
        if scenario == "expression":
            fold *= (before @ [isoform.length for isoform in isoforms] / 1500) ** -0.7
        truth.append((isoforms, total**0.7 * np.array([1, fold]), (before, after)))
    usual, sheet = bench.Library(long=platform == "long"), f"sample\tcondition\t{platform}_reads\n"
    for n in range(2 * PER_GROUP):
        group, molecules = n // PER_GROUP, {}
        for isoforms, level, shares in truth:
            drawn = level[group] * random.lognormal(0, 0.2) * random.dirichlet(150 * shares[group] + 1e-3)
            molecules.update(zip(isoforms, drawn, strict=True))
        library = replace(usual, capture=CAPTURES[scenario]) if group and scenario in CAPTURES else usual
        bench.write_bam(out / f"s{n}.bam", genome, bench.sample(molecules, library, genome, random))
        sheet += f"s{n}\t{'AB'[group]}\ts{n}.bam\n"
    (out / "samples.tsv").write_text(sheet)
    bench.write_gtf(out / "truth.gtf", [isoform for isoforms, _, _ in truth for isoform in isoforms])
    rows = [(t.id, t.gene, a, b) for own, _, shares in truth for t, a, b in zip(own, *shares, strict=True)]
    pd.DataFrame(rows, columns=["isoform", "gene", "before", "after"]).to_csv(out / "truth.tsv", sep="\t", index=False)


def coverage(result: api.Result, truth: pd.DataFrame) -> tuple[float, float]:
    """Of all alternatives' intervals, and of those of true changes of 0.1 or more."""
    rows = result.alternatives
    members = rows["isoforms"].str.split(",").explode()
    sums = truth[["before", "after"]].reindex(members).groupby(members.index).sum()
    psi = sums if result.info["kind"] == "isoform" else sums / sums.groupby(rows["event_id"]).transform("sum")
    true = (psi["after"] - psi["before"])[rows["delta_psi_low"].notna()].dropna()
    covered = true.between(rows["delta_psi_low"][true.index] - 1e-9, rows["delta_psi_high"][true.index] + 1e-9)
    return covered.mean(), covered[true.abs() >= 0.1].mean()


def score(result: api.Result, truth: pd.DataFrame) -> dict[str, float]:
    table, change = result.table.set_index("event_id"), truth["after"] - truth["before"]
    rows = result.alternatives[result.alternatives["gene_id"].isin(table["gene_id"][table["changing"]])]
    called = truth["gene"][rows["isoforms"].dropna().str.split(",").str[0]].unique()
    moved = change.abs().groupby(truth["gene"]).max()
    scores = {"false": (moved[called] == 0).sum(), "found": moved.index[moved >= 0.2].isin(called).mean()}
    if result.info["kind"] == "isoform":
        rising = table.loc[change.index[change >= 0.2]].query("mean_reads >= 20")
        scores["size"] = rising["delta_psi"].mean() / change[rising.index].mean()
    return scores | dict(zip(("covered", "changes_covered"), coverage(result, truth), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("scenarios", nargs="*", default=SCENARIOS)
    parser.add_argument("--platform", choices=["short", "long"], action="append")
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    args = parser.parse_args()
    sys.dont_write_bytecode = True
    sys.path.append(str(args.shared / "bench"))
    logging.disable(logging.WARNING)
    data, rows = args.shared / "data/human-chr20", {}
    for platform in args.platform or ["short", "long"]:
        for scenario in args.scenarios:
            (folder := args.work / f"{platform}-{scenario}").mkdir(parents=True, exist_ok=True)
            if not (folder / "truth.tsv").exists():
                simulate(scenario, platform, data, folder)
            truth = pd.read_table(folder / "truth.tsv", index_col="isoform")
            inputs = {"isoforms": folder / "truth.gtf", "genome": data / "genome.fa.gz" if platform == "long" else None}
            for correct in True, False:
                study = api.quantify(folder / "samples.tsv", folder / "study", correct_bias=correct, **inputs)
                for method in METHODS if correct and scenario == "none" else METHODS[:1]:
                    result = api.test(study, "condition", method=method)
                    rows[platform, scenario, method, "corrected" if correct else "plain"] = score(result, truth)
    print(pd.DataFrame(rows).T.round(2).to_string())


if __name__ == "__main__":
    main()
