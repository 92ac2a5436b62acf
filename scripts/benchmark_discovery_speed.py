"""Time and memory of discovery, beside StringTie's. Run it on an idle machine with two cores.

python scripts/benchmark_discovery_speed.py WORK
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pysam
from discovery_sets import CHR20, SHARED, SIRV

R9 = SHARED / "data/long-sim/r9-cdna/reads.bam"
DEEP_CONTIG, DEEP_COPIES = "SIRV6", 19


def measure(name: str, *command: object) -> tuple[float, float]:
    """Prints a table row, and returns CPU and wall seconds."""
    began = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{name} failed")
    cpu, wall = usage.ru_utime + usage.ru_stime, time.perf_counter() - began
    print(f"| {name} | {cpu:.1f} | {wall:.1f} | {usage.ru_maxrss / 1024:.0f} |", flush=True)
    return cpu, wall


def tiled(source: Path, target: Path, copies: int) -> Path:
    if not target.exists():
        subprocess.run([sys.executable, "-B", SHARED / "bench/tile.py", source, target, str(copies)], check=True)
    return target


def deep_locus(target: Path) -> Path:
    """The deepest SIRV locus, with each read repeated under new names until there are a million."""
    if not target.exists():
        with pysam.AlignmentFile(SIRV / "reads.bam") as source, pysam.AlignmentFile(target, "wb0", source) as out:
            for record in source.fetch(DEEP_CONTIG):
                name = record.query_name
                for copy in range(DEEP_COPIES):
                    record.query_name = f"{name}_{copy}"
                    out.write(record)
        pysam.index(str(target))
    return target


def main(work: Path) -> None:
    def ours(name: str, reads: Path, genome: Path, threads: int = 1) -> tuple[float, float]:
        options = "--genome", genome, "--no-report", "-t", threads, "-o", work / "out"
        return measure(name, "lrsplice", "discover", reads, *options)

    work.mkdir(parents=True, exist_ok=True)
    reads, genome = tiled(R9, work / "x10.bam", 10), tiled(CHR20 / "genome.fa.gz", work / "x10.fa", 10)
    print("| Run | CPU s | Wall s | MB per process |\n|---|---|---|---|")
    ours("r9-cdna", tiled(R9, work / "x1.bam", 1), genome)
    peer, _ = measure("r9-cdna ten times, StringTie", "stringtie", "-L", reads, "-o", work / "stringtie.gtf")
    cpu, alone = ours("r9-cdna ten times", reads, genome)
    _, together = ours("r9-cdna ten times, two workers", reads, genome, 2)
    ours("sirv-ont", SIRV / "reads.bam", SIRV / "genome.fa")
    ours("one deep locus", deep_locus(work / "deep.bam"), SIRV / "genome.fa")
    deep = json.loads((work / "out/summary.json").read_text())
    print(f"\nCPU time is {cpu / peer:.2f} of StringTie's. Two workers are {alone / together:.2f} times as fast.")
    print(f"The deep locus has {deep['total_reads']:,} reads and gives {deep['isoforms']} isoforms.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
