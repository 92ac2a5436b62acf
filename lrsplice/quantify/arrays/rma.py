"""The steps of RMA (Irizarry et al. 2003): background correction, quantile normalisation and median polish."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

GRID = 16_384
ROUNDS, SETTLED = 10, 0.01
POLISHED_AT_ONCE = 1_000_000  # values


class Background(NamedTuple):
    """Intensities as normal background plus exponential signal."""

    mean: float
    sd: float
    rate: float

    @classmethod
    def of(cls, values: np.ndarray) -> "Background":
        """Raises ValueError if the values are too few or too alike to show a background."""
        values = values.astype(float)
        mean = _mode(values[values < _mode(values)])
        below = values[values < mean] - mean
        if len(below) < 2:
            raise ValueError("no values lie below the background's mode")
        return cls(
            mean, float(np.sqrt(2 * (below**2).sum() / (len(below) - 1))), 1 / _mode(values[values > mean] - mean)
        )

    def corrected(self, values: np.ndarray) -> np.ndarray:
        """The expected signal, which is positive and keeps the values' order."""
        z = (values.astype(float) - self.mean - self.rate * self.sd**2) / self.sd
        return self.sd * (z + np.exp(-(z**2) / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi))


def mean_ranks(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The ranks, from 0, of `values` among the sorted values of their whole array. Ties share their mean."""
    first = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    middle = (first + np.append(first[1:], len(ordered)) - 1) / 2
    order, ranks = np.argsort(values), np.empty(len(values))
    ranks[order] = middle[np.searchsorted(ordered[first], values[order])]
    return ranks


def at_ranks(target: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Quantile normalisation, given the mean of all sorted arrays."""
    return (target[np.floor(ranks).astype(int)] + target[np.ceil(ranks).astype(int)]) / 2


def median_polish(logs: np.ndarray, sets: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """For each set of rows of `logs`: its level in each sample, and its residual sum of squares. NaN if it is empty."""
    sizes, samples = np.array([len(rows) for rows in sets], int), logs.shape[1]
    levels, squares = np.full((len(sets), samples), np.nan), np.full(len(sets), np.nan)
    for size in np.unique(sizes[sizes > 0]):
        alike, step = np.flatnonzero(sizes == size), max(1, POLISHED_AT_ONCE // (size * samples))
        for first in range(0, len(alike), step):
            chosen = alike[first : first + step]
            levels[chosen], squares[chosen] = _polish(logs[np.array([sets[i] for i in chosen])])
    return levels, squares


def _polish(residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sets by probes by samples. Each set stops when it has settled."""
    sets, probes, samples = residuals.shape
    by_probe, by_sample, squares = np.zeros((sets, probes)), np.zeros((sets, samples)), np.zeros(sets)
    active, before = np.arange(sets), np.zeros(sets)
    for _ in range(ROUNDS):
        by_probe[active] += (step := _median(residuals))
        residuals -= step[:, :, None]
        by_sample[active] += (step := _median(residuals.transpose(0, 2, 1)))
        residuals -= step[:, None]
        squares[active], total = np.einsum("ijk,ijk->i", residuals, residuals), np.abs(residuals).sum(axis=(1, 2))
        moving = (total > 0) & (np.abs(total - before) >= SETTLED * total)
        active, residuals, before = active[moving], residuals[moving], total[moving]
        if not len(active):
            break
    return by_sample + _median(by_probe)[:, None], squares


def _median(values: np.ndarray) -> np.ndarray:
    """Along the last axis. Sorting short rows is several times quicker than np.median."""
    ordered, size = values.copy(), values.shape[-1]
    ordered.sort()
    return (ordered[..., (size - 1) // 2] + ordered[..., size // 2]) / 2


def _mode(values: np.ndarray) -> float:
    """The peak of an Epanechnikov density, binned as R bins it."""
    if len(values) < 2 or not (sd := values.std(ddof=1)):
        raise ValueError("the values have no spread")
    spread = np.subtract(*np.percentile(values, [75, 25])) / 1.34
    bandwidth = 0.9 * min(sd, spread or sd) * len(values) ** -0.2
    grid, step = np.linspace(values.min() - 7 * bandwidth, values.max() + 7 * bandwidth, GRID, retstep=True)
    place = (values - grid[0]) / step
    left = place.astype(int)
    upper = np.bincount(left, place - left, GRID)
    mass = np.bincount(left, minlength=GRID) - upper + np.roll(upper, 1)
    # R spaces the kernel over twice the range, on twice as many points.
    spacing = 2 * (grid[-1] - grid[0]) / (2 * GRID - 1) / (np.sqrt(5) * bandwidth)
    kernel = 1 - (np.arange(-int(1 / spacing), int(1 / spacing) + 1) * spacing) ** 2
    shown = np.linspace(values.min() - 3 * bandwidth, values.max() + 3 * bandwidth, GRID)
    return float(shown[np.interp(shown, grid, np.convolve(mass, kernel, "same")).argmax()])
