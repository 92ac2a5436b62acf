"""What `run` makes of different sheets."""

import gzip
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from simulator import random_reference
from simulator.arrays import design_chip, write_cel
from simulator.cohort import write_cohort

from lrsplice.io.annotation import read_transcripts
from lrsplice.io.sheet import FILE_COLUMNS, Sheet
from lrsplice.pipeline.analysis import run
from lrsplice.pipeline.comparisons import choose
from lrsplice.runtime.errors import InputError


def edited_sheet(name, change):
    change(pd.read_table("data/samples.tsv")).to_csv(path := f"data/{name}.tsv", sep="\t", index=False)
    return path


def test_the_planted_switch_is_found_and_reported(project):
    found = {t.introns: t.id for t in read_transcripts("whole/discovery/isoforms.gtf")}
    true = {t.id: found.get(t.introns) for t in read_transcripts("data/truth.gtf")}
    assert list(project.analysis.results) == ["short_isoform", "short_dsr", "long_isoform", "long_ends"]
    *switching, ends = project.analysis.results.values()
    assert ends.kind == "end" and not ends.table["changing"].any()
    for result in switching:
        assert result.switches[["isoform_down", "isoform_up"]].values.tolist() == [
            [true["G1-main"], true["G1-cassette"]]
        ]
    report = Path("whole/report.html").read_text()
    names = {t.id: t.name for t in read_transcripts("whole/discovery/isoforms.gtf")}
    assert names[true["G1-cassette"]] in report and "not independent" not in report and "held-out" in report
    validation = json.loads(Path("whole/validation/summary.json").read_text())
    held_out = [Path(name).stem for name in validation["held_out"]["files"]]
    assert validation["independent"] and sorted(held_out) == ["control1", "treated1", "treated3"]
    assert len(os.listdir("whole/scans")) == 6 and len(list(Path("whole").rglob("*.scan"))) == 6
    assert Path("whole/modules/coupling.tsv").exists()


def test_demo_is_run_on_the_example(project, cli, monkeypatch):
    monkeypatch.setattr("lrsplice.pipeline.example.example_folder", lambda: Path("data"))
    result = cli("demo", "-o", "whole")
    assert result.exit_code == 0 and "up to date: 10 of 10" in result.stderr and "changed, in 1 gene" in result.stderr
    assert "Where the 3,600 long reads went" in result.stderr
    files = [line.split()[0] for line in result.stderr.splitlines()[-3:]]
    assert files == ["whole/report.html", "whole/results/short_isoform.tsv", "whole/discovery/isoforms.gtf"]
    assert project.differences("whole") == []


def test_a_dry_run_checks_and_plans_but_writes_nothing(project, cli):
    before = set(Path().rglob("*"))
    result = cli("run", "data/samples.tsv", "--genome", "data/genome.fa", "-o", "dry", "--dry-run", "--no-guide")
    assert result.exit_code == 0 and "treated - control" in result.stderr and "independent" not in result.stderr
    assert set(Path().rglob("*")) == before
    plan = project.run("whole", dry_run=True, fdr=0.01).plan
    assert plan["status"].tolist() == ["reused"] * 4 + ["planned"] * 6


@pytest.mark.parametrize(
    ("cell", "wrong", "message"),
    [("treated3.bam", "cut.bam", "cut.bam is truncated"), ("treated3.fastq.gz", "truth.gtf", "is not FASTQ")],
)
def test_a_bad_last_file_stops_the_run_before_any_work(project, cell, wrong, message):
    Path("data/cut.bam").write_bytes(Path("data/treated3.bam").read_bytes()[:50_000])
    with pytest.raises(InputError, match=message):
        project.run("bad", edited_sheet("bad", lambda sheet: sheet.replace(cell, wrong)))
    assert not Path("bad").exists()


def test_a_users_report_stops_the_run_before_any_work(project):
    Path("taken").mkdir()
    Path("taken/report.html").write_text("mine")
    with pytest.raises(InputError, match="report.html is not from lrsplice"):
        project.run("taken")
    assert project.contents("taken") == {"report.html": b"mine"}


