# distutils: language = c++
"""Splits a bundle into loci: one strand each, with weakly linked neighbours apart."""

import numpy as np

from lrsplice.discover import parameters
from lrsplice.model.components import connected
from lrsplice.model.transcript import exons_of, merge_intervals

from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t
from libcpp.algorithm cimport sort
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from lrsplice.discover._positions cimport Coverage, Step, count_up_to
from lrsplice.discover.junctions._motifs cimport AT_AC, GT_AG, class_on_strand


def read_strands(reads, const int8_t[::1] library_strand):
    """Each read's strand (0 if unknown), from its library's orientation or else a tail on one side only."""
    cdef const int8_t[::1] orientation = reads.orientation
    cdef const int32_t[::1] sample = reads.sample
    cdef const uint8_t[:, ::1] tail = reads.tail
    result = np.empty(len(sample), np.int8)
    cdef int8_t[::1] strands = result
    cdef Py_ssize_t r
    for r in range(len(sample)):
        strands[r] = orientation[r] * library_strand[sample[r]] or tail[r, 1] - tail[r, 0]
    return result


cdef struct ChainReads:
    int reads, stranded
    double balance  # of the reads' strands
    int start, end
    int strand, locus


cdef vector[ChainReads] summarise_chains(reads, splicing, const int8_t[::1] strands) except *:
    """A chain's strand comes from its motifs and its reads. Chains with no trusted intron have none."""
    cdef const int32_t[::1] chain_index = splicing.chain_index
    cdef const int32_t[:, ::1] core = splicing.core
    cdef const int8_t[::1] tagged = reads.tagged_strand
    cdef bytes reference = reads.reference
    cdef const uint8_t* genome = <const uint8_t*>reference - <int>reads.origin
    cdef vector[ChainReads] chains
    cdef ChainReads* own
    cdef int r, i, start, end, strand, kind, motifs
    cdef double vote
    chains.assign(len(splicing.chains), ChainReads(0, 0, 0, 2**31 - 1, 0, 0, -1))
    for r in range(len(chain_index)):
        own = &chains[chain_index[r]]
        own.reads += 1
        own.stranded += strands[r] != 0
        own.balance += strands[r] + 0.01 * tagged[r]
        own.start, own.end = min(own.start, core[r, 0]), max(own.end, core[r, 1])
    for i, (introns, _) in enumerate(splicing.chains):
        motifs = 0
        for start, end in introns:
            for strand in range(-1, 2, 2):
                kind = class_on_strand(genome, start, end, strand)
                motifs += strand * (3 if kind == GT_AG else kind <= AT_AC)
        vote = 5 * chains[i].balance / (chains[i].stranded + 2) + motifs if introns else 0
        chains[i].strand = (vote > 0) - (vote < 0)
    return chains


cdef class Islands:
    """The stretches of overlapping exons on one strand. Those that enough reads link are of one locus."""

    cdef vector[int] starts, ends, depth, locus
    cdef Coverage coverage

    cdef int build(self, dict exons, vector[ChainReads]& chains, int first_locus) except -1:
        """Gives each of these chains its locus, numbered from `first_locus`. Returns how many there are."""
        cdef int chain, start, end, island, last, left, right, reads, deepest
        cdef vector[Step] steps
        cdef dict links = {}, visits = {}, numbers = {}
        cdef list visited
        for start, end in merge_intervals({exon for own in exons.values() for exon in own}):
            self.starts.push_back(start)
            self.ends.push_back(end)
        self.depth.resize(self.starts.size())
        for chain, own in exons.items():
            visited, last, reads = [], -1, chains[chain].reads
            for start, end in own:
                steps.push_back(Step(start, reads))
                steps.push_back(Step(end, -reads))
                island = count_up_to(self.starts, start) - 1
                if island != last:
                    self.depth[island] += reads
                    if visited:
                        link = last, island
                        links[link] = links.get(link, 0) + reads
                    visited.append(island)
                last = island
            visits[chain] = visited
        self.coverage = Coverage.__new__(Coverage)
        self.coverage.add_up(steps)

        cdef double weak = parameters.WEAK_LINK
        strong = [
            (left, right)
            for (left, right), reads in links.items()
            if reads >= weak * min(self.depth[left], self.depth[right])
        ]
        cdef dict group_of = connected(range(self.depth.size()), strong)
        for chain, visited in visits.items():
            deepest = visited[0]
            for island in visited:
                deepest = island if self.depth[island] > self.depth[deepest] else deepest
            chains[chain].locus = numbers.setdefault(group_of[deepest], first_locus + len(numbers))
        for group in group_of.values():
            self.locus.push_back(numbers.get(group, -1))
        return len(numbers)

    cdef int host(self, int start, int end) noexcept:
        """The locus of the deeper of the first and the last island that a span overlaps."""
        cdef int first = count_up_to(self.ends, start), last = count_up_to(self.starts, end - 1) - 1
        return self.locus[first if self.depth[first] >= self.depth[last] else last]


