from libc.stdint cimport int32_t, uint8_t
from libcpp.vector cimport vector

cimport cython

from lrsplice.discover._positions cimport Coverage


cdef struct ReadEnds:  # READ_ENDS is the same as a NumPy type
    int32_t five
    int32_t three
    int32_t core[2]  # both ends, less any overhang past a splice site
    int32_t sample
    int32_t chain  # an index into the locus's chains
    uint8_t tail  # it has a tail that the genome cannot account for
    uint8_t primed  # genomic A follows it


@cython.final
cdef class Group:
    cdef readonly tuple chain
    cdef readonly int reads
    cdef readonly int index  # among the locus's chains; -1 if no read shows it
    cdef public tuple span  # where a typical one of its reads starts and ends
    cdef list containers


@cython.final
cdef class Locus:
    cdef readonly object members, ends
    cdef readonly int strand, unspliced
    cdef readonly list chains, groups
    cdef readonly dict group_of, carriers, support
    cdef readonly Coverage coverage
    cdef readonly vector[int] sample_reads  # up to the last sample that has a read here
    cdef ReadEnds* read
    cdef int size
    cdef vector[int] by_chain, bounds  # chain c has the reads by_chain[bounds[c]:bounds[c + 1]]

    cdef int take_reads(self, reads, splicing) except -1
    cdef int group_reads(self, list chains) except -1
    cdef int measure_coverage(self) except -1
    cpdef int reads_with(self, int index) noexcept
    cpdef list containers(self, Group group)


cpdef tuple oriented(tuple intervals, int strand)


cdef inline int site_of(tuple chain, Py_ssize_t position, int side) except? -1:
    """The start (0) or the end (1) of one of a chain's introns. Negative positions count from its last."""
    return (<tuple>chain[position + len(chain) * (position < 0)])[side]


cdef inline bint holds_at(tuple whole, Py_ssize_t first, tuple part) except -1:
    """Whether a chain has another as its introns from `first` on."""
    cdef Py_ssize_t i
    if first < 0 or first + len(part) > len(whole):
        return False
    for i in range(len(part)):
        if whole[first + i] is not part[i] and whole[first + i] != part[i]:
            return False
    return True
