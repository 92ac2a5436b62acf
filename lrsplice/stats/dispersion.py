"""Sharing dispersions across events, and p-values that allow for not knowing them.

The events' own likelihoods teach a prior, separately at each depth. An event's p-value is the mean, over its
posterior, of the p-values that it would have if its dispersion were known. For normal data that mean is exactly the
p-value of the moderated t.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

GRID = np.linspace(-9.5, 2.5, 11)  # natural logarithms of the dispersions at which models are fitted
FINE = np.linspace(GRID[0], GRID[-1], 121)
STRATUM_ROWS, MAX_STRATA = 400, 20
KERNEL_WIDTH, EM_STEPS, PSEUDO_EVENTS = 0.5, 150, 1.0

_CENTRES = np.arange(GRID[0], GRID[-1] + 0.1, KERNEL_WIDTH)
_KERNELS = special.softmax(-0.5 * ((FINE - _CENTRES[:, None]) / KERNEL_WIDTH) ** 2, axis=1)


class Profile(NamedTuple):
    """What each row's own data say. Rows that cannot be tested have 0 degrees of freedom."""

    evidence: np.ndarray  # rows × GRID
    statistic: np.ndarray  # rows × GRID
    df: np.ndarray
    depth: np.ndarray  # rows of like depth share a prior

    @classmethod
    def empty(cls, size: int) -> "Profile":
        return cls(np.zeros((size, len(GRID))), np.zeros((size, len(GRID))), np.zeros(size, int), np.zeros(size))


class Tested(NamedTuple):
    p: np.ndarray
    statistic: np.ndarray  # posterior means
    dispersion: np.ndarray


def usual_log_prior(log_dispersion: np.ndarray) -> np.ndarray:
    """A vague prior, which matters only where a study has too few events to teach its own."""
    return -0.5 * ((log_dispersion - np.log(0.02)) / 2.5) ** 2


def moderated_test(profile: Profile) -> Tested:
    result = Tested(*np.full((3, len(profile.df)), np.nan))
    rows = np.flatnonzero(profile.df > 0)
    rows = rows[np.argsort(profile.depth[rows], kind="stable")]
    for stratum in np.array_split(rows, np.clip(len(rows) // STRATUM_ROWS, 1, MAX_STRATA)):
        likelihood = special.softmax(profile.evidence[stratum] @ _to_fine(), axis=1)
        posterior = likelihood * _fit_prior(likelihood)
        posterior /= posterior.sum(axis=1, keepdims=True)
        statistic = np.maximum(np.expm1(np.log1p(profile.statistic[stratum]) @ _to_fine()), 0)
        result.p[stratum] = np.minimum((posterior * _chi_square_tail(profile.df[stratum], statistic)).sum(axis=1), 1)
        result.statistic[stratum] = (posterior * statistic).sum(axis=1)
        result.dispersion[stratum] = posterior @ np.exp(FINE)
    return result


def mixture_weights(likelihood: np.ndarray, pseudo_counts: np.ndarray, steps: int = EM_STEPS) -> np.ndarray:
    """The weights of a mixture by EM, from the likelihoods of rows × components."""
    weights = pseudo_counts / pseudo_counts.sum()
    for _ in range(steps):
        weights = weights * (1 / (likelihood @ weights) @ likelihood) + pseudo_counts
        weights /= weights.sum()
    return weights


def _fit_prior(likelihood: np.ndarray) -> np.ndarray:
    pseudo_counts = PSEUDO_EVENTS * special.softmax(usual_log_prior(_CENTRES))
    return mixture_weights(likelihood @ _KERNELS.T, pseudo_counts) @ _KERNELS


def _chi_square_tail(df: np.ndarray, statistic: np.ndarray) -> np.ndarray:
    tail = special.erfc(np.sqrt(statistic / 2))  # one degree of freedom, ten times as fast as the general function
    tail[df > 1] = special.chdtrc(df[df > 1, None], statistic[df > 1])
    return tail


@cache
def _to_fine() -> np.ndarray:
    """The matrix that interpolates values on GRID to FINE by a cubic spline. SciPy's takes 0.1 s to import."""

    def basis(x: np.ndarray) -> np.ndarray:
        return np.hstack([np.vander(x, 4), np.maximum(x[:, None] - GRID[2:-2], 0) ** 3])

    return np.linalg.solve(basis(GRID).T, basis(FINE).T)
