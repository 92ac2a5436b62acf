"""MAJIQ HET: tests on each sample's own PSI, for cohorts whose members are not replicates."""

from math import comb
from typing import NamedTuple

import numpy as np
from scipy import special

from lrsplice.stats._ranks import cut_p, exact_u_p, rank_statistics

TESTS = ("welch", "mann_whitney", "tnom", "infoscore")
EXACT_SAMPLES = 64
DRAWS, DRAW_QUANTILE = 100, 0.95
ALPHA, CHANGING, NOT_CHANGING, NARROW = 0.05, 0.20, 0.05, 0.10


class Comparison(NamedTuple):
    """Rows × TESTS. NaN where a group has fewer than two samples."""

    p: np.ndarray
    sampled: np.ndarray  # the 95th percentile of p over posterior draws, for rows whose chosen tests all pass


def smallest_p(a: int, b: int) -> float:
    """The least two-sided p-value that a rank test can give."""
    return (1 + (a == b)) / comb(a + b, a)


def quartiles(psi: np.ndarray, membership: np.ndarray) -> np.ndarray:
    """Rows × groups × 3. Far faster than `nanquantile`, which loops over the rows."""
    groups = []
    for members in membership.T:
        ordered = np.sort(psi[:, members > 0], axis=1)
        at = np.maximum(np.isfinite(ordered).sum(axis=1, keepdims=True) - 1, 0) * np.array([0.25, 0.5, 0.75])
        low, high = (np.take_along_axis(ordered, whole(at).astype(int), axis=1) for whole in (np.floor, np.ceil))
        groups.append(low + (high - low) * (at % 1))
    return np.stack(groups, axis=1)


def compare_samples(
    psi: np.ndarray,
    trials: np.ndarray,
    n_alternatives: np.ndarray,
    first: np.ndarray,
    chosen: list[int],
    seeds: np.ndarray | None,
) -> Comparison:
    """Test the samples marked `first` against the others. PSI is NaN where a sample is not quantified.

    `trials` is the reads that each PSI is worth, and `seeds` a number per row, so that a row's draws
    do not depend on its batch. Without seeds, nothing is drawn.
    """
    result = Comparison(*np.full((2, len(psi), len(TESTS)), np.nan))
    for row, values in enumerate(psi):
        seen = np.isfinite(values)
        own, labels = values[seen], first[seen]
        if not 2 <= labels.sum() <= len(labels) - 2:
            continue
        result.p[row] = p_values(own[None], labels)
        if seeds is not None and result.p[row, chosen].max() < ALPHA:
            n, prior = trials[row, seen], 1 / n_alternatives[row]
            draws = np.random.default_rng(seeds[row]).beta(own * n + prior, (1 - own) * n + 1 - prior, (DRAWS, len(n)))
            result.sampled[row] = p_values(draws, labels)
    return result


def p_values(values: np.ndarray, first: np.ndarray) -> np.ndarray:
    """The p-values of TESTS for one row of values. For many rows, which must have no ties, their upper quantile."""
    x, y = (np.sort(values.compress(group, axis=1)) for group in (first, ~first))
    a, b, ordered = x.shape[1], y.shape[1], np.sort(values[0])
    if ordered[0] == ordered[-1]:
        return np.ones(len(TESTS))
    cuts = np.concatenate([[True], ordered[1:] > ordered[:-1], [True]]).view(np.uint8)
    # p rises with TNOM and InfoScore and falls with the distance of U, so one null per test serves all rows.
    statistics = rank_statistics(x, y) * [-1, 1, 1]
    upper = int(np.ceil(DRAW_QUANTILE * len(values))) - 1
    closeness, tnom, infoscore = np.sort(statistics, axis=0)[upper]
    u_p = exact_u_p(a, b, cuts, -closeness) if a + b <= EXACT_SAMPLES else _normal_u_p(a, b, cuts, -closeness)
    cut_ps = cut_p(a, b, cuts, tnom, False), cut_p(a, b, cuts, infoscore, True)
    return np.array([np.sort(_welch(x, y))[upper], u_p, *cut_ps])


def _welch(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    # Two groups that are each constant, at different values, get a tiny variance and so a tiny p.
    vx, vy = (np.maximum(z.var(axis=1, ddof=1), 1e-20) / z.shape[1] for z in (x, y))
    df = (vx + vy) ** 2 / (vx**2 / (x.shape[1] - 1) + vy**2 / (y.shape[1] - 1))
    return 2 * special.stdtr(df, -np.abs(x.mean(axis=1) - y.mean(axis=1)) / np.sqrt(vx + vy))


def _normal_u_p(a: int, b: int, cuts: np.ndarray, distance: float) -> float:
    n, ties = a + b, np.diff(np.flatnonzero(cuts)).astype(float)
    variance = a * b / 12 * (n + 1 - (ties**3 - ties).sum() / (n * (n - 1)))
    return min(1.0, 2 * special.ndtr((0.5 - distance) / np.sqrt(variance)))
