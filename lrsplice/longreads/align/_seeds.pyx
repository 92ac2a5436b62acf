# distutils: language = c++
"""Seeds: the k-mers that place a read among the known exons."""

from libc.math cimport log2
from libc.stdlib cimport llabs
from libcpp.algorithm cimport reverse, sort

import numpy as np

cdef extern from *:
    void __builtin_prefetch(const void* address)

cdef enum:
    K = 15
    KEY_BITS = 29  # of the 30 in a k-mer's hash. Those whose first bit is set are no seeds
    KEY_SHIFT = 64 - KEY_BITS  # below the key lie a seed's position and strand
    MOST_PLACES = 64  # a seed that is found more often says nothing
    TAIL_BASES = 11
    PREDECESSORS = 48  # anchors to look back over when chaining
    RIVALS = 4
    FEWEST_SEEDS = 8
    SAFE_LEAD = 16  # seeds. One base that differs between two copies is worth up to 8
    UNSEEN_EXON = 150  # bases. A longer exon of a close copy would have been found, and would have seeds

cpdef enum:
    TILE = 64  # the genome is indexed in tiles of this many bases

cpdef enum Tile:
    UNSEEN
    EXON  # indexed, as are its copies
    COPY  # indexed only to compete with the exon that it resembles
    REPEAT  # has too many copies to index

cdef uint8_t CODE[256]
for _base in range(256):
    CODE[_base] = b"ACGT".find(_base) & 7


cdef void _add_seeds(const uint8_t* bases, int64_t start, int64_t end, vector[uint64_t]& seeds) noexcept:
    """Half of all k-mers are seeds. Those of tails, even with errors, and of repeats of up to three bases are not."""
    cdef uint64_t mask = (1 << 2 * K) - 1, forward = 0, backward = 0, code, key
    cdef int64_t position, valid_from = start + K - 1
    cdef size_t count = seeds.size()
    cdef int a_bases = K, t_bases = 0  # in `forward`
    seeds.resize(count + end - start + 1)
    for position in range(start, end):
        code = CODE[bases[position]]
        if code > 3:
            valid_from = position + K
        a_bases += (code & 3 == 0) - (forward >> 2 * K - 2 == 0)
        t_bases += (code & 3 == 3) - (forward >> 2 * K - 2 == 3)
        forward = (forward << 2 | code & 3) & mask
        backward = backward >> 2 | (3 - (code & 3)) << 2 * K - 2
        key = min(forward, backward) * 0x2C9277B5ULL & mask
        key = (key ^ key >> K) * 0x1ED558CDULL & mask
        seeds[count] = key << KEY_SHIFT | <uint64_t>(position - K + 1) << 1 | (backward < forward)
        count += (
            (key >> KEY_BITS == 0)
            & (position >= valid_from)
            & (max(a_bases, t_bases) < TAIL_BASES)
            & (forward >> 4 != forward & mask >> 4)
            & (forward >> 6 != forward & mask >> 6)
        )
    seeds.resize(count)


cdef inline int64_t _position(uint64_t seed) noexcept:
    return (seed & (1ULL << KEY_SHIFT) - 1) >> 1


def tile_seeds(const uint8_t[::1] genome, const int64_t[::1] tiles):
    """The seeds that begin in these tiles."""
    cdef vector[uint64_t] seeds
    cdef int64_t tile
    for tile in tiles:
        _add_seeds(&genome[0], tile * TILE, min((tile + 1) * TILE + K - 1, genome.shape[0]), seeds)
    return np.array(<uint64_t[:seeds.size()]>seeds.data()) if seeds.size() else np.zeros(0, np.uint64)


