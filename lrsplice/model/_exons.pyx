"""Arithmetic on exons and introns. Intervals are pairs of whole numbers, and lists of them run left to right."""

from bisect import bisect_left

from libc.stdint cimport int64_t


def introns_of(exons):
    cdef list introns = []
    previous_end = None
    for start, end in exons:
        if previous_end is not None:
            introns.append((previous_end, start))
        previous_end = end
    return tuple(introns)


def exons_of(start, chain, end):
    """The exons that remain of start..end once the introns are cut out."""
    cdef list exons = []
    for left, right in chain:
        exons.append((start, left))
        start = right
    exons.append((start, end))
    return tuple(exons)


cpdef int64_t total_length(intervals) except? -1:
    cdef int64_t start, end, total = 0
    for start, end in intervals:
        total += end - start
    return total


def merge_intervals(intervals):
    """The union of intervals, left to right; touching ones fuse."""
    cdef list merged = []
    opening = reach = None
    for start, end in sorted(intervals):
        if reach is None or start > reach:
            opening, reach = start, end
            merged.append((start, end))
        elif end > reach:
            reach = end
            merged[len(merged) - 1] = opening, end
    return merged


def shared_bases(a, b):
    """Bases in both of two sorted lists of disjoint intervals."""
    cdef tuple others = tuple(b)
    cdef int64_t start, end, other_start, other_end, total = 0
    cdef Py_ssize_t k = 0
    for start, end in a:
        while k < len(others):
            other_start, other_end = others[k]
            total += max(0, min(end, other_end) - max(start, other_start))
            if other_end > end:
                break
            k += 1
    return total


def introns_within(list introns, exons):
    """Those of the sorted introns that lie inside one of the exons."""
    cdef list found = []
    cdef int64_t start, end, first, last
    cdef Py_ssize_t k = -1
    for start, end in exons:
        if k < 0:
            k = bisect_left(introns, (start + 1,))
        while k < len(introns):
            first, last = introns[k]
            if first >= end:
                break
            if start < first and last < end:
                found.append(introns[k])
            k += 1
    return found


def blocks_of(exons, int64_t first, int64_t stop):
    """Where the bases first..stop of the joined exons, counted from the left, lie on the genome."""
    cdef list blocks = []
    cdef int64_t start, end, low, high, before = 0
    for start, end in exons:
        low, high = max(start, start + first - before), min(end, start + stop - before)
        if low < high:
            blocks.append((low, high))
        before += end - start
    return blocks
