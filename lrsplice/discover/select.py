"""Solves the MErCI programme of a locus, and turns its solution into verdicts."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain as chained

from lrsplice.discover import parameters
from lrsplice.discover.candidates import Candidate
from lrsplice.discover.merci.programme import Programme, margins
from lrsplice.discover.merci.solvers import Solution, solve
from lrsplice.discover.odds import probability
from lrsplice.discover.options import Solver
from lrsplice.discover.proposals import Proposals, logit
from lrsplice.discover.verdicts import Rejection
from lrsplice.model.transcript import Chain

UNIT = 100_000  # costs per unit of log-likelihood


class Selection:
    def __init__(self, proposals: Proposals) -> None:
        self.proposals = proposals

    def choose(self, solver: Solver) -> Solution:
        """Gives every candidate its confidence, and those that are not chosen a `rejection`."""
        entered = list(self.proposals.priors)
        programme = self._programme({candidate: i for i, candidate in enumerate(entered)})
        solution = solve(programme, solver)
        for i, margin in margins(programme, solution.chosen).items():
            candidate = entered[i]
            chance = candidate.soundness * probability(margin / UNIT + self._price(candidate))
            candidate.confidence = min(chance, candidate.ceiling)
            if main := self.proposals.requires.get(candidate):
                candidate.confidence = min(candidate.confidence, main.confidence)
            if i in solution.chosen:  # its margin is negative only where the search was cut short
                candidate.confidence, candidate.rejection = max(candidate.confidence, self.proposals.threshold), None
            else:
                candidate.confidence, candidate.rejection = (
                    min(candidate.confidence, self.proposals.threshold),
                    self.proposals.cause(candidate),
                )
        return solution

    def bar(self, candidate: Candidate, reason: Rejection) -> None:
        """Takes a candidate out of the programme, with those that need it."""
        candidate.rejection = reason
        self.proposals.priors.pop(candidate, None)
        for other in [other for other, main in self.proposals.requires.items() if main is candidate]:
            self.bar(other, reason)

    def finish(self) -> list[Candidate]:
        """The chosen candidates, with the peaks of their read ends. Every contrast gets a chosen isoform to name."""
        kept = [candidate for candidate in self.proposals.candidates if not candidate.rejection]
        by_chain: dict[Chain, list[Candidate]] = defaultdict(list)
        by_site: dict[int, Candidate] = {}
        for candidate in kept:
            by_chain[candidate.chain].append(candidate)
            for start, end in candidate.chain:
                by_site.setdefault(start, candidate)
                by_site.setdefault(end, candidate)
        for candidate in kept:
            siblings = by_chain[candidate.chain]
            other_starts = {other.start.position for other in siblings} - {candidate.start.position}
            other_ends = {other.end.position for other in siblings} - {candidate.end.position}
            candidate.start_peaks = self.proposals.starts.peaks(candidate.group, candidate.start.position, other_starts)
            candidate.end_peaks = self.proposals.ends.peaks(candidate.group, candidate.end.position, other_ends)
        for candidate in self.proposals.candidates:
            if candidate.contrast:
                parent = self.proposals.parents.get(candidate.group)
                named = by_chain.get(parent.group.chain, []) if parent else []
                near = (by_site.get(site) for intron in candidate.chain for site in intron)
                others = (other for other in chained(named, near, kept) if other and other.chain != candidate.chain)
                candidate.parent = next(others, None)
        return kept

    def misread(self, kept: Iterable[Candidate]) -> dict[int, Chain]:
        """The groups that are taken for misaligned reads of another chain, and so count as that chain's."""
        chains = {candidate.chain for candidate in kept}
        locus, misread = self.proposals.locus, {}
        for group, parent in self.proposals.parents.items():
            if group.chain in chains or len(group.chain) != len(parent.group.chain):
                continue
            # A fragment of a chosen isoform stays one, unless the chain that it resembles is chosen whole.
            fragment = parent.group.chain not in chains and any(c.chain in chains for c, _ in locus.containers(group))
            if not fragment and all(difference.bases <= parameters.CLOSE for difference in parent.differences):
                misread[group.index] = parent.group.chain
        return misread

    def _price(self, candidate: Candidate) -> float:
        """The log odds that a candidate needs for its confidence to reach the threshold."""
        return logit(self.proposals.threshold / candidate.soundness)

    def _programme(self, number: dict[Candidate, int]) -> Programme:
        costs = {candidate: self._price(candidate) - prior for candidate, prior in self.proposals.priors.items()}
        groups = []
        for reads in self.proposals.explanations:
            options = {source: cost for source, cost in reads.sources.items() if source in number}
            if reads.own in number:
                # An isoform must take its own reads, so it pays for any cheaper explanation that they then forgo.
                options[reads.own] = min(0.0, reads.noise, *options.values())
                costs[reads.own] -= options[reads.own]
            savings = {number[c]: saving for c, cost in options.items() if (saving := _whole(reads.noise - cost)) > 0}
            if savings:
                groups.append(savings)
        # Ties go to the stronger candidate, whichever solver is used.
        whole = {i: _whole(costs[candidate]) + 1 + i for candidate, i in number.items()}
        requires = {number[c]: number[main] for c, main in self.proposals.requires.items() if c in number}
        return Programme(whole, groups, requires)


def _whole(log_likelihood: float) -> int:
    return round(UNIT * log_likelihood)
