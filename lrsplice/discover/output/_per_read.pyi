from collections.abc import Iterator

import numpy as np

from lrsplice.discover.bundle import Discovery
from lrsplice.discover.output.read_stats import ReadStats

READ_STATUSES: tuple[str, ...]
SUMS: tuple[str, ...]

def assignment_rows(discovery: Discovery, samples: list[str], statuses: np.ndarray) -> Iterator[list[tuple]]: ...
def count_gene_only(discovery: Discovery, nearest: np.ndarray, samples: int) -> np.ndarray: ...
def add_read_stats(
    stats: ReadStats, discovery: Discovery, length_bounds: list[int], points: list[int], full_length: float
) -> None: ...
