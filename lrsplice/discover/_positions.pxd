from libc.stdint cimport int64_t
from libcpp.utility cimport pair
from libcpp.vector cimport vector

cimport cython

ctypedef pair[int, int] Step  # a position, and how the depth changes there


cdef class Positions:
    cdef vector[int] values
    cdef void sort(self) noexcept
    cpdef int below(self, double position) noexcept
    cpdef int up_to(self, double position) noexcept
    cpdef int within(self, double low, double high) noexcept


@cython.final
cdef class Coverage:
    cdef vector[int] positions, depth  # the depth holds from each position to the next
    cdef vector[int64_t] area  # the read bases before each position
    cdef int add_up(self, vector[Step]& steps) except -1

    @staticmethod
    cdef Coverage of_exons(tuple exons)
    cpdef int at(self, int position) noexcept
    cpdef int64_t bases_before(self, int position) noexcept


cdef inline int count_up_to(const vector[int]& ordered, double position) noexcept:
    cdef int middle, low = 0, high = ordered.size()
    while low < high:
        middle = (low + high) // 2
        if ordered[middle] <= position:
            low = middle + 1
        else:
            high = middle
    return low
