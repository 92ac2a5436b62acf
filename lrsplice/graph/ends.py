"""A gene's transcription start sites (TSS) and poly(A) sites, and the choice among them as events."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from lrsplice.graph.naming import event_id
from lrsplice.model.coordinates import one_based
from lrsplice.model.graph import Alternative, Event, SpliceGraph
from lrsplice.model.transcript import Transcript

SiteKind = Literal["tss", "polya"]
SITE_KINDS: tuple[SiteKind, ...] = ("tss", "polya")
SAME_SITE = 25  # nt; initiation and cleavage are this imprecise
_LABELS = {"tss": "TSS", "polya": "PAS"}


class EndSite(NamedTuple):
    position: int  # of the first or last transcribed base
    isoforms: tuple[int, ...]


def end_sites(isoforms: Sequence[Transcript], kind: SiteKind) -> list[EndSite]:
    """The sites of one gene's isoforms, from 5' to 3'. Ends that follow each other closely are one, at their median."""
    ends = sorted((t.tss if kind == "tss" else t.polya_site, i) for i, t in enumerate(isoforms) if not t.is_assembled)
    clusters: list[list[tuple[int, int]]] = []
    for position, isoform in ends:
        if not clusters or position - clusters[-1][-1][0] > SAME_SITE:
            clusters.append([])
        clusters[-1].append((position, isoform))
    sites = [EndSite(own[len(own) // 2][0], tuple(sorted(i for _, i in own))) for own in clusters]
    return sites[::-1] if isoforms and isoforms[0].strand == "-" else sites


def end_events(graph: SpliceGraph) -> list[Event]:
    """One event for a gene's TSSs and one for its poly(A) sites, if it has several."""
    events = []
    for kind in SITE_KINDS:
        if len(sites := end_sites(graph.isoforms, kind)) < 2:
            continue
        spans = [(site.position, site.position + 1) for site in sites]
        alternatives = tuple(
            Alternative(f"{_LABELS[kind]}:{one_based(site.position)}", (), site.isoforms, span)
            for site, span in zip(sites, spans, strict=True)
        )
        name, start, end = event_id(_LABELS[kind], graph, [spans]), min(spans)[0], max(spans)[1]
        events.append(Event(name, graph.gene_id, "end", f"alternative_{kind}", start, end, alternatives))
    return events
