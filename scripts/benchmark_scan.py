"""The cost of a scan against a bare pysam loop over CIGARs, and its peak memory as the reads grow.

python scripts/benchmark_scan.py COHORT [BAM...]

COHORT is a folder that ../shared/bench/simulate_cohort.py wrote. Further BAM files are only timed.
"""

import argparse
import re
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pysam

from lrsplice.shortreads.alignments import scan_alignments

MERGED = 1, 4, 12  # samples
REPEATS = 3


def bare_loop(path: Path) -> int:
    with pysam.AlignmentFile(str(path)) as file:
        records = 0
        for record in file:
            record.cigartuples  # noqa: B018
            records += 1
    return records


def cpu_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(REPEATS):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def compare(path: Path, scan: Path) -> None:
    bare, ours = cpu_seconds(lambda: bare_loop(path)), cpu_seconds(lambda: scan_alignments(path, scan, ""))
    size = scan.stat().st_size / path.stat().st_size
    print(f"{path.name}: {bare_loop(path):,} records, loop {bare:.3f} s, scan {ours:.3f} s, ratio {ours / bare:.2f}, "
          f"size {size:.1%} of the BAM")  # fmt: skip


def peak_megabytes(path: Path, scan: Path) -> float:
    scan_alignments(path, scan, "")
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohort", type=Path)
    parser.add_argument("bams", type=Path, nargs="*")
    args = parser.parse_args()
    samples = sorted(args.cohort.glob("*.bam"))
    with tempfile.TemporaryDirectory() as folder:
        scan, merged = Path(folder, "scan"), Path(folder, "merged.bam")
        for path in samples[0], *args.bams:
            compare(path, scan)
        for count in MERGED:
            pysam.merge("-f", "-u", "--no-PG", str(merged), *map(str, samples[:count]))
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                peak = pool.submit(peak_megabytes, merged, scan).result()
            print(f"{count} samples merged: peak {peak:.0f} MB, scan {scan.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
