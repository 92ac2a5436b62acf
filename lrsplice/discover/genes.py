"""Groups isoforms into genes."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lrsplice.discover import parameters
from lrsplice.model.transcript import Interval, Transcript, introns_of, merge_intervals, shared_bases, total_length

Exons = tuple[Interval, ...]


class Grouping(NamedTuple):
    gene: list[int]  # per isoform: the index of the isoform that stands for its gene
    read_through: list[bool]


@dataclass(eq=False)
class _Gene:
    members: list[int]
    annotated: str
    exons: list[Interval]
    sites: set[int] = field(default_factory=set)


def group_genes(isoforms: Sequence[Exons], reads: Sequence[float], known: Sequence[Transcript] = ()) -> Grouping:
    """The genes of isoforms of one strand. Those of different genes among the `known` transcripts stay apart."""
    grouping = Grouping(list(range(len(isoforms))), [False] * len(isoforms))
    if len(isoforms) == 1:
        return grouping
    annotation, strength = _Annotation(known), lambda i: (-reads[i], isoforms[i])
    by_annotation: dict[str, int] = {}
    for cluster in _overlapping(isoforms):
        genes: list[_Gene] = []
        bridges: list[_Gene] = []
        for i in sorted(cluster, key=strength):
            own = _Gene([i], annotation.gene_of(isoforms[i]), list(isoforms[i]), _splice_sites(isoforms[i]))
            spliced_with = [gene for gene in genes if len(own.sites & gene.sites) > 1]
            # One that links stronger, separate genes is read-through: its expression says nothing of their splicing.
            if len(merge_intervals([(gene.exons[0][0], gene.exons[-1][1]) for gene in spliced_with])) > 1:
                grouping.read_through[i] = True
                _place(own, bridges)
            else:
                _place(own, genes)
        for gene in genes + bridges:
            strongest = min(gene.members, key=strength)
            if gene.annotated and gene in genes:  # parts of an annotated gene belong together, even with a gap between
                strongest = by_annotation.setdefault(gene.annotated, strongest)
            for i in gene.members:
                grouping.gene[i] = strongest
    return grouping


def _place(own: _Gene, genes: list[_Gene]) -> None:
    """Adds an isoform to the gene that it resembles most. Any other that it is spliced like joins that gene too."""
    hosts = [gene for gene in genes if _related(own, gene)]
    if not hosts:
        genes.append(own)
        return
    host = max(hosts, key=lambda gene: (len(own.sites & gene.sites), shared_bases(own.exons, gene.exons)))
    for other in [own, *[gene for gene in hosts if gene is not host and len(own.sites & gene.sites) > 1]]:
        if not _told_apart(host, other):
            host.members += other.members
            host.annotated = host.annotated or other.annotated
            host.sites |= other.sites
            host.exons = merge_intervals(host.exons + other.exons)
            if other is not own:
                genes.remove(other)


def _related(own: _Gene, gene: _Gene) -> bool:
    if own.annotated and own.annotated == gene.annotated:
        return True
    if own.exons[0][0] >= gene.exons[-1][1] or gene.exons[0][0] >= own.exons[-1][1] or _told_apart(own, gene):
        return False
    shared_sites = len(own.sites & gene.sites)
    if shared_sites > 1:
        return True
    shared, lengths = shared_bases(own.exons, gene.exons), (total_length(own.exons), total_length(gene.exons))
    # One shared exon suffices for a short isoform, unless it is a mere leader.
    if shared_sites and len(own.exons) == 2 and shared >= parameters.SHORTEST_ISOFORM:
        return True
    return shared >= parameters.GENE_OVERLAP * min(lengths)


def _told_apart(a: _Gene, b: _Gene) -> bool:
    return bool(a.annotated and b.annotated and a.annotated != b.annotated)


class _Annotation:
    def __init__(self, known: Sequence[Transcript]) -> None:
        self.by_site: dict[int, list[Transcript]] = defaultdict(list)
        self.unspliced = [transcript for transcript in known if len(transcript.exons) == 1]
        for transcript in known:
            for site in _splice_sites(transcript.exons):
                self.by_site[site].append(transcript)

    def gene_of(self, exons: Exons) -> str:
        """The gene of the transcript that is spliced most like these exons, if any has at least half of their sites."""
        if len(exons) == 1:
            overlaps = [
                (shared_bases(exons, t.exons) / max(t.length, total_length(exons)), t.gene_id) for t in self.unspliced
            ]
            share, gene = max(overlaps, default=(0.0, ""))
            return gene if share >= parameters.GENE_OVERLAP else ""
        sites = _splice_sites(exons)
        shared = Counter([transcript for site in sites for transcript in self.by_site.get(site, ())])
        ranked = [(n, -len(t.exons), t.gene_id) for t, n in shared.items() if 2 * n > len(sites)]
        return max(ranked)[2] if ranked else ""


def _overlapping(isoforms: Sequence[Exons]) -> list[list[int]]:
    clusters: list[list[int]] = []
    reach = -1
    for i in sorted(range(len(isoforms)), key=isoforms.__getitem__):
        if isoforms[i][0][0] >= reach:
            clusters.append([])
        clusters[-1].append(i)
        reach = max(reach, isoforms[i][-1][1])
    return clusters


def _splice_sites(exons: Exons) -> set[int]:
    return {site for intron in introns_of(exons) for site in intron}
