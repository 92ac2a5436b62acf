"""Intron bunches: the junctions that share a splice site."""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import replace

from lrsplice.graph.naming import single_edge_event
from lrsplice.model.graph import Edge, Event, SpliceGraph
from lrsplice.model.transcript import Junction

TYPES = {
    "+": ("shared_donor", "shared_acceptor"),
    "-": ("shared_acceptor", "shared_donor"),
    ".": ("shared_start", "shared_end"),
}


def bunch_events(graph: SpliceGraph, hidden: Set[int] = frozenset()) -> list[Event]:
    sharing = defaultdict(list)
    for index, (start, end, kind) in enumerate(graph.edges):
        if kind == "junction" and index not in hidden:
            sharing[0, start].append(index)
            sharing[1, end].append(index)
    return [
        single_edge_event(graph, "bunch", TYPES[graph.strand][side], "bunch", edges)
        for (side, _), edges in sharing.items()
        if len(edges) > 1
    ]


def junction_bunches(junctions: Iterable[Junction]) -> list[tuple[SpliceGraph, list[Event]]]:
    """Bunches from junctions alone, by position. Each is the one event of a graph that bears its name.

    A junction may be in two. Strands are kept apart, "." among them: pool counts by `assign.resolve_strands` first
    if only some junctions have one. The identifiers are those that a catalog with these junctions gives.
    """
    sharing = defaultdict(list)
    for contig, start, end, strand in sorted(set(junctions)):
        edge = Edge(start, end, "junction")
        sharing[contig, strand, "start", start].append(edge)
        sharing[contig, strand, "end", end].append(edge)
    genes = []
    for (contig, strand, *_), edges in sharing.items():
        if len(edges) > 1:
            graph = SpliceGraph("", contig, strand, tuple(edges), (), ((),) * len(edges))
            (event,) = bunch_events(graph)
            genes.append((replace(graph, gene_id=event.id), [replace(event, gene_id=event.id)]))
    return genes


def intron_clusters(junctions: Sequence[Junction]) -> list[list[int]]:
    """LeafCutter's clusters: the indices of two or more junctions that a chain of shared splice sites links."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first: dict[tuple, int] = {}
    linked = [
        first.setdefault((contig, strand, side, site), index)
        for index, (contig, start, end, strand) in enumerate(junctions)
        for side, site in enumerate((start, end))
    ]
    if not linked:
        return []
    links = coo_array(([1] * len(linked), ([i // 2 for i in range(len(linked))], linked)), shape=(len(junctions),) * 2)
    clusters = defaultdict(list)
    for index, label in enumerate(connected_components(links, directed=False)[1].tolist()):
        clusters[label].append(index)
    return [members for members in clusters.values() if len(members) > 1]
