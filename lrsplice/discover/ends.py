"""Where a chain's transcripts start and end, and whether truncation or internal priming would explain it."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import compress, pairwise
from math import exp, log, sqrt
from typing import NamedTuple

import numpy as np

from lrsplice.discover import parameters
from lrsplice.discover.junctions.parameters import OVERHANG
from lrsplice.discover.locus import Group, Locus
from lrsplice.discover.odds import log_ratio, log_real, log_sum, probability
from lrsplice.discover.profile import Profile
from lrsplice.discover.segment import Site, find_sites
from lrsplice.model.transcript import Chain

CERTAIN = 40.0  # log odds
CLEAR = 10.0  # log odds, beyond which no more evidence is sought
MOST_SITES = 4  # that are tested for one chain
AT_SPLICE_SITE = 4  # nt


class End(NamedTuple):
    """One end of a candidate, and the evidence that transcripts end there."""

    position: int
    reads: int  # that end there
    passing: int  # that are otherwise alike and run on
    expected: float  # from the artefact
    log_odds: float
    artefact: str  # truncation, unspliced or priming
    nested: bool = False  # other reads splice on beyond it

    @classmethod
    def given(cls, position: int) -> "End":
        """An end that is taken from an annotation."""
        return cls(position, 0, 0, 0.0, CERTAIN, "truncation")

    @classmethod
    def untested(cls, position: int) -> "End":
        """The end of a candidate that has failed already."""
        return cls(position, 0, 0, 0.0, 0.0, "")

    def reweighed(self, log_odds: float) -> "End":
        return self._replace(log_odds=self.log_odds + log_odds)

    @property
    def confidence(self) -> float:
        return probability(self.log_odds)


class Peak(NamedTuple):
    """A place at which some of an isoform's reads end."""

    position: int
    spread: float  # nt
    share: float


def count_within(positions: list[int], low: float, high: float) -> int:
    return bisect_right(positions, high) - bisect_left(positions, low)


def _as_list(positions: np.ndarray) -> list[int]:
    """In a deep locus, equal positions share one object, or a million reads would take 40 MB."""
    if len(positions) < 10_000:
        return positions.tolist()
    values, inverse = np.unique(positions, return_inverse=True)
    return values.astype(object)[inverse].tolist()


class _Reads:
    """The ends of some reads on one side, each list sorted."""

    __slots__ = "all", "primed", "tailed"

    def __init__(self, ends: list[int], primed: list[int], tailed: list[int]) -> None:
        self.all, self.primed, self.tailed = ends, primed, tailed


_NO_READS = _Reads([], [], [])


