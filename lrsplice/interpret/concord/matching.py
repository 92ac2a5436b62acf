"""Finding the same event in two catalogs, whose graphs may cut its paths differently."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from lrsplice.model.graph import Alternative, Event, SpliceGraph
from lrsplice.model.transcript import Interval, Transcript, merge_intervals, shared_bases

BIN = 2000


class Region(NamedTuple):
    """What a path splices together."""

    junctions: frozenset[Interval]
    exonic: Sequence[Interval]  # sorted and disjoint, with the base on each side of a junction

    @property
    def size(self) -> int:
        return sum(end - start for start, end in self.exonic)

    def within(self, other: "Region") -> bool:
        return self.junctions <= other.junctions and shared_bases(self.exonic, other.exonic) == self.size


class EventStructure(NamedTuple):
    """An event, or an isoform as an event of one alternative."""

    contig: str
    strand: str
    names: tuple[str, ...]
    alternatives: tuple[Region, ...]
    reference: Region | None = None


class Match(NamedTuple):
    partner: str
    names: dict[str, str]  # the first event's alternatives -> the second's
    how: str  # identical, straight or swapped


def event_structures(graph: SpliceGraph, events: Sequence[Event]) -> dict[str, EventStructure]:
    sites = {site for edge in graph.edges if edge.kind == "junction" for site in edge[:2]}

    def region(path: Alternative, trimmed: bool = True) -> Region:
        junctions, exonic = set(), []
        for start, end, kind in (graph.edges[i] for i in path.edges):
            if kind == "junction":
                junctions.add((start, end))
                exonic += [(start - 1, start), (end, end + 1)]
            elif trimmed and kind == "segment" and (start in sites) != (end in sites):
                # Where a terminal exon stops differs from catalog to catalog, so only its spliced end counts.
                exonic.append((start, start + 1) if start in sites else (end - 1, end))
            else:
                exonic.append((start, end))
        return Region(frozenset(junctions), merge_intervals(exonic))

    return {
        event.id: EventStructure(
            graph.contig,
            graph.strand,
            tuple(path.name for path in event.alternatives),
            tuple(map(region, event.alternatives)),
            region(event.reference, trimmed=False) if event.reference else None,
        )
        for event in events
    }


def isoform_structure(isoform: Transcript) -> EventStructure:
    return EventStructure(isoform.contig, isoform.strand, ("",), (Region(frozenset(isoform.introns), isoform.exons),))


def match_structures(first: Mapping[str, EventStructure], second: Mapping[str, EventStructure]) -> dict[str, Match]:
    """Each event has one partner at most: that of its name, or else the most similar that fits."""
    matches: dict[str, Match] = {}
    for name in first.keys() & second.keys():
        ours, theirs = first[name], second[name]
        # An event's name derives from its structure. An isoform's may be anyone's.
        if ours.names == theirs.names and (len(ours.names) > 1 or _fit(ours, theirs)):
            matches[name] = Match(name, dict(zip(ours.names, theirs.names, strict=True)), "identical")
    index, taken = defaultdict(set), set(matches)
    for name in second.keys() - taken:
        for key in _keys(second[name]):
            index[key].add(name)
    candidates = [
        (-fit[0], name, other, fit[1])
        for name in first.keys() - taken
        for other in {other for key in _keys(first[name]) for other in index.get(key, ())}
        if (fit := _fit(first[name], second[other]))
    ]
    for _, name, other, order in sorted(candidates):
        if name not in matches and other not in taken:
            names = dict(zip(first[name].names, (second[other].names[i] for i in order), strict=True))
            matches[name] = Match(other, names, "straight" if order == sorted(order) else "swapped")
            taken.add(other)
    return matches


def _keys(structure: EventStructure) -> Iterator[Hashable]:
    """Structures that fit share a key."""
    place, (only, *others) = (structure.contig, structure.strand), structure.alternatives
    if others:
        yield from ((place, junction) for path in structure.alternatives for junction in path.junctions)
    elif only.junctions:
        yield place, only.junctions
    else:
        yield from ((place, n) for n in range(only.exonic[0][0] // BIN, only.exonic[0][1] // BIN + 1))


def _fit(a: EventStructure, b: EventStructure) -> tuple[float, list[int]] | None:
    """How alike two structures are, and which of the second's alternatives each of the first's is."""
    if (a.contig, a.strand, len(a.names)) != (b.contig, b.strand, len(b.names)):
        return None
    if len(a.names) == 1:
        (p,), (q,) = a.alternatives, b.alternatives
        same = p.junctions == q.junctions and (p.junctions or _likeness(p, q) >= 1.5)
        return (_likeness(p, q), [0]) if same else None
    if a.reference and b.reference and not shared_bases(a.reference.exonic, b.reference.exonic):
        return None
    cost = np.array(
        [[-_likeness(p, q) if _compatible(p, q) else np.inf for q in b.alternatives] for p in a.alternatives]
    )
    try:
        rows, order = linear_sum_assignment(cost)
    except ValueError:  # no pairing is compatible throughout
        return None
    return -cost[rows, order].sum(), order.tolist()


def _compatible(p: Region, q: Region) -> bool:
    return bool(p.exonic) == bool(q.exonic) and (p.within(q) or q.within(p))


def _likeness(p: Region, q: Region) -> float:
    """From 0 to 2: the shared part of the junctions, plus that of the bases."""
    junctions = len(p.junctions & q.junctions) / len(p.junctions | q.junctions) if p.junctions or q.junctions else 1
    return junctions + shared_bases(p.exonic, q.exonic) / max(p.size, q.size, 1)
