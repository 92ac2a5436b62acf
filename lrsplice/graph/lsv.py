"""Local splicing variations: the edges that leave an exon, or that enter it."""

from collections import defaultdict
from collections.abc import Set

from lrsplice.graph.exons import containing, exon_nodes
from lrsplice.graph.naming import single_edge_event
from lrsplice.model.graph import Event, SpliceGraph


def lsv_events(graph: SpliceGraph, hidden: Set[int] = frozenset()) -> list[Event]:
    """Source and target LSVs. One that another contains is dropped, and of two equal ones the target."""
    nodes = exon_nodes(graph)
    rightwards, leftwards = defaultdict(list), defaultdict(list)
    for index, (start, end, kind) in enumerate(graph.edges):
        if kind != "segment" and index not in hidden:
            left, right = containing(nodes, start - 1), containing(nodes, end)
            if left != right:
                rightwards[left].append(index)
                leftwards[right].append(index)
    sides = [list(side.values()) for side in (rightwards, leftwards)]
    sources, targets = reversed(sides) if graph.strand == "-" else sides
    source_of = {index: edges for edges in sources for index in edges}
    target_of = {index: edges for edges in targets for index in edges}
    return [
        single_edge_event(graph, "lsv", "source_lsv", "lsvS", edges)
        for edges in sources
        if len(edges) > 1 and not set(edges) < set(target_of[edges[0]])
    ] + [
        single_edge_event(graph, "lsv", "target_lsv", "lsvT", edges)
        for edges in targets
        if len(edges) > 1 and not set(edges) <= set(source_of[edges[0]])
    ]
