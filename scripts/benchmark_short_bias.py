"""Short-read libraries that differ between the groups, and real spike-ins of known abundance.

    python scripts/benchmark_short_bias.py WORK libraries [SCENARIO...] [--seeds 1 2 3] [--no-correct-bias]
    python scripts/benchmark_short_bias.py WORK sirv

`libraries` simulates 5 v 5 samples as the shared library_bias.py does, in its scenarios and in some with other kinds of
bias, and counts the false genes and the share found of the clear switches. Cohorts are made once and kept.
"""

import argparse
import json
import logging
import re
import sys
import tempfile
import zlib
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest.mock import Mock, patch

import numpy as np
import pandas as pd

from lrsplice import api

SHARED = Path(__file__).resolve().parents[2] / "shared"
sys.dont_write_bytecode = True
sys.path.append(str(SHARED / "bench"))

import library_bias  # noqa: E402

GENOME, ANNOTATION = library_bias.DATA / "genome.fa.gz", library_bias.DATA / "annotation.gtf.gz"
SIRV, MIXES = SHARED / "data/long-real/sirv-ont", SHARED / "data/sr-sirv-mixes/samples.tsv"
SHARED_SCENARIOS = [name for name in library_bias.SCENARIOS if name.startswith("short")]
METHODS = "isoform", "dsr", "paths", "dpsi", "het", "dsa"


def five_prime(library, t, genome):
    return replace(library, capture=lambda near: 1 / (1 + (np.maximum(t.length - near, 0) / 1500) ** 2))


def by_length(library, t, genome):
    """A 3' bias along the molecule as a whole, which is steeper in long ones."""
    steepness = max(0.0, 0.8 * np.log2(t.length / 400))
    return replace(library, capture=lambda near: np.exp(-steepness * near / t.length))


def gc_rich(library, t, genome):
    """PCR loses GC-rich fragments."""
    bases = np.frombuffer("".join(genome[t.contig][start:end] for start, end in t.exons).encode(), np.uint8)
    running = np.append(0, np.isin(bases if t.strand == "-" else bases[::-1], list(b"GC")).cumsum())

    def capture(near):
        gc = (running[np.minimum(near + library.insert, t.length).astype(int)] - running[near.astype(int)]) / 260
        return 1 / (1 + np.exp((gc - 0.58) / 0.05))

    return replace(library, capture=capture)


def total_rna(library, t, genome):
    """Each gene has its own share of unspliced RNA."""
    return replace(library, pre_mrna=np.random.default_rng(zlib.crc32(t.gene.encode())).lognormal(np.log(0.04), 0.8))


def degraded(library, t, genome):
    """Several faults at once."""
    own = total_rna(library, t, genome)
    return replace(own, read_length=75, insert=180, capture=lambda near: 0.1 + 0.9 / (1 + (near / 1500) ** 3))


OWN_SCENARIOS = {change.__name__: change for change in (five_prime, by_length, gc_rich, total_rna, degraded)}


def with_bases(record: str, genome: dict[str, str]) -> str:
    """A SAM record with its sequence filled in."""
    fields, bases = record.split("\t"), ""
    position = int(fields[3]) - 1
    for length, operation in re.findall(r"(\d+)([MN])", fields[5]):
        if operation == "M":
            bases += genome[fields[2]][position : position + int(length)]
        position += int(length)
    return "\t".join([*fields[:9], bases, *fields[10:]])


