"""A locus as segments and read patterns, in coordinates that run 5' to 3'.

On the minus strand those are the genome's, negated, so that no later step has to know the strand.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lrsplice.discover.junctions.polish import IntronChain, Splicing
from lrsplice.discover.merci.problem import Gap
from lrsplice.discover.reads import Reads
from lrsplice.model.transcript import Chain, Interval, Transcript

GAP_SLACK, GAP_OFFSET = 0.2, 20  # a loose junction admits exons of about the length that the read has left over
SITE_DOUBT = 15


def oriented(intervals: tuple[Interval, ...], strand: int) -> tuple[Interval, ...]:
    """Converts between genome and locus coordinates, either way."""
    return intervals if strand > 0 else tuple([(-end, -start) for start, end in reversed(intervals)])


def bits(first: int, stop: int) -> int:
    return (1 << stop) - (1 << first) if stop > first else 0


class Pattern(NamedTuple):
    """Reads that cover the same segments in the same way. Sets of segments are bit masks."""

    chain: Chain
    exact: bool  # all its introns are trusted
    reads: int
    present: int
    spliced_out: int
    gaps: tuple[Gap, ...]
    tailed: bool


@dataclass
class Ends:
    """Per read of a locus."""

    five: np.ndarray
    three: np.ndarray
    tail: np.ndarray  # it has a tail that the genome cannot account for
    primed: np.ndarray
    sample: np.ndarray

    @classmethod
    def of(cls, reads: Reads, span: np.ndarray, members: np.ndarray, strand: int) -> "Ends":
        side = int(strand > 0)
        five, three = span[members, 1 - side] * strand, span[members, side] * strand
        primed = reads.primed[members, side].view(bool)
        tail = (reads.tail[members, side] | reads.tagged_tail[members].view(np.uint8)).view(bool)
        return cls(five, three, tail & ~primed, primed, reads.sample[members])


class Locus:
    def __init__(
        self, reads: Reads, splicing: Splicing, members: np.ndarray, strand: int, known: Iterable[Transcript]
    ) -> None:
        """`known` are annotated transcripts of this strand, whose splice sites cut segments like the reads' own."""
        self.members, self.strand = members, strand
        self.ends = Ends.of(reads, splicing.span, members, strand)
        shape = splicing.chain_index[members]
        shapes = {i: self._orient(splicing.chains[i]) for i in set(shape.tolist())}
        self.introns = {intron for chain, _ in shapes.values() for intron in chain}
        self.known: dict[Chain, Interval] = {}  # their starts and ends, by chain
        for transcript in known:
            (self.known[oriented(transcript.introns, strand)],) = oriented(
                ((transcript.start, transcript.end),), strand
            )
        self.introns.update(*self.known)
        core = splicing.core[members, ::strand] * strand
        sites = {site for intron in self.introns for site in intron}
        self.sites = sorted({min([int(core.min()), *sites]) - 1, *sites, max([int(core.max()), *sites]) + 1})
        self.lengths = [b - a for a, b in pairwise(self.sites)]
        index = {site: i for i, site in enumerate(self.sites)}
        self.intron_bits = {(a, b): bits(index[a], index[b]) for a, b in self.introns}

        grid, size = np.array(self.sites), len(self.sites)
        first, stop = grid.searchsorted(core[:, 0], "right") - 1, grid.searchsorted(core[:, 1])
        keys = ((shape.astype(np.int64) * size + first) * size + stop) * 2 + self.ends.tail
        distinct, self.pattern, counts = np.unique(keys, return_inverse=True, return_counts=True)
        masks = {i: (self.spliced_out(chain), tuple(map(self._gap, loose))) for i, (chain, loose) in shapes.items()}
        self.patterns = []
        for key, count in zip(distinct.tolist(), counts.tolist(), strict=True):
            rest, stop_at = divmod(key >> 1, size)
            i, first_at = divmod(rest, size)
            spliced_out, gaps = masks[i]
            present = bits(first_at, stop_at) & ~spliced_out
            for gap in gaps:
                present &= ~gap.segments
            self.patterns.append(Pattern(shapes[i].introns, not gaps, count, present, spliced_out, gaps, bool(key & 1)))
        self.by_chain: dict[Chain, list[int]] = {}  # exact patterns only
        for i, pattern in enumerate(self.patterns):
            if pattern.exact and pattern.chain:
                self.by_chain.setdefault(pattern.chain, []).append(i)
        self.chain_reads = {chain: sum([self.patterns[i].reads for i in own]) for chain, own in self.by_chain.items()}

    def _orient(self, shape: IntronChain) -> IntronChain:
        if self.strand > 0:
            return shape
        return IntronChain(
            oriented(shape.introns, -1), tuple((-end, -start, n) for start, end, n in reversed(shape.unresolved))
        )

    def spliced_out(self, chain: Chain) -> int:
        return sum(map(self.intron_bits.__getitem__, chain))

    def segments(self, start: int, chain: Chain, end: int) -> int:
        """The segments that an isoform touches."""
        first, stop = bisect_right(self.sites, start) - 1, bisect_left(self.sites, end)
        return bits(max(0, first), min(stop, len(self.lengths))) & ~self.spliced_out(chain)

    def chain_of(self, segments: int) -> Chain:
        """The introns between a set of segments."""
        edges, positions = segments ^ (segments << 1), []
        while edges:
            lowest = edges & -edges
            positions.append(self.sites[lowest.bit_length() - 1])
            edges ^= lowest
        return tuple(zip(positions[1:-1:2], positions[2:-1:2], strict=True))

    def compatible(self, start: int, chain: Chain, end: int) -> list[int]:
        """The patterns that could be reads of an isoform. Those with its very chain are, however far they run."""
        segments = self.segments(start, chain, end)
        absent = ~segments
        fitting = [
            i
            for i, (_, _, _, present, spliced_out, gaps, _) in enumerate(self.patterns)
            if not (present & absent or spliced_out & segments)
            and (not gaps or all(low <= self._length(segments & inside) <= high for inside, low, high in gaps))
        ]
        return sorted({*fitting, *self.by_chain.get(chain, ())})

    def _length(self, segments: int) -> int:
        total = 0
        while segments:
            lowest = segments & -segments
            total += self.lengths[lowest.bit_length() - 1]
            segments ^= lowest
        return total

    def _gap(self, loose: tuple[int, int, int]) -> Gap:
        """A loose junction, widened to the splice sites that it could stand for."""
        start, end, left_over = loose
        first, stop = self._nearest_site(start, -1), self._nearest_site(end, 1)
        left_over += start - self.sites[first] + self.sites[stop] - end
        if stop <= first or left_over < -GAP_OFFSET:
            return Gap(0, 1, 1)  # nothing can fill it
        shortest = max(0, int((left_over - GAP_OFFSET) / (1 + GAP_SLACK)))
        return Gap(bits(first, stop), shortest, int((left_over + GAP_OFFSET) / (1 - GAP_SLACK)))

    def _nearest_site(self, position: int, outward: int) -> int:
        low, stop = bisect_left(self.sites, position - SITE_DOUBT), bisect_right(self.sites, position + SITE_DOUBT)
        if stop > low:
            return low if outward < 0 else stop - 1
        around = range(max(0, low - 1), min(low + 1, len(self.sites)))
        return min(around, key=lambda i: abs(self.sites[i] - position))
