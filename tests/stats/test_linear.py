"""Linear models, voom and multiple testing, against limma's results and plain definitions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from whole_voom import voom

from lrsplice.stats.linear import fit_linear, moderated_t
from lrsplice.stats.multiple import benjamini_hochberg, null_share, q_values, simes


@pytest.fixture
def oracle(shared):
    return lambda name: pd.read_csv(shared / "data/limma-oracle" / f"{name}.tsv", sep="\t", index_col=0)


@pytest.mark.parametrize("name", ["voom_libsize", "voom_tmm"])
def test_voom_reproduces_limma(oracle, name):
    counts, design, sizes = oracle("counts").to_numpy(), oracle("design").to_numpy(float), oracle("tmm_factors")
    sizes = sizes["lib_size"] * (sizes["tmm_factor"] if name == "voom_tmm" else 1)
    values, weights = voom(counts, design, sizes.to_numpy())
    assert_allclose(values, oracle(f"{name}_logcpm"), atol=1e-6)
    assert_allclose(weights, oracle(f"{name}_weights"), rtol=1e-5)
    test, expected = moderated_t(fit_linear(values, design, np.eye(4)[:, 3:], weights)), oracle(f"{name}_fit")
    assert_allclose(test.t[:, 0], expected["drug_t"], atol=1e-6)
    assert_allclose(benjamini_hochberg(test.p[:, 0]), expected["drug_BH"], rtol=1e-5)


@pytest.mark.parametrize("name", ["unweighted", "unweighted_trend"])
def test_moderated_t_reproduces_limma(oracle, name):
    values, expected = oracle("voom_libsize_logcpm").to_numpy(), oracle(f"{name}_fit")
    fit = fit_linear(values, oracle("design").to_numpy(float), oracle("contrasts").to_numpy(float))
    test = moderated_t(fit, values.mean(axis=1) if "trend" in name else None)
    assert_allclose(test.t, expected[["drug_t", "B_vs_C_t"]], atol=1e-6)
    assert_allclose(test.p, expected[["drug_p", "B_vs_C_p"]], rtol=1e-5)
    assert test.prior_df == pytest.approx(oracle("ebayes_priors").loc[name, "df_prior"])


def test_null_share_reproduces_eventpointer(oracle):
    assert null_share(oracle("qvalues")["p"].to_numpy()) == pytest.approx(oracle("pi0").loc["pi0_window", "value"])


def test_a_missing_sample_drops_out_of_its_row_only():
    design = np.column_stack([np.ones(6), [0, 0, 0, 1, 1, 1]])
    values = np.array([[1, 2, 4, 5, 7, 6], [1, 2, np.nan, 5, 7, 6], [1, 2, 3, np.nan, np.nan, np.nan]])
    fit = fit_linear(values, design, np.array([[0.0], [1]]))
    t = fit.estimate[:, 0] / fit.unscaled[:, 0] / np.sqrt(fit.variance)
    assert_allclose(t[:2], [stats.ttest_ind([5, 7, 6], first).statistic for first in ([1, 2, 4], [1, 2])])
    assert np.isnan(t[2])


def test_untested_rows_do_not_count_in_the_correction():
    p = np.array([0.01, np.nan, 0.04, 0.03, 0.9])
    assert_allclose(benjamini_hochberg(p), np.insert(stats.false_discovery_control(np.delete(p, 1)), 1, np.nan))
    assert_allclose(simes(p, np.array([2, 1, 0, 0, 2]), 3), [0.04, np.nan, 0.02])


def test_many_rows_of_one_gene_do_not_carry_another_gene_along():
    p = np.array([1e-9] * 40 + [0.02] + [0.9] * 20)
    q, gene_q = q_values(p, np.array([0] * 40 + list(range(1, 22))))
    assert benjamini_hochberg(p)[40] < 0.05 < q[40] == gene_q[40]
    assert (q[:40] < 1e-6).all()
