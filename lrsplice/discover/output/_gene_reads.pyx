# distutils: language = c++
"""The gene of each read, also of one that fits none of the gene's isoforms."""

from libc.stdint cimport int8_t, int32_t, int64_t
from libcpp.vector cimport vector

from lrsplice.discover._positions cimport Coverage, count_up_to

cdef double LEAST_OVERLAP = 0.5  # of the read's aligned bases or of the isoform's, whichever are fewer


cdef struct Spare:  # a read without an isoform, and the isoform that it overlaps most so far
    int read
    int64_t overlap
    int isoform, gene
    bint tied


def gene_of_reads(discovery):
    """Per read, an index into `discovery.kept` of an isoform of its gene, or -1.

    An assigned read has its own isoform. Another has the isoform of its strand whose exons it overlaps most, unless
    the overlap is small or another gene's is as large.
    """
    reads, result = discovery.reads, discovery.isoform.copy()
    cdef int32_t[::1] isoforms = result
    cdef const int32_t[:, ::1] span = reads.span, intron = reads.intron
    cdef const int64_t[::1] offsets = reads.offsets
    cdef const int8_t[::1] strands = discovery.read_strands
    cdef vector[Spare] spare
    cdef vector[int] reach, leftmost  # how far right the spare reads up to each one go, and how far left the rest
    cdef int i, k, r, index, gene, strand, start, end
    for r in range(len(isoforms)):
        if isoforms[r] < 0:
            reach.push_back(max(span[r, 1], reach.back() if reach.size() else 0))
            leftmost.push_back(span[r, 0])
            spare.push_back(Spare(r, 0, -1, -1, False))
    for i in range(<int>spare.size() - 2, -1, -1):
        leftmost[i] = min(leftmost[i], leftmost[i + 1])

    cdef dict gene_numbers = {}
    cdef Coverage exonic
    cdef Spare* own
    cdef int64_t overlap, aligned, length
    for index, isoform in enumerate(discovery.kept if spare.size() else ()):
        exonic, strand = Coverage.of_exons(isoform.exons), isoform.strand
        start, end, length = exonic.positions.front(), exonic.positions.back(), exonic.area.back()
        gene = gene_numbers.setdefault(isoform.gene_id, len(gene_numbers))
        for i in range(count_up_to(reach, start), count_up_to(leftmost, end - 1)):
            own, r = &spare[i], spare[i].read
            if strands[r] == -strand:
                continue
            overlap = exonic.bases_before(span[r, 1]) - exonic.bases_before(span[r, 0])
            aligned = span[r, 1] - span[r, 0]
            for k in range(offsets[r], offsets[r + 1] if overlap else 0):
                overlap -= exonic.bases_before(intron[k, 1]) - exonic.bases_before(intron[k, 0])
                aligned -= intron[k, 1] - intron[k, 0]
            if overlap < LEAST_OVERLAP * min(aligned, length):
                continue
            if overlap > own.overlap:
                own.overlap, own.isoform, own.gene, own.tied = overlap, index, gene, False
            elif overlap == own.overlap and gene != own.gene:
                own.tied = True
    for i in range(spare.size()):
        isoforms[spare[i].read] = -1 if spare[i].tied else spare[i].isoform
    return result
