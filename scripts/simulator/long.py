"""Long reads, with the errors, truncation and tails of a protocol."""

import gzip
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from lrsplice.model.sequence import reverse_complement
from lrsplice.model.transcript import Interval, Transcript
from simulator.bam import CLIP, DELETION, INSERTION, MATCH, SKIP, aligned, header_of, write_sorted
from simulator.reference import BASES, Reference, cut

MIN_LENGTH = 150  # truncation leaves at least this
HOMOPOLYMER_WEIGHT = 3  # how much likelier a base is to be lost when it repeats the one before


@dataclass(frozen=True)
class Protocol:
    error: float  # mean errors per base; reads vary around it
    truncated: float  # share of reads that lack a uniformly drawn part of their 5' end
    tail: int  # mean length of the poly(A) tail; 0 if it is trimmed
    antisense: float  # share of reads that are the reverse complement of the RNA
    end_spread: float = 4  # scale of the few bases that each end loses
    start_loss: int = 0  # 5' bases that no read has
    error_mix: tuple[float, float, float] = (0.35, 0.25, 0.4)  # substitutions, insertions, deletions
    uracil: bool = False


CDNA = Protocol(error=0.05, truncated=0.3, tail=30, antisense=0.5)
DIRECT_RNA = Protocol(0.08, 0.45, tail=15, antisense=0, start_loss=12, error_mix=(0.3, 0.2, 0.5), uracil=True)
HIFI = Protocol(error=0.002, truncated=0.15, tail=0, antisense=0, end_spread=2, error_mix=(0.2, 0.4, 0.4))


@dataclass(frozen=True)
class Read:
    name: str
    bases: bytes  # as sequenced
    quality: int
    source: Transcript
    exons: tuple[Interval, ...]  # the part of the source that it covers
    reverse: bool  # whether it reads along the genome's minus strand
    cigar: tuple[tuple[int, int], ...]  # the true alignment, with the tail clipped
    tags: tuple[tuple[str, str | int], ...] = ()


def draw_reads(
    reference: Reference, source: Transcript, count: int, protocol: Protocol = CDNA, seed: int = 0, **changes: object
) -> list[Read]:
    """Reads of any transcript, whether or not the reference lists it. `changes` override the protocol's fields."""
    protocol = replace(protocol, **changes)
    random = np.random.RandomState([seed, zlib.crc32(source.id.encode())])
    return [_read(reference, source, f"{source.id}_{seed}_{number}", protocol, random) for number in range(count)]


def long_reads(
    reference: Reference, counts: Mapping[str, int], protocol: Protocol = CDNA, seed: int = 0, **changes: object
) -> list[Read]:
    """A shuffled sample with the given number of reads for each transcript id."""
    reads = [
        read
        for name, count in counts.items()
        for read in draw_reads(reference, reference[name], count, protocol, seed, **changes)
    ]
    return [reads[index] for index in np.random.RandomState(seed).permutation(len(reads))]


def write_fastq(path: Path, reads: Iterable[Read]) -> Path:
    """Gzipped, without a time stamp, if the name ends in .gz."""
    text = b"".join(
        b"@%s\n%s\n+\n%s\n" % (read.name.encode(), read.bases, bytes([33 + read.quality]) * len(read.bases))
        for read in reads
    )
    path.write_bytes(gzip.compress(text, 6, mtime=0) if path.suffix == ".gz" else text)
    return path


def write_long_bam(path: Path, reference: Reference, reads: Iterable[Read]) -> Path:
    """The reads' true alignments, sorted and indexed. Unlike an aligner's, they never misplace a junction."""
    header, records = header_of(reference), []
    for read in reads:
        bases = read.bases.replace(b"U", b"T")
        bases = reverse_complement(bases) if read.reverse else bases
        record = aligned(header, read.name, read.source.contig, read.exons[0][0], read.cigar, bases)
        record.is_reverse = read.reverse
        record.query_qualities = bytes([read.quality]) * len(bases)
        if len(read.exons) > 1:
            record.set_tag("ts", "+" if read.reverse == (read.source.strand == "-") else "-", "A")
        for tag, value in read.tags:
            record.set_tag(tag, value)
        records.append(record)
    return write_sorted(path, header, records)


def _read(
    reference: Reference, source: Transcript, name: str, protocol: Protocol, random: np.random.RandomState
) -> Read:
    length, minus = source.length, source.strand == "-"
    lost_5, lost_3 = (min(int(abs(loss)), length // 4) for loss in random.normal(0, protocol.end_spread, 2))
    lost_5 += min(protocol.start_loss, length // 4)
    if random.rand() < protocol.truncated:
        lost_5 += random.randint(max(1, length - lost_5 - lost_3 - MIN_LENGTH))
    exons = cut(source.exons, *((lost_3, length - lost_5) if minus else (lost_5, length - lost_3)))
    rate = protocol.error * random.gamma(8, 1 / 8)
    bases, cigar = _sequenced(reference.fetch(exons, "+", source.contig), exons, rate, protocol, random)
    if size := round(protocol.tail * random.gamma(10, 1 / 10)):
        tail = np.where(random.rand(size) < rate / 2, BASES[random.randint(4, size=size)], BASES[0]).tobytes()
        bases = reverse_complement(tail) + bases if minus else bases + tail
        cigar.insert(0 if minus else len(cigar), (CLIP, size))
    reverse = minus != (random.rand() < protocol.antisense)
    bases = reverse_complement(bases) if reverse else bases
    bases = bases.replace(b"T", b"U") if protocol.uracil else bases
    return Read(name, bases, round(-10 * np.log10(max(rate, 1e-4))), source, exons, reverse, tuple(cigar))


def _sequenced(
    template: bytes, exons: tuple[Interval, ...], rate: float, protocol: Protocol, random: np.random.RandomState
) -> tuple[bytes, list[tuple[int, int]]]:
    """The template with errors, and its CIGAR."""
    bases = np.frombuffer(template, np.uint8).copy()
    substitution, insertion, deletion = (rate * share for share in protocol.error_mix)
    weights = np.where(bases == np.roll(bases, 1), HOMOPOLYMER_WEIGHT, 1)
    draws = random.rand(4, len(bases))
    # A third of the deletions take the next base too.
    deleted = draws[0] < 0.75 * deletion * weights / weights.mean()
    deleted |= np.roll(deleted, 1) & (draws[1] < 1 / 3)
    deleted[[0, -1]] = False
    inserted = (draws[2] < insertion) & ~deleted
    inserted[-1] = False
    wrong = np.flatnonzero(draws[3] < substitution)
    bases[wrong] = BASES[(np.searchsorted(BASES, bases[wrong]) + random.randint(1, 4, len(wrong))) % 4]

    # Each template base has three slots: itself, an insertion after it, and an intron after it.
    steps = np.zeros((len(bases), 3), int)
    steps[:, 0], steps[:, 1] = 1, inserted
    exon_ends = np.cumsum([end - start for start, end in exons])[:-1]
    steps[exon_ends - 1, 2] = [right[0] - left[1] for left, right in pairwise(exons)]
    kinds = np.tile([MATCH, INSERTION, SKIP], (len(bases), 1))
    kinds[deleted, 0] = DELETION
    kinds, sizes = kinds[steps > 0], steps[steps > 0]
    runs = np.flatnonzero(np.diff(kinds, prepend=-1))
    cigar = list(zip(kinds[runs].tolist(), np.add.reduceat(sizes, runs).tolist(), strict=True))
    letters = np.column_stack([bases, BASES[random.randint(4, size=len(bases))]])
    return letters[np.column_stack([~deleted, inserted])].tobytes(), cigar
