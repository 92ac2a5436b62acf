"""Where a chain's transcripts start and end, and whether truncation or internal priming would explain it."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from math import exp, log
from typing import NamedTuple

import numpy as np

from lrsplice.discover.junctions.polish import OVERHANG
from lrsplice.discover.locus import Locus, oriented
from lrsplice.discover.odds import log_ratio, log_real, log_sum, probability
from lrsplice.discover.profile import Profile
from lrsplice.model.transcript import Chain

SHARP, RAGGED = 8, 30  # half-widths of a peak
WINDOW_WEIGHTS = 0.8, 0.15, 0.05  # prior shares of ends that are sharp, ragged, or spread over their exon
# Prior odds per base of a real end.
NESTED_ENDS = 1 / 2500  # in or beside an exon that other reads splice through
FRESH_ENDS = 1 / 600  # in an exon that no read leaves
SHARED_END = 0.5  # prior odds that a chain uses an end which others establish
PRIMED_ENDS = 0.3  # how much rarer real ends are before genomic A
# An aligner gives up on some reads' next exon, and on most that reach only a little way into it. They end at a site.
CLIPPED, SHORT_REACH, AT_SITE = 0.02, 25, 4
TAIL_WITNESSES = 3
WELL_MARKED = 5  # reads
ALTERNATIVE_DISTANCE, ALTERNATIVE_SHARE, ALTERNATIVE_READS = 100, 0.1, 5


class End(NamedTuple):
    position: int
    reads: int  # that end there
    passing: int  # that are otherwise alike and run on
    expected: float  # from the artefact
    confidence: float
    artefact: str

    @classmethod
    def given(cls, position: int) -> "End":
        """An end that is taken from an annotation."""
        return cls(position, 0, 0, 0.0, 1.0, "truncation")

    def reweighed(self, odds: float) -> "End":
        return self._replace(confidence=odds * self.confidence / (1 + (odds - 1) * self.confidence))


def count_within(positions: list[int], low: int, high: int) -> int:
    return bisect_right(positions, high) - bisect_left(positions, low)


def find_peak(own: list[int], pooled: list[int]) -> int:
    """The best-supported position among sorted ends; smaller is farther out, which truncation cannot fake."""
    if own[-1] - own[0] > SHARP:

        def score(at: int) -> float:
            near = count_within(own, at - SHARP, at + SHARP)
            others = count_within(pooled, at - SHARP, at + SHARP) - near
            return near + 0.3 * count_within(own, at - 3, at + 3) + (at - own[0] <= SHARP) + 0.3 * min(others, 3)

        centre = max(dict.fromkeys(own), key=score)
    else:
        centre = own[len(own) // 2]
    voters = own if count_within(own, centre - SHARP, centre + SHARP) >= WELL_MARKED else pooled
    # Among a few reads the peak is mostly the outermost, so its neighbours further in have a say too.
    reach = SHARP if count_within(voters, centre - SHARP, centre + SHARP) >= WELL_MARKED else 3 * SHARP
    middle = bisect_left(voters, centre - reach) + bisect_right(voters, centre + reach) - 1
    return (voters[middle // 2] + voters[(middle + 1) // 2]) // 2


class Side:
    """One side of a locus's exact chains. The 3' side is mirrored, so that on both, smaller is farther out."""

    def __init__(self, locus: Locus, profile: Profile, three_prime: bool) -> None:
        self.sign, self.profile, ends = -1 if three_prime else 1, profile, locus.ends
        self.kind = "end" if three_prime else "start"
        self.hazard = float((profile.end_hazard if three_prime else profile.start_hazard)[ends.sample].mean())
        self.tail_rates = (0.0, 0.0)
        chains = list(dict.fromkeys(p.chain for p in locus.patterns if p.exact and p.chain))
        index = {chain: i for i, chain in enumerate(chains)}
        group = np.array([index[p.chain] if p.exact and p.chain else -1 for p in locus.patterns])[locus.pattern]
        chains = [oriented(chain, self.sign) for chain in chains]
        positions = -ends.three if three_prime else ends.five
        self.ends: dict[Chain, list[int]] = {}
        self.primed: dict[Chain, list[int]] = {}
        self.tailed: dict[Chain, list[int]] = {}
        if three_prime:
            self.ends = _grouped(chains, np.where(ends.primed, -1, group), positions)
            self.primed = _grouped(chains, np.where(ends.primed, group, -1), positions)
            self.tailed = _grouped(chains, np.where(ends.tail, group, -1), positions)
            self.tail_rates = (
                float(profile.tail_rate[ends.sample].mean()),
                float(profile.false_tail_rate[ends.sample].mean()),
            )
        else:
            self.ends = _grouped(chains, group, positions)
        self.reads = {c: len(self.ends.get(c, ())) + len(self.primed.get(c, ())) for c in chains}
        self.pooled, self.pooled_primed, self.pooled_tailed = map(_by_site, (self.ends, self.primed, self.tailed))
        # Per splice site, the chains that reach it through an exon with an intron beyond, and where.
        self.through: dict[int, list[tuple[Chain, int]]] = defaultdict(list)
        for chain in chains:
            for i in range(1, len(chain)):
                self.through[chain[i][0]].append((chain, i))

    def judge(self, chain: Chain, set_apart: bool = False) -> End | None:
        """The chain's likeliest end, or None if no read ends in that exon.

        `set_apart` says that its other end lies where longer chains have an intron, so that it is no part of them.
        """
        chain = oriented(chain, self.sign)
        site = chain[0][0]
        everyone: Counter[int] = Counter()
        alike: Counter[int] = Counter()
        barely = 0
        for other, i in self.through.get(site, ()):
            everyone[other[i - 1][1]] += self.reads[other]
            if other[i : None if set_apart else i + len(chain)] == chain:
                alike[other[i - 1][1]] += self.reads[other]
                if i == 1 and (outer := self.ends.get(other)):
                    barely += len(outer) - bisect_left(outer, other[0][0] - SHORT_REACH)
        self.clipped = CLIPPED + 0.7 * barely / (alike.total() + 0.5)
        pooled, pooled_primed = self.pooled.get(site, []), self.pooled_primed.get(site, [])
        own, primed = self.ends.get(chain, []), self.primed.get(chain, [])
        tailed = self.tailed.get(chain, [])
        if chain not in self.reads:
            own, primed, tailed, alike = pooled, pooled_primed, self.pooled_tailed.get(site, []), everyone

        verdicts = []
        if own:
            peak = find_peak(own, pooled)
            end = self._test(peak, site, pooled, self.pooled_tailed.get(site, []), everyone, everyone, 0.0)
            if everyone and len(own) < len(pooled) or alike != everyone:
                shared = count_within(pooled, peak - SHARP, peak + SHARP) > count_within(
                    own, peak - SHARP, peak + SHARP
                )
                end = self._test(peak, site, own, tailed, alike, everyone, SHARED_END * shared * end.confidence)
            verdicts.append(end)
        if primed:
            verdicts.append(self._test_primed(primed, pooled_primed, own, alike, everyone))
        if not verdicts:
            return None
        # A primed peak must clearly outdo an unprimed one to become the end.
        best = max(verdicts, key=lambda end: min(end.confidence, 0.9) - 0.2 * (end.artefact == "priming"))
        if verdicts[-1].confidence > 0.9 and verdicts[-1].reads > 3 * best.reads:
            best = verdicts[-1]
        return best._replace(position=self.sign * best.position)

    def alternatives(self, chain: Chain, main: int) -> list[End]:
        """Further strong peaks of one chain, well away from its main end."""
        chain = oriented(chain, self.sign)
        own, found = self.ends.get(chain, []), []
        least = max(ALTERNATIVE_READS, ALTERNATIVE_SHARE * len(own))
        rest, taken = own, self.sign * main
        while len(rest := [at for at in rest if abs(at - taken) > ALTERNATIVE_DISTANCE]) >= least:
            taken = find_peak(rest, rest)
            n = count_within(own, taken - RAGGED, taken + RAGGED)
            if n < least:
                break
            rate, hotspot = self.hazard * (2 * RAGGED + 1), self.profile.artefacts[self.kind].hotspot
            odds = log(NESTED_ENDS * 2 * RAGGED) + log_ratio(n, len(own), rate, hotspot)
            odds += self._tail_evidence(count_within(self.tailed.get(chain, []), taken - RAGGED, taken + RAGGED), n)
            found.append(End(self.sign * taken, n, len(own) - n, rate * len(own), probability(odds), "truncation"))
        return found

    def _test(
        self,
        peak: int,
        site: int,
        ends: list[int],
        tailed: list[int],
        passing: Counter[int],
        everyone: Counter[int],
        shared_prior: float,
    ) -> End:
        """`passing` and `everyone` count reads by the splice site at which they leave the exon."""
        in_exon = any(edge <= peak + OVERHANG for edge in everyone)
        covering = sum(n for edge, n in passing.items() if edge <= peak + OVERHANG)
        outer = max(ends[0], min(everyone) - OVERHANG) if in_exon else ends[0]
        windows = (
            (peak - SHARP, peak + SHARP),
            (peak - RAGGED, peak + RAGGED),
            (min(outer, peak - RAGGED), site + RAGGED),
        )
        unspliced, hotspot = self.profile.artefacts["retention"].rate, self.profile.artefacts[self.kind].hotspot
        total_odds, best = -1e9, (-1e9, 0, 0, 0.0)
        for (low, high), weight in zip(windows, WINDOW_WEIGHTS, strict=True):
            n, beyond = count_within(ends, low, high), bisect_left(ends, low)
            # Starts scattered over an intron are what unspliced RNA looks like.
            if not n or (everyone and not in_exon and high > peak + RAGGED):
                continue
            # Reads that reach a few bases past a splice site are clipped there, and pile up.
            width = high - low + 1 + OVERHANG * any(low - OVERHANG <= edge <= high for edge in everyone)
            clipped = self.clipped * any(abs(edge - peak) <= AT_SITE for edge in everyone)
            rate = 1 - exp(-self.hazard * width) + clipped
            if not everyone:
                total = n + beyond
                odds = log(FRESH_ENDS * width) - (0.0 if beyond else log_real(n, total))
            else:
                total = n + beyond + (covering if in_exon else passing.total())
                odds = log(NESTED_ENDS * width + shared_prior * (high <= peak + RAGGED))
                if not in_exon:  # only unspliced molecules come this far
                    others = bisect_left(ends, max(everyone) - OVERHANG) - n
                    rate *= min(1.0, unspliced + (1 + max(others, 0)) / total)
            odds += log(weight) + log_ratio(n, total, rate, hotspot)
            odds += self._tail_evidence(count_within(tailed, low, high), n) * (clipped <= 2 * CLIPPED)
            total_odds, best = log_sum(total_odds, odds), max(best, (odds, n, total - n, rate * total))
        artefact = "truncation" if in_exon or not everyone else "unspliced"
        return End(peak, *best[1:], probability(total_odds), artefact)

    def _test_primed(
        self, primed: list[int], pooled: list[int], ends: list[int], passing: Counter[int], everyone: Counter[int]
    ) -> End:
        peak = find_peak(primed, pooled)
        n = count_within(primed, peak - RAGGED, peak + RAGGED)
        total = n + passing.total() + bisect_left(ends, peak - RAGGED) + bisect_left(primed, peak - RAGGED)
        artefact = self.profile.artefacts["priming"]
        prior = PRIMED_ENDS * (2 * RAGGED * NESTED_ENDS if everyone else 1.0)
        odds = log(prior) + log_ratio(n, total, *artefact)
        return End(peak, n, total - n, artefact.rate * total, probability(odds), "priming")

    def _tail_evidence(self, tailed: int, reads: int) -> float:
        real, false = self.tail_rates
        if real <= false:
            return 0.0
        # A spot that fakes one tail fakes many, so only the first few count.
        share, witnesses = tailed / reads, min(reads, TAIL_WITNESSES)
        return witnesses * (share * log(real / false) + (1 - share) * log((1 - real) / (1 - false)))


def _grouped(chains: list[Chain], group: np.ndarray, positions: np.ndarray) -> dict[Chain, list[int]]:
    order = np.lexsort((positions, group))
    bounds, values = group[order].searchsorted(np.arange(len(chains) + 1)).tolist(), positions[order].tolist()
    return {chain: values[a:b] for chain, a, b in zip(chains, bounds, bounds[1:], strict=False) if b > a}


def _by_site(ends: dict[Chain, list[int]]) -> dict[int, list[int]]:
    pooled: dict[int, list[int]] = defaultdict(list)
    for chain, positions in ends.items():
        pooled[chain[0][0]] += positions
    return {site: sorted(positions) for site, positions in pooled.items()}