def bucket_starts(const uint64_t[::1] entries, int size=2):
    """Where the sorted entries with each run of leading bits begin. A bucket holds up to about `size`."""
    cdef int bits = min(KEY_BITS, max(1, int(entries.shape[0] // size).bit_length()))
    counts = np.zeros((1 << bits) + 1, np.uint32)
    cdef uint32_t[::1] view = counts
    cdef Py_ssize_t index
    for index in range(entries.shape[0]):
        view[(entries[index] >> 64 - bits) + 1] += 1
    return np.cumsum(counts, out=counts)


cdef bint _in_genome_order(const Anchor& a, const Anchor& b) noexcept:
    if a.reverse != b.reverse:
        return b.reverse
    return a.genome < b.genome or (a.genome == b.genome and a.read < b.read)


cdef inline int64_t _jump(const Anchor& a, const Anchor& b) noexcept:
    """How many more bases the genome has between two anchors than the read."""
    return b.genome - a.genome - (b.read - a.read)


cdef int _count_seeds(vector[Anchor]& chain) noexcept:
    cdef int total = 0
    for anchor in chain:
        total += anchor.seeds
    return total


cdef void _mark(vector[uint8_t]& marks, int start, int end, bint reverse, uint8_t bit) noexcept:
    """Mark the k-mers that lie within start..end of a read, by where they begin on the read as it was sequenced."""
    cdef int position, length = marks.size()
    for position in range(max(0, start), min(length, end) - K + 1):
        marks[length - K - position if reverse else position] |= bit


cdef void _mark_chain(vector[uint8_t]& marks, vector[Anchor]& chain, uint8_t matched, uint8_t spliced) noexcept:
    cdef size_t index
    cdef int end, following
    for index in range(chain.size()):
        end = chain[index].read + chain[index].length
        _mark(marks, chain[index].read, end, chain[0].reverse, matched)
        if index + 1 < chain.size() and _jump(chain[index], chain[index + 1]) > 2 * K:
            following = chain[index + 1].read
            if following - end <= UNSEEN_EXON:
                _mark(marks, min(end, following) - K, max(end, following) + K, chain[0].reverse, spliced)


cdef class SeedTable:
    """The sorted seeds of all indexed tiles."""

    def __init__(self, entries, buckets, tiles, max_intron):
        self.entries, self.buckets, self.tiles, self.max_intron = entries, buckets, tiles, max_intron
        self.shift = 65 - (len(buckets) - 1).bit_length()

    cdef int place(self, const uint8_t* read, int length, vector[Anchor]& chain) except -1:
        """Fill `chain` with the read's anchors at its one clear locus, and return the mapping quality, or else 0."""
        cdef vector[vector[Anchor]] chains
        cdef size_t best = 0, rival
        cdef int own, other, quality = 60, in_exons = 0
        self._find_anchors(read, length)
        self.has_copy = False
        while chains.size() <= RIVALS and self.anchors.size():
            chains.push_back(self._take_best_chain())
            if _count_seeds(chains.back()) < 3:
                chains.pop_back()
                break
        if chains.empty():
            return 0
        for rival in range(1, chains.size()):
            own, other = self._telling_seeds(chains[best], chains[rival], length)
            if other > own:
                best = rival
        for rival in range(chains.size()):
            if rival != best:
                own, other = self._telling_seeds(chains[best], chains[rival], length)
                if other == _count_seeds(chains[rival]) and own > 2 * other:
                    continue  # it shares no seed, so it is no copy of this locus but matches a repeat in the read
                if own < 3 * other + min(<int>SAFE_LEAD, 4 + _count_seeds(chains[rival]) // 2):
                    return 0
                quality = min(quality, own - other)
                self.has_copy |= _count_seeds(chains[rival]) - other >= SAFE_LEAD
        chain.swap(chains[best])
        for anchor in chain:
            if self.tiles[anchor.genome // TILE] == EXON:
                in_exons += anchor.seeds
        return quality if in_exons >= max(<int>FEWEST_SEEDS, _count_seeds(chain) // 2) else 0

    cdef void _find_anchors(self, const uint8_t* read, int length):
        cdef int latest[1024]  # by a hash of the diagonal, the anchor that a seed may lengthen
        cdef vector[uint32_t] starts
        cdef uint64_t seed, key
        cdef size_t index, first, last, entry, size = self.entries.shape[0]
        cdef int slot
        cdef Anchor new
        cdef Anchor* old
        self.seeds.clear()
        self.anchors.clear()
        _add_seeds(read, 0, length, self.seeds)
        for slot in range(1024):
            latest[slot] = -1
        starts.resize(self.seeds.size())
        for index in range(self.seeds.size()):  # in a loop of its own, so that the cache misses overlap
            starts[index] = self.buckets[self.seeds[index] >> self.shift]
            __builtin_prefetch(&self.entries[0] + starts[index])
        for index in range(self.seeds.size()):
            seed = self.seeds[index]
            key, first = seed >> KEY_SHIFT, starts[index]
            while first < size and self.entries[first] >> KEY_SHIFT < key:
                first += 1
            last = first
            while last < size and last - first <= MOST_PLACES and self.entries[last] >> KEY_SHIFT == key:
                last += 1
            if last - first > MOST_PLACES:
                continue
            for entry in range(first, last):
                new.genome, new.length, new.seeds = _position(self.entries[entry]), K, 1
                new.reverse = (self.entries[entry] ^ seed) & 1
                new.read = length - K - _position(seed) if new.reverse else _position(seed)
                slot = (new.genome - new.read) & 1023
                if latest[slot] >= 0:
                    old = &self.anchors[latest[slot]]
                    if (
                        old.reverse == new.reverse
                        and _jump(old[0], new) == 0
                        and old.read - K <= new.read <= old.read + old.length
                    ):
                        old.length = max(old.read + old.length, new.read + K) - min(old.read, new.read)
                        old.read, old.genome = min(old.read, new.read), min(old.genome, new.genome)
                        old.seeds += 1
                        continue
                latest[slot] = self.anchors.size()
                self.anchors.push_back(new)
        sort(self.anchors.begin(), self.anchors.end(), _in_genome_order)

    cdef vector[Anchor] _take_best_chain(self):
        """Remove the collinear anchors with the most seeds. An intron costs more than a chance match gains."""
        cdef int count = self.anchors.size(), index, before, best = 0, added, kept = 0
        cdef vector[double] scores = vector[double](count)
        cdef vector[int] previous = vector[int](count, -1)
        cdef vector[Anchor] chain
        cdef Anchor a, b
        cdef int64_t jump
        cdef double score
        for index in range(count):
            b = self.anchors[index]
            scores[index] = b.seeds
            for before in range(index - 1, max(-1, index - 1 - PREDECESSORS), -1):
                a = self.anchors[before]
                if a.reverse != b.reverse or b.genome - a.genome > self.max_intron + b.read:
                    break
                if scores[before] + b.seeds <= scores[index]:
                    continue
                added = b.read + b.length - a.read - a.length
                if a.read >= b.read or added <= 0 or a.genome >= b.genome or a.genome + a.length >= b.genome + b.length:
                    continue
                jump = _jump(a, b)
                score = scores[before] + b.seeds * min(1.0, added / (b.length - K + 1.0))
                score -= 0.03 * llabs(jump) if llabs(jump) <= 2 * K else 2 + 0.1 * log2(llabs(jump))
                if score > scores[index]:
                    scores[index], previous[index] = score, before
            if scores[index] > scores[best]:
                best = index
        while best >= 0:
            chain.push_back(self.anchors[best])
            self.anchors[best].seeds = 0
            best = previous[best]
        reverse(chain.begin(), chain.end())
        for index in range(count):
            if self.anchors[index].seeds:
                self.anchors[kept] = self.anchors[index]
                kept += 1
        self.anchors.resize(kept)
        return chain

    cdef (int, int) _telling_seeds(self, vector[Anchor]& one, vector[Anchor]& other, int length):
        """The seeds that only one chain has, and those that only the other has.

        Seeds across a chain's junctions do not count against it, or a processed pseudogene would beat its parent.
        """
        cdef vector[uint8_t] marks = vector[uint8_t](length)
        cdef int first = 0, second = 0
        cdef uint8_t mark
        _mark_chain(marks, one, 1, 2)
        _mark_chain(marks, other, 4, 8)
        for seed in self.seeds:
            mark = marks[_position(seed)]
            first += mark & 13 == 1
            second += mark & 7 == 4
        return first, second
