"""Shares the reads of a locus among all the isoforms that they fit, in one EM."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from lrsplice.discover import parameters
from lrsplice.discover.candidates import Candidate
from lrsplice.discover.count._em import estimate, likelihoods
from lrsplice.discover.junctions.polish import IntronChain
from lrsplice.discover.locus import Locus
from lrsplice.discover.profile import Profile
from lrsplice.model.transcript import Chain, Interval, exons_of, shared_bases

UNLIMITED = 2**31 - 1
BIN = 2048  # nt; unspliced reads look up the exons of their bin
# An unresolved junction admits exons of about the length that the read has left over there, as in Freddie.
GAP_SLACK, GAP_OFFSET = 0.2, 20  # a share, and nt


class Assignment(NamedTuple):
    counts: np.ndarray  # samples by isoforms
    isoform: np.ndarray  # per read: the likeliest, or -1
    probability: np.ndarray
    # A read fits the isoforms fitting[offsets[read]:offsets[read + 1]], each with its posterior probability.
    posterior: np.ndarray
    offsets: np.ndarray
    fitting: np.ndarray


class Option(NamedTuple):
    """An isoform that reads of one kind fit, if they lie between two limits."""

    isoform: int
    lowest: int
    highest: int
    in_first_exon: bool
    in_last_exon: bool


def assign(isoforms: list[Candidate], locus: Locus, profile: Profile, misread: Mapping[int, Chain]) -> Assignment:
    """`misread` gives some of the locus's chains, by index, another chain to count as."""
    catalog = _Catalog(isoforms)
    options = [
        catalog.spliced(IntronChain(misread[i]) if i in misread else chain) if any(chain) else []
        for i, chain in enumerate(locus.chains)
    ]
    kind = locus.chain_index
    if locus.unspliced >= 0:
        rows, kind = locus.rows(locus.unspliced), kind.copy()
        bins = locus.ends.core[rows].sum(axis=1, dtype=np.int64) // (2 * BIN)
        first = int(bins.min())
        kind[rows] = len(options) + bins - first
        by_bin = catalog.exons_by_bin()
        options += [by_bin.get(i, []) for i in range(first, int(bins.max()) + 1)]
    peaks = [side for isoform in isoforms for side in (isoform.start_peaks, isoform.end_peaks)]
    offsets, fitting, likelihood = likelihoods(
        locus.ends,
        kind,
        np.array([0, *accumulate(map(len, options))]),
        np.array([value for own in options for option in own for value in option], np.int32).reshape(-1, 5),
        np.array([(isoform.start.position, isoform.end.position) for isoform in isoforms], np.int32),
        np.array([value for side in peaks for peak in side for value in peak], float).reshape(-1, 3),
        np.array([0, *accumulate(map(len, peaks))]),
        profile,
        parameters.RAGGED,
        parameters.RAGGED_SHARE,
    )
    estimates = estimate(offsets, fitting, likelihood, locus.ends.sample, len(profile.start_hazard), len(isoforms))
    return Assignment(*estimates, offsets, fitting)


class _Catalog:
    """Finds the isoforms that a read's splicing fits."""

    def __init__(self, isoforms: list[Candidate]) -> None:
        self.isoforms = isoforms
        self.carriers: dict[Interval, list[tuple[int, int]]] = defaultdict(list)
        self.exons = []  # with the outer ones as long as a read may be
        for number, isoform in enumerate(isoforms):
            for position, intron in enumerate(isoform.chain):
                self.carriers[intron].append((number, position))
            start = min([peak.position for peak in isoform.start_peaks]) - round(parameters.END_TOLERANCE)
            end = max([peak.position for peak in isoform.end_peaks]) + round(parameters.END_TOLERANCE)
            self.exons.append(exons_of(start, isoform.chain, end))

    def spliced(self, read: IntronChain) -> list[Option]:
        if read.unresolved:
            return list(self._with_gaps(read))
        chain, options = read.introns, []
        rarest = min(chain, key=lambda intron: len(self.carriers.get(intron, ())))
        offset = chain.index(rarest)
        for number, position in self.carriers.get(rarest, ()):
            whole, first = self.isoforms[number].chain, position - offset
            if whole == chain:  # reads with its very chain fit however far they run
                options.append(Option(number, -UNLIMITED, UNLIMITED, True, True))
            elif first >= 0 and whole[first : first + len(chain)] == chain:
                options.append(self._option(number, first, first + len(chain)))
        return options

    def exons_by_bin(self) -> dict[int, list[Option]]:
        options = defaultdict(list)
        for number, exons in enumerate(self.exons):
            for position, (start, end) in enumerate(exons):
                option = self._option(number, position, position)
                for i in range(start // BIN, end // BIN + 1):
                    options[i].append(option)
        return options

    def _option(self, number: int, first: int, last: int) -> Option:
        """For reads that run from one exon of an isoform to another."""
        exons = self.exons[number]
        return Option(number, exons[first][0], exons[last][1], first == 0, last == len(exons) - 1)

    def _with_gaps(self, read: IntronChain) -> Iterator[Option]:
        close = round(parameters.CLOSE)
        gaps = [(start - close, end + close, bases + 2 * close) for start, end, bases in read.unresolved]
        low = min([start for start, *_ in (*read.introns, *gaps)])
        high = max([end for _, end, *_ in (*read.introns, *gaps)])
        if read.introns:
            numbers = [number for number, _ in min([self.carriers.get(i, []) for i in read.introns], key=len)]
        else:
            numbers = [number for number, exons in enumerate(self.exons) if exons[0][0] < low and high < exons[-1][1]]
        for number in numbers:
            chain, exons = self.isoforms[number].chain, self.exons[number]
            first = bisect_right(chain, low, key=lambda intron: intron[1])
            last = bisect_left(chain, high, key=lambda intron: intron[0])
            placed = [i for i in chain[first:last] if not any(start <= i[0] and i[1] <= end for start, end, _ in gaps)]
            if tuple(placed) == read.introns and all(
                abs((length := shared_bases([(start, end)], exons)) - bases) <= GAP_OFFSET + GAP_SLACK * length
                for start, end, bases in gaps
            ):
                yield self._option(number, first, last)
