"""Paths as transcripts, so that a genome browser can draw them."""

from collections.abc import Iterator

from lrsplice.model.graph import Alternative, Edge, Event, SpliceGraph
from lrsplice.model.transcript import Interval, Transcript, merge_intervals


def path_transcripts(graph: SpliceGraph, event: Event) -> Iterator[tuple[str, Transcript]]:
    """Each connected piece of each path, with the path's name. The event stands for their gene."""
    for way in (*event.alternatives, *([event.reference] if event.reference else [])):
        pieces = list(_pieces(graph, way))
        for number, exons in enumerate(pieces, 1):
            name = f"{event.id}_{way.name}" + (f"_{number}" if len(pieces) > 1 else "")
            yield way.name, Transcript(name, event.id, graph.contig, graph.strand, exons)


def _pieces(graph: SpliceGraph, way: Alternative) -> Iterator[tuple[Interval, ...]]:
    """Edges that do not adjoin are drawn apart: a line between them would look like a junction."""
    runs: list[list[Edge]] = []
    for edge in (graph.edges[i] for i in way.edges):
        if not runs or runs[-1][-1].end != edge.start:
            runs.append([])
        runs[-1].append(edge)
    for run in runs:
        exons = []
        for start, end, kind in run:
            exons += [(start - 1, start), (end, end + 1)] if kind == "junction" else [(start, end)]
        yield tuple(merge_intervals(exons))
