"""Counting one sample's short reads on junctions, stretches of exon and introns."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import pdtrc

from lrsplice.model.coverage import OVERHANG, Coverage
from lrsplice.model.scan import JunctionCounts, SampleScan, distinct_rows
from lrsplice.quantify.short.windows import LONGEST_PAIR, FragmentShape, measured_fragments

SEGMENT, JUNCTION, INTRON = range(3)
KIND_CODE = {"segment": SEGMENT, "junction": JUNCTION, "intron": INTRON}
PROBES = 8  # places at which an intron is looked at, its two ends among them
ENOUGH_PAIRS = 20_000  # to measure fragment lengths

STACK_P = 1e-7
# Deep junctions are uneven far beyond Poisson. Judged by STACK_P alone they would lose reads, and shallow ones not.
STACK_FOLD = 5

Thinning = Callable[[np.ndarray], np.ndarray]  # from reads to those that --subsample keeps


@dataclass(frozen=True)
class Stretches:
    """What is to be counted. `table` has the columns start, end, strand code and kind."""

    table: np.ndarray
    rows: dict[str, np.ndarray]  # by contig

    @classmethod
    def of(cls, parts: Iterable[tuple[str, np.ndarray]]) -> "Stretches":
        tables, size = [np.zeros((0, 4), np.int64)], 0
        rows: dict[str, list[np.ndarray]] = {}
        for contig, table in parts:
            rows.setdefault(contig, []).append(np.arange(size, size + len(table)))
            tables.append(table)
            size += len(table)
        return cls(np.concatenate(tables), {contig: np.concatenate(runs) for contig, runs in rows.items()})


class Counts(NamedTuple):
    """Per stretch; NaN is unmeasured."""

    reads: np.ndarray
    variance: np.ndarray
    throughout: np.ndarray  # an intron that reads cross at both ends, and in half of the places at least


@dataclass(frozen=True)
class Library:
    """A sample's scan, with how it is to be read."""

    scan: SampleScan
    anchor: int = OVERHANG
    remove_stacks: bool = True
    kept: float = 1.0  # the share of the reads, when they are thinned
    seed: int = 0

    @property
    def shape(self) -> FragmentShape:
        return FragmentShape.of(self.scan, self.anchor)

    def junctions(self, contig: str) -> tuple[JunctionCounts, np.ndarray, np.ndarray]:
        """The junctions, with `unique` for the reads that count; then each non-empty position's junction and reads."""
        found, thinned = self.scan.junctions(contig), self._thinning(contig, 0)
        if (positions := found.positions) is None:
            return replace(found, unique=thinned(found.unique)), np.zeros(0, int), np.zeros(0, int)
        first, place = distinct_rows(positions.junction << 16 | positions.offset)
        reads = np.bincount(place, positions.unique * (positions.anchor >= self.anchor), len(first)).astype(int)
        reads = thinned(reads)
        junction, reads = positions.junction[first][reads > 0], reads[reads > 0]
        return replace(found, unique=np.bincount(junction, reads, len(found)).astype(int)), junction, reads

    def count(self, stretches: Stretches, pairs: "PairLengths | None" = None) -> Counts:
        """`pairs` is given the coverage too, which then need not be read twice."""
        size = len(stretches.table)
        counts = Counts(np.full(size, np.nan), np.full(size, np.nan), np.zeros(size, bool))
        for contig, rows in stretches.rows.items():
            segments, junctions, introns = (rows[stretches.table[rows, 3] == kind] for kind in range(3))
            counts.reads[junctions], counts.variance[junctions] = self._junctions(contig, stretches.table[junctions])
            if len(junctions) < len(rows) and (coverage := self.scan.coverage(contig)):
                if pairs:
                    pairs.add(contig, coverage)
                thinned = self._thinning(contig, 1)
                start, end, strand, _ = stretches.table[segments].T
                reads = thinned(coverage.fragments(start, end, strand))
                counts.reads[segments] = counts.variance[segments] = reads
                for whole, part in zip(counts, self._introns(coverage, stretches.table[introns], thinned), strict=True):
                    whole[introns] = part
        return counts

    def base_composition(self, tiles: Stretches) -> np.ndarray:
        """As that of Coverage. It is 0 where the scan has no bases."""
        counts = np.zeros((2, len(tiles.table)), np.float32)
        for contig, rows in tiles.rows.items():
            if coverage := self.scan.coverage(contig):
                counts[:, rows] = coverage.base_composition(tiles.table[rows, 0], tiles.table[rows, 1])
        return counts

    def _junctions(self, contig: str, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        found, junction, by_position = self.junctions(contig)
        reads = variance = found.unique.astype(float)
        if found.positions is not None:
            reads, variance = without_stacks(junction, by_position, len(found), remove=self.remove_stacks)
        start, end, strand, _ = table.T
        reads, variance, listed = found.lookup(start, end, strand, np.array([reads, variance, np.ones(len(found))]))
        if not self.scan.lists_all:
            reads[listed == 0] = variance[listed == 0] = np.nan
        return reads, variance

    def _introns(self, coverage: Coverage, table: np.ndarray, thinned: Thinning) -> Counts:
        start, end, strand, _ = table.T
        places = start + (end - start) * np.arange(PROBES)[:, None] // (PROBES - 1)
        probes = coverage.crossing(places.ravel(), np.tile(strand, PROBES)).reshape(places.shape)
        probes = thinned(probes)
        # A hidden exon, or a gene within the intron, raises a few probes far above the others.
        usual = np.median(probes, axis=0)
        capped = np.minimum(probes, 2 * usual + 3)
        shape = self.shape
        scale = shape.window(shape.junction_length) / shape.window(replace(shape, anchor=OVERHANG).junction_length)
        reads = scale * capped.mean(axis=0)
        variance = np.maximum(reads, scale**2 * capped.var(axis=0, ddof=1) / PROBES)
        return Counts(reads, variance, (probes[0] > 0) & (probes[-1] > 0) & (usual > 0))

    def _thinning(self, contig: str, stream: int) -> Thinning:
        if self.kept == 1:
            return lambda reads: reads
        random = np.random.default_rng([self.seed, zlib.crc32(f"{self.scan.fingerprint} {contig}".encode()), stream])
        return lambda reads: random.binomial(reads, self.kept)


class PairLengths:
    """The lengths of a library's pairs that lie within these stretches of exon, where no intron can hide."""

    def __init__(self, exons: Stretches) -> None:
        self._exons, self._lengths, self._pairs = exons, np.zeros(LONGEST_PAIR + 1), np.zeros(len(exons.table))

    def add(self, contig: str, coverage: Coverage) -> None:
        if self._lengths.sum() >= ENOUGH_PAIRS or not len(rows := self._exons.rows.get(contig, np.zeros(0, int))):
            return
        rows = rows[self._exons.table[rows, 0].argsort(kind="stable")]
        start, end = self._exons.table[rows, :2].T
        for track in coverage.tracks:
            own = start.searchsorted(track.pairs.position, "right") - 1
            inside = (own >= 0) & (track.pairs.position + track.pair_lengths <= end[own])
            inside &= track.pair_lengths <= LONGEST_PAIR
            self._lengths += np.bincount(track.pair_lengths[inside], track.pairs.count[inside], len(self._lengths))
            self._pairs[rows] += np.bincount(own[inside], track.pairs.count[inside], len(rows))

    def measured(self, shape: FragmentShape) -> FragmentShape:
        """The library's shape with these lengths, if it has enough pairs."""
        if shape.fragments[0] == shape.fragments[-1]:  # single reads
            return shape
        start, end = self._exons.table.T[:2]
        return replace(shape, fragments=measured_fragments(self._lengths, self._pairs, end - start) or shape.fragments)


class Cleaned(NamedTuple):
    reads: np.ndarray
    variance: np.ndarray


def without_stacks(junction: np.ndarray, counts: np.ndarray, size: int, *, remove: bool = True) -> Cleaned:
    """Each junction's reads outside stacks, and their variance. Entry i is a non-empty position of junction[i].

    The variance is that of drawing k - 1 of the k positions left and scaling their sum by k / (k - 1), which is
    k times their sample variance; or Poisson's, where that is larger. It is exact, so no replicates are drawn.
    """
    counts = counts.astype(float)
    if remove:
        keep = ~stacks(junction, counts, size)
        junction, counts = junction[keep], counts[keep]
    k, reads, squares = (np.bincount(junction, weights, size) for weights in (None, counts, counts**2))
    return Cleaned(reads, np.maximum(reads, (k * squares - reads**2) / np.maximum(k - 1, 1)))


def stacks(junction: np.ndarray, counts: np.ndarray, size: int) -> np.ndarray:
    """Which positions hold far more reads than the other non-empty ones of their junction. A lone one never does."""
    others = np.bincount(junction, minlength=size)[junction] - 1
    usual = (np.bincount(junction, counts, size)[junction] - counts) / np.maximum(others, 1)
    stacked = (others > 0) & (counts >= STACK_FOLD * usual)
    stacked[stacked] = pdtrc(counts[stacked] - 1, usual[stacked]) < STACK_P
    return stacked
