"""Preranked gene-set enrichment (Subramanian et al. 2005), against random sets of the same size."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

DRAWS, AT_ONCE = 10_000, 500


class Enrichment(NamedTuple):
    score: np.ndarray
    normalised: np.ndarray
    p: np.ndarray


def gene_set_enrichment(
    statistics: np.ndarray, sets: Sequence[np.ndarray], seed: int, draws: int = DRAWS
) -> Enrichment:
    """`sets` hold indices into `statistics`. A score is compared with the random scores of its own sign."""
    order, random = np.argsort(-statistics, kind="stable"), np.random.default_rng(seed)
    weights, place = np.abs(statistics[order]) + 1e-12, order.argsort()
    observed = np.array([enrichment_scores(weights, np.sort(place[own])[None])[0] for own in sets])
    sizes = np.array([len(own) for own in sets], int)
    alike, beyond, total = np.zeros((3, len(sets)))
    for done in range(0, draws if len(sets) else 0, AT_ONCE):
        drawn = [random.choice(len(order), sizes.max(), replace=False) for _ in range(min(AT_ONCE, draws - done))]
        positions = np.array(drawn, np.int32)
        for size in np.unique(sizes):
            own = sizes == size
            null = enrichment_scores(weights, np.sort(positions[:, :size])) * np.sign(observed[own])[:, None]
            alike[own] += (null > 0).sum(axis=1)
            beyond[own] += (null >= np.abs(observed[own])[:, None]).sum(axis=1)
            total[own] += np.maximum(null, 0).sum(axis=1)
    normalised = observed * alike / np.where(total > 0, total, np.nan)
    return Enrichment(observed, normalised, np.minimum((beyond + 1) / (alike + 1), 1))


def enrichment_scores(weights: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """For each row of sorted positions in the ranking, the running sum's furthest departure from 0."""
    size, steps = positions.shape[1], weights[positions]
    steps /= steps.sum(axis=1, keepdims=True)
    after = steps.cumsum(axis=1) - (positions - np.arange(size)) / max(len(weights) - size, 1)
    high, low = after.max(axis=1), (after - steps).min(axis=1)
    return np.where(high > -low, high, low)
