"""Whether a chain's own reads could be artefacts of a stronger isoform."""

from collections import Counter
from functools import cached_property
from math import log
from statistics import median
from typing import NamedTuple

from lrsplice.discover.locus import Locus
from lrsplice.discover.odds import MISALIGNED, confusion, log_artefact, log_real, probability
from lrsplice.discover.profile import Profile
from lrsplice.model.transcript import Chain, Interval, exons_of

# Prior odds that one particular variant of an isoform is itself an isoform.
PRIOR_ODDS = {"retention": 0.03, "site": 0.005, "skipping": 0.05, "other": 0.003}
# How many variants of each kind an intron allows; scales an artefact's rate per intron to one variant.
VARIANTS_PER_INTRON = {"retention": 1, "site": 20, "skipping": 2, "other": 20}
KNOWN_PART_ODDS = 0.1  # for a difference that another isoform already shows
FURTHER_DIFFERENCE = 0.15  # real isoforms often differ in several places at once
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


def differences(start: int, chain: Chain, end: int, parent: Chain) -> list[Difference]:
    """How a transcript differs from a parent's chain, within its own span."""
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
    return [_classify(tuple([i for i in g if i in own]), tuple([i for i in g if i not in own])) for g in groups]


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
    def __init__(self, locus: Locus, profile: Profile, error: float) -> None:
        self.locus, self.artefacts, self.error = locus, profile.artefacts, error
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
                rate *= self.artefacts[difference.kind].rate + confusion(self.error, 1 + 0.55 * difference.bases)
        return max(rate, 0.1 * MISALIGNED * self.error)

    def contrast(self, found: list[Difference], reads: int, parent_reads: int, least_odds: float) -> Contrast:
        """Each new part must stand out among all the locus's reads, and the whole among its parent's."""
        new = [d for d in found if not self.established.issuperset(d.parts)]
        prior = min([PRIOR_ODDS[d.kind] for d in new], default=KNOWN_PART_ODDS)
        prior = max(least_odds, prior * FURTHER_DIFFERENCE ** min(len(found) - 1, 1))
        rate, total = self.rate(found), reads + parent_reads
        confidence = self._confidence(found[0].kind, prior, reads, total, rate)
        for part in new:
            showing = min([self._spliced[i] for i in part.introns] or [self._retaining(part.replaced[0])])
            others = max([self._spliced[i] for i in part.replaced], default=parent_reads)
            prior = max(least_odds, PRIOR_ODDS[part.kind])
            alone = self._confidence(part.kind, prior, max(showing, 1), max(showing, 1) + others, self.rate([part]))
            confidence = min(confidence, alone)
        return Contrast(tuple([d.kind for d in found]), reads, parent_reads, rate * total, confidence)

    def _confidence(self, kind: str, prior: float, reads: int, total: int, rate: float) -> float:
        hotspot = self.artefacts[kind].hotspot
        return probability(log(prior) + log_real(reads, total) - log_artefact(reads, total, rate, hotspot))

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
        return sum([pattern.reads for pattern in self.locus.patterns if pattern.present & across == across])

    @cached_property
    def _retained_shares(self) -> dict[Interval, float]:
        retaining = {intron: self._retaining(intron) for intron in self.main}
        return {intron: n / (n + self._spliced[intron] + 1) for intron, n in retaining.items()}

    def _retention_rate(self, introns: list[Interval]) -> float:
        """How often unspliced RNA would keep these introns, going by the gene's others."""
        others = [share for intron, share in self._retained_shares.items() if intron not in introns]
        return max(self.artefacts["retention"].rate, median(others) if len(others) > 1 else 0.0)
