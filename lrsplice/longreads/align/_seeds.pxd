from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libcpp.vector cimport vector


cdef struct Anchor:  # an exact match of the read, or of its reverse complement, to the genome
    int64_t genome
    int read
    int length
    int seeds
    bint reverse


cdef class SeedTable:
    cdef const uint64_t[::1] entries
    cdef const uint32_t[::1] buckets
    cdef const uint8_t[::1] tiles
    cdef int shift
    cdef int64_t max_intron
    cdef vector[uint64_t] seeds
    cdef vector[Anchor] anchors
    cdef bint has_copy  # whether a part of the read that was last placed matches a second place too

    cdef int place(self, const uint8_t* read, int length, vector[Anchor]& chain) except -1
    cdef void _find_anchors(self, const uint8_t* read, int length)
    cdef vector[Anchor] _take_best_chain(self)
    cdef (int, int) _telling_seeds(self, vector[Anchor]& one, vector[Anchor]& other, int length)
