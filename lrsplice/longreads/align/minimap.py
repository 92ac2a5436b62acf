"""Spliced alignment with minimap2, through mappy."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import mappy

from lrsplice.io.bam import Hit, sam_lines
from lrsplice.io.files import damaged
from lrsplice.io.genome import Genome
from lrsplice.longreads.align.index import REBUILD, check_index_file
from lrsplice.model.long_reads import Read
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.locks import sweep
from lrsplice.runtime.messages import examples
from lrsplice.runtime.output import staged_file

log = logging.getLogger(__name__)

PRESET = "splice"  # looks for splice motifs on both strands
DESCRIPTION = f"mappy {mappy.__version__}, preset {PRESET}"
CHUNK_BASES = 250_000  # about a second of work
PROBES, PROBE_BASES = 16, 256  # stretches of each contig that a saved index must share with the genome
_AS_INDEXED = bytes(base if base in b"ACGT" else ord("T" if base == ord("U") else "N") for base in range(256))

# By the file that it came from, and its date. Forked workers inherit it; others load it on their first chunk.
_aligners: dict[tuple[Path, int], mappy.Aligner] = {}


@contextmanager
def loaded_index(genome: Genome, index: Path | None, threads: int) -> Iterator[Path]:
    """Hold the genome's index in memory, and yield the `reference` for chunks.

    `index` is loaded and checked if it exists, and saved if not. mappy never splits an index that it builds.
    """
    unload()
    if index and index.exists():
        aligner = _load_saved(index, genome)
    else:
        log.info("Building the alignment index of %s.", genome)
        if index:
            sweep(index.parent)
            with staged_file(index) as staged:
                aligner = mappy.Aligner(str(genome.path), PRESET, n_threads=threads, fn_idx_out=str(staged))
                if aligner:
                    check_index_file(staged)  # minimap2 does not notice a full disk
        else:
            aligner = mappy.Aligner(str(genome.path), PRESET, n_threads=threads)
        if not aligner:
            raise InputError(f"{genome} could not be indexed for alignment. Check that it is a FASTA file.")
    reference = index or genome.path
    _aligners[_key(reference)] = aligner
    del aligner
    try:
        yield reference
    finally:
        unload()


def unload() -> None:
    """Free gigabytes that discovery does not need."""
    _aligners.clear()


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


def align_reads(reference: Path, reads: Iterable[Read]) -> tuple[list[str], int]:
    """SAM records in the order of the reads, and how many reads aligned. `reference` is a saved index or a genome."""
    if (key := _key(reference)) not in _aligners:
        unload()
        if not (loaded := mappy.Aligner(str(reference), PRESET)):
            raise damaged(reference, "it cannot be loaded")
        _aligners[key] = loaded
    aligner, buffer = _aligners[key], mappy.ThreadBuffer()
    lines, mapped = [], 0
    for read in reads:
        # The name seeds the choice among equally good places, which spreads reads over identical paralogues.
        hits = [_hit(hit) for hit in aligner.map(read.bases, buf=buffer, name=read.name)] if read.bases else []
        mapped += bool(hits)
        lines += sam_lines(read, hits)
    return lines, mapped


def _key(reference: Path) -> tuple[Path, int]:
    return reference.absolute(), reference.stat().st_mtime_ns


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
