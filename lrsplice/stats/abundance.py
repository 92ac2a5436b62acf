"""The negative binomial test of intron abundance."""

from typing import NamedTuple

import numpy as np
from scipy import special

from lrsplice.stats import status
from lrsplice.stats.design import Design
from lrsplice.stats.likelihood import chunks, fit_on_grid, standardised
from lrsplice.stats.ratios import CountFit

DEEP_READS, DEEP_ROWS = 10, 20
PRIOR_COUNT = 0.125  # keeps the fold change finite where a group has no reads


def size_factors(counts: np.ndarray, library_sizes: np.ndarray) -> np.ndarray:
    """Each sample's median ratio to the average sample over well-covered rows, with a geometric mean of 1.

    Library sizes stand in where there are too few such rows.
    """
    sizes = np.maximum(library_sizes, 1) / np.maximum(library_sizes, 1).mean()
    scaled = counts[np.isfinite(counts).all(axis=1)] / sizes
    deep = scaled[(np.median(scaled, axis=1) >= DEEP_READS)] if len(scaled) else scaled
    if len(deep) >= DEEP_ROWS:
        ratios = np.median(deep / np.exp(np.log(deep + 0.5).mean(axis=1, keepdims=True)), axis=0)
        sizes = sizes * np.where(ratios > 0, ratios, 1)
    return sizes / np.exp(np.log(sizes).mean())


def fit_abundance(
    counts: np.ndarray, sizes: np.ndarray, design: Design, min_reads: float = 10, zero_inflated: bool = False
) -> CountFit:
    """Fit introns × samples. Means are normalised counts, and effects log2 fold changes.

    `sizes` has a value per sample, or per intron and sample.
    """
    sizes = np.broadcast_to(sizes, counts.shape)
    covered, reads = np.isfinite(counts), np.nansum(counts, axis=1)
    tested, residual, estimable = design.freedom(covered)
    fit = CountFit.empty(status.of_rows(design, reads >= min_reads, tested, residual), counts / sizes, design)
    fit.depth[:] = reads / np.maximum((covered * sizes).sum(axis=1), 1e-9)
    family = NegativeBinomial(zero_inflated)
    for rows in chunks(np.flatnonzero(reads >= min_reads), design, 1):
        start = np.log(fit.depth[rows, None])
        fit.evidence[rows], fit.statistic[rows], coefficients = fit_on_grid(
            family, np.dstack([counts[rows], sizes[rows]]), design, start
        )
        levels, change = standardised(_mean, coefficients, design, covered[rows])
        fit.means[rows] = levels[:, :, 0]
        fit.adjusted[rows] *= change[:, :, 0]
    fit.df[:] = np.where(fit.status == status.TESTED, tested, 0)
    fit.effects[:] = np.where(estimable, np.log2(fit.means + PRIOR_COUNT) @ design.effects.T, np.nan)
    fit.means[~design.observed(covered)] = np.nan
    return fit


class NegativeBinomial(NamedTuple):
    """A `Family` with a log link and the variance mean + dispersion × mean². NaN counts are left out.

    The last axis of its counts holds each count and then its size factor.
    """

    zero_inflated: bool

    def evaluate(
        self, counts: np.ndarray, predictors: np.ndarray, dispersion: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        weights, y = np.isfinite(counts[:, :, 0]).astype(float), np.nan_to_num(counts[:, :, 0])
        shape, mean = 1 / dispersion, counts[:, :, 1] * _mean(predictors[:, :, 0])
        success = mean / (mean + shape)
        terms = (
            special.gammaln(y + shape) - special.gammaln(shape) + y * np.log(success) - shape * np.log1p(mean / shape)
        )
        terms *= weights
        if self.zero_inflated and (zeros := counts[:, :, 0] == 0).any():
            rows = zeros.any(axis=1)
            terms[rows], weights[rows] = _with_extra_zeros(terms[rows], zeros[rows], weights[rows])
        expected = (y + shape) * success
        score, curvature = weights * (y - expected), weights * expected * shape / (mean + shape)
        return terms.sum(axis=1), score[:, :, None], curvature[:, :, None, None]

    def precision(self, counts: np.ndarray, predictors: np.ndarray, dispersion: float) -> np.ndarray:
        mean = counts[:, :, 1:] * _mean(predictors) * np.isfinite(counts[:, :, :1])
        return (mean / (1 + dispersion * mean))[..., None]


def _with_extra_zeros(terms: np.ndarray, zeros: np.ndarray, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Log likelihoods at each row's best rate of extra zeros, and the chance that a count is no extra zero."""
    chance = np.exp(np.clip(terms, -200, 0))
    odds, total = np.where(zeros, chance, np.inf), present.sum(axis=1, keepdims=True)
    # The rate solves sum over zeros of 1 / (rate + (1 - rate) chance) = samples, or is 0.
    low, high = np.zeros_like(total), zeros.sum(axis=1, keepdims=True) / total
    for _ in range(16):
        rate = (low + high) / 2
        rising = (1 / (rate + (1 - rate) * odds)).sum(axis=1, keepdims=True) > total
        low, high = np.where(rising, rate, low), np.where(rising, high, rate)
    either = low + (1 - low) * chance
    terms = np.where(zeros, np.log(either), terms + present * np.log1p(-low))
    return terms, np.where(zeros, (1 - low) * chance / either, present)


def _mean(predictors: np.ndarray) -> np.ndarray:
    return np.exp(np.clip(predictors, -60, 60))
