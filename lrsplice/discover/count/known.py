"""Counts a given catalog: the reads are polished as for discovery, but its transcripts are the only candidates."""

import numpy as np

from lrsplice.discover.bundle import STRANDS, Discovery, Isoform
from lrsplice.discover.candidates import END_TOLERANCE, Candidate
from lrsplice.discover.ends import End
from lrsplice.discover.locus import Locus, oriented
from lrsplice.discover.monoexon import piles


class CatalogCount(Discovery):
    """A transcript whose reads lie in several loci or bundles is in `kept` once for each."""

    def _spliced(self, members: np.ndarray, strand: int) -> None:
        span = self.splicing.span[members]
        low, high = span[:, 0].min(), span[:, 1].max()
        known = [t for t in self.guide.known if t.strand == STRANDS[strand] and t.start < high and low < t.end]
        if not known:
            return
        locus = Locus(self.reads, self.splicing, members, strand, known)
        isoforms = []
        for transcript in known:
            chain = oriented(transcript.introns, strand)
            ((start, end),) = oriented(((transcript.start, transcript.end),), strand)
            candidate = Candidate(chain, End.given(start), End.given(end), locus.chain_reads.get(chain, 0))
            candidate.patterns = locus.compatible(start - END_TOLERANCE, chain, end + END_TOLERANCE)
            if candidate.patterns:
                isoforms.append(Isoform(candidate, strand, transcript.exons, transcript.id, transcript.gene_id))
        spliced = [bool(pattern.chain) for pattern in locus.patterns]
        self._count(isoforms, members, locus.ends, locus.pattern, spliced)

    def _unspliced(self, spare: np.ndarray, strands: np.ndarray) -> None:
        for pile in piles(self.splicing.span, spare, 1):
            for strand, members in self._by_strand(pile, strands):
                self._spliced(members, strand)

    def _name_genes(self) -> None:
        """The catalog has named them."""
