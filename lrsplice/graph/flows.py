"""Which edges of a graph always carry the same flow of molecules, and which flows add up to another."""

import logging
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from lrsplice.graph.exons import containing
from lrsplice.model.graph import SpliceGraph

log = logging.getLogger(__name__)

MODULUS = 1 << 64
MAX_GROUPS_FOR_THREE = 2000  # the search for three alternatives keeps every pair of groups in memory


class Step(NamedTuple):
    """An edge, a passage between touching segments, or a terminal: where molecules begin or end."""

    start: int
    end: int
    kind: Literal["left_end", "segment", "junction", "touch", "right_end"]
    edge: int | None = None  # in the splice graph, if the step can be measured


class Flows(NamedTuple):
    groups: list[list[Step]]  # steps of equal flow, left to right
    values: list[int]  # each group's share of one random flow
    fans: list[tuple[list[int], int]]  # the groups that meet in a splice site, and the one group on its other side
    isoforms_with: dict[Step, set[int]]


def flows(graph: SpliceGraph, hidden: Set[int] = frozenset(), trust_ends: bool = False) -> Flows:
    """Send a random flow of 64-bit integers through the graph, conserved at every splice site.

    An equation between edges that holds for it holds for every mixture of isoforms, but for a chance near 2^-64.
    """
    segments, junctions = _visible(graph, hidden)
    isoforms_with = {
        step: set(graph.edge_isoforms[step.edge]) for step in (*segments, *junctions) if step.edge is not None
    }
    # A node is the left side of the segment that starts at a position, or the right side of the one that ends there.
    leaving: dict[int, list[Step]] = {segment.end: [] for segment in segments}
    entering: dict[int, list[Step]] = {segment.start: [] for segment in segments}
    links = list(junctions)
    for left, right in pairwise(segments):
        if left.end == right.start:
            links.append(Step(left.end, left.end, "touch"))
            isoforms_with[links[-1]] = isoforms_with[left] & isoforms_with[right]
    for link in links:
        leaving[link.start].append(link)
        entering[link.end].append(link)
    for side, kind, order in ((entering, "left_end", segments), (leaving, "right_end", segments[::-1])):
        passed: set[int] = set()
        for segment in order:
            site = segment.start if side is entering else segment.end
            ending_here = isoforms_with[segment] - passed
            passed |= ending_here
            if not side[site] or (trust_ends and ending_here):
                side[site].append(Step(site, site, kind))  # type: ignore[arg-type]
                isoforms_with[side[site][-1]] = ending_here

    draw, value = random.Random(0).getrandbits, {}
    for segment in segments:
        for step in entering[segment.start]:
            if step.kind == "left_end":
                value[step] = draw(64)
        rest = value[segment] = sum(value[step] for step in entering[segment.start]) % MODULUS
        for step in leaving[segment.end][1:]:
            value[step] = draw(64)
            rest -= value[step]
        value[leaving[segment.end][0]] = rest % MODULUS
    groups = defaultdict(list)
    for step in sorted(value):
        groups[value[step]].append(step)
    if len(groups) > MAX_GROUPS_FOR_THREE:
        log.warning(
            "Gene %s has %d paths, and so gets only the multipath events whose paths meet in one splice site.",
            *(graph.gene_id, len(groups)),
        )
    number = {flow: i for i, flow in enumerate(groups)}
    fans = [
        ([number[value[step]] for step in steps], number[value[segment]])
        for segment in segments
        for steps in (entering[segment.start], leaving[segment.end])
        if len(steps) > 1
    ]
    return Flows(list(groups.values()), list(groups), fans, isoforms_with)


def sums(found: Flows) -> list[tuple[tuple[int, ...], int]]:
    """Every two or three groups that add up to another, and any number that do so in one splice site."""
    events = {(tuple(sorted(parts)), whole) for parts, whole in found.fans}
    if len(found.values) > 3:
        values = np.array(found.values, dtype=np.uint64)
        events.update(_twos(values))
        if 4 < len(values) <= MAX_GROUPS_FOR_THREE:
            events.update(_threes(values))
    return sorted(events)


