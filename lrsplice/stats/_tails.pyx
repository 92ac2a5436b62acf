"""Upper tails of the beta-binomial distribution."""

import numpy as np

from libc.math cimport exp, lgamma


def upper_tail(const double[::1] reads, const double[::1] totals, const double[::1] a, const double[::1] b):
    """The mid-p value P(K > reads) + P(K = reads) / 2 of `totals` draws. Meant for reads above the mean."""
    cdef Py_ssize_t i
    cdef double k, n, term, total
    tails = np.empty(len(reads))
    cdef double[::1] tail = tails
    for i in range(len(reads)):
        k, n = reads[i], totals[i]
        term = exp(
            lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)
            + lgamma(k + a[i]) + lgamma(n - k + b[i]) - lgamma(n + a[i] + b[i])
            + lgamma(a[i] + b[i]) - lgamma(a[i]) - lgamma(b[i])
        )
        total = term / 2
        while k < n and term > 1e-7 * total:
            term *= (n - k) * (k + a[i]) / ((k + 1) * (n - k - 1 + b[i]))
            total += term
            k += 1
        tail[i] = min(total, 1)
    return tails
