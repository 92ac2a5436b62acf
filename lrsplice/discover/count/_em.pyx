"""Read likelihoods under the model of read ends, and the EM that turns them into counts."""

import numpy as np

from libc.math cimport exp, fabs
from libc.stdint cimport int32_t, int64_t, uint8_t

cdef double STRAY = 1e-6  # per nt: the density of ends that no model explains
cdef double TOLERANCE = 1e-3  # reads
cdef int MAX_ROUNDS = 500

cdef enum:  # the columns of `options`
    ISOFORM, LOWEST, HIGHEST, START_PEAKS, END_PEAKS


cdef inline double density(const double[:, ::1] peaks, const int64_t[::1] bounds, int which, int position,
                           double ragged, double ragged_share) noexcept:
    """Of an intact read's end. Each peak (position, spread, share) is a narrow and a wide Laplace distribution."""
    cdef double total = STRAY, offset, narrow, wide
    cdef int64_t k
    for k in range(bounds[which], bounds[which + 1]):
        offset, narrow = fabs(position - peaks[k, 0]), peaks[k, 1]
        wide = max(ragged, narrow)
        if offset < 10 * wide:
            total += peaks[k, 2] / 2 * (
                (1 - ragged_share) * exp(-offset / narrow) / narrow + ragged_share * exp(-offset / wide) / wide
            )
    return total


def likelihoods(ends, const int64_t[::1] kind, const int64_t[::1] option_bounds, const int32_t[:, ::1] options,
                const int32_t[:, ::1] spans, const double[:, ::1] peaks, const int64_t[::1] peak_bounds, profile,
                double ragged, double ragged_share):
    """Each read's likelihood under each isoform that it fits, as (offsets, isoform, likelihood).

    A read of kind k has the options from option_bounds[k] to option_bounds[k + 1]. It fits one if it lies between its
    two limits. The option also says whether the read begins in the isoform's first exon, and ends in its last.
    Isoform t lies at spans[t]. Its start has the list of peaks number 2t, and its end number 2t + 1.
    """
    cdef const int32_t[::1] five = ends.five, three = ends.three, sample = ends.sample
    cdef const int32_t[:, :] core = ends.core
    cdef const uint8_t[::1] tail = ends.tail.view(np.uint8)
    cdef const double[::1] start_hazard = profile.start_hazard, end_hazard = profile.end_hazard
    cdef const double[::1] tail_rate = profile.tail_rate, false_tail_rate = profile.false_tail_rate
    cdef Py_ssize_t r, n = len(kind), total = 0
    cdef int64_t k
    cdef int t, s
    cdef double start, end, broken_end
    for r in range(n):
        for k in range(option_bounds[kind[r]], option_bounds[kind[r] + 1]):
            total += options[k, <int>LOWEST] <= core[r, 0] and core[r, 1] <= options[k, <int>HIGHEST]
    arrays = np.zeros(n + 1, np.int64), np.empty(total, np.int32), np.empty(total, np.float32)
    cdef int64_t[::1] offsets = arrays[0]
    cdef int32_t[::1] which = arrays[1]
    cdef float[::1] value = arrays[2]
    total = 0
    for r in range(n):
        s = sample[r]
        broken_end = end_hazard[s] * min(false_tail_rate[s] / tail_rate[s], 1.0) if tail[r] else end_hazard[s]
        for k in range(option_bounds[kind[r]], option_bounds[kind[r] + 1]):
            if core[r, 0] < options[k, <int>LOWEST] or core[r, 1] > options[k, <int>HIGHEST]:
                continue
            t = options[k, <int>ISOFORM]
            start, end = (five[r] > spans[t, 0]) * start_hazard[s], (three[r] < spans[t, 1]) * broken_end
            if option_bounds[kind[r] + 1] - option_bounds[kind[r]] > 1:
                if options[k, <int>START_PEAKS]:
                    start += density(peaks, peak_bounds, 2 * t, five[r], ragged, ragged_share)
                if options[k, <int>END_PEAKS]:
                    end += density(peaks, peak_bounds, 2 * t + 1, three[r], ragged, ragged_share)
            which[total], value[total] = t, max(start, STRAY) * max(end, STRAY)
            total += 1
        offsets[r + 1] = total
    return arrays


def estimate(const int64_t[::1] offsets, const int32_t[::1] which, const float[::1] value,
             const int32_t[::1] sample, int n_samples, int n_isoforms):
    """Counts (samples by isoforms), each read's likeliest isoform (-1 if none) and its probability, and the
    posterior probability of each entry of `which`."""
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

    per_read = np.full(n, -1, np.int32), np.zeros(n, np.float32), np.zeros(len(which), np.float32)
    cdef int32_t[::1] best = per_read[0]
    cdef float[::1] chance = per_read[1], posterior = per_read[2]
    for r in range(n):
        total = change = 0
        for k in range(offsets[r], offsets[r + 1]):
            weight = counts[sample[r], which[k]] * value[k]
            total += weight
            if weight > change:
                change, best[r] = weight, which[k]
        if total > 0:
            chance[r] = change / total
            for k in range(offsets[r], offsets[r + 1]):
                posterior[k] = counts[sample[r], which[k]] * value[k] / total
    return tables[0], *per_read
