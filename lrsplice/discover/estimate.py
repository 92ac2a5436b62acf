"""Estimates a run's profile from a first discovery on part of its reads."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import log

import numpy as np

from lrsplice.discover.bundle import Discovery
from lrsplice.discover.candidates import END_TOLERANCE, Candidate
from lrsplice.discover.count.assign import Assignment
from lrsplice.discover.ends import NESTED_ENDS, SHARP
from lrsplice.discover.locus import Locus
from lrsplice.discover.odds import Artefact, log_artefact, log_real, log_sum
from lrsplice.discover.profile import ARTEFACTS, END_HAZARD, START_HAZARD, Profile
from lrsplice.discover.recombination import RECOMBINANT_ODDS, recombinants
from lrsplice.discover.variants import PRIOR_ODDS, VARIANTS_PER_INTRON

STRANDED_SHARE, STRANDED_READS = 0.95, 20
PRIOR_EVENTS = 10  # the weight of the starting values, and of the run's mean in a sample's estimate
DEEP = 20  # reads that an isoform needs to show its artefacts
RECOMBINING = 6  # isoforms of a locus
WINDOW = 2 * SHARP + 1
HOTSPOTS = 2.0, 4.0, 8.0, 16.0, 32.0, 64.0
RATE_FACTORS = tuple(2.0**power for power in range(-4, 5))
COUNTS = "reads sense bases starts_lost ends_lost true_ends true_tails false_ends false_tails errors".split()


@dataclass
class Tally:
    counts: np.ndarray  # COUNTS by samples
    # Per artefact: how many opportunities showed it in n of `total` reads, as {(n, total): opportunities}.
    trials: dict[str, Counter[tuple[int, int]]] = field(default_factory=lambda: defaultdict(Counter))

    @classmethod
    def empty(cls, n_samples: int) -> "Tally":
        return cls(np.zeros((len(COUNTS), n_samples)))

    def add(self, discovery: Discovery) -> None:
        for locus, candidates, assignment in discovery.loci:
            kept = [candidate for candidate in candidates if not candidate.rejection]
            self._add_reads(discovery, locus, kept, assignment)
            main = kept[0]
            if main.full_reads >= DEEP:
                self._add_variants(main, candidates)
                self._add_breaks(locus, main)
                deep = {c.chain: c.full_reads for c in kept[:RECOMBINING] if c.full_reads >= DEEP}
                for chain, exposed in recombinants(deep):
                    n = locus.chain_reads.get(chain, 0)
                    self.trials["recombination"][n, _rounded(n + exposed, n)] += 1

    def _add_reads(self, discovery: Discovery, locus: Locus, kept: list[Candidate], assignment: Assignment) -> None:
        ends, reads = locus.ends, discovery.reads
        fits = assignment.isoform >= 0
        start, end = np.array([(c.start.position, c.end.position) for c in kept])[assignment.isoform].T
        cut_out = np.array([sum(b - a for a, b in pattern.chain) for pattern in locus.patterns])[locus.pattern]
        spliced, short = cut_out > 0, (ends.three < end - END_TOLERANCE) & ~ends.primed
        whole = (np.abs(ends.three - end) <= END_TOLERANCE) & ~ends.primed
        columns = (
            spliced,
            spliced & (reads.orientation[locus.members] == locus.strand),
            ends.three - ends.five - cut_out,
            ends.five > start + END_TOLERANCE,
            short,
            whole,
            whole & ends.tail,
            short,
            short & ends.tail,
            spliced * reads.error[locus.members],
        )
        for row, column in zip(self.counts, columns, strict=True):
            row += np.bincount(ends.sample, column * fits, len(row))

    def _add_variants(self, main: Candidate, candidates: list[Candidate]) -> None:
        shown: dict[str, list[tuple[int, int]]] = {kind: [] for kind in VARIANTS_PER_INTRON}
        for candidate in candidates:
            found = candidate.contrast
            if found and candidate.parent is main and len(found.kinds) == 1 and found.kinds[0] in shown:
                shown[found.kinds[0]].append((found.reads, found.reads + found.parent_reads))
        for kind, trials in shown.items():
            self.trials[kind].update((n, _rounded(total, n)) for n, total in trials)
            unseen = max(0, VARIANTS_PER_INTRON[kind] * len(main.chain) - len(trials))
            self.trials[kind][0, _rounded(main.full_reads, 0)] += unseen

    def _add_breaks(self, locus: Locus, main: Candidate) -> None:
        """Windows inside the main isoform's internal exons: how many of the reads that reach one end in it."""
        fits = np.zeros(len(locus.patterns), bool)
        fits[main.patterns] = True
        fits = fits[locus.pattern]
        exons = zip(main.chain, main.chain[1:], strict=False)
        lows = np.array([x for (_, a), (b, _) in exons for x in range(a + WINDOW, b - 2 * WINDOW, WINDOW)], int)
        five, three = np.sort(locus.ends.five[fits]), np.sort(locus.ends.three[fits])
        unprimed = np.sort(locus.ends.three[fits & ~locus.ends.primed])
        totals = five.searchsorted(lows + WINDOW) - three.searchsorted(lows)
        for kind, ends in (("start", five), ("end", unprimed)):
            counts = ends.searchsorted(lows + WINDOW) - ends.searchsorted(lows)
            self.trials[kind].update((n, _rounded(t, n)) for n, t in zip(counts.tolist(), totals.tolist(), strict=True))


