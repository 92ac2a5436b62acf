"""Splice graphs, and the events that are views of them."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from lrsplice.model.transcript import Interval, Transcript

EdgeKind = Literal["segment", "junction", "intron"]
EventKind = Literal["lsv", "path", "bunch", "classic", "end"]


class Edge(NamedTuple):
    """A stretch of exon between splice sites, a junction, or a retained intron; the last two span the intron."""

    start: int
    end: int
    kind: EdgeKind


@dataclass(frozen=True, slots=True)
class SpliceGraph:
    """One gene. Edges are sorted; those that only short reads show are in no isoform."""

    gene_id: str
    contig: str
    strand: str
    edges: tuple[Edge, ...]
    isoforms: tuple[Transcript, ...]
    edge_isoforms: tuple[tuple[int, ...], ...]  # the incidence matrix: per edge, the isoforms that contain it

    def is_novel(self, edge: int) -> bool:
        """Whether only short reads show it."""
        return all(self.isoforms[i].is_assembled for i in self.edge_isoforms[edge])


@dataclass(frozen=True, slots=True)
class Alternative:
    """One path through an event. Edges and isoforms are indices into the gene's graph."""

    name: str
    edges: tuple[int, ...]
    isoforms: tuple[int, ...]
    place: Interval | None = field(default=None, compare=False)  # of a TSS or poly(A) site, which has no edges


@dataclass(frozen=True, slots=True)
class Event:
    id: str  # derives from the structure
    gene_id: str
    kind: EventKind
    type: str
    start: int
    end: int
    alternatives: tuple[Alternative, ...]
    reference: Alternative | None = None  # edges whose flow is the sum of the alternatives'
