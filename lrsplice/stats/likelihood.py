"""Fitting overdispersed count models, many rows at a time, at each dispersion of a grid."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from lrsplice.stats.design import Design
from lrsplice.stats.dispersion import GRID, usual_log_prior

MAX_STEPS, LONGEST_STEP, SMALL_GAIN = 50, 2.0, 0.03
DAMPING = 1e-4
PRIOR_PRECISION = 0.3  # keeps a coefficient that runs off to infinity from counting as a lost degree of freedom
CHUNK_VALUES = 60_000


class Family(Protocol):
    """A distribution of counts (rows × samples × categories), given linear predictors (rows × samples × k)."""

    def evaluate(
        self, counts: np.ndarray, predictors: np.ndarray, dispersion: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's log likelihood, its gradient in the predictors, and their curvature (rows × samples × k × k)."""

    def precision(self, counts: np.ndarray, predictors: np.ndarray, dispersion: float) -> np.ndarray:
        """The curvature that the mean and the variance alone imply."""


class GridFit(NamedTuple):
    evidence: np.ndarray  # rows × GRID: the adjusted profile log likelihood of the dispersion
    statistic: np.ndarray  # rows × GRID: twice the log likelihood ratio
    coefficients: np.ndarray  # at the row's likeliest dispersion


def chunks(rows: np.ndarray, design: Design, k: int) -> Iterator[np.ndarray]:
    """`rows` in pieces whose working arrays fit in the cache."""
    n, p = design.matrix.shape
    step = max(1, CHUNK_VALUES // (k * k * max(n, p * p // 8)))
    return (rows[start : start + step] for start in range(0, len(rows), step))


def fit_on_grid(family: Family, counts: np.ndarray, design: Design, mean: np.ndarray) -> GridFit:
    """Fit the full and the null model. `mean` (rows × k) is the predictor that all samples start from."""
    null = design.null.mean(axis=0)[:, None] * mean[:, None, :]
    full = np.pad(null, ((0, 0), (0, design.tested), (0, 0)))
    evidence, statistic = np.empty((2, len(counts), len(GRID)))
    fitted = np.empty((len(GRID), *full.shape))
    for i, dispersion in enumerate(np.exp(GRID)):
        null, null_likelihood = maximise(family, counts, design.null, null, dispersion)
        full, evidence[:, i] = maximise(family, counts, design.matrix, full, dispersion)
        fitted[i], statistic[:, i] = full, 2 * np.maximum(evidence[:, i] - null_likelihood, 0)
    # Cox and Reid's allowance for the fitted coefficients. The means are held still: if they followed the
    # dispersion, it would come out too small where counts are low or coefficients many.
    predictors = design.matrix @ fitted[usual_log_prior(GRID).argmax()]
    for i, dispersion in enumerate(np.exp(GRID)):
        information = _information(design.matrix, family.precision(counts, predictors, dispersion))
        evidence[:, i] -= np.linalg.slogdet(information + PRIOR_PRECISION * np.eye(information.shape[1]))[1] / 2
    # Without replicates nothing tells the dispersion, and a large one would pull rare shares far towards a half.
    best = (evidence + usual_log_prior(GRID)).argmax(axis=1) * design.replicated
    return GridFit(evidence, statistic, fitted[best, np.arange(len(best))])


def maximise(
    family: Family, counts: np.ndarray, matrix: np.ndarray, start: np.ndarray, dispersion: float
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients and log likelihoods, by Newton's method. The last, small step is taken on trust."""
    size, p, k = start.shape
    coefficients, step = start.copy(), np.zeros_like(start)
    best, gain = np.full(size, -np.inf), np.zeros(size)
    active = np.arange(size)
    for _ in range(MAX_STEPS):
        likelihood, score, weight = family.evaluate(
            counts[active], matrix @ (coefficients[active] + step[active]), dispersion
        )
        better = likelihood >= best[active] - 1e-6
        rows, overshot = active[better], active[~better]
        step[overshot] /= 3
        coefficients[rows] += step[rows]
        best[rows] = likelihood[better]
        gradient = (matrix.T @ score[better]).reshape(-1, p * k, 1)
        newton = np.linalg.solve(_information(matrix, weight[better]) + DAMPING * np.eye(p * k), gradient)
        length = np.abs(matrix @ newton.reshape(-1, p, k)).max(axis=(1, 2), initial=0)
        share = LONGEST_STEP / np.maximum(length, LONGEST_STEP)
        step[rows] = newton.reshape(-1, p, k) * share[:, None, None]
        gain[rows] = (gradient * newton).sum(axis=(1, 2)) / 2
        if not len(active := active[gain[active] > SMALL_GAIN]):
            break
    step[active], gain[active] = 0, 0
    return coefficients + step, best + gain


def _information(matrix: np.ndarray, curvature: np.ndarray) -> np.ndarray:
    (n, p), k = matrix.shape, curvature.shape[2]
    blocks = (matrix[:, :, None] * matrix[:, None, :]).reshape(n, p * p).T @ curvature.reshape(-1, n, k * k)
    return blocks.reshape(-1, p, p, k, k).transpose(0, 1, 3, 2, 4).reshape(-1, p * k, p * k)


def standardised(
    mean: Callable[[np.ndarray], np.ndarray], coefficients: np.ndarray, design: Design, covered: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fitted means with the covariates averaged out, and the factors that take the covariates out of the samples.

    The first (rows × levels × categories) is the mean over the covered samples, had they all been of one level.
    The second (rows × samples × categories) is the mean of a sample's level over its own fitted value.
    """
    weights = (covered / covered.sum(axis=1, keepdims=True))[:, :, None]
    levels = np.stack([(mean(setting @ coefficients) * weights).sum(axis=1) for setting in design.settings], axis=1)
    if not design.covariates:
        return levels, np.ones((*covered.shape, levels.shape[2]))
    return levels, design.membership @ levels / mean(design.matrix @ coefficients)
