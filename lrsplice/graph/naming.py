"""What the views of a graph share: identifiers, and alternatives that are one edge."""

from collections.abc import Iterable, Sequence

from lrsplice.model.coordinates import span_text
from lrsplice.model.graph import Alternative, Event, EventKind, SpliceGraph
from lrsplice.model.transcript import Interval, structure_id


def event_id(prefix: str, graph: SpliceGraph, parts: Iterable[Iterable[Interval]]) -> str:
    """A name from the coordinates of each alternative. It owes nothing to gene names, isoforms or their ends."""
    marked = [interval for part in parts for interval in (*part, (0, 0))]
    return structure_id(f"{prefix}_", graph.contig, graph.strand, marked)


def single_edge_event(graph: SpliceGraph, kind: EventKind, type_: str, prefix: str, edges: Sequence[int]) -> Event:
    """A choice among edges: junctions from 5' to 3', then the retained intron."""
    junctions = [i for i in edges if graph.edges[i].kind == "junction"]
    introns = [i for i in edges if graph.edges[i].kind == "intron"]
    spans = [graph.edges[i][:2] for i in junctions]
    # A retained intron's bounds move with the ends of transcripts, so only its presence enters the name.
    name = event_id(prefix, graph, [spans, *([] for _ in introns)])
    if graph.strand == "-":
        junctions.sort(key=lambda i: (-graph.edges[i].end, -graph.edges[i].start))
    alternatives = tuple(
        Alternative(f"{label}:{span_text(*graph.edges[i][:2])}", (i,), graph.edge_isoforms[i])
        for label, group in (("J", junctions), ("IR", introns))
        for i in group
    )
    start, end = graph.edges[edges[0]].start, max(graph.edges[i].end for i in edges)
    return Event(name, graph.gene_id, kind, type_, start, end, alternatives)
