"""Decides which of the aligner's junctions are real, by realigning their reads to the alternatives."""

from bisect import bisect_left, insort
from collections import defaultdict
from functools import cached_property
from math import log
from operator import eq

import numpy as np

from lrsplice.discover.guide import Guide
from lrsplice.discover.junctions import parameters as p
from lrsplice.discover.junctions._realign import JunctionGroup, Realigner
from lrsplice.discover.junctions.evidence import (
    AT_AC,
    GapTest,
    Junction,
    loses_tract,
    mismatched_reads,
    tally_junctions,
)
from lrsplice.discover.junctions.parameters import SHIFT
from lrsplice.discover.junctions.repair import Repairer, fits_its_reads, independent_reads
from lrsplice.discover.odds import confusion, log_ratio, probability
from lrsplice.discover.reads import Reads
from lrsplice.model.transcript import Chain, Interval

TIE_PRIOR = 20  # reads without a tie that are added, so that a few ties make no large share
COMPARED_BASES = 32  # of two exons that may be paralogues

# A group of reads, its paths with a junction, and its paths without it.
Comparison = tuple[JunctionGroup, list[Chain], list[Chain]]


class JunctionFinder:
    """After `__init__`, `accepted` holds the trusted junctions, and each group its `paths` through them."""

    def __init__(self, reads: Reads, guide: Guide) -> None:
        self.reads, self.realigner, self.gaps = reads, Realigner(reads), GapTest(reads)
        self.error = float(reads.error.sum()) / len(reads)
        self.groups = self.realigner.groups()
        self._aligned_groups: dict[Interval, list[JunctionGroup]] = defaultdict(list)
        for group in self.groups:
            for intron in group.introns:
                self._aligned_groups[intron].append(group)
        self.junctions = tally_junctions(reads, self.realigner, self._aligned_groups, self.gaps)
        for intron, odds in guide.intron_odds(self.junctions).items():
            self._junction(intron).outside_odds = odds
        self.accepted: dict[Interval, Junction] = {}
        self._by_start: list[Interval] = []
        self._by_end: list[Interval] = []  # as (end, start)
        self.mismatched: dict[Interval, list[int]] = {}
        self._admit()
        self._reject_paralogues()
        self.mismatched = mismatched_reads(reads, self.accepted)
        self._reconsider()
        self._annotate()

    @cached_property
    def _repairer(self) -> Repairer:
        return Repairer(self.reads, self.realigner)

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
                    junction.rejection = "alignment_error"
                    continue
                if not junction.rejection:
                    self._accept(junction)
            if groups and (junction.shifted >= p.INDEL_READS or not fits_its_reads(junction)):
                self._repair(junction, groups)

    def _accept(self, junction: Junction) -> None:
        if junction.intron not in self.accepted:
            insort(self._by_start, junction.intron)
            insort(self._by_end, junction.intron[::-1])
        self.accepted[junction.intron], junction.rejection = junction, ""

    def _repair(self, junction: Junction, groups: list[JunctionGroup]) -> None:
        start, end = junction.intron
        hosts = [i for i in _between(self._by_start, start - SHIFT, start + SHIFT) if abs(i[1] - end) <= SHIFT]
        if repair := self._repairer.repair(junction, groups, hosts):
            for intron in repair.path:
                found = self._junction(intron, junction.strand)
                if intron not in self.accepted and not (
                    found.motif_class > AT_AC and self.gaps.flaw(found, repair.reads)
                ):
                    found.repaired, found.depth = True, junction.depth
                    self._accept(found)

    def _reject_paralogues(self) -> None:
        """An aligner puts a few reads' exons on another copy of a gene, which looks like a junction to that copy."""
        for side, ordered in enumerate((self._by_start, self._by_end)):
            sharing = defaultdict(list)
            for sites in ordered:
                sharing[sites[0]].append(self.accepted[sites[::-1] if side else sites])
            for junctions in [own for own in sharing.values() if len(own) > 1]:
                main = max(junctions, key=_strength)
                main_exon = self._far_exon(main, side)
                for junction in junctions:
                    if abs(junction.intron[1 - side] - main.intron[1 - side]) > 2 * COMPARED_BASES:
                        same = sum(map(eq, main_exon, self._far_exon(junction, side)))
                        if same >= p.PARALOGUE_IDENTITY * COMPARED_BASES and junction.outside_odds <= 1:
                            self._judge_paralogue(junction, main)
        if doomed := [intron for intron, junction in self.accepted.items() if junction.rejection]:
            for intron in doomed:
                del self.accepted[intron]
                self._by_start.remove(intron)
                self._by_end.remove(intron[::-1])

    def _far_exon(self, junction: Junction, shared_side: int) -> bytes:
        start, end = junction.intron
        return self.reads.bases(*((start - COMPARED_BASES, start) if shared_side else (end, end + COMPARED_BASES)))

    def _judge_paralogue(self, junction: Junction, main: Junction) -> None:
        groups = self._aligned_groups[junction.intron]
        _, lead, _, opposing_lead, _ = self.realigner.compare([(g, [g.introns], [(main.intron,)]) for g in groups])
        if lead - opposing_lead >= 2 * junction.aligned:
            return  # its reads have the bases by which its own exon differs
        odds = log_ratio(junction.aligned, junction.aligned + main.aligned, p.PARALOGUE_RATE, p.MISREAD_HOTSPOT)
        junction.flag = "paralogous"
        if odds + log(p.MOTIF_ODDS[0]) < 0:
            junction.rejection = "alignment_error"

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
                own, others = [], []
                for path in group.paths:
                    (own if intron in path else others).append(path)
                if own:
                    comparisons.append((group, own, others))
            junction.confidence = self._judge(junction, comparisons, 0) * self._placed(junction)
            if junction.confidence < p.MIN_CONFIDENCE:
                junction.rejection = "alignment_error"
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
            odds += (ratio + 0.3) / (0.1 + 0.4 / junction.preferring)
        if prior + odds < 3 and preferring >= p.INDEL_READS and self._samples > 1 and not rival_reads:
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
        introns = sorted(self.accepted)
        for number, intron in enumerate(introns):
            junction = self.accepted[intron]
            if junction.motif_class > AT_AC and junction.outside_odds <= 1:
                junction.flag = "unusual_motif"
            for other in introns[max(0, number - 3) : number + 4]:
                if 0 <= other[0] - intron[0] <= p.SLIP and other != intron and loses_tract(self.reads, intron, other):
                    junction.slipped = min(p.SLIP_RATE * self.error, 0.5)
                    junction.misread = max(junction.misread, junction.slipped)

    def _paths(self, group: JunctionGroup) -> list[Chain]:
        """The ways to splice a group's reads with the junctions accepted so far."""
        introns = group.introns
        (start, first_end), (last_start, end) = introns[0], introns[-1]
        openers = _between(self._by_start, start - SHIFT - p.MICRO_EXON[1], start + SHIFT)
        if group.short_first:
            ending_alike = _between(self._by_end, first_end - SHIFT, first_end + SHIFT)
            openers = sorted({*openers, *(intron[::-1] for intron in ending_alike)})
        paths: list[Chain] = []
        growing: list[Chain] = [(opener,) for opener in openers]
        for path in growing:
            (first, far), near, exons = path[0], path[0][0], 0
            for following in path[1:]:
                exons += following[0] - far
                near, far = following
            # The aligner may have laid the internal exons' bases on either end of the gap, which shortens it.
            opens = -SHIFT <= start - first <= SHIFT + exons or (
                group.short_first and abs(path[0][1] - first_end) <= SHIFT
            )
            closes = -SHIFT <= far - end <= SHIFT + exons or (group.short_last and abs(near - last_start) <= SHIFT)
            if opens and closes:
                paths.append(path)
            if far < end - SHIFT and len(path) < p.MOST_INTRONS:
                growing += [(*path, intron) for intron in _between(self._by_start, far + 1, far + p.MISSABLE_EXON)]
        if len(introns) > 1 and introns not in paths and all(intron in self.accepted for intron in introns):
            paths.append(introns)
        if len(paths) > p.MOST_PATHS:
            paths.sort(key=lambda path: (path != introns, -min(self.junctions[i].aligned for i in path)))
            del paths[p.MOST_PATHS :]
        return paths


def _between(ordered: list[Interval], low: int, high: int) -> list[Interval]:
    return ordered[bisect_left(ordered, (low,)) : bisect_left(ordered, (high + 1,))]


def _strength(junction: Junction) -> tuple[float, Interval]:
    support = junction.clean + 0.2 * junction.aligned + 0.1
    return support * p.MOTIF_ODDS[junction.motif_class] ** 0.15 * junction.outside_odds**0.3, junction.intron
