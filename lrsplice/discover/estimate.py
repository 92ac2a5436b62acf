"""Estimates a run's profile from a first discovery on part of its reads."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise, permutations
from math import log

import numpy as np

from lrsplice.discover import parameters
from lrsplice.discover._ends import AT_SPLICE_SITE
from lrsplice.discover._locus import Locus
from lrsplice.discover.candidates import Candidate
from lrsplice.discover.count._assign import Assignment
from lrsplice.discover.junctions.parameters import OVERHANG
from lrsplice.discover.odds import Artefact, log_artefact, log_real, log_sum
from lrsplice.discover.profile import Profile
from lrsplice.discover.proposals import RECOMBINING, Proposals
from lrsplice.discover.reads import Reads
from lrsplice.discover.variants import DEEP, SplicingTests, exposure
from lrsplice.model.transcript import Chain

STRANDED_SHARE, STRANDED_READS = 0.95, 20
PRIOR_EVENTS = 10  # the weight of the starting values, and of the run's mean in a sample's estimate
HOTSPOTS = 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0
RATE_FACTORS = tuple(2.0 ** (power / 2) for power in range(-10, 9))
COUNTS = "reads sense bases starts_lost ends_lost true_ends true_tails false_ends false_tails errors".split()


@dataclass
class Tally:
    counts: np.ndarray  # COUNTS by samples
    # Per artefact: how many places showed it in n of `total` reads, as {(n, total): places}.
    trials: dict[str, Counter[tuple[int, int]]] = field(default_factory=lambda: defaultdict(Counter))

    @classmethod
    def empty(cls, n_samples: int) -> "Tally":
        return cls(np.zeros((len(COUNTS), n_samples)))

    def add(self, reads: Reads, proposals: Proposals, kept: list[Candidate], assignment: Assignment) -> None:
        """Takes note of one locus."""
        locus, main = proposals.locus, kept[0]
        if not main.chain:
            return
        self._add_reads(reads, locus, kept, assignment)
        if main.full_reads >= DEEP:
            self._add_variants(proposals.tests)
            self._add_breaks(locus, main, assignment.isoform == 0)
            deep = {c.chain: c.group.reads for c in kept[:RECOMBINING] if c.chain and c.full_reads >= DEEP}
            for chain, exposed in _recombinants(deep):
                n = locus.group_of[chain].reads if chain in locus.group_of else 0
                self._note("recombination", n, n + exposed)

    def _note(self, kind: str, n: int, total: int, places: int = 1) -> None:
        """Depths within a fifth of each other count as one, which keeps the fit small."""
        self.trials[kind][n, max(n, round(1.2 ** round(log(max(total, 1), 1.2))))] += places

    def _add_reads(self, reads: Reads, locus: Locus, kept: list[Candidate], assignment: Assignment) -> None:
        ends, tolerance = locus.ends, parameters.END_TOLERANCE
        start, end = np.array([(c.start.position, c.end.position) for c in kept])[assignment.isoform].T
        cut_out = np.array([sum([i[1] - i[0] for part in chain for i in part]) for chain in locus.chains])
        cut_out = cut_out[ends["chain"]]
        spliced, short = cut_out > 0, (ends["three"] < end - tolerance) & ~ends["primed"]
        whole = (np.abs(ends["three"] - end) <= tolerance) & ~ends["primed"]
        columns = {
            "reads": spliced,
            "sense": spliced & (reads.orientation[locus.members] == locus.strand),
            "bases": ends["three"] - ends["five"] - cut_out,
            "starts_lost": ends["five"] > start + tolerance,
            "ends_lost": short,
            "true_ends": whole,
            "true_tails": whole & ends["tail"],
            "false_ends": short,
            "false_tails": short & ends["tail"],
            "errors": spliced * reads.error[locus.members],
        }
        assigned = assignment.isoform >= 0
        for row, name in zip(self.counts, COUNTS, strict=True):
            row += np.bincount(ends["sample"], columns[name] * assigned, len(row))

    def _add_variants(self, tests: SplicingTests) -> None:
        seen: Counter[str] = Counter()
        for variant in (*tests.variants.values(), *tests.retention.values()):
            if variant.depth >= DEEP:
                self._note(variant.kind, variant.reads, variant.depth)
                seen[variant.kind] += 1
        depths = [tests.depth[intron] for intron in tests.major if tests.depth[intron] >= DEEP]
        for kind, places in parameters.VARIANTS_PER_INTRON.items():
            if (unseen := round(places * len(depths)) - seen[kind]) > 0:
                self._note(kind, 0, sum(depths) // len(depths), unseen)

    def _add_breaks(self, locus: Locus, main: Candidate, own: np.ndarray) -> None:
        """Windows in the main isoform's internal exons: how many of the reads that reach one end in it."""
        width = _window()
        five, three = np.sort(locus.ends["five"][own]), np.sort(locus.ends["three"][own])
        unprimed = np.sort(locus.ends["three"][own & ~locus.ends["primed"]])
        inner = [x for (_, a), (b, _) in pairwise(main.chain) for x in range(a + width, b - 2 * width, width)]
        edges = [acceptor - OVERHANG for _, acceptor in main.chain[:-1]]
        for kind, ends, starts, size in (
            ("start", five, inner, width),
            ("end", unprimed, inner, width),
            ("clipping", five, edges, OVERHANG + AT_SPLICE_SITE),
        ):
            lows = np.array(starts, int)
            counts = ends.searchsorted(lows + size) - ends.searchsorted(lows)
            totals = five.searchsorted(lows + size) - three.searchsorted(lows)
            for (n, total), places in Counter(zip(counts.tolist(), totals.tolist(), strict=True)).items():
                self._note(kind, n, total, places)


