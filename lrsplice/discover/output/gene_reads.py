"""The gene of each read, also of one that fits none of the gene's isoforms."""

import numpy as np

from lrsplice.discover._partition import read_strands
from lrsplice.discover.bundle import Discovery

LEAST_OVERLAP = 0.5  # of the read's aligned bases or of the isoform's, whichever are fewer


def gene_of_reads(discovery: Discovery) -> np.ndarray:
    """Per read, an index into `discovery.kept` of an isoform of its gene, or -1.

    An assigned read has its own isoform. Another has the isoform of its strand whose exons it overlaps most, unless
    the overlap is small or another gene's is as large.
    """
    reads, isoforms = discovery.reads, discovery.isoform.copy()
    spare = np.flatnonzero(isoforms < 0)
    if not len(spare) or not discovery.kept:
        return isoforms
    strands = read_strands(reads, discovery.profile.library_strand)[spare]
    span, rows = reads.span[spare], isoforms[reads.owner] < 0
    introns, owner = reads.intron[rows], np.searchsorted(spare, reads.owner[rows])
    aligned = span[:, 1] - span[:, 0] - np.bincount(owner, introns[:, 1] - introns[:, 0], len(spare))
    reach = np.maximum.accumulate(span[:, 1])

    gene_numbers: dict[str, int] = {}
    most, tied = np.zeros(len(spare)), np.zeros(len(spare), bool)
    best, best_gene = np.full((2, len(spare)), -1)
    for index, isoform in enumerate(discovery.kept):
        bounds = np.ravel(isoform.exons)
        # The reads are sorted by start, so those that can overlap the isoform are consecutive.
        low, high = reach.searchsorted(bounds[0], "right"), span[:, 0].searchsorted(bounds[-1])
        if low >= high:
            continue
        near, own = slice(low, high), slice(*owner.searchsorted((low, high)))
        steps = np.diff(bounds, prepend=bounds[0])
        steps[::2] = 0
        exonic_before = steps.cumsum()
        spanned, skipped = (
            np.diff(np.interp(pairs, bounds, exonic_before))[:, 0] for pairs in (span[near], introns[own])
        )
        overlap = spanned - np.bincount(owner[own] - low, skipped, high - low)
        fits = overlap >= LEAST_OVERLAP * np.minimum(aligned[near], exonic_before[-1])
        fits &= strands[near] != -isoform.strand
        gene = gene_numbers.setdefault(isoform.gene_id, len(gene_numbers))
        tied[near] |= fits & (overlap == most[near]) & (best_gene[near] != gene)
        better = np.flatnonzero(fits & (overlap > most[near]))
        most[low + better] = overlap[better]
        best[low + better], best_gene[low + better], tied[low + better] = index, gene, False
    isoforms[spare] = np.where(tied, -1, best)
    return isoforms
