"""Matching events between catalogs, and the agreement of two results."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr
from simulator import random_reference, transcript
from simulator.cohort import write_cohort

from lrsplice.api import concord, quantify, test
from lrsplice.graph.build import build_graph
from lrsplice.graph.events import find_events
from lrsplice.interpret.concord.agreement import class_table, classified
from lrsplice.interpret.concord.matching import event_structures, isoform_structure, match_structures
from lrsplice.runtime.errors import InputError

A, B, C, D, E = (100, 200), (300, 400), (500, 560), (700, 800), (900, 1000)


def structures(strand, *isoforms):
    graph = build_graph([transcript(exons, strand) for exons in isoforms])
    return event_structures(graph, find_events(graph, ["path"]))


@pytest.mark.parametrize("strand", "+-")
def test_paths_match_by_containment(strand):
    simple = structures(strand, [A, B, D, E], [A, C, D, E])
    ((name, structure),) = simple.items()
    # Another way out of B cuts path 1 short, so that the other path becomes the longer one.
    richer = structures(strand, [A, B, D, E], [A, C, D, E], [A, (300, 350), E])
    match = match_structures(simple, richer)[name]
    assert (match.how, match.names) == ("swapped", {"path1": "path2", "path2": "path1"})
    assert richer[match.partner].alternatives[0] == structure.alternatives[1]
    assert match_structures(simple, structures(strand, [A, B, D, E], [A, C, D, E], [A, B, E]))[name].how == "straight"
    assert match_structures(simple, structures(strand, [(50, 200), B, D], [A, C, (700, 850)]))[name].how == "identical"
    assert not match_structures(simple, structures(strand, [A, B, D, E], [A, D, E]))
    assert not match_structures(simple, structures("+-"[strand == "+"], [A, B, D, E], [A, C, D, E]))


def test_a_skipping_junction_is_not_within_the_inclusion_path_and_references_must_overlap():
    (structure,) = structures("+", [A, B, D], [A, D]).values()
    assert not structure.alternatives[1].within(structure.alternatives[0])
    assert match_structures({"a": structure}, {"b": structure, "c": structure}).keys() == {"a"}
    assert len(match_structures({"a": structure, "c": structure}, {"b": structure})) == 1
    assert not match_structures(
        {"a": structure}, {"b": structure._replace(reference=structure.reference._replace(exonic=[E]))}
    )


def test_isoforms_match_by_their_introns_not_their_names():
    first = {"t1": [A, B], "t2": [A, C], "t3": [E]}
    second = {"t1": [A, (500, 600)], "x": [(150, 200), B], "y": [(920, 1010)]}
    found = match_structures(
        *({name: isoform_structure(transcript(x)) for name, x in own.items()} for own in (first, second))
    )
    assert {name: match.partner for name, match in found.items()} == {"t1": "x", "t2": "t1", "t3": "y"}


@pytest.mark.parametrize("shared_noise", [0, 0.95])
def test_each_class_has_no_more_false_calls_than_its_rate_says(shared_noise):
    random, size = np.random.RandomState(0), 200_000
    true, common = random.normal(0, 4, size) * (np.arange(size) < 5000), random.normal(size=size)
    events = pd.DataFrame(index=range(size))
    for side in "ab":
        z = true + shared_noise**0.5 * common + (1 - shared_noise) ** 0.5 * random.normal(size=size)
        events = events.assign(**{f"z_{side}": z, f"delta_psi_{side}": z / 30, f"p_value_{side}": 2 * ndtr(-abs(z))})
    events.loc[::3, "p_value_b"] = np.nan
    events = classified(events, 0.001)
    table = class_table(events, 0.001)
    assert table["events"].sum() == size
    for row in table.query("class_a == 'significant' and events > 50").itertuples():
        false = (true[(events["class_a"] == row.class_a) & (events["class_b"] == row.class_b)] == 0).mean()
        assert false - 0.08 < row.fdr_a
        assert row.fdr_a < false + 0.15 or shared_noise or row.class_b in ("inconclusive", "unchanged")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """One cohort, tested on its catalog and on one that names contigs otherwise and lacks some isoforms."""
    folder, reference = tmp_path_factory.mktemp("concord"), random_reference(genes=30, seed=5)
    cohort = write_cohort(folder, reference, 5, switched=10)
    fewer = [replace(t, contig="1") for t in reference.transcripts if not t.id.endswith("retained")]
    other = replace(reference, transcripts=fewer).write_gtf(folder / "other.gtf")
    for name, catalog in {"a": cohort.catalog, "b": other}.items():
        quantify(cohort.sheet, folder / name, isoforms=catalog, de_novo=False)
        test(folder / name, "condition", folder / f"{name}.tsv", method="paths")
    return SimpleNamespace(folder=folder, a=folder / "a.tsv", b=folder / "b.tsv")


def test_the_command_matches_two_catalogs(lab, cli, tmp_path):
    outcome = cli("concord", lab.a, lab.b, "-o", tmp_path, "--plot-format", "svg", "--names", "full,fewer")
    assert "Only in A (full)" in outcome.stderr
    events = pd.read_csv(tmp_path / "events.tsv", sep="\t")
    matched = events.dropna(subset=["p_value_a", "p_value_b"])
    assert len(matched) > 20
    assert (matched["gene_id_a"] == matched["gene_id_b"]).all()
    np.testing.assert_allclose(matched["delta_psi_a"], matched["delta_psi_b"], atol=0.05)
    for side, path in {"a": lab.a, "b": lab.b}.items():
        tested = pd.read_csv(path, sep="\t").dropna(subset="p_value")["event_id"]
        assert sorted(events[f"event_id_{side}"][events[f"class_{side}"] != "absent"]) == sorted(tested)
    both = pd.read_csv(tmp_path / "correlations.tsv", sep="\t", index_col=0).loc["significant in both"]
    assert both["events"] == (matched[["p_value_a", "p_value_b"]] < 0.001).all(axis=1).sum() > 5
    assert both["delta_psi_r"] > 0.99
    assert "Only in fewer" in (tmp_path / "scatter.svg").read_text()
    assert "cassette exon" in (tmp_path / "sankey.svg").read_text()


def test_signs_follow_the_contrast_and_the_alternative(lab):
    straight = test(lab.folder / "a", "condition", method="paths")
    turned = test(lab.folder / "a", "condition", method="paths", reference="treated")
    mirrored = replace(straight, table=straight.table.query("event_type != 'multipath'").copy())
    mirrored.table[["delta_psi", "z"]] *= -1
    mirrored.table["alternative"] = "path2"
    for other in (turned, mirrored):
        events = concord(straight, other).events.dropna(subset=["p_value_a", "p_value_b"])
        np.testing.assert_allclose(events[["delta_psi_b", "z_b"]], events[["delta_psi_a", "z_a"]], atol=1e-6)


@pytest.mark.parametrize("method", ["isoform", "dsr", "het"])
def test_other_methods_agree_with_themselves(lab, method):
    results = [test(lab.folder / name, "condition", method=method) for name in "ab"]
    row = concord(*results, alpha=0.02).correlations.iloc[0]
    assert row["events"] > 10
    assert min(row["delta_psi_r"], row["z_r"]) > 0.85


def test_results_without_their_studies(lab, tmp_path, caplog):
    bare = shutil.copy(lab.a, tmp_path)
    assert concord(bare, lab.a, tmp_path / "out", alpha=1e-200).correlations["delta_psi_r"][0] == pytest.approx(1)
    assert "was not found" in caplog.text
    with pytest.raises(InputError, match="no event in common.*--studies"):
        concord(bare, lab.b)
    found = concord(bare, lab.b, studies=[lab.folder / "a", lab.folder / "b"])
    assert found.classes.equals(concord(lab.a, lab.b).classes)
    with pytest.raises(InputError, match="was not made from"):
        concord(lab.a, lab.b, studies=[lab.folder / "b", lab.folder / "a"])


def test_what_cannot_be_compared(lab):
    for method, message in {"dsa": "no ΔPSI", "isoform": "tests isoforms, and one events"}.items():
        with pytest.raises(InputError, match=message):
            concord(lab.a, test(lab.folder / "a", "condition", method=method))
