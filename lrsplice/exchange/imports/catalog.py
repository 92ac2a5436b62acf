"""Placing another tool's events in a catalog's genes, and finding the isoforms that hold their alternatives."""

import logging
from collections import Counter, defaultdict
from itertools import chain
from pathlib import Path

import pandas as pd

from lrsplice.exchange.imports.record import EventPath, ImportedResult
from lrsplice.graph.assign import assign_junctions
from lrsplice.io.annotation import read_transcripts
from lrsplice.io.contigs import match_contigs
from lrsplice.model.gene_names import GeneMatcher
from lrsplice.model.transcript import Junction, Transcript, by_gene
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples

log = logging.getLogger(__name__)

ENOUGH_JUNCTIONS, LEAST_HELD = 30, 0.05  # of those within genes; fewer are held only in another genome build


def place_events(found: ImportedResult, path: Path) -> list[list[str]]:
    """Give the events the catalog's contig names and genes. Returns the isoforms of each path."""
    transcripts, events = read_transcripts(path), found.events
    if events["contig"].isna().any():
        _place_by_gene(found, transcripts, path)
    ours, theirs = (list(dict.fromkeys(own)) for own in ([t.contig for t in transcripts], events["contig"]))
    names = match_contigs(theirs, ours, found.files[0], path)
    events["contig"] = [names.get(contig, contig) for contig in events["contig"]]
    known = {junction[:3] for t in transcripts for junction in t.junctions}
    if found.tool == "LeafCutter":
        _mend_ends(found, known)
    junctions = [
        [Junction(contig, *span, strand) for path in alternatives for span in path.junctions]
        for contig, strand, alternatives in zip(events["contig"], events["strand"], found.alternatives, strict=True)
    ]
    genes_of = defaultdict(list)
    for gene, own in assign_junctions(chain.from_iterable(junctions), transcripts).items():
        for junction in own:
            genes_of[junction].append(gene)
    held = sum(junction[:3] in known for junction in genes_of)
    if len(genes_of) >= ENOUGH_JUNCTIONS and held < LEAST_HELD * len(genes_of):
        raise InputError(
            f"{path} has only {held:,} of the {len(genes_of):,} junctions of {found.tool} that lie in its genes. "
            "Give a catalog of the genome build that the reads were aligned to."
        )
    genes, chosen, containing = by_gene(transcripts), [], []
    for own, alternatives in zip(junctions, found.alternatives, strict=True):
        votes = Counter(gene for j in own for gene in genes_of.get(j, ()) for _ in range(1 + (j[:3] in known)))
        isoforms = genes[votes.most_common(1)[0][0]] if votes else []
        chosen.append(isoforms[0] if isoforms else None)
        containing += [[t.id for t in isoforms if contains(t, one)] for one in alternatives]
    for column in "gene_id", "gene_name", "strand":
        given = pd.Series([t and getattr(t, column) or None for t in chosen], events.index, object)
        events[column] = given.where(given.notna(), events[column])
    log.info("%s holds %s of the %s junctions that lie in its genes.", path, f"{held:,}", f"{len(genes_of):,}")
    if len(outside := events["event_id"][[bool(own) and not t for own, t in zip(junctions, chosen, strict=True)]]):
        log.info("Events in none of its genes, which keep %s's gene names: %s.", found.tool, examples(outside))
    return containing


def _place_by_gene(found: ImportedResult, transcripts: list[Transcript], path: Path) -> None:
    """For a table without contigs and strands, take those of its genes."""
    genes, events = by_gene(transcripts), found.events
    matcher = GeneMatcher((name, gene) for gene, own in genes.items() for name in (gene, own[0].gene_name))
    matches = [matcher.find(name.removeprefix("gene:")) for name in events["gene_id"]]
    if lost := [name for name, own in zip(events["gene_id"], matches, strict=True) if len(own) != 1]:
        raise InputError(
            f"{found.files[0]} names no contigs, and {path} lacks its genes {examples(dict.fromkeys(lost))}. "
            f"Give the annotation that {found.tool} was run with."
        )
    events["contig"] = [genes[own[0]][0].contig for own in matches]
    events["strand"] = [genes[own[0]][0].strand for own in matches]


def contains(isoform: Transcript, path: EventPath) -> bool:
    introns, size = isoform.introns, len(path.junctions)
    if size and not any(introns[i : i + size] == path.junctions for i in range(len(introns))):
        return False
    return not path.exonic or any(start <= path.exonic[0] and path.exonic[1] <= end for start, end in isoform.exons)


def _mend_ends(found: ImportedResult, known: set[tuple[str, int, int]]) -> None:
    """LeafCutter's clustering scripts differ by a base in where an intron ends, and their tables need not show it."""
    spans = [
        (contig, *path.span)
        for contig, alternatives in zip(found.events["contig"], found.alternatives, strict=True)
        for path in alternatives
    ]
    hits = {shift: sum((contig, start, end + shift) in known for contig, start, end in spans) for shift in (0, 1, -1)}
    if hits[shift := max(hits, key=hits.__getitem__)] > 2 * hits[0] + 1:
        log.info("Moved the introns' ends by %+d base, so that they fit the catalog.", shift)
        found.alternatives = [
            [EventPath(((path.span[0], path.span[1] + shift),)) for path in alternatives]
            for alternatives in found.alternatives
        ]
