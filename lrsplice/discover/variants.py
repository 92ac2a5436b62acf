"""Whether a chain's splicing could be an artefact of a stronger one: mis-splicing, misalignment or unspliced RNA.

A *variant* is an intron, or the retention of one, that most reads at its place lack. Each is tested on all the reads
that show it. A chain is then tested against the stronger chain whose artefacts would give most reads like its own.
"""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise
from math import lgamma, log
from typing import NamedTuple

from lrsplice.discover import parameters
from lrsplice.discover._locus import Group, Locus
from lrsplice.discover.junctions.evidence import Junction
from lrsplice.discover.odds import Artefact, confusion, log_ratio, log_real, probability
from lrsplice.discover.profile import Profile
from lrsplice.model.transcript import Chain, Interval, exons_of, introns_within, shared_bases

PARENTS_PER_SITE = 3  # the strongest chains at each of a chain's splice sites may be its parent
DEEP = 20  # reads that a chain needs to show its artefacts
HOPELESS = -2.0  # log odds
FLANK = 20  # nt from a splice site, at which the depth of its exon is taken too


class Variant(NamedTuple):
    kind: str
    intron: Interval
    reads: int
    depth: int  # the reads that could have shown it
    rate: float  # of the artefact
    prior: float  # log odds
    log_odds: float
    strongest: Group  # of the chains that have it

    def contrast(self) -> "Contrast":
        return Contrast((self.kind,), self.reads, self.depth - self.reads, self.rate * self.depth, self.log_odds)


class Difference(NamedTuple):
    kind: str
    introns: Chain  # the chain's own
    replaced: Chain  # the parent's
    bases: int  # by which the two spliced sequences differ


class Contrast(NamedTuple):
    """A chain against the artefact that would explain it best."""

    kinds: tuple[str, ...]
    reads: int
    parent_reads: int
    expected: float
    log_odds: float

    @property
    def confidence(self) -> float:
        return probability(self.log_odds)


class Parent(NamedTuple):
    group: Group
    differences: list[Difference]
    rate: float  # the share of its reads that would show all of them


