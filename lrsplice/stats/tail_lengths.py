"""A test of poly(A) tail length between conditions, in which the samples are the replicates and not the reads."""

from typing import NamedTuple

import numpy as np
from scipy import special

from lrsplice.stats import status
from lrsplice.stats.design import Design
from lrsplice.stats.linear import LinearFit, fit_linear, moderated_t

PRIOR_READS = 10  # what the study's spread among reads weighs in each isoform's own
USUAL_VARIANCE = 1.0  # of log2 lengths, where no isoform has two reads in a sample


class TailTest(NamedTuple):
    p: np.ndarray
    status: np.ndarray
    means: np.ndarray  # isoforms × levels: geometric mean lengths, with the covariates averaged out
    effects: np.ndarray  # isoforms × effects: log2 fold changes


def compare_tails(reads: np.ndarray, means: np.ndarray, sds: np.ndarray, design: Design, min_reads: int) -> TailTest:
    """The arrays are isoforms × samples: the number of reads, and the mean and SD of their log2 lengths.

    A linear model of the samples' means weighs each by the inverse of its variance: that of its reads over their
    number, plus that between samples. Residual variances are then moderated across isoforms.
    """
    covered = reads > 0
    tested, residual, estimable = design.freedom(covered)
    statuses = status.of_rows(design, reads.sum(axis=1) >= 2 * min_reads, tested, residual)
    usable = statuses == status.TESTED
    with np.errstate(divide="ignore"):
        sampling = _read_variance(reads, sds)[:, None] / reads
    weights = 1 / (sampling + _sample_variance(means[usable], sampling[usable], design))
    fit = fit_linear(means, design.matrix, design.contrasts, weights)
    p = np.full(len(reads), np.nan)
    if usable.any():
        moderated = moderated_t(LinearFit(*(part[usable] for part in fit)))
        null = fit_linear(means[usable], design.null, np.zeros((design.null.shape[1], 1)), weights[usable])
        explained = null.variance * null.df - fit.variance[usable] * fit.df[usable]
        p[usable] = special.fdtrc(
            tested[usable], moderated.df, np.maximum(explained, 0) / tested[usable] / moderated.variance
        )
    statuses[usable & np.isnan(p)] = status.CONSTANT
    levels = np.where(design.observed(covered), 2 ** (fit.coefficients @ design.settings.mean(axis=1).T), np.nan)
    return TailTest(p, statuses, levels, np.where(estimable, fit.estimate, np.nan))


def _read_variance(reads: np.ndarray, sds: np.ndarray) -> np.ndarray:
    """Per isoform, the variance among the reads of one sample."""
    freedom = np.maximum(reads - 1, 0)
    squares = (np.nan_to_num(sds) ** 2 * freedom).sum(axis=1)
    pooled = squares.sum() / freedom.sum() if squares.any() else USUAL_VARIANCE
    return (squares + PRIOR_READS * pooled) / (freedom.sum(axis=1) + PRIOR_READS)


def _sample_variance(means: np.ndarray, sampling: np.ndarray, design: Design) -> float:
    """The variance between samples, at which the median residual variance is what chance gives (after Paule-Mandel)."""
    low, high = 1e-5, 4.0
    step = 1 + len(means) // 2000
    for _ in range(14 if len(means) else 0):
        middle = np.sqrt(low * high)
        fit = fit_linear(means[::step], design.matrix, design.contrasts, 1 / (sampling[::step] + middle))
        too_small = np.nanmedian(fit.variance * fit.df / special.chdtri(fit.df, 0.5)) > 1
        low, high = (middle, high) if too_small else (low, middle)
    return float(low)
