"""What it means that one isoform gives way to another."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import special

from lrsplice.graph.orf import NMD_DISTANCE, Orf
from lrsplice.io.annotation.bed import bed_draft, bed_interval, bed_rows
from lrsplice.io.annotation.repair import BadRow
from lrsplice.model.graph import Event
from lrsplice.model.transcript import Interval, Transcript, shared_bases

CLEAR_P = 0.05
PLAIN_FIRST = ("classic", "path", "lsv", "bunch")


class Product(NamedTuple):
    """An isoform and its ORF, which is None if it does not code."""

    transcript: Transcript
    orf: Orf | None

    @property
    def coding(self) -> list[Interval]:
        low, high = self.orf.cds if self.orf else (0, 0)
        return [(max(a, low), min(b, high)) for a, b in self.transcript.exons if max(a, low) < min(b, high)]

    def frame(self, position: int) -> int:
        """Of a coding base."""
        upstream = (position + 1, self.transcript.end) if self.transcript.strand == "-" else (0, position)
        return shared_bases(self.coding, [upstream]) % 3


def annotated_product(transcript: Transcript) -> Product:
    """With the ORF that the catalog gives it, which needs no sequence."""
    if not transcript.cds:
        return Product(transcript, None)
    reverse, exons = transcript.strand == "-", transcript.exons
    tail = (0, transcript.cds[0]) if reverse else (transcript.cds[1], transcript.end)
    to_last_junction = shared_bases(exons[1:] if reverse else exons[:-1], [tail])
    codons = shared_bases(exons, [transcript.cds]) // 3 - 1
    return Product(transcript, Orf(transcript.cds, codons, True, to_last_junction > NMD_DISTANCE, True))


def differing_events(events: Iterable[Event], falling: int, rising: int) -> list[Event]:
    """Those in which the two isoforms, given by their numbers in the gene, take different alternatives."""

    def taken(event: Event, isoform: int) -> set[str]:
        return {own.name for own in event.alternatives if isoform in own.isoforms}

    return [event for event in events if (a := taken(event, falling)) and (b := taken(event, rising)) and a != b]


def plainest(events: Iterable[Event]) -> list[Event]:
    """One event for each place, left to right: a classic one if there is any, else the simplest path or LSV.

    The choices of TSS and poly(A) site follow.
    """
    chosen: list[Event] = []
    events = list(events)
    spliced = [event for event in events if event.kind != "end"]
    for event in sorted(spliced, key=lambda e: (PLAIN_FIRST.index(e.kind), len(e.alternatives), e.end - e.start)):
        if all(event.end <= other.start or other.end <= event.start for other in chosen):
            chosen.append(event)
    return sorted(chosen, key=lambda event: event.start) + [event for event in events if event.kind == "end"]


def orf_effect(falling: Product, rising: Product) -> str:
    if not falling.orf or not rising.orf:
        return "ORF lost" if falling.orf else "ORF gained" if rising.orf else "both non-coding"
    if falling.coding == rising.coding:
        return "same protein"
    if _out_of_frame(falling, rising, falling.coding):
        return "frameshift"
    ends = ["N-terminus", "C-terminus"][:: -1 if rising.transcript.strand == "-" else 1]
    moved = [end for end, a, b in zip(ends, falling.orf.cds, rising.orf.cds, strict=True) if a != b]
    return "other " + " and ".join(sorted(moved, reverse=True)) if moved else "in-frame change"


def nmd_effect(falling: Product, rising: Product) -> str:
    before, after = (bool(product.orf and product.orf.nmd) for product in (falling, rising))
    return [["neither", "gained"], ["lost", "both"]][before][after]


def domain_changes(falling: Product, rising: Product, domains: Iterable[Transcript]) -> tuple[list[str], list[str]]:
    """The names of the domains lost, and gained. An isoform has a domain if it codes for all of its blocks.

    If both do, but in different frames, the longer protein is taken to have it.
    """
    lost: list[str] = []
    gained: list[str] = []
    for domain in domains:
        if domain.strand not in (rising.transcript.strand, "."):
            continue
        before, after = (shared_bases(own.coding, domain.exons) == domain.length for own in (falling, rising))
        if falling.orf and rising.orf and before and after and _out_of_frame(falling, rising, domain.exons):
            before = falling.orf.protein_length >= rising.orf.protein_length
            after = not before
        if before != after:
            (lost if before else gained).append(domain.id)
    return list(dict.fromkeys(lost)), list(dict.fromkeys(gained))


def long_read_verdict(reads: np.ndarray) -> str:
    """From the reads of (falling, rising isoform) × (first, second group): do the long reads move the same way?

    The groups' reads are pooled, so this is a check of direction, not a second test of the hypothesis.
    """
    reads = np.rint(reads)
    if not (reads.sum(axis=0).all() and reads.sum(axis=1).all()):
        return "undecided"
    expected = np.outer(reads.sum(axis=1), reads.sum(axis=0)) / reads.sum()
    excess = reads[1, 1] - expected[1, 1]
    if special.chdtrc(1, max(abs(excess) - 0.5, 0) ** 2 * (1 / expected).sum()) >= CLEAR_P:
        return "undecided"
    return "agree" if excess > 0 else "disagree"


def _out_of_frame(a: Product, b: Product, blocks: Iterable[Interval]) -> bool:
    """Whether the two read some base of `blocks` in different frames."""
    both = _overlaps(_overlaps(a.coding, b.coding), list(blocks))
    return any(a.frame(start) != b.frame(start) for start, _ in both)


def _overlaps(one: list[Interval], other: list[Interval]) -> list[Interval]:
    return [(max(a, c), min(b, d)) for a, b in one for c, d in other if a < d and c < b]


def read_domains(path: Path) -> list[Transcript]:
    """Each domain as a record whose id is its name and whose exons are its blocks. BED4 to BED12 will do."""
    return bed_rows(path, "domains", _domain)


def _domain(cells: list[str]) -> Transcript:
    (contig, span, strands), name = bed_interval(cells), cells[3]
    if not name:
        raise BadRow("a row needs a contig, a start, a larger end and a name")
    blocks = bed_draft(cells).exons if cells[10] else [span]
    return Transcript(name, name, contig, strands.replace("+-", "."), tuple(blocks))
