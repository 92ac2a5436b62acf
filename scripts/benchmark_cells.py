"""UMIs, cells, cell types and alleles: accuracy on simulations, cost against bulk, and the real single-cell reads.

python scripts/benchmark_cells.py WORK umis|cost|types|alleles|real [--reads N] [--shared DIR]
"""

import argparse
import logging
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pysam
from simulator import CDNA, HIFI, Reference, random_reference, write_long_bam
from simulator.cells import Molecule, barcodes, sequenced

from lrsplice import api
from lrsplice.model.transcript import by_gene

CELLS = 20_000


def reference_in(folder: Path, genes: int) -> Reference:
    folder.mkdir(parents=True, exist_ok=True)
    reference = random_reference(genes, 1, contigs=1 + genes // 100)
    reference.write_genome(folder / "genome.fa")
    reference.write_gtf(folder / "genes.gtf")
    return reference


def drawn(reference: Reference, count: int, cells: int, spread: float) -> list[Molecule]:
    random, names = np.random.RandomState(1), barcodes(cells)
    levels = random.lognormal(0, spread, len(reference.transcripts))
    isoforms = random.choice([own.id for own in reference.transcripts], count, p=levels / levels.sum()).tolist()
    return [Molecule(name, {"CB": names[random.randint(cells)]} if cells else {}) for name in isoforms]


def umis(work: Path) -> None:
    """1 to 20 nanopore copies, 5% of whose UMIs are misread. The reads of cells go through the aligner."""
    reference = reference_in(work, 12)
    for name, cells, count, templates in ("cells", 200, 1500, None), ("bulk", 0, 12_000, 200):
        molecules = drawn(reference, count, cells, 1.5)
        reads = sequenced(reference, molecules, CDNA, 20, 0.05, templates=templates)
        if cells:
            lines = (f">{r.name} {' '.join(f'{t}:Z:{v}' for t, v in r.tags)}\n{r.bases.decode()}\n" for r in reads)
            (path := work / "cells.fa").write_text("".join(lines))
        else:
            path = write_long_bam(work / "bulk.bam", reference, reads)
        found = api.discover(path, work / "genome.fa", work / name, annotation=work / "genes.gtf", report=False)
        truth = pd.Series([own.isoform.split("-")[0] for own in molecules]).value_counts()
        counted = pd.read_table(work / name / "gene_counts.tsv", index_col=0).iloc[:, -1].reindex(truth.index)
        print(f"{name}: {len(reads):,} reads of {count:,} molecules give {counted.sum():,.0f}; ", end="")
        print(f"worst gene with 100 molecules {(counted / truth - 1)[truth >= 100].abs().max():.1%} off")
        if cells:
            chosen = {read.read for read in found.assignments() if read.status != "umi_duplicate"}
            chains = {read.name: read.source.introns for read in reads}
            with pysam.AlignmentFile(str(work / "cells/alignments/cells.bam")) as bam:
                exact = {
                    own.query_name: tuple(sorted(bam.find_introns([own]))) == chains[own.query_name]
                    for own in bam
                    if not own.flag & 0x904
                }
            print(
                f"  aligned with the whole true intron chain: {np.mean([*exact.values()]):.1%} of all reads, ", end=""
            )
            print(f"{np.mean([exact.get(name, False) for name in chosen]):.1%} of those that stand for molecules")


def cost(work: Path, count: int) -> None:
    """No read has a copy, which is the dearest case: collapsing leaves discovery as many reads as in bulk."""
    bam = work / "reads.bam"
    if not bam.exists():
        reference = reference_in(work, count // 500)
        molecules = drawn(reference, count, CELLS, 1.5)
        write_long_bam(bam, reference, sequenced(reference, molecules, CDNA, templates=25))
        os.execv(sys.executable, [sys.executable, *sys.argv])  # a child's peak memory would include this process's
    seconds = {}
    for name, options in ("bulk", ["--cell-tag", "none", "--umi-tag", "none"]), ("cells", []):
        command = ["lrsplice", "discover", bam, "--genome", work / "genome.fa", "-t", "1", "-o", work / name, *options]
        _, failed, usage = os.wait4(subprocess.Popen(command, stderr=subprocess.DEVNULL).pid, 0)
        assert not failed
        seconds[name] = usage.ru_utime + usage.ru_stime
        print(f"{count:,} reads as {name}: {seconds[name]:.1f} CPU s, {usage.ru_maxrss / 1024:.0f} MB")
    print(f"Ratio: {seconds['cells'] / seconds['bulk']:.2f}")


def two_groups(work: Path, samples: int, tags) -> tuple[api.DiscoveryFolder, set[str]]:
    """200 genes, in 40 of which the second group moves 0.3 of the gene to another isoform. Samples differ a lot."""
    reference, random, files, changed = reference_in(work, 200), np.random.RandomState(1), [], set()
    genes = [(name, own) for name, own in by_gene(reference.transcripts).items() if len(own) > 1]
    changed, levels = {name for name, _ in genes[::5]}, 40 * random.lognormal(0, 0.6, len(genes))
    for sample in range(samples):
        molecules = []
        for (gene, isoforms), level in zip(genes, levels, strict=True):
            own = random.lognormal(0, 0.4, 3)
            for group in 0, 1:
                usage = own * ((0.3, 0.55, 0.15) if group and gene in changed else (0.6, 0.25, 0.15))
                for isoform, count in zip(isoforms, random.poisson(level * usage / usage.sum()), strict=True):
                    molecules += [Molecule(isoform.id, tags(group, random)) for _ in range(count)]
        reads = sequenced(reference, molecules, replace(HIFI, truncated=0.4), seed=sample, templates=60)
        files.append(write_long_bam(work / f"s{sample}.bam", reference, reads))
    return api.discover(files, work / "genome.fa", work / "found", annotation=work / "genes.gtf", report=False), changed


def score(name: str, table: pd.DataFrame, changed: set[str]) -> None:
    called, null = set(table["gene_id"][table["changing"]]), table["p_value"][~table["gene_id"].isin(changed)].dropna()
    print(f"{name}: {len(called & changed)} of {len(changed)} genes found, {len(called - changed)} false; ", end="")
    print(f"{(null < 0.05).mean():.1%} of {len(null)} null isoforms have p < 0.05")


def types(work: Path) -> None:
    names = barcodes(200)
    found, changed = two_groups(work, 3, lambda group, random: {"CB": names[2 * random.randint(100) + group]})
    labels = pd.DataFrame({"cell_type": ["a", "b"] * 300}, [f"s{i}_{name}" for i in range(3) for name in names])
    score("3 donors", api.test(api.pseudobulk(found, labels, work / "study"), "cell_type").table, changed)
    ranked = api.test(api.pseudobulk(found, labels[:200], work / "one"), "cell_type").table["gene_id"].unique()
    print(f"1 donor: {len(changed.intersection(ranked[: len(changed)]))} of the first {len(changed)} genes are true")


def alleles(work: Path) -> None:
    found, changed = two_groups(work, 1, lambda group, _: {"HP": group + 1, "PS": 1})
    score("Alleles", api.alleles(found).table, changed)


def real(work: Path, data: Path) -> None:
    for name in "pbmc-pacbio-cells", "emp3-pacbio":
        folder = data / "long-real" / name
        files, keys = sorted(folder.glob("*.bam")), []
        for path in files:
            with pysam.AlignmentFile(str(path)) as bam:
                keys += [(own.get_tag("CB"), own.get_tag("XM"), path.stem) for own in bam if not own.flag & 0x904]
        found = api.discover({"donor": files}, folder / "genome.fa.gz", work / name, report=False)
        tags, duplicates = (
            pd.DataFrame(keys, columns=["cell", "umi", "cluster"]),
            found.summary["reads"]["umi_duplicate"],
        )
        print(f"{name}: {len(tags):,} reads, {tags['cell'].nunique():,} barcodes, ", end="")
        print(f"{tags.duplicated().sum()} exact repeats; {found.summary['cells']} cells, {duplicates} copies")
    study = api.pseudobulk(found, tags[["cell", "cluster"]].drop_duplicates(), work / "study")
    print(api.test(study, "cluster", work / "emp3.tsv").table[["event_id", "contrast", "delta_psi", "least_change"]])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("what", choices=["umis", "cost", "types", "alleles", "real"])
    parser.add_argument("--reads", type=int, default=500_000, help="for cost")
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    work = arguments.work / arguments.what
    if arguments.what == "cost":
        cost(work / str(arguments.reads), arguments.reads)
    elif arguments.what == "real":
        real(work, arguments.shared / "data")
    else:
        {"umis": umis, "types": types, "alleles": alleles}[arguments.what](work)
