"""Junction reads by their position in the read: stacks of duplicates, and the bootstrap over positions."""

from typing import NamedTuple

import numpy as np
from scipy.special import pdtrc

STACK_P = 1e-7
# Deep junctions are uneven far beyond Poisson. Judged by STACK_P alone they would lose reads, and shallow ones not.
STACK_FOLD = 5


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
