"""Confidence intervals of ΔPSI hold the true change as often as they claim."""

import numpy as np
import pandas as pd
import pytest

from lrsplice.stats import dpsi
from lrsplice.stats.design import build_design
from lrsplice.stats.dispersion import moderated_test
from lrsplice.stats.intervals import linear_intervals, median_errors, median_intervals, share_intervals
from lrsplice.stats.linear import fit_linear
from lrsplice.stats.ratios import fit_ratios
from lrsplice.stats.variables import Question

EVENTS = 600


def design_of(size, covariates=()):
    batch = (["x"] * (size - 1) + ["y"]) + (["x"] + ["y"] * (size - 1))  # nearly confounded with the groups
    sheet = pd.DataFrame({"group": ["a"] * size + ["b"] * size, "batch": batch}, [f"s{i}" for i in range(2 * size)])
    return build_design(sheet.astype("string"), Question("group", covariates=covariates))


def simulated(size, depth):
    random = np.random.default_rng(size)
    means = random.uniform(0.03, 0.97, (EVENTS, 2))
    psi = random.beta(60 * means.repeat(size, axis=1), 60 * (1 - means.repeat(size, axis=1)))
    totals = 1 + random.poisson(depth, psi.shape)
    return means[:, 1] - means[:, 0], random.binomial(totals, psi), totals


def coverage(limits, true):
    return ((limits[:, 0] <= true) & (true <= limits[:, 1]))[np.isfinite(limits[:, 0])].mean()


def test_newcombes_own_example():
    means, reads = np.array([[48 / 80, 56 / 70]]), np.array([[40.0, 40, 35, 35]])
    limits = share_intervals(means, np.array([[0.2]]), reads, np.zeros(1), np.zeros(1, int), design_of(2))
    assert limits[0, 0] == pytest.approx([0.0524, 0.3339], abs=1e-4)


@pytest.mark.parametrize(("size", "depth", "covariates"), [(3, 15, ()), (3, 300, ()), (6, 60, ("batch",))])
def test_counts(size, depth, covariates):
    (true, reads, totals), design = simulated(size, depth), design_of(size, covariates)
    counts = np.stack([reads, totals - reads], axis=1).reshape(-1, 2 * size).astype(float)
    fit = fit_ratios(counts, np.arange(0, len(counts) + 1, 2), design)
    dispersion = moderated_test(fit.profile).dispersion
    limits = share_intervals(fit.means, fit.effects, fit.reads, dispersion, np.arange(EVENTS).repeat(2), design)
    assert 0.925 < coverage(limits[::2, 0], true) < 0.98


@pytest.mark.parametrize("size", [4, 15])
def test_linear_models_and_medians(size):
    (true, reads, totals), design = simulated(size, 100), design_of(size)
    psi = reads / totals
    fit = fit_linear(psi, design.matrix, design.contrasts)
    assert 0.925 < coverage(linear_intervals(fit, psi @ design.membership / size, design)[:, 0], true) < 0.98
    effects = np.diff(np.median(psi.reshape(-1, 2, size), axis=2))
    assert 0.925 < coverage(median_intervals(effects, median_errors(psi, design.membership), design)[:, 0], true) < 0.99


def test_credible_limits_of_deep_events_are_the_binomial_ones():
    limits = dpsi.credible_limits(np.array([[60.0, 140]]), np.full((1, 2), 200.0), np.array([2.0]), np.eye(5)[0])
    assert limits[0] == pytest.approx([0.31, 0.487], abs=0.01)
