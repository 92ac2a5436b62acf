"""Spliced alignment with minimap2, through mappy."""

import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import mappy
import numpy as np

from lrsplice.io.bam import Hit
from lrsplice.io.files import damaged
from lrsplice.io.genome import Genome
from lrsplice.longreads.align.index import REBUILD, SPARSE, Seeding, check_index_file
from lrsplice.model.long_reads import Read
from lrsplice.model.transcript import Interval
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.locks import sweep
from lrsplice.runtime.messages import examples
from lrsplice.runtime.output import staged_file

PRESET = "splice"  # looks for splice motifs on both strands
DESCRIPTION = f"mappy {mappy.__version__}, preset {PRESET}"
USUAL_MAX_INTRON = 200_000  # of the preset
PROBES, PROBE_BASES = 16, 256  # stretches of each contig that a saved index must share with the genome
_ONES = np.ones(64)
_ON_GENOME = re.compile(r"(\d+)[MD]")
_AS_INDEXED = bytes(base if base in b"ACGT" else ord("T" if base == ord("U") else "N") for base in range(256))

# By the file that it came from, its date and the longest intron.
_aligners: dict[tuple[Path, int, int], mappy.Aligner] = {}
# By thread. Crossing a long intron takes hundreds of megabytes, which are slow to get from the system each time.
_buffers: dict[int, mappy.ThreadBuffer] = {}


@contextmanager
def loaded_index(genome: Genome, index: Path | None, seeding: Seeding, threads: int, max_intron: int) -> Iterator[Path]:
    """Hold the genome's index in memory, and yield the `reference` for `aligner_of`.

    `index` is loaded and checked if it exists, and saved if not. mappy never splits an index that it builds.
    """
    unload()
    if index and index.exists():
        aligner = _load_saved(index, genome, seeding, max_intron)
    else:
        if index:
            sweep(index.parent)
            with staged_file(index) as staged:
                aligner = _open(genome.path, seeding, max_intron, n_threads=threads, fn_idx_out=str(staged))
                if aligner:
                    check_index_file(staged, seeding)  # minimap2 does not notice a full disk
        else:
            aligner = _open(genome.path, seeding, max_intron, n_threads=threads)
        if not aligner:
            raise InputError(f"{genome} could not be indexed for alignment. Check that it is a FASTA file.")
    reference = index or genome.path
    _aligners[_key(reference, max_intron)] = aligner
    del aligner
    try:
        yield reference
    finally:
        unload()


def unload() -> None:
    """Free gigabytes that discovery does not need."""
    _aligners.clear()
    _buffers.clear()


def batches(reads: Iterable[Read], size: int) -> Iterator[list[Read]]:
    batch, bases = [], 0
    for read in reads:
        batch.append(read)
        bases += len(read.bases)
        if bases >= size:
            yield batch
            batch, bases = [], 0
    if batch:
        yield batch


def aligner_of(reference: Path, max_intron: int) -> mappy.Aligner:
    """The index that `loaded_index` holds. A cluster's worker loads the saved one when it first needs it."""
    if (key := _key(reference, max_intron)) not in _aligners:
        unload()
        if not (loaded := _open(reference, check_index_file(reference, SPARSE), max_intron)):
            raise damaged(reference, "it cannot be loaded")
        _aligners[key] = loaded
    return _aligners[key]


def hits_of(aligner: mappy.Aligner, bases: str, name: str | None = None) -> list[Hit]:
    """The name seeds the choice among equally good places, which spreads reads over identical paralogues."""
    thread = threading.get_ident()
    buffer = _buffers[thread] = _buffers.get(thread) or mappy.ThreadBuffer()
    # Compressing with ISA-L leaves the AVX registers in use, and on AMD processors minimap2's SSE code then takes three
    # times as long. NumPy's loops end by releasing them.
    np.multiply(_ONES, 2)
    return list(map(_hit_of, aligner.map(bases, buf=buffer, name=name))) if bases else []


def exons_of_hit(hit: Hit) -> list[Interval]:
    exons, start = [], hit.start
    *spliced, last = hit.cigar.split("N")
    for part in spliced:
        lengths = _ON_GENOME.findall(part + "M")  # the last one is the intron's
        end = start + sum(map(int, lengths[:-1]))
        exons.append((start, end))
        start = end + int(lengths[-1])
    return [*exons, (start, start + sum(map(int, _ON_GENOME.findall(last))))]


def _open(reference: Path, seeding: Seeding, max_intron: int, **options: Any) -> mappy.Aligner:
    if seeding == SPARSE:  # a short, noisy read has few seeds. Its alignment must still reach the usual score
        options |= {"min_cnt": 2, "min_chain_score": 20}
    options |= {"k": seeding.length, "w": seeding.window, "bw": max_intron, "bw_long": max_intron}
    return mappy.Aligner(str(reference), preset=PRESET, **options)


def _key(reference: Path, max_intron: int) -> tuple[Path, int, int]:
    return reference.absolute(), reference.stat().st_mtime_ns, max_intron


def _hit_of(hit: mappy.Alignment) -> Hit:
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


def _load_saved(index: Path, genome: Genome, seeding: Seeding, max_intron: int) -> mappy.Aligner:
    aligner, lengths = _open(index, check_index_file(index, seeding), max_intron), genome.lengths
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
