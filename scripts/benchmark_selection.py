"""What each stage and each parameter of discovery contributes. Prints Markdown tables.

    python scripts/benchmark_selection.py WORK [stages|parameters|ranking]...

The reads are held in memory and the junctions are placed once, so that a run of all sets takes seconds.
"""

import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numpy as np
from benchmark_discovery import R9, chains, header, row
from discovery_sets import SHARED, SIRV, genome_of

from lrsplice.discover import parameters as model
from lrsplice.discover.bundle import Discovery, DiscoverySettings
from lrsplice.discover.estimate import Tally, fit_profile
from lrsplice.discover.guide import Guide
from lrsplice.discover.isoform import Isoform
from lrsplice.discover.junctions.polish import Splicing, splice_reads
from lrsplice.discover.merci.programme import Programme
from lrsplice.discover.merci.solvers import Solution
from lrsplice.discover.profile import Profile
from lrsplice.discover.reads import Reads, bundles
from lrsplice.io.genome import open_genome
from lrsplice.longreads.alignments import open_samples, plan_batches
from lrsplice.longreads.samples import prepare_samples
from lrsplice.runtime.executor import Executor

REAL = SHARED / "data/long-real"
SMALL_SETS = "adenovirus-drna", "arabidopsis-drna", "arabidopsis-ont", "brain-pacbio", "pbmc-pacbio-cells"
PROFILED_READS = 15_000


class ReadSet:
    def __init__(self, folder: Path, genome: Path, truth: Path, work: Path) -> None:
        self.truth = chains(truth)
        self.required = set(self.truth)
        if (depths := truth.with_name("truth.tsv")).exists():
            from score_isoforms import MIN_READS, read_table

            depth = read_table(depths)
            self.required = {chain for chain, name in self.truth.items() if depth[name][0] >= MIN_READS}
        opened = open_genome(genome, work)
        samples = prepare_samples(sorted(folder.glob("*.bam")), opened, work / "out", work, Executor(1))
        with open_samples(samples) as source:
            regions = [region for batch in plan_batches(samples, opened.lengths) for region in batch]
            found = [b for r in regions for b in bundles(source.fetch(r.contig, r.start), r, opened, [])]
        self.samples, self.stored = len(samples), pickle.dumps(found)
        self.bundles = self.with_junctions()
        self.profile = self.estimate()

    def with_junctions(self) -> list[tuple[Reads, Splicing]]:
        return [(reads, splice_reads(reads, Guide())) for reads in pickle.loads(self.stored)]

    def estimate(self) -> Profile:
        tally, step = Tally.empty(self.samples), sum(len(reads) for reads, _ in self.bundles) // PROFILED_READS
        self.discover(
            self.bundles[:: max(step, 1) if len(self.bundles) > 50 else 1], Profile.initial(self.samples), tally
        )
        return fit_profile([tally], self.samples)

    def discover(self, placed: list, profile: Profile, tally: Tally | None = None) -> list[tuple[tuple, Isoform]]:
        """The isoforms, each with its intron chain."""
        found = []
        for reads, splicing in placed:
            for isoform in Discovery(reads, splicing, profile, DiscoverySettings(), Guide(), tally).kept:
                t = isoform.transcript(reads.contig)
                found.append(((t.contig, t.strand, t.introns), isoform))
        return found

    def f1(self, found: set[tuple]) -> float:
        right = len(found & self.required)
        return 2 * right / (right + len(found - self.truth.keys()) + len(self.required))


def load(work: Path) -> tuple[list[ReadSet], list[ReadSet]]:
    """The sets with known truth, and the real ones."""
    if not (structures := work / "chr21-structures").exists():
        command = [sys.executable, "-B", SHARED / "bench/reads_from_bed.py", REAL / structures.name, structures]
        subprocess.run(command, check=True)
    real = [(REAL / name, REAL / name / "genome.fa.gz") for name in SMALL_SETS] + [
        (structures, structures / "genome.fa")
    ]
    return (
        [ReadSet(folder, genome_of(folder), folder / "truth.gtf", work) for folder in (R9, SIRV)],
        [ReadSet(folder, genome, REAL / folder.name / "annotation.gtf.gz", work) for folder, genome in real],
    )


def each_alone(programme: Programme, _solver: str) -> Solution:
    """Every candidate that would pay if there were no other."""
    gain = {c: -cost for c, cost in programme.costs.items()}
    for group in programme.groups:
        for c, saving in group.items():
            gain[c] += saving
    return Solution({c for c in gain if gain[c] > 0}, "enumerated", False)


