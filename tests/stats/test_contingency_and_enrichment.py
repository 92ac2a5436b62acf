from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import nchypergeom_fisher

from lrsplice.stats.contingency import Tables, odds_ratio, stratified_test
from lrsplice.stats.design import build_design
from lrsplice.stats.enrichment import enrichment_scores, gene_set_enrichment
from lrsplice.stats.equivalence import fit_shares, judge_shares
from lrsplice.stats.variables import Question


@pytest.mark.parametrize("odds", [1, 1.2])
def test_exact_p_matches_enumeration(odds):
    margins = [(5, 6, 12), (3, 4, 20), (2, 0, 7)]
    chances = [nchypergeom_fisher(n, a, b, odds).pmf(np.arange(7)) for a, b, n in margins]
    upper = sum(
        np.prod([c[k] for c, k in zip(chances, ks, strict=True)]) for ks in product(range(7), repeat=3) if sum(ks) >= 7
    )
    both, first, second, total = tables = Tables(np.array([[5, 2, 0]]), *np.transpose(margins)[:, None])
    for sign, own in (1, tables), (-1, Tables(first - both, first, total - second, total)):
        z, p = stratified_test(own, 0, odds)
        assert sign * z[0] > 0
        assert p[0] == pytest.approx(2 * upper)


def test_one_stratum_gives_the_two_proportion_z_and_the_plain_odds():
    tables = Tables(*np.array([30, 50, 100, 400]).reshape(4, 1, 1))
    plain = (30 / 100 - 20 / 300) / np.sqrt(50 / 400 * 350 / 400 * (1 / 100 + 1 / 300))
    assert stratified_test(tables, 0)[0][0] == pytest.approx(plain * np.sqrt(399 / 400))
    assert odds_ratio(tables)[0] == pytest.approx(30 * 280 / (20 * 70))
    assert odds_ratio(Tables(*np.array([10, 10, 10, 20]).reshape(4, 1, 1)))[0] == pytest.approx(21**2)


def test_enrichment_score_is_the_running_sums_extreme():
    random = np.random.default_rng(0)
    weights = np.abs(np.sort(random.normal(size=60))[::-1])
    for _ in range(20):
        members = np.sort(random.choice(60, 8, replace=False))
        inside = np.isin(np.arange(60), members)
        running = np.where(inside, weights / weights[inside].sum(), -1 / 52).cumsum()
        assert enrichment_scores(weights, members[None])[0] == pytest.approx(running[np.abs(running).argmax()])


def test_enrichment_holds_its_level_and_finds_a_shifted_set():
    random = np.random.default_rng(1)
    statistics = random.normal(size=1000)
    sets = [random.choice(1000, 20, replace=False) for _ in range(600)] + [statistics.argsort()[:100:5]]
    found = gene_set_enrichment(statistics, sets, seed=0, draws=2000)
    assert 0.025 < (found.p[:-1] < 0.05).mean() < 0.075
    assert found.p[-1] < 0.002
    assert found.normalised[-1] < -2


def test_a_change_at_the_margin_is_rarely_called_steady():
    random, treated = np.random.default_rng(2), np.repeat([0, 1], 6)
    design = build_design(
        pd.DataFrame({"g": np.array(["a", "b"])[treated]}, [f"s{i}" for i in range(12)]), Question("g")
    )
    change = np.repeat([0, 0.05], 1000)[:, None]
    totals = random.poisson(1000, (2000, 12))
    counts = random.binomial(totals, 0.3 + change * treated + random.normal(0, 0.015, totals.shape))
    p, within = judge_shares(fit_shares(1.0 * counts, 1.0 * totals, np.ones(totals.shape), design), 0.05)
    assert (p[:1000] < 0.05).mean() < 0.07
    assert (within[:1000] >= 0.95).mean() > 0.9
    assert (within[1000:] >= 0.95).mean() < 0.07
