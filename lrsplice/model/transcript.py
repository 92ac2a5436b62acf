"""Transcripts, their introns, and the identifiers that derive from their structure."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

Interval = tuple[int, int]
Chain = tuple[Interval, ...]  # introns, left to right


class Junction(NamedTuple):
    """An intron. The strand is "+", "-", or "." where it is unknown."""

    contig: str
    start: int
    end: int
    strand: str


@dataclass(frozen=True, slots=True)
class Transcript:
    id: str
    gene_id: str
    contig: str
    strand: str
    exons: tuple[Interval, ...]  # left to right on either strand
    gene_name: str = ""
    cds: Interval | None = None  # genomic span of the coding bases, with the stop codon

    @property
    def start(self) -> int:
        return self.exons[0][0]

    @property
    def end(self) -> int:
        return self.exons[-1][1]

    @property
    def length(self) -> int:
        return sum(end - start for start, end in self.exons)

    @property
    def introns(self) -> Chain:
        return introns_of(self.exons)

    @property
    def junctions(self) -> list[Junction]:
        return [Junction(self.contig, start, end, self.strand) for start, end in self.introns]


def introns_of(exons: Iterable[Interval]) -> Chain:
    return tuple([(left[1], right[0]) for left, right in pairwise(exons)])


def exons_of(start: int, chain: Chain, end: int) -> tuple[Interval, ...]:
    """The exons that remain of start..end once the introns are cut out."""
    return tuple(zip((start, *(b for _, b in chain)), (*(a for a, _ in chain), end), strict=True))


def merge_intervals(intervals: Iterable[Interval]) -> list[Interval]:
    """The union of intervals, left to right; touching ones fuse."""
    merged: list[Interval] = []
    for start, end in sorted(intervals):
        if not merged or start > merged[-1][1]:
            merged.append((start, end))
        elif end > merged[-1][1]:
            merged[-1] = merged[-1][0], end
    return merged


def shared_bases(a: Iterable[Interval], b: Iterable[Interval]) -> int:
    """Bases in both of two sorted lists of disjoint intervals."""
    total, others = 0, iter(b)
    other = next(others, None)
    for start, end in a:
        while other and other[0] < end:
            total += max(0, min(end, other[1]) - max(start, other[0]))
            if other[1] > end:
                break
            other = next(others, None)
    return total


def by_gene(transcripts: Iterable[Transcript]) -> dict[str, list[Transcript]]:
    genes = defaultdict(list)
    for transcript in transcripts:
        genes[transcript.gene_id].append(transcript)
    return dict(genes)


def structure_id(prefix: str, contig: str, strand: str, intervals: Iterable[Interval]) -> str:
    """A name that depends on the structure alone, so that it is the same in every run."""
    text = f"{contig}{strand}" + ",".join(f"{start}-{end}" for start, end in intervals)
    return prefix + hashlib.blake2b(text.encode(), digest_size=7).hexdigest()
