# distutils: language = c++
"""A locus as groups of reads with one intron chain each, in coordinates that run 5' to 3'.

On the minus strand those are the genome's, negated, so that no later step has to know the strand.
"""

import numpy as np

from lrsplice.discover.junctions.polish import IntronChain

from libc.stdint cimport int8_t, int64_t
from libcpp.algorithm cimport sort

cimport cython

from lrsplice.discover._positions cimport Step

READ_ENDS = np.dtype(
    {"names": "five three core sample chain tail primed".split(), "formats": "i4 i4 2i4 i4 i4 ? ?".split()}, align=True
)


cpdef tuple oriented(tuple intervals, int strand):
    """Converts between genome and locus coordinates, either way."""
    cdef int start, end
    return intervals if strand > 0 else tuple([(-end, -start) for start, end in reversed(intervals)])


@cython.final
cdef class Group:
    """The reads that show exactly one intron chain."""

    def __init__(self, tuple chain, int reads, int index=-1, tuple span=(0, 0)):
        self.chain, self.reads, self.index, self.span = chain, reads, index, span


@cython.final
cdef class Locus:
    """`members` are its reads' numbers in the bundle, and `ends` has a row for each."""

    def __init__(self, reads, splicing, members, int strand):
        self.members, self.strand, self.size = members, strand, len(members)
        self.take_reads(reads, splicing)
        self.group_reads(splicing.chains)
        # Per intron, the groups that have it, strongest first, with where in their chain; and their reads.
        self.carriers, self.support = {}, {}
        cdef Group group
        for group in self.groups:
            for position, intron in enumerate(group.chain):
                (<list>self.carriers.setdefault(intron, [])).append((group, position))
                self.support[intron] = self.support.get(intron, 0) + group.reads
        self.measure_coverage()

    cdef int take_reads(self, reads, splicing) except -1:
        cdef const int64_t[::1] members = self.members
        cdef const int32_t[:, ::1] span = splicing.span, core = splicing.core
        cdef const int32_t[::1] sample = reads.sample, chain = splicing.chain_index
        cdef const uint8_t[:, ::1] tail = reads.tail, primed = reads.primed
        cdef const int8_t[::1] tagged_tail = reads.tagged_tail
        self.ends = np.empty(self.size, READ_ENDS)
        cdef uint8_t[::1] memory = self.ends.view(np.uint8)
        self.read = <ReadEnds*>&memory[0]
        cdef int i, r, strand = self.strand, side = strand > 0
        cdef ReadEnds* own
        for i in range(self.size):
            own, r = &self.read[i], members[i]
            own.five, own.three = strand * span[r, 1 - side], strand * span[r, side]
            own.core[0], own.core[1] = strand * core[r, 1 - side], strand * core[r, side]
            own.sample, own.chain, own.primed = sample[r], chain[r], primed[r, side]
            own.tail = (tail[r, side] or tagged_tail[r]) and not own.primed
            if own.sample >= <int>self.sample_reads.size():
                self.sample_reads.resize(own.sample + 1)
            self.sample_reads[own.sample] += 1
        return 0

    cdef int group_reads(self, list chains) except -1:
        """Numbers the chains anew: `chains` are those of the whole bundle."""
        cdef vector[int64_t] keys
        cdef int i, row, chain, previous = -1
        keys.reserve(self.size)
        for i in range(self.size):
            keys.push_back(<int64_t>self.read[i].chain << 32 | i)
        sort(keys.begin(), keys.end())
        self.chains = []
        self.by_chain.reserve(self.size)
        for i in range(self.size):
            chain, row = keys[i] >> 32, <int>keys[i]
            if chain != previous:
                self.chains.append(oriented_chain(chains[chain], self.strand))
                self.bounds.push_back(i)
            self.by_chain.push_back(row)
            self.read[row].chain, previous = self.bounds.size() - 1, chain
        self.bounds.push_back(self.size)

        cdef list ranked = []
        self.unspliced = -1
        for i, (introns, unresolved) in enumerate(self.chains):
            if introns and not unresolved:
                ranked.append((-self.reads_with(i), -len(introns), introns, i))
            elif not unresolved:
                self.unspliced = i
        ranked.sort()
        self.groups = [Group(introns, self.reads_with(i), i) for _, _, introns, i in ranked]
        self.group_of = {(<Group>group).chain: group for group in self.groups}
        return 0

    cdef int measure_coverage(self) except -1:
        cdef vector[Step] steps
        cdef int i, start, end, reads
        cdef list gaps = list(self.support.items())
        for i, (introns, unresolved) in enumerate(self.chains):
            if unresolved:
                gaps += [(gap[:2], self.reads_with(i)) for gap in introns + unresolved]
        steps.reserve(2 * (self.size + len(gaps)))
        for (start, end), reads in gaps:
            steps.push_back(Step(start, -reads))
            steps.push_back(Step(end, reads))
        for i in range(self.size):
            steps.push_back(Step(self.read[i].five, 1))
            steps.push_back(Step(self.read[i].three, -1))
        self.coverage = Coverage.__new__(Coverage)
        return self.coverage.add_up(steps)

    cpdef int reads_with(self, int index) noexcept:
        """How many have one of `chains`."""
        return self.bounds[index + 1] - self.bounds[index]

    def commonest_sample(self, list groups):
        """The sample with most reads in these groups, and how many it has."""
        cdef vector[int] reads = vector[int](self.sample_reads.size())
        cdef Group group
        cdef int i, sample, best = 0
        for group in groups:
            for i in range(self.bounds[group.index], self.bounds[group.index + 1]):
                sample = self.read[self.by_chain[i]].sample
                reads[sample] += 1
                best = sample if reads[sample] > reads[best] else best
        return best, reads[best]

    cpdef list containers(self, Group group):
        """The longer chains that hold all of this one, strongest first, and where it begins in them."""
        if group.containers is not None:
            return group.containers
        cdef list supports = [self.support.get(intron, 0) for intron in group.chain]
        cdef int position, rarest = supports.index(min(supports))
        cdef Group other
        group.containers = [
            (other, position - rarest)
            for other, position in self.carriers.get(group.chain[rarest], ())
            if other is not group and holds_at(other.chain, position - rarest, group.chain)
        ]
        return group.containers


cdef object oriented_chain(chain, int strand):
    if strand > 0:
        return chain
    introns, gaps = chain
    unresolved = tuple([(-end, -start, bases) for start, end, bases in gaps[::-1]])
    return tuple.__new__(IntronChain, (oriented(introns, strand), unresolved))
