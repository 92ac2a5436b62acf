# distutils: language = c++
"""Counting reads by position: those that end in a stretch, and those that cover a base."""

from libc.math cimport ceil
from libcpp.algorithm cimport sort

cimport cython


cdef class Positions:
    """Sorted positions, such as the ends of some reads."""

    def __init__(self, positions=()):
        self.values = positions
        self.sort()

    def __len__(self):
        return self.values.size()

    cdef void sort(self) noexcept:
        sort(self.values.begin(), self.values.end())

    cpdef int below(self, double position) noexcept:
        return count_up_to(self.values, ceil(position) - 1)

    cpdef int up_to(self, double position) noexcept:
        return count_up_to(self.values, position)

    cpdef int within(self, double low, double high) noexcept:
        """Both bounds are included."""
        return count_up_to(self.values, high) - count_up_to(self.values, ceil(low) - 1)


@cython.final
cdef class Coverage:
    """How many reads have each position in an exon."""

    def __init__(self, steps=()):
        """Each step is a position, and how the depth changes there. They may come in any order."""
        cdef vector[Step] given = steps
        self.add_up(given)

    @staticmethod
    cdef Coverage of_exons(tuple exons):
        """Of a single transcript, so that `bases_before` gives offsets within it."""
        cdef Coverage coverage = Coverage.__new__(Coverage)
        cdef vector[Step] steps
        cdef int start, end
        for start, end in exons:
            steps.push_back(Step(start, 1))
            steps.push_back(Step(end, -1))
        coverage.add_up(steps)
        return coverage

    cdef int add_up(self, vector[Step]& steps) except -1:
        cdef Step step
        cdef int depth = 0, last = 0
        cdef int64_t area = 0
        sort(steps.begin(), steps.end())
        cdef size_t usual = min(steps.size(), 1024)
        self.positions.reserve(usual)
        self.depth.reserve(usual)
        self.area.reserve(usual)
        for step in steps:
            area += depth * (<int64_t>step.first - last)
            depth, last = depth + step.second, step.first
            if self.positions.empty() or self.positions.back() != last:
                self.positions.push_back(last)
                self.area.push_back(area)
            else:
                self.depth.pop_back()
            self.depth.push_back(depth)
        return 0

    cpdef int at(self, int position) noexcept:
        cdef int step = count_up_to(self.positions, position) - 1
        return self.depth[step] if step >= 0 else 0

    cpdef int64_t bases_before(self, int position) noexcept:
        """The reads' exonic bases to the left of a position."""
        cdef int step = count_up_to(self.positions, position) - 1
        return self.area[step] + self.depth[step] * (<int64_t>position - self.positions[step]) if step >= 0 else 0