def fit_profile(tallies: Iterable[Tally], n_samples: int) -> Profile:
    whole = Tally.empty(n_samples)
    for tally in tallies:
        whole.counts += tally.counts
        for kind, trials in tally.trials.items():
            whole.trials[kind].update(trials)
    count = dict(zip(COUNTS, whole.counts, strict=True))

    def rate(events: str, exposure: str, guess: float) -> np.ndarray:
        """Per sample, drawn towards the run's rate, which is drawn towards the guess."""
        for total in (np.sum, np.asarray):
            weight = PRIOR_EVENTS / np.sqrt(guess)
            guess = (total(count[events]) + weight * guess) / (total(count[exposure]) + weight)
        return np.asarray(guess)

    start_hazard = rate("starts_lost", "bases", parameters.START_HAZARD)
    end_hazard = rate("ends_lost", "bases", parameters.END_HAZARD)
    artefacts, width = dict(parameters.ARTEFACTS), _window()
    site_odds = parameters.SITES_APART * width  # generous, so that a few real sites do not pass for hotspots
    for kind, hazard in (("start", start_hazard), ("end", end_hazard)):
        per_window = float(np.average(hazard, weights=count["bases"] + 1)) * width
        fitted = _fit(whole.trials[kind], artefacts[kind]._replace(rate=per_window), site_odds, HOTSPOTS)
        artefacts[kind] = fitted._replace(rate=fitted.rate / per_window)
    artefacts["clipping"] = _fit(whole.trials["clipping"], artefacts["clipping"], site_odds, HOTSPOTS)
    # A variant that many reads show is an isoform, so for splicing only the rates are fitted, and not the hotspots.
    for kind, prior in {**parameters.VARIANT_ODDS, "recombination": parameters.COMBINATION_ODDS}.items():
        artefacts[kind] = _fit(whole.trials[kind], artefacts[kind], prior, (artefacts[kind].hotspot,))
    return Profile(
        _library_strand(count["sense"], count["reads"]),
        start_hazard,
        end_hazard,
        rate("true_tails", "true_ends", 0.5).clip(0.02, 0.9),
        rate("false_tails", "false_ends", 0.3).clip(0.02, 0.9),
        rate("errors", "reads", 0.05),
        artefacts,
    )


def _window() -> int:
    return round(2 * parameters.SHARP + 1)


def _library_strand(sense: np.ndarray, reads: np.ndarray) -> np.ndarray:
    """A sample with few reads takes the run's orientation, unless its own reads contradict that."""

    def oriented(sense: np.ndarray, reads: np.ndarray) -> np.ndarray:
        return (sense >= STRANDED_SHARE * reads).astype(np.int8) - (sense <= (1 - STRANDED_SHARE) * reads)

    own, run = oriented(sense, reads), oriented(sense.sum(), reads.sum()) * (reads.sum() >= STRANDED_READS)
    return np.where(reads >= STRANDED_READS, own, run * ((own == run) | (reads == 0))).astype(np.int8)


def _recombinants(reads: dict[Chain, int]) -> Iterator[tuple[Chain, int]]:
    """The further chains that switches of template between these would give, each with its exposure."""
    for first, second in permutations(reads, 2):
        joined = {first[:i] + second[second.index(intron) :] for i, intron in enumerate(first) if intron in second}
        for chain in sorted(joined):
            if not (set(chain) <= set(first) or set(chain) <= set(second)):
                yield chain, exposure(reads[first], reads[second])


def _fit(trials: Counter[tuple[int, int]], guess: Artefact, prior_odds: float, hotspots: tuple[float, ...]) -> Artefact:
    """The likeliest artefact, given that some places have real isoforms. Little data leaves the guess."""
    real = {trial: log(prior_odds) + log_real(*trial) for trial in sorted(trials)}

    def posterior(artefact: Artefact) -> float:
        prior = -(log(artefact.rate / guess.rate) ** 2 + log(artefact.hotspot / guess.hotspot) ** 2)
        return prior + sum([trials[t] * log_sum(odds, log_artefact(*t, *artefact)) for t, odds in real.items()])

    best = guess
    for _ in range(2 if len(hotspots) > 1 else 1):
        best = max((best._replace(rate=guess.rate * factor) for factor in RATE_FACTORS), key=posterior)
        best = max((best._replace(hotspot=hotspot) for hotspot in hotspots), key=posterior)
    return best
