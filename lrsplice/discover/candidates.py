"""Candidate isoforms, and those among them that only overlapping reads imply."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from lrsplice.discover._ends import End
from lrsplice.discover._locus import Group, Locus
from lrsplice.discover.variants import Contrast, shared_lead
from lrsplice.discover.verdicts import Flag, Rejection
from lrsplice.model.transcript import Chain, Interval, exons_of

MOST_GRAFTS = 48  # the chains that are weighed at each step of an extension

Peak = tuple[int, float, float]  # where some of an isoform's reads end, their spread in nt, and their share


@dataclass(eq=False)
class Candidate:
    """A possible isoform and the evidence on it, in locus coordinates."""

    group: Group
    start: End
    end: End
    full_reads: int  # that show exactly this chain
    junction_confidence: float = 1.0
    soundness: float = 1.0  # the chance that its junctions, variants and outermost ends are real
    known: bool = False
    parent: "Candidate | None" = None
    contrast: Contrast | None = None
    confidence: float = 0.0
    rejection: Rejection | None = None
    flags: list[str] = field(default_factory=list)
    # For counting
    start_peaks: list[Peak] = field(default_factory=list)
    end_peaks: list[Peak] = field(default_factory=list)

    @property
    def chain(self) -> Chain:
        return self.group.chain

    @property
    def alternative(self) -> bool:
        """Whether it is a further start or end of another candidate's chain."""
        return Flag.ALTERNATIVE_START in self.flags or Flag.ALTERNATIVE_END in self.flags

    @cached_property
    def exons(self) -> tuple[Interval, ...]:
        return exons_of(self.start.position, self.chain, self.end.position)

    @property
    def ceiling(self) -> float:
        """The most confidence that it can have, whatever else is chosen."""
        return min([self.soundness, *[end.confidence for end in (self.start, self.end) if end.nested]])

    def truncated(self, three_prime: bool) -> bool:
        """Whether its reads more likely broke off on this side than ended there."""
        end = self.end if three_prime else self.start
        return end.nested and end.log_odds < 0


class Stitcher:
    """Extends truncated chains with the chains that overlap them, until they reach a TSS and a poly(A) site."""

    def __init__(self, locus: Locus, sound: Mapping[Group, Candidate | None]) -> None:
        """`sound` are the groups whose splicing is believed. Those that are clearly fragments have no candidate."""
        self.locus, self.sound = locus, sound
        self.explained: set[Group] = set()  # by the chains made so far

    def parts(self, chain: Chain) -> Iterator[Group]:
        """The sound groups whose chain is part of this one."""
        for position, intron in enumerate(chain):
            for group in self._by_first_intron.get(intron, ()):
                if chain[position : position + len(group.chain)] == group.chain:
                    yield group

    def extended(self, chain: Chain, three_prime: bool) -> tuple[Chain, float]:
        """The likeliest continuation on one side, and its share among all continuations."""
        step, chance = -1 if three_prime else 1, 1.0
        path = chain[::step]  # from the outside in
        while grafts := self._grafts(path, three_prime):
            _, graft, complete = max(grafts)
            agreeing = [weight for weight, other, _ in grafts if graft[-len(other) :] == other[-len(graft) :]]
            chance *= sum(agreeing) / sum([weight for weight, *_ in grafts])
            path = graft + path
            if complete:
                break
        return path[::step], chance

    def _grafts(self, path: Chain, three_prime: bool) -> list[tuple[int, Chain, bool]]:
        """What other reads show beyond the path's terminal exon, each with a weight and whether it reaches an end."""
        grafts = []
        through = self._through[three_prime].get(path[0][three_prime], [])
        if len(through) > MOST_GRAFTS:
            through = sorted(through, key=lambda pair: pair[0].reads == 1 and pair[0] in self.explained)[:MOST_GRAFTS]
        for group, position in through:
            other = group.chain[::-1] if three_prime else group.chain
            agreement = shared_lead(other[position:], path)
            candidate = self.sound[group]
            complete = candidate is not None and not candidate.truncated(three_prime)
            weight = group.reads * (1 + agreement) ** 2 * (3 if complete else 1)
            if agreement == min(len(other) - position, len(path)) and group not in self.explained:
                weight *= 4  # the path can explain its reads too
            grafts.append((weight, other[:position], complete))
        return grafts

    @cached_property
    def _by_first_intron(self) -> dict[Interval, list[Group]]:
        groups = defaultdict(list)
        for group in self.sound:
            groups[group.chain[0]].append(group)
        return groups

    @cached_property
    def _through(self) -> list[dict[int, list[tuple[Group, int]]]]:
        """For the 5' and the 3' side: by splice site, the chains with introns beyond it, and how many."""
        sides: list[dict[int, list[tuple[Group, int]]]] = [defaultdict(list), defaultdict(list)]
        for group in self.sound:
            for position in range(1, len(group.chain)):
                sides[0][group.chain[position][0]].append((group, position))
                sides[1][group.chain[-1 - position][1]].append((group, position))
        return sides
