"""Decides which of the aligner's junctions are real, by realigning their reads to the alternatives."""

from collections import defaultdict
from functools import cached_property
from itertools import groupby
from math import log
from operator import eq, itemgetter

import numpy as np

from lrsplice.discover.guide import Guide
from lrsplice.discover.junctions import parameters as p
from lrsplice.discover.junctions._paths import JunctionIndex
from lrsplice.discover.junctions._realign import JunctionGroup, Realigner
from lrsplice.discover.junctions.evidence import (
    AT_AC,
    GapTest,
    Junction,
    mismatched_reads,
    tally_junctions,
)
from lrsplice.discover.junctions.repair import Repairer, fits_its_reads, independent_reads
from lrsplice.discover.odds import confusion, log_ratio, probability
from lrsplice.discover.reads import Reads
from lrsplice.discover.verdicts import Flag, JunctionRejection
from lrsplice.model.transcript import Chain, Interval

SURE = 3.0  # log odds from which no further test is made
TIE_PRIOR = 20  # reads without a tie that are added, so that a few ties make no large share
COMPARED_BASES = 32  # of two exons that may be paralogues

# A group of reads, its paths with a junction, and its paths without it.
Comparison = tuple[JunctionGroup, list[Chain], list[Chain]]


class JunctionFinder:
    """After `__init__`, `accepted` holds the trusted junctions, and each group its `paths` through them."""

    def __init__(self, reads: Reads, guide: Guide) -> None:
        self.reads, self.realigner = reads, Realigner(reads)
        self.error = float(reads.error.sum()) / len(reads)
        self.groups = self.realigner.groups()
        self._aligned_groups: dict[Interval, list[JunctionGroup]] = defaultdict(list)
        for group in self.groups:
            for intron in group.introns:
                self._aligned_groups[intron].append(group)
        self.gaps = GapTest(reads, self._aligned_groups)
        self.junctions = tally_junctions(reads, self.realigner, self._aligned_groups, self.gaps)
        for intron, odds in guide.intron_odds(self.junctions).items():
            self._junction(intron).outside_odds = odds
        self.accepted: dict[Interval, Junction] = {}
        self._index = JunctionIndex()
        self.mismatched: dict[Interval, list[int]] = {}
        self._admit()
        self._reject_paralogues()
        self.mismatched = mismatched_reads(reads, self.accepted)
        self._reconsider()
        self._annotate()

    @cached_property
    def _repairer(self) -> Repairer:
        return Repairer(self.reads, self.realigner, self._index, self.error)

    @cached_property
    def _samples(self) -> int:
        return int(self.reads.sample.max()) + 1

    def _junction(self, intron: Interval, strand: int = 0) -> Junction:
        if intron not in self.junctions:
            kind = self.realigner.motif_class(intron, strand)
            self.junctions[intron] = Junction(intron, self.reads.motif(intron), kind, error=self.error)
        return self.junctions[intron]

    def _admit(self) -> None:
        """Strongest first, a junction enters if its own reads prefer it to those that are already in."""
        for junction in sorted(self.junctions.values(), key=_strength, reverse=True):
            groups = self._aligned_groups[junction.intron]
            if junction.outside_odds > 1:
                self._accept(junction)
            elif junction.repaired or (junction.rejection and junction.aligned < p.INDEL_READS):
                continue
            else:
                comparisons = [(group, [group.introns], self._paths(group)) for group in groups]
                rivals = [self.junctions[i].aligned for _, _, paths in comparisons for path in paths for i in path]
                if rivals and self._judge(junction, comparisons, max(rivals)) < p.MIN_CONFIDENCE:
                    junction.rejection = JunctionRejection.ALIGNMENT_ERROR
                    continue
                if not junction.rejection:
                    self._accept(junction)
            if groups and (junction.shifted >= p.INDEL_READS or not fits_its_reads(junction)):
                self._repair(junction, groups)

    def _accept(self, junction: Junction) -> None:
        if junction.intron not in self.accepted:
            self._index.add(junction.intron)
        self.accepted[junction.intron], junction.rejection = junction, ""

    def _repair(self, junction: Junction, groups: list[JunctionGroup]) -> None:
        if repair := self._repairer.repair(junction, groups):
            for intron in repair.path:
                found = self._junction(intron, junction.strand)
                if intron in self.accepted or (found.motif_class > AT_AC and self.gaps.flaw(found, repair.reads)):
                    continue
                found.repaired, found.depth = True, junction.depth
                self._accept(found)

    def _reject_paralogues(self) -> None:
        """An aligner puts a few reads' exons on another copy of a gene, which looks like a junction to that copy."""
        for side, ordered in enumerate(self._index.by_site):
            for _, sharing in groupby(ordered, itemgetter(side)):
                if len(introns := list(sharing)) > 1:
                    main = max(map(self.accepted.__getitem__, introns), key=_strength)
                    for intron in introns:
                        if self._lead_to_like_exons(intron, main.intron, 1 - side):
                            self._judge_paralogue(self.accepted[intron], main)
        for intron in [intron for intron, junction in self.accepted.items() if junction.rejection]:
            del self.accepted[intron]
            self._index.remove(intron)

    def _lead_to_like_exons(self, intron: Interval, other: Interval, side: int) -> bool:
        if abs(intron[side] - other[side]) <= 2 * COMPARED_BASES:
            return False
        first, second = (own[side] - (0 if side else COMPARED_BASES) for own in (intron, other))
        exons = self.reads.bases(first, first + COMPARED_BASES), self.reads.bases(second, second + COMPARED_BASES)
        return sum(map(eq, *exons)) >= p.PARALOGUE_IDENTITY * COMPARED_BASES

    def _judge_paralogue(self, junction: Junction, main: Junction) -> None:
        groups = self._aligned_groups[junction.intron]
        _, lead, _, opposing_lead, _ = self.realigner.compare([(g, [g.introns], [(main.intron,)]) for g in groups])
        if junction.outside_odds > 1 or lead - opposing_lead >= 2 * junction.aligned:
            return  # it is known, or its reads have the bases by which its own exon differs
        odds = log_ratio(junction.aligned, junction.aligned + main.aligned, p.PARALOGUE_RATE, p.MISREAD_HOTSPOT)
        junction.flag = Flag.PARALOGOUS
        if odds + log(p.MOTIF_ODDS[0]) < 0:
            junction.rejection = JunctionRejection.ALIGNMENT_ERROR

    def _reconsider(self) -> None:
        """Weakest first, a junction stays if enough prefer it among all the reads that could use it."""
        users = defaultdict(list)
        for group in self.groups:
            group.paths = paths = self._paths(group)
            for intron in paths[0] if len(paths) == 1 else {intron for path in paths for intron in path}:
                users[intron].append(group)
        # One that fits its reads badly goes first, or it would compete with its own repair.
        for junction in sorted(self.accepted.values(), key=lambda own: own.fit <= 0 and not own.repaired)[::-1]:
            intron, comparisons = junction.intron, []
            for group in users[intron]:
                own: list[Chain] = []
                others: list[Chain] = []
                for path in group.paths:
                    (own if intron in path else others).append(path)
                if own:
                    comparisons.append((group, own, others))
            junction.confidence = self._judge(junction, comparisons, 0) * self._placed(junction)
            if junction.confidence < p.MIN_CONFIDENCE:
                junction.rejection = JunctionRejection.ALIGNMENT_ERROR
                del self.accepted[intron]
                for group, _, others in comparisons:
                    group.paths = others

    def _placed(self, junction: Junction) -> float:
        """The probability that a junction is in its right place, and does not stand for one that was not found."""
        n = junction.aligned
        share = min(1, (max(n, junction.preferring) + 0.1) / (junction.depth + 0.1))
        prior = p.PLACED_ODDS * share * junction.outside_odds / max(self.error, 0.01)
        if n == 1 and not junction.clean:
            prior *= p.LONE_ODDS
        if junction.repaired:
            return probability(log(prior) + junction.preferring)
        return probability(log(prior) + (junction.fit - junction.misfit) * independent_reads(n))

    def _judge(self, junction: Junction, comparisons: list[Comparison], rival_reads: int) -> float:
        """The probability that the reads which prefer a junction are not just misread reads of its rivals."""
        contested, alone = [], len(self.mismatched.get(junction.intron, ()))
        for comparison in comparisons:
            group, own, others = comparison
            if others:
                contested.append(comparison)
            elif group.introns in own or junction.repaired or junction.outside_odds > 1:
                alone += len(group)
        if alone and not contested:
            junction.preferring = alone
            return 1.0
        prior = log(p.MOTIF_ODDS[junction.motif_class] * junction.outside_odds)
        if not contested:
            junction.preferring = 0
            return probability(prior) * (junction.outside_odds > 1)
        preferring, lead_sum, opposing, opposing_lead, ties = self.realigner.compare(contested)
        junction.preferring, junction.opposing = preferring + alone, max(opposing, rival_reads)
        if not junction.preferring:
            return 0.0 if junction.opposing else probability(prior)
        lead = (lead_sum + alone * p.DECISIVE_LEAD) / junction.preferring
        # About as many reads cross over as come to a tie.
        junction.misread = ties / (junction.preferring + opposing + ties + TIE_PRIOR)
        total = junction.preferring + junction.opposing
        odds = log_ratio(junction.preferring, total, confusion(self.error, lead), p.MISREAD_HOTSPOT)
        if not rival_reads and opposing > junction.preferring:
            # The reads of two real junctions prefer each about equally, while misread ones only just cross over.
            ratio = max(-1.0, min(0.0, log(lead * opposing / opposing_lead)))
            odds += (ratio + 0.3) / (
                0.1 + 0.4 / junction.preferring
            )  # a normal log ratio; its variance falls with reads
        if prior + odds < SURE and preferring >= p.INDEL_READS and self._samples > 1 and not rival_reads:
            odds = max(odds, self._in_one_sample(contested, lead))
        return probability(prior + odds)

    def _in_one_sample(self, contested: list[Comparison], lead: float) -> float:
        """The log odds that one sample uses a junction which the others show only by misreading."""
        counts = np.zeros((self._samples, 3))
        self.realigner.compare(contested, counts)
        all_preferring, all_opposing, _ = counts.sum(axis=0).tolist()
        preferring, opposing, errors = counts[(counts[:, 0] ** 2 / (counts[:, 0] + counts[:, 1] + 1)).argmax()].tolist()
        total = preferring + opposing
        elsewhere = (all_preferring - preferring + 1) / (all_preferring + all_opposing - total + 1)
        rate = max(confusion(errors / total, lead), elsewhere)
        return log_ratio(preferring, total, rate, p.MISREAD_HOTSPOT) - log(self._samples)

    def _annotate(self) -> None:
        """Flag unusual motifs, and tell selection how many of a close neighbour's reads pass for a junction's own."""
        for intron, junction in self.accepted.items():
            if junction.motif_class > AT_AC and junction.outside_odds <= 1:
                junction.flag = Flag.UNUSUAL_MOTIF
            for other in self._index.within(0, intron[0], intron[0] + p.SLIP):
                lost = other[0] - intron[0] + intron[1] - other[1]
                if 0 < lost <= p.SLIP and other[1] <= intron[1] and other in self.accepted:
                    in_tract = self._repairer.search.loses_tract(*intron, *other)
                    rate = p.TRACT_SLIP_RATE if in_tract else p.SLIP_RATE * (lost <= 3)
                    junction.slipped = max(junction.slipped, min(rate * self.error, 0.5))
                    junction.misread = max(junction.misread, junction.slipped)

    def _paths(self, group: JunctionGroup) -> list[Chain]:
        """The ways to splice a group's reads with the junctions accepted so far."""
        paths = self._index.paths(group)
        if len(paths) > p.MOST_PATHS:
            paths.sort(key=lambda path: (path != group.introns, -min(self.junctions[i].aligned for i in path)))
            del paths[p.MOST_PATHS :]
        return paths


def _strength(junction: Junction) -> tuple[float, Interval]:
    """The order in which junctions are admitted: by clean reads above all, then by motif and outside evidence."""
    support = junction.clean + 0.2 * junction.aligned + 0.1
    return support * p.MOTIF_ODDS[junction.motif_class] ** 0.15 * junction.outside_odds**0.3, junction.intron
