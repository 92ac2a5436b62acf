"""EventPointer's events: paths whose flows add up to that of a reference path."""

from collections import Counter
from collections.abc import Sequence, Set
from itertools import pairwise

from lrsplice.graph.flows import Step, flows, sums
from lrsplice.graph.naming import event_id
from lrsplice.model.graph import Alternative, Event, SpliceGraph
from lrsplice.model.transcript import Interval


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
        isoforms = tuple(sorted(isoform for own in alternatives for isoform in own.isoforms))
        name = event_id("path", graph, [path.landmarks for path in chosen])
        start, end = min(path.start for path in chosen), max(path.end for path in chosen)
        type_ = _type([path.steps for path in chosen], graph.strand)
        reference = Alternative("reference", paths[whole].edges, isoforms) if paths[whole].edges else None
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
