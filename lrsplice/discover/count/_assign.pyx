# distutils: language = c++
"""Shares the reads of a locus among all the isoforms that they fit, in one EM."""

from bisect import bisect_left, bisect_right
from collections import namedtuple
from operator import itemgetter

import numpy as np

from lrsplice.discover import parameters
from lrsplice.discover.count._em import estimate
from lrsplice.model.transcript import exons_of, shared_bases

from libc.math cimport exp, fabs
from libc.stdint cimport int8_t, int32_t, int64_t
from libcpp.unordered_map cimport unordered_map
from libcpp.vector cimport vector

from lrsplice.discover._locus cimport Locus, ReadEnds, holds_at, site_of

cdef int UNLIMITED = 2**31 - 1
cdef int BIN_BITS = 11  # unspliced reads look up the exons of their bin of 2,048 nt
# An unresolved junction admits exons of about the length that the read has left over there, as in Freddie.
cdef double GAP_SLACK = 0.2, GAP_OFFSET = 20  # a share, and nt
cdef double STRAY = 1e-6  # per nt: the density of ends that no model explains

Assignment = namedtuple("Assignment", "counts isoform probability posterior offsets fitting totals")


cdef struct Option:  # an isoform that reads of one kind fit, if they lie between two limits
    int isoform, lowest, highest
    bint in_first_exon, in_last_exon


cdef struct Peak:
    double position, spread, share


cdef struct Isoform:
    int start, end
    vector[Peak] start_peaks, end_peaks


def assign(list isoforms, Locus locus, profile, misread):
    """`misread` gives some of the locus's chains, by index, another chain to count as."""
    cdef Catalog catalog = Catalog(isoforms)
    cdef int i
    catalog.by_chain.resize(len(locus.chains))
    for i, (introns, unresolved) in enumerate(locus.chains):
        if i in misread:
            catalog.add_spliced(catalog.by_chain[i], misread[i])
        elif unresolved:
            catalog.add_with_gaps(catalog.by_chain[i], introns, unresolved)
        elif introns:
            catalog.add_spliced(catalog.by_chain[i], introns)
        else:
            catalog.bin_exons()
    offsets, fitting, likelihood, sample = catalog.likelihoods(locus, profile)
    estimates = estimate(offsets, fitting, likelihood, sample, len(profile.start_hazard), len(isoforms))
    return Assignment(*estimates, offsets, fitting, np.add.reduce(estimates[0]).tolist())


def note_reads(assignment, const int64_t[::1] members, reads, int first, int32_t[::1] isoform, float[::1] probability):
    """Enters a locus's reads in the bundle's `isoform` and `probability`. Its isoforms are numbered from `first`.

    Returns for each isoform how many of its reads fit it alone, align equally well elsewhere, and are split.
    """
    cdef const int32_t[::1] best = assignment.isoform
    cdef const float[::1] chance = assignment.probability
    cdef const int64_t[::1] offsets = assignment.offsets
    cdef const int8_t[::1] multimapped = reads.multimapped, chimeric = reads.chimeric
    cdef vector[vector[int]] tallies = vector[vector[int]](assignment.counts.shape[1], vector[int](3))
    cdef Py_ssize_t i, r
    for i in range(len(members)):
        r = members[i]
        isoform[r], probability[r] = first + best[i] if best[i] >= 0 else -1, chance[i]
        if best[i] >= 0:
            tallies[best[i]][0] += offsets[i + 1] - offsets[i] == 1
            tallies[best[i]][1] += multimapped[r]
            tallies[best[i]][2] += chimeric[r]
    return tallies


