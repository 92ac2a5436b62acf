"""What a new user gets wrong: each mistake ends in one message, or in Python is no mistake at all."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

import pytest

from lrsplice import api
from lrsplice.runtime.options import one_or_many

NETWORK = "--interactions gone.txt --pathways gone.gmt"
MISTAKES = {
    "dicover": "Did you mean 'discover'?",
    "example -o data/samples.tsv": "is a file",
    "demo -o data/samples.tsv": "is a file",
    "run gone.tsv -o out": "gone.tsv does not exist",
    "run data/samples.tsv -o out": "need --genome",
    "run data/samples.tsv --genome data/genome.fa --compare sex -o out": "no column 'sex'",
    "run data/samples.tsv --fdr nan -o out": "not a valid number",
    "discover gone.fastq --genome data/genome.fa -o out": "gone.fastq does not exist",
    "discover data/control1.bam --genome data/genome.fa -o out": "holds short reads",
    "explain all/study G1": "Give a folder that `lrsplice discover` wrote.",
    "explain all G1": "such as all/discovery.",
    "compare gone.gtf --reference data/truth.gtf -o out": "gone.gtf",
    "compare data/truth.gtf --names a,b --reference data/truth.gtf -o out": "--names needs",
    "validate data/truth.gtf data/control1.fastq.gz -o out": "not aligned",
    "project data/truth.gtf --events SE -o out": "Choose from: lsv, path",
    "quantify data/samples.tsv -o out": "Give --isoforms",
    "test all --compare condition -o out.tsv": "such as all/study.",
    "test all/study --compare sex -o out.tsv": "no column 'sex'. Choose from: condition.",
    "test all/study --compare condition --method dsr --events path -o out.tsv": "dsr takes --events",
    "reproducibility all/discovery --compare condition -o out.tsv": "is not a study",
    "concord usage.tsv data/samples.tsv -o out": "is not a result table",
    "concord usage.tsv usage.tsv --names a -o out": "--names needs",
    "primers all/study --event nothing -o out": "has no event nothing",
    "modules all/study --by sex -o out": "no column 'sex'",
    "motifs all/discovery usage.tsv -o out": "is not a study",
    f"network all/study usage.tsv {NETWORK} -o out": "does not exist",
    "plot heatmap usage.tsv --colour sex -o out.png": "no column 'sex'",
    "plot volcano all/study -o out.png": "needs a result",
    "export all/study --compare sex -o out": "no column sex",
    "import all/study -o out.tsv": "no table that can be imported",
    "view data": "nothing to view",
}


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """Made from plain strings, with one file where a list may stand."""
    folder = tmp_path_factory.mktemp("mistakes")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        reads = {name: f"data/{name}.fastq.gz" for name in api.example("data")["sample"]}
        guides = {"short": "data/control1.bam", "scans": "scans", "annotation": "data/truth.gtf", "index": "index.mmi"}
        api.discover(reads, "data/genome.fa", "all/discovery", report=False, **guides)
        catalog = {"isoforms": "all/discovery/isoforms.gtf", "long_counts": "all/discovery"}
        api.quantify("data/samples.tsv", "all/study", genome="data/genome.fa", scans="scans", **catalog)
        api.test("all/study", "condition", "usage.tsv")
    return folder


@pytest.mark.parametrize(("line", "message"), MISTAKES.items(), ids=list(MISTAKES))
def test_a_mistake_gets_one_message_and_no_output(line, message, prepared, cli, monkeypatch):
    monkeypatch.chdir(prepared)
    outcome = cli(*shlex.split(line))
    assert outcome.exit_code in (1, 2) and outcome.stderr.count("Error: ") == 1
    assert message in outcome.stderr.splitlines()[-1]
    assert list(prepared.glob("out*")) == []


def test_functions_take_strings_and_one_file_for_a_list(prepared, tmp_path, monkeypatch):
    monkeypatch.chdir(prepared)
    truth, out = "data/truth.gtf", str(tmp_path)
    assert api.compare(truth, truth).accuracy["f1"].tolist() == [1, 1]
    assert set(api.explain("all/discovery", truth, f"{out}/why.tsv")["verdict"]) == {"reported"}
    files = {"genome": "data/genome.fa", "annotation": truth, "scans": "scans"}
    assert api.validate(truth, "data/control1.bam", f"{out}/checked", **files).summary["junctions"]["supported"] > 60
    assert set(api.project(truth, f"{out}/events", events="lsv").events["kind"]) == {"lsv"}
    assert set(api.export("all/study", f"{out}/exported", to="star")["tool"]) == {"star"}
    assert api.modules("all/study", "usage.tsv", coupling=False).summary["changing"].sum() == 1


def test_an_opened_study_stands_for_its_folder(prepared, tmp_path):
    study = api.Study(prepared / "all/study")
    assert api.test(study, "condition", tmp_path / "usage.tsv").info["study"] == str(study.path)
    assert (tmp_path / "usage.tsv").read_text() == (prepared / "usage.tsv").read_text()


def test_primers_take_a_result_of_the_default_method(prepared):
    switch = api.read_result(prepared / "usage.tsv").switches.iloc[0]
    assays = api.primers(prepared / "usage.tsv", genome=prepared / "data/genome.fa", assays=1)
    sizes = assays.bands.set_index("isoform")["size"]
    assert assays.primers["target"].tolist() == [switch["events"]]
    assert sizes[switch["isoform_down"]] - sizes[switch["isoform_up"]] == 102  # the planted exon


def test_only_parameters_that_take_several_are_listed():
    @one_or_many
    def called(one: str, many: Sequence[Path | str] = (), named: Mapping[str, Sequence[Path]] | None = None, **rest):
        return one, many, named, rest

    assert called("ab", "cd", {"x": Path("e"), "y": ["f"]}, z="g") == (
        "ab",
        ["cd"],
        {"x": [Path("e")], "y": ["f"]},
        {"z": "g"},
    )
    assert called("ab", many=("c", "d")) == ("ab", ("c", "d"), None, {})
