"""Finding the gene, or the strand, of junctions that short reads show."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from lrsplice.graph.exons import NEAR, containing
from lrsplice.model.intervals import IntervalIndex
from lrsplice.model.transcript import Junction, Transcript, by_gene, merge_intervals

HELD, SITE_NEAR_EXONS, SITE_IN_SPAN, SITE, NEAR_EXONS, IN_SPAN, LEAVES_EXON, UNRELATED = range(8)


class _Gene:
    def __init__(self, isoforms: Sequence[Transcript]) -> None:
        self.id, self.contig, self.strand = isoforms[0].gene_id, isoforms[0].contig, isoforms[0].strand
        self.start, self.end = min(t.start for t in isoforms), max(t.end for t in isoforms)
        self.junctions = {intron for isoform in isoforms for intron in isoform.introns}
        self.starts, self.ends = {start for start, _ in self.junctions}, {end for _, end in self.junctions}
        self.exons = merge_intervals(exon for isoform in isoforms for exon in isoform.exons)
        self.near = merge_intervals((a - NEAR, b + NEAR) for a, b in self.exons)

    def is_exonic(self, base: int) -> bool:
        return containing(self.exons, base) is not None

    def tier(self, start: int, end: int, strand: str) -> int:
        if (start, end) in self.junctions:
            return HELD
        near = containing(self.near, start - 1) is not None and containing(self.near, end) is not None
        inside = self.start < start and end < self.end
        if start in self.starts or end in self.ends:
            return SITE_NEAR_EXONS if near else SITE_IN_SPAN if inside else SITE
        if near or inside:
            return NEAR_EXONS if near else IN_SPAN
        # A model that stops short has a terminal exon that runs past the site. So weak a link needs a known strand.
        return LEAVES_EXON if strand != "." and (self.is_exonic(start - 1) or self.is_exonic(end)) else UNRELATED


def assign_junctions(junctions: Iterable[Junction], transcripts: Iterable[Transcript]) -> dict[str, list[Junction]]:
    """Per gene ID, its junctions as they were given, sorted. Those of strand "." may go to either strand.

    A junction goes to all genes of the first tier that has any: an isoform holds it; it shares a splice site;
    both its ends are near exons; it lies within the gene; one end lies in an exon. One that leads from a gene into
    another, or touches none, is left out.
    """
    genes_at = IntervalIndex(
        (gene.contig, gene.start - NEAR, gene.end + NEAR, gene) for gene in map(_Gene, by_gene(transcripts).values())
    ).overlapping
    assigned = defaultdict(list)
    for junction in sorted(set(junctions)):
        contig, start, end, strand = junction
        nearby = {*genes_at(contig, start - 1, start), *genes_at(contig, end, end + 1)}
        tiers = {gene: gene.tier(start, end, strand) for gene in nearby if strand in (".", gene.strand)}
        best = min(tiers.values(), default=UNRELATED)
        genes = [gene for gene, tier in tiers.items() if tier == best]
        read_through = best == SITE and any(start in g.starts for g in genes) and any(end in g.ends for g in genes)
        read_through |= best == LEAVES_EXON and all(any(g.is_exonic(b) for g in genes) for b in (start - 1, end))
        if best != UNRELATED and not read_through:
            for gene in genes:
                assigned[gene.id].append(junction)
    return dict(sorted(assigned.items()))


def resolve_strands(junctions: Iterable[Junction]) -> dict[Junction, Junction]:
    """Each junction, with the strand "." replaced where the stranded junctions that share its sites agree."""
    junctions = set(junctions)
    strands = defaultdict(set)
    for contig, start, end, strand in junctions:
        if strand != ".":
            strands[contig, start, "start"].add(strand)
            strands[contig, end, "end"].add(strand)
    resolved = {}
    for junction in sorted(junctions):
        contig, start, end, strand = junction
        seen = {*strands.get((contig, start, "start"), ()), *strands.get((contig, end, "end"), ())}
        resolved[junction] = junction._replace(strand=seen.pop()) if strand == "." and len(seen) == 1 else junction
    return resolved
