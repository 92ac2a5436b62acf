"""Spliced alignment with minimap2, through mappy."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import mappy

from lrsplice.io.aligner_index import REBUILD, check_index_file
from lrsplice.io.bam import Hit, sam_lines
from lrsplice.io.contigs import examples
from lrsplice.io.files import damaged
from lrsplice.io.genome import Genome
from lrsplice.io.reads import Read
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.output import staged_file

log = logging.getLogger(__name__)

PRESET = "splice"  # looks for splice motifs on both strands
DESCRIPTION = f"mappy {mappy.__version__}, preset {PRESET}"
CHUNK_BASES = 250_000  # about a second of work
PROBES, PROBE_BASES = 16, 256  # stretches of each contig that a saved index must share with the genome
_AS_INDEXED = bytes(base if base in b"ACGT" else ord("T" if base == ord("U") else "N") for base in range(256))

# By the file that each came from. Forked workers inherit them; others load theirs on their first chunk.
_aligners: dict[Path, mappy.Aligner] = {}


class Chunk(NamedTuple):
    reference: Path  # a saved index, or the genome
    sample: str
    reads: list[Read]


class AlignedChunk(NamedTuple):
    sample: str
    lines: list[str]  # SAM records, in the order of the reads
    reads: int
    mapped: int


@contextmanager
def loaded_index(genome: Genome, index: Path | None, threads: int) -> Iterator[Path]:
    """Hold the genome's index in memory, and yield the `reference` for chunks.

    `index` is loaded and checked if it exists, and saved if not. mappy never splits an index that it builds.
    """
    if index and index.exists():
        aligner = _load_saved(index, genome)
    else:
        log.info("Building the alignment index of %s.", genome)
        if index:
            with staged_file(index) as staged:
                aligner = mappy.Aligner(str(genome.path), PRESET, n_threads=threads, fn_idx_out=str(staged))
        else:
            aligner = mappy.Aligner(str(genome.path), PRESET, n_threads=threads)
        if not aligner:
            raise InputError(f"{genome} could not be indexed for alignment. Check that it is a FASTA file.")
    reference = index or genome.path
    _aligners[reference] = aligner
    del aligner
    try:
        yield reference
    finally:
        del _aligners[reference]  # gigabytes that discovery does not need


def batches(reads: Iterable[Read]) -> Iterator[list[Read]]:
    batch, bases = [], 0
    for read in reads:
        batch.append(read)
        bases += len(read.bases)
        if bases >= CHUNK_BASES:
            yield batch
            batch, bases = [], 0
    if batch:
        yield batch


def align_chunk(chunk: Chunk) -> AlignedChunk:
    if chunk.reference not in _aligners:
        _aligners[chunk.reference] = mappy.Aligner(str(chunk.reference), PRESET)
    aligner, buffer = _aligners[chunk.reference], mappy.ThreadBuffer()
    lines, mapped = [], 0
    for read in chunk.reads:
        # The name seeds the choice among equally good places, which spreads reads over identical paralogues.
        hits = [_hit(hit) for hit in aligner.map(read.bases, buf=buffer, name=read.name)] if read.bases else []
        mapped += bool(hits)
        lines += sam_lines(read, hits)
    return AlignedChunk(chunk.sample, lines, len(chunk.reads), mapped)


def _hit(hit: mappy.Alignment) -> Hit:
    return Hit(
        contig=hit.ctg,
        start=hit.r_st,
        reverse=hit.strand < 0,
        read_start=hit.q_st,
        read_end=hit.q_en,
        cigar=hit.cigar_str,
        quality=hit.mapq,
        edits=hit.NM,
        secondary=not hit.is_primary,
        transcript_strand=hit.trans_strand,
    )


def _load_saved(index: Path, genome: Genome) -> mappy.Aligner:
    check_index_file(index)
    aligner, lengths = mappy.Aligner(str(index), PRESET), genome.lengths
    if not aligner:
        raise damaged(index, "it cannot be loaded")
    differing = sorted(set(aligner.seq_names) ^ set(lengths)) or [
        contig for contig, length in lengths.items() if not _same_bases(aligner, genome, contig, length)
    ]
    if differing:
        raise InputError(f"{index} is not the index of {genome}: they differ in {examples(differing)}. {REBUILD}")
    return aligner


def _same_bases(aligner: mappy.Aligner, genome: Genome, contig: str, length: int) -> bool:
    for start in (*range(0, length, max(PROBE_BASES, length // PROBES)), max(0, length - PROBE_BASES // 2)):
        expected = genome.fetch(contig, start, min(length, start + PROBE_BASES)).translate(_AS_INDEXED)
        if (aligner.seq(contig, start, start + PROBE_BASES) or "").encode() != expected:
            return False
    return True
