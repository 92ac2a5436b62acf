"""The five classic event types. The first alternative includes the exon, the extension or the intron.

An alternative's edges are its junctions, or its retained intron: reads inside an exon may come from other events.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import cached_property
from itertools import combinations, pairwise

from lrsplice.graph.exons import containing, exon_nodes
from lrsplice.graph.naming import event_id
from lrsplice.model.graph import Alternative, Edge, Event, SpliceGraph
from lrsplice.model.transcript import Chain, Interval

Choice = tuple[str, Chain, Iterable[int]]  # name, junctions, isoforms


def classic_events(graph: SpliceGraph, hidden: Set[int] = frozenset()) -> list[Event]:
    gene = _Gene(graph, hidden)
    return [*gene.exon_choices(), *gene.site_choices(), *gene.retentions()]


class _Gene:
    def __init__(self, graph: SpliceGraph, hidden: Set[int]) -> None:
        self.graph, self.hidden = graph, hidden
        self.index = {e[:2]: i for i, e in enumerate(graph.edges) if e.kind == "junction" and i not in hidden}
        self.isoforms_with = {junction: graph.edge_isoforms[i] for junction, i in self.index.items()}
        self.starting: dict[int, list[Interval]] = defaultdict(list)
        self.ending: dict[int, list[Interval]] = defaultdict(list)
        for junction in self.index:
            self.starting[junction[0]].append(junction)
            self.ending[junction[1]].append(junction)
        self.exons: dict[Interval, list[int]] = defaultdict(list)
        self.flanks: dict[tuple[Interval, Interval], list[int]] = defaultdict(list)  # the junctions around an exon
        self.reach: dict[Interval, Interval] = {}  # how far the exons that a junction joins extend
        for number, isoform in enumerate(graph.isoforms):
            for exon in isoform.exons:
                self.exons[exon].append(number)
            for pair in pairwise(isoform.introns):
                self.flanks[pair].append(number)
        for (left, start), (end, right) in {pair for isoform in graph.isoforms for pair in pairwise(isoform.exons)}:
            low, high = self.reach.get((start, end), (left, right))
            self.reach[start, end] = min(low, left), max(high, right)
        self._add_de_novo()

    def _add_de_novo(self) -> None:
        """Without an isoform to say which exons a junction joins, it joins every exon that has its site."""
        novel = [junction for junction, isoforms_with in self.isoforms_with.items() if not isoforms_with]
        if not novel:
            return
        exons = {(left[1], right[0]) for left, right in self.flanks}
        known_ends, known_starts = {end for _, end in self.reach}, {start for start, _ in self.reach}
        starts = sorted(self.starting)
        for end in self.ending:
            for start in starts[bisect_right(starts, end) : bisect_right(starts, self._node(end)[1])]:
                if (end, start) in exons or end not in known_ends or start not in known_starts:
                    for left in self.ending[end]:
                        for right in self.starting[start]:
                            if not (self.isoforms_with[left] and self.isoforms_with[right]):
                                self.flanks[left, right] = []
        for start, end in novel:
            low = min((a for a, b in self.exons if b == start), default=self._node(start - 1)[0])
            high = max((b for a, b in self.exons if a == end), default=self._node(end)[1])
            self.reach[start, end] = low, high

    @cached_property
    def nodes(self) -> list[Interval]:
        return exon_nodes(self.graph)

    def _node(self, base: int) -> Interval:
        index = containing(self.nodes, base)
        return (base, base + 1) if index is None else self.nodes[index]

    def exon_choices(self) -> Iterator[Event]:
        between = defaultdict(list)
        for left, right in sorted(self.flanks):
            if left in self.index and right in self.index:
                between[left[0], right[1]].append((left, right))
        for span, pairs in between.items():
            if span in self.index:
                for pair in pairs:
                    skipped = "skipped", (span,), self.isoforms_with[span]
                    yield self._event("SE", ("included", pair, self.flanks[pair]), skipped)
            for one, other in combinations(pairs, 2):
                if one[1][0] <= other[0][1]:
                    right_exon = "right_exon", other, self.flanks[other]
                    yield self._event("MXE", ("left_exon", one, self.flanks[one]), right_exon)

    def site_choices(self) -> Iterator[Event]:
        left_type, right_type = ("A3SS", "A5SS") if self.graph.strand == "-" else ("A5SS", "A3SS")
        for junctions in self.ending.values():
            for short, long in combinations(junctions, 2):
                if self.reach[long][0] < short[0] and self._is_visible((short[0], long[0])):
                    yield self._sites(left_type, long, short)
        for junctions in self.starting.values():
            for long, short in combinations(junctions, 2):
                if self.reach[long][1] > short[1] and self._is_visible((long[1], short[1])):
                    yield self._sites(right_type, long, short)

    def retentions(self) -> Iterator[Event]:
        graph, junctions = self.graph, list(self.index)
        retaining: dict[Interval, list[int]] = defaultdict(list)
        for (start, end), isoforms in self.exons.items():
            for junction in junctions[bisect_left(junctions, (start + 1,)) : bisect_left(junctions, (end,))]:
                if junction[1] < end:
                    retaining[junction] += isoforms
        for i, (start, end, kind) in enumerate(graph.edges):
            # A segment under an intron that no isoform retains is where the ends of two isoforms overlap: no retention.
            if kind == "intron" and not graph.edge_isoforms[i] and not self._within((start, end), "segment"):
                low, high = self._node(start - 1)[0], self._node(end)[1]
                for junction in junctions[bisect_left(junctions, (low + 1,)) : bisect_left(junctions, (start + 1,))]:
                    if end <= junction[1] < high:
                        retaining.setdefault(junction, [])
        for junction, isoforms in retaining.items():
            edges = self._within(junction, "intron") or self._within(junction, "segment")
            if self.hidden.isdisjoint(edges):
                alternatives = (
                    Alternative("retained", edges, tuple(sorted(isoforms))),
                    Alternative("spliced", (self.index[junction],), self.isoforms_with[junction]),
                )
                yield Event(
                    event_id("RI", graph, [[junction]]), graph.gene_id, "classic", "RI", *junction, alternatives
                )

    def _is_visible(self, extension: Interval) -> bool:
        return not self.hidden or self.hidden.isdisjoint(self._within(extension, "intron"))

    def _within(self, span: Interval, kind: str) -> tuple[int, ...]:
        edges: Sequence[Edge] = self.graph.edges
        nearby = range(bisect_left(edges, (span[0],)), bisect_left(edges, (span[1],)))
        return tuple(i for i in nearby if edges[i].kind == kind and edges[i].end <= span[1])

    def _sites(self, type_: str, long: Interval, short: Interval) -> Event:
        """The long junction may also serve another exon, which does not reach over the short site."""
        low, high = (short[0] - 1, long[0]) if long[1] == short[1] else (long[1], short[1] + 1)
        exons = (isoforms for (start, end), isoforms in self.exons.items() if start <= low and high <= end)
        extended = sorted(set().union(*exons).intersection(self.isoforms_with[long]))
        return self._event(type_, ("long", (long,), extended), ("short", (short,), self.isoforms_with[short]))

    def _event(self, type_: str, first: Choice, second: Choice) -> Event:
        alternatives = tuple(
            Alternative(name, tuple(self.index[junction] for junction in chain), tuple(isoforms))
            for name, chain, isoforms in (first, second)
        )
        start, end = min(first[1][0][0], second[1][0][0]), max(first[1][-1][1], second[1][-1][1])
        name = event_id(type_, self.graph, [first[1], second[1]])
        return Event(name, self.graph.gene_id, "classic", type_, start, end, alternatives)
