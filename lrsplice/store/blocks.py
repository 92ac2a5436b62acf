"""Consecutive genes with their events: what every platform's signal is asked about."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_array

from lrsplice.graph.tables import event_tables, table_of
from lrsplice.model.coordinates import one_based
from lrsplice.model.graph import Alternative, Event, SpliceGraph
from lrsplice.model.runs import run_sums

Matrices = dict[str, np.ndarray]  # named as in study.MATRICES

_TEXT, _COUNT, _POSITION = pa.string(), pa.int32(), pa.int64()
_PLACE = {"contig": _TEXT, "start": _POSITION, "end": _POSITION, "strand": _TEXT}
_SIZES = dict.fromkeys(("edges", "isoforms", "events", "alternatives"), _COUNT)
GENES = pa.schema({"gene_id": _TEXT, "gene_name": _TEXT} | _PLACE | _SIZES)
EDGES = pa.schema(
    {"gene_id": _TEXT}
    | _PLACE
    | {"kind": _TEXT, "novel": pa.bool_(), "hidden": pa.bool_(), "holders": pa.list_(_COUNT)}
)
ISOFORMS = pa.schema(
    {"transcript_id": _TEXT, "gene_id": _TEXT}
    | _PLACE
    | {"length": _POSITION, "exon_starts": pa.list_(_POSITION), "exon_ends": pa.list_(_POSITION)}
    | {"cds_start": _POSITION, "cds_end": _POSITION, "twins": _TEXT, "identifiable": pa.bool_()}
    | {"name": _TEXT, "category": _TEXT}
)


class Signal(Protocol):
    """One platform's measurements. It is sent to workers, so it keeps what is large in a DiskMatrix."""

    @property
    def libraries(self) -> pd.DataFrame:
        """Indexed by sample, in the order of the columns: library_size, and anything else worth keeping."""

    def matrices(self, genes: "Genes") -> Matrices:
        """Those of study.MATRICES that the platform measures: always the same ones, psi and psi_sd among them."""


@dataclass(frozen=True)
class Genes:
    """Rows of edges, isoforms, events and alternatives run on from gene to gene."""

    graphs: Sequence[SpliceGraph]
    events: Sequence[Sequence[Event]]
    hidden: Sequence[frozenset[int]]
    edge_rows: np.ndarray  # among all the edges of the study
    isoform_rows: np.ndarray

    @cached_property
    def all_events(self) -> list[Event]:
        return [event for events in self.events for event in events]

    @cached_property
    def offsets(self) -> np.ndarray:
        """Event i has the alternatives offsets[i]:offsets[i + 1]."""
        return np.cumsum([0, *(len(event.alternatives) for event in self.all_events)])

    @cached_property
    def kinds(self) -> np.ndarray:
        """Per alternative."""
        return np.repeat(np.array([event.kind for event in self.all_events], str), np.diff(self.offsets))

    @property
    def alternatives(self) -> list[list[Alternative]]:
        return [[path for event in events for path in event.alternatives] for events in self.events]

    @property
    def references(self) -> list[list[Alternative]]:
        return [[event.reference or Alternative("", (), ()) for event in events] for events in self.events]

    def edges_of(self, paths: Iterable[Iterable[Alternative]]) -> csr_array:
        """Given `alternatives` or `references`, a matrix of them by edges."""
        return _incidence(([path.edges for path in own] for own in paths), [len(graph.edges) for graph in self.graphs])

    def isoforms_of(self, paths: Iterable[Iterable[Alternative]]) -> csr_array:
        return _incidence(([path.isoforms for path in own] for own in paths), [len(g.isoforms) for g in self.graphs])

    def edge_isoforms(self) -> csr_array:
        """Edges by isoforms."""
        return _incidence(
            (graph.edge_isoforms for graph in self.graphs), [len(graph.isoforms) for graph in self.graphs]
        )

    def tables(self, indistinguishable: Sequence[str], identifiable: Sequence[bool | None]) -> dict[str, pa.Table]:
        """The study's tables. The arguments are per isoform."""
        genes, edges, isoforms, flags = [], [], [], zip(indistinguishable, identifiable, strict=True)
        for graph, events, hidden in zip(self.graphs, self.events, self.hidden, strict=True):
            gene, contig, strand = graph.gene_id, graph.contig, graph.strand
            spans = [edge[:2] for edge in graph.edges] + [(t.start, t.end) for t in graph.isoforms]
            name = next((t.gene_name for t in graph.isoforms if t.gene_name), "")
            sizes = len(graph.edges), len(graph.isoforms), len(events), sum(len(e.alternatives) for e in events)
            genes.append((gene, name, contig, one_based(min(spans)[0]), max(end for _, end in spans), strand, *sizes))
            for i, ((start, end, kind), members) in enumerate(zip(graph.edges, graph.edge_isoforms, strict=True)):
                edges.append(
                    (gene, contig, one_based(start), end, strand, kind, graph.is_novel(i), i in hidden, members)
                )
            for t in graph.isoforms:
                exons = [one_based(start) for start, _ in t.exons], [end for _, end in t.exons]
                cds = (one_based(t.cds[0]), t.cds[1]) if t.cds else (None, None)
                place = contig, one_based(t.start), t.end, strand
                isoforms.append((t.id, gene, *place, t.length, *exons, *cds, *next(flags), t.name, t.category))
        events_table, alternatives_table = event_tables(zip(self.graphs, self.events, strict=True))
        return {
            "events": events_table,
            "alternatives": alternatives_table,
            "genes": table_of(genes, GENES),
            "edges": table_of(edges, EDGES),
            "isoforms": table_of(isoforms, ISOFORMS),
        }


def _incidence(genes: Iterable[Iterable[Sequence[int]]], widths: Sequence[int]) -> csr_array:
    columns: list[int] = []
    bounds, origin = [0], 0
    for rows, width in zip(genes, widths, strict=True):
        for row in rows:
            columns += [origin + i for i in row]
            bounds.append(len(columns))
        origin += width
    return csr_array((np.ones(len(columns)), np.array(columns, int), bounds), shape=(len(bounds) - 1, origin))


def event_totals(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """For each alternative, the sum over its event's measured alternatives."""
    return np.repeat(run_sums(np.where(np.isnan(values), 0, values), offsets), np.diff(offsets), axis=0)
