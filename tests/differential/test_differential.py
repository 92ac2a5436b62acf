"""`test` and `reproducibility`, from a study to the files."""

import json
import shutil
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from simulator import random_reference, transcript
from simulator.cohort import write_cohort

from lrsplice.api import quantify, reproducibility, test
from lrsplice.differential import job
from lrsplice.io.annotation import write_gtf
from lrsplice.runtime.errors import InputError
from lrsplice.store.results import COLUMNS, read_result

METHODS = "isoform dsr dsa paths dpsi het".split()


@pytest.fixture(scope="module")
def reference():
    return random_reference(30, seed=2)


@pytest.fixture(scope="module")
def cohort(reference, tmp_path_factory):
    cohort = write_cohort(tmp_path_factory.mktemp("cohort"), reference, 9, switched=6, seed=3)
    sheet = pd.read_csv(cohort.sheet, sep="\t")
    sheet["stage"] = ["early"] * 4 + ["middle"] * 5 + ["late"] * 9
    sheet["dose"] = [0.1, 0.2, 0.4] * 3 + [4.0, 4.5, 5.0] * 3
    sheet.to_csv(cohort.sheet, sep="\t", index=False)
    return cohort


@pytest.fixture(scope="module")
def study(cohort):
    return quantify(cohort.sheet, cohort.sheet.parent / "study", isoforms=cohort.catalog).path


def as_platform(study, folder, name, keep=False):
    """A copy of the study whose short-read signal is, or is also, that of another platform."""
    shutil.copytree(study, folder)
    shutil.copytree(folder / "tables/short", folder / "tables" / name)
    info = json.loads((folder / "study.json").read_text())
    own = dict(info["platforms"]["short"])
    if name == "array":
        own["matrices"] = ["signal", "reference_signal", "psi", "psi_sd"]
    info["platforms"] = (info["platforms"] if keep else {}) | {name: own}
    (folder / "study.json").write_text(json.dumps(info))
    return folder


def switched(result):
    return {row.gene_id: (row.isoform_down, row.isoform_up) for row in result.switches.itertuples()}


@pytest.mark.parametrize("method", METHODS)
def test_each_method_finds_the_switches_and_names_their_isoforms(cli, cohort, study, tmp_path, method):
    run = cli("test", study, "--compare", "condition", "--method", method, "-o", tmp_path / "r.tsv")
    assert run.exit_code == 0 and "Reference level: control" in run.stderr
    result = read_result(tmp_path / "r.tsv")
    table = result.table
    assert list(table.columns[: len(COLUMNS)]) == COLUMNS and table["event_id"].is_unique
    assert (table["p_value"].notna() == (table["status"] == "tested")).all()
    assert set(table["gene_id"][table["changing"]]) == set(cohort.switches)
    assert (result.info["method"], result.info["groups"]["t1"]) == (method, "treated")
    if method != "dsa":
        assert switched(result) == cohort.switches and result.switches["events"].notna().all()
        called = table[table["changing"]]
        assert np.allclose(called["delta_psi"], called["psi_treated"] - called["psi_control"], atol=0.04)


@pytest.mark.parametrize("method", ["dsa", "paths", "dpsi", "het"])
def test_results_depend_on_neither_blocks_nor_threads(study, monkeypatch, method):
    whole = test(study, "condition", method=method).table
    monkeypatch.setattr(job, "BLOCK_VALUES", 1500)
    pieces = test(study, "condition", method=method, threads=2).table
    pd.testing.assert_frame_equal(*(table.set_index("event_id").sort_index() for table in (whole, pieces)))


def test_other_designs_find_the_same_switches(cohort, study):
    for compare, options in [
        ("condition", {"pairs": "donor"}),
        ("dose", {"covariates": "sex", "method": "paths"}),
        ("stage", {"contrast": "late - (early + middle)/2", "method": "dsr", "events": "lsv"}),
    ]:
        assert switched(test(study, compare, **options)) == cohort.switches
    assert switched(test(study, "condition", reference="treated")) == {g: s[::-1] for g, s in cohort.switches.items()}
    assert not test(study, "condition:sex").table["changing"].any()


@pytest.mark.parametrize("method", ["dsr", "het", "dpsi"])
def test_three_groups_give_all_pairs(study, method):
    result = test(study, "stage", method=method)
    best = result.table.iloc[0]
    pairs = result.pairs[result.pairs["event_id"] == best["event_id"]].set_index("contrast")["delta_psi"].abs()
    assert best["contrast"].startswith("late") and pairs["middle - early"] < 0.15 < pairs["late - early"]


@pytest.mark.parametrize("method", METHODS)
def test_without_replicates_there_are_effects_but_no_calls(cohort, study, method):
    table = test(study, "condition", method=method, exclude=cohort.molecules.columns.difference(["c1", "t1"])).table
    assert table["p_value"].isna().all() and not table["changing"].any()
    assert (
        table["log2_fold_change" if method == "dsa" else "delta_psi"][table["status"] == "no replicates"].abs().max()
        > 0.4
    )


def test_a_method_says_what_it_cannot_do(cli, study, tmp_path):
    common = "test", study, "--compare", "stage", "-o", tmp_path / "r.tsv", "--method"
    assert (
        "cannot adjust for covariates or pairs. Use --method dsr" in cli(*common, "het", "--covariates", "sex").stderr
    )
    assert "confounded" in cli(*common, "dsr", "--covariates", "condition").stderr
    assert "which is for dsa" in cli(*common, "dsr", "--zero-inflated").stderr
    assert not list(tmp_path.iterdir())
    few = cli(*common, "het", "--groups", "early,middle", "--exclude", "c1,c5,c6")
    assert "no p below 0.1, so het cannot reach significance. Use dsr" in few.stderr


