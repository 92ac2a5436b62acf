"""Confidence intervals of changes in PSI. Each function gives rows × effects × 2: the lower and the upper limit."""

import numpy as np
from scipy import special

from lrsplice.stats.design import Design
from lrsplice.stats.linear import LinearFit, fit_linear, moderated_t

LEVEL = 0.95
_Z = special.ndtri((1 + LEVEL) / 2)


def share_intervals(
    means: np.ndarray, effects: np.ndarray, reads: np.ndarray, dispersion: np.ndarray, row: np.ndarray, design: Design
) -> np.ndarray:
    """For beta-binomial fits: Wilson's interval of each level's mean, combined as Newcombe (1998) does.

    `reads` (by sample) and `dispersion` are per event, and `row` gives the event of each row of `means` and `effects`.
    """
    correlation = (dispersion / (1 + dispersion))[:, None]
    worth = np.nan_to_num(reads / (1 + np.maximum(reads - 1, 0) * correlation))
    variances = fit_linear(np.zeros(worth.shape), design.matrix, design.contrasts, worth).unscaled ** 2
    by_level = np.ones((len(worth), len(design.levels))) if design.numeric else worth @ design.membership
    limits = np.empty((*effects.shape, 2))
    for effect, weights in enumerate(design.effects):
        used = np.flatnonzero(weights)
        trials = np.where(by_level[:, used] > 0, by_level[:, used], np.nan)
        # Covariates cost precision, which the levels bear alike.
        trials *= ((weights[used] ** 2 / trials).sum(axis=1) / variances[:, effect])[:, None]
        share, extra = np.clip(means[:, used], 0, 1), _Z**2 / trials[row]
        pull = (0.5 - share) * extra / (1 + extra)
        half = np.sqrt(extra * share * (1 - share) + extra**2 / 4) / (1 + extra)
        for side, sign in enumerate((-1, 1)):
            reach = np.linalg.norm(weights[used] * pull + sign * np.abs(weights[used]) * half, axis=1)
            limits[:, effect, side] = effects[:, effect] + sign * reach
    return _possible(limits, design)


def linear_intervals(fit: LinearFit, means: np.ndarray, design: Design) -> np.ndarray:
    """For a linear model of PSI: the moderated t, with a prior variance that depends on how near PSI is to 0 or 1."""
    known = np.isfinite(means)
    spread = np.where(known, means * (1 - means), 0).sum(axis=1) / np.maximum(known.sum(axis=1), 1)
    test = moderated_t(fit, np.log(spread + 1e-3))
    half = fit.unscaled * (np.sqrt(test.variance) * special.stdtrit(test.df, (1 + LEVEL) / 2))[:, None]
    return _around(_possible(fit.estimate[:, :, None], design)[:, :, 0], half, design)


def median_errors(psi: np.ndarray, membership: np.ndarray) -> np.ndarray:
    """Rows × groups: the standard error of the median, from order statistics (Price and Bonett 2002)."""
    errors = []
    for members in membership.T:
        ordered = np.sort(psi[:, members > 0], axis=1)
        n = np.isfinite(ordered).sum(axis=1)
        rank, rows = np.maximum(np.rint((n + 1) / 2 - np.sqrt(n)), 1).astype(int), np.arange(len(psi))
        z = np.where(n > 1, -special.ndtri(special.bdtr(rank - 1, n, 0.5)), np.nan)
        errors.append((ordered[rows, n - rank] - ordered[rows, rank - 1]) / (2 * z))
    return np.stack(errors, axis=1)


def median_intervals(effects: np.ndarray, errors: np.ndarray, design: Design) -> np.ndarray:
    """For differences between the medians of pairs of groups, given `median_errors`."""
    first, second = np.transpose(design.pairs)
    return _around(effects, _Z * np.hypot(errors[:, first], errors[:, second]), design)


def _around(effects: np.ndarray, half: np.ndarray, design: Design) -> np.ndarray:
    return _possible(np.stack([effects - half, effects + half], axis=2), design)


def _possible(values: np.ndarray, design: Design) -> np.ndarray:
    bound = np.abs(design.effects).sum(axis=1, keepdims=True) / 2
    return np.clip(values, -bound, bound)
