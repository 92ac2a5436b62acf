"""Modules: the stretches of a simplified graph that have one entry and one exit, and a choice between them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from lrsplice.graph.exons import containing, exon_nodes
from lrsplice.model.components import connected
from lrsplice.model.coordinates import span_text
from lrsplice.model.graph import SpliceGraph
from lrsplice.model.transcript import Interval


class Link(NamedTuple):
    """A junction or a retained intron between two exons. Exons and sites both rise from 5' to 3'."""

    source: int
    target: int
    donor: int
    acceptor: int
    retained: bool
    edges: tuple[int, ...]  # one, or the introns on both sides of exons that nothing splices to


@dataclass(frozen=True)
class Module:
    links: tuple[Link, ...]
    first_exons: frozenset[int]  # where molecules begin
    last_exons: frozenset[int]

    @cached_property
    def exons(self) -> list[int]:
        return sorted({exon for link in self.links for exon in link[:2]})

    @property
    def edges(self) -> set[int]:
        return {edge for link in self.links for edge in link.edges}


class ExonGraph:
    """A splice graph as disjoint exons, numbered from 5' to 3', and the links between them."""

    def __init__(self, graph: SpliceGraph) -> None:
        nodes, self.graph, self.minus = exon_nodes(graph), graph, graph.strand == "-"
        self.exons: list[Interval] = nodes[::-1] if self.minus else nodes
        self.links: dict[int, Link] = {}  # by edge
        for edge, (start, end, kind) in enumerate(graph.edges):
            if kind == "segment":
                continue
            left, right = containing(nodes, start - 1), containing(nodes, end)
            if left is not None and right is not None and left != right:
                last = len(nodes) - 1
                place = (last - right, last - left, -end, -start) if self.minus else (left, right, start, end)
                self.links[edge] = Link(*place, kind == "intron", (edge,))

    def modules(self, kept: Collection[int], reads: Mapping[int, float]) -> list[Module]:
        """From 5' to 3', when only the edges in `kept` remain. Stretches without a choice are left out."""
        links, (starts, ends) = [link for edge, link in self.links.items() if edge in kept], self._possible_ends()
        spare = [
            link for edge, link in self.links.items() if edge not in kept and reads.get(edge) and not link.retained
        ]
        spare.sort(key=lambda link: -reads[link.edges[0]])
        links += [link for part in _connected(links) for link in _restored_junctions(part, spare, (ends, starts))]
        links = list(_with_joined_introns(sorted(links)))
        first = frozenset(starts - {link.target for link in links})
        last = frozenset(ends - {link.source for link in links})
        stretches = sorted(stretch for part in _connected(links) for stretch in _cut(part) if len(stretch) > 1)
        return [Module(tuple(stretch), first, last) for stretch in stretches]

    def paths(self, module: Module) -> dict[tuple[Link, ...], list[int]]:
        """The isoforms that take each path through the module. Those that use a removed edge there are under ()."""
        entry, exit_, own = module.exons[0], module.exons[-1], module.edges
        paths = defaultdict(list)
        for isoform, links in enumerate(self._held):
            if inside := {link.edges[0] for link in links if link.source < exit_ and link.target > entry}:
                path = tuple(link for link in module.links if inside.issuperset(link.edges))
                paths[path if inside <= own else ()].append(isoform)
        return dict(sorted(paths.items(), key=lambda item: (not item[0], item[0])))

    def span(self, link: Link) -> Interval:
        return (-link.acceptor, -link.donor) if self.minus else (link.donor, link.acceptor)

    def name(self, link: Link) -> str:
        """As an LSV's alternative is named."""
        start, end = self.span(link)
        return f"{'IR' if link.retained else 'J'}:{span_text(start, end)}"

    def isoforms_with(self, links: tuple[Link, ...]) -> list[int]:
        """The isoforms that hold all of them."""
        return sorted(set.intersection(*(set(self.graph.edge_isoforms[edge]) for link in links for edge in link.edges)))

    @cached_property
    def _held(self) -> list[list[Link]]:
        held: list[list[Link]] = [[] for _ in self.graph.isoforms]
        for edge, link in self.links.items():
            for isoform in self.graph.edge_isoforms[edge]:
                held[isoform].append(link)
        return held

    def _possible_ends(self) -> tuple[set[int], set[int]]:
        """An exon that has merely lost its junction to the simplifier is no first or last exon."""
        junctions, every = [link for link in self.links.values() if not link.retained], set(range(len(self.exons)))
        starts = {min(link.source for link in links) for links in self._held if links}
        ends = {max(link.target for link in links) for links in self._held if links}
        return starts | (every - {j.target for j in junctions}), ends | (every - {j.source for j in junctions})


def _restored_junctions(part: list[Link], spare: list[Link], terminals: tuple[set[int], set[int]]) -> Iterator[Link]:
    """The best removed junction of each exon that would be a dead end, as when a cassette's arms straddle the limit."""
    exons = {exon for link in part for exon in link[:2]}
    leaving, entering = (exons - terminals[side] - {link[:2][side] for link in part} for side in (0, 1))
    for link in spare:
        if exons.issuperset(link[:2]) and (link.source in leaving or link.target in entering):
            leaving.discard(link.source)
            entering.discard(link.target)
            yield link


def _with_joined_introns(links: list[Link]) -> Iterator[Link]:
    spliced = {exon for link in links if not link.retained for exon in link[:2]}
    introns: list[Link] = []
    for link in links:
        if not link.retained:
            yield link
        elif introns and introns[-1].target == link.source and link.source not in spliced:
            edges = introns[-1].edges + link.edges
            introns[-1] = introns[-1]._replace(target=link.target, acceptor=link.acceptor, edges=edges)
        else:
            introns.append(link)
    yield from introns


def _connected(links: list[Link]) -> list[list[Link]]:
    """The simplifier leaves islands, such as the inner junctions of a rare chain of exons."""
    pairs = [(link.source, link.target) for link in links]
    island, parts = connected((exon for pair in pairs for exon in pair), pairs), defaultdict(list)
    for link in sorted(links):
        parts[island[link.source]].append(link)
    return list(parts.values())


def _cut(links: list[Link]) -> list[list[Link]]:
    """Sorted links, cut at each exon that none jumps over."""
    stretches: list[list[Link]] = []
    reach = -1
    for link in links:
        if link.source >= reach:
            stretches.append([])
        stretches[-1].append(link)
        reach = max(reach, link.target)
    return stretches
