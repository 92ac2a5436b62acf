import json
import re
import shutil
import subprocess
import sys
from html import unescape

import pandas as pd
import pytest
from simulator import CDNA, long_reads, random_reference, write_long_bam

from lrsplice import api
from lrsplice.store.results import read_result


def words(path):
    return " ".join(unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", path.read_text(), flags=re.S)).split())


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder, reference = tmp_path_factory.mktemp("reads"), random_reference(genes=3, seed=5)
    for i in range(3):
        reads = long_reads(reference, {t.id: 15 for t in reference.transcripts}, CDNA, seed=i)
        write_long_bam(folder / f"s{i}.bam", reference, reads)
    return *sorted(folder.glob("*.bam")), "--genome", reference.write_genome(folder / "genome.fa").path


def test_a_whole_run_has_every_section_and_agrees_with_its_tables(run_folder):
    page, text = (run_folder / "report.html").read_text(), words(run_folder / "report.html")
    assert re.findall("<h2>(.*)</h2>", page) == [
        *("What was found", "What looks wrong", "Reads", "Truncation and priming", "Isoforms", "Validation"),
        *("Samples", "Library bias", "Comparison: isoform", "Comparison: dsa", "Modules", "Methods"),
    ]
    pictures = re.findall(r'<img src="data:image/png;base64,[^"]+" alt="(.*?)"', page)
    assert pictures == ["How the samples relate", "Effect and evidence", "Switch 1", "Effect and evidence"]
    found, result = json.loads((run_folder / "discovery/summary.json").read_text()), run_folder / "results/isoform.tsv"
    assert f"{found['isoforms']} isoforms in {found['genes']} genes" in text
    assert f"In “isoform”, {read_result(result).table.changing.sum()} of" in text
    assert "The clearest switch is in ALPHA" in text and "min_confidence=0.5" in text


def test_it_holds_no_script_and_no_outside_address(run_folder):
    page = (run_folder / "report.html").read_text()
    assert "<script" not in page and "<b>" not in page and "&lt;script&gt;alert(1)" in page
    assert all(target.startswith(("#", "data:")) for target in re.findall(r'(?:src|href)="([^"]*)"', page))


def test_problems_are_named_and_many_samples_do_not_swell_it(run_folder, tmp_path):
    folder = shutil.copytree(run_folder / "discovery", tmp_path / "found")
    summary = json.loads((folder / "summary.json").read_text())
    usual = summary["samples"]["a3"]
    summary["samples"] = {f"s{i}": usual for i in range(3000)}
    summary["samples"]["foreign"] = usual | {"reads": {"assigned": 100, "unmapped": 200}}
    summary["samples"]["degraded"] = usual | {"mean_reach": 400}
    (folder / "summary.json").write_text(json.dumps(summary))
    report = api.write_report(tmp_path / "r.html", discovery=folder, warnings=[f"note {i}" for i in range(10)])
    text = words(report)
    assert "do not align in foreign." in text and "on average in degraded." in text and "note 9" in text
    assert "The first 48 of 3,002 rows" in text and report.stat().st_size < 200_000


def test_a_large_result_alone_gives_a_small_report(run_folder, tmp_path):
    result = read_result(run_folder / "results/dsr.tsv")
    result.table = pd.concat([result.table] * 5000, ignore_index=True)
    report = api.write_report(tmp_path / "r.html", results={"many": result})
    assert f"{result.table.changing.sum():,} of" in words(report) and report.stat().st_size < 300_000


def test_discover_writes_the_same_report_on_any_threads_and_withdraws_it_when_asked(cli, inputs, tmp_path):
    for threads in (1, 2):
        assert cli("discover", *inputs, "-o", tmp_path / f"t{threads}", "-t", threads).exit_code == 0
    assert (tmp_path / "t1/report.html").read_bytes() == (tmp_path / "t2/report.html").read_bytes()
    assert "How the samples relate" in words(tmp_path / "t1/report.html")
    found = api.discover(inputs[:2], inputs[-1], tmp_path / "t1", report=False)
    assert list(found.counts) == ["s0", "s1"] and len(found.isoforms) == found.summary["isoforms"] > 0
    assert not (tmp_path / "t1/report.html").exists()


def test_a_failing_report_leaves_no_outputs(inputs, tmp_path, monkeypatch):
    monkeypatch.setattr("lrsplice.draw.report.Report.html", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        api.discover(inputs[:1], inputs[-1], tmp_path / "out")
    assert not list(tmp_path.glob("out/[!.]*"))


def test_no_report_imports_none_of_its_libraries(inputs, tmp_path):
    program = (
        "import sys; from lrsplice.cli.main import main; main(sys.argv[1:], standalone_mode=False); "
        "print(sorted({'pandas', 'matplotlib', 'jinja2', 'flask'} & set(sys.modules)))"
    )
    command = [sys.executable, "-c", program, "discover", *inputs, "--no-report", "-t", "1", "-o", tmp_path / "out"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip() == "[]"
