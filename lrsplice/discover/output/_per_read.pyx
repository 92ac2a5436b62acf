# distutils: language = c++
"""What the output files need of each read of a bundle: its row, and its part in the counts."""

import numpy as np

from lrsplice.model.coordinates import one_based

from libc.math cimport rint
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t
from libcpp.vector cimport vector

from lrsplice.discover._positions cimport Coverage, count_up_to

READ_STATUSES = "assigned", "unspliced", "unresolved_junction", "no_isoform"
SUMS = "reads", "bases", "errors", "assigned", "full_length", "with_tail"

cdef enum:  # in the order of those names
    ASSIGNED, UNSPLICED, UNRESOLVED, NO_ISOFORM

cdef enum:
    READS, BASES, ERRORS, ASSIGNED_READS, FULL_LENGTH, WITH_TAIL


def assignment_rows(discovery, list samples, int64_t[:, ::1] statuses):
    """Yields the rows of assignments.tsv.gz in lists. `statuses` counts them, by sample and READ_STATUSES."""
    cdef const int32_t[::1] sample = discovery.reads.sample, chain = discovery.splicing.chain_index
    cdef const int32_t[::1] isoform = discovery.isoform
    cdef const int32_t[:, ::1] span = discovery.splicing.span
    cdef const float[::1] probability = discovery.probability
    cdef list rows, names = [own.id for own in discovery.kept]
    cdef tuple status_names = READ_STATUSES
    cdef int status, r = 0, first_base = one_based(0)
    cdef vector[int] unassigned
    for introns, unresolved in discovery.splicing.chains:
        unassigned.push_back(UNRESOLVED if unresolved else NO_ISOFORM if introns else UNSPLICED)
    for batch in discovery.reads.names:
        rows = []
        for read in batch.split("\n"):
            status, name, chance = unassigned[chain[r]], None, None
            if isoform[r] >= 0:
                status, name, chance = ASSIGNED, names[isoform[r]], rint(100 * <double>probability[r]) / 100
            statuses[sample[r], status] += 1
            rows.append(
                (read, samples[sample[r]], name, chance, status_names[status], span[r, 0] + first_base, span[r, 1])
            )
            r += 1
        yield rows


def count_gene_only(discovery, const int32_t[::1] nearest, int samples):
    """Isoforms by samples: the reads that fit no isoform, and overlap this one most."""
    cdef const int32_t[::1] sample = discovery.reads.sample, isoform = discovery.isoform
    result = np.zeros((len(discovery.kept), samples))
    cdef double[:, ::1] counts = result
    cdef Py_ssize_t r
    for r in range(len(sample)):
        if isoform[r] < 0 <= nearest[r]:
            counts[nearest[r], sample[r]] += 1
    return result


def add_read_stats(stats, discovery, const vector[int]& length_bounds, const vector[int]& points, double full_length):
    """Adds a bundle to a `ReadStats`. `points` lie along an isoform, in percent of its length."""
    cdef int64_t[:, ::1] sums = stats.sums, lengths = stats.lengths, steps = stats.coverage_steps
    reads = discovery.reads
    cdef const int32_t[::1] sample = reads.sample, isoform = discovery.isoform
    cdef const int32_t[:, ::1] aligned = reads.span, intron = reads.intron, span = discovery.splicing.span
    cdef const int64_t[::1] offsets = reads.offsets
    cdef const float[::1] error = reads.error
    cdef const uint8_t[:, ::1] tail = reads.tail
    cdef const int8_t[::1] tagged_tail = reads.tagged_tail
    cdef list exons = [Coverage.of_exons(own.exons) for own in discovery.kept]
    cdef vector[int] on_plus = [own.strand > 0 for own in discovery.kept]
    cdef Coverage exonic
    cdef int r, k, s, plus
    cdef int64_t length, first, last
    for r in range(len(sample)):
        s, length = sample[r], aligned[r, 1] - aligned[r, 0]
        for k in range(offsets[r], offsets[r + 1]):
            length -= intron[k, 1] - intron[k, 0]
        lengths[s, max(0, count_up_to(length_bounds, length) - 1)] += 1
        sums[s, <int>READS] += 1
        sums[s, <int>BASES] += length
        sums[s, <int>ERRORS] += <int64_t>rint(length * <double>error[r])
        if isoform[r] < 0:
            continue
        exonic, plus = exons[isoform[r]], on_plus[isoform[r]]
        length, first, last = exonic.area.back(), exonic.bases_before(span[r, 0]), exonic.bases_before(span[r, 1])
        if not plus:
            first, last = length - last, length - first
        steps[s, points_below(points, first, length)] += 1
        steps[s, points_below(points, last, length)] -= 1
        sums[s, <int>ASSIGNED_READS] += 1
        sums[s, <int>FULL_LENGTH] += <double>(last - first) / length >= full_length
        sums[s, <int>WITH_TAIL] += tail[r, plus] or tagged_tail[r]


cdef inline int points_below(const vector[int]& points, int64_t offset, int64_t length) noexcept:
    return count_up_to(points, (100 * offset - 0.5) / length)
