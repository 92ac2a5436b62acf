"""Accuracy of discovery beyond the scorecard. Prints Markdown tables.

    python scripts/benchmark_discovery.py WORK [robustness|peers|calibration|annotation|short]...

`short` needs WORK/cohort, made by ../shared/bench/simulate_cohort.py with seed 1. `peers` needs the commands
stringtie and isoquant.
"""

import random
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from discovery_sets import CHR20, NAMES, SHARED, genome_of, make_set
from xopen import xopen

from lrsplice.discover.discovery import discover
from lrsplice.io.annotation import read_transcripts, write_gtf
from lrsplice.store.discovery import DiscoveryFolder

SIMULATED = sorted((SHARED / "data/long-sim").iterdir())
R9 = SHARED / "data/long-sim/r9-cdna"


def run(folder: Path, work: Path, **options: object) -> dict:
    from score_isoforms import score

    discover([folder / "reads.bam"], genome_of(folder), work / "out", report=False, **options)
    counts = work / "out/counts.tsv" if (folder / "truth.tsv").exists() else None
    return score(work / "out/isoforms.gtf", folder, counts)


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def header(*names: str) -> None:
    print()
    row(*names)
    print("|---" * len(names) + "|")


def chains(path: Path) -> dict[tuple, str]:
    return {(t.contig, t.strand, t.introns): t.id for t in read_transcripts(path) if t.introns}


def robustness(work: Path) -> None:
    header("Set", "Precision", "Recall", "Chain F1", "Exons F1")
    for name in NAMES:
        result = run(make_set(name, work), work)
        row(name, *result["chain"].values(), result["exons"]["f1"])


def peers(work: Path) -> None:
    """On the sets of `robustness`. IsoQuant has the better of its default and its sensitive settings."""
    from score_isoforms import score

    def f1(folder: Path, gtf: Path, *command: object) -> float:
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
        return score(gtf, folder, None)["chain"]["f1"]

    header("Set", "StringTie", "IsoQuant")
    for name in NAMES:
        folder, platform = make_set(name, work), "pacbio" if "hifi" in name else "ont"
        reads, genome = folder / "reads.bam", work / f"{name}.fa"
        with xopen(genome_of(folder)) as stream:
            genome.write_text(stream.read())  # IsoQuant writes beside its genome
        isoquant = "isoquant", "--bam", reads, "-r", genome, "-d", platform, "-t", 1, "--force", "-o", work / "peer"
        models = work / "peer/OUT/OUT.transcript_models.gtf"
        settings = (("--model_construction_strategy", f"{kind}_{platform}") for kind in ("default", "sensitive"))
        stringtie = f1(folder, work / "peer.gtf", "stringtie", "-L", reads, "-o", work / "peer.gtf")
        row(name, stringtie, max(f1(folder, models, *isoquant, *setting) for setting in settings))


def calibration(work: Path) -> None:
    edges, outcomes = np.array([0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1.0]), defaultdict(list)
    for folder in SIMULATED:
        run(folder, work, min_confidence=edges[0])
        found, truth = DiscoveryFolder(work / "out"), chains(folder / "truth.gtf")
        for t, confidence in zip(found.transcripts, found.isoforms.confidence, strict=True):
            if t.introns:
                outcomes[max(1, edges.searchsorted(confidence))].append(
                    (confidence, (t.contig, t.strand, t.introns) in truth)
                )
    header("Confidence", "Isoforms", "Mean confidence", "Share that is true")
    for i, pairs in sorted(outcomes.items()):
        row(f"{edges[i - 1]} to {edges[i]}", len(pairs), *np.mean(pairs, axis=0).tolist())
    header("`--min-confidence`", "Precision", "Recall", "Chain F1")
    for threshold in (0.1, 0.3, 0.5, 0.9, 0.99):
        row(str(threshold), *run(R9, work, min_confidence=threshold)["chain"].values())


def annotation(work: Path) -> None:
    from score_isoforms import MIN_READS, read_table

    header("Set", "F1 without", "F1 with", "Recall of the removed, without", "with")
    for folder in SIMULATED:
        truth, depth = chains(folder / "truth.gtf"), read_table(folder / "truth.tsv")
        removed = set(random.Random(1).sample(sorted(truth), round(0.3 * len(truth))))
        known = read_transcripts(CHR20 / "annotation.gtf.gz")
        with open(work / "partial.gtf", "w") as stream:
            write_gtf(stream, [t for t in known if (t.contig, t.strand, t.introns) not in removed])
        required = {chain for chain in removed if depth[truth[chain]][0] >= MIN_READS}
        f1, recall = [], []
        for given in (None, work / "partial.gtf"):
            f1.append(run(folder, work, annotation=given)["chain"]["f1"])
            recall.append(len(required & chains(work / "out/isoforms.gtf").keys()) / len(required))
        row(folder.name, *f1, *recall)


def short(work: Path) -> None:
    header("r9-cdna", "Precision", "Recall", "Chain F1")
    row("alone", *run(R9, work)["chain"].values())
    files = sorted((work / "cohort").glob("*.bam"))
    row(f"with {len(files)} short-read samples", *run(R9, work, short=files, scans=work / "scans")["chain"].values())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (robustness, peers, calibration, annotation, short)}
    for wanted in sys.argv[2:] or parts:
        parts[wanted](Path(sys.argv[1]))
