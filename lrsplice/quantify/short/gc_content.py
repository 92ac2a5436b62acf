"""The GC content along the loci: from the genome if there is one, and otherwise from the reads themselves."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lrsplice.io.genome import Genome
from lrsplice.quantify.short.counting import Library, Stretches
from lrsplice.quantify.short.loci import GcContent, IsoformGroup
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.progress import track

NEUTRAL, NEUTRAL_BASES = 0.5, 5  # what a tile without reads is taken to have, and how many bases that weighs


def with_gc_content(
    loci: list[IsoformGroup], libraries: Sequence[Library], genome: Genome | None, executor: Executor
) -> list[IsoformGroup]:
    """The loci stay as they are if neither tells it, as with junction tables alone."""
    aligned = [library for library in libraries if library.scan.has_coverage]
    if genome and not {locus.contig for locus in loci} <= genome.lengths.keys():
        genome = None  # it names its contigs otherwise
    if not genome and not aligned:
        return loci
    tables = [locus.tiles for locus in loci]
    if genome:
        return _given(loci, tables, [_of_genome(genome, x.contig, own) for x, own in zip(loci, tables, strict=True)])
    tiles = Stretches.of((locus.contig, table) for locus, table in zip(loci, tables, strict=True))
    sums = np.zeros((2, len(tiles.table)))
    for counts in track(executor.map(partial(_of_reads, tiles), aligned), "Finding GC content", len(aligned)):
        sums += counts
    if not sums.any():
        return loci
    content = (sums[0] + NEUTRAL * NEUTRAL_BASES) / (sums[1] + NEUTRAL_BASES)
    return _given(loci, tables, np.split(content, np.cumsum([len(table) for table in tables[:-1]], dtype=int)))


def _given(loci: list[IsoformGroup], tiles: list[np.ndarray], contents: list[np.ndarray]) -> list[IsoformGroup]:
    return [replace(locus, gc=GcContent(*own)) for locus, *own in zip(loci, tiles, contents, strict=True)]


def _of_genome(genome: Genome, contig: str, tiles: np.ndarray) -> np.ndarray:
    sequences = [genome.fetch(contig, start, end) for start, end in tiles[:, :2].tolist()]
    return np.array([(bases.count(b"G") + bases.count(b"C")) / len(bases) for bases in sequences])


def _of_reads(tiles: Stretches, library: Library) -> np.ndarray:
    return library.base_composition(tiles)
