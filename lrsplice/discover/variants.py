"""Whether a chain's own reads could be artefacts of a stronger isoform."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from math import log
from statistics import median_low
from typing import NamedTuple

from lrsplice.discover.junctions.evidence import Junction
from lrsplice.discover.locus import Locus
from lrsplice.discover.odds import confusion, log_ratio, probability
from lrsplice.discover.profile import Profile
from lrsplice.model.transcript import Chain, Interval, exons_of, introns_of, shared_bases

# Prior odds that one particular variant of an isoform is itself an isoform.
PRIOR_ODDS = {"retention": 0.03, "site": 0.005, "skipping": 0.05, "terminal": 0.02, "other": 0.003}
# How many variants of each kind an intron allows; scales an artefact's rate per intron to one variant.
VARIANTS_PER_INTRON = {"retention": 1, "site": 20, "skipping": 2, "terminal": 2, "other": 20}
KNOWN_PART_ODDS = 0.1  # for a difference that another isoform already shows
FURTHER_DIFFERENCE = 0.15  # real isoforms often differ in several places at once
CLOSE = 15  # bases; sites this close are told apart by a read's errors as much as by its splicing
FURTHER_RETENTION = 0.3  # and a molecule with one intron left in often has more


class Difference(NamedTuple):
    kind: str
    introns: Chain  # the variant's own
    replaced: Chain  # the parent's
    bases: int  # by which the two spliced sequences differ

    @property
    def parts(self) -> Chain:
        """What the variant has and its parent lacks; a retained intron is written (end, start)."""
        return self.introns or (self.replaced[0][::-1],)


class Contrast(NamedTuple):
    """A candidate against the isoform whose artefacts would explain it best."""

    kinds: tuple[str, ...]
    reads: int  # that no stronger isoform explains
    parent_reads: int
    expected: float
    confidence: float


def differences(exons: tuple[Interval, ...], parent_exons: tuple[Interval, ...]) -> list[Difference]:
    """How a transcript differs from a parent, within its own span."""
    (start, _), (_, end), chain, parent = exons[0], exons[-1], introns_of(exons), introns_of(parent_exons)
    own, theirs = set(chain), set(parent)
    changed = [intron for intron in chain if intron not in theirs]
    changed += [
        (a, b)
        for a, b in parent
        if (a, b) not in own and (start < a and b < end or a < chain[-1][1] and chain[0][0] < b)
    ]
    groups: list[list[Interval]] = []
    reach = -(2**31)
    for intron in sorted(changed):
        if intron[0] >= reach:
            groups.append([])
        groups[-1].append(intron)
        reach = max(reach, intron[1])
    found = [_classify(tuple([i for i in g if i in own]), tuple([i for i in g if i not in own])) for g in groups]
    for side in (0, -1):
        if found and chain[side] in found[side].introns and not shared_bases([exons[side]], parent_exons):
            length = exons[side][1] - exons[side][0]
            if found[side].bases > CLOSE:
                found[side] = found[side]._replace(kind="terminal", bases=length + CLOSE)
    return found


def _classify(introns: Chain, replaced: Chain) -> Difference:
    if not introns or not replaced:
        return Difference("other" if introns else "retention", introns, replaced, 1000)
    (start, _), (_, end), (left, _), (_, right) = introns[0], introns[-1], replaced[0], replaced[-1]
    bases = abs(start - left) + abs(end - right)
    if len(introns) == len(replaced) == 1:
        return Difference("site" if start == left or end == right else "other", introns, replaced, bases)
    inner = sum([b - a for chain in (introns, replaced) for a, b in exons_of(0, chain, 0)[1:-1]])
    return Difference("skipping" if len(introns) == 1 and not bases else "other", introns, replaced, bases + inner)


class VariantTest:
    def __init__(self, locus: Locus, sites: Mapping[Interval, Junction], profile: Profile, error: float) -> None:
        self.locus, self.sites, self.artefacts, self.error = locus, sites, profile.artefacts, error
        self.explained: set[int] = set()  # patterns that the isoforms kept so far account for
        self.main: Chain = ()
        self.established: set[Interval] = set()  # the parts of the isoforms kept so far

    def establish(self, chain: Chain, found: list[Difference]) -> None:
        self.main = self.main or chain
        self.established.update(chain, *[difference.parts for difference in found])

    def rate(self, found: list[Difference]) -> float:
        """The share of a parent's reads that would show all these differences."""
        retained = [difference.replaced[0] for difference in found if difference.kind == "retention"]
        rate = self._retention_rate(retained) * FURTHER_RETENTION ** (len(retained) - 1) if retained else 1.0
        for difference in found:
            if difference.kind != "retention":
                misread = confusion(self.error, 1 + 0.55 * difference.bases)
                if difference.bases <= CLOSE:
                    misread = max(misread, *[self.sites[intron].misread for intron in difference.introns])
                rate *= self.artefacts[difference.kind].rate + misread
        return rate

    def contrast(self, found: list[Difference], reads: int, parent_reads: int, least_odds: float) -> Contrast:
        """The weakest of its tests: the whole must stand out among its parent's reads, and so must each new part."""
        new = [d for d in found if not self.established.issuperset(d.parts)]
        prior = min([self._prior(d) for d in new if d.bases > CLOSE], default=KNOWN_PART_ODDS)
        prior = max(least_odds, prior * FURTHER_DIFFERENCE ** min(len(found) - 1, 1))
        tests = [self._test(found, prior, reads, parent_reads, self.rate(found))]
        for part in new:
            if part.replaced or len(found) == 1:  # else it lies beyond the parent, and contradicts nothing
                tests.append(self._test_part(part, max(least_odds, self._prior(part)), reads, parent_reads))
        return min(tests, key=lambda test: round(test.confidence, 3))

    def _test_part(self, part: Difference, prior: float, reads: int, parent_reads: int) -> Contrast:
        """It may stand out among all the locus's reads, or by sparing the other isoforms as no artefact would."""
        showing = max(1, min([self._spliced[i] for i in part.introns] or [self._retaining(part.replaced[0])]))
        others = max([self._spliced[i] for i in part.replaced], default=parent_reads)
        rate = self.rate([part])
        if part.bases <= CLOSE:  # the reads' errors were weighed when its introns were accepted
            rate = self.artefacts[part.kind].rate + max([self.sites[i].slipped for i in part.introns])
        elsewhere = (max(showing - reads, 0) + 1) / (max(showing + others - reads - parent_reads, 0) + 1)
        overall = self._test([part], prior, showing, others, rate)
        focused = self._test([part], prior, reads, parent_reads, min(1.0, rate + elsewhere))
        return focused if focused.confidence > overall.confidence else overall

    def _prior(self, part: Difference) -> float:
        return PRIOR_ODDS[part.kind] * min([self.sites[i].outside_odds for i in part.introns], default=1.0)

    def _test(self, found: list[Difference], prior: float, reads: int, others: int, rate: float) -> Contrast:
        odds = log(prior) + log_ratio(reads, reads + others, rate, self.artefacts[found[0].kind].hotspot)
        return Contrast(tuple([d.kind for d in found]), reads, others, rate * (reads + others), probability(odds))

    @cached_property
    def _spliced(self) -> Counter[Interval]:
        reads: Counter[Interval] = Counter()
        for chain, n in self.locus.chain_reads.items():
            for intron in chain:
                reads[intron] += n
        return reads

    def _retaining(self, intron: Interval) -> int:
        inside = self.locus.intron_bits[intron]
        across = inside | inside << 1 | inside >> 1
        patterns = enumerate(self.locus.patterns)
        return sum([p.reads for i, p in patterns if p.present & across == across and i not in self.explained])

    def _retention_rate(self, introns: list[Interval]) -> float:
        """How often unspliced RNA would keep these introns, going by the gene's others."""
        retaining = {intron: self._retaining(intron) for intron in self.main if intron not in introns}
        others = [n / (n + self._spliced[intron] + 1) for intron, n in retaining.items()]
        return max(self.artefacts["retention"].rate, median_low(others) if len(others) > 1 else 0.0)
