"""Accuracy and speed of `lrsplice test`, and its results on real data.

    python scripts/benchmark_tests.py WORK accuracy|discovered|fdr|speed|real [--shared DIR]

Cohorts (WORK/cohort/seed1...), catalogs and studies (WORK/studies/...) are made once and kept. Simulating a
cohort needs samtools.
"""

import argparse
import gzip
import logging
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd
from simulator import random_reference
from simulator.cohort import write_cohort

from lrsplice.api import discover, quantify, reproducibility, test
from lrsplice.io.annotation import read_transcripts
from lrsplice.store.results import Result

MATCHED = {1: "r9-cdna", 2: "r10-cdna", 3: "direct-rna"}  # the long reads that hold each cohort's isoforms
LARGE_GENES, LARGE_GROUP = 10_700, 250


class Bench:
    def __init__(self, work: Path, shared: Path) -> None:
        self.work, self.shared, self.data = work, shared.resolve(), shared.resolve() / "data"
        sys.dont_write_bytecode = True
        sys.path.append(str(shared / "bench"))

    def cohort(self, seed: int) -> Path:
        from simulate_cohort import simulate

        folder, chr20 = self.work / f"cohort/seed{seed}", self.data / "human-chr20"
        if not (folder / "genes.tsv").exists():
            simulate(chr20 / "genome.fa.gz", chr20 / "annotation.gtf.gz", 10, 400_000, seed, folder)
        return folder

    def study(self, name: str, sheet: Path | pd.DataFrame, **options: Path) -> Path:
        folder = self.work / "studies" / name
        if not (folder / "study.json").exists():
            if isinstance(sheet, pd.DataFrame):
                sheet.to_csv(self.work / f"{name}.tsv", sep="\t", index=False)
                sheet = self.work / f"{name}.tsv"
            quantify(sheet, folder, **options)
        return folder

    def true_study(self, seed: int) -> Path:
        return self.study(f"seed{seed}", self.cohort(seed) / "samples.tsv", isoforms=self.cohort(seed) / "truth.gtf")

    def discovered_study(self, seed: int, guided: bool) -> Path:
        name = f"{'guided' if guided else 'discovered'}{seed}"
        found, sheet, scans = self.work / name, self.cohort(seed) / "samples.tsv", self.true_study(seed) / "scans"
        if not (found / "isoforms.gtf").exists():
            reads = sorted((self.data / "long-sim" / MATCHED[seed]).glob("*.bam"))
            short = sorted(self.cohort(seed).glob("*.bam")) if guided else []
            discover(reads, self.data / "human-chr20/genome.fa.gz", found, short=short, scans=scans)
        return self.study(name, sheet, isoforms=found / "isoforms.gtf", scans=scans)

    def mouse(self) -> Path:
        folder = self.data / "sr-mouse-epilepsy"
        sheet = pd.read_csv(folder / "groups.tsv", sep="\t", names=["sample", "condition"])
        return self.study("mouse", sheet.assign(short_reads=folder / "leafcutter/results_perind_numers.counts.gz"))

    def scores(self, study: Path, seed: int, method: str, isoforms: Path | None = None) -> dict:
        from score_tests import score

        test(study, "condition", self.work / "result.tsv", method=method, covariates="sex")
        return {"method": method, "seed": seed} | score(
            self.work / "result.tsv", self.cohort(seed), isoforms, method == "dsa"
        )


def show(rows: list[dict]) -> None:
    table = pd.DataFrame(rows)
    print(table.to_string(index=False), "\n\nMeans:")
    print(table.drop(columns="seed").groupby("method", sort=False).mean().round(4).to_string())


def accuracy(bench: Bench) -> None:
    show(
        [bench.scores(bench.true_study(s), s, method) for method in ("isoform", "dsr", "paths", "dsa") for s in MATCHED]
    )


def discovered(bench: Bench) -> None:
    for guided in False, True:
        print("Discovered with --short:" if guided else "Discovered from the long reads alone:")
        studies = {seed: bench.discovered_study(seed, guided) for seed in MATCHED}
        show([bench.scores(study, seed, "isoform", study / "isoforms.gtf") for seed, study in studies.items()])
        for seed, study in studies.items():
            true = {t.introns for t in read_transcripts(bench.cohort(seed) / "truth.gtf")}
            right = [t.introns in true for t in read_transcripts(study / "isoforms.gtf") if t.is_assembled]
            found = bench.work / f"{'guided' if guided else 'discovered'}{seed}/isoforms.gtf"
            named = bench.scores(study, seed, "isoform", found)["isoform_named"]
            print(f"Seed {seed}: {sum(right)} of {len(right)} assembled chains are true. Named without them: {named}")


def fdr(bench: Bench) -> None:
    """By the MAJIQ paper's definitions, on the genes whose splicing the confounder leaves alone."""
    rows = []
    for seed in MATCHED:
        cohort = bench.cohort(seed)
        sheet, genes = (
            pd.read_csv(cohort / "samples.tsv", sep="\t", index_col=0),
            pd.read_csv(cohort / "genes.tsv", sep="\t"),
        )
        levels = pd.read_csv(cohort / "abundance.tsv", sep="\t", index_col=0)
        free = set(genes["gene_id"][~genes["effect"].str.startswith("sex:splicing")])
        for method in "dpsi", "het":
            result = test(bench.true_study(seed), "condition", method=method)
            table = result.table[result.table["gene_id"].isin(free)]
            truth = _true_changes(result, levels, sheet["condition"]).reindex(table["event_id"][table["changing"]])
            true, false = (truth >= 0.2).sum(), (truth < 0.05).sum()
            counts = {"calls": len(truth), "true": true, "false": false, "left_out": len(truth) - true - false}
            rows.append({"method": method, "seed": seed, **counts, "fdr": false / max(1, true + false)})
    show(rows)


