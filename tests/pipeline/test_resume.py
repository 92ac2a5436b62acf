"""Runs that are killed, interrupted, short of disk or changed."""

import os
import resource
import shutil
import signal
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest
from processes import alive, forked, wait_for

from lrsplice.runtime.errors import InputError, LrspliceError

STAGES = [
    "scans/.lrsplice-temporary-*",
    "discovery/alignments/control2.bam",
    "discovery/.lrsplice-work/*/files/0.assignments.tsv*",
    *(f"{folder}/.lrsplice-work/staging" for folder in ("validation", "events", "study")),
    "results/.short_dsr.tsv.lrsplice-work",
    "modules/.lrsplice-work",
    ".report.html.lrsplice-work",
]


def reached(out, pattern):
    with suppress(OSError):  # folders come and go
        return any(Path(out).glob(pattern))


def aligning(process, out):
    """The workers, once they are at the alignment."""
    wait_for(lambda: reached(out, "discovery/.lrsplice-work/*/files/*/files/unsorted.sam.gz"))
    return wait_for(psutil.Process(process.pid).children)


def test_kill_9_at_every_stage_ends_in_the_same_results(project):
    for stage in STAGES:
        with forked(lambda: project.run("killed", threads=2)) as process:
            wait_for(lambda: reached("killed", stage) or not process.is_alive())  # noqa: B023
            workers = psutil.Process(process.pid).children()
        assert process.exitcode == -signal.SIGKILL, stage
        wait_for(lambda: not any(alive(worker.pid) for worker in workers), 20)  # noqa: B023
        if stage == STAGES[1]:
            aligned = Path("killed/discovery/alignments/control1.bam").stat().st_mtime_ns
    assert project.run("killed", threads=2).plan["status"].tolist() == ["reused"] * 9 + ["done"]
    assert Path("killed/discovery/alignments/control1.bam").stat().st_mtime_ns == aligned
    assert project.differences("killed") == []


def test_ctrl_c_a_killed_worker_and_a_full_disk_end_in_the_same_results(project):
    def expecting(error, text=None, room=None):
        def attempt():
            signal.signal(signal.SIGINT, signal.default_int_handler)
            if room:
                resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
            with pytest.raises(error, match=text):
                project.run("broken", threads=2)

        return forked(attempt)

    def ends_cleanly(process):
        process.join(120)
        assert process.exitcode == 0 and not list(Path("broken").rglob(".*lrsplice-*"))

    with expecting(KeyboardInterrupt) as process:
        workers = aligning(process, "broken")
        os.kill(process.pid, signal.SIGINT)
        ends_cleanly(process)
    assert workers and not any(alive(worker.pid) for worker in workers)
    with expecting(LrspliceError, "worker was killed") as process:
        while process.is_alive():  # one that is killed while it has no task is simply replaced
            with suppress(psutil.NoSuchProcess, IndexError):
                psutil.Process(process.pid).children()[0].kill()
            process.join(0.02)
        ends_cleanly(process)
    for room in 1000, 100_000:
        with expecting(LrspliceError, "no room", room) as process:
            ends_cleanly(process)
    project.run("broken")
    assert project.differences("broken") == []


def test_a_rerun_repeats_only_what_a_change_affects(project, caplog):
    def redone(**options):
        plan = project.run("changed", "data/changed.tsv", **{"method": "isoform"} | options).plan
        return plan["step"][plan["status"] == "done"].tolist()

    def scan_dates(out):
        return {path.name: path.stat().st_mtime_ns for path in Path(out, "scans").iterdir()}

    shutil.copytree("whole", "changed")
    sheet = pd.read_table("data/samples.tsv").assign(batch=list("abaabb"))
    sheet.to_csv("data/changed.tsv", sep="\t", index=False)
    Path("changed/results/short_dsr.notes").write_text("mine")
    assert redone(covariates="batch") == ["quantify", "test", "test", "modules", "report"]
    assert [path.name for path in Path("changed/results").glob("*dsr*")] == ["short_dsr.notes"]
    assert redone(covariates="batch") == []

    shutil.copy("data/treated3.fastq.gz", "data/moved.fastq.gz")
    sheet.iloc[1:].replace("treated3.fastq.gz", "moved.fastq.gz").to_csv("data/changed.tsv", sep="\t", index=False)
    with caplog.at_level("INFO", "lrsplice"), pytest.MonkeyPatch.context() as patch, pytest.raises(InputError):
        patch.setattr(
            "lrsplice.catalog.validate.validation.read_transcripts", lambda *_, **__: project.run("x", "none.tsv")
        )
        redone()
    assert "Reusing the alignments of 4" in caplog.text and scan_dates("changed") == scan_dates("whole")
    assert len(list(Path("changed/discovery/alignments").glob("*.bam"))) == 5
    # The run failed after discovery, and nothing of the earlier catalog lies beside the new one.
    assert sorted(os.listdir("changed")) == ["discovery", "lrsplice-run.json", "results", "scans"]
    assert os.listdir("changed/results") == ["short_dsr.notes"]


def test_a_renamed_project_is_neither_aligned_nor_scanned_again(project, caplog, tmp_path):
    def run_in(folder):
        project.run(folder / "out", folder / "data/two.tsv", genome=folder / "data/genome.fa", test=False)

    shutil.copytree("data", tmp_path / "old/data")
    pd.read_table("data/samples.tsv")[:2].to_csv(tmp_path / "old/data/two.tsv", sep="\t", index=False)
    run_in(tmp_path / "old")
    caplog.clear()
    with caplog.at_level("INFO", "lrsplice"):
        run_in((tmp_path / "old").rename(tmp_path / "new"))
    assert "Building the alignment index" not in caplog.text and len(os.listdir(tmp_path / "new/out/scans")) == 2