def test_steady_events_are_called_non_changing(cohort, study):
    for method in "dpsi", "het":
        table = test(study, "condition", method=method).table
        assert table["non_changing"].sum() >= 3 and not (table["non_changing"] & table["changing"]).any()


def test_paths_runs_on_intensities_and_names_isoforms_from_its_events(cohort, study, tmp_path):
    arrays = as_platform(study, tmp_path / "arrays", "array")
    found = switched(test(arrays, "condition", method="paths"))
    assert sum(found.get(gene) == pair for gene, pair in cohort.switches.items()) >= 5
    with pytest.raises(InputError, match="array signal. Use --method paths"):
        test(arrays, "condition")


def test_the_switch_table_heeds_long_reads_the_genome_and_domains(reference, study, tmp_path):
    main, skipping = reference.transcripts[:2]
    ((start, end),) = set(main.exons) - set(skipping.exons)
    (tmp_path / "domains.bed").write_text(f"1\t{start}\t{end}\tSH3\n")
    reference.write_genome(tmp_path / "genome.fa")
    extras = {"genome": tmp_path / "genome.fa", "domains": tmp_path / "domains.bed"}
    switches = test(as_platform(study, tmp_path / "both", "long", keep=True), "condition", **extras).switches
    assert (switches["long_reads"] == "agree").all() and (switches["orf_effect"] != "unknown").all()
    row = switches.set_index("gene_id").loc["G1"]
    assert (row["orf_effect"], row["domains_lost"]) == ("in-frame change", "SH3")
    assert row["protein_length_down"] - row["protein_length_up"] == (end - start) // 3


def test_a_junction_that_no_isoform_holds_says_so(reference, cohort, tmp_path, monkeypatch):
    lines = cohort.catalog.read_text().splitlines(keepends=True)
    (tmp_path / "fewer.gtf").write_text("".join(line for line in lines if '"G1-cassette"' not in line))
    study = quantify(cohort.sheet, tmp_path / "assembled", isoforms=tmp_path / "fewer.gtf").path
    row = test(study, "condition", method="dsr").switches.set_index("gene_id").loc["G1"]
    assert row["isoform_up"].startswith("SRT") and "assembled from short reads" in row["note"]

    monkeypatch.setattr("lrsplice.quantify.short.assembled.LEAST_USE", 2)  # as if the junction were too weak for that
    study = quantify(cohort.sheet, tmp_path / "study", isoforms=tmp_path / "fewer.gtf").path
    row = test(study, "condition", method="dsr").switches.set_index("gene_id").loc["G1"]
    assert row["note"] == "no isoform holds the rising junction" and pd.isna(row["isoform_up"])
    row = test(study, "condition").switches.set_index("gene_id").loc["G1"]
    assert (row["isoform_down"], row["note"]) == ("G1-main", "the catalog lacks the rising isoform")


def test_a_change_in_an_overlapping_gene_is_not_claimed(tmp_path):
    first, skipped, last = (1000, 1200), (1500, 1600), (2000, 2200)
    isoforms = [
        transcript([(500, 600), first, skipped, last], "+", "long", "STEADY"),
        transcript([(500, 600), first, last], "+", "short", "STEADY"),
        transcript([first, last, (3000, 3200), (4000, 4200)], "+", "through", "RISING"),
    ]
    with (tmp_path / "genes.gtf").open("w") as stream:
        write_gtf(stream, isoforms)
    through, counts = np.repeat([50, 600], 4), defaultdict(int)
    for isoform, molecules in zip(isoforms, [np.full(8, 200), np.full(8, 200), through], strict=True):
        for start, end in isoform.introns:
            counts[f"chr1:{start}:{end + 1}:clu_1_+"] += molecules + np.random.RandomState(end).randint(20, size=8)
    pd.DataFrame(counts, list("abcdefgh")).T.to_csv(tmp_path / "perind_numers.counts", sep=" ", index_label=False)
    rows = [f"{name},perind_numers.counts,{name > 'd'}\n" for name in "abcdefgh"]
    (tmp_path / "samples.csv").write_text("sample,short_reads,treated\n" + "".join(rows))
    study = quantify(tmp_path / "samples.csv", tmp_path / "study", isoforms=tmp_path / "genes.gtf").path
    table = test(study, "treated", method="dsr").table
    assert set(table["status"]) == {"overlaps RISING"} and not table["changing"].any()


def test_reproducibility_tells_a_real_difference_from_none(cli, study, tmp_path):
    run = cli(
        "reproducibility", study, "--compare", "condition", "--method", "dsr", "--splits", 1, "-o", tmp_path / "r"
    )
    row = pd.read_csv(tmp_path / "r", sep="\t").iloc[0]
    assert "4 v 4" in run.stderr and row["reproducibility_ratio"] > 0.7 and row["intra_to_inter_ratio"] < 0.2
    with pytest.raises(InputError, match="two groups"):
        reproducibility(study, "stage")


def test_the_usp39_knockdown_skips_an_exon(shared, tmp_path):
    folder = shared / "data/sr-usp39-bams"
    rows = [f"{group}_{i}\t{folder}/{group}_{i}.bam\t{group}\n" for group in ("ctrl", "siUSP39") for i in (1, 2, 3)]
    (tmp_path / "samples.tsv").write_text("sample\tshort_reads\tgroup\n" + "".join(rows))
    study = quantify(tmp_path / "samples.tsv", tmp_path / "study", isoforms=folder / "annotation.gtf.gz").path
    result = test(study, "group", method="dsr")
    called = result.alternatives.merge(result.table.loc[result.table["changing"], ["event_id"]])
    changes = called.groupby(["start", "end"])["delta_psi"].mean()
    assert changes[171588506, 171591586] < -0.3 and changes[171515866, 171517590] > 0.05
