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


cdef inline double _score(Py_ssize_t i, Py_ssize_t j, Py_ssize_t a, Py_ssize_t b, double *f) noexcept nogil:
    return _entropy(i, j, a, b, f) if f != NULL else _mistakes(i, j, a, b)


def rank_statistics(const double[:, ::1] x, const double[:, ::1] y):
    """Per row of the two groups' values, each sorted: |U - ab/2|, TNOM and InfoScore."""
    cdef Py_ssize_t a = x.shape[1], b = y.shape[1], row, i, j, last_i, last_j
    cdef double u, mistakes, entropy, value
    cdef double[::1] f = _xlogx(a + b)
    result = np.empty((x.shape[0], 3))
    cdef double[:, ::1] out = result
    with nogil:
        for row in range(x.shape[0]):
            i = j = 0
            u, mistakes, entropy = 0, _mistakes(0, 0, a, b), _entropy(0, 0, a, b, &f[0])
            while i < a and j < b:
                last_i, last_j, value = i, j, min(x[row, i], y[row, j])
                while i < a and not x[row, i] > value:
                    i += 1
                while j < b and not y[row, j] > value:
                    j += 1
                u += (i - last_i) * (j + last_j) * 0.5
                mistakes = min(mistakes, _mistakes(i, j, a, b))
                entropy = min(entropy, _entropy(i, j, a, b, &f[0]))
            u += (a - i) * b  # what is left is of one group, and no cut within it is better than at its ends
            out[row, 0], out[row, 1], out[row, 2] = fabs(u - 0.5 * a * b), mistakes, entropy
    return result


def cut_p(Py_ssize_t a, Py_ssize_t b, const unsigned char[::1] cuts, double score, bint information):
    """The share of labellings with a cut whose TNOM, or else InfoScore, is at most `score`."""
    cdef double[::1] table = _xlogx(a + b), mass = np.zeros(a + 2)
    cdef double *f = &table[0] if information else NULL
    # After k samples, the paths without such a cut have from `low` to `high` of the first group.
    cdef Py_ssize_t k, i, low = 0, high = 0
    cdef double p = 0, step
    mass[0], score = 1, score + 1e-12
    with nogil:
        for k in range(a + b + 1):
            if cuts[k]:  # both scores are concave in i, so the low ones lie at the two ends
                while low <= high and _score(low, k - low, a, b, f) <= score:
                    p += mass[low]
                    low += 1
                while low <= high and _score(high, k - high, a, b, f) <= score:
                    p += mass[high]
                    mass[high] = 0
                    high -= 1
            if low > high or k == a + b:
                break
            step = 1.0 / (a + b - k)
            for i in range(high + 1, low, -1):
                mass[i] = (mass[i] * (b - k + i) + mass[i - 1] * (a - i + 1)) * step
            mass[low] *= (b - k + low) * step
            low, high = max(low, k + 1 - b), min(high + 1, a)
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
