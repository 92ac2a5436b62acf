"""Write the bundled example: python scripts/make_example.py [FOLDER]

Three control and three treated samples, each as nanopore cDNA and as short reads. Treatment makes gene G1 skip its
cassette exon.
"""

import argparse
import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
from simulator import CDNA, Reference, long_reads, random_reference, write_fastq, write_short_bam

from lrsplice.model.transcript import by_gene

SEED = 1
GENES = 12
GROUPS = ("control", "treated")
REPLICATES = 3
LONG_READS = 600  # per sample
READ_PAIRS = 2500
USAGE = (0.5, 0.3, 0.2)  # of a gene's isoforms
SWITCHED_GENE = "G1"
SWITCHED_USAGE = {"control": (0.7, 0.15, 0.15), "treated": (0.15, 0.7, 0.15)}
PRECISION = 200  # of the Dirichlet distribution by which replicates differ in usage


def abundances(reference: Reference, group: str, seed: int) -> dict[str, float]:
    """One specimen's share of molecules per isoform, from which every kind of read is drawn."""
    genes, random, levels = by_gene(reference.transcripts), np.random.RandomState(seed), {}
    typical = np.random.RandomState(SEED).uniform(0.6, 1.4, len(genes))
    for (gene, isoforms), level in zip(genes.items(), typical, strict=True):
        level, usage = (2.0, SWITCHED_USAGE[group]) if gene == SWITCHED_GENE else (level, USAGE[: len(isoforms)])
        shares = level * random.lognormal(0, 0.1) * random.dirichlet(PRECISION * np.array(usage))
        levels.update(zip((isoform.id for isoform in isoforms), shares, strict=True))
    total = sum(levels.values())
    return {name: level / total for name, level in levels.items()}


def write_long_reads(folder: Path, sample: str, reference: Reference, shares: dict[str, float], seed: int) -> str:
    counts = np.random.RandomState(seed).multinomial(LONG_READS, list(shares.values()))
    reads = long_reads(reference, dict(zip(shares, counts, strict=True)), CDNA, seed)
    named = (replace(read, name=f"{sample}_{number}") for number, read in enumerate(reads, 1))
    return write_fastq(folder / f"{sample}.fastq.gz", named).name


def write_short_reads(folder: Path, sample: str, reference: Reference, shares: dict[str, float], seed: int) -> str:
    bam = write_short_bam(folder / f"{sample}.bam", reference, dict(shares), READ_PAIRS, seed)
    Path(f"{bam}.bai").unlink()  # a scan reads the whole file
    return bam.name


# A column of the sample sheet -> the function that writes a sample's file and returns its name.
PLATFORMS = {"long_reads": write_long_reads, "short_reads": write_short_reads}


def make_example(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    reference = random_reference(GENES, SEED, contigs=2)
    reference.write_genome(folder / "genome.fa")
    reference.write_gtf(folder / "truth.gtf")
    samples = [(f"{group}{number + 1}", group) for group in GROUPS for number in range(REPLICATES)]
    with open(folder / "samples.tsv", "w", newline="") as stream:
        sheet = csv.writer(stream, delimiter="\t", lineterminator="\n")
        sheet.writerow(["sample", *PLATFORMS, "condition"])
        for seed, (sample, group) in enumerate(samples, SEED + 1):
            shares = abundances(reference, group, seed)
            files = [write(folder, sample, reference, shares, seed) for write in PLATFORMS.values()]
            sheet.writerow([sample, *files, group])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).resolve().parents[1] / "data")
    make_example(parser.parse_args().folder)
