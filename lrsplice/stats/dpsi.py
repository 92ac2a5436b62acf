"""MAJIQ's posterior of ΔPSI between two groups of replicates, allowing for their biological variance."""

from typing import NamedTuple

import numpy as np
from scipy import special

from lrsplice.stats.dispersion import mixture_weights
from lrsplice.stats.intervals import LEVEL

BINS = 100
CHANGING, NOT_CHANGING, CONFIDENCE = 0.20, 0.05, 0.95
# The prior mixes Beta(a, a) densities of (ΔPSI + 1) / 2: a slab, bumps and a spike.
SHAPES = np.array([1, 8, 50, 300, 2000])
USUAL_WEIGHTS, PSEUDO_EVENTS = np.array([0.05, 0.05, 0.2, 0.2, 0.5]), 20

_LAGS = np.arange(1 - BINS, BINS) / BINS
_LAG_EDGES = np.arange(0.5 - BINS, BINS) / BINS
_COMPONENTS = np.diff(special.betainc(SHAPES[:, None], SHAPES[:, None], (_LAG_EDGES + 1) / 2))
_SUMMARIES = np.array(
    [
        np.ones_like(_LAGS),
        _LAGS,
        np.clip((np.abs(_LAGS) - CHANGING) * BINS + 0.5, 0, 1),
        np.clip((NOT_CHANGING - np.abs(_LAGS)) * BINS + 0.5, 0, 1),
    ]
)


class Posterior(NamedTuple):
    mean: np.ndarray
    changing: np.ndarray  # P(|ΔPSI| ≥ 0.20)
    not_changing: np.ndarray  # P(|ΔPSI| ≤ 0.05)


def pooled_reads(
    counts: np.ndarray, totals: np.ndarray, inflation: np.ndarray, dispersion: np.ndarray, membership: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Rows × groups: the alternative's and the event's reads, each sample counting for what it tells of its group.

    However deep a sample is, it is worth at most about 1 / dispersion reads.
    """
    correlation = (dispersion / (1 + dispersion))[:, None]
    weights = 1 / (inflation + np.maximum(totals - 1, 0) * correlation)
    return (counts * weights) @ membership, (totals * weights) @ membership


def psi_posterior(reads: np.ndarray, totals: np.ndarray, n_alternatives: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows × groups: the two shapes of the Beta posterior of PSI, from the `pooled_reads`."""
    prior = (1 / n_alternatives)[:, None]
    return reads + prior, np.maximum(totals - reads, 0) + 1 - prior


def beta_summary(alpha: np.ndarray, beta: np.ndarray) -> dict[str, np.ndarray]:
    """The mean, standard deviation and central interval of each Beta distribution."""
    mean = alpha / (alpha + beta)
    low, high = (special.betaincinv(alpha, beta, tail) for tail in ((1 - LEVEL) / 2, (1 + LEVEL) / 2))
    return {"mean": mean, "sd": np.sqrt(mean * (1 - mean) / (alpha + beta + 1)), "low": low, "high": high}


def component_summaries(reads: np.ndarray, totals: np.ndarray, n_alternatives: np.ndarray) -> np.ndarray:
    """Rows × 4 × SHAPES, for `posterior`, from rows × the two groups and each event's number of alternatives."""
    return np.einsum("rl,scl->rsc", _likelihood(reads, totals, n_alternatives), _SUMMARIES[:, None, :] * _COMPONENTS)


def credible_limits(
    reads: np.ndarray, totals: np.ndarray, n_alternatives: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Rows × 2: the posterior's central interval, under the prior that has these weights."""
    mass = _likelihood(reads, totals, n_alternatives) * (weights @ _COMPONENTS)
    mass /= mass.sum(axis=1, keepdims=True)
    below = mass.cumsum(axis=1) - mass
    bins = [np.clip((tail - below) / (mass + 1e-300), 0, 1).sum(axis=1) for tail in ((1 - LEVEL) / 2, (1 + LEVEL) / 2)]
    return _LAG_EDGES[0] + np.stack(bins, axis=1) / BINS


def _likelihood(reads: np.ndarray, totals: np.ndarray, n_alternatives: np.ndarray) -> np.ndarray:
    masses = _bin_masses(*psi_posterior(reads, totals, n_alternatives))
    # The two posteriors already imply a prior on their difference. Dividing it out leaves the likelihood.
    distinct, back = np.unique(1 / n_alternatives, return_inverse=True)
    bare = _bin_masses(distinct, 1 - distinct)
    return _differences(masses[:, 0], masses[:, 1]) / _differences(bare, bare)[back]


def prior_weights(summaries: np.ndarray) -> np.ndarray:
    """The weights of the prior's components, as these rows, one per event, teach them."""
    return mixture_weights(summaries[:, 0], PSEUDO_EVENTS * USUAL_WEIGHTS)


def posterior(summaries: np.ndarray, teaching: np.ndarray) -> Posterior:
    """The rows marked `teaching` set the weights of the prior."""
    mixed = summaries @ prior_weights(summaries[teaching])
    return Posterior(*(mixed[:, 1:] / mixed[:, :1]).T)


def _bin_masses(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.diff(special.betainc(a[..., None], b[..., None], np.linspace(0, 1, BINS + 1)))


def _differences(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    product = np.fft.rfft(second, 2 * BINS) * np.fft.rfft(first[:, ::-1], 2 * BINS)
    return np.maximum(np.fft.irfft(product)[:, :-1], 1e-16)
