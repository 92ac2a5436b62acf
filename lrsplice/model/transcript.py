"""Transcripts, their introns, and the identifiers that derive from their structure."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from lrsplice.model._exons import (
    blocks_of,
    exons_of as exons_of,
    introns_of as introns_of,
    introns_within as introns_within,
    merge_intervals as merge_intervals,
    shared_bases as shared_bases,
    total_length as total_length,
)

Interval = tuple[int, int]
Chain = tuple[Interval, ...]  # introns, left to right
Attributes = tuple[tuple[str, str], ...]

ASSEMBLED = "short_read_assembly"  # the category of an isoform that only short reads show; its ends are guesses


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
    # What follows describes the transcript, and does not make it another one.
    name: str = field(default="", compare=False)  # for people, such as GPX4-201
    has_start_codon: bool = field(default=False, compare=False)  # false also where it is not known
    has_stop_codon: bool = field(default=False, compare=False)
    attributes: Attributes = field(default=(), compare=False)  # its class and biotypes, as a GTF gives them

    @property
    def label(self) -> str:
        return self.name or self.id

    @property
    def category(self) -> str:
        """Its class against an annotation, if discovery gave it one."""
        return dict(self.attributes).get("category", "")

    @property
    def is_assembled(self) -> bool:
        return self.category == ASSEMBLED

    @property
    def tss(self) -> int:
        """The position of the first transcribed base."""
        return self.end - 1 if self.strand == "-" else self.start

    @property
    def polya_site(self) -> int:
        """The position of the last base."""
        return self.start if self.strand == "-" else self.end - 1

    @property
    def chain_id(self) -> str:
        """A hash of the intron chain or, for a single exon, of its ends."""
        return structure_id("LRT", self.contig, self.strand, self.introns or (self.exons[0], (0, 0)))

    @property
    def start(self) -> int:
        return self.exons[0][0]

    @property
    def end(self) -> int:
        return self.exons[-1][1]

    @property
    def length(self) -> int:
        return total_length(self.exons)

    @property
    def introns(self) -> Chain:
        return introns_of(self.exons)

    @property
    def junctions(self) -> list[Junction]:
        return [Junction(self.contig, start, end, self.strand) for start, end in self.introns]

    def offset(self, position: int) -> int | None:
        """How many of the transcript's bases lie 5' of this one. None if it is in no exon."""
        before = 0
        for start, end in self.exons:
            if start <= position < end:
                offset = before + position - start
                return self.length - 1 - offset if self.strand == "-" else offset
            before += end - start
        return None

    def blocks(self, first: int, stop: int) -> list[Interval]:
        """Where the bases first..stop of the transcript, counted from its 5' end, lie on the genome; left to right."""
        if self.strand == "-":
            length = self.length
            first, stop = length - stop, length - first
        return blocks_of(self.exons, first, stop)

    def cds_offsets(self) -> Interval:
        """The CDS as a stretch of the transcript's own sequence. Empty if it has none."""
        if not self.cds:
            return 0, 0
        upstream = (self.cds[1], self.end) if self.strand == "-" else (self.start, self.cds[0])
        first = shared_bases(self.exons, [upstream])
        return first, first + shared_bases(self.exons, [self.cds])


def by_gene(transcripts: Iterable[Transcript]) -> dict[str, list[Transcript]]:
    genes = defaultdict(list)
    for transcript in transcripts:
        genes[transcript.gene_id].append(transcript)
    return dict(genes)


def structure_id(prefix: str, contig: str, strand: str, intervals: Iterable[Interval]) -> str:
    """A name that depends on the structure alone, so that it is the same in every run."""
    text = f"{contig}{strand}" + ",".join([f"{start}-{end}" for start, end in intervals])
    return prefix + hashlib.blake2b(text.encode(), digest_size=7).hexdigest()
