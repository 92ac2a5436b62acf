"""Write the bundled example: python scripts/make_example.py [FOLDER]

Three control and three treated samples, each as nanopore cDNA and as short reads. Treatment makes gene G1 skip its
cassette exon. `cells` and `patients` hold further data on the same genes.
"""

import argparse
import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from simulator import CDNA, Reference, long_reads, random_reference, write_fastq, write_long_bam, write_short_bam
from simulator.cells import Molecule, barcodes, sequenced
from simulator.patients import Patients, write_junctions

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
DONORS, CELLS, MOLECULES = 3, 40, 8  # cells per donor, and molecules per cell
CELL_TYPES = {"progenitor": "control", "neuron": "treated"}  # and the group whose splicing each has
ALLELIC_GENE = "G2"  # in the first donor, haplotype 2 makes its second isoform and little else
PATIENTS, PATIENT, ABERRANT_GENE = 30, "p07", "G3"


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


def write_cells(folder: Path, reference: Reference) -> None:
    """Aligned PacBio-like reads of the first three genes, with PCR copies, and a table such as scanpy saves."""
    folder.mkdir(exist_ok=True)
    random, genes, rows = np.random.RandomState(SEED), list(by_gene(reference.transcripts).items())[:3], []
    for donor in range(1, DONORS + 1):
        molecules = []
        for number, barcode in enumerate(barcodes(CELLS, donor)):
            cell_type = list(CELL_TYPES)[number % 2]
            rows.append((f"donor{donor}_{barcode}", cell_type, *random.normal((6 * (number % 2), number % 2), 1.2)))
            for _ in range(MOLECULES):
                (gene, isoforms), haplotype = genes[random.randint(len(genes))], random.randint(1, 3)
                usage = SWITCHED_USAGE[CELL_TYPES[cell_type]] if gene == SWITCHED_GENE else USAGE
                if (gene, donor, haplotype) == (ALLELIC_GENE, 1, 2):
                    usage = 0.1, 0.8, 0.1
                tags = {"CB": barcode, "HP": haplotype, "PS": isoforms[0].start}
                molecules.append(Molecule(isoforms[random.choice(3, p=usage)].id, tags))
        reads = sequenced(reference, molecules, most_copies=4, misread=0.05, seed=donor, templates=40)
        Path(f"{write_long_bam(folder / f'donor{donor}.bam', reference, reads)}.bai").unlink()
    pd.DataFrame(rows, columns=["", "cell_type", "UMAP_1", "UMAP_2"]).round(2).to_csv(folder / "cells.csv", index=False)


def write_patients(folder: Path, reference: Reference) -> None:
    """Junction counts. In one patient, a cryptic acceptor takes 7 bases from an exon in 40% of a gene."""
    names = [f"p{number + 1:02}" for number in range(PATIENTS)]
    molecules = 1000 * pd.DataFrame({name: abundances(reference, "control", seed) for seed, name in enumerate(names)})
    main = reference[f"{ABERRANT_GENE}-main"]
    start, end = main.exons[2]
    cryptic = replace(main, id="cryptic", exons=(*main.exons[:2], (start + 7, end), *main.exons[3:]))
    of_gene = molecules.index.str.startswith(f"{ABERRANT_GENE}-")
    moved = 0.4 * molecules.loc[of_gene, PATIENT].sum()
    molecules.loc[of_gene, PATIENT] *= 0.6
    molecules.loc[cryptic.id] = [moved * (name == PATIENT) for name in names]
    write_junctions(folder, Patients([*reference.transcripts, cryptic], molecules, pd.DataFrame()), SEED)


# A column of the sample sheet -> the function that writes a sample's file and returns its name.
PLATFORMS = {"long_reads": write_long_reads, "short_reads": write_short_reads}


def make_example(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    reference = random_reference(GENES, SEED, contigs=2)
    reference.write_genome(folder / "genome.fa")
    reference.write_gtf(folder / "truth.gtf")
    write_cells(folder / "cells", reference)
    write_patients(folder / "patients", reference)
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
