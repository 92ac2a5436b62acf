"""Smooth curves of a library's bias, and the penalised regression that finds them.

The logarithm of a fragment's chance to be sequenced is a sum of piecewise linear curves, each in one property of the
fragment. A curve is kept only if the reads call for it, and is shrunk by as much as they leave in doubt.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import splu

SIZES = (0.0, 0.03, 0.1, 0.3, 1.0, 3.0, 8.0)  # that a curve's prior may have: the SD of its whole rise, in logs
SMOOTHNESS = 6.0  # knots over which a curve's slope stays alike
STRAIGHTNESS = 0.8  # at 1 the prior expects straight lines, at 0 equal rises from knot to knot
ROUNDS = 6
OUTLIER = 2.0  # standard errors, beyond which a row counts ever less
LEAST_DISPERSION = 0.02**2
TRACE = 1e-6  # reads, which keep the level of a source without any finite
FEWEST_GENES = 30  # for their totals to say anything


class Curve(NamedTuple):
    knots: Sequence[float]
    cost: float = 3.0  # the log Bayes factor that it needs to be kept


@dataclass(frozen=True)
class Basis:
    """A column for each piece of each curve, which rises from 0 to 1 along that piece."""

    curves: tuple[Curve, ...]

    @cached_property
    def owner(self) -> np.ndarray:
        """Per column, its curve."""
        return np.repeat(np.arange(len(self.curves)), [len(curve.knots) - 1 for curve in self.curves])

    def __call__(self, properties: np.ndarray) -> np.ndarray:
        """`properties` has a column per curve."""
        low, width = self._pieces
        columns = (properties[:, self.owner] - low) / width
        return np.minimum(np.maximum(columns, 0, out=columns), 1, out=columns)

    @cached_property
    def prior_root(self) -> np.ndarray:
        """The Cholesky factor of the columns' prior covariance, where every curve has the size 1."""
        roots = []
        for curve in self.curves:
            rise, place = np.diff(curve.knots) ** STRAIGHTNESS, np.arange(len(curve.knots) - 1)
            covariance = np.outer(rise, rise) * np.exp(-abs(place[:, None] - place) / SMOOTHNESS)
            roots.append(np.linalg.cholesky(covariance / covariance.sum()))
        return block_diag(*roots)

    @cached_property
    def _pieces(self) -> tuple[np.ndarray, np.ndarray]:
        low = np.concatenate([curve.knots[:-1] for curve in self.curves])
        return low, np.concatenate([np.diff(curve.knots) for curve in self.curves])


class Rows(NamedTuple):
    """What is known of the rows of a regression, apart from their reads."""

    columns: np.ndarray  # of a Basis
    sources: csr_array  # the part of each row that comes from each source; these have free levels
    weight: np.ndarray  # below 1 where rows count the same fragments
    gene: np.ndarray | None = None  # if the genes' totals are to count too, as far as expression lets them


