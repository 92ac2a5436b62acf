"""Building a gene's splice graph from its isoforms and from what only short reads show."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from lrsplice.graph.exons import containing, gaps_between, guessed_exons, parted, spliced_exons
from lrsplice.model.graph import Edge, SpliceGraph
from lrsplice.model.transcript import Interval, Transcript, merge_intervals

OVERHANG = 25  # an end that runs no further into an intron is a truncated model whose last bases were not spliced


def build_graph(
    isoforms: Iterable[Transcript],
    junctions: Iterable[Interval] = (),
    exons: Iterable[Interval] = (),
    introns: Iterable[Interval] = (),
) -> SpliceGraph:
    """The graph of one gene, which has at least one isoform. The isoforms keep their order.

    Segments are the exonic bases, cut at splice sites and never at transcript ends; an isoform holds those that
    it overlaps. Retained introns span the gap between neighbouring exons, and where an isoform retains one, its
    bases are segments too.

    The other arguments are de novo (start, end) pairs, which become edges that no isoform holds. Junctions with a
    site outside all exons bring their own guessed exons (see `guessed_exons`), so `exons` is only for those known
    otherwise. Every gap that overlaps one of `introns` becomes a retained intron; the candidates are
    `gaps_between(exon_nodes(graph))`.
    """
    isoforms = tuple(isoforms)
    # By the fields of Edge. A plain tuple is equal to one, and is made several times faster.
    isoforms_with: dict[tuple[int, int, str], list[int]] = defaultdict(list)
    for index, isoform in enumerate(isoforms):
        for start, end in isoform.introns:
            isoforms_with[start, end, "junction"].append(index)
    known = sorted(edge[:2] for edge in isoforms_with)
    starts, ends = sorted({start for start, _ in known}), sorted({end for _, end in known})
    exon_isoforms = defaultdict(list)
    for index, isoform in enumerate(isoforms):
        for exon in _without_overhangs(isoform.exons, starts, ends):
            exon_isoforms[exon].append(index)

    every, new_exons = {*known, *junctions}, list(exons)
    nodes = merge_intervals([*spliced_exons(exon_isoforms, known), *new_exons])
    if len(every) > len(known):
        new_exons += guessed_exons(nodes, every)
        nodes = merge_intervals([*nodes, *new_exons])
    gaps = gaps_between(parted(nodes, known, every))
    segments = _cut(merge_intervals([*exon_isoforms, *new_exons]), sorted({site for pair in every for site in pair}))

    wanted = merge_intervals(introns)
    retained = [gap for gap in gaps if containing(segments, gap[0]) is not None or _overlapped(wanted, gap)]
    for (start, end), indices in exon_isoforms.items():
        for i in _overlapped(segments, (start, end)):
            isoforms_with[(*segments[i], "segment")] += indices
        for i in _overlapped(retained, (start, end)):
            if start < retained[i][0] and retained[i][1] < end:
                isoforms_with[(*retained[i], "intron")] += indices
    edges = sorted(
        [Edge(*span, "junction") for span in every]
        + [Edge(*span, "segment") for span in segments]
        + [Edge(*span, "intron") for span in retained]
    )
    first = isoforms[0]
    held = tuple([tuple(sorted(isoforms_with.get(edge, ()))) for edge in edges])
    return SpliceGraph(first.gene_id, first.contig, first.strand, tuple(edges), isoforms, held)


def _without_overhangs(exons: Sequence[Interval], starts: list[int], ends: list[int]) -> list[Interval]:
    trimmed = list(exons)
    left, right = trimmed[0]
    if (i := bisect_left(ends, left)) < len(ends) and ends[i] <= left + OVERHANG and ends[i] < right:
        trimmed[0] = ends[i], right
    left, right = trimmed[-1]
    if (i := bisect_right(starts, right)) and starts[i - 1] >= right - OVERHANG and starts[i - 1] > left:
        trimmed[-1] = left, starts[i - 1]
    return trimmed


def _cut(intervals: Iterable[Interval], sites: list[int]) -> list[Interval]:
    return [
        piece
        for start, end in intervals
        for piece in pairwise([start, *sites[bisect_right(sites, start) : bisect_left(sites, end)], end])
    ]


def _overlapped(intervals: Sequence[Interval], span: Interval) -> range:
    """The indices of those sorted, disjoint intervals that overlap the span."""
    first = bisect_left(intervals, (span[0],))
    return range(first - (first > 0 and intervals[first - 1][1] > span[0]), bisect_left(intervals, (span[1],)))
