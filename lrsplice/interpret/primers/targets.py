"""What an assay is to tell apart: the isoforms on each path, with a model where the catalog has none."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from lrsplice.graph.exons import NEAR, containing, without
from lrsplice.model.graph import Event, SpliceGraph
from lrsplice.model.transcript import Interval, Junction, Transcript, merge_intervals
from lrsplice.runtime.errors import InputError

ASSUMED_EXON = 60  # bases beside a splice site that lies far from any exon; nine in ten exons are longer
MODEL = "model:"


@dataclass(frozen=True)
class Target:
    """Each path's isoforms, the most typical first. `start` and `end` enclose where the paths differ."""

    name: str
    gene_id: str
    start: int
    end: int
    paths: dict[str, list[Transcript]]
    others: list[Transcript]  # of the gene, on no path


def event_target(graph: SpliceGraph, event: Event) -> Target:
    if event.kind == "end":
        raise InputError(
            f"{event.id} is a choice of TSS or poly(A) site, which no junction shows. Choose a splicing event."
        )
    edges = [graph.edges[i] for path in event.alternatives for i in path.edges]
    start, end = min(edge.start for edge in edges), max(edge.end for edge in edges)
    ranked, paths = _typical_first(graph.isoforms, start, end), {}
    for path in event.alternatives:
        containing, own = {graph.isoforms[i].id for i in path.isoforms}, [graph.edges[i] for i in path.edges]
        paths[path.name] = [t for t in ranked if t.id in containing]
        if not containing:
            junctions = [edge[:2] for edge in own if edge.kind == "junction"]
            exonic = [edge[:2] for edge in own if edge.kind != "junction"]
            sites = {site for junction in junctions for site in junction}
            exonic += [
                (a, b)
                for a, b, kind in graph.edges
                if kind == "segment" and b - a > 1 and (a in sites or b in sites) and _outside((a, b), junctions)
            ]
            base = ranked[0] if ranked else Transcript("", graph.gene_id, graph.contig, graph.strand, ())
            paths[path.name] = [_model(base, path.name, junctions, exonic)]
    return _target(event.id, graph.gene_id, start, end, paths, ranked)


def junction_target(name: str, junction: Junction, gene: Sequence[Transcript]) -> Target:
    """The junction against the gene's isoforms that pass over its place in another way. The gene may be empty."""
    contig, start, end, strand = junction
    ranked = _typical_first(gene, start, end)
    base = ranked[0] if ranked else Transcript("", "", contig, strand, ())
    containing = [t for t in ranked if (start, end) in t.introns]
    known = [(start, end)], [e for t in ranked for e in t.exons if e[1] == start or e[0] == end]
    paths = {"junction": containing or [_model(base, "junction", *known)]}
    if rivals := [t for t in ranked if t not in containing and t.start < end and start < t.end]:
        paths["other"] = rivals
    return _target(name, base.gene_id, start, end, paths, ranked)


def _target(
    name: str, gene: str, start: int, end: int, paths: dict[str, list[Transcript]], isoforms: list[Transcript]
) -> Target:
    taken = {t.id for own in paths.values() for t in own}
    return Target(name, gene, start, end, paths, [t for t in isoforms if t.id not in taken])


def _typical_first(isoforms: Sequence[Transcript], start: int, end: int) -> list[Transcript]:
    """Those that reach past both ends first, and among them those whose introns most others share."""
    uses = Counter(intron for t in isoforms for intron in t.introns)

    def rank(t: Transcript) -> tuple:
        return -(t.start < start) - (t.end > end), -sum(2 * uses[i] - len(isoforms) for i in t.introns), -t.length, t.id

    return sorted(isoforms, key=rank)


def _outside(span: Interval, junctions: list[Interval]) -> bool:
    return all(span[1] <= start or end <= span[0] for start, end in junctions)


def _model(base: Transcript, path: str, junctions: list[Interval], exonic: list[Interval]) -> Transcript:
    """An isoform, altered to hold these junctions and stretches of exon."""
    exons = merge_intervals([*base.exons, *exonic])
    for start, end in junctions:
        if containing(exons, start - 1) is None:
            near = [b for _, b in exons if 0 < start - b <= NEAR]
            exons = merge_intervals([*exons, (max(near, default=max(0, start - ASSUMED_EXON)), start)])
        if containing(exons, end) is None:
            near = [a for a, _ in exons if 0 < a - end <= NEAR]
            exons = merge_intervals([*exons, (end, min(near, default=end + ASSUMED_EXON))])
    spliced = without(merge_intervals([*exons, *junctions]), junctions)
    return replace(base, id=MODEL + path, exons=tuple(spliced), cds=None)
