# distutils: language = c++
"""The 20-mers that find other copies of an exon.

An entry of the genome's table is a hash, whose last bits have given way to the number of the sampled position.
"""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libcpp.algorithm cimport lower_bound
from libcpp.vector cimport vector

import numpy as np

from lrsplice.longreads.align._seeds import TILE

cdef extern from *:
    void __builtin_prefetch(const void* address)

cpdef enum:
    STRIDE = 12  # every so many positions of the genome are sampled

cdef enum:
    K = 20
    MOST_HITS = 80  # per tile. It finds itself five times, so this is about 15 exact copies or 60 at 93% identity

cdef uint8_t CODE[256]
for _base in range(256):
    CODE[_base] = b"ACGT".find(_base) & 7


cdef void _hash(const uint8_t[::1] genome, int64_t start, int step, int64_t count, uint64_t* hashes) noexcept:
    cdef uint64_t mask = (1ULL << 2 * K) - 1, forward = 0, backward = 0, code
    cdef int64_t index, position, end, done = start, valid_from = 0
    for index in range(count):
        end = min(start + K, genome.shape[0])
        for position in range(max(done, start), end):  # overlapping k-mers share their work
            code = CODE[genome[position]]
            if code > 3:
                valid_from = position + 1
            forward = (forward << 2 | code & 3) & mask
            backward = backward >> 2 | (3 - (code & 3)) << 2 * K - 2
        hashes[index] = (min(forward, backward) + 1) * 0x9E3779B97F4A7C15ULL * (valid_from <= start == end - K)
        done = end
        start += step


def kmer_hashes(const uint8_t[::1] genome, int64_t start, int step, int64_t count):
    """Of the k-mers at start, start + step and so on, the same on both strands. A hash is 0 if a base is unknown."""
    hashes = np.empty(count, np.uint64)
    cdef uint64_t[::1] view = hashes
    _hash(genome, start, step, count, &view[0])
    return hashes


def tile_hits(
    const uint8_t[::1] genome, const int64_t[::1] tiles,
    const uint64_t[::1] entries, const uint32_t[::1] buckets, uint64_t number_mask,
):
    """Which tiles are repeats, and the positions elsewhere at which k-mers of the other tiles were sampled."""
    cdef int size = TILE, shift = 65 - (len(buckets) - 1).bit_length(), offset, found
    cdef vector[uint64_t] hashes = vector[uint64_t](size)
    cdef vector[int64_t] hits
    cdef uint64_t* table = <uint64_t*>&entries[0]
    cdef uint64_t* entry
    cdef uint64_t* last
    cdef uint64_t key
    cdef size_t before
    cdef int64_t index, position
    repeats = np.zeros(tiles.shape[0], np.uint8)
    cdef uint8_t[::1] is_repeat = repeats
    for index in range(tiles.shape[0]):
        _hash(genome, tiles[index] * size, 1, size, hashes.data())
        for key in hashes:  # in loops of their own, so that the cache misses overlap
            __builtin_prefetch(&buckets[key >> shift])
        for key in hashes:
            __builtin_prefetch(table + buckets[key >> shift])
            __builtin_prefetch(table + buckets[(key >> shift) + 1])
        before, found = hits.size(), 0
        for offset in range(size):
            key = hashes[offset] & ~number_mask
            last = table + buckets[(key >> shift) + 1]
            entry = lower_bound(table + buckets[key >> shift], last, key) if key else last
            while entry < last and entry[0] & ~number_mask == key and found <= MOST_HITS:
                position = (entry[0] & number_mask) * STRIDE
                if position != tiles[index] * size + offset:
                    hits.push_back(position)
                found += 1
                entry += 1
        if found > MOST_HITS:
            is_repeat[index] = True
            hits.resize(before)
    return repeats.view(bool), np.array(<int64_t[:hits.size()]>hits.data() if hits.size() else [], np.int64)
