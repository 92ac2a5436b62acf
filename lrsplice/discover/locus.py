"""A locus as groups of reads with one intron chain each, in coordinates that run 5' to 3'.

On the minus strand those are the genome's, negated, so that no later step has to know the strand.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from lrsplice.discover.junctions.polish import IntronChain, Splicing
from lrsplice.discover.reads import Reads
from lrsplice.discover.segment import Coverage
from lrsplice.model.transcript import Chain, Interval


def oriented(intervals: tuple[Interval, ...], strand: int) -> tuple[Interval, ...]:
    """Converts between genome and locus coordinates, either way."""
    return intervals if strand > 0 else tuple([(-end, -start) for start, end in reversed(intervals)])


@dataclass
class ReadEnds:
    """Per read of a locus."""

    five: np.ndarray
    three: np.ndarray
    core: np.ndarray  # both ends, less any overhang past a splice site
    tail: np.ndarray  # it has a tail that the genome cannot account for
    primed: np.ndarray  # genomic A follows it
    sample: np.ndarray

    @classmethod
    def of(cls, reads: Reads, splicing: Splicing, members: np.ndarray, strand: int) -> "ReadEnds":
        side = int(strand > 0)
        five, three = splicing.span[members, 1 - side] * strand, splicing.span[members, side] * strand
        primed = reads.primed[members, side].view(bool)
        tail = (reads.tail[members, side] | reads.tagged_tail[members].view(np.uint8)).view(bool)
        core = splicing.core[members, ::strand] * strand
        return cls(five, three, core, tail & ~primed, primed, reads.sample[members])


@dataclass(eq=False, slots=True)
class Group:
    """The reads that show exactly one intron chain."""

    chain: Chain
    reads: int
    index: int = -1  # among the locus's chains; -1 if no read shows it
    span: Interval = 0, 0  # where a typical one of its reads starts and ends
    containers: list[tuple["Group", int]] | None = field(default=None, repr=False)


class Locus:
    def __init__(self, reads: Reads, splicing: Splicing, members: np.ndarray, strand: int) -> None:
        self.members, self.strand = members, strand
        self.ends = ReadEnds.of(reads, splicing, members, strand)
        in_bundle = splicing.chain_index[members]
        self._by_chain = in_bundle.argsort(kind="stable")
        ordered = in_bundle[self._by_chain]
        (changes,) = (ordered[1:] != ordered[:-1]).nonzero()
        self._bounds: list[int] = [0, *(changes + 1).tolist(), len(members)]
        distinct = ordered[self._bounds[:-1]]
        self.chains = [_oriented_chain(splicing.chains[i], strand) for i in distinct.tolist()]
        self.chain_index = distinct.searchsorted(in_bundle)  # per read
        self.chain_reads = [stop - first for first, stop in pairwise(self._bounds)]
        self.unspliced = next((i for i, chain in enumerate(self.chains) if not any(chain)), -1)
        self.groups = [
            Group(introns, self.chain_reads[i], i)
            for i, (introns, unresolved) in enumerate(self.chains)
            if introns and not unresolved
        ]
        self.groups.sort(key=lambda group: (-group.reads, -len(group.chain), group.chain))
        self.group_of = {group.chain: group for group in self.groups}
        # Per intron, the groups that have it, strongest first, and where in their chain.
        self.carriers: dict[Interval, list[tuple[Group, int]]] = defaultdict(list)
        for group in self.groups:
            for position, intron in enumerate(group.chain):
                self.carriers[intron].append((group, position))
        self.support = Counter({intron: sum([g.reads for g, _ in own]) for intron, own in self.carriers.items()})

    @cached_property
    def coverage(self) -> Coverage:
        spliced_out = Counter(self.support)
        for (introns, unresolved), reads in zip(self.chains, self.chain_reads, strict=True):
            if unresolved:
                for start, end, *_ in (*introns, *unresolved):
                    spliced_out[start, end] += reads
        return Coverage(self.ends.five, self.ends.three, spliced_out)

    @cached_property
    def sample_shares(self) -> np.ndarray:
        """The share of each sample, up to the last that has a read here."""
        return np.bincount(self.ends.sample) / len(self.members)

    def rows(self, index: int) -> np.ndarray:
        """The reads with one of `chains`."""
        return self._by_chain[self._bounds[index] : self._bounds[index + 1]]

    def containers(self, group: Group) -> list[tuple[Group, int]]:
        """The longer chains that hold all of this one, strongest first, and where it begins in them."""
        if group.containers is None:
            group.containers = [pair for pair in self._holding(group.chain) if pair[0] is not group]
        return group.containers

    def _holding(self, chain: Chain) -> Iterator[tuple[Group, int]]:
        rarest = min(chain, key=self.support.__getitem__)
        offset, size = chain.index(rarest), len(chain)
        for other, position in self.carriers.get(rarest, ()):
            if position >= offset and other.chain[position - offset : position - offset + size] == chain:
                yield other, position - offset


def _oriented_chain(chain: IntronChain, strand: int) -> IntronChain:
    if strand > 0:
        return chain
    unresolved = tuple([(-end, -start, bases) for start, end, bases in reversed(chain.unresolved)])
    return IntronChain(oriented(chain.introns, strand), unresolved)
