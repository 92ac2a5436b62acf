"""The loops of segmentation: smoothing the read ends, and the dynamic programme that cuts them into sites."""

from libc.math cimport exp, log
from libc.stdint cimport int64_t
from libc.stdlib cimport calloc, free, malloc


cdef struct Peak:
    int first, stop  # its reads, among the sorted ends
    int summit
    double height
    double area_before, area_after  # read bases up to its two edges
    double best  # the best score of the peaks up to this one
    int opener  # the first peak of the site that this one closes, or -1


cdef double area_up_to(const int64_t[::1] steps, const int64_t[::1] depth, const int64_t[::1] area,
                       int64_t position) noexcept:
    cdef Py_ssize_t low = 0, high = steps.shape[0], middle
    while low < high:
        middle = (low + high) // 2
        if steps[middle] <= position:
            low = middle + 1
        else:
            high = middle
    return area[low - 1] + depth[low - 1] * (position - steps[low - 1]) if low else 0


cdef int smoothed_peaks(const int[::1] ends, int sigma, Peak* peaks) except -1:
    """Shares the ends among the maxima of their smoothed signal, cutting at its minima. Returns their number."""
    cdef int radius = 3 * sigma, count = 0, first = 0, stop, i, k, at, origin, size, copies
    cdef bint falling
    cdef double* signal
    cdef double* bell = <double*>malloc((radius + 1) * sizeof(double))
    if bell == NULL:
        raise MemoryError
    for k in range(radius + 1):
        bell[k] = exp(-0.5 * k * k / (sigma * sigma))
    while first < ends.shape[0]:
        stop = first + 1
        while stop < ends.shape[0] and ends[stop] - ends[stop - 1] <= radius:
            stop += 1
        origin, size = ends[first], ends[stop - 1] - ends[first] + 1
        signal = <double*>calloc(size, sizeof(double))
        if signal == NULL:
            free(bell)
            raise MemoryError
        copies = 0
        for i in range(first, stop):
            copies += 1
            if i + 1 == stop or ends[i + 1] != ends[i]:
                at = ends[i] - origin
                for k in range(max(0, at - radius), min(size, at + radius + 1)):
                    signal[k] += copies * bell[abs(k - at)]
                copies = 0
        i, falling = first, True
        for k in range(size):
            if k == 0 or (falling and signal[k] > signal[k - 1]):
                if k == 0 or peaks[count - 1].stop > peaks[count - 1].first:
                    count += 1
                peaks[count - 1].first = peaks[count - 1].stop = i
                peaks[count - 1].height, falling = 0, False
            elif signal[k] < signal[k - 1]:
                falling = True
            if signal[k] > peaks[count - 1].height:
                peaks[count - 1].summit, peaks[count - 1].height = origin + k, signal[k]
            while i < stop and ends[i] == origin + k:
                i += 1
            peaks[count - 1].stop = i
        free(signal)
        first = stop
    free(bell)
    return count


def cut_sites(const int[::1] ends, coverage, int sign, double hazard, int sigma, double penalty, int widest):
    """The best sites among sorted ends, as (first position, last position, summit, reads, mean distance from it).

    A site is a run of peaks with a hazard of its own, and everything else has `hazard`. With n ends where that
    would give E, a site gains the Poisson log-likelihood n log(n / E) - (n - E), and costs `penalty`.
    `ends` are positions of `coverage` times `sign`.
    """
    cdef const int64_t[::1] steps = coverage.steps, depth = coverage.depth, area = coverage.area
    cdef int count, i, j, k, top, first, stop
    cdef double n, expected, score, distance
    cdef list sites = []
    cdef Peak* peaks = <Peak*>malloc((ends.shape[0] + 1) * sizeof(Peak))
    if peaks == NULL:
        raise MemoryError
    try:
        count = smoothed_peaks(ends, sigma, peaks)
        for j in range(count):
            peaks[j].area_before = sign * area_up_to(steps, depth, area, sign * (ends[peaks[j].first] - sigma))
            peaks[j].area_after = sign * area_up_to(steps, depth, area, sign * (ends[peaks[j].stop - 1] + sigma))
            peaks[j].best, peaks[j].opener = peaks[j - 1].best if j else 0, -1
            i = j
            while i == j or (i >= 0 and ends[peaks[j].stop - 1] - ends[peaks[i].first] <= widest):
                n = peaks[j].stop - peaks[i].first
                expected = hazard * max(peaks[j].area_after - peaks[i].area_before, n * sigma)
                if n > max(expected, 1):
                    score = n * log(n / expected) - n + expected - penalty + (peaks[i - 1].best if i else 0)
                    if score > peaks[j].best:
                        peaks[j].best, peaks[j].opener = score, i
                i -= 1
        j = count - 1
        while j >= 0:
            if peaks[j].opener >= 0:
                top = peaks[j].opener
                for i in range(top, j + 1):
                    if peaks[i].height > peaks[top].height:
                        top = i
                i = peaks[j].opener
                first, stop, distance = peaks[i].first, peaks[j].stop, 0
                for k in range(first, stop):
                    distance += abs(ends[k] - peaks[top].summit)
                sites.append((ends[first], ends[stop - 1], peaks[top].summit, stop - first, distance / (stop - first)))
                j = i
            j -= 1
    finally:
        free(peaks)
    return sites[::-1]
