"""What pooled short reads say of any intron: the reads that show it, and those that would if it were real."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lrsplice.model._evidence import JunctionTable
from lrsplice.model.coverage import OVERHANG, STRAND_CODE, Coverage
from lrsplice.model.runs import range_members
from lrsplice.model.scan import FileScan, distinct_rows, intron_keys
from lrsplice.model.transcript import Interval

NEAR = 10  # bases by which both ends of a shifted junction may differ
LOCAL = 100  # a junction with an end this close to an intron is of the same gene
GRID = 32  # coverage is kept at every so many bases
LEAST_DEPTH = 3
SURE_ANCHOR = 6  # shorter overhangs match the wrong exon by chance
MINOR_SHARE = 0.15  # of local molecules: what a real junction is taken to carry, where nothing says more
ENOUGH = 3.0  # expected reads at which a real junction shows none only once in twenty


class Support(NamedTuple):
    """Uniquely mapped fragments, unless the name says otherwise."""

    reads: int
    anchored: int  # those with SURE_ANCHOR bases or more on both sides
    multimapped: int
    depth: int  # those that pass the intron's less covered end, spliced or not; 0 if absence cannot be measured
    near: Interval | None  # the best-supported other junction within NEAR bases at both ends
    near_reads: int
    opposite: int  # reads of the same intron that are known to be of the other strand

    def expected(self, share: float = MINOR_SHARE) -> float:
        """The reads of a real junction here that carries this share of the molecules."""
        return share * self.depth


@dataclass(frozen=True)
class JunctionEvidence:
    """One contig, or part of one. Rows are sorted by start; strands are 1, -1 and 0 for unknown."""

    start: np.ndarray
    end: np.ndarray
    strand: np.ndarray
    hint: np.ndarray  # the strand by XS tags, where it is unknown
    reads: np.ndarray
    anchored: np.ndarray
    multimapped: np.ndarray
    complete: np.ndarray  # the reads of files that list every junction: only they make absence mean something
    by_end: np.ndarray  # the rows in the order of their ends
    ends: np.ndarray  # and those ends
    cells: np.ndarray  # positions / GRID with coverage, sorted
    depths: np.ndarray  # per cell: fragments of RNA that may be on the + strand, on the - strand, and on either

    def within(self, start: int, end: int) -> "JunctionEvidence":
        """All that bears on introns inside this region. It shares no memory with the whole."""
        rows, reach = self._touching(start - LOCAL, end + LOCAL), slice(*self._cell_range(start, end))
        names = "start", "end", "strand", "hint", "reads", "anchored", "multimapped", "complete"
        columns = {name: getattr(self, name)[rows] for name in names}
        by_end = columns["end"].argsort(kind="stable")
        cells, depths = self.cells[reach].copy(), self.depths[reach].copy()
        return JunctionEvidence(**columns, by_end=by_end, ends=columns["end"][by_end], cells=cells, depths=depths)

    def introns(self, strand: str = ".") -> dict[Interval, int]:
        """Every intron with well-anchored unique reads that this strand allows, and their number."""
        found: dict[Interval, int] = {}
        rows = (self.anchored > 0) & (self.strand * STRAND_CODE[strand] >= 0)
        for start, end, n in zip(*(c[rows].tolist() for c in (self.start, self.end, self.anchored)), strict=True):
            found[start, end] = found.get((start, end), 0) + n
        return found

    def support(self, intron: Interval, strand: str = ".") -> Support:
        """The evidence on one intron of an RNA on this strand."""
        start, end = intron
        spliced = self._table.around(start, end, STRAND_CODE[strand])
        reads, anchored, multi, (left, right), near, near_reads, opposite = spliced
        left = max(left, self._depth((start - OVERHANG) // GRID, strand))
        right = max(right, self._depth(-(-(end + OVERHANG) // GRID), strand))
        return Support(reads, anchored, multi, int(min(left, right)), near, near_reads, opposite)

    @cached_property
    def _table(self) -> JunctionTable:
        return JunctionTable(self, NEAR, LOCAL)

    def __getstate__(self) -> dict[str, np.ndarray]:
        return {name: value for name, value in vars(self).items() if name != "_table"}

    def _touching(self, low: int, high: int) -> np.ndarray:
        """The rows with an end in this stretch, sorted."""
        first, last = self.start.searchsorted((low, high + 1))
        ending = self.by_end[slice(*self.ends.searchsorted((low, high + 1)))]
        return np.concatenate((np.sort(ending[ending < first]), np.arange(first, last)))

    def _cell_range(self, start: int, end: int) -> np.ndarray:
        return self.cells.searchsorted(np.array((start // GRID - 2, end // GRID + 3), self.cells.dtype))

    def _depth(self, cell: int, strand: str) -> int:
        row = self.cells.searchsorted(self.cells.dtype.type(cell))
        return self.depths[row, "+-.".index(strand)] if row < len(self.cells) and self.cells[row] == cell else 0


def pool_evidence(files: Sequence[FileScan], contig: str) -> JunctionEvidence:
    """The evidence of these files on one contig. They are loaded one at a time."""
    introns, sums = np.zeros((0, 2), np.int64), np.zeros((0, 5), np.int64)
    cells, depths = np.zeros((0, 1), np.int64), np.zeros((0, 3), np.int64)
    for file in files:
        if contig not in file.names:
            continue
        found = file.junctions(contig)
        anchored, multi = found.anchored(SURE_ANCHOR), 0 * found.unique if found.multi is None else found.multi
        keys = np.stack((intron_keys(found.start, found.end), found.strand), 1)
        counts = np.stack((found.hint, found.unique, anchored, multi, found.unique * file.info.lists_all), 1)
        introns, sums = _added(introns, sums, keys, counts)
        if coverage := file.coverage(contig):
            cells, depths = _added(cells, depths, *_gridded(coverage))
    start, end = introns[:, 0] >> 32, introns[:, 0] & 0xFFFFFFFF
    by_end = end.argsort(kind="stable")
    hint, reads, anchored, multi, complete = sums.T.copy()
    deep = depths[:, 2] >= LEAST_DEPTH
    return JunctionEvidence(
        *(start, end, introns[:, 1].astype(np.int8), np.sign(hint).astype(np.int8)),
        *(reads, anchored, multi, complete, by_end, end[by_end]),
        *(cells[deep, 0].astype(np.int32), depths[deep].clip(max=2**31 - 1).astype(np.int32)),
    )


def _added(
    keys: np.ndarray, sums: np.ndarray, more_keys: np.ndarray, more: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    keys, sums = np.concatenate((keys, more_keys)), np.concatenate((sums, more))
    first, row = distinct_rows(*keys.T)
    return keys[first], np.stack([np.bincount(row, column, len(first)) for column in sums.T], 1).astype(np.int64)


def _gridded(coverage: Coverage) -> tuple[np.ndarray, np.ndarray]:
    """The grid points that fragments cross, and how many do by strand."""
    cells = []
    for track in coverage.tracks:
        # Pairing the nth start with the nth end gives other blocks than the real ones, but the same coverage.
        starts, ends = track.starts.position // GRID, track.ends.position // GRID
        closes = track.ends.count.cumsum().searchsorted(track.starts.count.cumsum())
        first = np.flatnonzero(np.diff(starts, prepend=-1))
        last = np.append(first[1:], len(starts))[: len(first)] - 1
        cells.append(range_members(starts[first], ends[closes[last]] + 1)[1])
    points = np.sort(np.concatenate(cells), kind="stable")
    points = points[np.diff(points, prepend=-1) > 0]
    crossing = np.stack([Coverage((track,)).crossing(points * GRID) for track in coverage.tracks], 1)
    serves = [[track.strand * STRAND_CODE[strand] >= 0 for strand in "+-."] for track in coverage.tracks]
    return points[:, None], crossing @ np.array(serves)
