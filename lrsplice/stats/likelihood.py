"""Fitting overdispersed count models, many rows at a time, at each dispersion of a grid."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from lrsplice.stats.design import Design
from lrsplice.stats.dispersion import GRID, usual_log_prior
from lrsplice.stats.linear import split_blocks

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


class Model:
    """A design matrix that is used for each of k predictors. Coefficients are rows × columns × k."""

    def __init__(self, matrix: np.ndarray) -> None:
        blocks, rest = split_blocks(matrix)
        self._matrix, self._split, self._squares = matrix, blocks.shape[1], blocks**2
        self._cross, self._rest = (columns[:, :, None] * rest[:, None, :] for columns in (blocks, rest))

    def predictors(self, coefficients: np.ndarray) -> np.ndarray:
        return _summed(coefficients, self._matrix.T)

    def gradient(self, score: np.ndarray) -> np.ndarray:
        """By the coefficients, from that by the predictors."""
        return _summed(score, self._matrix)

    def solve(self, curvature: np.ndarray, ridge: float, gradient: np.ndarray) -> np.ndarray:
        """Newton's step, under the information that this curvature in the predictors gives."""
        own, cross, pulled, rest = self._eliminated(curvature, ridge)
        rows, size = rest.shape[:2]
        alone = np.linalg.solve(own, gradient[:, : self._split, :, None]).reshape(rows, cross.shape[1], 1)
        others = np.linalg.solve(rest, gradient[:, self._split :].reshape(rows, size, 1) - cross.mT @ alone)
        return np.concatenate([alone - pulled @ others, others], axis=1).reshape(gradient.shape)

    def log_determinant(self, curvature: np.ndarray, ridge: float) -> np.ndarray:
        """Of the same information."""
        own, _, _, rest = self._eliminated(curvature, ridge)
        return np.linalg.slogdet(own)[1].sum(axis=1) + np.linalg.slogdet(rest)[1]

    def _eliminated(self, curvature: np.ndarray, ridge: float) -> tuple[np.ndarray, ...]:
        """The information's parts: D, which is k × k for each block, and B, which links the blocks to the other
        coefficients. Then D⁻¹B, and the information that is left on the others (the Schur complement)."""
        rows, k = len(curvature), curvature.shape[2]
        size, linked = k * self._rest.shape[1], k * self._split
        own = _summed(curvature, self._squares) + ridge * np.eye(k)
        cross, rest = (_summed(curvature, products).swapaxes(2, 3) for products in (self._cross, self._rest))
        pulled = np.linalg.solve(own, cross.reshape(rows, self._split, k, size)).reshape(rows, linked, size)
        cross, rest = cross.reshape(rows, linked, size), rest.reshape(rows, size, size)
        return own, cross, pulled, rest + ridge * np.eye(size) - cross.mT @ pulled


def _summed(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The sum of values[row, i] weighted by weights[i], as rows × the axes of the weights × those of the values."""
    product = np.tensordot(weights, values, (0, 1))
    return np.moveaxis(product, weights.ndim - 1, 0)


def chunks(rows: np.ndarray, design: Design, k: int) -> Iterator[np.ndarray]:
    """`rows` in pieces whose working arrays fit in the cache."""
    n, p = design.matrix.shape
    step = max(1, CHUNK_VALUES // (k * k * max(n, p * split_blocks(design.matrix)[1].shape[1] // 8)))
    return (rows[start : start + step] for start in range(0, len(rows), step))


def fit_on_grid(family: Family, counts: np.ndarray, design: Design, mean: np.ndarray) -> GridFit:
    """Fit the full and the null model. `mean` (rows × k) is the predictor that all samples start from."""
    null = design.null.mean(axis=0)[:, None] * mean[:, None, :]
    full = np.pad(null, ((0, 0), (0, design.tested), (0, 0)))
    evidence, statistic = np.empty((2, len(counts), len(GRID)))
    fitted = np.empty((len(GRID), *full.shape))
    null_model, model = Model(design.null), Model(design.matrix)
    for i, dispersion in enumerate(np.exp(GRID)):
        null, null_likelihood = maximise(family, counts, null_model, null, dispersion)
        full, evidence[:, i] = maximise(family, counts, model, full, dispersion)
        fitted[i], statistic[:, i] = full, 2 * np.maximum(evidence[:, i] - null_likelihood, 0)
    # Cox and Reid's allowance for the fitted coefficients. The means are held still: if they followed the
    # dispersion, it would come out too small where counts are low or coefficients many.
    predictors = model.predictors(fitted[usual_log_prior(GRID).argmax()])
    for i, dispersion in enumerate(np.exp(GRID)):
        evidence[:, i] -= model.log_determinant(family.precision(counts, predictors, dispersion), PRIOR_PRECISION) / 2
    # Without replicates nothing tells the dispersion, and a large one would pull rare shares far towards a half.
    best = (evidence + usual_log_prior(GRID)).argmax(axis=1) * design.replicated
    return GridFit(evidence, statistic, fitted[best, np.arange(len(best))])


def maximise(
    family: Family, counts: np.ndarray, model: Model, start: np.ndarray, dispersion: float
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients and log likelihoods, by Newton's method. The last, small step is taken on trust."""
    size = len(start)
    coefficients, step = start.copy(), np.zeros_like(start)
    best, gain = np.full(size, -np.inf), np.zeros(size)
    active = np.arange(size)
    for _ in range(MAX_STEPS):
        likelihood, score, weight = family.evaluate(
            counts[active], model.predictors(coefficients[active] + step[active]), dispersion
        )
        better = likelihood >= best[active] - 1e-6
        rows, overshot = active[better], active[~better]
        step[overshot] /= 3
        coefficients[rows] += step[rows]
        best[rows] = likelihood[better]
        gradient = model.gradient(score[better])
        newton = model.solve(weight[better], DAMPING, gradient)
        length = np.abs(model.predictors(newton)).max(axis=(1, 2), initial=0)
        share = LONGEST_STEP / np.maximum(length, LONGEST_STEP)
        step[rows] = newton * share[:, None, None]
        gain[rows] = (gradient * newton).sum(axis=(1, 2)) / 2
        if not len(active := active[gain[active] > SMALL_GAIN]):
            break
    step[active], gain[active] = 0, 0
    return coefficients + step, best + gain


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