cdef class Catalog:
    """Finds the isoforms that a read's splicing fits, and how likely its ends are under each."""

    cdef list chains, exons  # the outer exons are as long as a read may be
    cdef dict carriers
    cdef vector[Isoform] isoforms
    cdef vector[vector[Option]] by_chain
    cdef unordered_map[int, vector[Option]] by_bin
    cdef double ragged, ragged_share

    def __init__(self, list isoforms):
        self.chains, self.exons, self.carriers = [isoform.chain for isoform in isoforms], [], {}
        self.ragged, self.ragged_share = parameters.RAGGED, parameters.RAGGED_SHARE
        self.isoforms.resize(len(isoforms))
        cdef int number, tolerance = round(parameters.END_TOLERANCE)
        cdef Isoform* own
        cdef double position, spread, share
        for number, isoform in enumerate(isoforms):
            own = &self.isoforms[number]
            own.start, own.end = isoform.start.position, isoform.end.position
            for position, spread, share in isoform.start_peaks:
                own.start_peaks.push_back(Peak(position, spread, share))
            for position, spread, share in isoform.end_peaks:
                own.end_peaks.push_back(Peak(position, spread, share))
            for place, intron in enumerate(self.chains[number]):
                self.carriers.setdefault(intron, []).append((number, place))
            first, last = min(isoform.start_peaks)[0] - tolerance, max(isoform.end_peaks)[0] + tolerance
            self.exons.append(exons_of(first, self.chains[number], last))

    cdef Option option(self, int number, int first, int last) except *:
        """For reads that run from one exon of an isoform to another."""
        cdef tuple exons = self.exons[number]
        return Option(number, site_of(exons, first, 0), site_of(exons, last, 1), first == 0, last == len(exons) - 1)

    cdef int add_spliced(self, vector[Option]& options, tuple chain) except -1:
        cdef list counts = [len(self.carriers.get(intron, ())) for intron in chain]
        cdef int number, position, first, rarest = counts.index(min(counts))
        cdef tuple whole
        for number, position in self.carriers.get(chain[rarest], ()):
            whole, first = self.chains[number], position - rarest
            if not holds_at(whole, first, chain):
                continue
            if len(whole) == len(chain):  # reads with its very chain fit however far they run
                options.push_back(Option(number, -UNLIMITED, UNLIMITED, True, True))
            else:
                options.push_back(self.option(number, first, first + len(chain)))
        return 0

    cdef int add_with_gaps(self, vector[Option]& options, tuple introns, tuple unresolved) except -1:
        cdef int number, start, end, bases, length, first, last, close = round(parameters.CLOSE)
        cdef list gaps = [(start - close, end + close, bases + 2 * close) for start, end, bases in unresolved]
        cdef int low = min([gap[0] for gap in (*introns, *gaps)]), high = max([gap[1] for gap in (*introns, *gaps)])
        cdef tuple exons, chain
        if introns:
            numbers = [number for number, _ in min([self.carriers.get(intron, []) for intron in introns], key=len)]
        else:
            numbers = [
                number
                for number, exons in enumerate(self.exons)
                if site_of(exons, 0, 0) < low and high < site_of(exons, -1, 1)
            ]
        for number in numbers:
            chain, exons = self.chains[number], self.exons[number]
            first, last = bisect_right(chain, low, key=itemgetter(1)), bisect_left(chain, high, key=itemgetter(0))
            placed = [
                intron
                for intron in chain[first:last]
                if not any([start <= intron[0] and intron[1] <= end for start, end, _ in gaps])
            ]
            if tuple(placed) != introns:
                continue
            for start, end, bases in gaps:
                length = shared_bases([(start, end)], exons)
                if abs(length - bases) > GAP_OFFSET + GAP_SLACK * length:
                    break
            else:
                options.push_back(self.option(number, first, last))
        return 0

    cdef int bin_exons(self) except -1:
        cdef int number, position, start, end, bin
        for number, exons in enumerate(self.exons):
            for position, (start, end) in enumerate(exons):
                for bin in range(start >> BIN_BITS, (end >> BIN_BITS) + 1):
                    self.by_bin[bin].push_back(self.option(number, position, position))
        return 0

    cdef vector[Option]* options_of(self, const ReadEnds* read, int unspliced) except NULL:
        if read.chain != unspliced:
            return &self.by_chain[read.chain]
        return &self.by_bin[(<int64_t>read.core[0] + read.core[1]) >> (BIN_BITS + 1)]

    cdef tuple likelihoods(self, Locus locus, profile):
        """Each read's likelihood under each isoform that it fits, as (offsets, isoform, likelihood, sample)."""
        cdef const double[::1] start_hazard = profile.start_hazard, end_hazard = profile.end_hazard
        cdef const double[::1] tail_rate = profile.tail_rate, false_tail_rate = profile.false_tail_rate
        cdef Py_ssize_t r, n = locus.size, total = 0
        cdef const ReadEnds* read
        cdef vector[Option]* options
        cdef Option option
        cdef Isoform* isoform
        cdef int s
        cdef double start, end, broken_end
        for r in range(n):
            for option in self.options_of(&locus.read[r], locus.unspliced)[0]:
                total += fits(&locus.read[r], option)
        arrays = np.zeros(n + 1, "i8"), np.empty(total, "i4"), np.empty(total, "f4"), np.empty(n, "i4")
        cdef int64_t[::1] offsets = arrays[0]
        cdef int32_t[::1] which = arrays[1], sample = arrays[3]
        cdef float[::1] value = arrays[2]
        total = 0
        for r in range(n):
            read = &locus.read[r]
            s = sample[r] = read.sample
            options = self.options_of(read, locus.unspliced)
            broken_end = end_hazard[s] * min(false_tail_rate[s] / tail_rate[s], 1.0) if read.tail else end_hazard[s]
            for option in options[0]:
                if not fits(read, option):
                    continue
                isoform = &self.isoforms[option.isoform]
                start, end = (read.five > isoform.start) * start_hazard[s], (read.three < isoform.end) * broken_end
                if options.size() > 1 and option.in_first_exon:
                    start += self.density(isoform.start_peaks, read.five)
                if options.size() > 1 and option.in_last_exon:
                    end += self.density(isoform.end_peaks, read.three)
                which[total], value[total] = option.isoform, max(start, STRAY) * max(end, STRAY)
                total += 1
            offsets[r + 1] = total
        return arrays

    cdef double density(self, vector[Peak]& peaks, int position) noexcept:
        """Of an intact read's end. Each peak is a narrow and a wide Laplace distribution."""
        cdef double total = STRAY, offset, narrow, wide, ragged = self.ragged_share
        cdef Peak peak
        for peak in peaks:
            offset, narrow, wide = fabs(position - peak.position), peak.spread, max(self.ragged, peak.spread)
            if offset < 10 * wide:
                total += peak.share / 2 * (
                    (1 - ragged) * exp(-offset / narrow) / narrow + ragged * exp(-offset / wide) / wide
                )
        return total


cdef inline bint fits(const ReadEnds* read, Option option) noexcept:
    return option.lowest <= read.core[0] and read.core[1] <= option.highest
