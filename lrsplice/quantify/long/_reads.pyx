"""Which isoforms a long read fits, and the EM that shares reads among them."""

import numpy as np

from libc.math cimport fabs, sqrt
from libc.stdint cimport int32_t, int64_t

cdef int MAX_ROUNDS = 400
cdef double TOLERANCE = 1e-3


cdef inline int64_t offset_of(const int64_t[:, ::1] exons, int64_t first, int64_t stop, int64_t position) noexcept:
    """Exonic bases left of the position. The terminal exons go on for ever."""
    cdef int64_t offset = 0, k = first
    while k < stop - 1 and position > (exons[k, 1] + exons[k + 1, 0]) // 2:
        offset += exons[k, 1] - exons[k, 0]
        k += 1
    return offset + position - exons[k, 0]


cdef inline int64_t exon_at(const int64_t[:, ::1] exons, int64_t first, int64_t stop, int64_t *offset) noexcept:
    """The exon that holds the base at this offset, which is replaced by the base's position."""
    cdef int64_t k = first
    while k < stop - 1 and offset[0] >= exons[k, 1] - exons[k, 0]:
        offset[0] -= exons[k, 1] - exons[k, 0]
        k += 1
    offset[0] += exons[k, 0]
    return k


def fit_reads(const int32_t[::1] assigned, const int64_t[::1] start, const int64_t[::1] end,
              const int64_t[::1] exon_offsets, const int64_t[:, ::1] exons,
              const int32_t[::1] first_rival, const int32_t[::1] stop_rival, int trim, int overshoot):
    """Each read's length, and as (offsets, isoform, left, right) the isoforms that it fits and their unread bases.

    A read is the part of its assigned isoform between `start` and `end`. It fits those of that isoform's rivals
    that have the same introns there, `trim` bases at each end aside, and that it passes by `overshoot` at most.
    """
    cdef Py_ssize_t r, n = len(assigned), total = 0
    cdef int64_t t, u, a, b, low, high, left, right, cut, i, j, k, introns
    for r in range(n):
        total += stop_rival[assigned[r]] - first_rival[assigned[r]]
    arrays = np.empty(n, np.int32), np.zeros(n + 1, np.int64), *np.empty((3, total), np.int32)
    cdef int32_t[::1] length = arrays[0], isoform = arrays[2], lefts = arrays[3], rights = arrays[4]
    cdef int64_t[::1] offsets = arrays[1]
    total = 0
    for r in range(n):
        t = assigned[r]
        low = offset_of(exons, exon_offsets[t], exon_offsets[t + 1], start[r])
        high = max(offset_of(exons, exon_offsets[t], exon_offsets[t + 1], end[r]), low + 1)
        length[r] = high - low
        cut = min(trim, (high - low - 1) // 2)
        low, high = low + cut, high - 1 - cut
        i = exon_at(exons, exon_offsets[t], exon_offsets[t + 1], &low)
        introns = exon_at(exons, exon_offsets[t], exon_offsets[t + 1], &high) - i
        for u in range(first_rival[t], stop_rival[t]):
            a, b = exon_offsets[u], exon_offsets[u + 1]
            j, left = a, 0
            while j < b - 1 and low >= exons[j, 1]:
                left += exons[j, 1] - exons[j, 0]
                j += 1
            k = j + introns
            if k >= b or (j > a and low < exons[j, 0]) or (k < b - 1 and high >= exons[k, 1]):
                continue
            left += low - exons[j, 0] - cut
            right = exons[k, 1] - 1 - high - cut
            for k in range(introns):
                if exons[j + k, 1] != exons[i + k, 1] or exons[j + k + 1, 0] != exons[i + k + 1, 0]:
                    break
            else:
                for k in range(j + introns + 1, b):
                    right += exons[k, 1] - exons[k, 0]
                if u == t or (min(left, right) >= -overshoot and low < exons[b - 1, 1] and high >= exons[a, 0]):
                    isoform[total], lefts[total], rights[total] = u, left, right
                    total += 1
        offsets[r + 1] = total
    return arrays[0], arrays[1], arrays[2][:total], arrays[3][:total], arrays[4][:total]


cdef void em_step(const int64_t[::1] offsets, const int32_t[::1] cell, const double[::1] value,
                  const double[::1] reads, const double[::1] prior, int64_t first, int64_t stop,
                  int64_t low, int64_t high, const double *old, double *new) noexcept:
    cdef int64_t r, k
    cdef double total
    for k in range(low, high):
        new[k] = prior[k]
    for r in range(first, stop):
        total = 0
        for k in range(offsets[r], offsets[r + 1]):
            total += old[cell[k]] * value[k]
        total = reads[r] / total
        for k in range(offsets[r], offsets[r + 1]):
            new[cell[k]] += old[cell[k]] * value[k] * total


def share_reads(const int64_t[::1] offsets, const int32_t[::1] cell, const double[::1] value, const double[::1] reads,
                const double[::1] prior, const int64_t[::1] row_bounds, const int64_t[::1] cell_bounds):
    """Each cell's expected reads plus its prior, by EM with SQUAREM's extrapolation (Varadhan and Roland 2008).

    Row r stands for reads[r] alike reads, with the likelihood value[k] under cell[k], for k in offsets[r]:offsets[r+1].
    Problem g has the rows row_bounds[g]:row_bounds[g + 1], and likewise cells. Priors must be positive.
    """
    result = np.array(prior)
    cdef double[::1] now = result, once = result.copy(), twice = result.copy()
    cdef int64_t g, k, first, stop, low, high
    cdef double slope, bend, step, change, worst, longest
    cdef int round_
    for g in range(len(row_bounds) - 1):
        first, stop, low, high = row_bounds[g], row_bounds[g + 1], cell_bounds[g], cell_bounds[g + 1]
        if first == stop:
            continue
        em_step(offsets, cell, value, reads, prior, first, stop, low, high, &prior[0], &now[0])
        longest = 4
        for round_ in range(MAX_ROUNDS):
            em_step(offsets, cell, value, reads, prior, first, stop, low, high, &now[0], &once[0])
            em_step(offsets, cell, value, reads, prior, first, stop, low, high, &once[0], &twice[0])
            slope = bend = worst = 0
            for k in range(low, high):
                change = once[k] - now[k]
                slope += change * change / now[k]
                bend += (twice[k] - once[k] - change) ** 2 / now[k]
                # Where reads say little, EM creeps, and only the prior bounds how far it has yet to go.
                worst = max(worst, fabs(change) / min(now[k], sqrt(prior[k])))
            step = 1 if worst < TOLERANCE else min(max(sqrt(slope / (bend + 1e-300)), 1), longest)
            if step == longest:
                longest *= 4
            for k in range(low, high):
                change = 2 * step * (once[k] - now[k]) + step * step * (twice[k] - 2 * once[k] + now[k])
                twice[k] = max(now[k] + change, twice[k] / 8)
            em_step(offsets, cell, value, reads, prior, first, stop, low, high, &twice[0], &now[0])
            if worst < TOLERANCE:
                break
    return result


def add_information(const int64_t[::1] offsets, const int32_t[::1] cell, const double[::1] chance,
                    const double[::1] reads, int64_t first, int64_t stop, const int32_t[::1] slot,
                    int64_t origin, double[:, :, ::1] information):
    """Add to each sample's matrix the outer products of its reads' posteriors, over the rows first:stop of one locus.

    The locus's cells begin at `origin`, sample by sample. `slot` is each isoform's place in a matrix, or -1.
    """
    cdef int64_t r, j, k, sample, base, size = len(slot)
    cdef int a, b
    for r in range(first, stop):
        sample = (cell[offsets[r]] - origin) // size
        base = origin + sample * size
        for j in range(offsets[r], offsets[r + 1]):
            a = slot[cell[j] - base]
            if a >= 0:
                for k in range(offsets[r], offsets[r + 1]):
                    b = slot[cell[k] - base]
                    if b >= 0:
                        information[sample, a, b] += reads[r] * chance[j] * chance[k]
