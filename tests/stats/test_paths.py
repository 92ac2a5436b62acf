"""The path statistics, against limma and EventPointer."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from whole_voom import voom

from lrsplice.stats.linear import fit_linear, moderated_t
from lrsplice.stats.paths import PathModel, log_ratios, path_signals, path_tests
from lrsplice.stats.voom import fit_trend


@pytest.fixture
def read(shared):
    return lambda name: pd.read_csv(shared / "data" / f"{name}.tsv", sep="\t", index_col=0)


@pytest.mark.parametrize(("statistic", "name"), [("logfc", "LogFC"), ("dif-logfc", "Dif")])
def test_opposite_changes_are_combined_as_in_eventpointer(read, statistic, name):
    signals = read("limma-oracle/paths_counts").to_numpy(float).reshape(200, 12, 3) + 1
    model = PathModel(statistic, read("limma-oracle/design").to_numpy(float), np.eye(4)[:, 3:], None)
    (p, z), expected = path_tests(model.fit(signals), statistic), read("limma-oracle/paths_combined")
    assert_allclose(p[:, 0], expected[f"log2_{name}_p"], rtol=1e-5)
    assert_allclose(z[:, 0], -expected[f"log2_{name}_z"], atol=1e-6)  # its sign is opposite to that of ΔPSI


@pytest.mark.parametrize(("statistic", "name"), [("logfc", "LogFC"), ("dif-logfc", "Dif_LogFC"), ("drs", "DRS")])
def test_the_array_example_is_reproduced(read, statistic, name):
    table, expected = read("eventpointer-array/path_signals"), read(f"eventpointer-array/expected_test_{name}")
    paths = [table[table["groupName"] == path].loc[expected.index].iloc[:, 1:] for path in ("_Ref", "_P1", "_P2")]
    model = PathModel(statistic, np.array([[1.0, 0], [1, 0], [1, 1], [1, 1]]), np.array([[0.0], [1]]), None)
    fit = model.fit(np.stack(paths, axis=2))
    p, z = path_tests(fit, statistic)
    assert_allclose(p[:, 0], expected["Splicing Pvalue"], rtol=1e-5)
    assert_allclose(-(moderated_t(fit).t if statistic == "drs" else z)[:, 0], expected["Splicing Z Value"], atol=1e-6)


def test_stacked_voom_matches_limma_with_exact_contrasts(read):
    counts, design = (read(f"limma-oracle/paths_{name}").to_numpy(float) for name in ("counts", "design"))
    contrasts, expected = read("limma-oracle/paths_contrasts"), read("limma-oracle/paths_voom_exact_fit")
    values, weights = voom(counts, design, counts.sum(axis=0))
    t = moderated_t(fit_linear(values, design, contrasts.to_numpy(float), weights)).t
    assert_allclose(t, expected[contrasts.columns + "_t"], atol=1e-6)
    # With one library size per sample, as is right, the statistics hardly move.
    signals = counts.reshape(200, 12, 3)
    model = PathModel("drs", design[::3, ::3], np.eye(4)[:, 3:], signals.sum(axis=(0, 2)))
    z = path_tests(model.fit(signals, fit_trend(*model.trend_points(signals))), "drs")[1]
    assert np.corrcoef(z[:, 0], -expected["DRS_t"])[0, 1] > 0.97


def test_the_log_ratio_does_not_drift_with_depth():
    depth = np.repeat([8, 80], 5000)
    counts = np.random.RandomState(0).poisson(depth[:, None] * [1, 0.95, 0.05])
    shallow, deep = np.nanmean(log_ratios(counts[None].astype(float))[0].reshape(2, -1), axis=1)
    plain = (np.log2(counts[:, 1:] + 0.5) @ [1, -1]).reshape(2, -1).mean(axis=1)
    assert abs(shallow - deep) < 0.15 * np.ptp(plain)


def test_each_of_three_paths_meets_the_rest():
    signals = path_signals(np.array([[1.0], [2], [10], [20], [40]]), np.array([[3.0], [70]]), np.array([0, 2, 5]))
    assert signals[:, 0].tolist() == [[3, 1, 2], [70, 10, 60], [70, 20, 50], [70, 40, 30]]
