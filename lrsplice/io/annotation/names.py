"""Giving each transcript a strand, a gene, and names that mean one locus."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from lrsplice.io.annotation.repair import Notes
from lrsplice.model.coordinates import one_based
from lrsplice.model.transcript import Transcript, by_gene

NO_GENE = frozenset({"NA", "N/A", "None", ".", "-"})
MAX_GENE_GAP = 500_000  # transcripts with more than this between them are not one gene, whatever their gene_id


def position(transcript: Transcript) -> tuple:
    """A total order, so that nothing depends on the order of rows."""
    t = transcript
    return t.contig, t.exons[0][0], t.exons[-1][1], t.strand, t.id, t.exons, t.gene_id, t.gene_name, t.cds or ()


def stranded(transcripts: list[Transcript], notes: Notes, keep_unstranded: bool) -> Iterator[Transcript]:
    strands = defaultdict(set)
    for transcript in transcripts:
        if transcript.gene_id and transcript.strand != ".":
            strands[transcript.gene_id, transcript.contig].add(transcript.strand)
    for transcript in transcripts:
        if transcript.strand != ".":
            yield transcript
        elif len(known := strands[transcript.gene_id, transcript.contig]) == 1:
            notes["given the strand of their gene"].append(transcript.id)
            yield replace(transcript, strand=min(known))
        elif keep_unstranded:
            yield transcript
        else:
            notes["skipped for having no strand"].append(transcript.id)


def listable(name: str) -> str:
    """A transcript's identifier as our tables can hold it: they list isoforms between commas, and NA is missing."""
    return "NA_" if name == "NA" else name.replace(",", "_")


def _usably_named(transcript: Transcript, notes: Notes) -> Transcript:
    if transcript.gene_id in NO_GENE:  # ESPRESSO's, for an isoform of no annotated gene
        notes["grouped into genes by their exons, since their gene ID is a placeholder"].append(transcript.id)
        transcript = replace(transcript, gene_id="")
    if (name := listable(transcript.id)) != transcript.id:
        notes["renamed, since an ID may not hold a comma or be NA"].append(f"{transcript.id} is {name}")
        transcript = replace(transcript, id=name)
    return transcript


def uniquely_named(transcripts: Iterable[Transcript], notes: Notes) -> list[Transcript]:
    """The first transcript with a name keeps it; the others get their position as a suffix."""
    ordered = sorted({_usably_named(transcript, notes) for transcript in transcripts}, key=position)
    taken, seen = {transcript.id for transcript in ordered}, set()
    for index, transcript in enumerate(ordered):
        if transcript.id in seen:
            notes["renamed because another has the same ID"].append(transcript.id)
            ordered[index] = replace(transcript, id=_fresh(transcript.id, transcript, taken))
        seen.add(transcript.id)

    genes = by_gene(ordered)
    orphans, taken, gene_of = genes.pop("", []), set(genes), {}
    for name, members in genes.items():
        for locus in _loci(members)[1:]:
            notes["moved to a new gene because their gene ID also names another locus or strand"] += (
                transcript.id for transcript in locus
            )
            gene_of.update(dict.fromkeys((transcript.id for transcript in locus), _fresh(name, locus[0], taken)))
    for locus in _sharing_exons(orphans):
        name = _fresh(locus[0].id, locus[0], taken) if locus[0].id in taken else locus[0].id
        gene_of.update(dict.fromkeys((transcript.id for transcript in locus), name))
    return [replace(t, gene_id=gene_of[t.id]) if t.id in gene_of else t for t in ordered]


def _fresh(name: str, transcript: Transcript, taken: set[str]) -> str:
    fresh = stem = f"{name}_{transcript.contig}_{one_based(transcript.start)}"
    if fresh in taken:
        fresh = f"{stem}_{len(taken)}"
    while fresh in taken:
        fresh += "_"
    taken.add(fresh)
    return fresh


def _loci(ordered: list[Transcript]) -> list[list[Transcript]]:
    loci: list[list[Transcript]] = []
    latest: dict[tuple[str, str], tuple[list[Transcript], int]] = {}
    for transcript in ordered:
        locus, end = latest.get((transcript.contig, transcript.strand), ([], 0))
        if not locus or transcript.start - end > MAX_GENE_GAP:
            loci.append(locus := [])
        locus.append(transcript)
        latest[transcript.contig, transcript.strand] = locus, max(end, transcript.end)
    return loci


def _sharing_exons(ordered: list[Transcript]) -> list[list[Transcript]]:
    """Groups of transcripts that are linked by exons overlapping on one strand."""
    if not ordered:
        return []
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    exons = sorted(((t.contig, t.strand), *exon, index) for index, t in enumerate(ordered) for exon in t.exons)
    links, where, reach, first = [], None, 0, 0
    for place, start, end, index in exons:
        if place != where or start >= reach:
            where, reach, first = place, end, index
        reach = max(reach, end)
        links.append((first, index))
    graph = coo_array((np.ones(len(links)), tuple(np.array(links).T)), shape=(len(ordered),) * 2)
    groups = defaultdict(list)
    for transcript, label in zip(ordered, connected_components(graph, directed=False)[1], strict=True):
        groups[label].append(transcript)
    return list(groups.values())