def test_results_of_the_users_own_commands_are_neither_replaced_nor_removed(project):
    shutil.copytree("whole/discovery", "own/discovery")
    with pytest.raises(InputError, match="discovery was not made by lrsplice run"):
        project.run("own")
    project.run("own", edited_sheet("own", lambda sheet: sheet[["sample", "short_reads"]].head(1)))
    assert project.contents("own/discovery") == project.contents("whole/discovery")


def test_short_reads_alone_replace_a_fuller_run(project):
    shutil.copytree("whole", "short")
    sheet = edited_sheet("short", lambda sheet: sheet.drop(columns="long_reads"))
    (result,) = project.run("short", sheet, genome=None).results.values()
    assert result.info["method"] == "dsr" and result.table["changing"].any()
    assert [path.name for path in sorted(Path("short").glob("*/"))] == ["results", "scans", "study"]
    assert not list(Path("short/results").glob("*isoform*"))


def test_long_reads_of_one_group_with_an_annotation_and_a_gzipped_genome(project):
    Path("data/genome.fa.gz").write_bytes(gzip.compress(Path("data/genome.fa").read_bytes()))
    sheet = edited_sheet("long", lambda sheet: sheet.drop(columns="short_reads").head(1))
    options = {"annotation": "data/truth.gtf", "genome": "data/genome.fa.gz"}
    steps = project.run("long", sheet, **options).plan["step"].tolist()
    assert steps == ["discover", "project", "quantify", "modules", "report"]
    assert "G1-main" in Path("long/discovery/isoforms.tsv").read_text()
    assert set(project.run("long", sheet, **options).plan["status"]) == {"reused"}


def test_arrays_on_a_given_catalog(tmp_path):
    reference, random = random_reference(genes=30, seed=4), np.random.RandomState(0)
    cohort, chip = write_cohort(tmp_path, reference, 4, switched=5, seed=1), design_chip(reference, 90)
    for sample, molecules in cohort.molecules.items():
        write_cel(tmp_path / f"{sample}.CEL.gz", chip.hybridise(molecules, random), 90, "binary")
    sheet = pd.read_table(cohort.sheet).drop(columns="short_reads")
    sheet.assign(array=sheet["sample"] + ".CEL.gz").to_csv(cohort.sheet, sep="\t", index=False)
    with pytest.raises(InputError, match="need isoforms"):
        run(cohort.sheet, tmp_path / "out", probes=chip.write_probes(tmp_path))
    found = run(cohort.sheet, tmp_path / "out", isoforms=cohort.catalog, probes=chip.write_probes(tmp_path))
    table = found.results["array_paths"].table
    assert len(set(table["gene_id"][table["changing"]]) & set(cohort.switches)) >= 3 and found.report.exists()


def sheet_of(short=6, long=0, array=0, **columns):
    names = [f"s{i}" for i in range(max(short, long, array))]
    sizes = dict(zip(FILE_COLUMNS, (long, short, array, 0), strict=True))
    table = pd.DataFrame({name: list(cells) for name, cells in columns.items()}, names)
    return Sheet(Path("sheet.tsv"), table, {column: dict.fromkeys(names[:n], ()) for column, n in sizes.items()})


@pytest.mark.parametrize(
    ("columns", "compared"),
    [
        ({"condition": "aaabbb", "tissue": "xyxyxy"}, "condition"),
        ({"genotype": "aaabbb", "sex": "FMFMFM", "accession": "uvwxyz"}, "genotype"),
        ({"condition": "aaaaaa", "batch": "111222"}, None),
        ({}, None),
        ({"genotype": "aaabbb", "diet": "xyxyxy"}, "'genotype' or 'diet'"),
        ({"condition": "aaabbb", "treatment": "xyxyxy"}, "'condition' or 'treatment'"),
        ({"dose": "001248"}, "'dose'"),
    ],
)
def test_only_an_obvious_condition_is_taken(columns, compared):
    if compared and "'" in compared:
        with pytest.raises(InputError, match=f"{compared}.*--compare"):
            choose(sheet_of(**columns), None, True, {})
    else:
        assert choose(sheet_of(**columns), None, True, {}).compare == compared


