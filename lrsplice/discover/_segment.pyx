# distutils: language = c++
"""Cuts a locus into segments by how often reads end in them. Those where many do are its TSS and poly(A) sites."""

from lrsplice.discover import parameters

from libc.math cimport exp, log
from libcpp.vector cimport vector

cimport cython

from lrsplice.discover._positions cimport Coverage, Positions


@cython.final
cdef class Site:
    """A segment in which more reads end than breaking off would explain."""

    def __init__(self, int first, int last, int summit, int reads, double spread=0.0):
        self.first, self.last, self.summit, self.reads, self.spread = first, last, summit, reads, spread


cdef struct Peak:
    int first, stop  # its reads, among the sorted ends
    int summit
    double height
    double area_before, area_after  # read bases up to its two edges
    double best  # the best score of the peaks up to this one
    int opener  # the first peak of the site that this one closes, or -1


cdef int smoothed_peaks(const vector[int]& ends, int sigma, vector[Peak]& peaks) except -1:
    """Shares the ends among the maxima of their smoothed signal, cutting at its minima."""
    cdef int radius = 3 * sigma, first = 0, stop, i, k, at, origin, size, copies, reads = ends.size()
    cdef bint falling
    cdef vector[double] signal, bell
    cdef Peak* peak = NULL
    for k in range(radius + 1):
        bell.push_back(exp(-0.5 * k * k / (sigma * sigma)))
    while first < reads:
        stop = first + 1
        while stop < reads and ends[stop] - ends[stop - 1] <= radius:
            stop += 1
        origin, size = ends[first], ends[stop - 1] - ends[first] + 1
        signal.assign(size, 0.0)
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
                if k == 0 or peak.stop > peak.first:
                    peaks.resize(peaks.size() + 1)
                    peak = &peaks.back()
                peak.first = peak.stop = i
                peak.height, falling = 0, False
            elif signal[k] < signal[k - 1]:
                falling = True
            if signal[k] > peak.height:
                peak.summit, peak.height = origin + k, signal[k]
            while i < stop and ends[i] == origin + k:
                i += 1
            peak.stop = i
        first = stop
    return 0


def find_sites(Positions positions, Coverage coverage, int sign, double hazard):
    """The best sites among read ends. These, and the sites, are positions of `coverage` times `sign`.

    A site is a run of peaks with a hazard of its own, and elsewhere reads break off at `hazard` per base. With n ends
    where that would give E, a site gains the Poisson log-likelihood n log(n / E) - (n - E), and costs a penalty.
    """
    cdef int sigma = round(parameters.SMOOTHING), widest = round(parameters.WIDEST_SITE)
    cdef double penalty = parameters.SITE_PENALTY
    cdef const int* ends = positions.values.data()
    cdef int i, j, k, top, first, stop
    cdef double n, expected, score, distance
    cdef list sites = []
    cdef vector[Peak] peaks
    smoothed_peaks(positions.values, sigma, peaks)
    for j in range(peaks.size()):
        peaks[j].area_before = sign * coverage.bases_before(sign * (ends[peaks[j].first] - sigma))
        peaks[j].area_after = sign * coverage.bases_before(sign * (ends[peaks[j].stop - 1] + sigma))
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
    j = peaks.size() - 1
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
            sites.append(Site(ends[first], ends[stop - 1], peaks[top].summit, stop - first, distance / (stop - first)))
            j = i
        j -= 1
    return sites[::-1]