def partition(reads, splicing, const int8_t[::1] strands):
    """The strand and the reads of each spliced locus. Unspliced reads join the locus that covers them deepest."""
    cdef vector[ChainReads] chains = summarise_chains(reads, splicing, strands)
    cdef const int32_t[::1] chain_index = splicing.chain_index
    cdef const int32_t[:, ::1] core = splicing.core
    cdef list spliced = splicing.chains
    cdef vector[int] free, strand_of  # the reads with no trusted intron, and each locus's strand
    cdef vector[int] locus = vector[int](len(chain_index), -1)
    cdef int r, i, strand, host
    for r in range(len(chain_index)):
        if not (<tuple>spliced[chain_index[r]])[0]:
            free.push_back(r)
    cdef vector[int64_t] deepest = vector[int64_t](free.size())
    cdef int64_t covered
    cdef Islands islands
    for strand in (1, -1):
        members = {}
        for i in range(len(spliced)):
            if chains[i].strand == strand and (exons := chain_exons(chains[i].start, spliced[i], chains[i].end)):
                members[i] = exons
        if not members:
            continue
        islands = Islands()
        strand_of.resize(strand_of.size() + islands.build(members, chains, strand_of.size()), strand)
        for i in range(free.size()):
            r = free[i]
            covered = islands.coverage.bases_before(core[r, 1]) - islands.coverage.bases_before(core[r, 0])
            if covered > deepest[i] and strands[r] != -strand:
                host = islands.host(core[r, 0], core[r, 1])
                if host >= 0:
                    deepest[i], locus[r] = covered, host
    spread_over_piles(locus, free, core, strands, strand_of)
    cdef vector[vector[int]] loci = vector[vector[int]](strand_of.size())
    for r in range(len(chain_index)):
        host = max(locus[r], chains[chain_index[r]].locus)
        if host >= 0:
            loci[host].push_back(r)
    return [(strand_of[i], as_array(loci[i])) for i in range(loci.size())]


def unspliced_piles(splicing, const uint8_t[::1] taken, const int8_t[::1] strands, const int32_t[::1] isoform,
                    int least):
    """Groups of at least this many overlapping, unspliced reads that can still make a gene.

    Those have no `isoform`, and either no locus has `taken` them, or they may be of the other strand.
    """
    cdef const int32_t[::1] chain_index = splicing.chain_index
    cdef vector[bint] unspliced = [not (introns or unresolved) for introns, unresolved in splicing.chains]
    cdef vector[int] spare
    cdef int r
    for r in range(len(chain_index)):
        if unspliced[chain_index[r]] and isoform[r] < 0 and not (taken[r] and strands[r]):
            spare.push_back(r)
    if <int>spare.size() < least:
        return []
    cdef vector[vector[int]] found = piles(spare, splicing.span)
    return [as_array(found[r]) for r in range(found.size()) if <int>found[r].size() >= least]


cdef vector[vector[int]] piles(const vector[int]& reads, const int32_t[:, ::1] span) except *:
    """Groups of overlapping reads, each sorted by start."""
    cdef vector[pair[int, int]] ordered
    cdef vector[vector[int]] found
    cdef int r, reach = 0
    cdef size_t i
    for i in range(reads.size()):
        ordered.push_back(pair[int, int](span[reads[i], 0], reads[i]))
    sort(ordered.begin(), ordered.end())
    for i in range(ordered.size()):
        r = ordered[i].second
        if not i or span[r, 0] >= reach:
            found.resize(found.size() + 1)
        found.back().push_back(r)
        reach = max(reach, span[r, 1])
    return found


cdef int spread_over_piles(vector[int]& locus, const vector[int]& free, const int32_t[:, ::1] span,
                           const int8_t[::1] strands, const vector[int]& strand_of) except -1:
    """Unspliced reads without a locus join that of a neighbour in their pile, so that no gene is cut in two.

    The neighbour to the left counts for more, so it is tried last.
    """
    cdef vector[int] pile, before
    cdef int i, k, step, neighbour
    for pile in piles(free, span):
        before.clear()
        for i in pile:
            before.push_back(locus[i])
        for step in range(-1, 2, 2):
            neighbour = -1
            for k in range(pile.size()):
                i = k if step > 0 else pile.size() - 1 - k
                if before[i] >= 0:
                    neighbour = before[i]
                elif neighbour >= 0 and strands[pile[i]] != -strand_of[neighbour]:
                    locus[pile[i]] = neighbour
    return 0


cdef tuple chain_exons(int start, chain, int end):
    """Empty if moving the chain's introns has made them overlap."""
    introns, unresolved = chain
    if unresolved:
        introns = tuple(sorted([*introns, *[gap[:2] for gap in unresolved]]))
    cdef tuple exons = exons_of(start, introns, end)
    for start, end in exons:
        if start >= end:
            return ()
    return exons


cdef object as_array(const vector[int]& reads):
    result = np.empty(reads.size(), np.int64)
    cdef int64_t[::1] values = result
    cdef size_t i
    for i in range(reads.size()):
        values[i] = reads[i]
    return result
