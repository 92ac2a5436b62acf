"""The EM that turns the likelihoods of reads into counts."""

import numpy as np

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t

cdef double TOLERANCE = 1e-3  # reads
cdef int MAX_ROUNDS = 500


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
