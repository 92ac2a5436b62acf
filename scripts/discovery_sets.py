"""Read sets with known isoforms that discovery was not tuned on. Each is made once, in a work folder.

    python scripts/discovery_sets.py WORK [SET...]

Needs samtools and minimap2, and the simulator in ../shared/bench.
"""

import gzip
import shutil
import subprocess
import sys
from bisect import bisect
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

import pysam

from lrsplice.io.annotation import read_transcripts, write_gtf
from lrsplice.model.transcript import Transcript, by_gene, merge_intervals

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
COMPACT = {"compact-r9": ("r9-cdna", 21), "compact-rna": ("direct-rna", 22)}  # name: protocol and seed
GAP_ENDS, LONGER_UTR = 38, 250
SUBSAMPLED = {f"sirv-5%-seed{seed}": seed for seed in (1, 2, 3)}
NAMES = [*SIMULATED, *COMPACT, *SUBSAMPLED]


def make_set(name: str, work: Path) -> Path:
    """The set's folder: reads.bam, truth.gtf and, for simulations, truth.tsv."""
    folder, draft = work / name, work / f"{name}.draft"
    if not folder.exists():
        draft.mkdir(parents=True, exist_ok=True)
        (simulate if name in SIMULATED else compact if name in COMPACT else subsample)(name, draft)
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


def compact(name: str, folder: Path) -> None:
    """chr20 shrunk to the genome of a fly or a fungus: short introns, and genes that run into their neighbours."""
    import simulate_long

    isoforms = [t for t in read_transcripts(CHR20 / "annotation.gtf.gz") if t.end < 36_000_000]
    kept = merge_intervals((start - GAP_ENDS, end + GAP_ENDS) for t in isoforms for start, end in t.exons)
    starts, places = [start for start, _ in kept], list(accumulate((end - start for start, end in kept), initial=0))
    longer = {gene for number, gene in enumerate(by_gene(isoforms)) if number % 3 == 0}

    def moved(t: Transcript) -> Transcript:
        sites = [places[i] + site - starts[i] for exon in t.exons for site in exon for i in [bisect(starts, site) - 1]]
        side = -1 if t.strand == "+" else 0
        sites[side] += LONGER_UTR * (t.gene_id in longer) * (1 if side else -1)
        sites = [site + LONGER_UTR for site in sites]
        return replace(t, exons=tuple(zip(sites[::2], sites[1::2], strict=True)), cds=None)

    with pysam.FastxFile(str(CHR20 / "genome.fa.gz")) as records:
        record = next(records)
    bases = "".join(record.sequence[start:end] for start, end in kept)
    (folder / "genome.fa").write_text(f">{record.name}\n{'N' * LONGER_UTR}{bases}{'N' * LONGER_UTR}\n")
    with (folder / "genes.gtf").open("w") as stream:
        write_gtf(stream, map(moved, isoforms))
    protocol, seed = simulate_long.PROTOCOLS[COMPACT[name][0]], COMPACT[name][1]
    simulate_long.simulate(folder / "genome.fa", folder / "genes.gtf", protocol, 20_000, seed, folder)
    simulate_long.align(folder / "genome.fa", protocol.preset, folder)


def genome_of(folder: Path) -> Path:
    if folder.name in COMPACT:
        return folder / "genome.fa"
    return SIRV / "genome.fa" if folder.name.startswith("sirv") else CHR20 / "genome.fa.gz"


def subsample(name: str, folder: Path) -> None:
    shutil.copyfile(SIRV / "truth.gtf", folder / "truth.gtf")
    command = ["samtools", "view", "-s", f"{SUBSAMPLED[name]}.05", "-o", folder / "reads.bam", SIRV / "reads.bam"]
    subprocess.run(command, check=True)
    subprocess.run(["samtools", "index", folder / "reads.bam"], check=True)


if __name__ == "__main__":
    for wanted in sys.argv[2:] or NAMES:
        print(make_set(wanted, Path(sys.argv[1])))
