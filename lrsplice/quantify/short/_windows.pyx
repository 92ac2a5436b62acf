"""The number of places at which a fragment can start and still count for a junction or a stretch of exon."""

import numpy as np


cdef inline double inside(double left, double right, double starts) noexcept:
    return max(min(right, starts) - max(left, 0.0), 0.0)


def count_starts(
    const double[::1] offsets,
    const double[::1] lengths,
    const double[::1] transcripts,
    const double[:, ::1] reads,
    const double[:, ::1] fragments,
):
    """Stretches by libraries, as the mean over each library's `fragments`. A negative length stands for a junction.

    `reads` holds each library's read length, and the length of a stretch that has the window of a junction.
    """
    result = np.empty((len(offsets), len(reads)))
    cdef double[:, ::1] found = result
    cdef Py_ssize_t i, s, q
    cdef double offset, length, size, read, starts, low, high, lag, total
    for i in range(offsets.shape[0]):
        for s in range(reads.shape[0]):
            offset, length, total = offsets[i], lengths[i], 0
            if length < 0:
                length = reads[s, 1]
                offset -= length / 2
            for q in range(fragments.shape[1]):
                size = min(fragments[s, q], transcripts[i])
                read, starts = min(reads[s, 0], size), transcripts[i] - size + 1
                low, high, lag = offset - read + 1, offset + length, size - read
                total += inside(low, high, starts) + inside(low - lag, high - lag, starts)
                total -= inside(low, high - lag, starts)
            found[i, s] = total / fragments.shape[1]
    return result