@pytest.mark.parametrize(
    ("sheet", "options", "tests", "note"),
    [
        (
            sheet_of(long=2, group="ababab"),
            {},
            "short_isoform short_dsr",
            "long reads are not tested: they have no rep",
        ),
        (sheet_of(long=3, group="aaabbb"), {}, "short_isoform short_dsr", "all of one group"),
        (sheet_of(0, 2, group="ab"), {}, "long_isoform", "no replicates"),
        (
            sheet_of(0, 4, 6, group="ababab", sex="FFMMFF"),
            {},
            "array_paths long_isoform long_ends",
            "Not adjusted for: sex",
        ),
        (sheet_of(60, group="ab" * 30), {}, "short_isoform short_dsr short_het", "b - a"),
        (
            sheet_of(group="ababab"),
            {"method": "DPSI,dsr", "fdr": 0.1, "reference": "b"},
            "short_dpsi short_dsr",
            "a - b",
        ),
    ],
)
def test_methods_suit_the_platform_and_the_design(sheet, options, tests, note, caplog):
    chosen = choose(sheet, None, True, options)
    assert [test.name for test in chosen.tests] == tests.split() and note in " ".join(chosen.notes + caplog.messages)


@pytest.mark.parametrize(("long", "reason"), [(2, "they have no replicates"), (3, "effects of")])
def test_a_covariate_that_the_long_reads_cannot_support_spares_the_short_reads(caplog, long, reason):
    chosen = choose(sheet_of(long=long, group="ababab", sex="FMFFMM"), None, True, {"covariates": "sex"})
    said = " ".join(chosen.notes + caplog.messages)
    assert [test.name for test in chosen.tests] == ["short_isoform", "short_dsr"]
    assert "long reads are not tested" in said and reason in said and "Drop" not in said


def test_the_test_of_ends_is_skipped_where_no_gene_has_several(project):
    lines = Path("data/truth.gtf").read_text().splitlines(keepends=True)
    Path("data/pair.gtf").write_text("".join(line for line in lines if '"G1-main"' in line or '"G1-cassette"' in line))
    sheet = edited_sheet("pair", lambda sheet: sheet.drop(columns="short_reads").iloc[1:5])
    for status in "done", "reused":
        analysis = project.run("pair", sheet, isoforms="data/pair.gtf")
        assert list(analysis.results) == ["long_isoform"] and set(analysis.plan["status"]) == {status, "skipped"}
    assert "Read lengths" in analysis.report.read_text()


def test_peaks_are_checked_and_passed_to_discovery(project):
    Path("data/peaks.bed").write_text("chr1\t800\t810\t.\t0\t+\n")
    assert project.run("whole", tss_peaks="data/peaks.bed", dry_run=True).plan["status"][0] == "planned"
    with pytest.raises(InputError, match="discovers nothing"):
        project.run("peaks", polya_peaks="data/peaks.bed", isoforms="data/truth.gtf")


def test_the_choice_of_tags_is_checked_and_passed_to_discovery(project):
    plan = project.run("whole", umi_tag="none", dry_run=True).plan.set_index("step")
    assert plan.at["discover", "status"] == "planned" and "coupled" not in plan.at["modules", "description"]
    with pytest.raises(InputError, match="two characters"):
        project.run("tags", cell_tag="long", dry_run=True)
    with pytest.raises(InputError, match="discovers nothing"):
        project.run("tags", umi_tag="none", isoforms="data/truth.gtf")


def test_designs_that_cannot_answer(caplog):
    sheet = sheet_of(condition="aaabbb", batch="111222", sex="FMFMFM")
    choose(sheet, None, True, {})
    assert "'batch' is confounded with 'condition'" in caplog.text
    for catalog, options, message in [
        (True, {"covariates": "batch"}, "confounded"),
        (True, {"covariates": "sex", "method": "het"}, "cannot adjust"),
        (False, {"method": "isoform"}, "without a catalog"),
    ]:
        with pytest.raises(InputError, match=message):
            choose(sheet, None, catalog, options)


def test_a_dataframe_serves_as_the_sheet_and_options_are_checked(project):
    sheet = pd.read_table("data/samples.tsv").drop(columns="long_reads")
    sheet["short_reads"] = "data/" + sheet["short_reads"]
    with pytest.raises(InputError, match="fdr must be"):
        project.run("framed", sheet, fdr=5)
    project.run("framed", sheet, test=False)
    assert set(project.run("framed", sheet, test=False).plan["status"]) == {"reused"}
    assert set(project.run("framed", sheet[:-1], test=False, dry_run=True).plan["status"]) == {"planned"}
