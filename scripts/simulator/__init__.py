"""A seeded simulator of genomes, genes and reads, for the tests and the bundled example.

A whole data set:

    reference = random_reference(genes=10, seed=1)
    genome = reference.write_genome(folder / "genome.fa")
    reads = long_reads(reference, {t.id: 30 for t in reference.transcripts}, DIRECT_RNA, seed=2)
    write_fastq(folder / "reads.fastq.gz", reads)

One chosen case:

    gene = transcript([(1000, 1200), (1500, 1600), (2000, 2400)], "-")
    reference = build_reference([gene], motifs={(1200, 1500): b"GCAG"})
    reference.plant(2100, b"A" * 20, strand="-")
    reads = draw_reads(reference, gene, 50, CDNA, error=0.02, truncated=0, tail=0)
    write_long_bam(folder / "long.bam", reference, reads)  # true alignments, with no aligner
    write_short_bam(folder / "short.bam", reference, {gene.id: 1.0}, pairs=500)

Coordinates are 0-based and half-open. Random numbers come from RandomState, whose streams NumPy never changes.
"""

from simulator.genes import random_reference
from simulator.long import (
    CDNA,
    DIRECT_RNA,
    HIFI,
    Protocol,
    Read,
    draw_reads,
    long_reads,
    write_fastq,
    write_long_bam,
)
from simulator.reference import Reference, build_reference, transcript
from simulator.short import write_short_bam

__all__ = [
    "CDNA",
    "DIRECT_RNA",
    "HIFI",
    "Protocol",
    "Read",
    "Reference",
    "build_reference",
    "draw_reads",
    "long_reads",
    "random_reference",
    "transcript",
    "write_fastq",
    "write_long_bam",
    "write_short_bam",
]
