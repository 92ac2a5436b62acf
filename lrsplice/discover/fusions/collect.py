"""What each batch of discovery notes about reads that may join two genes."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from lrsplice.discover.bundle import Discovery
from lrsplice.discover.fusions.clips import ClippedSite, clipped_sites
from lrsplice.discover.fusions.joins import Join, Side, molecule_of, split_joins
from lrsplice.discover.fusions.neighbours import relation
from lrsplice.discover.fusions.parameters import LEAST_READS, SHORTEST_JOINING_INTRON
from lrsplice.discover.guide import Guide
from lrsplice.discover.junctions.polish import Splicing
from lrsplice.discover.reads import Reads
from lrsplice.model.long_reads import LongSample
from lrsplice.model.sequence import MOTIF_STRAND
from lrsplice.model.transcript import Interval, Transcript


@dataclass
class BatchJoins:
    joins: list[Join] = field(default_factory=list)
    clipped: list[ClippedSite] = field(default_factory=list)
    extents: dict[str, Interval] = field(default_factory=dict)  # by contig, where the batch's reads lie

    def add(self, discovery: Discovery, samples: Sequence[LongSample]) -> None:
        reads = discovery.reads
        start = self.extents[reads.contig][0] if reads.contig in self.extents else int(reads.span[0, 0])
        self.extents[reads.contig] = start, int(reads.span[:, 1].max())
        for alignment in reads.split:
            self.joins += split_joins(alignment, reads.contig, _genome_contigs(samples[alignment.sample]))
        for intron in _joining_introns(discovery):
            self.joins += _intron_joins(reads, intron)

    def add_clips(self, reads: Reads, splicing: Splicing, guide: Guide) -> None:
        introns = {intron for chain in splicing.chains for intron in chain.introns}
        self.clipped += clipped_sites(reads, introns.union(guide.introns))


@lru_cache(maxsize=1024)
def _genome_contigs(sample: LongSample) -> dict[str, str]:
    return {own: name for file in sample.files for name, own in file.contigs.items()}


def _joining_introns(discovery: Discovery) -> Iterator[Interval]:
    """The introns of single alignments that lead from one gene to a distant one."""
    reads, known = discovery.reads, discovery.guide.known
    long = [
        (start, end, site.aligned)
        for (start, end), site in discovery.splicing.junctions.items()
        if end - start >= SHORTEST_JOINING_INTRON and site.aligned >= LEAST_READS - 1
    ]
    if not long:
        return
    # Such an intron holds the end of one transcript and, after it, the start of another.
    spans = [(isoform.exons[0][0], isoform.exons[-1][1]) for isoform in discovery.kept]
    spans = sorted(spans + [(t.start, t.end) for t in known], key=lambda span: span[1])
    ends = [b for _, b in spans]
    for start, end, count in long:
        if bisect_right(ends, start) == bisect_right(ends, end):
            continue
        first_end = next((b for a, b in spans if a < start < b), end)
        if not any(first_end < a < end < b for a, b in spans):
            continue
        if strand := MOTIF_STRAND.get(reads.motif((start, end))):
            found = [t for t in (isoform.transcript(reads.contig) for isoform in discovery.kept) if t.strand == strand]
            annotated = [t for t in known if t.strand == strand]
            separate = _are_two_genes(reads, (start, end), count, annotated, found)
            if separate and relation((start, end), annotated, found) == "distant":
                yield start, end


def _are_two_genes(
    reads: Reads, intron: Interval, count: int, known: Sequence[Transcript], found: Sequence[Transcript]
) -> bool:
    """Whether each splice site belongs to a gene of its own, which does not reach the other."""
    start, end = intron

    def in_both(transcripts: Sequence[Transcript]) -> bool:
        left = any(a == start for t in transcripts if t.end < end for a, _ in t.introns)
        return left and any(b == end for t in transcripts if t.start > start for _, b in t.introns)

    if in_both(known):
        return True
    # One gene may have a poly(A) site and a promoter in a long intron. That intron is then the usual use of its sites.
    other_uses = max((reads.intron[:, 0] == start).sum(), (reads.intron[:, 1] == end).sum()) - count
    return count < other_uses and in_both([*known, *found])


def _intron_joins(reads: Reads, intron: Interval) -> Iterator[Join]:
    left, right = Side(reads.contig, 1, intron[0]), Side(reads.contig, -1, intron[1])
    for i in reads.owner[(reads.intron == intron).all(axis=1)].tolist():
        read, primary = (int(reads.sample[i]), reads.names.of(i)), (reads.contig, int(reads.span[i, 0]))
        quality = 0 if reads.multimapped[i] else 60
        yield Join(right, left, read, molecule_of(read, reads.labels[i]), primary, quality)