def fit_profile(tallies: Iterable[Tally], n_samples: int) -> Profile:
    whole = Tally.empty(n_samples)
    for tally in tallies:
        whole.counts += tally.counts
        for kind, trials in tally.trials.items():
            whole.trials[kind].update(trials)
    count = dict(zip(COUNTS, whole.counts, strict=True))

    def rate(events: str, exposure: str, guess: float) -> np.ndarray:
        for total in (np.sum, np.asarray):
            guess = (total(count[events]) + PRIOR_EVENTS * guess / np.sqrt(guess)) / (
                total(count[exposure]) + PRIOR_EVENTS / np.sqrt(guess)
            )
        return np.asarray(guess)

    sense = count["sense"] / np.maximum(count["reads"], 1)
    strand = (sense >= STRANDED_SHARE).astype(np.int8) - (sense <= 1 - STRANDED_SHARE)
    start_hazard, end_hazard = rate("starts_lost", "bases", START_HAZARD), rate("ends_lost", "bases", END_HAZARD)
    artefacts = dict(ARTEFACTS)
    for kind, hazard in (("start", start_hazard), ("end", end_hazard)):
        per_window = float(np.average(hazard, weights=count["bases"] + 1)) * WINDOW
        fitted = _fit(whole.trials[kind], Artefact(per_window, ARTEFACTS[kind].hotspot), NESTED_ENDS * WINDOW)
        artefacts[kind] = Artefact(fitted.rate / per_window, fitted.hotspot)
    for kind, prior in {**PRIOR_ODDS, "recombination": RECOMBINANT_ODDS}.items():
        artefacts[kind] = _fit(whole.trials[kind], ARTEFACTS[kind], prior)
    return Profile(
        (strand * (count["reads"] >= STRANDED_READS)).astype(np.int8),
        start_hazard,
        end_hazard,
        rate("true_tails", "true_ends", 0.5).clip(0.02, 0.9),
        rate("false_tails", "false_ends", 0.3).clip(0.02, 0.9),
        rate("errors", "reads", 0.05),
        artefacts,
    )


def _rounded(total: int, n: int) -> int:
    """Depths within a fifth of each other count as one, which keeps the fit small."""
    return max(n, round(1.2 ** round(log(max(total, 1), 1.2))))


def _fit(trials: Counter[tuple[int, int]], guess: Artefact, prior_odds: float) -> Artefact:
    """The likeliest artefact, given that some opportunities are real isoforms. Little data leaves the guess."""
    real = {trial: log(prior_odds) + log_real(*trial) for trial in sorted(trials)}

    def posterior(artefact: Artefact) -> float:
        prior = -(log(artefact.rate / guess.rate) ** 2 + log(artefact.hotspot / guess.hotspot) ** 2)
        return prior + sum(trials[t] * log_sum(odds, log_artefact(*t, *artefact)) for t, odds in real.items())

    best = guess
    for _ in range(2):
        best = max((best._replace(rate=guess.rate * factor) for factor in RATE_FACTORS), key=posterior)
        best = max((best._replace(hotspot=hotspot) for hotspot in HOTSPOTS), key=posterior)
    return best
