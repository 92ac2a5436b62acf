"""The groups' PSI posteriors, the reproducibility curve, and the event types among the changes."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from simulator import random_reference
from simulator.cohort import write_cohort

from lrsplice import api
from lrsplice.differential.reproducibility import _Ranking
from lrsplice.plots.event_types import type_table
from lrsplice.runtime.errors import InputError


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    cohort = write_cohort(tmp_path_factory.mktemp("cohort"), random_reference(60, seed=2), 6, switched=12, seed=3)
    api.quantify(cohort.sheet, cohort.sheet.parent / "study", isoforms=cohort.catalog)
    return cohort


@pytest.fixture(scope="module")
def study(cohort):
    return cohort.sheet.parent / "study"


def test_posteriors_are_written_and_two_like_groups_agree_within_them(cohort, study, tmp_path):
    api.test(study, "condition", tmp_path / "r.tsv", method="dpsi")
    result = api.read_result(tmp_path / "r.tsv")
    table = result.posteriors
    beta = stats.beta(table["alpha"], table["beta"])
    expected = np.column_stack([beta.mean(), beta.std(), *beta.interval(0.95)])
    assert np.allclose(table[["psi_mean", "psi_sd", "psi_low", "psi_high"]], expected, atol=1e-4)
    wide = table.pivot(index=["gene_id", "event_id", "alternative"], columns="group").dropna().reset_index("gene_id")
    z = (wide["psi_mean", "treated"] - wide["psi_mean", "control"]) / np.hypot(*wide["psi_sd"].to_numpy().T)
    switched = wide["gene_id"].isin(cohort.switches)
    assert 0.6 < z[~switched].std() < 1.2 and z[switched].abs().median() > 5


def test_the_curve_counts_the_shared_top_events():
    random = np.random.default_rng(0)
    orders = [random.permutation(60)[:50] for _ in range(2)]
    one, other = (_Ranking([], pd.Series(np.arange(1, 51), order)) for order in orders)
    expected = [len(set(orders[0][:n]) & set(orders[1][:n])) / n for n in range(1, 51)]
    assert one.agreement(other).tolist() == pytest.approx(expected)


def test_the_curve_rises_above_that_of_chance(study, tmp_path):
    table = api.reproducibility(study, "condition", tmp_path / "check.tsv", method="dsr", splits=1, plot_format="svg")
    curve = pd.read_table(tmp_path / "check.curve.tsv", index_col="top_events").loc[int(table["calls_between"][0])]
    assert curve["between_groups"] > 0.8 and curve["within_groups"] < 0.5
    assert (tmp_path / "check.curve.svg").exists()


def test_each_types_fdr_is_near_the_truth():
    random, parts = np.random.default_rng(0), []
    for kind, real in (("common", 0.3), ("rare", 0.02), ("never", 0)):
        true = random.random(20_000) < real
        parts.append(
            pd.DataFrame({"event_type": kind, "true": true, "p_value": stats.norm.sf(random.normal(4 * true))})
        )
    table = pd.concat(parts, ignore_index=True).assign(changing=lambda own: own["p_value"] < 0.005)
    truth = 1 - table[table["changing"]].groupby("event_type")["true"].mean()
    assert type_table(table).set_index("event_type")["fdr"].to_dict() == pytest.approx(truth.to_dict(), rel=0.25)


def test_plot_types(study, cli, tmp_path):
    result = api.test(study, "condition", tmp_path / "r.tsv", method="paths", events="classic")
    cli("plot", "types", tmp_path / "r.tsv", "--table", "-o", tmp_path / "types.svg")
    counts = pd.read_table(tmp_path / "types.svg.tsv", index_col=0)["changing"]
    assert counts[counts > 0].to_dict() == result.table.query("changing")["event_type"].value_counts().to_dict() != {}
    with pytest.raises(InputError, match="no typed events"):
        api.plot_types(api.test(study, "condition"))
