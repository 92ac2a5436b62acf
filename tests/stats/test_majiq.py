"""HET's exact nulls against enumeration, and the posterior of ΔPSI against sampling."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose
from scipy import special, stats

from lrsplice.stats import dpsi, het


def plain_statistics(values, first):
    """Each is smaller for groups that lie further apart."""

    def entropy(labels):
        return special.entr([labels.mean(), 1 - labels.mean()]).sum() * len(labels) if len(labels) else 0

    sides = [(first[values <= cut], first[values > cut]) for cut in [-np.inf, *values]]
    u = ((values[first, None] > values[~first]) + 0.5 * (values[first, None] == values[~first])).sum()
    mistakes = min(min(left.sum() + (~right).sum(), (~left).sum() + right.sum()) for left, right in sides)
    return -abs(u - first.sum() * (~first).sum() / 2), mistakes, min(entropy(x) + entropy(y) for x, y in sides)


@given(st.lists(st.integers(0, 6), min_size=2, max_size=4), st.lists(st.integers(0, 9), min_size=2, max_size=4))
def test_exact_p_values_match_enumeration(x, y):
    values, places = np.array(x + y, float), np.arange(len(x + y))
    every = np.array([plain_statistics(values, np.isin(places, chosen)) for chosen in combinations(places, len(x))])
    assert_allclose(het.p_values(values[None], places < len(x))[1:], (every <= every[0] + 1e-9).mean(axis=0))


def test_a_worked_example():
    first = np.array([label == "A" for label in "AABAABBABBBB"])
    assert_allclose(het.p_values(np.arange(12.0)[None], first)[2:], [132 / 792, 164 / 792])


@pytest.mark.parametrize(("a", "b", "method"), [(20, 30, "exact"), (60, 45, "asymptotic")])
def test_welch_and_mann_whitney_match_scipy(a, b, method):
    values, first = np.random.RandomState(a).normal(np.arange(a + b) / a), np.arange(a + b) < a
    values = values.round(1) if method == "asymptotic" else values
    x, y = values[first], values[~first]
    expected = stats.ttest_ind(x, y, equal_var=False).pvalue, stats.mannwhitneyu(x, y, method=method).pvalue
    assert_allclose(het.p_values(values[None], first)[:2], expected)


def test_tiny_p_values_stay_exact():
    p = het.p_values(np.arange(500.0)[None], np.arange(500) < 250)
    assert_allclose(p[2:], het.smallest_p(250, 250), rtol=1e-6)


def test_posterior_draws_doubt_a_difference_that_rests_on_few_reads():
    psi, first = np.tile(np.linspace(0.4, 0.6, 12), (2, 1)), np.arange(12) < 6
    found = het.compare_samples(
        psi, np.array([[10.0], [1e6]]) * np.ones(12), np.full(2, 2), first, [0, 1], np.arange(2)
    )
    assert (found.sampled[0] > 0.3).all()
    assert_allclose(found.sampled[1, 1:], found.p[1, 1:])


def test_the_posterior_matches_sampling_from_the_prior():
    random, reads, totals = np.random.RandomState(0), np.array([[8.0, 17]]), np.array([[30.0, 28]])
    found = dpsi.posterior(dpsi.component_summaries(reads, totals, np.array([2.0])), np.zeros(1, bool))
    # Pairs of PSI from the bare priors, reweighted so that their difference follows the mixture.
    psi = random.beta(0.5, 0.5, (400_000, 2))
    delta = psi[:, 1] - psi[:, 0]
    density, edges = np.histogram(delta, 200, (-1, 1))
    prior = stats.beta.pdf((delta[:, None] + 1) / 2, dpsi.SHAPES, dpsi.SHAPES) @ dpsi.USUAL_WEIGHTS
    weights = stats.binom.pmf(reads, totals, psi).prod(axis=1) * prior / density[np.digitize(delta, edges[1:-1])]
    expected = [np.average(x, weights=weights) for x in (delta, np.abs(delta) >= 0.2, np.abs(delta) <= 0.05)]
    assert_allclose(np.ravel(found), expected, atol=0.015)


def test_one_deep_outlier_does_not_force_a_call():
    counts, totals = np.array([[25, 24, 26, 25, 24, 4500.0]]), np.array([[50, 50, 50, 50, 50, 5000.0]])
    chances = []
    for dispersion in 0, 0.1:
        pooled = dpsi.pooled_reads(counts, totals, 1, np.array([dispersion]), np.eye(2).repeat(3, axis=0))
        chances.append(
            dpsi.posterior(dpsi.component_summaries(*pooled, np.array([2.0])), np.zeros(1, bool)).changing[0]
        )
    assert chances[0] > 0.99 and chances[1] < 0.2
