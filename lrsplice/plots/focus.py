"""Where in a gene to look: the exons at which two isoforms differ, or at which the splicing of one changes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lrsplice.differential.sentences import differing_stretches
from lrsplice.graph.ends import SAME_SITE
from lrsplice.model.graph import SpliceGraph
from lrsplice.model.transcript import Interval, Transcript, merge_intervals, shared_bases

FLANK = 250  # the most bases that are shown of the exon on either side
FEW_EXONS = 8  # so many can be told apart in one picture
TINY = 0.01  # of a gene's exonic bases; so small a difference cannot be seen in the whole gene
PRIOR_READS = 10  # keeps a splice site with few reads from showing the largest change


def notable_stretches(first: Transcript, second: Transcript) -> list[Interval]:
    """What is exonic in just one of the two, without ends that differ by little or that are only guessed."""
    guessed = [site for own in (first, second) if own.is_assembled for site in (own.start, own.end)]
    ends = {first.start, first.end, second.start, second.end}
    return [
        (start, end)
        for start, end in differing_stretches(first, second)
        if start not in guessed and end not in guessed
        if end - start > SAME_SITE or not {start, end} <= ends
    ]


def group_reads(counts: np.ndarray, samples: Sequence[str], groups: pd.Series) -> np.ndarray:
    """Edges × groups: the mean of `counts`, which are edges × samples."""
    by_sample = pd.DataFrame(counts.T, list(samples))
    return by_sample.groupby(groups.reindex(by_sample.index), observed=True).mean().fillna(0).to_numpy().T


def switch_place(graph: SpliceGraph, isoforms: Sequence[Transcript], reads: np.ndarray) -> Interval | None:
    """Where the two isoforms of a switch differ. `reads` are edges × groups.

    If they differ all along the gene, or only one of them is known, this is the junction whose use changes most.
    """
    junctions = set(isoforms[0].introns) if isoforms else set()
    stretches = []
    if len(isoforms) == 2:
        junctions ^= set(isoforms[1].introns)
        if not (stretches := notable_stretches(*isoforms)):
            return None
        place = stretches[0][0], stretches[-1][1]
        if sum(start < place[1] and place[0] < end for start, end in _exons(isoforms)) <= FEW_EXONS - 2:
            return place
    longest = max(stretches, key=lambda own: own[1] - own[0], default=None)
    return _most_changed(graph, junctions, reads) or longest


def with_flanks(graph: SpliceGraph, place: Interval) -> Interval:
    """The place with the junctions that lead into it, and a part of the exon on either side."""
    exons, (start, end) = _exons(graph.isoforms), place
    introns = {intron for isoform in graph.isoforms for intron in isoform.introns}
    start = max((a for a, b in introns if b == start), default=start)
    end = min((b for a, b in introns if a == end), default=end)
    before, after = [exon for exon in exons if exon[0] < start], [exon for exon in exons if exon[1] > end]
    if before:
        start = max(before[-1][0], min(start, before[-1][1]) - FLANK)
    if after:
        end = min(after[0][1], max(end, after[0][0]) + FLANK)
    return start, end


def zoom_window(graph: SpliceGraph, place: Interval | None) -> Interval | None:
    """The part of the gene to show for a place. None if the whole gene shows it as well."""
    if not place or not (exons := _exons(graph.isoforms)):
        return None
    window, length = with_flanks(graph, place), sum(end - start for start, end in exons)
    if place[1] - place[0] < TINY * length:
        return window
    return window if len(exons) > FEW_EXONS and shared_bases(exons, [window]) < length / 2 else None


def _exons(isoforms: Sequence[Transcript]) -> list[Interval]:
    return merge_intervals(exon for isoform in isoforms for exon in isoform.exons)


def _most_changed(graph: SpliceGraph, junctions: set[Interval], reads: np.ndarray) -> Interval | None:
    """Of these junctions, the one whose share of a splice site's reads differs most between the groups.

    The place takes in the overlapping junctions that change about as much, such as the one that skips an exon.
    """
    starts, ends = np.array([edge[:2] for edge in graph.edges]).reshape(-1, 2).T
    spliced = np.array([edge.kind != "segment" for edge in graph.edges], bool)
    changes = {}
    for i, (start, end, kind) in enumerate(graph.edges):
        if kind == "junction" and reads.shape[1] > 1:
            sites = [reads[spliced & rivals] for rivals in (starts == start, ends == end)]
            changes[start, end] = max(_change(reads[i], site.sum(axis=0)) for site in sites)
    best = max(sorted(junctions & changes.keys()), key=changes.__getitem__, default=None)
    if not best or not changes[best]:
        return None
    rivals = [
        (a, b) for (a, b), change in changes.items() if a < best[1] and best[0] < b and 2 * change >= changes[best]
    ]
    return merge_intervals(rivals)[0]


def _change(own: np.ndarray, total: np.ndarray) -> float:
    overall = own.sum() / total.sum() if total.any() else 0
    shares = (own + PRIOR_READS * overall) / (total + PRIOR_READS)
    return round(float(np.ptp(shares)), 6)  # or rounding errors would count as a change