def strongest_first(programme: Programme, _solver: str) -> Solution:
    """The candidates come in order of their reads, and each is taken if it pays beside those taken before."""
    chosen: set[int] = set()
    secured = [0] * len(programme.groups)
    for c, cost in programme.costs.items():
        better = [(g, group[c]) for g, group in enumerate(programme.groups) if group.get(c, 0) > secured[g]]
        if sum(saving - secured[g] for g, saving in better) > cost and programme.requires.get(c, c) in {c, *chosen}:
            chosen.add(c)
            for g, saving in better:
                secured[g] = saving
    return Solution(chosen, "enumerated", False)


def stages(with_truth: list[ReadSet], real: list[ReadSet]) -> None:
    switches = {
        "Nothing": {},
        "The programme: each candidate is judged alone": {"select.solve": each_alone},
        "The programme: the strongest is taken first": {"select.solve": strongest_first},
        "Segmentation: the outermost read marks an end": {"_segment.find_sites": lambda *_: []},
        "The tests of variants": {"variants.SplicingTests.variants_of": lambda *_: ()},
        "The tests against a parent chain": {"variants.SplicingTests.parent": lambda *_: None},
        "Estimating the run's profile": {},
        "Realignment to neighbouring sites": {"junctions.finder.JunctionFinder._judge": lambda *_: 1.0},
        "Repair of micro-exons and odd sites": {"junctions.repair.Repairer.repair": lambda *_: None},
        "Extension of clipped ends": {"junctions.polish._leads_into_tail": lambda *_: True},
    }
    header("Switched off", "r9-cdna", "sirv-ont", "Real: chains", "known")
    for name, patches in switches.items():
        found = {}
        with ExitStack() as stack:
            for target, replacement in patches.items():
                stack.enter_context(patch(f"lrsplice.discover.{target}", replacement))
            for reads in with_truth + real:
                placed = reads.with_junctions() if any("junctions." in target for target in patches) else reads.bundles
                profile = Profile.initial(reads.samples) if "profile" in name else reads.profile
                found[reads] = {chain for chain, _ in reads.discover(placed, profile) if chain[2]}
        known = sum(len(found[reads] & reads.truth.keys()) for reads in real)
        row(name, *(reads.f1(found[reads]) for reads in with_truth), sum(len(found[reads]) for reads in real), known)


def _changed(factor: float) -> Iterator[tuple[str, object]]:
    """Each parameter times the factor. Those that only estimation or an annotation uses are left out."""
    for name, value in vars(model).items():
        if name.isupper() and not name.startswith("KNOWN") and not name.endswith("HAZARD"):
            if isinstance(value, int | float):
                yield name, min(value * factor, 0.99) if 0 < value < 1 else type(value)(value * factor)
            elif name == "VARIANT_ODDS":
                yield name, {kind: odds * factor for kind, odds in value.items()}


def parameters(with_truth: list[ReadSet], real: list[ReadSet]) -> None:
    def isoforms() -> set[tuple]:
        thinned = [(reads, reads.bundles[:: 8 if len(reads.bundles) > 300 else 1]) for reads in with_truth + real]
        return {(id(reads), i.exons) for reads, placed in thinned for _, i in reads.discover(placed, reads.profile)}

    usual, changes = isoforms(), {}
    for factor in (0.5, 2.0):
        for name, value in _changed(factor):
            with patch.object(model, name, value):
                changes.setdefault(name, []).append(len(isoforms() ^ usual))
    header(f"Of {len(usual):,} isoforms, these come or go", "Halved", "Doubled")
    for name, counts in sorted(changes.items(), key=lambda item: -sum(item[1])):
        row(name, *counts)


def ranking(_with_truth: list[ReadSet], real: list[ReadSet]) -> None:
    outcomes = {}
    for reads in real:
        for chain, isoform in reads.discover(reads.bundles, reads.profile):
            if chain[2]:
                outcomes.setdefault((id(reads), chain), (isoform.candidate.confidence, chain in reads.truth))
    confidence, known = np.array(list(outcomes.values())).T
    header("Confidence on the real sets", "Chains", "Share that is annotated")
    for low, high in (0.5, 0.7), (0.7, 0.9), (0.9, 0.97), (0.97, 0.99), (0.99, 1.01):
        within = (confidence >= low) & (confidence < high)
        row(f"{low} to {min(high, 1)}", int(within.sum()), float(known[within].mean()))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (stages, parameters, ranking)}
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    sets = load(Path(sys.argv[1]))
    for wanted in sys.argv[2:] or parts:
        parts[wanted](*sets)
