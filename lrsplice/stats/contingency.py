"""Two-by-two tables in strata: whether two properties go together within samples, or within classes of sequence."""

from typing import NamedTuple

import numpy as np
from scipy import special


class Tables(NamedTuple):
    """Tests × strata, or shapes that broadcast to it: items with both properties, with each, and in all."""

    both: np.ndarray
    first: np.ndarray
    second: np.ndarray
    total: np.ndarray


def stratified_test(tables: Tables, exact_beyond: float, null_odds: float = 1) -> tuple[np.ndarray, np.ndarray]:
    """Mantel and Haenszel's z, and a two-sided p-value. Both are NaN if the margins fix the tables.

    Where |z| is over `exact_beyond`, p is exact given each stratum's margins, and its null hypothesis holds all odds
    ratios from 1 / `null_odds` to `null_odds`.
    """
    both, first, second, total = (np.asarray(own, float) for own in np.broadcast_arrays(*tables))
    excess = (both - first * second / np.maximum(total, 1)).sum(axis=1)
    spread = first * second * (total - first) * (total - second) / np.maximum(total**2 * (total - 1), 1)
    sd = np.sqrt(spread.sum(axis=1))
    sd[sd == 0] = np.nan
    z, p = excess / sd, 2 * special.ndtr(-np.maximum(np.abs(excess) - 0.5, 0) / sd)
    for i in np.flatnonzero(np.abs(z) > exact_beyond):
        free = spread[i] > 0
        strata = Tables(*(own[i, free].astype(int) for own in (both, first, second, total)))
        p[i] = min(1, 2 * exact_tail(strata, int(np.sign(z[i])), null_odds))
    return z, p


def odds_ratio(tables: Tables) -> np.ndarray:
    """Mantel and Haenszel's. Where it would be 0 or infinite, the strata share half an item in every cell."""
    both, first, second, total = np.broadcast_arrays(*tables)
    cells = np.array([both, total - first - second + both, first - both, second - both], float)

    def sums(cells: np.ndarray) -> np.ndarray:
        return (cells[::2] * cells[1::2] / np.maximum(cells.sum(axis=0), 1e-9)).sum(axis=-1)

    plain, padded = sums(cells), sums(cells + total / np.maximum(2 * total.sum(axis=1, keepdims=True), 1))
    above, below = np.where(plain.all(axis=0), plain, padded)
    return above / np.where(below > 0, below, np.nan)


def exact_tail(strata: Tables, side: int = 1, null_odds: float = 1) -> float:
    """For one test's strata, given their margins: the chance of so many items with both or more (`side` -1: fewer)."""
    (both, first, second, total), masses, lowest = strata, np.ones(1), 0
    for a, b, n in zip(first.tolist(), second.tolist(), total.tolist(), strict=True):
        k = np.arange(max(0, a + b - n), min(a, b) + 1)
        logs = -special.gammaln(np.array([k, a - k, b - k, n - a - b + k]) + 1).sum(axis=0)
        logs += side * k * np.log(null_odds)
        own = np.exp(logs - logs.max())
        held = np.flatnonzero(own > 1e-300)
        masses, lowest = np.convolve(masses, own[held] / own.sum()), lowest + k[held[0]]
    tail = masses[side * (lowest + np.arange(len(masses)) - both.sum()) >= 0].sum()
    return float(np.clip(tail, 1e-300, 1))
