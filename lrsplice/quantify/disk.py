"""Matrices too large for memory, in a scratch file that workers share."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class DiskMatrix:
    """Rows by samples. It is written by samples, or by runs of rows, and read likewise."""

    path: Path
    rows: int
    samples: int

    @classmethod
    def create(cls, path: Path, rows: int, samples: int) -> "DiskMatrix":
        with path.open("wb") as file:
            file.truncate(4 * rows * samples)
        return cls(path, rows, samples)

    def write_sample(self, sample: int, values: np.ndarray) -> None:
        with self.path.open("r+b") as file:
            file.seek(4 * sample * self.rows)
            file.write(values.astype(np.float32).tobytes())

    def read_sample(self, sample: int) -> np.ndarray:
        return np.fromfile(self.path, np.float32, self.rows, offset=4 * sample * self.rows).astype(float)

    def write_rows(self, start: int, values: np.ndarray) -> None:
        with self.path.open("r+b") as file:
            for sample, column in enumerate(values.T):
                file.seek(4 * (sample * self.rows + start))
                file.write(column.astype(np.float32).tobytes())

    def read(self, rows: np.ndarray) -> np.ndarray:
        """The rows of these numbers, which should lie close together."""
        values = np.empty((len(rows), self.samples))
        if len(rows):
            first, span = int(rows.min()), np.empty(np.ptp(rows) + 1, np.float32)
            places = rows - first
            with self.path.open("rb") as file:
                for sample in range(self.samples):
                    file.seek(4 * (sample * self.rows + first))
                    file.readinto(span.data)
                    values[:, sample] = span[places]
        return values