def cohort(work: Path, scenario: str, seed: int) -> Path:
    folder = work / f"{scenario}.{seed}"
    if not (folder / "shift.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        usual, plain = library_bias.Library(), library_bias.sample

        def changed(levels, library, genome, rng):
            if library is usual:
                yield from plain(levels, library, genome, rng)
                return
            scale = library_bias.FRAGMENTS / sum(level * t.length for t, level in levels.items())
            for t, level in levels.items():
                own = OWN_SCENARIOS[scenario](library, t, genome)
                yield from library_bias.pairs(t, level * scale, own, rng)
                if own.pre_mrna:
                    unspliced = replace(t, id=f"{t.id}.pre", exons=((t.exons[0][0], t.exons[-1][1]),))
                    yield from library_bias.pairs(unspliced, level * scale * own.pre_mrna, own, rng)

        def sequenced(levels, library, genome, rng):
            return (with_bases(record, genome) for record in changed(levels, library, genome, rng))

        library_bias.sample = sequenced if scenario == "gc_rich" else changed if scenario in OWN_SCENARIOS else plain
        libraries = library_bias.SCENARIOS.get(scenario, (usual, library_bias.Library()))
        shifts = library_bias.simulate(GENOME, ANNOTATION, libraries, seed, folder)
        library_bias.sample = plain
        (folder / "shift.json").write_text(json.dumps(shifts))
    return folder


@cache
def expressed_alike(work: Path, seed: int) -> set[str]:
    """The genes whose expression is the same in both groups, from the levels that the simulator draws."""
    levels = []

    def record(own, *_):
        levels.append(pd.Series(own.values(), [t.gene for t in own]).groupby(level=0).sum())

    with patch.multiple(library_bias, sample=record, write_bam=Mock()), tempfile.TemporaryDirectory(dir=work) as out:
        library_bias.simulate(GENOME, ANNOTATION, library_bias.SCENARIOS["short"], seed, Path(out))
    ratios = np.log(sum(levels[5:]) / sum(levels[:5]))
    return set(ratios.index[ratios.abs() < np.log(3) / 2])


def libraries(work: Path, scenarios: list[str], seeds: list[int], correct: bool) -> None:
    rows = []
    for scenario in scenarios or [*SHARED_SCENARIOS, *OWN_SCENARIOS]:
        for seed in seeds:
            folder, steady = cohort(work, scenario, seed), expressed_alike(work, seed)
            shifts = json.loads((folder / "shift.json").read_text())
            options = {"isoforms": folder / "truth.gtf", "correct_bias": correct}
            study = api.quantify(folder / "samples.tsv", folder / "study", **options)
            required = {gene for gene, shift in shifts.items() if shift >= 0.2}
            for method in METHODS:
                table = api.test(study, "condition", method=method).table
                called = set(table["gene_id"][table["changing"]])
                false = sum(not shifts.get(gene) and (method != "dsa" or gene in steady) for gene in called)
                rows.append((scenario, method, false, len(called & required) / len(required)))
    table = pd.DataFrame(rows, columns=["scenario", "method", "false", "found"])
    print(table.pivot_table(index="scenario", columns="method", sort=False).round(2).to_string())


def relative_differences(study: api.Study) -> pd.Series:
    """For each sample of the equimolar mix, the mean of |estimate - truth| / (estimate + truth)."""
    block = study.whole()
    molecules = pd.DataFrame(block.matrix("isoform_tpm"), columns=block.samples).filter(like="mix1")
    return ((molecules - molecules.mean()).abs() / (molecules + molecules.mean())).mean().round(3)


def sirv(work: Path) -> None:
    study = api.quantify(MIXES, work / "sirv", isoforms=SIRV / "truth.gtf")
    print("Mean relative difference on the true isoforms:", relative_differences(study).to_dict())
    truth, true_result = study.whole().graphs(), api.test(study, "condition").table
    true_ids = {(t.contig, t.strand, t.introns): t.id for graph in truth for t in graph.isoforms if t.introns}

    found = api.discover([SIRV / "reads.bam"], SIRV / "genome.fa", work / "found", report=False)
    bams, scans = sorted(MIXES.parent.glob("*.bam")), work / "sirv/scans"
    validation = api.validate(found, bams, work / "validation", genome=SIRV / "genome.fa", scans=scans)
    print("Discovered junctions:", validation.junctions["verdict"].value_counts().to_dict())
    study = api.quantify(MIXES, work / "sirv_found", isoforms=found, scans=scans)
    ids = {t.id: true_ids.get((t.contig, t.strand, t.introns)) for g in study.whole().graphs() for t in g.isoforms}
    table = api.test(study, "condition").table
    both = table.assign(event_id=table["event_id"].map(ids)).merge(true_result, on="event_id", suffixes=("", "_true"))
    print(
        f"{len(table)} isoforms, {len(both)} with a true chain, {table['changing'].sum()} changing between the mixes."
    )
    called = both[both["changing_true"]]
    agree = called["changing"] & (called["delta_psi"] * called["delta_psi_true"] > 0)
    print(f"Of the {len(called)} that change on the true catalog, {agree.sum()} change the same way.")
    print(f"Correlation of their changes: {both['delta_psi'].corr(both['delta_psi_true']):.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("part", choices=["libraries", "sirv"])
    parser.add_argument("scenarios", nargs="*")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--no-correct-bias", action="store_true")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    if args.part == "sirv":
        sirv(args.work)
    else:
        libraries(args.work, args.scenarios, args.seeds, not args.no_correct_bias)
