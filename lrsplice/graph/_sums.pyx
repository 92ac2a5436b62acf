"""Which of some random 64-bit numbers add up to another, modulo 2^64. Their low bits serve as their hash."""

import numpy as np

from libc.stdint cimport int32_t, uint64_t


cdef class Buckets:
    """For the numbers with a hash: the last of them, and from each the one before. -1 ends the list."""

    cdef int32_t[::1] last, before
    cdef uint64_t mask

    def __init__(self, const uint64_t[::1] numbers):
        cdef Py_ssize_t i
        self.mask = (4 << len(numbers).bit_length()) - 1
        self.last, self.before = np.full(self.mask + 1, -1, np.int32), np.empty(len(numbers), np.int32)
        for i in range(numbers.shape[0]):
            self.before[i] = self.last[numbers[i] & self.mask]
            self.last[numbers[i] & self.mask] = i


def twos(const uint64_t[::1] values):
    """Each ((a, b), whole), as indices with a < b."""
    cdef Buckets buckets = Buckets(values)
    cdef Py_ssize_t a, b, whole
    found = []
    for b in range(values.shape[0]):
        for a in range(b):
            whole = buckets.last[(values[a] + values[b]) & buckets.mask]
            while whole >= 0:
                if values[whole] == values[a] + values[b]:
                    found.append(((a, b), whole))
                whole = buckets.before[whole]
    return found


def threes(const uint64_t[::1] values):
    """Each ((a, b, c), whole), with a < b < c. The search meets in the middle: a + b = whole - c."""
    cdef Py_ssize_t size = values.shape[0], a, b, c, whole, pair = 0
    cdef uint64_t[::1] totals = np.empty(size * (size - 1) // 2, np.uint64)
    cdef int32_t[:, ::1] parts = np.empty((len(totals), 2), np.int32)
    for b in range(size):
        for a in range(b):
            totals[pair], parts[pair, 0], parts[pair, 1] = values[a] + values[b], a, b
            pair += 1
    cdef Buckets buckets = Buckets(totals)
    found = []
    for c in range(size):
        for whole in range(size):
            pair = buckets.last[(values[whole] - values[c]) & buckets.mask]
            while pair >= 0:
                if totals[pair] == values[whole] - values[c] and parts[pair, 1] < c:
                    found.append(((parts[pair, 0], parts[pair, 1], c), whole))
                pair = buckets.before[pair]
    return found
