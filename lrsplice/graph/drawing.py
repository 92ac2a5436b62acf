"""Paths as chains of exons, so that a genome browser can draw them."""

from collections.abc import Sequence

from lrsplice.model.graph import Edge, SpliceGraph
from lrsplice.model.transcript import Interval, merge_intervals


def path_pieces(graph: SpliceGraph, edges: Sequence[int]) -> list[list[Interval]]:
    """The exons of each connected piece of a path. A junction at a piece's end has an exon of one base.

    Edges that do not adjoin are drawn apart, since a line between them would look like a junction.
    """
    runs: list[list[Edge]] = []
    for edge in (graph.edges[i] for i in edges):
        if not runs or runs[-1][-1].end != edge.start:
            runs.append([])
        runs[-1].append(edge)
    return [merge_intervals(exon for edge in run for exon in _exons(edge)) for run in runs]


def _exons(edge: Edge) -> list[Interval]:
    start, end, kind = edge
    return [(start - 1, start), (end, end + 1)] if kind == "junction" else [(start, end)]
