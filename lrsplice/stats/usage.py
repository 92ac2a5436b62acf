"""The test of isoform usage, on matrices of isoforms × samples."""

import numpy as np

from lrsplice.stats import status
from lrsplice.stats.design import Design
from lrsplice.stats.linear import fit_linear
from lrsplice.stats.ratios import CountFit, fit_ratios

WORKING_DISPERSION = 0.02  # only weighs deep samples against shallow ones; variances are estimated


def fit_usage(
    shares: np.ndarray,
    errors: np.ndarray,
    depth: np.ndarray,
    design: Design,
    min_reads: float = 10,
    worth: np.ndarray | None = None,
) -> CountFit:
    """Fit each isoform's share of its gene as beta-binomial, on as many reads as its estimate is worth.

    `errors` are the standard errors of `shares`, and `depth` the reads of each isoform's gene. `worth` is what
    one read is worth in each sample; without it, all samples share one value, which follows from `errors`.
    """
    depth = np.nan_to_num(depth) * np.isfinite(shares)
    shares = np.clip(np.nan_to_num(shares), 0, 1)
    trials = depth * (read_worth(shares, errors, depth)[:, None] if worth is None else np.nan_to_num(worth))
    counts = np.stack([shares * trials, (1 - shares) * trials], axis=1).reshape(-1, shares.shape[1])
    fit = fit_ratios(counts, np.arange(0, len(counts) + 1, 2), design, min_reads)
    lopsided = fit.status == status.ONE_ALTERNATIVE
    fit.status[lopsided] = np.where(
        (shares * depth).sum(axis=1) > depth.sum(axis=1) / 2, status.ONE_ISOFORM, status.FEW_READS
    )[lopsided]
    return fit._replace(means=fit.means[::2], effects=fit.effects[::2], adjusted=fit.adjusted[::2])


def read_worth(shares: np.ndarray, errors: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Per isoform, the binomial trials that one read of its gene is worth. It is pooled over the samples, so that
    no sample's weight depends on its own estimate."""
    padded = (shares * depth + 0.5) / (depth + 1)
    binomial = (padded * (1 - padded) * depth**2 / (depth + 2)).sum(axis=1)
    actual = np.nansum((errors * depth) ** 2, axis=1)
    return np.minimum(1, np.divide(binomial, actual, out=np.ones(len(shares)), where=actual > 0))


def share_changes(shares: np.ndarray, depth: np.ndarray, design: Design) -> np.ndarray:
    """Isoforms × effects: the change of each share, by a weighted linear model."""
    return fit_linear(shares, design.matrix, design.contrasts, bounded_weights(depth)).estimate


def bounded_weights(reads: np.ndarray, inflation: np.ndarray | float = 1) -> np.ndarray:
    """Weights for ratios that rest on so many reads, whose variance is `inflation` times Poisson's."""
    return reads / (inflation + WORKING_DISPERSION * reads)