def fit_curves(basis: Basis, rows: Rows, reads: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The coefficients under which `expected * exp(rows.columns @ coefficients)` follows `reads`."""
    usable = np.flatnonzero((expected > 0) & np.isfinite(reads) & (rows.weight > 0))
    whitened, weight = rows.columns[usable] @ basis.prior_root, rows.weight[usable]
    reads, expected, solution = reads[usable], expected[usable], np.zeros(len(basis.owner))
    sources = rows.sources[usable]
    sources = sources[:, np.flatnonzero(sources.sum(axis=0))]
    genes = None if rows.gene is None else one_source(rows.gene[usable]).T
    levels = np.ones(sources.shape[1])
    for _ in range(ROUNDS if len(usable) > 2 + len(levels) else 0):
        fitted = expected * np.exp(np.clip(whitened @ solution, -30, 30))
        information, score = _normal_equations(whitened, sources, levels, weight, reads, fitted)
        if genes is not None and (size := genes.shape[0]) >= FEWEST_GENES:
            totals = genes @ (weight * fitted)
            means = (genes * (weight * fitted)) @ whitened / totals[:, None]
            more = _normal_equations(
                means, one_source(np.zeros(size)), np.ones(1), np.ones(size), genes @ (weight * reads), totals
            )
            information, score = information + more[0], score + more[1]
        previous, solution = solution, _shrunk(basis, information, score + information @ solution)
        if abs(solution - previous).max() < 0.01:
            break
    return basis.prior_root @ solution


def one_source(group: np.ndarray) -> csr_array:
    """Sources for rows that each belong to one group, so that only the differences within a group count."""
    names, number = np.unique(group, return_inverse=True)
    return csr_array((np.ones(len(group)), (np.arange(len(group)), number)), shape=(len(group), len(names)))


def _normal_equations(
    columns: np.ndarray,
    sources: csr_array,
    levels: np.ndarray,
    weight: np.ndarray,
    reads: np.ndarray,
    fitted: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Information and score of a robust negative binomial regression, with the sources' levels taken out.

    `levels` is brought up to date on the way.
    """
    trust, sums = weight, sources.T
    # The part of each row's residual that the fitted levels leave.
    spare = 1 - sources**2 @ (1 / (sums @ np.ones(len(reads))))
    for _ in range(3):
        drawn = levels * (sums @ (trust * reads / (sources @ levels)))
        levels[:] = (drawn + TRACE) / (sums @ (trust * fitted) + TRACE)
        mean = fitted * (sources @ levels) + 1e-12
        squares = np.log((reads + 0.5) / (mean + 0.5)) ** 2 / np.maximum(spare, 0.1)
        deep = (spare > 0) & (mean >= np.quantile(mean[spare > 0], 0.75))
        dispersion = max(LEAST_DISPERSION, float(np.median(squares[deep] / 0.455 - 1 / (mean[deep] + 0.5))))
        misfit = squares / (dispersion + 2 / (reads + mean + 1))
        trust = weight * np.minimum(1, OUTLIER**2 / (misfit + 1e-12)) / (1 + dispersion * mean)
    precision = trust * mean
    weighted = csr_array(sums * precision)
    normal, products = weighted @ sources, weighted @ columns
    ridge = 1e-6 * normal.diagonal() + 1e-12  # sources may be indistinguishable
    if sources.nnz == len(reads):  # one source a row, so the sources' equations are independent
        means = products / (normal.diagonal() + ridge)[:, None]
    else:
        means = splu((normal + diags_array(ridge)).tocsc()).solve(products)
    centred = sources @ means
    np.subtract(columns, centred, out=centred)
    score = (trust * (reads - mean)) @ centred
    centred *= np.sqrt(precision)[:, None]
    return centred.T @ centred, score


def _shrunk(basis: Basis, information: np.ndarray, score: np.ndarray) -> np.ndarray:
    """The posterior mean, under the sizes of the curves that a greedy search finds likeliest."""
    costs, sizes = np.array([curve.cost for curve in basis.curves]), np.zeros(len(basis.curves))
    evidence = 0.0
    while True:
        # Each candidate changes the size of one curve.
        candidates = np.array([_evidence(basis.owner, sizes, i, information, score) for i in range(len(sizes))])
        paid = costs * (sizes > 0)
        candidates -= (paid.sum() - paid)[:, None] + np.outer(costs, np.array(SIZES) > 0)
        if candidates.max() < evidence + 0.01:
            scale = sizes[basis.owner]
            return scale * np.linalg.solve(np.eye(len(score)) + information * np.outer(scale, scale), scale * score)
        curve, size = np.unravel_index(candidates.argmax(), candidates.shape)
        sizes[curve], evidence = SIZES[size], candidates.max()


def _evidence(
    owner: np.ndarray, sizes: np.ndarray, curve: int, information: np.ndarray, score: np.ndarray
) -> np.ndarray:
    """The log Bayes factor against no bias, for each of SIZES that one curve may take while the others keep theirs."""
    columns = np.flatnonzero((sizes[owner] > 0) | (owner == curve))
    scale = np.where(owner[columns] == curve, np.array(SIZES)[:, None], sizes[owner[columns]])
    systems = np.eye(len(columns)) + information[np.ix_(columns, columns)] * scale[:, :, None] * scale[:, None, :]
    scores = scale * score[columns]
    solutions = np.linalg.solve(systems, scores[:, :, None])[:, :, 0]
    return ((solutions * scores).sum(axis=1) - np.linalg.slogdet(systems)[1]) / 2
