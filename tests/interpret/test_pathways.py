import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from lrsplice import api
from lrsplice.interpret.pathways.activity import activity_scores, correlations
from lrsplice.interpret.pathways.enrichment import enrichment_table, power_classes
from lrsplice.runtime.errors import InputError

SETS = {"SPLICED": range(0, 80, 4), "INDUCED": range(2, 120, 8), "MIXED": range(40, 80), "SMALL": range(3)}


@pytest.fixture
def gmt(tmp_path):
    lines = ("\t".join([name, "", *(f"G{i}" for i in genes)]) + "\n" for name, genes in SETS.items())
    (tmp_path / "sets.gmt").write_text("".join(lines))
    return tmp_path / "sets.gmt"


def test_enriched_and_active_pathways_are_found(regulated, gmt, cli, tmp_path):
    options = "--pathways", gmt, "--draw", "induced", "--plot-format", "svg", "-o", tmp_path / "out"
    assert "SPLICED: 20 genes" in cli("pathways", regulated.study, regulated.dpsi, *options).output
    enrichment, activity, pairs = (
        pd.read_table(tmp_path / f"out/{name}.tsv", index_col=0) for name in ("enrichment", "activity", "correlations")
    )
    assert enrichment["significant"].to_dict() == {"SPLICED": True, "MIXED": False, "INDUCED": False}
    assert (
        activity.filter(like="treated").loc["INDUCED"].min() > 0 > activity.filter(like="control").loc["INDUCED"].max()
    )
    # Both follow the condition, and nothing else ties them.
    assert pairs["gene"].nunique() == 60 and pairs["rho"].abs().min() > 0.5 and pairs["q_value"].min() > 0.05
    assert [path.name for path in (tmp_path / "out/plots").iterdir()] == ["1_INDUCED.svg"]


def test_a_filtered_result_is_refused(regulated, gmt):
    result = api.read_result(regulated.isoform)
    assert api.pathways(regulated.study, result, gmt).enrichment["pathway"][0] == "SPLICED"
    result.table = result.table[result.table["changing"]]
    with pytest.raises(InputError, match="Rows were removed"):
        api.pathways(regulated.study, result, gmt)


def test_deep_genes_alone_make_no_pathway_enriched():
    random, size = np.random.default_rng(0), 4000
    depth, events = random.lognormal(4, 1.5, size), random.geometric(0.25, size)
    spliced = random.binomial(events, 0.15 * special.expit(1.5 * (np.log(depth) - 5))) > 0
    genes = pd.DataFrame({"depth": depth, "tested_events": events, "spliced": spliced}).rename(index=str)
    liking = np.sqrt(depth * events)
    sets = {f"P{i}": random.choice(size, 100, replace=False, p=liking / liking.sum()) for i in range(200)}
    plain = enrichment_table(genes.assign(power_class=0), sets, 0.05)
    fisher = stats.hypergeom.sf(plain["spliced_genes"] - 1, size, spliced.sum(), 100)
    assert np.allclose(plain["p_value"], fisher, rtol=1e-6, atol=0) and plain["significant"].mean() > 0.9
    allowed = enrichment_table(genes.assign(power_class=power_classes(genes)), sets, 0.05)
    assert not allowed["significant"].any() and 0.01 < (allowed["p_value"] < 0.05).mean() < 0.08


def test_activity_is_the_combined_z_score():
    expression = pd.DataFrame([[1, 3, 7], [63, 15, 3], [3, 7, 15], [9, 9, 9], [0, 1, 0]], list("abcde"))
    scores = activity_scores(expression, {"up": list("acde"), "mixed": list("ab"), "few": list("ade")}, 2)
    assert list(scores.index) == ["up", "mixed"] and np.allclose(scores, [[-(2**0.5), 0, 2**0.5], [0, 0, 0]])


def test_the_partial_correlation_is_not_fooled_by_the_groups():
    random, group = np.random.default_rng(0), np.repeat([0, 1], 10)
    activity = pd.Series(2 * group + random.normal(size=20))
    psi = pd.DataFrame(2 * group + random.normal(size=(2000, 20))).mask(random.random((2000, 20)) < 0.1)
    psi.iloc[0] = activity + random.normal(0, 0.1, 20)
    found = correlations(psi, activity, np.column_stack([np.ones(20), group]))
    assert found["rho"][1] == pytest.approx(stats.spearmanr(psi.iloc[1], activity, nan_policy="omit")[0])
    assert found["rho"].mean() > 0.4 and 0.03 < (found["p_value"] < 0.05).mean() < 0.07
    assert found["p_value"].idxmin() == 0
