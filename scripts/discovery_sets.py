"""Read sets with known isoforms that discovery was not tuned on. Each is made once, in a work folder.

    python scripts/discovery_sets.py WORK [SET...]

Needs samtools and minimap2, and the simulator in ../shared/bench.
"""

import gzip
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

SHARED = Path(__file__).resolve().parents[2] / "shared"
CHR20, SIRV = SHARED / "data/human-chr20", SHARED / "data/long-real/sirv-ont"
sys.dont_write_bytecode = True
sys.path.append(str(SHARED / "bench"))

# Name: protocol, changes to it, reads, seed, and the end of the stretch of chr20 whose genes are expressed.
SIMULATED = {
    "r9-seed11": ("r9-cdna", {}, 20_000, 11, 36_000_000),
    "hifi-seed14": ("hifi", {}, 15_000, 14, 36_000_000),
    "trimmed-tails": ("r10-cdna", {"primers": False, "tail": (0, 1)}, 15_000, 12, 36_000_000),
    "degraded": ("direct-rna", {"reach": 700, "lost_3p": 0.2}, 20_000, 13, 36_000_000),
    "depth-1x": ("r9-cdna", {}, 4_500, 15, 5_000_000),
    "depth-10x": ("r9-cdna", {}, 45_000, 15, 5_000_000),
}
SUBSAMPLED = {f"sirv-5%-seed{seed}": seed for seed in (1, 2, 3)}
NAMES = [*SIMULATED, *SUBSAMPLED]


def make_set(name: str, work: Path) -> Path:
    """The set's folder: reads.bam, truth.gtf and, for simulations, truth.tsv."""
    folder, draft = work / name, work / f"{name}.draft"
    if not folder.exists():
        draft.mkdir(parents=True, exist_ok=True)
        (simulate if name in SIMULATED else subsample)(name, draft)
        draft.rename(folder)
    return folder


def simulate(name: str, folder: Path) -> None:
    import simulate_long

    base, changes, reads, seed, end = SIMULATED[name]
    protocol = replace(simulate_long.PROTOCOLS[base], **changes)
    with gzip.open(CHR20 / "annotation.gtf.gz", "rt") as lines:
        rows = [(line, line.split("\t")) for line in lines if line[0] != "#"]
    beyond = {fields[8].split(";")[0] for _, fields in rows if int(fields[4]) > end}
    (folder / "genes.gtf").write_text("".join(line for line, fields in rows if fields[8].split(";")[0] not in beyond))
    simulate_long.simulate(CHR20 / "genome.fa.gz", folder / "genes.gtf", protocol, reads, seed, folder)
    simulate_long.align(CHR20 / "genome.fa.gz", protocol.preset, folder)


def subsample(name: str, folder: Path) -> None:
    shutil.copyfile(SIRV / "truth.gtf", folder / "truth.gtf")
    command = ["samtools", "view", "-s", f"{SUBSAMPLED[name]}.05", "-o", folder / "reads.bam", SIRV / "reads.bam"]
    subprocess.run(command, check=True)
    subprocess.run(["samtools", "index", folder / "reads.bam"], check=True)


if __name__ == "__main__":
    for wanted in sys.argv[2:] or NAMES:
        print(make_set(wanted, Path(sys.argv[1])))
