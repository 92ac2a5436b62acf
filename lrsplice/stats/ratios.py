"""The Dirichlet-multinomial test of splicing ratios. Event i has the rows offsets[i]:offsets[i + 1] of the counts."""

from typing import NamedTuple

import numpy as np

from lrsplice.model.runs import label_sums, run_numbers, run_sums
from lrsplice.stats import _ratios, status
from lrsplice.stats.design import Design
from lrsplice.stats.dispersion import GRID, Profile
from lrsplice.stats.likelihood import chunks, fit_on_grid, standardised

MAX_CATEGORIES = 16
MAX_CORRECTION = 1.5  # the expansion fails where a group expects almost no reads


class CountFit(NamedTuple):
    """Per event: the arguments of a Profile, and a status. Per alternative: the rest."""

    evidence: np.ndarray
    statistic: np.ndarray
    df: np.ndarray
    depth: np.ndarray
    status: np.ndarray
    means: np.ndarray  # alternatives × levels, with the covariates averaged out
    effects: np.ndarray  # alternatives × effects
    adjusted: np.ndarray  # alternatives × samples
    reads: np.ndarray  # events × samples, for ratios

    @property
    def profile(self) -> Profile:
        return Profile(*self[:4])

    @classmethod
    def empty(cls, statuses: np.ndarray, adjusted: np.ndarray, design: Design) -> "CountFit":
        means, effects = (np.full((len(adjusted), size), np.nan) for size in design.effects.shape[::-1])
        reads = np.zeros((len(statuses), len(design.samples)), np.float32)
        return cls(*Profile.empty(len(statuses)), statuses, means, effects, adjusted.astype(np.float32), reads)


def fit_ratios(counts: np.ndarray, offsets: np.ndarray, design: Design, min_reads: float = 10) -> CountFit:
    """Fit each event's alternatives × samples. Those with under `min_reads` in all samples together are pooled."""
    unmeasured = np.isnan(counts).all(axis=1)
    event = run_numbers(offsets)
    # Ratios over fewer alternatives would be other ratios, so a sample that lacks a measurement drops out.
    partial = run_sums(np.isnan(counts) & ~unmeasured[:, None], offsets) > 0
    counts = np.where(partial[event], 0, np.nan_to_num(counts))
    totals, reads = run_sums(counts, offsets), counts.sum(axis=1)
    category, sizes = _categories(reads, event, offsets, min_reads)
    tested, residual, estimable = design.freedom(totals > 0)
    statuses = status.of_rows(design, sizes > 1, tested, residual)
    statuses[(sizes < 2) & (totals.sum(axis=1) >= 2 * min_reads)] = status.ONE_ALTERNATIVE
    factors = np.ones(counts.shape)
    fit = CountFit.empty(statuses, factors, design)
    first = np.concatenate([[0], np.cumsum(sizes)])
    place = first[event] + category
    pooled = label_sums(counts, place, first[-1])
    means, pooled_factors = np.full((len(pooled), len(design.levels)), np.nan), np.ones(pooled.shape)
    for size in np.unique(sizes[sizes > 1]):
        for rows in chunks(np.flatnonzero(sizes == size), design, size - 1):
            at = first[rows, None] + np.arange(size)
            own = np.ascontiguousarray(pooled[at].transpose(0, 2, 1))
            start = np.log(own.sum(axis=1)[:, 1:] / own.sum(axis=1)[:, :1])
            fit.evidence[rows], fit.statistic[rows], coefficients = fit_on_grid(
                DirichletMultinomial(), own, design, start
            )
            fit.statistic[rows] /= _williams_factor(own, design)
            levels, change = standardised(_shares, coefficients, design, totals[rows] > 0)
            means[at], pooled_factors[at] = levels.transpose(0, 2, 1), change.transpose(0, 2, 1)
    fit.df[:] = np.where(statuses == status.TESTED, tested * (sizes - 1), 0)
    fit.depth[:], fit.reads[:] = totals.mean(axis=1), totals
    with np.errstate(invalid="ignore", divide="ignore"):
        fit.means[:] = means[place] * np.where(unmeasured, np.nan, reads / pooled.sum(axis=1)[place])[:, None]
        adjusted = counts * pooled_factors[place]
        fit.adjusted[:] = np.where(unmeasured[:, None], np.nan, adjusted / run_sums(adjusted, offsets)[event])
    fit.effects[:] = np.where(estimable[event], fit.means @ design.effects.T, np.nan)
    fit.means[~design.observed(totals > 0)[event]] = np.nan
    return fit


class DirichletMultinomial:
    """A `Family` whose concentration is 1 / dispersion, and whose predictors are logits against the first category."""

    def evaluate(
        self, counts: np.ndarray, predictors: np.ndarray, dispersion: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return _ratios.evaluate(counts, _shares(predictors), 1 / dispersion)

    def precision(self, counts: np.ndarray, predictors: np.ndarray, dispersion: float) -> np.ndarray:
        p, totals = _shares(predictors)[:, :, 1:], _total(counts)
        trials = totals * (1 + dispersion) / (1 + dispersion * totals)
        return (trials * p)[..., None] * (np.eye(p.shape[2]) - p[..., None, :])


def _williams_factor(counts: np.ndarray, design: Design) -> np.ndarray:
    """Rows × GRID: by how much few reads make the statistic exceed its chi-square (Williams 1976)."""
    totals, reads, concentration = _total(counts), counts.sum(axis=1), np.exp(-GRID)
    worth = design.membership.T @ (concentration * np.log1p(totals / concentration))
    rarity = ((reads.sum(axis=1, keepdims=True) / reads).sum(axis=1) - 1) / (counts.shape[2] - 1)
    whole = worth.sum(axis=1)
    if design.numeric:
        worth = np.stack([whole / 2, whole / 2], axis=1)
    inverse = np.divide(1, worth, out=np.zeros_like(worth), where=worth > 0)
    imbalance = (inverse.sum(axis=1) - 1 / whole) / np.maximum(np.count_nonzero(worth, axis=1) - 1, 1)
    return np.minimum(1 + rarity[:, None] * imbalance / 6, MAX_CORRECTION)


def _total(values: np.ndarray) -> np.ndarray:
    """The sum over categories. A product is far faster than `sum` along a short last axis."""
    return (values.reshape(-1, values.shape[2]) @ np.ones(values.shape[2])).reshape(*values.shape[:2], 1)


def _shares(logits: np.ndarray) -> np.ndarray:
    odds = np.ones((*logits.shape[:2], logits.shape[2] + 1))
    odds[:, :, 1:] = np.exp(np.clip(logits, -60, 60))
    return odds / _total(odds)


def _categories(
    reads: np.ndarray, event: np.ndarray, offsets: np.ndarray, min_reads: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each alternative's category, the most used first, and each event's number of them. Labels play no part."""
    rank = np.empty(len(reads), int)
    rank[np.lexsort((-reads, event))] = np.arange(len(reads)) - offsets[event]
    common = (reads >= min_reads) & (rank < MAX_CATEGORIES - 1)
    sizes = run_sums(common, offsets) + (run_sums(reads * ~common, offsets) >= min_reads)
    sizes = np.maximum(sizes, 1).astype(int)
    return np.minimum(rank, sizes[event] - 1), sizes
