"""EventPointer's events: paths whose flows add up to that of a reference path, and the search for them."""

import logging
import random
from collections import Counter, defaultdict
from collections.abc import Sequence, Set
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from lrsplice.graph._sums import threes, twos
from lrsplice.graph.exons import containing
from lrsplice.graph.naming import event_id
from lrsplice.model.graph import Alternative, Event, SpliceGraph
from lrsplice.model.transcript import Interval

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
        events.update(twos(values))
        if 4 < len(values) <= MAX_GROUPS_FOR_THREE:
            events.update(threes(values))
    return sorted(events)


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


def path_events(graph: SpliceGraph, hidden: Set[int] = frozenset(), trust_ends: bool = False) -> list[Event]:
    """Triplets and multipath events. Path 1 has most exonic bases, so its PSI means inclusion.

    Molecules begin and end only where the graph does, unless `trust_ends` takes every isoform to be complete.
    A path that is only a passage between two touching segments has no edges: nothing measures it.
    """
    found = flows(graph, hidden, trust_ends)
    sites = {site for steps in found.groups for step in steps if step.kind == "junction" for site in step[:2]}
    paths = [_Path(steps, found.isoforms_with, sites) for steps in found.groups]
    events = []
    for parts, whole in sums(found):
        chosen = sorted((paths[i] for i in parts), key=lambda path: path.rank)
        # An isoform with a hidden edge can cross from one path to another, and then counts for neither.
        taken = Counter(isoform for path in chosen for isoform in path.isoforms) if hidden else None
        alternatives = tuple(
            Alternative(
                f"path{n}", path.edges, tuple(i for i in path.isoforms if taken[i] == 1) if taken else path.isoforms
            )
            for n, path in enumerate(chosen, 1)
        )
        name = event_id("path", graph, [path.landmarks for path in chosen])
        start, end = min([path.start for path in chosen]), max([path.end for path in chosen])
        type_ = _type([path.steps for path in chosen], graph.strand)
        reference = None
        if paths[whole].edges:
            isoforms = sorted([isoform for own in alternatives for isoform in own.isoforms])
            reference = Alternative("reference", paths[whole].edges, tuple(isoforms))
        events.append(Event(name, graph.gene_id, "path", type_, start, end, alternatives, reference))
    return events


class _Path:
    def __init__(self, steps: list[Step], isoforms_with: dict[Step, set[int]], sites: set[int]) -> None:
        self.steps = steps
        self.start, self.end = steps[0].start, max(step.end for step in steps)
        self.edges = tuple(sorted(step.edge for step in steps if step.edge is not None))
        junctions = [step for step in steps if step.kind == "junction"]
        touches = [step for step in steps if step.kind == "touch" and step.start in sites]
        segments = _joined([step for step in steps if step.kind == "segment"], sites)
        # One junction commits even a truncated isoform to the path; lying somewhere in a segment does not.
        if junctions:
            self.isoforms = tuple(sorted(set().union(*(isoforms_with[step] for step in junctions))))
        else:
            self.isoforms = tuple(sorted(set.intersection(*(isoforms_with[step] for step in steps))))
        self.landmarks = _landmarks(junctions or touches or segments or steps, sites)
        # The outer ends of terminal exons differ between catalogs, and must not decide which path is the first.
        bases = sum(step.end - step.start for step in segments if step.start in sites and step.end in sites)
        self.rank = -bases, -len(junctions) - len(touches) - len(segments), self.landmarks


def _joined(segments: list[Step], sites: set[int]) -> list[Step]:
    """Segments without the cuts that hidden junctions made."""
    joined = segments[:1]
    for segment in segments[1:]:
        if segment.start == joined[-1].end and segment.start not in sites:
            joined[-1] = joined[-1]._replace(end=segment.end)
        else:
            joined.append(segment)
    return joined


def _landmarks(steps: Sequence[Step], sites: set[int]) -> list[Interval]:
    """Coordinates that tell a path from all others, with negative marks in place of the ends of transcripts."""
    marks = []
    for start, end, kind, _ in steps:
        if kind == "left_end":
            marks.append((-2, start))
        elif kind == "right_end":
            marks.append((end, -2))
        elif kind == "segment":  # backwards, so as not to pass for the junction that spans the same bases
            marks.append((end if end in sites else -1, start if start in sites else -1))
        else:
            marks.append((start, end))
    return marks


def _type(paths: list[list[Step]], strand: str) -> str:
    if len(paths) > 2:
        return "multipath"
    minus = strand == "-"
    kinds = {step.kind for path in paths for step in path}
    if ("right_end" if minus else "left_end") in kinds:
        return "alternative_first_exon"
    if kinds & {"left_end", "right_end"}:
        return "alternative_last_exon"
    first, second = paths
    if (first[0].start, first[-1].end) != (second[0].start, second[-1].end) or not _is_one_exon(first):
        return "complex"
    spliced = first[0].kind == "junction", first[-1].kind == "junction"
    if len(second) == 1 and second[0].kind == "junction":
        if spliced[0] == spliced[1]:
            return "cassette_exon" if spliced[0] else "retained_intron"
        return "alternative_3_site" if spliced[0] != minus else "alternative_5_site"
    if all(spliced) and _is_one_exon(second) and second[0].kind == second[-1].kind == "junction":
        return "mutually_exclusive_exons"
    return "complex"


def _is_one_exon(path: list[Step]) -> bool:
    """Whether the path enters one unbroken stretch of exon and leaves it."""
    return (
        len(path) >= 3
        and "segment" not in (path[0].kind, path[-1].kind)
        and all(step.kind != "junction" for step in path[1:-1])
        and all(a.end == b.start and (a.kind == "segment") != (b.kind == "segment") for a, b in pairwise(path))
    )
