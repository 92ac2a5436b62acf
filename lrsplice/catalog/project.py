"""The `project` step: a catalog's splicing events, with the isoforms on each alternative."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from lrsplice.graph.build import build_graph
from lrsplice.graph.events import KINDS, find_events
from lrsplice.graph.tables import distinct_ids, event_tables
from lrsplice.io.annotation import read_transcripts
from lrsplice.io.tables import write_table
from lrsplice.io.tracks import DrawnPath, sorted_paths, write_indexed_gtf
from lrsplice.model.coordinates import one_based, span_text
from lrsplice.model.graph import Alternative, Edge, Event, EventKind, SpliceGraph
from lrsplice.model.transcript import Interval, Transcript, by_gene, merge_intervals
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.messages import contents_repr
from lrsplice.runtime.options import checked
from lrsplice.runtime.output import staged_folder, writes
from lrsplice.runtime.progress import track
from lrsplice.store import catalog_file

BATCH_ISOFORMS = 2000
COLOURS = {"path1": "#D55E00", "path2": "#0072B2", "path3": "#009E73", "reference": "#B0B0B0"}
OTHER_COLOUR = "#CC79A7"
LETTERS = {"segment": "E", "junction": "J", "intron": "IR"}
EDGE_COLUMNS = "gene_id contig start end strand kind isoforms".split()

Genes = list[tuple[SpliceGraph, list[Event]]]


class Projection(NamedTuple):
    """The tables that `project` writes, each to the file of its name."""

    events: pd.DataFrame
    alternatives: pd.DataFrame
    edges: pd.DataFrame

    def __repr__(self) -> str:
        return contents_repr(self)


@checked()
@writes("project", "isoforms", "events.tsv alternatives.tsv edges.tsv")
def project(
    isoforms: Path | str,
    out: Path | str,
    *,
    events: Collection[EventKind] = KINDS,
    trust_ends: bool = False,
    threads: int = 1,
) -> Projection:
    """List the events of a GTF, GFF3 or BED12 file, or of a discovery, in the folder `out`, and return the tables.

    `events` chooses among "lsv", "path", "bunch", "classic" and "end". With `trust_ends`, paths may begin and end
    wherever an isoform does, which is right only if no isoform is truncated.
    """
    if not events or not set(events) <= set(KINDS):
        raise InputError(f"Cannot list events of the kind {', '.join(events)!r}. Choose from: {', '.join(KINDS)}.")
    transcripts = read_transcripts(catalog_file(isoforms))
    batches = list(_batches(transcripts))
    results = Executor(threads).map(partial(_project_batch, tuple(events), trust_ends), batches)
    parts: list[Projection] = []

    def tracks() -> Iterator[bytes]:
        for part, paths in track(results, "Finding events", len(batches)):
            parts.append(part)
            yield paths

    with staged_folder(Path(out)) as folder:
        write_indexed_gtf(folder / "paths.gtf.gz", tracks(), "paths", max(t.end for t in transcripts))
        projection = Projection(*(pd.concat(tables, ignore_index=True) for tables in zip(*parts, strict=True)))
        for name, table in projection._asdict().items():
            write_table(table, folder / f"{name}.tsv")
    return projection


def _batches(transcripts: Sequence[Transcript]) -> Iterator[list[list[Transcript]]]:
    """Runs of genes that overlap no gene of another run, and so share no event with one."""
    batch: list[list[Transcript]] = []
    size, reach = 0, ("", 0)
    for gene in by_gene(transcripts).values():
        if size >= BATCH_ISOFORMS and (gene[0].contig, gene[0].start) > reach:
            yield batch
            batch, size = [], 0
        batch.append(gene)
        size, reach = size + len(gene), max(reach, (gene[0].contig, max(t.end for t in gene)))
    yield batch


def _project_batch(kinds: Collection[str], trust_ends: bool, batch: list[list[Transcript]]) -> tuple[Projection, bytes]:
    genes = [(graph, find_events(graph, kinds, trust_ends=trust_ends)) for graph in map(build_graph, batch)]
    events, alternatives = distinct_ids(*event_tables(genes), Counter())
    names, references, edges = [], [], []
    for graph, found in genes:
        labels = [f"{LETTERS[kind]}:{span_text(start, end)}" for start, end, kind in graph.edges]
        names += [next((t.gene_name for t in graph.isoforms if t.gene_name), None)] * len(found)
        references += [_spelt(labels, event.reference) for event in found]
        edges += [_spelt(labels, choice) for event in found for choice in event.alternatives]
    text = pa.string()
    shown = events.drop_columns("reference_edges").append_column("reference", pa.array(references, text))
    tables = Projection(
        shown.add_column(2, "gene_name", pa.array(names, text)).to_pandas(),
        alternatives.drop_columns(["edges", "holders"]).append_column("edges", pa.array(edges, text)).to_pandas(),
        pd.DataFrame([row for graph, _ in genes for row in _edge_rows(graph)], columns=EDGE_COLUMNS),
    )
    return tables, sorted_paths(_drawn_paths(genes, iter(events["event_id"].to_pylist())))


def _spelt(labels: list[str], choice: Alternative | None) -> str | None:
    return ",".join([labels[i] for i in choice.edges]) if choice and choice.edges else None


def _edge_rows(graph: SpliceGraph) -> Iterator[tuple]:
    names = [isoform.id for isoform in graph.isoforms]
    for (start, end, kind), containing in zip(graph.edges, graph.edge_isoforms, strict=True):
        isoforms = ",".join([names[i] for i in containing])
        yield graph.gene_id, graph.contig, one_based(start), end, graph.strand, kind, isoforms


def _drawn_paths(genes: Genes, ids: Iterator[str]) -> Iterator[DrawnPath]:
    for graph, found in genes:
        pieces_of = cache(partial(path_pieces, graph))  # one path serves many events
        for event, name in zip(found, ids, strict=False):
            for choice in (*event.alternatives, event.reference) if event.kind == "path" else ():
                if choice:
                    pieces, colour = pieces_of(choice.edges), COLOURS.get(choice.name, OTHER_COLOUR)
                    for number, exons in enumerate(pieces, 1):
                        label = f"{choice.name}_{number}" if len(pieces) > 1 else choice.name
                        yield DrawnPath(graph.contig, graph.strand, tuple(exons), name, event.type, label, colour)


def path_pieces(graph: SpliceGraph, edges: Sequence[int]) -> list[list[Interval]]:
    """The exons of each connected piece of a path. A junction at a piece's end has an exon of one base.

    Edges that do not adjoin are drawn apart, since a line between them would look like a junction.
    """
    runs: list[list[Edge]] = []
    for edge in (graph.edges[i] for i in edges):
        if not runs or runs[-1][-1].end != edge.start:
            runs.append([])
        runs[-1].append(edge)
    return [merge_intervals(exon for edge in run for exon in _exons(edge)) for run in runs]


def _exons(edge: Edge) -> list[Interval]:
    start, end, kind = edge
    return [(start - 1, start), (end, end + 1)] if kind == "junction" else [(start, end)]
