"""Counts a given catalog: the reads are polished as for discovery, but its transcripts are the only candidates."""

import numpy as np

from lrsplice.discover import parameters
from lrsplice.discover._ends import End
from lrsplice.discover._locus import Group, Locus, oriented
from lrsplice.discover.bundle import Discovery
from lrsplice.discover.candidates import Candidate
from lrsplice.discover.count._assign import assign
from lrsplice.discover.isoform import Isoform


class CatalogCount(Discovery):
    """A transcript whose reads lie in several loci or bundles is in `kept` once for each."""

    def _locus(self, members: np.ndarray, strand: int) -> None:
        isoforms = []
        for transcript in self._known_among(members, strand):
            ((start, end),) = oriented(((transcript.start, transcript.end),), strand)
            candidate = Candidate(Group(oriented(transcript.introns, strand), 0), End.given(start), End.given(end), 0)
            candidate.start_peaks, candidate.end_peaks = ([(at, parameters.SHARP / 2, 1.0)] for at in (start, end))
            isoforms.append(Isoform(candidate, strand, transcript.exons, transcript.id, transcript.gene_id))
        if isoforms:
            locus = Locus(self.reads, self.splicing, members, strand)
            self._keep(isoforms, members, assign([isoform.candidate for isoform in isoforms], locus, self.profile, {}))

    def _unspliced(self) -> None:
        for strand, members in self._spare_reads(1):
            self._locus(members, strand)

    def _name_genes(self) -> None:
        """The catalog has named them."""
