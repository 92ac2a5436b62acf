"""The Dirichlet-multinomial log likelihood, with its gradient and curvature."""

import numpy as np

from libc.math cimport log

cdef double LARGE = 8  # from here on, the series below are exact to 1e-12


cdef inline double stirling(double inverse) noexcept nogil:
    """lgamma(x) - (x - 1/2) log x + x - log(2 pi) / 2, from 1 / x."""
    cdef double z = inverse * inverse
    return inverse * (1. / 12 - z * (1. / 360 - z * (1. / 1260 - z * (1. / 1680 - z * (1. / 1188)))))


cdef inline double digamma_rest(double inverse) noexcept nogil:
    """log x - digamma(x), from 1 / x."""
    cdef double z = inverse * inverse
    return 0.5 * inverse + z * (1. / 12 - z * (1. / 120 - z * (1. / 252 - z * (1. / 240 - z * (1. / 132)))))


cdef inline double trigamma(double x) noexcept nogil:
    """Within 0.2%, which is enough for a curvature."""
    return 1 / (x * x) + 1 / (x + 0.5 + 1 / (12 * x + 9.3))


cdef inline double log_rising(double low, double reads, double *slope) noexcept nogil:
    """lgamma(low + reads) - lgamma(low). Its derivative by `low` goes into `slope`; the two share their logarithms."""
    cdef double high = low + reads, value = 0
    cdef double low_product = 1, high_product = 1, low_derivative = 0, high_derivative = 0
    slope[0] = 0
    if reads == 0:
        return 0
    if low < LARGE:
        while low < LARGE:  # gamma(x) = gamma(x + 1) / x
            low_derivative, high_derivative = low_derivative * low + low_product, high_derivative * high + high_product
            low_product, high_product = low_product * low, high_product * high
            low, high = low + 1, high + 1
        value = log(low_product / high_product)
        slope[0] = low_derivative / low_product - high_derivative / high_product
    cdef double log_low = log(low), log_high = log(high)
    slope[0] += log_high - log_low - digamma_rest(1 / high) + digamma_rest(1 / low)
    return value + (high - 0.5) * log_high - (low - 0.5) * log_low - reads + stirling(1 / high) - stirling(1 / low)


def evaluate(const double[:, :, ::1] counts, const double[:, :, ::1] shares, double concentration):
    """As `Family.evaluate`, for predictors that are the logits of `shares` against the first category."""
    cdef Py_ssize_t rows = counts.shape[0], samples = counts.shape[1], size = counts.shape[2], r, s, i, j
    found = np.zeros(rows), np.empty((rows, samples, size - 1)), np.empty((rows, samples, size - 1, size - 1))
    cdef double[::1] likelihood = found[0], worth = np.empty(size), bend = np.empty(size)
    cdef double[:, :, ::1] score = found[1]
    cdef double[:, :, :, ::1] curvature = found[2]
    cdef double alpha, slope, reads, all_worth, all_bend, expected
    cdef const double *p
    with nogil:
        for r in range(rows):
            for s in range(samples):
                p, reads, all_worth, all_bend = &shares[r, s, 0], 0, 0, 0
                for i in range(size):
                    alpha = concentration * p[i]
                    likelihood[r] += log_rising(alpha, counts[r, s, i], &slope)
                    worth[i] = alpha * slope  # overdispersed counts act as smaller multinomial ones
                    bend[i] = alpha * alpha * (trigamma(alpha) - trigamma(alpha + counts[r, s, i]))
                    reads += counts[r, s, i]
                    all_worth += worth[i]
                likelihood[r] -= log_rising(concentration, reads, &slope)
                for i in range(size):
                    expected = p[i] * all_worth
                    bend[i] = max(expected - worth[i] + bend[i], 0.1 * expected)
                    all_bend += bend[i]
                for i in range(1, size):
                    score[r, s, i - 1] = worth[i] - p[i] * all_worth
                    for j in range(1, size):
                        curvature[r, s, i - 1, j - 1] = p[i] * (all_bend * p[j] - bend[j]) - bend[i] * p[j]
                    curvature[r, s, i - 1, i - 1] += bend[i]
    return found