def _twos(values: np.ndarray) -> Iterator[tuple[tuple[int, ...], int]]:
    order = np.argsort(values)
    ordered, rows = values[order], max(1, 1_000_000 // len(values))
    for first in range(0, len(values), rows):
        totals = values[first : first + rows, None] + values
        place = np.searchsorted(ordered, totals) % len(values)
        a, b = np.nonzero(ordered[place] == totals)
        for i, j, whole in zip((a + first).tolist(), b.tolist(), order[place[a, b]].tolist(), strict=True):
            if i < j:
                yield (i, j), whole


def _threes(values: np.ndarray) -> Iterator[tuple[tuple[int, ...], int]]:
    """Meet in the middle: a + b = whole - c."""
    a, b = np.nonzero(np.arange(len(values))[:, None] < np.arange(len(values)))
    totals = values[a] + values[b]
    order = np.argsort(totals)
    totals, rests = totals[order], (values[:, None] - values).ravel()
    low = np.searchsorted(totals, rests)
    hits = np.flatnonzero(totals[low % len(totals)] == rests)
    high = np.searchsorted(totals, rests[hits], "right")
    for hit, first, last in zip(hits.tolist(), low[hits].tolist(), high.tolist(), strict=True):
        whole, c = divmod(hit, len(values))
        for pair in order[first:last].tolist():
            if b[pair] < c:
                yield (int(a[pair]), int(b[pair]), c), whole


def _visible(graph: SpliceGraph, hidden: Set[int]) -> tuple[list[Step], list[Step]]:
    """Segments and junctions. A retained intron is a segment here, as it already is where an isoform holds it."""
    steps: dict[str, list[Step]] = {"segment": [], "junction": [], "intron": []}
    for index, (start, end, kind) in enumerate(graph.edges):
        steps[kind].append(Step(start, end, "junction" if kind == "junction" else "segment", index))
    exonic = [step[:2] for step in steps["segment"]]
    own = [i for i in steps["intron"] if containing(exonic, i.start) is None]
    segments, junctions = sorted(steps["segment"] + own), steps["junction"]
    if not hidden:
        return segments, junctions
    kept = [step for step in junctions if step.edge not in hidden]
    spliced_out = [step[:2] for step in steps["intron"] if step.edge in hidden]
    used_starts, used_ends = {step.start for step in kept}, {step.end for step in kept}

    def needed(segment: Step) -> bool:
        return segment.end in used_starts or segment.start in used_ends

    left = [s for s in segments if needed(s) or (s.edge not in hidden and containing(spliced_out, s.start) is None)]
    # Hiding must not open terminals: what only hidden edges led to, or from, goes with them. The catalog's own stay.
    held = {step for step in (*segments, *junctions) if step.edge is not None and graph.edge_isoforms[step.edge]}
    entered, exited = _linked([s for s in segments if s in held], [j for j in junctions if j in held])
    entered |= {segment.start for segment in segments if segment not in held}
    exited |= {segment.end for segment in segments if segment not in held}
    while True:
        now_entered, now_exited = _linked(left, kept)
        stubs = {s for s in left if s.start in entered and s.start not in now_entered and not needed(s)}
        stubs |= {s for s in left if s.end in exited and s.end not in now_exited and not needed(s)}
        if not stubs:
            return left, kept
        left = [segment for segment in left if segment not in stubs]


def _linked(segments: Sequence[Step], junctions: Sequence[Step]) -> tuple[set[int], set[int]]:
    """The positions that something leads to, and those that something leads from."""
    touches = {segment.end for segment in segments} & {segment.start for segment in segments}
    return touches | {step.end for step in junctions}, touches | {step.start for step in junctions}
