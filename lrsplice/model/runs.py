"""Arrays whose rows come in consecutive runs, such as the alternatives of events or the isoforms of genes.

Run i has the rows bounds[i]:bounds[i + 1], and may be empty. Sums are products with a sparse matrix, which add the rows
of a matrix several times as fast as `np.add.reduceat` does.
"""

import numpy as np
from numpy.typing import ArrayLike


def run_bounds(sizes: ArrayLike) -> np.ndarray:
    return np.append(0, np.cumsum(sizes, dtype=np.int64))


def run_numbers(bounds: np.ndarray) -> np.ndarray:
    """Each row's run."""
    return np.arange(len(bounds) - 1).repeat(np.diff(bounds))


def run_members(bounds: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All rows of the chosen runs, which may repeat: each row's place in `chosen`, and the row itself."""
    return range_members(bounds[chosen], bounds[chosen + 1])


def range_members(first: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All numbers of the ranges first[i]:stop[i]: the i of each, and the number itself."""
    bounds = run_bounds(stop - first)
    owner = run_numbers(bounds)
    return owner, np.arange(len(owner)) + (first - bounds[:-1])[owner]


def run_sums(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The sum of each run's rows, as floats."""
    from scipy.sparse import csr_array  # slow to import

    rows = len(values)
    return csr_array((np.ones(rows), np.arange(rows), bounds), shape=(len(bounds) - 1, rows)) @ values


def label_sums(values: np.ndarray, labels: np.ndarray, size: int) -> np.ndarray:
    """As `run_sums`, for rows in any order. `labels` numbers the sum that each goes to, from 0 to below `size`."""
    from scipy.sparse import csc_array

    rows = len(values)
    return csc_array((np.ones(rows), labels, np.arange(rows + 1)), shape=(size, rows)) @ values
