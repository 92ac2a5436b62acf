"""The disjoint exons of a gene, which are the nodes of LSVs, and the gaps between them."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

from lrsplice.model.graph import SpliceGraph
from lrsplice.model.transcript import Interval, merge_intervals

NEAR = 400  # a new splice site this close to an exon extends it, and two this close enclose a new exon


def exon_nodes(graph: SpliceGraph) -> list[Interval]:
    """The graph's disjoint exons, left to right: its segments joined up, without the retained introns."""
    exonic = merge_intervals(edge[:2] for edge in graph.edges if edge.kind == "segment")
    return without(exonic, [edge[:2] for edge in graph.edges if edge.kind == "intron"])


def gaps_between(nodes: Sequence[Interval]) -> list[Interval]:
    """What lies between neighbouring exons. Only these stretches can be retained introns."""
    return [(left[1], right[0]) for left, right in pairwise(nodes)]


def containing(intervals: Sequence[Interval], base: int) -> int | None:
    """Which of sorted, disjoint intervals holds a base."""
    index = bisect_left(intervals, (base + 1,)) - 1
    return index if index >= 0 and base < intervals[index][1] else None


def without(intervals: Iterable[Interval], holes: Sequence[Interval]) -> list[Interval]:
    """Intervals with sorted, disjoint holes cut out. A hole that is not strictly inside one is ignored."""
    pieces = []
    for start, end in intervals:
        for left, right in holes[bisect_left(holes, (start + 1,)) : bisect_left(holes, (end,))]:
            if right < end:
                pieces.append((start, left))
                start = right
        pieces.append((start, end))
    return pieces


def spliced_exons(exons: Iterable[Interval], junctions: Sequence[Interval]) -> list[Interval]:
    """The union of exons, each without the sorted junctions that it retains."""
    pieces = []
    for start, end in exons:
        inside = junctions[bisect_left(junctions, (start + 1,)) : bisect_left(junctions, (end,))]
        if inside:
            pieces += without([(start, end)], merge_intervals(junction for junction in inside if junction[1] < end))
        else:
            pieces.append((start, end))
    return merge_intervals(pieces)


def guessed_exons(nodes: list[Interval], junctions: Collection[Interval]) -> list[Interval]:
    """Exonic stretches that give every splice site an exon: new exons, extensions, or else one base."""
    opening = sorted({end for _, end in junctions if containing(nodes, end) is None})
    closing = sorted({start for start, _ in junctions if containing(nodes, start - 1) is None})
    pairs = {(site, closing[i]) for site in opening if (i := bisect_right(closing, site)) < len(closing)}
    pairs |= {(opening[i - 1], site) for site in closing if (i := bisect_left(opening, site))}
    new = [(a, b) for a, b in pairs if b - a <= NEAR and bisect_left(nodes, (a,)) == bisect_left(nodes, (b,))]
    known = merge_intervals([*nodes, *new])
    for site in closing:
        if containing(known, site - 1) is None:
            i = bisect_left(known, (site,))
            new.append((known[i - 1][1] if i and site - known[i - 1][1] <= NEAR else site - 1, site))
    for site in opening:
        if containing(known, site) is None:
            i = bisect_left(known, (site,))
            new.append((site, known[i][0] if i < len(known) and known[i][0] - site <= NEAR else site + 1))
    return new


def parted(nodes: list[Interval], known: Iterable[Interval], junctions: Collection[Interval]) -> list[Interval]:
    """Nodes cut wherever overlapping exons bridge a `known` junction, at its longest stretch without splice sites."""
    starts, ends = {start for start, _ in junctions}, {end for _, end in junctions}
    sites = sorted(starts | ends)
    for start, end in sorted(known, key=lambda junction: junction[1] - junction[0]):
        if containing(nodes, start - 1) == containing(nodes, end):
            inner = pairwise(sites[bisect_left(sites, start) : bisect_right(sites, end)])
            if free := [(a, b) for a, b in inner if a not in ends and b not in starts]:
                nodes = without(nodes, [max(free, key=lambda stretch: stretch[1] - stretch[0])])
    return nodes