class SplicingTests:
    def __init__(self, locus: Locus, junctions: Mapping[Interval, Junction], profile: Profile, error: float) -> None:
        self.locus, self.junctions, self.artefacts, self.error = locus, junctions, profile.artefacts, error
        self.several_samples = len(profile.start_hazard) > 1
        self.introns = sorted(locus.support)
        self.variants: dict[Interval, Variant] = {}
        self.retention: dict[Interval, Variant] = {}
        self.retained: dict[Group, list[Interval]] = {}
        self._by_site: dict[int, list[Group]] = defaultdict(list)  # donors are even and acceptors odd
        self._strongest: dict[int, Interval] = {}
        self.depth: dict[Interval, int] = dict(locus.support)
        self._retained_share: dict[Interval, float] = {}
        # Introns that reads show when they lose a few bases, each with the close intron that such reads really have.
        self.slips = {
            intron: max(close, key=locus.support.__getitem__)
            for intron in self.introns
            if junctions[intron].slipped
            and (
                close := [
                    i for i in _close_to(intron, self.introns) if junctions[i].slipped < junctions[intron].slipped
                ]
            )
        }
        if self.introns:
            self._measure()
        if len(locus.groups) > 1:
            self._test_introns()
        self.major = [intron for intron in self.introns if intron not in self.variants]
        if len(locus.groups) > 1:
            self._test_retention()
        singles = sum([group.reads == 1 and any(self.variants_of(group)) for group in locus.groups])
        spliced = sum([group.reads for group in locus.groups])
        self.stray_rate = parameters.STRAY_READS * min((singles + 0.5) / (spliced + 20), parameters.MOST_SINGLES)
        self.stray_rate += parameters.STRAY_SHARE * locus.groups[0].reads / spliced if spliced else 0.0

    def variants_of(self, group: Group) -> Iterator[Variant]:
        """One for each run of introns that are variants, as around a cassette exon, and one for all retention."""
        run: Variant | None = None
        for intron in group.chain:
            variant = self.variants.get(intron)
            if run and (not variant or variant.reads > 2 * run.reads or run.reads > 2 * variant.reads):
                yield run
                run = None
            if variant and (not run or variant.log_odds < run.log_odds):
                run = variant
        if run:
            yield run
        if retained := self.retained.get(group):
            yield min([self.retention[intron] for intron in retained], key=lambda variant: variant.log_odds)

    def retained_by_ends(self, group: Group, starts: int, ends: int) -> Iterator[Variant]:
        """Retention in a terminal exon that only the reads at its site show, and not the typical read of the chain."""
        first, *_, last = exons_of(group.span[0], group.chain, group.span[1])
        for exon, reads in ((first, starts), (last, ends)):
            for intron in introns_within(self.major, (exon,)):
                if intron not in self.retained.get(group, ()) and reads < self.locus.support[intron]:
                    others = self.retention[intron].reads if intron in self.retention else 0
                    yield self._retained(intron, [group], reads + others)

    def parent(self, group: Group) -> Parent | None:
        """The stronger chain whose artefacts would give most reads like this one's."""
        if len(self.locus.groups) == 1:
            return None
        if self.slips and (source := self._slipped_from(group)):
            return source
        chain, own = group.chain, set(group.chain)
        rivals = {
            other: None
            for start, end in chain
            for site in (2 * start, 2 * end + 1)
            for other in self._by_site.get(site, ())
            if other.reads > group.reads
        }
        if not rivals:
            return None
        rarest = min(chain, key=self.locus.support.__getitem__)
        for other, _ in self.locus.carriers.get(rarest, ())[:PARENTS_PER_SITE]:
            if other.reads > group.reads:
                rivals[other] = None

        def likeness(other: Group) -> float:
            within = other.chain[
                bisect_left(other.chain, (group.span[0],)) : bisect_left(other.chain, (group.span[1],))
            ]
            return log(other.reads) - 2 * len(own.symmetric_difference(within))

        parents: list[Parent] = []
        for other in sorted(rivals, key=likeness, reverse=True)[:PARENTS_PER_SITE]:
            found = differences(chain, group.span, other.chain, other.span)
            if not found and not parents and len(other.chain) > len(chain):
                return None  # it is a part of this chain, so only its ends are in question
            if found and not any(self.slips.get(other) in d.introns for d in found for other in d.replaced):
                parents.append(Parent(other, found, self._rate(found, chain)))
        return max(parents, key=lambda parent: parent.rate * parent.group.reads, default=None)

    def _slipped_from(self, group: Group) -> Parent | None:
        """Noisy reads can lose the same few bases so often that the true chain has fewer reads than the false one."""
        for position, intron in enumerate(group.chain):
            if true := self.slips.get(intron):
                other = self.locus.group_of.get((*group.chain[:position], true, *group.chain[position + 1 :]))
                if other:
                    found = [_classify((intron,), (true,))]
                    return Parent(other, found, self._rate(found, group.chain))
        return None

    def contrast(self, group: Group, parent: Parent, prior: float) -> Contrast:
        """Whether the chain stands out among its parent's reads, given that its variants are real."""
        kinds = tuple([difference.kind for difference in parent.differences])
        total = group.reads + parent.group.reads
        if kinds == ("site",) and parent.differences[0].introns[0] in self.slips:
            odds = prior + log_real(group.reads, total) - _log_slipped(group.reads, total, parent.rate)
            return Contrast(kinds, group.reads, parent.group.reads, parent.rate * total, odds)
        artefact = Artefact(parent.rate, self.artefacts[kinds[0]].hotspot)
        odds = prior + self._log_ratio([group], total, artefact)
        return Contrast(kinds, group.reads, parent.group.reads, parent.rate * total, odds)

    def focused(self, variant: Variant, group: Group, parent: Parent) -> float:
        """The log odds of a variant that spares the other isoforms, as no artefact would."""
        if (variant.intron in parent.group.chain) != (variant.kind == "retention"):  # the parent has it too
            return variant.log_odds
        total = group.reads + parent.group.reads
        elsewhere = (max(variant.reads - group.reads, 0) + 1) / (max(variant.depth - total, 0) + 1)
        rate = min(1.0, variant.rate + elsewhere)
        return variant.prior + log_ratio(group.reads, total, rate, self.artefacts[variant.kind].hotspot)

    def is_stray(self, group: Group) -> bool:
        """Whether it is one of the many chains with one read beside a strong one, which need no closer look."""
        strongest = max([self.locus.carriers[intron][0][0].reads for intron in group.chain])
        return group.reads == 1 and strongest >= DEEP and self.stray(group, 0.0, 1).log_odds < HOPELESS

    def stray(self, group: Group, prior: float, reads: int) -> Contrast:
        """Whether this many of the chain's reads stand out among the many chains that noise leaves at this depth."""
        depth = max(group.reads, *[self.depth[intron] for intron in group.chain])
        odds = prior + self._log_ratio([group], depth, Artefact(self.stray_rate, 1.0), reads)
        return Contrast(("other",), reads, depth - reads, self.stray_rate * depth, odds)

    def recombination(self, group: Group, isoforms: list[Group]) -> Contrast | None:
        """If the chain begins like one stronger isoform and ends like another: the test of a switch."""
        chain = group.chain
        leads = [(shared_lead(chain, other.chain), other) for other in isoforms if other.chain[0] == chain[0]]
        trails = [
            (shared_lead(chain[::-1], other.chain[::-1]), other) for other in isoforms if other.chain[-1] == chain[-1]
        ]
        best = 0
        for lead, _ in leads:
            heads = sum([other.reads for k, other in leads if k >= lead])
            tails = sum([other.reads for k, other in trails if k >= len(chain) - lead])
            if lead < len(chain) and (exposed := exposure(heads, tails)) > best:
                best = exposed
        if not best:
            return None
        artefact, total = self.artefacts["recombination"], group.reads + best
        odds = log(parameters.COMBINATION_ODDS) + self._log_ratio([group], total, artefact)
        return Contrast(("recombination",), group.reads, best, artefact.rate * total, odds)

    def _retention_rate(self, others: Chain) -> float:
        """How often unspliced RNA would keep an intron, going by the gene's `others`."""
        shares = sorted([self._retained_share.get(intron, 0.0) for intron in others if intron not in self.variants])
        return max(self.artefacts["retention"].rate, shares[(len(shares) - 1) // 2] if len(shares) > 1 else 0.0)

    def _measure(self) -> None:
        covering = self.locus.coverage.at
        for intron in self.introns:
            start, end = intron
            flanks = covering(start - 1), covering(start - FLANK), covering(end), covering(end + FLANK)
            self.depth[intron] = max(*flanks, self.depth[intron])

    def _test_introns(self) -> None:
        """Strongest first, so that each is compared with those that are better supported."""
        locus = self.locus
        for group in locus.groups:
            for start, end in group.chain:
                for site in (2 * start, 2 * end + 1):
                    if len(self._by_site[site]) < PARENTS_PER_SITE:
                        self._by_site[site].append(group)
        stronger: list[Interval] = []
        for intron in sorted(locus.carriers, key=lambda intron: -locus.support[intron]):
            reads, depth = locus.support[intron], self.depth[intron]
            if 2 * reads <= depth and (kind := self._kind(intron, stronger)):
                junction = self.junctions[intron]
                rate, hotspot = self.artefacts[kind]
                artefact = Artefact(rate + junction.slipped, 1.0 if junction.slipped else hotspot)
                usual = parameters.TANDEM_ODDS if intron in self.slips else parameters.VARIANT_ODDS[kind]
                prior = log(usual * junction.outside_odds)
                odds = prior + self._log_ratio([group for group, _ in locus.carriers[intron]], depth, artefact)
                self.variants[intron] = Variant(
                    kind, intron, reads, depth, artefact.rate, prior, odds, locus.carriers[intron][0][0]
                )
            insort(stronger, intron)
            self._strongest.setdefault(2 * intron[0], intron)
            self._strongest.setdefault(2 * intron[1] + 1, intron)

    def _kind(self, intron: Interval, stronger: list[Interval]) -> str | None:
        """How an intron differs from the stronger ones, if there are any near it."""
        start, end = intron
        if not stronger:
            return None
        close = parameters.CLOSE
        for other in _close_to(intron, stronger):
            return "site" if other[0] == start or other[1] == end else "other"
        same_donor, same_acceptor = self._strongest.get(2 * start), self._strongest.get(2 * end + 1)
        if same_donor and same_acceptor:
            return "skipping"
        group, position = self.locus.carriers[intron][0]
        exons = exons_of(group.span[0], group.chain, group.span[1])
        if not (rival := same_donor or same_acceptor):
            inside = self.locus.coverage.at((start + end) // 2)
            beyond = position in (0, len(group.chain) - 1) and 3 * inside <= self.locus.support[intron]
            return "terminal" if beyond else "other"
        # Its new site either moves the edge of the rival's exon, or belongs to an exon of its own.
        low, high = exons[position + 1] if same_donor else exons[position]
        if abs((end - rival[1]) + (start - rival[0])) <= (high - low) + close:
            return "site"
        return "terminal" if position == (len(group.chain) - 1 if same_donor else 0) else "other"

    def _test_retention(self) -> None:
        retaining: dict[Interval, list[Group]] = defaultdict(list)
        for group in self.locus.groups:
            for intron in introns_within(self.major, exons_of(group.span[0], group.chain, group.span[1])):
                retaining[intron].append(group)
        totals = {intron: sum([group.reads for group in groups]) for intron, groups in retaining.items()}
        self._retained_share = {intron: n / (n + self.locus.support[intron] + 1) for intron, n in totals.items()}
        for intron, groups in retaining.items():
            reads = totals[intron]
            if reads < self.locus.support[intron]:
                self.retention[intron] = self._retained(intron, groups, reads)
                for group in groups:
                    self.retained.setdefault(group, []).append(intron)

    def _retained(self, intron: Interval, groups: list[Group], reads: int) -> Variant:
        depth, host = reads + self.locus.support[intron], self.locus.carriers[intron][0][0].chain
        rate = self._retention_rate(tuple([other for other in host if other != intron]))
        prior = log(parameters.VARIANT_ODDS["retention"])
        odds = prior + self._log_ratio(groups, depth, self.artefacts["retention"]._replace(rate=rate), reads)
        return Variant("retention", intron, reads, depth, rate, prior, odds, groups[0])

    def _log_ratio(self, groups: list[Group], depth: int, artefact: Artefact, some: int = 0) -> float:
        """Real against artefact, for these reads or `some` of them among `depth`. It may be real in one sample."""
        reads = some or sum([group.reads for group in groups])
        ratio = log_ratio(reads, depth, *artefact)
        if self.several_samples and reads > 2 and ratio < 10:
            best, n = self.locus.commonest_sample(groups)
            if 2 * n > reads >= sum([group.reads for group in groups]):
                sizes = self.locus.sample_reads
                own_depth = max(n, depth * sizes[best] / sum(sizes))
                ratio = max(ratio, log_ratio(n, own_depth, *artefact) - 2 * log(len(sizes) - sizes.count(0)))
        return ratio

    def _rate(self, found: list[Difference], chain: Chain) -> float:
        rate = self._retention_rate(chain) if any(difference.kind == "retention" for difference in found) else 1.0
        for difference in found:
            if difference.kind != "retention":
                misread = confusion(self.error, 1 + 0.55 * difference.bases)
                if difference.bases <= parameters.CLOSE:
                    misread = max(misread, *[self.junctions[intron].misread for intron in difference.introns])
                rate *= self.artefacts[difference.kind].rate + misread
        return rate


def _log_slipped(n: int, total: int, rate: float) -> float:
    """The beta-binomial log-likelihood of n slipped reads. A tract slips at nearly the same rate in all chains."""
    rate = min(rate, n / total)
    a, b = parameters.SLIP_STEADINESS * rate, parameters.SLIP_STEADINESS * (1 - rate)
    return lgamma(n + a) + lgamma(total - n + b) - lgamma(total + a + b) + lgamma(a + b) - lgamma(a) - lgamma(b)


def _close_to(intron: Interval, introns: list[Interval]) -> list[Interval]:
    """Those of the sorted introns that a read's errors could turn into this one."""
    (start, end), close = intron, parameters.CLOSE
    near = introns[bisect_left(introns, (start - close,)) : bisect_left(introns, (start + close + 1,))]
    return [other for other in near if 0 < abs(other[0] - start) + abs(other[1] - end) <= close]


def differences(chain: Chain, span: Interval, parent: Chain, parent_span: Interval) -> list[Difference]:
    """How a transcript differs from a parent, within its own span."""
    (start, end), own, theirs = span, set(chain), set(parent)
    changed = [intron for intron in chain if intron not in theirs]
    changed += [
        (a, b)
        for a, b in parent
        if (a, b) not in own and (start < a and b < end or a < chain[-1][1] and chain[0][0] < b)
    ]
    runs: list[list[Interval]] = []
    reach = -(2**31)
    for intron in sorted(changed):
        if intron[0] >= reach:
            runs.append([])
        runs[-1].append(intron)
        reach = max(reach, intron[1])
    found = []
    for run in runs:
        introns, replaced = tuple([i for i in run if i in own]), tuple([i for i in run if i not in own])
        if replaced or (parent_span[0] < introns[0][0] and introns[0][1] < parent_span[1]):
            found.append(_classify(introns, replaced))  # an intron beyond the parent contradicts nothing
    for side, (low, high) in ((0, (start, chain[0][0])), (-1, (chain[-1][1], end))):
        if not found or chain[side] not in found[side].introns or found[side].bases <= parameters.CLOSE:
            continue
        if not shared_bases([(low, high)], exons_of(parent_span[0], parent, parent_span[1])):
            found[side] = found[side]._replace(kind="terminal", bases=high - low + parameters.CLOSE)
    return found


def _classify(introns: Chain, replaced: Chain) -> Difference:
    if not introns or not replaced:
        ((start, end),) = introns or replaced
        return Difference("other" if introns else "retention", introns, replaced, max(end - start, 1000))
    (start, _), (_, end), (left, _), (_, right) = introns[0], introns[-1], replaced[0], replaced[-1]
    bases = abs(start - left) + abs(end - right)
    if len(introns) == len(replaced) == 1:
        return Difference("site" if start == left or end == right else "other", introns, replaced, bases)
    inner = sum([b[0] - a[1] for chain in (introns, replaced) for a, b in pairwise(chain)])
    return Difference("skipping" if len(introns) == 1 and not bases else "other", introns, replaced, bases + inner)


def shared_lead(a: Chain, b: Chain) -> int:
    """How many introns two chains begin with alike."""
    return next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def exposure(first_reads: int, second_reads: int) -> int:
    """The molecules that a switch of templates between two isoforms could hit."""
    return round(first_reads * second_reads / max(first_reads + second_reads, 1))
