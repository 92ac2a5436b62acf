"""The count models, against general optimisers, null simulations and LeafCutter."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

from lrsplice.stats import status
from lrsplice.stats.abundance import fit_abundance, size_factors
from lrsplice.stats.design import build_design
from lrsplice.stats.dispersion import GRID, Profile, moderated_test
from lrsplice.stats.linear import fit_linear, split_blocks
from lrsplice.stats.ratios import DirichletMultinomial, fit_ratios
from lrsplice.stats.usage import fit_usage
from lrsplice.stats.variables import Question

AT = 6  # a point of the grid


def design_of(groups, **covariates):
    sheet = pd.DataFrame({"group": list(groups)} | {name: list(cells) for name, cells in covariates.items()})
    return build_design(sheet, Question("group", list(covariates)))


def likelihood_ratio(log_likelihood, design, width, extra=()):
    """By a general optimiser. `log_likelihood` takes the linear predictors, then any extra parameters."""

    def best(matrix):
        size = matrix.shape[1] * width
        loss = lambda x: -log_likelihood(matrix @ x[:size].reshape(-1, width), *x[size:])  # noqa: E731
        start, bounds = [0.5] * size + [0.2] * len(extra), [(-30, 30)] * size + list(extra)
        return -optimize.minimize(loss, start, bounds=bounds, tol=1e-12).fun

    return 2 * (best(design.matrix) - best(design.null))


def test_ratios_match_a_general_optimiser():
    design = design_of("aaabbbccc", sex="MFMFFMFMM")
    counts = np.random.RandomState(0).poisson(np.outer([300, 100, 80], np.ones(9)) + 150 * np.eye(3).repeat(3, axis=1))

    def log_likelihood(logits):
        alpha = special.softmax(np.pad(logits, ((0, 0), (1, 0))), axis=1) / np.exp(GRID[AT])
        return stats.dirichlet_multinomial.logpmf(counts.T, alpha, counts.sum(axis=0)).sum()

    fit = fit_ratios(counts.astype(float), np.array([0, 3]), design)
    assert fit.df[0] == 4
    assert fit.statistic[0, AT] == pytest.approx(likelihood_ratio(log_likelihood, design, 2), rel=0.02)


@pytest.mark.parametrize("zero_inflated", [False, True])
def test_abundance_matches_a_general_optimiser(zero_inflated):
    design, sizes = design_of("aaaaabbbbb"), np.linspace(0.5, 2, 10)
    counts, shape = np.array([12, 0, 25, 18, 31, 80, 95, 0, 150, 122.0]), np.exp(-GRID[AT])

    def log_likelihood(predictors, rate=0):
        chance = stats.nbinom.pmf(counts, shape, shape / (shape + sizes * np.exp(predictors[:, 0])))
        return np.log(rate * (counts == 0) + (1 - rate) * chance + 1e-300).sum()

    fit = fit_abundance(counts[None], sizes, design, zero_inflated=zero_inflated)
    expected = likelihood_ratio(log_likelihood, design, 1, [(0, 0.9)] * zero_inflated)
    assert fit.statistic[0, AT] == pytest.approx(expected, rel=0.01)


def test_for_normal_data_the_shared_dispersion_gives_the_moderated_t():
    random, df, prior_df = np.random.RandomState(1), 4, 8
    variance = 0.05 * prior_df / random.chisquare(prior_df, 4000)
    observed, squares = variance * random.chisquare(df, 4000) / df, variance * random.chisquare(1, 4000)
    evidence = -df / 2 * (GRID + observed[:, None] / np.exp(GRID))
    p = moderated_test(Profile(evidence, squares[:, None] / np.exp(GRID), np.ones(4000, int), np.zeros(4000))).p
    expected = stats.f.sf(squares / ((df * observed + prior_df * 0.05) / (df + prior_df)), 1, df + prior_df)
    assert np.median(np.abs(np.log(p / expected))[expected < 0.05]) < 0.2


@pytest.mark.parametrize("size", [3, 15])
def test_null_p_values_are_calibrated(size):
    random, events, design = np.random.RandomState(size), 2000, design_of("a" * size + "b" * size)
    sizes, spread = random.lognormal(0, 0.4, 2 * size), random.lognormal(-1.5, 0.5, (2 * events, 1))
    counts = random.poisson(
        random.lognormal(3, 1.3, (2 * events, 1)) * sizes * random.lognormal(0, spread, (2 * events, 2 * size))
    )
    ratios = fit_ratios(counts.astype(float), np.arange(0, 2 * events + 1, 2), design)
    for fit in ratios, fit_abundance(counts[:events].astype(float), sizes, design):
        p = moderated_test(fit.profile).p[fit.df > 0]
        assert 0.025 < (p < 0.05).mean() < 0.07 and (p < 0.001).mean() < 0.004


def test_adjustment_takes_out_a_confounder():
    sex = np.array(list("MMMMMFFFFFFM"))
    first = np.where(sex == "M", 800.0, 200.0)
    fit = fit_ratios(np.array([first, 1000 - first]), np.array([0, 2]), design_of("aaaaaabbbbbb", sex=sex))
    assert_allclose(fit.effects, 0, atol=0.005)
    assert_allclose(fit.adjusted, 0.5, atol=0.005)


def test_uncovered_samples_and_rare_alternatives():
    full = np.array([[50, 60, 0, 40, 10, 15, 12], [10, 12, 0, 9, 50, 45, 60], [0, 1, 0, 0, 0, 1, 0.0]])
    one_sided, sparse = full * [1, 1, 1, 1, 0, 0, 0], full[1:] // 50
    fit = fit_ratios(np.vstack([full, one_sided, sparse]), np.array([0, 3, 6, 8]), design_of("aaaabbb"))
    assert fit.status.tolist() == [status.TESTED, status.UNCOVERED, status.FEW_READS] and fit.df.tolist() == [1, 0, 0]
    assert np.isnan(fit.effects[3:]).all() and np.isnan(fit.means[3:6, 1]).all()
    without = fit_ratios(np.delete(full, 2, axis=1), np.array([0, 3]), design_of("aaabbb"))
    assert_allclose(fit.statistic[0], without.statistic[0], rtol=1e-3)
    assert_allclose(fit.means[:3].sum(axis=0), 1)


def test_uncertain_isoform_shares_count_for_less():
    share, design = np.array([0.4, 0.42, 0.38, 0.6, 0.58, 0.62]), design_of("aaabbb")
    shares, errors = np.array([share, 1 - share] * 2), np.array([[0.035], [0.035], [0.2], [0.2]]) * np.ones(6)
    p = moderated_test(fit_usage(shares, errors, np.full((4, 6), 200), design).profile).p
    assert p[0] < 0.005 and p[2] > 0.1


def test_size_factors_ignore_a_few_huge_changes():
    counts = np.random.RandomState(0).poisson(100 * np.array([0.5, 1, 2]), (300, 3)).astype(float)
    counts[:10, 0] *= 100
    assert_allclose(size_factors(counts, counts.sum(axis=0)), [0.5, 1, 2], rtol=0.04)


def test_effects_agree_with_leafcutter_and_ignore_the_names_of_covariate_levels(shared):
    folder = shared / "data/sr-geuvadis-sex"
    sheet = pd.read_csv(folder / "groups.txt", sep=" ", names=["sex", "population"])
    counts = pd.read_csv(folder / "Geuvadis_M_vs_F_perind_numers.counts_sample.gz", sep=" ")[sheet.index]
    offsets = np.cumsum([0, *np.bincount(pd.factorize(counts.index.str.split(":").str[-1])[0])])
    fits = [
        fit_ratios(
            counts[rows.index].to_numpy(float),
            offsets,
            build_design(rows, Question("sex", ["population"], reference="male")),
        )
        for rows in (sheet, sheet.sort_values("population", ascending=False))
    ]
    assert_allclose(*(moderated_test(fit.profile).p for fit in fits), rtol=1e-3)
    theirs = pd.read_csv(folder / "test_effect_sizes.txt", sep="\t", index_col=0).iloc[:, -1]
    assert pd.Series(fits[0].effects[:, 0], counts.index).corr(theirs) > 0.9


@pytest.mark.parametrize("dispersion", [1e-4, 0.05, 12])
def test_the_dirichlet_multinomial_likelihood_and_score_are_those_of_scipys_functions(dispersion):
    random = np.random.default_rng(0)
    counts, logits = random.poisson(random.lognormal(1, 3, (50, 4, 3))) * 0.7, random.normal(0, 4, (50, 4, 2))
    shares = special.softmax(np.pad(logits, ((0, 0), (0, 0), (1, 0))), axis=2)
    alpha, whole = shares / dispersion, 1 / dispersion
    terms = (special.gammaln(alpha + counts) - special.gammaln(alpha)).sum(axis=2)
    terms -= special.gammaln(whole + counts.sum(axis=2)) - special.gammaln(whole)
    worth = alpha * (special.digamma(alpha + counts) - special.digamma(alpha))
    likelihood, score, _ = DirichletMultinomial().evaluate(counts, logits, dispersion)
    assert_allclose(likelihood, terms.sum(axis=1), atol=1e-8)
    assert_allclose(score, (worth - shares * worth.sum(axis=2, keepdims=True))[:, :, 1:], atol=1e-8)


@pytest.mark.parametrize("question", [{"pairs": "donor", "covariates": ["age"]}, {"pairs": "donor"}])
def test_solving_for_the_pairs_one_by_one_gives_the_same_fit(question, monkeypatch):
    random = np.random.default_rng(0)
    columns = {"group": ["a", "b", "c"] * 10, "donor": np.repeat(list("ABCDEFGHIJ"), 3), "age": random.random(30)}
    sheet, counts = pd.DataFrame(columns).astype(str).rename(index=str), random.poisson(20, (90, 30)).astype(float)
    counts[(random.random((30, 30)) < np.linspace(0, 0.9, 30)[:, None]).repeat(3, axis=0)] = np.nan

    def fits():
        design = build_design(sheet, Question("group", **question))
        linear = fit_linear(counts, design.matrix, design.contrasts, counts)
        ratios = fit_ratios(counts, np.arange(0, 91, 3), design)
        return split_blocks(design.matrix)[0].shape[1], [*linear[:4], *ratios[:3], ratios.effects]

    blocks, one_by_one = fits()
    for module in "design", "linear":
        monkeypatch.setattr(f"lrsplice.stats.{module}.FEWEST_BLOCKS", 1000)
    no_blocks, together = fits()
    assert (blocks, no_blocks) == (10, 0) and np.isnan(together[0]).any()
    for found, expected in zip(one_by_one, together, strict=True):
        assert_allclose(found, expected, rtol=1e-5, atol=1e-6)
