"""All views of a splice graph, as one list of events."""

from collections.abc import Collection, Set

from lrsplice.graph.bunches import bunch_events, junction_bunches
from lrsplice.graph.classic import classic_events
from lrsplice.graph.lsv import lsv_events
from lrsplice.graph.paths import path_events
from lrsplice.model.graph import Event, EventKind, SpliceGraph

__all__ = ["KINDS", "find_events", "junction_bunches"]

KINDS: tuple[EventKind, ...] = ("lsv", "path", "bunch", "classic")


def find_events(
    graph: SpliceGraph, kinds: Collection[str] = KINDS, hidden: Set[int] = frozenset(), trust_ends: bool = False
) -> list[Event]:
    """A gene's events, by kind and then by position.

    `hidden` holds indices into `graph.edges`: junctions and retained introns that no event may use. `trust_ends`
    lets every isoform's ends be terminals of paths. Identifiers are unique within the gene; two genes with the same
    junctions share them, until `tables.distinct_ids` tells them apart.
    """
    if len(graph.isoforms) == 1 and all(graph.holders):
        return []
    views = {
        "lsv": lambda: lsv_events(graph, hidden),
        "path": lambda: path_events(graph, hidden, trust_ends),
        "bunch": lambda: bunch_events(graph, hidden),
        "classic": lambda: classic_events(graph, hidden),
    }
    return [
        event
        for kind in KINDS
        if kind in kinds
        for event in sorted(views[kind](), key=lambda event: (event.start, event.end, event.id))
    ]
