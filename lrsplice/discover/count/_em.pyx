"""Read likelihoods under truncation, and the EM that turns them into counts."""

import numpy as np

from libc.math cimport exp, fabs
from libc.stdint cimport int32_t, int64_t, uint8_t

cdef double SHARP = 5, RAGGED = 40, RAGGED_SHARE = 0.25  # how ends scatter around their peak, in nt
cdef double STRAY = 1e-6  # density of ends that no model explains
cdef double FALSE_TAIL = 0.05
cdef double TOLERANCE = 1e-3  # reads
cdef int MAX_ROUNDS = 500


cdef inline double peak(double offset) noexcept:
    offset = fabs(offset)
    if offset > 400:
        return STRAY
    return ((1 - RAGGED_SHARE) * exp(-offset / SHARP) / SHARP + RAGGED_SHARE * exp(-offset / RAGGED) / RAGGED) / 2 + STRAY


cdef inline int along(const int32_t[:, ::1] exons, int64_t first, int64_t stop, int position) noexcept:
    """The position's offset from the isoform's start; its terminal exons go on for ever."""
    cdef int offset = 0
    cdef int64_t k = first
    while k < stop - 1 and position > (<int64_t>exons[k, 1] + exons[k + 1, 0]) // 2:
        offset += exons[k, 1] - exons[k, 0]
        k += 1
    return offset + position - exons[k, 0]


def likelihoods(ends, const int64_t[::1] pattern, const int64_t[::1] options, const int32_t[::1] isoforms,
                const uint8_t[::1] spliced, const int64_t[::1] exon_offsets, const int32_t[:, ::1] exons,
                const double[::1] start_hazard, const double[::1] end_hazard, int overhang):
    """Each read's likelihood under each isoform that its pattern admits, as (offsets, isoform, likelihood).

    Pattern p admits isoforms[options[p]:options[p + 1]]. An unspliced read may stick out by `overhang` at most.
    """
    cdef const int32_t[::1] five = ends.five, three = ends.three, sample = ends.sample
    cdef const uint8_t[::1] tail = ends.tail.view(np.uint8)
    cdef Py_ssize_t r, n = len(pattern), total = 0
    cdef int64_t k, first, stop
    cdef int t, length, missing5, missing3
    for r in range(n):
        total += options[pattern[r] + 1] - options[pattern[r]]
    arrays = np.zeros(n + 1, np.int64), np.empty(total, np.int32), np.empty(total, np.float32)
    cdef int64_t[::1] offsets = arrays[0]
    cdef int32_t[::1] which = arrays[1]
    cdef float[::1] value = arrays[2]
    total = 0
    for r in range(n):
        for k in range(options[pattern[r]], options[pattern[r] + 1]):
            t = isoforms[k]
            first, stop = exon_offsets[t], exon_offsets[t + 1]
            length = along(exons, first, stop, exons[stop - 1, 1])
            missing5, missing3 = along(exons, first, stop, five[r]), length - along(exons, first, stop, three[r])
            if not spliced[pattern[r]] and (min(missing5, missing3) < -overhang or max(missing5, missing3) >= length):
                continue
            which[total] = t
            value[total] = (peak(missing5) + (missing5 > 0) * start_hazard[sample[r]]) * (
                peak(missing3) + (missing3 > 0) * end_hazard[sample[r]] * (FALSE_TAIL if tail[r] else 1))
            total += 1
        offsets[r + 1] = total
    return arrays[0], arrays[1][:total], arrays[2][:total]


def estimate(const int64_t[::1] offsets, const int32_t[::1] which, const float[::1] value,
             const int32_t[::1] sample, int n_samples, int n_isoforms):
    """Counts (samples by isoforms), then each read's likeliest isoform (-1 if none) and its probability."""
    cdef Py_ssize_t r, s, t, i, n = len(sample), n_shared = 0
    cdef int64_t k
    cdef double total, change, weight
    tables = np.zeros((3, n_samples, n_isoforms))
    cdef double[:, :, ::1] table = tables
    cdef double[:, ::1] counts = table[0], certain = table[1], fresh = table[2]
    cdef int64_t[::1] shared = np.empty(n, np.int64)
    for r in range(n):
        if offsets[r + 1] - offsets[r] == 1:
            certain[sample[r], which[offsets[r]]] += 1
        elif offsets[r + 1] > offsets[r]:
            shared[n_shared] = r
            n_shared += 1
    counts[:, :] = 1
    for _ in range(MAX_ROUNDS):
        fresh[:, :] = certain
        for i in range(n_shared):
            r = shared[i]
            s, total = sample[r], 0
            for k in range(offsets[r], offsets[r + 1]):
                total += counts[s, which[k]] * value[k]
            for k in range(offsets[r], offsets[r + 1]):
                fresh[s, which[k]] += counts[s, which[k]] * value[k] / total
        change = 0
        for s in range(n_samples):
            for t in range(n_isoforms):
                change = max(change, fabs(fresh[s, t] - counts[s, t]) / (1 + 0.01 * fresh[s, t]))
                counts[s, t] = fresh[s, t]
        if change < TOLERANCE:
            break

    per_read = np.full(n, -1, np.int32), np.zeros(n, np.float32)
    cdef int32_t[::1] best = per_read[0]
    cdef float[::1] chance = per_read[1]
    for r in range(n):
        total = change = 0
        for k in range(offsets[r], offsets[r + 1]):
            weight = counts[sample[r], which[k]] * value[k]
            total += weight
            if weight > change:
                change, best[r] = weight, which[k]
        if total > 0:
            chance[r] = change / total
    return tables[0], *per_read
