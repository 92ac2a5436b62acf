"""Patching the holes that a fit leaves. minimap2 aligns a hole's bases, padded with the genome's on either side."""

import re
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from lrsplice.longreads.align._fit import MARGIN
from lrsplice.longreads.align._matches import terminal_seeds
from lrsplice.longreads.align.minimap import exons_of_hit
from lrsplice.longreads.align.windows import aligned_within, with_hidden_exons
from lrsplice.model.sequence import MOTIF_STRAND
from lrsplice.model.transcript import Interval, introns_of

PADDING = 36  # bases, enough for several seeds
LONGEST_HOLE = 2000  # minimap2 joins no seeds across more
MOST_WINDOW_BASES = 30_000  # more come from repeats, which only the index of the whole genome can tell
WORST_ERROR = 0.3  # a patch with more edits has forced unrelated bases together
_BETWEEN_MATCHES = re.compile(r"\d+M(.*M)?")


class Block(NamedTuple):
    """A part of an alignment. The read's positions count along the genome's strand."""

    start: int
    end: int
    read_start: int
    read_end: int
    cigar: str
    edits: int


class Patcher(NamedTuple):
    """For one read. Positions count along its contig."""

    contig: memoryview
    read: bytes  # on the genome's strand
    exons: Sequence[Interval]  # of the fit, holes included
    reach: int  # the longest intron that needs no motif, or that may lead to a new terminal exon
    max_intron: int

    def patch(self, left: Block | None, right: Block | None, hole: Interval) -> tuple[Block, int] | None:
        """The block that fills the read's `hole`, and the strand of its motifs. None if it does not join the two."""
        bases = self.read[hole[0] : hole[1]]
        if len(bases) > LONGEST_HOLE:
            return None
        before = self._text(left.end - PADDING, left.end) if left else ""
        after = self._text(right.start, right.start + PADDING) if right else ""
        padded = before + bases.decode() + after
        windows = self._windows(left, right, bases)
        if sum(end - start for start, end in windows) > MOST_WINDOW_BASES:
            return None
        hit = aligned_within(padded, windows, self._text)
        if not hit or hit.reverse or not _BETWEEN_MATCHES.fullmatch(hit.cigar):
            return None
        if hit.edits > WORST_ERROR * (hit.read_end - hit.read_start):
            return None
        exons, cigar = exons_of_hit(hit), hit.cigar
        start, end = exons[0][0], exons[-1][1]
        read_start, read_end = hole[0] - len(before) + hit.read_start, hole[0] - len(before) + hit.read_end
        if left:
            if hit.read_start or start != left.end - len(before) or _first_matches(cigar)[0] < len(before):
                return None
            start, read_start, cigar = left.end, hole[0], joined_cigar([f"{-len(before)}M", cigar])
        if right:
            if hit.read_end < len(padded) or end != right.start + len(after) or _last_matches(cigar)[1] < len(after):
                return None
            end, read_end, cigar = right.start, hole[1], joined_cigar([cigar, f"{-len(after)}M"])
        if not all(self._may_be_intron(*intron) for intron in introns_of(exons)):
            return None
        return Block(start, end, read_start, read_end, cigar, hit.edits), hit.transcript_strand

    def _windows(self, left: Block | None, right: Block | None, bases: bytes) -> list[Interval]:
        low, high = left.end if left else self.exons[0][0], right.start if right else self.exons[-1][1]
        exons = [(max(start, low), min(end, high)) for start, end in self.exons if start <= high and low <= end]
        doubtful = bases[MARGIN if left else 0 : len(bases) - (MARGIN if right else 0)]
        if not (left and right):
            origin, fit_end, reach = (low, high, self.reach) if left else (high, low, -self.reach)
            for start, end in (fit_end, fit_end), *terminal_seeds(self.contig, origin, reach, doubtful):
                exons.append((start - len(bases), end + len(bases)))
        low, high = low - PADDING if left else 0, high + PADDING if right else len(self.contig)
        windows = with_hidden_exons(exons, self.contig, doubtful)
        return [(max(start, low, 0), min(end, high)) for start, end in windows if start < high and max(low, 0) < end]

    def _may_be_intron(self, start: int, end: int) -> bool:
        motif = bytes(self.contig[start : start + 2]) + bytes(self.contig[end - 2 : end])
        return end - start <= (self.max_intron if motif in MOTIF_STRAND else self.reach)

    def _text(self, start: int, end: int) -> str:
        return str(self.contig[max(0, start) : end], "ascii")


def joined_cigar(cigars: Sequence[str]) -> str:
    """Of blocks in a row, each of which begins and ends with matches."""

    def joined(left: str, right: str) -> str:
        (before, last), (first, after) = _last_matches(left), _first_matches(right)
        return f"{before}{last + first}M{after}"

    return reduce(joined, cigars)


def _first_matches(cigar: str) -> tuple[int, str]:
    """The matches with which a CIGAR begins, and the rest of it."""
    count, _, rest = cigar.partition("M")
    return int(count), rest


def _last_matches(cigar: str) -> tuple[str, int]:
    rest = cigar[:-1].rstrip("-0123456789")
    return rest, int(cigar[len(rest) : -1])
