"""Weighted linear models with moderated variances (Smyth 2004), many rows at a time.

fit = fit_linear(values, design, contrasts, weights)
test = moderated_t(fit)
"""

from typing import NamedTuple

import numpy as np
from scipy import special

RANK_TOLERANCE = 1e-10
CHUNK_VALUES = 2_000_000
TREND_ROWS = 30
FEWEST_BLOCKS = 8  # for it to pay to solve for them one by one


class LinearFit(NamedTuple):
    """Per row; `estimate` and `unscaled` have a column per contrast, NaN where the row's samples cannot give it."""

    estimate: np.ndarray
    unscaled: np.ndarray  # standard errors, at a residual variance of 1
    variance: np.ndarray
    df: np.ndarray
    coefficients: np.ndarray


class Moderated(NamedTuple):
    t: np.ndarray
    p: np.ndarray
    df: np.ndarray
    variance: np.ndarray  # posterior
    prior_df: float
    prior_variance: np.ndarray


def gram(design: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """X'WX for each row of weights."""
    n, p = design.shape
    return (weights @ (design[:, :, None] * design[:, None, :]).reshape(n, p * p)).reshape(len(weights), p, p)


def split_blocks(design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The leading columns of which no two share a sample, such as those of the pairs; and the other columns.

    Given the others, each such block can be fitted on its own. So a thousand pairs cost no system of that size.
    """
    count = int(((design != 0).cumsum(axis=1).max(axis=0) <= 1).sum())
    count *= count >= FEWEST_BLOCKS
    return design[:, :count], design[:, count:]


def chunk_rows(design: np.ndarray) -> int:
    """How many rows to give `NormalEquations` at once."""
    return max(1, CHUNK_VALUES // max(design.shape[1] * split_blocks(design)[1].shape[1], len(design)))


class NormalEquations:
    """X'WX for each row of weights, with its rank. It may be singular."""

    def __init__(self, design: np.ndarray, weights: np.ndarray) -> None:
        blocks, rest = split_blocks(design)
        self._design, self._weights, self._split = design, weights, blocks.shape[1]
        own = weights @ blocks**2
        self._inverse_own = np.divide(1, own, out=np.zeros_like(own), where=own > 0)[:, :, None]
        self._cross = np.tensordot(weights, blocks[:, :, None] * rest[:, None, :], 1)  # rows × blocks × rest
        taken = self._cross.swapaxes(1, 2) @ (self._inverse_own * self._cross)
        values, vectors = np.linalg.eigh(gram(rest, weights) - taken)
        largest = np.maximum(values.max(axis=1, initial=0), own.max(axis=1, initial=0))
        kept = values > RANK_TOLERANCE * largest[:, None]
        inverse = np.divide(1, values, out=np.zeros_like(values), where=kept)
        self._inverse_rest = (vectors * inverse[:, None, :]) @ vectors.swapaxes(1, 2)
        self.rank = kept.sum(axis=1) + (own > 0).sum(axis=1)

    def solve(self, right: np.ndarray) -> np.ndarray:
        """A solution for each right-hand side. They are coefficients × sides, for all rows or for each."""
        alone = self._inverse_own * right[..., : self._split, :]
        rest = self._inverse_rest @ (right[..., self._split :, :] - self._cross.swapaxes(1, 2) @ alone)
        return np.concatenate([alone - self._inverse_own * (self._cross @ rest), rest], axis=1)

    def variances(self, contrasts: np.ndarray) -> np.ndarray:
        """Rows × contrasts, at a residual variance of 1. NaN where the row's samples cannot give a contrast."""
        solution, variances = self.solve(contrasts), np.empty((len(self._weights), contrasts.shape[1]))
        for i, contrast in enumerate(contrasts.T):
            lost = (solution[:, :, i] @ self._design.T * self._weights) @ self._design - contrast
            estimable = np.abs(lost).max(axis=1) <= 1e-5 * np.abs(contrast).max()
            variances[:, i] = np.where(estimable, solution[:, :, i] @ contrast, np.nan)
        return variances


def fit_linear(
    values: np.ndarray, design: np.ndarray, contrasts: np.ndarray, weights: np.ndarray | None = None
) -> LinearFit:
    """Fit rows × samples on samples × coefficients. NaN and a weight of 0 drop a sample from that row only.

    `contrasts` is coefficients × contrasts. Their standard errors are exact under the weights.
    """
    step = chunk_rows(design)
    weights = np.broadcast_to(1.0, values.shape) if weights is None else weights
    starts = range(0, max(1, len(values)), step)
    fits = [_fit(values[i : i + step], design, contrasts, weights[i : i + step]) for i in starts]
    return LinearFit(*map(np.concatenate, zip(*fits, strict=True)))


def _fit(values: np.ndarray, design: np.ndarray, contrasts: np.ndarray, weights: np.ndarray) -> LinearFit:
    present = np.isfinite(values) & (weights > 0)
    values, weights = np.where(present, values, 0), np.where(present, weights, 0)
    equations = NormalEquations(design, weights)
    coefficients = equations.solve(((weights * values) @ design)[:, :, None])[:, :, 0]
    df = present.sum(axis=1) - equations.rank
    variance = (weights * (values - coefficients @ design.T) ** 2).sum(axis=1) / np.where(df > 0, df, np.nan)
    unscaled = np.sqrt(equations.variances(contrasts))
    estimate = np.where(np.isnan(unscaled), np.nan, coefficients @ contrasts)
    return LinearFit(estimate, unscaled, variance, df.astype(float), coefficients)


def moderated_t(fit: LinearFit, trend: np.ndarray | None = None) -> Moderated:
    """Two-sided tests of each contrast. With `trend`, the prior variance is a smooth function of it.

    Rows with no residual degrees of freedom get NaN.
    """
    usable = np.isfinite(fit.variance)
    prior_variance, prior_df = np.full(len(usable), np.nan), 0.0
    if usable.any():
        covariate = None if trend is None else trend[usable]
        prior_df, prior_variance[usable] = variance_prior(fit.variance[usable], fit.df[usable], covariate)
    if np.isinf(prior_df):
        variance = prior_variance
    else:
        variance = (prior_df * prior_variance + fit.df * fit.variance) / (prior_df + np.where(usable, fit.df, np.nan))
    df = np.minimum(fit.df + prior_df, fit.df.sum())
    t = fit.estimate / (fit.unscaled * np.sqrt(np.where(variance > 0, variance, np.nan))[:, None])
    return Moderated(t, 2 * special.stdtr(df[:, None], -np.abs(t)), df, variance, prior_df, prior_variance)


def variance_prior(variance: np.ndarray, df: np.ndarray, trend: np.ndarray | None = None) -> tuple[float, np.ndarray]:
    """Degrees of freedom and scale of the inverse chi-square that the rows' true variances follow."""
    if len(variance) < 2:
        return 0.0, variance
    floored = np.maximum(variance, 1e-5 * (np.median(variance) or 1))
    logs = np.log(floored) - special.digamma(df / 2) + np.log(df / 2)
    basis = np.ones((len(logs), 1)) if trend is None or len(logs) < TREND_ROWS else _natural_spline(trend)
    coefficients, _, rank, _ = np.linalg.lstsq(basis, logs, rcond=None)
    centre = basis @ coefficients
    excess = ((logs - centre) ** 2).sum() / (len(logs) - rank) - special.polygamma(1, df / 2).mean()
    if excess <= 0:
        return np.inf, np.exp(centre) if rank > 1 else np.full(len(logs), floored.mean())
    half = _inverse_trigamma(excess)
    return 2 * half, np.exp(centre + special.digamma(half) - np.log(half))


def _natural_spline(x: np.ndarray) -> np.ndarray:
    """A basis of the natural cubic splines with knots at the ends and the terciles."""
    knots = np.unique(np.quantile(x, [0, 1 / 3, 2 / 3, 1]))
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    slopes = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([np.ones_like(x), x, slopes[:, :-1] - slopes[:, -1:]])


def _inverse_trigamma(value: float) -> float:
    low, high = -20.0, 30.0
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if special.polygamma(1, np.exp(middle)) > value else (low, middle)
    return float(np.exp(low))