def _true_changes(result: Result, levels: pd.DataFrame, groups: pd.Series) -> pd.Series:
    """Each event's largest difference of median PSI, from the molecules of the isoforms that hold its edges."""
    held = result.alternatives.assign(isoform=result.alternatives["isoforms"].str.split(",")).explode("isoform")
    molecules = (
        levels.reindex(held["isoform"])
        .fillna(0)
        .groupby([held[c].to_numpy() for c in ("event_id", "alternative")])
        .sum()
    )
    medians = (molecules / molecules.groupby(level=0).transform("sum")).T.groupby(groups).median()
    return medians.diff().iloc[1].abs().groupby(level=0).max()


def _large_study(bench: Bench) -> None:
    if not (bench.work / "studies/large/study.json").exists():
        reference = random_reference(LARGE_GENES, contigs=200)
        cohort = write_cohort(bench.work / "large", reference, LARGE_GROUP, switched=LARGE_GENES // 3)
        bench.study("large", cohort.sheet, isoforms=cohort.catalog)


def speed(bench: Bench) -> None:
    with ProcessPoolExecutor(1) as pool:  # or the commands would inherit its peak of memory
        pool.submit(_large_study, bench).result()
    for study, method in (bench.mouse(), "dsr"), (bench.mouse(), "dsa"), (bench.work / "studies/large", "het"):
        out = bench.work / "result.tsv"
        command = ["lrsplice", "test", study, "--compare", "condition", "--method", method, "-t", "1", "-o", out]
        _, failure, usage = os.wait4(subprocess.Popen(command, stderr=subprocess.DEVNULL).pid, 0)
        if failure:
            raise SystemExit(f"{method} failed on {study}.")
        events, seconds = pd.read_csv(out, sep="\t")["p_value"].count(), usage.ru_utime + usage.ru_stime
        print(f"{method}: {events:,} events, {seconds:.1f} CPU s, {usage.ru_maxrss // 1024} MB")


def real(bench: Bench) -> None:
    _against_leafcutter(bench)
    for method in "dsr", "dsa", "dpsi", "het":
        ratios = reproducibility(bench.mouse(), "condition", method=method, splits=1 + (method == "dsr") * 2)
        print(f"mouse, {method}:", ratios.drop(columns="split").mean().round(3).to_dict())
    folder = bench.data / "sr-geuvadis-sex"
    sheet = pd.read_csv(folder / "groups.txt", sep=" ", names=["sample", "sex", "population"])
    study = bench.study("geuvadis", sheet.assign(short_reads=folder / "Geuvadis_M_vs_F_perind_numers.counts_sample.gz"))
    for compare, covariate, method in ("sex", "population", "dsr"), ("population", "sex", "dsr"), ("sex", None, "het"):
        _summarise(f"GEUVADIS {compare}", test(study, compare, method=method, covariates=covariate))
    for name in "sr-encode-abi1-bams", "sr-usp39-bams":
        folder = bench.data / name
        sheet = pd.read_csv(folder / "samples.tsv", sep="\t", names=["sample", "group", "short_reads"])
        sheet["short_reads"] = [folder / Path(file).name for file in sheet["short_reads"]]
        study = bench.study(name, sheet, isoforms=folder / "annotation.gtf.gz")
        for method in "isoform", "dsr", "paths", "dpsi":
            result = test(study, "group", method=method)
            _summarise(name, result)
            print(
                "  ", result.table.filter(regex="^(gene_name|start|end|alternative|psi_.*|q_value)$").iloc[0].to_dict()
            )


def _summarise(name: str, result: Result) -> None:
    p, calls = result.table["p_value"].dropna(), result.table["changing"].sum()
    print(f"{name}, {result.info['method']}: {len(p)} tested, {(p < 0.05).sum()} with p < 0.05, {calls} changing")


def _against_leafcutter(bench: Bench) -> None:
    """A cluster is significant for us if a bunch of its introns is."""
    folder = bench.data / "sr-mouse-epilepsy/leafcutter"
    theirs = pd.read_csv(next(folder.glob("*cluster_significance*")), sep="\t").nsmallest(200, "p")
    with gzip.open(folder / "results_perind_numers.counts.gz", "rt") as lines:
        introns = [line.split()[0].split(":") for line in list(lines)[1:]]
    clusters = {(contig, int(a) + 1, int(b) - 1): f"{contig}:{cluster}" for contig, a, b, cluster in introns}
    result = test(bench.mouse(), "condition", method="dsr")
    ours = result.alternatives.merge(result.table[["event_id", "p_value", "q_value"]])
    ours["cluster"] = [clusters[key] for key in zip(ours["contig"], ours["start"], ours["end"], strict=True)]
    best = ours.groupby("cluster")[["p_value", "q_value"]].min().reindex(theirs["cluster"])
    print(f"Of LeafCutter's 200 best clusters, {(best['q_value'] < 0.05).sum()} have q < 0.05. The others:")
    print(best[~(best["q_value"] < 0.05)].join(theirs.set_index("cluster")[["p", "df"]]).to_string())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, discovered, fdr, speed, real)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("parts", nargs="+", choices=list(parts))
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    args.work.mkdir(parents=True, exist_ok=True)
    for name in args.parts:
        parts[name](Bench(args.work, args.shared))
