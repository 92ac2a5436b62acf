cimport cython


@cython.final
cdef class Site:
    cdef readonly int first, last, summit, reads
    cdef readonly double spread  # the mean distance of its reads' ends from the summit
