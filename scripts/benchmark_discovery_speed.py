"""Time and memory of discovery, beside StringTie's. Run it on an idle machine with two cores.

    python scripts/benchmark_discovery_speed.py WORK [SET...]

The small real sets are repeated on renamed contigs, so that start-up does not decide the ratio. Inputs are made once.
"""

import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pysam
from discovery_sets import CHR20, SHARED, SIRV

REAL = SHARED / "data/long-real"
# Name: the folder of its reads, its genome, and the number of copies.
TILED = {
    "r9-cdna": (SHARED / "data/long-sim/r9-cdna", CHR20 / "genome.fa.gz", 5),
    "arabidopsis-drna": (REAL / "arabidopsis-drna", REAL / "arabidopsis-drna/genome.fa.gz", 50),
    "arabidopsis-ont": (REAL / "arabidopsis-ont", REAL / "arabidopsis-ont/genome.fa.gz", 80),
}
REPEATS = 3  # of each program in turn; the median is reported
DEEP_CONTIG, DEEP_COPIES = "SIRV6", 19
SETS = [*TILED, "chr21-structures", "deep-locus", "chained", "chains"]


class Usage(NamedTuple):
    cpu: float
    elapsed: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.cpu:.1f} CPU s, {self.elapsed:.1f} s elapsed, {self.megabytes:.0f} MB"


def measure(*command: object) -> Usage:
    began = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {' '.join(map(str, command))}")
    return Usage(usage.ru_utime + usage.ru_stime, time.perf_counter() - began, usage.ru_maxrss / 1024)


def discover(reads: list[Path], genome: Path, out: Path, threads: int = 1) -> Usage:
    return measure("lrsplice", "discover", *reads, "--genome", genome, "--no-report", "-t", threads, "-o", out)


def run_script(script: str, *arguments: object, folder: Path | None = None) -> None:
    subprocess.run([sys.executable, "-B", SHARED / script, *map(str, arguments)], check=True, cwd=folder)


def merged(files: list[Path], target: Path) -> Path:
    if not target.exists():
        pysam.merge("-o", str(target), *map(str, files))
        pysam.index(str(target))
    return target


def beside_stringtie(name: str, folder: Path) -> None:
    genome = folder / "genome.fa"
    if name in TILED:
        source, source_genome, copies = TILED[name]
        reads = [pooled := folder / "tiled.bam"]
        if not Path(f"{pooled}.bai").exists():
            run_script("bench/tile.py", source_genome, genome, copies)
            run_script("bench/tile.py", merged(sorted(source.glob("*.bam")), folder / "merged.bam"), pooled, copies)
    else:
        if not genome.exists():
            run_script("bench/reads_from_bed.py", REAL / name, folder)
        reads = sorted(folder.glob("D*.bam"))
        pooled = merged(reads, folder / "merged.bam")
    peer_command = "stringtie", "-L", pooled, "-o", folder / "peer.gtf"
    runs = [(measure(*peer_command), discover(reads, genome, folder / "out")) for _ in range(REPEATS)]
    peer, ours = (sorted(own)[REPEATS // 2] for own in zip(*runs, strict=True))
    print(f"{name}, {_summary(folder / 'out')}: {ours}. StringTie: {peer}. Ratio {ours.cpu / peer.cpu:.2f}.")


def deep_locus(folder: Path) -> None:
    """The deepest SIRV locus, with each read repeated under new names until there are a million."""
    reads = folder / "deep.bam"
    if not Path(f"{reads}.bai").exists():
        with pysam.AlignmentFile(SIRV / "reads.bam") as source, pysam.AlignmentFile(reads, "wb", source) as out:
            for record in source.fetch(DEEP_CONTIG):
                name = record.query_name
                for copy in range(DEEP_COPIES):
                    record.query_name = f"{name}_{copy}"
                    out.write(record)
        pysam.index(str(reads))
    usage = discover([reads], SIRV / "genome.fa", folder / "out")
    print(f"deep-locus, {_summary(folder / 'out')}: {usage}.")


def chained(folder: Path) -> None:
    """A chromosome whose genes are all joined by genomic reads and by stray spliced ones."""
    for genes in (300, 3000):
        inputs = folder / f"both_{genes}"
        if not inputs.exists():
            run_script("cases/shapes/scale.py", "both", genes, folder=folder)
        for threads in (1, 2):
            usage = discover([inputs / "r.bam"], inputs / "g.fa", inputs / f"out{threads}", threads)
            print(f"chained, {genes} genes, {threads} workers, {_summary(inputs / f'out{threads}')}: {usage}.")
        for name in ("isoforms.gtf", "counts.tsv"):
            if (inputs / "out1" / name).read_bytes() != (inputs / "out2" / name).read_bytes():
                raise SystemExit(f"{name} depends on the number of workers.")


def chains(folder: Path) -> None:
    """One gene with three sets of mutually exclusive exons, as in Dscam."""
    for reads in (3000, 30_000):
        inputs = folder / f"dscam_{reads}"
        if not inputs.exists():
            run_script("cases/shapes/scale.py", "dscam", reads, folder=folder)
        usage = discover([inputs / "r.bam"], inputs / "g.fa", inputs / "out")
        print(f"chains, {_summary(inputs / 'out')}: {usage}.")


def _summary(out: Path) -> str:
    summary = json.loads((out / "summary.json").read_text())
    return f"{summary['total_reads']:,} reads, {summary['isoforms']:,} isoforms"


def main(work: Path, names: list[str]) -> None:
    for name in names or SETS:
        folder = work.resolve() / name
        folder.mkdir(parents=True, exist_ok=True)
        shapes = {"deep-locus": deep_locus, "chained": chained, "chains": chains}
        shapes.get(name, partial(beside_stringtie, name))(folder)
        sys.stdout.flush()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
