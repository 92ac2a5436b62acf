"""Time and memory of `run` at one and ten times the usual size, and of resuming it.

python scripts/benchmark_run.py GENOME COHORT WORK [--shared ../shared]

GENOME is the plain chr20, and COHORT a folder of bench/simulate_cohort.py. The small run has r9-cdna's aligned long
reads and 2 of the cohort's samples. The large one has 20 samples, and 10 copies of the long reads, each on its own copy
of the genome; the short reads lie on the first.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pysam

from lrsplice.io.annotation import read_transcripts


def tiled(shared: Path, source: Path, target: Path, copies: int) -> Path:
    if not Path(f"{target}.{'bai' if target.suffix == '.bam' else 'fai'}").exists():
        subprocess.run([sys.executable, "-B", shared / "bench/tile.py", source, target, str(copies)], check=True)
    return target


def on_first_copy(source: Path, target: Path) -> Path:
    if not target.exists():
        with pysam.AlignmentFile(str(source)) as bam:
            (header := target.with_suffix(".sam")).write_text(re.sub(r"(\tSN:\S+)", r"\1_1", str(bam.header)))
        with target.open("wb") as out:
            subprocess.run(["samtools", "reheader", "-P", header, source], stdout=out, check=True)
    return target


def prepare(arguments: argparse.Namespace, copies: int) -> list[str | Path]:
    work, shared = arguments.work.resolve(), arguments.shared
    genome = tiled(shared, arguments.genome, work / f"genome{copies}.fa", copies)
    reads = tiled(shared, shared / "data/long-sim/r9-cdna/reads.bam", work / f"long{copies}.bam", copies)
    sheet = pd.read_table(arguments.cohort / "samples.tsv").groupby("condition").head(copies)
    sheet["short_reads"] = [on_first_copy(arguments.cohort / name, work / name) for name in sheet["short_reads"]]
    sheet["long_reads"] = [reads] + [None] * (len(sheet) - 1)
    sheet.to_csv(work / f"samples{copies}.tsv", sep="\t", index=False)
    return ["run", work / f"samples{copies}.tsv", "--genome", genome, "-o", work / f"out{copies}"]


def measure(label: str, words: list[str | Path], threads: int) -> None:
    """Memory is that of the largest process."""
    command = [Path(sys.executable).with_name("lrsplice"), *words, "--threads", str(threads)]
    start, marks = time.monotonic(), []
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    lines = []
    for line in process.stderr or ():
        lines.append(line)
        if line.startswith(("Plan:", "Step ")):
            name = "check" if line.startswith("Plan:") else line.split()[2].strip("()")
            marks.append((name, time.monotonic() - start))
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("".join(lines))
    wall = time.monotonic() - start
    steps = (
        pd.Series([0, *(at for _, at in marks), wall]).diff()[1:].groupby([*(n for n, _ in marks), "exit"], sort=False)
    )
    shown = ", ".join(f"{name} {seconds:.0f}" for name, seconds in steps.sum().items())
    cpu = usage.ru_utime + usage.ru_stime
    print(f"{label}: {cpu:.0f} CPU s, {wall:.0f} s ({shown}), {usage.ru_maxrss / 1024:.0f} MB", flush=True)


def judge_validation(out: Path, truth: Path) -> None:
    """Would the catalog be better without the contradicted isoforms?"""
    true = {t.introns for t in read_transcripts(truth)}
    verdicts = pd.read_table(out / "validation/isoforms.tsv").set_index("transcript_id")["verdict"]
    found = [t for t in read_transcripts(out / "discovery/isoforms.gtf") if t.introns and t.contig.endswith("_1")]
    dropped = [t for t in found if verdicts[t.id] == "contradicted"]
    real = sum(t.introns in true for t in dropped)
    print(f"  of {len(found)} spliced isoforms, {len(dropped)} are contradicted, and {real} of those are true")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in "genome", "cohort", "work":
        parser.add_argument(name, type=Path)
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    parser.add_argument("--sizes", type=int, nargs="*", default=[1, 10])
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    for copies in arguments.sizes:
        words = prepare(arguments, copies)
        shutil.rmtree(out := Path(words[-1]), ignore_errors=True)
        measure(f"{copies}x", words, arguments.threads)
        print(f"  {sum(path.stat().st_size for path in out.rglob('*')) / 1e6:.0f} MB written")
        judge_validation(out, arguments.shared / "data/long-sim/r9-cdna/truth.gtf")
        measure(f"{copies}x again", words, arguments.threads)
