import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from html import unescape
from itertools import pairwise

import numpy as np
import pandas as pd
import pysam
import pytest
from simulator import CDNA, long_reads, random_reference, write_long_bam

from lrsplice import api
from lrsplice.discover.report_charts import still_seen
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
        *("What was found", "What looks wrong", "Switches", "Comparisons", "Long reads", "Isoforms", "Validation"),
        *("Samples", "Library bias", "Methods"),
    ]
    pictures = re.findall(r'<img src="data:image/png;base64,[^"]+" alt="(.*?)"', page)
    assert pictures == ["Switch 1", "Effect and evidence", "Effect and evidence", "How the samples relate"]
    found, result = json.loads((run_folder / "discovery/summary.json").read_text()), run_folder / "results/isoform.tsv"
    assert f"{found['isoforms']} isoforms in {found['genes']} genes" in text and "min_confidence=0.5" in text
    assert read_result(result).switches["sentence"][0] in text.partition("What looks wrong")[0]
    assert 'href="#switch-1"' in page
    assert set(re.findall('href="#(.*?)"', page)) <= set(re.findall(' id="(.*?)"', page))


def test_a_result_without_isoforms_leads_with_its_junction(run_folder, tmp_path):
    result = read_result(run_folder / "results/dsr.tsv")
    result.switches, best = result.switches[:0], result.table.iloc[0]
    before, after = (best[f"psi_{level}"] for level in result.info["levels"])
    lead = words(api.write_report(tmp_path / "r.html", results=[result])).partition("What looks wrong")[0]
    assert f"{'rises' if after > before else 'falls'} from {before:.0%} in" in lead and f"to {after:.0%} in" in lead
    assert f"{best.contig}:{best.start:,}–{best.end:,}" in lead


@pytest.mark.parametrize("strand", "+-")
def test_what_is_shown_of_the_reads_is_what_they_hold(tmp_path, strand):
    """Of 100 reads without errors or tails, 30 lack the first half of the first exon."""
    reference = random_reference(genes=6, seed=5)
    transcript = next(t for t in reference.transcripts if t.strand == strand and len(t.exons) > 2)
    genome, exons = reference.write_genome(tmp_path / "genome.fa"), list(transcript.exons)
    side = 0 if strand == "+" else -1
    start, end = exons[side]
    lost = (end - start) // 2
    exons[side] = (start + lost, end) if strand == "+" else (start, end - lost)
    lines = [f"@SQ\tSN:{name}\tLN:{length}" for name, length in genome.lengths.items()]
    for i, own in enumerate([transcript.exons] * 70 + [exons] * 30):
        sites = [site for exon in own for site in exon]
        cigar = "".join(f"{b - a}{'MN'[n % 2]}" for n, (a, b) in enumerate(pairwise(sites)))
        bases = b"".join(genome.fetch(transcript.contig, *exon) for exon in own).decode()
        cells = f"r{i}", 16 * (strand == "-"), transcript.contig, sites[0] + 1, 60, cigar, "*", 0, 0, bases, "*"
        lines.append("\t".join(map(str, cells)))
    (tmp_path / "s.sam").write_text("\n".join(lines) + "\n")
    pysam.sort("-o", str(tmp_path / "s.bam"), str(tmp_path / "s.sam"))
    known = replace(reference, transcripts=[transcript]).write_gtf(tmp_path / "a.gtf")
    found = api.discover([tmp_path / "s.bam"], genome.path, tmp_path / "out", annotation=known, known_only=True)
    stats = found.read_stats["s"]
    assert stats["bases"].item() == 100 * transcript.length - 30 * lost and stats["length"].sum() == 100
    assert stats["errors"].item() == stats["with_tail"].item() == 0
    expected = [70 if point / 100 * transcript.length < lost else 100 for point in stats["coverage"].index]
    assert stats["coverage"].tolist() == expected and expected[0] == 70


def test_a_search_for_outliers_that_finds_none_is_no_failure(run_folder, tmp_path):
    result = api.test(run_folder / "study", method="outlier")
    result.table = result.table[:0]
    text = words(api.write_report(tmp_path / "r.html", results={"outlier": result}))
    assert "No sample stands out" in text and "Nothing could be tested" not in text


def test_saturation_is_what_thinning_the_reads_gives():
    random = np.random.default_rng(0)
    reads, depths = random.geometric(0.1, 20_000), np.array([0, 0.1, 0.5, 1])
    thinned = [(random.binomial(reads, depth) >= 2).sum() for depth in depths]
    assert still_seen(reads, depths) == pytest.approx(thinned, rel=0.03)


def test_small_amplicon_samples_draw_no_warning(tmp_path, caplog):
    reference = random_reference(genes=1, seed=5)
    for i in range(5):
        reads = long_reads(reference, {reference.transcripts[0].id: 100}, CDNA, seed=i)
        write_long_bam(tmp_path / f"s{i}.bam", reference, reads)
    api.discover(sorted(tmp_path.glob("*.bam")), reference.write_genome(tmp_path / "g.fa").path, tmp_path / "out")
    assert not caplog.messages and "None of the report's checks" in words(tmp_path / "out/report.html")


def test_it_holds_no_script_and_no_outside_address(run_folder):
    page = (run_folder / "report.html").read_text()
    assert "<script" not in page and "<b>" not in page and "&lt;script&gt;alert(1)" in page
    assert all(target.startswith(("#", "data:")) for target in re.findall(r'(?:src|href)="([^"]*)"', page))


def test_problems_are_named_and_many_samples_do_not_swell_it(run_folder, tmp_path):
    folder = shutil.copytree(run_folder / "discovery", tmp_path / "found")
    (folder / "read_stats.tsv").unlink()  # as the first release wrote it
    summary = json.loads((folder / "summary.json").read_text())
    usual = summary["samples"]["a3"]
    summary["samples"] = {f"s{i}": usual for i in range(3000)}
    summary["samples"]["foreign"] = usual | {"reads": {"assigned": 100, "unmapped": 200}}
    summary["samples"]["degraded"] = usual | {"mean_reach": 400}
    summary["samples"]["cells"] = usual | {"reads": {"assigned": 100, "umi_duplicate": 900}}
    (folder / "summary.json").write_text(json.dumps(summary))
    report = api.write_report(tmp_path / "r.html", discovery=folder, warnings=[f"note {i}" for i in range(10)])
    text = words(report)
    assert "do not align in foreign." in text and "5′ end in degraded." in text and "note 9" in text
    assert "fit an isoform in" not in text and "Poly(A) tail seen" not in text
    assert "The first 48 of 3,003 rows" in text and report.stat().st_size < 200_000


def test_a_large_result_alone_gives_a_small_report(run_folder, tmp_path):
    result = read_result(run_folder / "results/dsr.tsv")
    result.table = pd.concat([result.table] * 5000, ignore_index=True)
    report = api.write_report(tmp_path / "r.html", results={"many": result})
    assert f"{result.table.changing.sum():,} that change" in words(report) and report.stat().st_size < 300_000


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
