"""Junction lists for STAR and minimap2, and junction counts as STAR and LeafCutter lay them out."""

import gzip
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO

import numpy as np

from lrsplice.model.transcript import Junction

STAR_STRANDS = {".": 0, "+": 1, "-": 2}
STAR_MOTIFS = {b"GTAG": 1, b"CTAC": 2, b"GCAG": 3, b"CTGC": 4, b"ATAC": 5, b"GTAT": 6}


def write_star_list(stream: IO[str], junctions: Iterable[Junction]) -> None:
    """For --sjdbFileChrStartEnd: each intron's first and last base."""
    stream.writelines(f"{contig}\t{start + 1}\t{end}\t{strand}\n" for contig, start, end, strand in junctions)


def write_intron_bed(stream: IO[str], junctions: Iterable[Junction]) -> None:
    """For minimap2's --junc-bed. It ignores introns without a strand, so those are given on both."""
    for contig, start, end, strand in junctions:
        stream.writelines(f"{contig}\t{start}\t{end}\t.\t0\t{sign}\n" for sign in strand.replace(".", "+-"))


def write_star_counts(stream: IO[str], rows: Iterable[tuple[Junction, bytes, bool, int]]) -> None:
    """SJ.out.tab from junction, motif, whether it is in the catalog, and reads. The last two columns are 0."""
    for (contig, start, end, strand), motif, known, reads in rows:
        codes = f"{STAR_STRANDS[strand]}\t{STAR_MOTIFS.get(motif, 0)}\t{known:d}"
        stream.write(f"{contig}\t{start + 1}\t{end}\t{codes}\t{reads}\t0\t0\n")


def write_leafcutter(
    counts: Path, ratios: Path, samples: Sequence[str], clusters: Iterable[tuple[Sequence[Junction], np.ndarray]]
) -> None:
    """The two tables of LeafCutter's clustering, which names an intron by the exonic bases around it."""
    with gzip.GzipFile(counts, "wb", 4, mtime=0) as numerators, gzip.GzipFile(ratios, "wb", 4, mtime=0) as fractions:
        numerators.write(f"{' '.join(samples)}\n".encode())
        fractions.write(f"chrom {' '.join(samples)}\n".encode())
        for number, (junctions, reads) in enumerate(clusters, 1):
            totals = reads.sum(axis=0).tolist()
            for (contig, start, end, strand), row in zip(junctions, reads.tolist(), strict=True):
                name = f"{contig}:{start}:{end + 1}:clu_{number}_{strand.replace('.', 'NA')}"
                numerators.write(f"{name} {' '.join(map(str, row))}\n".encode())
                fractions.write(f"{name} {' '.join(map('{}/{}'.format, row, totals))}\n".encode())
