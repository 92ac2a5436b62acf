"""The reads and the candidate splicings with which repair works."""

from array import array

from lrsplice.discover.junctions import parameters

from cpython cimport array as arrays
from libc.stdint cimport int16_t, int32_t, uint8_t
from libc.string cimport memset

from lrsplice.discover.junctions._motifs cimport AT_AC, GT_AG, motif_class

cdef int TINY_INTRON = parameters.TINY_INTRON, REPAIR_REACH = parameters.REPAIR_REACH
cdef int WITNESSES = parameters.WITNESSES, INDEL_READS = parameters.INDEL_READS
cdef int SLIP = parameters.SLIP
cdef double INDEL_SHARE = parameters.INDEL_SHARE, TRACT_SHARE = parameters.TRACT_SHARE
cdef tuple MOTIF_ODDS = parameters.MOTIF_ODDS

cdef enum:
    LONGEST_INDEL = 127


cdef class Search:
    cdef const uint8_t[::1] reference
    cdef const uint8_t* genome
    cdef const int32_t[::1] owner, sample
    cdef const int16_t[::1] inserted
    cdef const float[::1] error

    def __init__(self, reads):
        self.reference = reads.reference
        self.genome = &self.reference[0] - <int>reads.origin
        self.owner, self.sample, self.inserted, self.error = reads.owner, reads.sample, reads.inserted, reads.error

    def rows(self, tuple intron, list groups):
        """The rows of `Reads` in which these groups have the intron."""
        cdef arrays.array found = array("i")
        cdef int i, k, done = 0
        for group in groups:
            arrays.extend(found, group.rows)
            k = group.introns.index(intron)
            for i in range(done, len(found)):
                found.data.as_ints[i] += k
            done = len(found)
        return found

    def median_indel(self, const int32_t[::1] rows):
        cdef int[2 * LONGEST_INDEL + 1] counts
        cdef int i, seen = 0
        memset(counts, 0, sizeof(counts))
        for i in range(len(rows)):
            counts[max(-LONGEST_INDEL, min(self.inserted[rows[i]], LONGEST_INDEL)) + LONGEST_INDEL] += 1
        for i in range(2 * LONGEST_INDEL + 1):
            seen += counts[i]
            if 2 * seen > len(rows):
                return i - LONGEST_INDEL

    def shared_indel(self, const int32_t[::1] rows):
        """The commonest indel of three bases or more: its length, the rows that have it and their share. Or None.

        If it is too rare among all reads, the indels of each sample are tried, since a site may be one person's.
        """
        cdef dict pooled = {}, by_sample = {}, totals = {}
        cdef int i, indel, sample, n
        for i in range(len(rows)):
            indel = self.inserted[rows[i]]
            if abs(indel) >= 3:
                pooled[indel] = pooled.get(indel, 0) + 1
                key = indel, self.sample[self.owner[rows[i]]]
                by_sample[key] = by_sample.get(key, 0) + 1
        n, indel = max([(count, length) for length, count in pooled.items()], default=(0, 0))
        share = n / <double>len(rows)
        if n >= INDEL_READS and share < INDEL_SHARE:
            for i in range(len(rows)):
                sample = self.sample[self.owner[rows[i]]]
                totals[sample] = totals.get(sample, 0) + 1
            shares = [(count / totals[key[1]], key[0]) for key, count in by_sample.items() if count >= INDEL_READS]
            share, indel = max(shares, default=(0, 0))
            share /= len(totals) ** 0.5  # the best of several samples is high by chance more often
        if n < INDEL_READS or share < INDEL_SHARE:
            return None
        return indel, array("i", [rows[i] for i in range(len(rows)) if self.inserted[rows[i]] == indel]), share

    def witnesses(self, const int32_t[::1] rows):
        """The rows of the most accurate reads, and the sum of their error rates."""
        cdef arrays.array found = array("i", bytes(4 * min(len(rows), WITNESSES)))
        cdef int* best = found.data.as_ints
        cdef int i, k, size = len(found)
        cdef float error
        for i in range(len(rows)):
            k, error = min(i, size), self.error[self.owner[rows[i]]]
            while k and error < self.error[self.owner[best[k - 1]]]:
                if k < size:
                    best[k] = best[k - 1]
                k -= 1
            if k < size:
                best[k] = rows[i]
        return found, sum([self.error[self.owner[best[k]]] for k in range(size)])

    def nearby_sites(self, tuple intron, int inserted, int strand, int rarest):
        """Introns near this one that would give the reads' RNA about `inserted` more bases, with their prior odds.

        Non-canonical ones, up to the class `rarest`, must match that length within a base, and not just by a lost
        tract. Canonical ones may be further off, since reads can all lack the same few bases.
        """
        cdef int start = intron[0], end = intron[1], extra, shift, kind, left, right
        cdef dict found = {}
        for extra in range(inserted - 3, max(0, inserted + 3) + 1):
            if end - start - extra < TINY_INTRON or abs(extra) > 3 * REPAIR_REACH:
                continue
            for shift in range(min(0, extra) - REPAIR_REACH, max(0, extra) + REPAIR_REACH + 1):
                left, right = start + shift, end + shift - extra
                kind = motif_class(self.genome, left, right, strand)
                if kind > (rarest if abs(extra - inserted) <= 1 else AT_AC) or not (shift or extra):
                    continue
                if kind <= AT_AC or not (
                    self.loses_tract(left, right, start, end) or self.loses_tract(start, end, left, right)
                ):
                    found[((left, right),)] = MOTIF_ODDS[kind]
        return found

    cpdef bint loses_tract(self, int start, int end, int inner_start, int inner_end) noexcept:
        """Whether an intron only removes a few more bases than an inner one, of a tract that is mostly one base.

        Nanopore reads often lose such bases, which then looks like a second splice site.
        """
        if not (start <= inner_start and inner_end <= end and 0 < (end - start) - (inner_end - inner_start) <= SLIP):
            return False
        cdef int[256] seen
        cdef int at, size = (inner_start - start + SLIP) + (end + 3 - inner_end)
        memset(seen, 0, sizeof(seen))
        for at in range(start - SLIP, inner_start):
            seen[self.genome[at]] += 1
        for at in range(inner_end, end + 3):
            seen[self.genome[at]] += 1
        return max(seen[c'A'], seen[c'C'], seen[c'G'], seen[c'T']) >= TRACT_SHARE * size

    def wider_introns(self, tuple intron, int strand):
        """The GT-AG introns that share one site with this one, and whose other site lies a little further out."""
        cdef int shift, start = intron[0], end = intron[1]
        cdef list found = []
        for shift in range(1, 2 * REPAIR_REACH):
            if motif_class(self.genome, start - shift, end, strand) == GT_AG:
                found.append((start - shift, end))
            if motif_class(self.genome, start, end + shift, strand) == GT_AG:
                found.append((start, end + shift))
        return found

    def micro_exons(self, tuple intron, int shortest, int longest):
        """Each way to put an exon of such a length, with GT-AG on both sides, into a GT-AG intron."""
        cdef int start = intron[0], end = intron[1], first, stop
        cdef int strand = 1 if motif_class(self.genome, start, end, 1) <= AT_AC else -1
        cdef const uint8_t* motif = b"GTAG" if strand > 0 else b"CTAC"
        cdef list found = []
        if motif_class(self.genome, start, end, strand) > AT_AC:
            return found
        for first in range(start + TINY_INTRON, end - TINY_INTRON - longest if shortest <= longest else 0):
            if self.genome[first - 2] == motif[2] and self.genome[first - 1] == motif[3]:
                for stop in range(first + shortest, first + longest + 1):
                    if self.genome[stop] == motif[0] and self.genome[stop + 1] == motif[1]:
                        found.append(((start, first), (stop, end)))
        return found
