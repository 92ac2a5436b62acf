"""Structural categories of isoforms against a reference, under the names that SQANTI3 gave them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from lrsplice.graph.orf import start_codon
from lrsplice.model.intervals import IntervalIndex
from lrsplice.model.transcript import Chain, Interval, Transcript, merge_intervals, shared_bases

CATEGORIES = FULL, INCOMPLETE, IN_CATALOG, NOT_IN_CATALOG, ANTISENSE, FUSION, GENIC, INTRONIC, INTERGENIC = (
    "full-splice_match",
    "incomplete-splice_match",
    "novel_in_catalog",
    "novel_not_in_catalog",
    "antisense",
    "fusion",
    "genic",
    "genic_intron",
    "intergenic",
)


class Classification(NamedTuple):
    """Text is empty where nothing is associated. A fusion lists its genes 5' to 3', separated by commas."""

    category: str
    gene_id: str = ""  # for an antisense or intronic isoform, the gene that it lies in but is no product of
    gene_name: str = ""
    transcript_id: str = ""  # for full and incomplete matches
    start_codons: tuple[int, ...] = ()  # of the genes that it is a product of, as `predict_orf` takes them


class _Gene:
    """What look-ups need is derived on first use, so that genes without reads cost next to nothing."""

    def __init__(self, transcripts: list[Transcript]) -> None:
        self.transcripts = transcripts
        self.id, self.strand = transcripts[0].gene_id, transcripts[0].strand
        self.name = max(t.gene_name for t in transcripts)
        self.start, self.end = min(t.start for t in transcripts), max(t.end for t in transcripts)

    @cached_property
    def exons(self) -> list[Interval]:
        return merge_intervals(exon for t in self.transcripts for exon in t.exons)

    @cached_property
    def chains(self) -> list[tuple[Chain, Transcript]]:
        return [(t.introns, t) for t in self.transcripts]

    @cached_property
    def sites(self) -> set[int]:
        return _sites(intron for chain, _ in self.chains for intron in chain)

    @cached_property
    def start_codons(self) -> tuple[int, ...]:
        return tuple(sorted({at for at in map(start_codon, self.transcripts) if at is not None}))


class Classifier:
    """Classifies isoforms against the reference transcripts of a genome, or of the genes of one region."""

    def __init__(self, reference: Iterable[Transcript]) -> None:
        groups = defaultdict(list)
        for transcript in reference:
            groups[transcript.contig, transcript.strand, transcript.gene_id].append(transcript)
        genes = ((contig, _Gene(transcripts)) for (contig, _, _), transcripts in sorted(groups.items()))
        self._genes = IntervalIndex((contig, gene.start, gene.end, gene) for contig, gene in genes)

    def classify(self, isoform: Transcript) -> Classification:
        """An isoform of unknown strand is compared with the genes of both."""
        start, end = isoform.start, isoform.end
        near = {g: shared_bases(isoform.exons, g.exons) for g in self._genes.overlapping(isoform.contig, start, end)}
        ranked = sorted(near, key=lambda gene: (-near[gene], gene.id))
        sense = [gene for gene in ranked if {gene.strand, isoform.strand} != {"+", "-"}]
        if touched := [gene for gene in sense if near[gene]]:
            return (_spliced if len(isoform.exons) > 1 else _unspliced)(isoform, touched)
        if not ranked:
            return Classification(INTERGENIC)
        if near[ranked[0]]:
            return Classification(ANTISENSE, ranked[0].id, ranked[0].name)
        for gene in sense + (ranked if len(isoform.exons) == 1 else []):
            if any(a <= start and end <= b for chain, _ in gene.chains for a, b in chain):
                return Classification(INTRONIC, gene.id, gene.name)
        if not sense:
            return Classification(ANTISENSE, ranked[0].id, ranked[0].name)
        # Its introns may hold whole genes, with which it shares nothing.
        host = next((gene for gene in sense if shared_bases(isoform.exons, [(gene.start, gene.end)])), None)
        return Classification(GENIC, host.id, host.name) if host else Classification(INTERGENIC)


def _spliced(isoform: Transcript, genes: list[_Gene]) -> Classification:
    chain = isoform.introns
    sites = _sites(chain)
    sharing = sorted((g for g in genes if sites & g.sites), key=lambda gene: -len(sites & gene.sites))
    if not sharing:
        spliced = [gene for gene in genes if gene.sites]
        return _product(NOT_IN_CATALOG, spliced[:1]) if spliced else _product(GENIC, genes[:1])
    matches = [
        (gene, t)
        for gene in sharing
        for other, t in gene.chains
        if chain[0] in other and other[other.index(chain[0]) :][: len(chain)] == chain
    ]
    if full := [(gene, t) for gene, t in matches if len(t.exons) == len(isoform.exons)]:
        return _closest(FULL, isoform, full)
    if parts := [(gene, t) for gene, t in matches if not _retains_intron(isoform, t)]:
        return _closest(INCOMPLETE, isoform, parts)
    apart: list[_Gene] = []
    for gene in sharing:
        if all(gene.end <= other.start or other.end <= gene.start for other in apart):
            apart.append(gene)
    if len(apart) > 1:
        return _product(FUSION, sorted(apart, key=lambda gene: gene.start, reverse=isoform.strand == "-"))
    known = not sites.difference(*(gene.sites for gene in sharing))
    return _product(IN_CATALOG if known else NOT_IN_CATALOG, apart)


def _unspliced(isoform: Transcript, genes: list[_Gene]) -> Classification:
    start, end = isoform.start, isoform.end
    overlapping = [(gene, t) for gene in genes for t in gene.transcripts if t.start < end and start < t.end]
    if single := [(gene, t) for gene, t in overlapping if len(t.exons) == 1]:
        return _closest(FULL, isoform, single)
    if inside := [(gene, t) for gene, t in overlapping if any(a <= start and end <= b for a, b in t.exons)]:
        return _closest(INCOMPLETE, isoform, inside)
    retaining = [gene for gene, t in overlapping if any(start < a and b < end for a, b in t.introns)]
    return _product(IN_CATALOG, retaining[:1]) if retaining else _product(GENIC, genes[:1])


def _retains_intron(isoform: Transcript, reference: Transcript) -> bool:
    """Whether a terminal exon spans a whole intron of the reference, of which it then is no fragment."""
    terminal = isoform.exons[0], isoform.exons[-1]
    return any(start < a and b < end for a, b in reference.introns for start, end in terminal)


def _closest(category: str, isoform: Transcript, matches: list[tuple[_Gene, Transcript]]) -> Classification:
    def distance(match: tuple[_Gene, Transcript]) -> tuple[int, int, str]:
        t = match[1]
        return len(t.exons), abs(t.start - isoform.start) + abs(t.end - isoform.end), t.id

    gene, transcript = min(matches, key=distance)
    codons = gene.start_codons
    if category == FULL and (own := start_codon(transcript)) is not None:
        # The annotation knows that this very transcript passes over the gene's upstream starts.
        codons = tuple(at for at in codons if (at <= own if gene.strand == "-" else at >= own))
    return Classification(category, gene.id, gene.name, transcript.id, codons)


def _product(category: str, genes: Sequence[_Gene]) -> Classification:
    names = ",".join(gene.name or gene.id for gene in genes) if any(gene.name for gene in genes) else ""
    codons = tuple(at for gene in genes for at in gene.start_codons)
    return Classification(category, ",".join(gene.id for gene in genes), names, "", codons)


def _sites(introns: Iterable[Interval]) -> set[int]:
    """Right ends are negated, so that a donor never passes for an acceptor."""
    return {site for start, end in introns for site in (start, -end)}
