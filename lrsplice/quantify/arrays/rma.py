"""The steps of RMA (Irizarry et al. 2003): background correction, quantile normalisation and median polish."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import log_ndtr

from lrsplice.quantify.arrays.sources import SAME_CHIP, Array
from lrsplice.quantify.disk import DiskMatrix
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.progress import track

GRID = 16_384
ROUNDS, SETTLED = 10, 0.01
POLISHED_AT_ONCE = 1_000_000  # values

MOST_WORKERS = 3  # each takes about half a gigabyte for the largest chips
DETECTED_SDS = 2  # above the background
LEAST_LIKENESS = 0.1  # rank correlation of neighbouring probes; it is 0 if the cells are another chip's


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


def normalise(
    arrays: Sequence[Array], samples: Sequence[str], probes: np.ndarray, scratch: Path, executor: Executor
) -> tuple[DiskMatrix, pd.DataFrame]:
    """log2 intensities of `probes`, which are in their order along the genes, and a description of each sample.

    All of an array's probes are normalised, whichever are asked for. A sample's arrays are averaged.
    """
    ranks = [scratch / f"ranks{i}.npy" for i in range(len(arrays))]
    workers, total, rows = Executor(min(executor.threads, MOST_WORKERS)), np.zeros(1), []
    results = workers.map(partial(_rank, probes), zip(arrays, ranks, strict=True))
    for corrected, row in track(results, "Reading arrays", len(arrays)):
        total = total + corrected
        rows.append(row)
    target, logs = total / len(arrays), DiskMatrix.create(scratch / "probes", len(probes), len(samples))
    for column, sample in enumerate(track(samples, "Normalising arrays", len(samples))):
        own = [path for array, path in zip(arrays, ranks, strict=True) if array.sample == sample]
        logs.write_sample(column, np.mean([np.log2(at_ranks(target, np.load(path) / 2)) for path in own], axis=0))
        for path in own:
            path.unlink()
    described = pd.DataFrame(rows).groupby([array.sample for array in arrays])
    libraries = described.mean().round(3).assign(arrays=described.size()).astype({"library_size": int})
    return logs, libraries.loc[list(samples)]


def _rank(probes: np.ndarray, task: tuple[Array, Path]) -> tuple[np.ndarray, dict[str, float]]:
    """Store twice the ranks of `probes`. Returns the array's corrected values in order, and its description."""
    array, path = task
    values = array.read()
    ordered = np.sort(values)
    try:
        background = Background.of(ordered)
    except ValueError as error:
        raise InputError(
            f"{array.path}: the {len(values):,} intensities of {array.sample} show no background ({error}). "
            "Give raw intensities of the whole chip, or remove the sample."
        ) from error
    ranks = mean_ranks(ordered, values[probes])
    likeness = np.corrcoef(ranks[1:], ranks[:-1])[0, 1] if len(ranks) > 3 and ranks[1:-1].std() else 0.0
    if likeness + 3 / np.sqrt(len(ranks)) < LEAST_LIKENESS:
        raise InputError(
            f"{array.path} is of another chip than the probes, or the hybridisation of {array.sample} failed: "
            f"neighbouring probes are no more alike than any others (r = {likeness:.2f}). {SAME_CHIP[:-1]}, or "
            "remove the sample."
        )
    np.save(path, (2 * ranks).astype(np.int32))
    row = {"library_size": ordered.sum(dtype=float), "median_intensity": float(ordered[len(ordered) // 2])}
    row |= {"background": background.mean, "background_sd": background.sd, "neighbour_correlation": likeness}
    row["detection_limit"] = background.corrected(np.array(background.mean + DETECTED_SDS * background.sd)).item()
    return background.corrected(ordered).astype(np.float32), row
