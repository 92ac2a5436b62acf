"""Isoforms that a catalog lacks, but that short reads show to be a large part of their gene.

An isoform that rises in one condition is often too rare in the long reads to be discovered. Its stand-in then joins
the study's isoforms, marked as assembled, so that a switch can name it. Other platforms do not measure it.
"""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from lrsplice.model.graph import Alternative, Event, SpliceGraph
from lrsplice.model.transcript import ASSEMBLED, Interval, Transcript, structure_id
from lrsplice.store.blocks import Genes, Matrices, Signal
from lrsplice.store.study import MATRICES

LEAST_USE = 0.15  # a junction's reads, over those of the gene's strongest


def is_major(
    stand_in: Transcript, known: Set[Interval], reads: Mapping[Interval, int], accepted: Set[Interval], strongest: int
) -> bool:
    """Whether it has a well-used new junction, and no weak one but its first or last, which few fragments cross."""
    strong = {own for own in stand_in.introns if reads.get(own, 0) >= LEAST_USE * strongest} & (known | accepted)
    return strong.issuperset(stand_in.introns[1:-1]) and not strong <= known


def named(stand_in: Transcript, number: int) -> Transcript:
    """The identifier is a hash of the intron chain, and of the gene, since overlapping ones may share it."""
    gene = stand_in.gene_name or stand_in.name.rpartition("-")[0] or stand_in.gene_id  # it has a sibling's name
    return Transcript(
        structure_id("SRT", f"{stand_in.gene_id} {stand_in.contig}", stand_in.strand, stand_in.introns),
        stand_in.gene_id,
        stand_in.contig,
        stand_in.strand,
        stand_in.exons,
        stand_in.gene_name,
        name=f"{gene}-short{number}",
        attributes=(("category", ASSEMBLED),),
    )


@dataclass(frozen=True)
class WithoutAssembled:
    """The signal of a platform that was measured on the catalog as it was given."""

    signal: Signal
    rows: np.ndarray  # for each isoform of the study, its row in that catalog; -1 for those added, last in their genes

    @property
    def libraries(self) -> pd.DataFrame:
        return self.signal.libraries

    def matrices(self, genes: Genes) -> Matrices:
        rows = self.rows[genes.isoform_rows]
        gene = np.repeat(np.arange(len(genes.graphs)), [len(graph.isoforms) for graph in genes.graphs])
        sizes = np.bincount(gene[rows >= 0], minlength=len(genes.graphs)).tolist()
        graphs = [_graph(graph, size) for graph, size in zip(genes.graphs, sizes, strict=True)]
        events = [[_event(event, size) for event in own] for own, size in zip(genes.events, sizes, strict=True)]
        found = self.signal.matrices(replace(genes, graphs=graphs, events=events, isoform_rows=rows[rows >= 0]))
        for name in [name for name in found if MATRICES[name] == "isoforms"]:
            values, found[name] = found[name], np.full((len(rows), found[name].shape[1]), np.nan)
            found[name][rows >= 0] = values
        return found


def _below(isoforms: Sequence[int], size: int) -> tuple[int, ...]:
    return tuple(number for number in isoforms if number < size)


def _graph(graph: SpliceGraph, size: int) -> SpliceGraph:
    edge_isoforms = tuple(_below(own, size) for own in graph.edge_isoforms)
    return replace(graph, isoforms=graph.isoforms[:size], edge_isoforms=edge_isoforms)


def _event(event: Event, size: int) -> Event:
    def listed(path: Alternative) -> Alternative:
        return path if max(path.isoforms, default=0) < size else replace(path, isoforms=_below(path.isoforms, size))

    reference = event.reference and listed(event.reference)
    return replace(event, alternatives=tuple(map(listed, event.alternatives)), reference=reference)
