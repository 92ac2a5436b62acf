"""Short-read coverage of one contig, from which any stretch can be measured.

A fragment is a read or a pair. Its blocks are the stretches that it covers, with overlapping mates fused.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from lrsplice.model.runs import range_members

OVERHANG = 8  # bases on each side with which a read crosses a boundary
LONGEST_GAP = 600  # between two blocks that are still known to be of one fragment
GAPS_AT_ONCE = 2_000_000
STRAND_CODE = {"+": 1, "-": -1, ".": 0}


@dataclass(frozen=True)
class Marks:
    """Counts at sorted positions, which may repeat."""

    position: np.ndarray
    count: np.ndarray

    def before(self, positions: np.ndarray) -> np.ndarray:
        return self._running[self.rank(positions)]

    def distance_to(self, positions: np.ndarray) -> np.ndarray:
        """The summed distance to each position from all the marks before it."""
        rank = self.rank(positions)
        return self._running[rank] * positions - self._moment[rank]

    def rank(self, positions: np.ndarray) -> np.ndarray:
        return self.position.searchsorted(positions.astype(self.position.dtype))

    @cached_property
    def _running(self) -> np.ndarray:
        return np.concatenate(([0], self.count.cumsum(dtype=np.int64)))

    @cached_property
    def _moment(self) -> np.ndarray:
        return np.concatenate(([0], (self.count.astype(np.int64) * self.position).cumsum()))


@dataclass(frozen=True)
class Track:
    """The fragments of one file in one orientation. Blocks too short to cross a boundary are kept apart."""

    strand: int
    starts: Marks
    ends: Marks
    short_starts: Marks
    short_ends: Marks
    gaps: Marks  # where a block ends and the same fragment soon goes on
    gap_lengths: np.ndarray
    pairs: Marks  # where a sample of the pairs without introns begin; scans of version 1 have none
    pair_lengths: np.ndarray
    bases: Marks  # the bases of a sample of the reads, likewise
    gc_bases: Marks

    def blocks(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        begun = self.starts.before(end) + self.short_starts.before(end)
        return begun - self.ends.before(start + 1) - self.short_ends.before(start + 1)

    def bases_before(self, position: np.ndarray) -> np.ndarray:
        begun = self.starts.distance_to(position) + self.short_starts.distance_to(position)
        return begun - self.ends.distance_to(position) - self.short_ends.distance_to(position)

    def gaps_inside(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        near = np.maximum(start + 1, end - LONGEST_GAP)  # gaps that begin earlier are sure to end inside
        inside = self.gaps.before(near) - self.gaps.before(start + 1)
        first = self.gaps.rank(near)
        sizes = np.maximum(self.gaps.rank(end) - first, 0)
        for part in np.split(np.arange(len(start)), np.flatnonzero(np.diff(sizes.cumsum() // GAPS_AT_ONCE)) + 1):
            owner, rows = range_members(first[part], first[part] + sizes[part])
            closed = self.gaps.position[rows] + self.gap_lengths[rows] < end[part][owner]
            inside[part] += np.bincount(owner, self.gaps.count[rows] * closed, len(part)).astype(np.int64)
        return inside


@dataclass(frozen=True)
class Coverage:
    """Uniquely mapped fragments. Every method takes arrays, and answers for all their stretches at once.

    `strand` is the RNA's: "+", "-" or "." for both, or an array of 1, -1 and 0. Fragments of an unstranded library
    count for either.
    """

    tracks: tuple[Track, ...]

    def fragments(self, starts: ArrayLike, ends: ArrayLike, strand: str | np.ndarray = ".") -> np.ndarray:
        """Fragments with an aligned base in each stretch, each counted once."""
        start, end = _positions(starts), _positions(ends)
        total = np.zeros(len(start), np.int64)
        for track, rows in self._serving(strand, len(start)):
            total[rows] += track.blocks(start[rows], end[rows]) - track.gaps_inside(start[rows], end[rows])
        return total

    def mean_depth(self, starts: ArrayLike, ends: ArrayLike, strand: str | np.ndarray = ".") -> np.ndarray:
        """Fragments per base of each stretch."""
        start, end = _positions(starts), _positions(ends)
        total = np.zeros(len(start))
        for track, rows in self._serving(strand, len(start)):
            total[rows] += track.bases_before(end[rows]) - track.bases_before(start[rows])
        return total / np.maximum(end - start, 1)

    def crossing(self, boundaries: ArrayLike, strand: str | np.ndarray = ".") -> np.ndarray:
        """Fragments that run unspliced through each boundary, by OVERHANG bases or more on both sides.

        That is the scale of a junction's reads with an anchor of OVERHANG or more.
        """
        position = _positions(boundaries)
        total = np.zeros(len(position), np.int64)
        for track, rows in self._serving(strand, len(position)):
            at = position[rows]
            total[rows] += track.starts.before(at - OVERHANG + 1) - track.ends.before(at + OVERHANG)
        return total

    def base_composition(self, starts: ArrayLike, ends: ArrayLike) -> np.ndarray:
        """Two rows: the G and C bases of the reads that were sampled in each stretch, and all their bases."""
        start, end = _positions(starts), _positions(ends)
        counts = [[marks.before(end) - marks.before(start) for marks in (t.gc_bases, t.bases)] for t in self.tracks]
        return np.sum(counts, axis=0)

    def _serving(self, strand: str | np.ndarray, size: int) -> Iterator[tuple[Track, np.ndarray]]:
        codes = np.broadcast_to(STRAND_CODE[strand] if isinstance(strand, str) else strand, size)
        return ((track, np.flatnonzero(codes * track.strand >= 0)) for track in self.tracks)


def _positions(values: ArrayLike) -> np.ndarray:
    return np.atleast_1d(np.asarray(values, np.int64))
