"""What the reads look like, counted and not modelled: their lengths, errors, tails and coverage of their isoforms."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lrsplice.discover.bundle import Discovery
from lrsplice.discover.output._per_read import SUMS, add_read_stats
from lrsplice.store.discovery import READ_STATS

# The lower bound of each bin of length, four to a doubling. The last bin has no upper bound.
LENGTHS = [0, *(round(2 ** (quarter / 4)) for quarter in range(24, 61))]
POINTS = list(range(2, 100, 4))  # along an isoform, in percent of its length from the 5' end
FULL_LENGTH = 0.9  # of its isoform, that a read must cover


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
        add_read_stats(self, discovery, LENGTHS, POINTS, FULL_LENGTH)

    def write(self, folder: Path, samples: Sequence[str]) -> None:
        rows: list[dict[str, object]] = [{"measure": name} for name in SUMS]
        rows += [{"measure": "length", "at": bound} for bound in LENGTHS]
        rows += [{"measure": "coverage", "at": point} for point in POINTS]
        counts = np.hstack([self.sums, self.lengths, self.coverage_steps.cumsum(axis=1)[:, :-1]]).T.tolist()
        lines = map(READ_STATS.line, rows, counts)
        (folder / READ_STATS.file).write_text(READ_STATS.header(samples) + "".join(lines), encoding="utf-8")
