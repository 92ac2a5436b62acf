"""Rank statistics of two groups of sizes a and b, and their exact null distributions.

A labelling of the sorted samples is a lattice path from (0, 0) to (a, b). `cuts[k]` says whether the samples may be
cut after the first k: at the ends, and between unequal values.
"""

import numpy as np

from libc.math cimport fabs

from scipy.special import xlogy


cdef double[::1] _xlogx(Py_ssize_t n):
    counts = np.arange(n + 1.0)
    return xlogy(counts, counts) / np.log(2)


cdef inline double _mistakes(Py_ssize_t i, Py_ssize_t j, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    return min(i + b - j, j + a - i)


cdef inline double _entropy(Py_ssize_t i, Py_ssize_t j, Py_ssize_t a, Py_ssize_t b, double *f) noexcept nogil:
    return (f[i + j] - f[i] - f[j] + f[a + b - i - j] - f[a - i] - f[b - j]) / (a + b)


def rank_statistics(const double[:, ::1] values, const unsigned char[:, ::1] first):
    """Per row of sorted values, with 1 marking the first group: |U - ab/2|, TNOM and InfoScore."""
    cdef Py_ssize_t n = values.shape[1], row, k, a, b, i, j, last_i, last_j
    cdef double u, mistakes, entropy
    cdef double[::1] f = _xlogx(n)
    result = np.empty((values.shape[0], 3))
    cdef double[:, ::1] out = result
    with nogil:
        for row in range(values.shape[0]):
            a = 0
            for k in range(n):
                a += first[row, k]
            b = n - a
            i = last_i = last_j = 0
            u, mistakes, entropy = 0, _mistakes(0, 0, a, b), _entropy(0, 0, a, b, &f[0])
            for k in range(n):
                i += first[row, k]
                if k + 1 == n or values[row, k + 1] != values[row, k]:
                    j = k + 1 - i
                    u += (i - last_i) * (j + last_j) * 0.5
                    last_i, last_j = i, j
                    mistakes = min(mistakes, _mistakes(i, j, a, b))
                    entropy = min(entropy, _entropy(i, j, a, b, &f[0]))
            out[row, 0], out[row, 1], out[row, 2] = fabs(u - 0.5 * a * b), mistakes, entropy
    return result


def cut_p(Py_ssize_t a, Py_ssize_t b, const unsigned char[::1] cuts, double score, bint information):
    """The share of labellings with a cut whose TNOM, or else InfoScore, is at most `score`."""
    cdef double[::1] f = _xlogx(a + b), mass = np.zeros(a + 2)
    cdef Py_ssize_t k, i, j
    cdef double p = 0, here, step
    mass[0] = 1
    with nogil:
        for k in range(a + b + 1):
            step = 1.0 / max(a + b - k, 1)
            for i in range(min(a, k), max(0, k - b) - 1, -1):
                here, j = mass[i], k - i
                if here == 0:
                    continue
                if cuts[k] and (_entropy(i, j, a, b, &f[0]) if information else _mistakes(i, j, a, b)) <= score + 1e-12:
                    p += here
                    mass[i] = 0
                else:
                    mass[i + 1] += here * (a - i) * step
                    mass[i] = here * (b - j) * step
    return min(p, 1.0)


def exact_u_p(Py_ssize_t a, Py_ssize_t b, const unsigned char[::1] cuts, double distance):
    """The share of labellings whose U, on midranks, lies at least `distance` from its mean."""
    # ways[i, s] counts the choices of i samples so far whose doubled midranks sum to s.
    cdef Py_ssize_t n = a + b, start = 0, end, k, i, s, rank
    cdef double[:, ::1] ways = np.zeros((a + 1, 2 * n * a + 2))
    cdef Py_ssize_t[::1] low = np.full(a + 1, 2 * n * a + 1, np.intp), high = np.zeros(a + 1, np.intp)
    cdef double extreme = 0, total = 0
    ways[0, 0], low[0] = 1, 0
    with nogil:
        for end in range(1, n + 1):
            if not cuts[end]:
                continue
            rank = start + 1 + end
            for k in range(start, end):
                for i in range(min(a - 1, k), max(0, k - b) - 1, -1):
                    for s in range(low[i], high[i] + 1):
                        ways[i + 1, s + rank] += ways[i, s]
                    low[i + 1], high[i + 1] = min(low[i + 1], low[i] + rank), max(high[i + 1], high[i] + rank)
            start = end
        for s in range(low[a], high[a] + 1):
            total += ways[a, s]
            if fabs(s - a * (n + 1)) >= 2 * distance - 1e-9:
                extreme += ways[a, s]
    return extreme / total
