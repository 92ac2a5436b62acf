"""All views of a splice graph as one list of events, and the simplest of them: local splicing variations."""

from collections import defaultdict
from collections.abc import Collection, Set

from lrsplice.graph.bunches import bunch_events, junction_bunches
from lrsplice.graph.classic import classic_events
from lrsplice.graph.ends import end_events
from lrsplice.graph.exons import containing, exon_nodes
from lrsplice.graph.naming import single_edge_event
from lrsplice.graph.paths import path_events
from lrsplice.model.graph import Event, EventKind, SpliceGraph

__all__ = ["KINDS", "find_events", "junction_bunches"]

KINDS: tuple[EventKind, ...] = ("lsv", "path", "bunch", "classic", "end")


def find_events(
    graph: SpliceGraph, kinds: Collection[str] = KINDS, hidden: Set[int] = frozenset(), trust_ends: bool = False
) -> list[Event]:
    """A gene's events, by kind and then by position.

    `hidden` holds indices into `graph.edges`: junctions and retained introns that no event may use. `trust_ends`
    lets every isoform's ends be terminals of paths. Identifiers are unique within the gene; two genes with the same
    junctions share them, until `tables.distinct_ids` tells them apart.
    """
    if len(graph.isoforms) == 1 and all(graph.edge_isoforms):
        return []
    views = {
        "lsv": lambda: lsv_events(graph, hidden),
        "path": lambda: path_events(graph, hidden, trust_ends),
        "bunch": lambda: bunch_events(graph, hidden),
        "classic": lambda: classic_events(graph, hidden),
        "end": lambda: end_events(graph),
    }
    return [
        event
        for kind in KINDS
        if kind in kinds
        for event in sorted(views[kind](), key=lambda event: (event.start, event.end, event.id))
    ]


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
