"""How many planted outliers `lrsplice test --method outlier` finds, and how many other genes it calls.

python scripts/benchmark_outliers.py WORK short|long|real [--shared DIR]
"""

import argparse
import logging
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from simulator import CDNA, long_reads, random_reference, write_long_bam
from simulator.patients import draw_patients, write_junctions

from lrsplice import api

SAMPLES, DELTA, LEAST_READS = 50, 0.3, 30


def report(name: str, study: Path, planted: pd.DataFrame, gene_of=lambda table: table["gene_id"]) -> None:
    began = time.process_time()
    result = api.test(study, method="outlier")
    seconds, table, samples = time.process_time() - began, result.table, len(result.info["samples"])
    table = table.assign(key=list(zip(table["sample"], gene_of(table), strict=True)))
    truth = pd.Series(list(zip(planted["sample"], planted["gene_id"], strict=True)), planted.index, object)
    print(f"{name}: {samples} samples, {np.median([*result.info['genes_tested'].values()]):.0f} genes each, ", end="")
    print(f"{result.info['latent_factors']} factors, {seconds:.1f} CPU s")
    for rule, called in ("default", table["changing"]), ("q < 0.05 alone", table["q_value"] < 0.05):
        calls = set(table["key"][called])
        others = pd.Series([sample for sample, _ in calls - set(truth)], dtype=object).value_counts()
        print(f"  {rule}: other genes per sample {others.sum() / samples:.2f} (most {max(others, default=0)})", end="")
        if len(planted):
            found = truth.isin(calls)
            parts = {"private": planted["private"], "known": ~planted["private"]}
            parts |= {"under 100 reads": planted["reads"] < 100, "more": planted["reads"] >= 100}
            shares = ", ".join(f"{part} {found[rows].mean():.1%}" for part, rows in parts.items() if rows.any())
            print(f"; found {found.mean():.1%} of {len(found)} ({shares})", end="")
        print()


def short(work: Path) -> None:
    reference = random_reference(1000, 1)
    reference.write_gtf(work / "catalog.gtf")
    for seed in 1, 2, 3:
        patients, study = draw_patients(reference, SAMPLES, 150, seed=seed), work / f"short{seed}/study"
        if not study.exists():
            api.quantify(write_junctions(study.parent, patients, seed), study, isoforms=work / "catalog.gtf")
        report(f"Junction counts, seed {seed}", study, patients.planted)


def long(work: Path) -> None:
    """Without an annotation, so that a private isoform must first be discovered."""
    reference = random_reference(60, 1)
    patients, folder = draw_patients(reference, SAMPLES, 50, reads=30, seed=1), work / "long"
    files = {name: [folder / f"{name}.bam"] for name in patients.molecules}
    if not folder.exists():
        folder.mkdir()
        reference.write_genome(folder / "genome.fa")
        for seed, (name, means) in enumerate(patients.molecules.items()):
            counts = dict(zip(means.index, np.random.RandomState(seed).poisson(means), strict=True))
            everything = replace(reference, transcripts=patients.isoforms)
            write_long_bam(files[name][0], reference, long_reads(everything, counts, CDNA, seed))
    found = api.discover(files, folder / "genome.fa", folder / "found", report=False)
    chains = {(own.contig, own.introns): own.gene_id for own in patients.isoforms}
    genes = {own.gene_id: chains[key] for own in found.transcripts if (key := (own.contig, own.introns)) in chains}
    private = {own.introns for own in patients.isoforms if own.id.endswith("private")}
    print(f"Private isoforms discovered: {len(private & {own.introns for own in found.transcripts})} of {len(private)}")
    sheet = pd.DataFrame({"sample": list(files), "long_reads": [str(own[0]) for own in files.values()]})
    api.quantify(sheet, folder / "study", isoforms=found, long_counts=found)
    report("Long reads", folder / "study", patients.planted, lambda table: table["gene_id"].map(genes))


def real(work: Path, data: Path) -> None:
    """LeafCutter's clusters stand for genes.

    An outlier is planted at a cluster's busiest splice site, if the median sample has 10 reads there. It moves reads
    to the site's second junction, or to a new one.
    """
    tables = {
        "GTEx": data / "sr-gtex-chr10/leafcutter2_junction_counts.txt.gz",
        "GEUVADIS": data / "sr-geuvadis-sex/Geuvadis_M_vs_F_perind_numers.counts_sample.gz",
    }
    for name, path in tables.items():
        counts = pd.read_csv(path, sep=r"\s+", index_col=0)
        counts.index = counts.index.str.split(":").str[:4].str.join(":")
        for outliers in 0, 120:
            changed, planted = _planted(counts, outliers)
            folder = work / f"{name}{outliers}"
            folder.mkdir(exist_ok=True)
            changed.to_csv(folder / "perind_numers.counts", sep=" ", index_label=False)
            sheet = pd.DataFrame({"sample": counts.columns, "short_reads": str(folder / "perind_numers.counts")})
            api.quantify(sheet, folder / "study")
            parts = changed.index.str.split(":")
            clusters = dict(
                zip(parts.str[0] + ":" + (parts.str[1].astype(int) + 1).astype(str), parts.str[3], strict=True)
            )
            report(
                f"{name}, {outliers} planted",
                folder / "study",
                planted,
                lambda table, known=clusters: (table["contig"] + ":" + table["start"].astype(str)).map(known),
            )


def _planted(counts: pd.DataFrame, outliers: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    random, parts, planted = np.random.RandomState(1), [], []
    clusters = list(counts.groupby(counts.index.str.split(":").str[3]))
    for number in random.permutation(len(clusters)):
        cluster, own = clusters[number]
        places = own.index.str.split(":")
        sites = [site for side in (1, 2) for _, site in own.groupby(places.str[side])]
        site = max(sites, key=lambda site: (len(site) > 1, site.to_numpy().sum()))
        deep = site.columns[site.sum() >= LEAST_READS]
        if len(planted) < outliers and len(deep) and site.sum().median() >= 10:
            sample, target = random.choice(deep), site.sum(axis=1).nlargest(2).index[-1]
            total = site[sample].sum()
            if private := len(planted) % 2 == 0 or site.at[target, sample] > (1 - DELTA) * total:
                contig, start, end, _ = site[sample].idxmax().split(":")
                same_start = site.index.str.split(":").str[1].nunique() == 1
                start, end = (start, int(end) - 17) if same_start else (int(start) + 17, end)
                target = f"{contig}:{start}:{end}:{cluster}"
                own = own.reindex(own.index.union([target]), fill_value=0)
            others = site[sample].drop(target, errors="ignore")
            moved = random.binomial(others, DELTA * total / others.sum())
            own.loc[others.index, sample] -= moved
            own.loc[target, sample] += moved.sum()
            planted.append((sample, cluster, private, total))
        parts.append(own)
    return pd.concat(parts), pd.DataFrame(planted, columns=["sample", "gene_id", "private", "reads"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("what", choices=["short", "long", "real"])
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    arguments.work.mkdir(parents=True, exist_ok=True)
    if arguments.what == "real":
        real(arguments.work.resolve(), arguments.shared / "data")
    else:
        {"short": short, "long": long}[arguments.what](arguments.work.resolve())
