# distutils: language = c++
"""The short-read junctions around one intron, added up."""

from libc.stdint cimport int8_t, int64_t
from libc.stdlib cimport llabs
from libcpp.algorithm cimport lower_bound


cdef Py_ssize_t rank(const int64_t[::1] ordered, int64_t value) noexcept:
    """How many are smaller."""
    cdef int64_t* first = <int64_t*>&ordered[0]
    return lower_bound(first, first + ordered.shape[0], value) - first


cdef class JunctionTable:
    """The columns of a JunctionEvidence. `near` and `local` are its NEAR and LOCAL."""

    cdef const int64_t[::1] start, end, reads, anchored, multimapped, complete, by_end, ends
    cdef const int8_t[::1] strand
    cdef int64_t near, local

    def __init__(self, evidence, near, local):
        self.start, self.end, self.strand = evidence.start, evidence.end, evidence.strand
        self.reads, self.anchored, self.multimapped = evidence.reads, evidence.anchored, evidence.multimapped
        self.complete, self.by_end, self.ends = evidence.complete, evidence.by_end, evidence.ends
        self.near, self.local = near, local

    def around(self, int64_t start, int64_t end, int strand):
        """The fields of Support, but in place of the depth the spliced reads that pass the left and the right end."""
        cdef Py_ssize_t first = rank(self.start, start - self.local), stop = rank(self.start, end), row, i
        cdef int64_t reads = 0, anchored = 0, multimapped = 0, opposite = 0, left = 0, right = 0, most = 0
        near, best = {}, None
        # Junctions that come from further left and end within the intron, or just beyond it.
        for i in range(rank(self.ends, start + 1), rank(self.ends, end + self.local + 1)):
            row = self.by_end[i]
            if row < first and self.strand[row] * strand >= 0:
                left += self.complete[row]
                right += self.complete[row] * (self.end[row] >= end - self.local)
        for row in range(first, stop):
            if self.strand[row] * strand < 0:
                opposite += self.reads[row] * (self.start[row] == start and self.end[row] == end)
            elif self.end[row] > start:
                left += self.complete[row] * (self.start[row] <= start + self.local)
                right += self.complete[row] * (self.end[row] >= end - self.local)
                if self.start[row] == start and self.end[row] == end:
                    reads += self.reads[row]
                    anchored += self.anchored[row]
                    multimapped += self.multimapped[row]
                elif max(llabs(self.start[row] - start), llabs(self.end[row] - end)) <= self.near:
                    other = self.start[row], self.end[row]
                    near[other] = near.get(other, 0) + self.anchored[row]
        for other, total in near.items():
            if total > most:
                best, most = other, total
        return reads, anchored, multimapped, (left, right), best, most, opposite
