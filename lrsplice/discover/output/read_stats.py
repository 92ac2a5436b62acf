"""What the reads look like, counted and not modelled: their lengths, errors, tails and coverage of their isoforms."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lrsplice.discover.bundle import Discovery
from lrsplice.store.discovery import READ_STATS

# The lower bound of each bin of length, four to a doubling. The last bin has no upper bound.
LENGTHS = np.array([0, *np.rint(2 ** np.arange(6, 15.1, 0.25))], int)
POINTS = np.arange(2, 100, 4)  # along an isoform, in percent of its length from the 5' end
FULL_LENGTH = 0.9  # of its isoform, that a read must cover
SUMS = "reads", "bases", "errors", "assigned", "full_length", "with_tail"
READS_AT_ONCE = 50_000  # so that a deep locus needs no further memory
APART = 2.0**32  # moves each isoform to a stretch of its own, so that one interpolation serves them all


class ReadStats:
    """Each array has a row for each sample. Lengths are of the aligned part of a read, without its introns."""

    def __init__(self, samples: int) -> None:
        self.sums = np.zeros((samples, len(SUMS)), np.int64)
        self.lengths = np.zeros((samples, len(LENGTHS)), np.int64)
        self.coverage_steps = np.zeros((samples, len(POINTS) + 1), np.int64)

    def update(self, other: "ReadStats") -> None:
        self.sums += other.sums
        self.lengths += other.lengths
        self.coverage_steps += other.coverage_steps

    def add(self, discovery: Discovery) -> None:
        for first in range(0, len(discovery.reads), READS_AT_ONCE):
            rows = slice(first, first + READS_AT_ONCE)
            self._add_lengths(discovery, rows)
            if discovery.kept:
                self._add_coverage(discovery, first + np.flatnonzero(discovery.isoform[rows] >= 0))

    def _add_lengths(self, discovery: Discovery, rows: slice) -> None:
        reads = discovery.reads
        sample, span = reads.sample[rows], reads.span[rows]
        own = slice(reads.offsets[rows.start], reads.offsets[rows.start + len(span)])
        introns = reads.intron[own]
        spliced_out = np.bincount(reads.owner[own] - rows.start, introns[:, 1] - introns[:, 0], len(span))
        length = span[:, 1] - span[:, 0] - spliced_out
        np.add.at(self.lengths, (sample, LENGTHS[1:].searchsorted(length, "right")), 1)
        self._sum(sample, reads=None, bases=length, errors=np.rint(length * reads.error[rows]))

    def _add_coverage(self, discovery: Discovery, rows: np.ndarray) -> None:
        reads, isoform, sample = discovery.reads, discovery.isoform[rows], discovery.reads.sample[rows]
        sites, shares = [], []  # the exons' boundaries, and how much of the isoform lies to their left
        for number, kept in enumerate(discovery.kept):
            length, done = sum([end - start for start, end in kept.exons]), 0
            for start, end in kept.exons:
                sites += [number * APART + start, number * APART + end]
                shares += [done / length, (done := done + end - start) / length]
        outer = np.array([(kept.exons[0][0], kept.exons[-1][1], kept.strand > 0) for kept in discovery.kept])[isoform]
        span = np.minimum(np.maximum(discovery.splicing.span[rows], outer[:, :1]), outer[:, 1:2])
        covered, plus = np.interp(span + APART * isoform[:, None], sites, shares), outer[:, 2]
        covered = np.where(plus[:, None], covered, 1 - covered[:, ::-1])
        np.add.at(self.coverage_steps, (sample[:, None], POINTS.searchsorted(100 * covered)), (1, -1))
        full_length = covered[:, 1] - covered[:, 0] >= FULL_LENGTH
        with_tail = (reads.tail[rows, plus] | reads.tagged_tail[rows]) != 0
        self._sum(sample, assigned=None, full_length=full_length, with_tail=with_tail)

    def _sum(self, sample: np.ndarray, **values: np.ndarray | None) -> None:
        """None counts the reads."""
        for name, own in values.items():
            self.sums[:, SUMS.index(name)] += np.bincount(sample, own, len(self.sums)).astype(np.int64)

    def write(self, folder: Path, samples: Sequence[str]) -> None:
        rows: list[dict[str, object]] = [{"measure": name} for name in SUMS]
        rows += [{"measure": "length", "at": bound} for bound in LENGTHS]
        rows += [{"measure": "coverage", "at": point} for point in POINTS]
        counts = np.hstack([self.sums, self.lengths, self.coverage_steps.cumsum(axis=1)[:, :-1]]).T.tolist()
        lines = map(READ_STATS.line, rows, counts)
        (folder / READ_STATS.file).write_text(READ_STATS.header(samples) + "".join(lines), encoding="utf-8")
