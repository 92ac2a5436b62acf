"""Changes in an edge's share of reads under any design, and how sure it is that one is small."""

from typing import NamedTuple

import numpy as np
from scipy import special

from lrsplice.stats.design import Design
from lrsplice.stats.linear import LinearFit, fit_linear, moderated_t
from lrsplice.stats.usage import WORKING_DISPERSION, bounded_weights

FEWEST_READS = 10  # per group


class ShareFit(NamedTuple):
    estimate: np.ndarray  # rows × effects; NaN where a group has too few reads
    unscaled: np.ndarray
    variance: np.ndarray
    df: np.ndarray
    means: np.ndarray  # rows × levels


def group_shares(counts: np.ndarray, totals: np.ndarray, inflation: np.ndarray, membership: np.ndarray) -> np.ndarray:
    """Rows × groups: the mean share, in which no deep sample outweighs the others. NaN without reads."""
    weights = bounded_weights(totals, inflation)
    worth = weights @ membership
    return (weights * counts / np.maximum(totals, 1e-9)) @ membership / np.where(worth > 0, worth, np.nan)


def fit_shares(counts: np.ndarray, totals: np.ndarray, inflation: np.ndarray, design: Design) -> ShareFit:
    """Rows × samples: an edge's reads, those of all its rivals and itself, and their variance over Poisson's."""
    pooled = (counts.sum(axis=1) + 1) / (totals.sum(axis=1) + 2)
    weights, seen = bounded_weights(totals, inflation), totals > 0
    shares = counts / np.where(seen, totals, np.nan)
    fit = fit_linear(shares, design.matrix, design.contrasts, weights / (pooled * (1 - pooled))[:, None])
    # Replicates that happen to agree are still no surer than their reads allow.
    floor = ((1 - WORKING_DISPERSION * weights) * seen).sum(axis=1) / np.maximum(seen.sum(axis=1), 1)
    thin = totals @ design.membership < FEWEST_READS
    lacking = totals.sum(axis=1, keepdims=True) < 2 * FEWEST_READS if design.numeric else thin @ (design.effects != 0).T
    bound = np.abs(design.effects).sum(axis=1) / 2
    estimate = np.where(lacking, np.nan, np.clip(fit.estimate, -bound, bound))
    means = np.where(thin, np.nan, group_shares(counts, totals, inflation, design.membership))
    return ShareFit(estimate, fit.unscaled, np.maximum(fit.variance, floor), fit.df, means)


def judge_shares(fit: ShareFit, margin: float) -> tuple[np.ndarray, np.ndarray]:
    """Rows × effects: the p-value of no change, and the confidence that the change is within ± `margin`."""
    variance = np.where(np.isfinite(fit.estimate).any(axis=1), fit.variance, np.nan)
    test = moderated_t(LinearFit(fit.estimate, fit.unscaled, variance, fit.df, fit.means))
    error, df = fit.unscaled * np.sqrt(test.variance)[:, None], test.df[:, None]
    return test.p, special.stdtr(df, (margin - fit.estimate) / error) - special.stdtr(
        df, (-margin - fit.estimate) / error
    )