class Side:
    """The 5' or the 3' ends of a locus's reads. The 3' side is mirrored, so that on both, smaller is farther out.

    A chain's *anchor* is the splice site at which its terminal exon begins, seen from inside.
    """

    def __init__(
        self,
        locus: Locus,
        profile: Profile,
        three_prime: bool,
        given: Sequence[int] = (),
        samples: np.ndarray | None = None,
    ) -> None:
        """`given` are sites from outside evidence. With `samples`, only the reads of those marked there are used."""
        self.locus, self.profile, self.three_prime = locus, profile, three_prime
        self.sign = -1 if three_prime else 1
        self.given = sorted([self.sign * position for position in given])
        ends = locus.ends
        self.positions = -ends.three if three_prime else ends.five
        rows = slice(None) if samples is None else samples[ends.sample].nonzero()[0]
        sample, chain_index, positions = ends.sample[rows], locus.chain_index[rows], self.positions[rows]
        shares = locus.sample_shares if samples is None else np.bincount(sample) / len(sample)
        present = slice(len(shares))
        self.artefact = profile.artefacts["end" if three_prime else "start"]
        self.hazard = float(shares @ (profile.end_hazard if three_prime else profile.start_hazard)[present])
        rates = profile.tail_rate, profile.false_tail_rate
        self.tail_rates = [float(shares @ rate[present]) for rate in rates] if three_prime else [0.0, 0.0]
        self.sites = find_sites(positions, locus.coverage, self.sign, self.hazard * len(sample) / len(ends.sample))
        self._site_ends = [site.last for site in self.sites]

        order = np.lexsort((positions, chain_index))
        self._sorted = _as_list(positions[order])
        self._bounds: list[int] = chain_index[order].searchsorted(np.arange(len(locus.chains) + 1)).tolist()
        self._primed = ends.primed[rows][order].tobytes() if three_prime else b""
        self._tailed = ends.tail[rows][order].tobytes() if three_prime else b""
        self._pooled: dict[int, _Reads] = {}
        self._pooled_tests: dict[tuple[int, Site], End] = {}
        self._outermost: dict[int, float] = {}

    def anchor(self, chain: Chain) -> int:
        return -chain[-1][1] if self.three_prime else chain[0][0]

    def typical(self, group: Group) -> int:
        """Where the middle one of its reads ends."""
        return self.sign * self._sorted[(self._bounds[group.index] + self._bounds[group.index + 1] - 1) // 2]

    def reads_of(self, index: int) -> _Reads:
        if index < 0:
            return _NO_READS
        rows = slice(self._bounds[index], self._bounds[index + 1])
        ends = self._sorted[rows]
        if not self.three_prime:
            return _Reads(ends, [], [])
        return _Reads(ends, list(compress(ends, self._primed[rows])), list(compress(ends, self._tailed[rows])))

    def site_at(self, position: int) -> Site | None:
        index = bisect_left(self._site_ends, position)
        return self.sites[index] if index < len(self.sites) and self.sites[index].first <= position else None

    def sites_among(self, ends: list[int]) -> list[tuple[int, Site]]:
        """The sites at which some of these reads end, with their number, the commonest first."""
        near = self.sites[bisect_left(self._site_ends, ends[0]) : bisect_left(self._site_ends, ends[-1]) + 1]
        counted = [(n, site) for site in near if (n := count_within(ends, site.first, site.last))]
        return sorted(counted, key=lambda pair: -pair[0])

    def judge(self, group: Group, containers: Iterable[tuple[Group, int]]) -> End | None:
        """The chain's likeliest end, or None if no read ends in that exon. Its reads may be truncated `containers`."""
        anchor = self.anchor(group.chain)
        own, pooled = self.reads_of(group.index), self.pooled(anchor)
        if not pooled.all or (group.reads and not own.all):
            return None
        everyone = self.passing(anchor, (own.all or pooled.all)[0])
        alike, clipped = self._passing_alike(group, containers if everyone else ())
        if not own.all:
            own, alike = pooled, everyone
        best, best_score, log_odds = End.untested(0), -1.0, -np.inf
        for n, site in self._choices(own.all, anchor):
            if log_odds > CLEAR and best_score >= n:
                break
            end = self._test(site, anchor, own, alike, everyone, clipped, 0.0)
            if everyone and end.log_odds < CLEAR and self._others_end_at(site, own, pooled):
                # Other chains can show that the site is real. This one then needs few reads to be using it too.
                whole = self._pooled_test(site, anchor, everyone, clipped)
                if whole.log_odds > end.log_odds:
                    share = (whole.reads + 1) / (whole.reads + whole.passing + 1)
                    shared = self._test(site, anchor, own, alike, everyone, clipped, share)
                    end = shared._replace(log_odds=min(shared.log_odds, whole.log_odds))
            score = n * end.confidence * (parameters.PRIMED_SITES if end.artefact == "priming" else 1)
            if score > best_score:
                best, best_score = end, score
            # The chain is complete if any site that many of its reads use is real.
            if end is best or not everyone or n > parameters.RAGGED_SHARE * len(own.all):
                log_odds = max(log_odds, end.log_odds)
        if everyone and log_odds < CLEAR and alike.total() * parameters.OUTNUMBERED < len(own.all):
            log_odds = max(log_odds, self._outnumbering_odds(own.all, anchor, alike))
        position = best.position
        if best.reads == 1 and not own.tailed:  # a lone read has likelier broken off than found a new site
            for n, site in self.sites_among(pooled.all)[:1]:
                position = min(position, site.summit) if n > 2 else position
        if not everyone and log_odds < CLEAR and len(own.all) < len(pooled.all):
            log_odds = max(log_odds, self._outermost_odds(anchor))
        return End(self.sign * position, best.reads, best.passing, best.expected, log_odds, best.artefact, best.nested)

    def _passing_alike(self, group: Group, containers: Iterable[tuple[Group, int]]) -> tuple[Counter[int], float]:
        """The containers' reads that splice on, by the site at which they do, and the share that is clipped there."""
        alike: Counter[int] = Counter()
        barely = 0  # reads that reach only a little way into the next exon; about as many were clipped
        for other, position in containers:
            if beyond := len(other.chain) - position - len(group.chain) if self.three_prime else position:
                first, stop = self._bounds[other.index], self._bounds[other.index + 1]
                alike[-other.chain[-beyond][0] if self.three_prime else other.chain[beyond - 1][1]] += stop - first
                if beyond == 1:
                    reach = self.anchor(other.chain) - parameters.SHORT_REACH
                    barely += stop - bisect_left(self._sorted, reach, first, stop)
        return alike, self.profile.artefacts["clipping"].rate + barely / (alike.total() + 1)

    def alternatives(self, group: Group, main: int, limit: int) -> list[End]:
        """Further strong sites among the reads of one chain, well away from its main end and short of `limit`."""
        own, found, taken = self.reads_of(group.index), [], [self.sign * main]
        if len(own.all) <= parameters.ALTERNATIVE_READS:
            return []
        least = max(parameters.ALTERNATIVE_READS, parameters.ALTERNATIVE_SHARE * len(own.all))
        for _, site in self.sites_among(own.all):
            low, high = self.window(site, parameters.POLYA_DISTANCE / 2)
            n = count_within(own.all, low, high)
            if n < least or site.summit >= self.sign * limit:
                continue
            if min([abs(site.summit - other) for other in taken]) <= (
                parameters.POLYA_DISTANCE if self.three_prime else parameters.TSS_DISTANCE
            ):
                continue
            taken.append(site.summit)
            total = bisect_right(own.all, high)  # the reads that come this far
            if self.is_primed(site, own):
                rate, hotspot = self.profile.artefacts["priming"]
                odds, artefact = log(parameters.PRIMED_SITES), "priming"
            else:
                rate, hotspot = 1 - exp(-self.hazard * (high - low)), self.artefact.hotspot
                odds, artefact = self.tail_evidence(count_within(own.tailed, low, high), n), "truncation"
            # Further poly(A) sites are common. An inner start is mostly a place where reads break off.
            site_odds = (
                parameters.FREE_SITES if self.three_prime or site.summit < taken[0] else parameters.SITES_IN_EXON
            )
            if artefact == "truncation" and not self.three_prime:
                rate = max(rate, min(self._local_breaks(group, high, high - low), n) / (total + 1))
                hotspot = 1 + parameters.HOTSPOT_BREAKS / rate
            odds += log(site_odds * (high - low)) + log_ratio(n, total, rate, hotspot) + self.outside(site)
            found.append(End(self.sign * self.place(site, own.all), n, total - n, rate * total, odds, artefact))
        return found

    def _local_breaks(self, group: Group, after: float, width: float) -> float:
        """The fewest reads that would break off in a stretch this wide, going by the gene's own reads downstream.

        The sample's hazard is an average, and some genes break much more often. A broad promoter also has starts
        just downstream of its summit, but unlike truncation it has none in the second exon.
        """
        if len(group.chain) < 2:
            return 0.0
        first, last = group.chain[0][1], group.chain[1][0]
        beside = count_within(self.reads_of(group.index).all, after + 1, after + width)
        in_second_exon = count_within(self.pooled(last).all, first, last) * width / (last - first)
        seen = min(beside, in_second_exon)
        return max(0.0, seen - 2 * sqrt(seen))  # less two standard deviations of the count

    def peaks(self, group: Group, main: int, taken: Collection[int]) -> list[Peak]:
        """Where an isoform's intact reads end: at `main`, and at lesser sites that are no other isoform's (`taken`)."""
        main, own = self.sign * main, self.reads_of(group.index).all
        pooled = self.pooled(self.anchor(group.chain)).all if group.chain else []
        site = self.site_at(main)
        weights = [(main, site, 0.5 + (count_within(own, site.first, site.last) if site else 1))]
        for n, other in self.sites_among(pooled)[: 2 * MOST_SITES] if pooled else ():
            if other is not site and all(abs(other.summit - main) < abs(other.summit - self.sign * at) for at in taken):
                weights.append(
                    (other.summit, other, count_within(own, other.first, other.last) + 0.5 * n / len(pooled))
                )
        total = sum([weight for *_, weight in weights])
        return [
            Peak(self.sign * at, max(site.spread if site else 0, parameters.SHARP / 2), weight / total)
            for at, site, weight in weights
        ]

    def pooled(self, anchor: int) -> _Reads:
        """The reads of all chains that end in the exon at this anchor."""
        if anchor not in self._pooled:
            parts = [self.reads_of(group.index) for group in self._by_anchor.get(anchor, ())]
            self._pooled[anchor] = (
                parts[0]
                if len(parts) == 1
                else _Reads(
                    *[sorted([at for part in parts for at in getattr(part, name)]) for name in _Reads.__slots__]
                )
            )
        return self._pooled[anchor]

    def passing(self, anchor: int, reach: int) -> Counter[int]:
        """The reads that run through the exon at this anchor and splice on, by the site at which they do.

        If none shares the anchor, those of exons that overlap it, as far out as `reach`, stand in.
        """
        if found := self._through.get(anchor):
            return found
        found = Counter()
        for other in self._anchors[bisect_right(self._anchors, reach) :][:MOST_SITES]:
            for edge, reads in self._through[other].items():
                if edge < anchor:
                    found[edge] += reads
        return found

    def place(self, site: Site, ends: list[int]) -> int:
        """A chain's own reads place its end if they are several, since close sites of other chains may be merged."""
        first, stop = bisect_left(ends, site.first), bisect_right(ends, site.last)
        middle = (ends[(first + stop - 1) // 2] + ends[(first + stop) // 2]) // 2
        near = parameters.SHARP * (3 if stop - first == 1 else 0.5)
        return site.summit if abs(middle - site.summit) <= near else middle

    @staticmethod
    def window(site: Site, reach: float) -> tuple[float, float]:
        """The site, widened to at least this far from its summit."""
        return min(site.first, site.summit - reach), max(site.last, site.summit + reach)

    def outside(self, site: Site) -> float:
        """The log odds that given peaks add."""
        reach = parameters.END_TOLERANCE
        return log(parameters.KNOWN_SITE) if count_within(self.given, site.summit - reach, site.summit + reach) else 0.0

    @cached_property
    def _by_anchor(self) -> dict[int, list[Group]]:
        groups = defaultdict(list)
        for group in self.locus.groups:
            groups[self.anchor(group.chain)].append(group)
        return groups

    @cached_property
    def _through(self) -> dict[int, Counter[int]]:
        through: dict[int, Counter[int]] = defaultdict(Counter)
        for group in self.locus.groups:
            if reads := self._bounds[group.index + 1] - self._bounds[group.index]:
                for (_, start), (end, _) in pairwise(group.chain):
                    if self.three_prime:
                        through[-start][-end] += reads
                    else:
                        through[end][start] += reads
        return dict(through)

    @cached_property
    def _anchors(self) -> list[int]:
        return sorted(self._through)

    def _choices(self, ends: list[int], anchor: int) -> list[tuple[int, Site]]:
        """The sites that these reads use most. If many lie beyond them all, the outermost read may mark one."""
        sites = [(n, site) for n, site in self.sites_among(ends) if site.summit < anchor]
        if len(sites) > MOST_SITES:  # the outermost tells most of whether the chain goes on
            sites = [*sites[: MOST_SITES - 1], min(sites[MOST_SITES - 1 :], key=lambda pair: pair[1].summit - pair[0])]
        outermost = min([site.first for _, site in sites], default=anchor)
        if bisect_left(ends, outermost) > parameters.RAGGED_SHARE * len(ends) or not sites:
            sites.append((1, Site(ends[0], ends[0], ends[0], 1)))
        return sites

    @staticmethod
    def _others_end_at(site: Site, own: _Reads, pooled: _Reads) -> bool:
        return count_within(pooled.all, site.first, site.last) > count_within(own.all, site.first, site.last)

    def _outnumbering_odds(self, ends: list[int], anchor: int, passing: Counter[int]) -> float:
        """That a chain ends in this exon at all, wherever that may be, since so few of its reads run on."""
        width = anchor - ends[0] + 1
        prior = log(parameters.DIFFUSE_SHARE * parameters.SITES_APART * width)
        clipped = sum([count_within(ends, edge - OVERHANG, edge + AT_SPLICE_SITE) for edge in passing])
        n, rate = max(len(ends) - clipped, 0), 1 - exp(-self.hazard * width)
        return prior + log_ratio(n, n + passing.total(), rate, 1 + parameters.HOTSPOT_CLIPS / rate)

    def _outermost_odds(self, anchor: int) -> float:
        """That no exon follows the one at this anchor, going by all the chains that end in it."""
        if anchor not in self._outermost:
            pooled, nobody = self.pooled(anchor), Counter[int]()
            tests = [
                self._test(site, anchor, pooled, nobody, nobody, 0, 0) for _, site in self._choices(pooled.all, anchor)
            ]
            self._outermost[anchor] = max([end.log_odds for end in tests])
        return self._outermost[anchor]

    def _pooled_test(self, site: Site, anchor: int, everyone: Counter[int], clipped: float) -> End:
        if (anchor, site) not in self._pooled_tests:
            pooled = self.pooled(anchor)
            self._pooled_tests[anchor, site] = self._test(site, anchor, pooled, everyone, everyone, clipped, 0.0)
        return self._pooled_tests[anchor, site]

    @staticmethod
    def is_primed(site: Site, reads: _Reads) -> bool:
        return 2 * count_within(reads.primed, site.first, site.last) > count_within(reads.all, site.first, site.last)

    def _test(
        self,
        site: Site,
        anchor: int,
        reads: _Reads,
        passing: Counter[int],
        everyone: Counter[int],
        clipped: float,
        shared: float,
    ) -> End:
        """Whether more of these reads end at the site than artefacts of the `passing` ones would.

        `everyone` are all the reads that splice on from this exon, and `shared` are the odds from other chains.
        """
        ends, peak, nested = reads.all, self.place(site, reads.all), bool(everyone)
        in_exon = nested and min(everyone) <= peak + OVERHANG
        site_odds = parameters.SITES_IN_EXON if in_exon and passing else parameters.SITES_APART
        ragged = min(site.first, peak - parameters.RAGGED), max(site.last, peak + parameters.RAGGED)
        if self.is_primed(site, reads):
            n, artefact = count_within(ends, *ragged), self.profile.artefacts["priming"]
            total = n + passing.total() + bisect_left(ends, ragged[0])
            prior = parameters.PRIMED_SITES * (2 * parameters.RAGGED * site_odds + shared if nested else 1.0)
            odds = log(prior) + log_ratio(n, total, *artefact) + self.outside(site)
            return End(peak, n, total - n, artefact.rate * total, odds, "priming", nested)

        windows: list[tuple[float, float, float]] = [
            (peak - parameters.SHARP, peak + parameters.SHARP, 1 - parameters.RAGGED_SHARE),
            (*ragged, parameters.RAGGED_SHARE),
        ]
        # A start that many of the same reads run past must stand out from truncation by itself.
        inner = not (nested or self.three_prime) and bisect_left(ends, ragged[0]) > parameters.RAGGED_SHARE * len(ends)
        if (in_exon or not nested) and not inner:  # ends scattered over an intron are what unspliced RNA looks like
            outer = max(ends[0], min(everyone) - OVERHANG) if nested else ends[0]
            windows.append((min(outer, ragged[0]), anchor + parameters.RAGGED, parameters.DIFFUSE_SHARE))
        covering = sum([n for edge, n in passing.items() if edge <= peak + OVERHANG or not in_exon])
        if not any(-OVERHANG <= peak - edge <= AT_SPLICE_SITE for edge in everyone):
            clipped = 0.0
        hotspot = self.profile.artefacts["clipping"].hotspot if clipped else self.artefact.hotspot
        if nested and not in_exon:
            hotspot = self.profile.artefacts["retention"].hotspot
        total_odds, best = -np.inf, (-np.inf, 0, 0, 0.0)
        for number, (low, high, weight) in enumerate(windows):
            n, beyond = count_within(ends, low, high), bisect_left(ends, low)
            if not n:
                continue
            width, total = high - low + 1, n + beyond + covering
            # Reads that reach a few bases past a splice site are clipped there, and pile up.
            rate = 1 - exp(-self.hazard * (width + OVERHANG * bool(clipped))) + clipped
            if inner:
                odds = log(parameters.SITES_IN_EXON * width)
            elif not nested:
                odds = log(parameters.FREE_SITES * width) - (0.0 if beyond else log_real(n, total))
                odds += min(
                    (anchor - peak) / parameters.INTERNAL_EXON - 0.5, 2.0
                )  # a long exon is seldom an internal one
            else:
                odds = log(site_odds * width + shared * (number < 2))
                if not in_exon:  # only unspliced molecules come this far
                    own_site = count_within(ends, peak - parameters.WIDEST_SITE / 2, peak + parameters.WIDEST_SITE / 2)
                    others = max(0, bisect_left(ends, max(everyone) - OVERHANG) - max(n, own_site))
                    scatter = others / (others + 1) * width / max(min(everyone) - ends[0], width)
                    rate = max(rate, min(scatter, 0.5))
                    rate *= min(1.0, self.profile.artefacts["retention"].rate + (1 + others) / total)
            if inner or (in_exon and passing):
                hotspot = 1 + (parameters.HOTSPOT_CLIPS if clipped else parameters.HOTSPOT_BREAKS) / rate
            odds += log(weight) + log_ratio(n, total, rate, hotspot)
            if self.three_prime and not clipped:
                odds += self.tail_evidence(count_within(reads.tailed, low, high), n)
            total_odds, best = log_sum(total_odds, odds), max(best, (odds, n, total - n, rate * total))
        artefact_name = "unspliced" if nested and not in_exon else "truncation"
        return End(peak, *best[1:], total_odds + self.outside(site), artefact_name, nested)

    def tail_evidence(self, tailed: int, reads: int) -> float:
        """A place that fakes one tail fakes many, so all its reads together count as one witness."""
        real, false = self.tail_rates
        if real <= false:
            return 0.0
        share = tailed / reads
        return share * log(real / false) + (1 - share) * log((1 - real) / (1 - false))
