"""What one sample's outlier is: the junction or isoform that it gains, the one that it loses, and the protein."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lrsplice.differential.job import Job
from lrsplice.differential.switches import UNKNOWN, Proteins, protein_columns
from lrsplice.model.coordinates import span_text
from lrsplice.model.graph import Edge, SpliceGraph
from lrsplice.model.transcript import Transcript, exons_of, shared_bases
from lrsplice.quantify.short.unlisted import stand_ins
from lrsplice.store.study import Block

ADDED = (
    "gene_id event_id event_type contig start end strand gene_name alternative novel isoforms_up isoforms_down "
    "aberrant_exons orf_effect nmd protein_length_down protein_length_up domains_lost domains_gained"
).split()


def explained(job: Job, hits: pd.DataFrame, proteins: Proteins | None) -> pd.DataFrame:
    """`hits` numbers each row's `gene` in the study, its `sample` in the design and its `row` in the gene."""
    added: dict[int, dict[str, Any]] = {}
    for block in job.study.batches(job.kind, job.platform):
        own = hits[hits["gene"].between(block.start, block.stop - 1)]
        if len(own):
            genes = _Genes(job, block, proteins)
            added |= {hit.Index: genes.explain(hit) for hit in own.itertuples()}
    table = pd.DataFrame([added[number] for number in hits.index], columns=ADDED).replace("", None)
    table = table.astype({"protein_length_down": "Int64", "protein_length_up": "Int64"})
    return pd.concat([hits.drop(columns=["gene", "row"]), table], axis=1)


class _Genes:
    def __init__(self, job: Job, block: Block, proteins: Proteins | None) -> None:
        self.block, self.proteins, self.of_isoforms = block, proteins, job.kind == "isoform"
        self.graphs = block.graphs()
        self.shares, self.edge_reads = job.matrix(block, "isoform_share"), job.matrix(block, "edge_counts")
        self.isoform_offsets, self.edge_offsets = block.gene_offsets("isoforms"), block.gene_offsets("edges")
        if not self.of_isoforms:
            self.events = block.events.set_index("event_id", drop=False)
            self.siblings = block.alternatives.groupby("event_id").indices
            self.first_rows = block.genes.index.get_indexer(block.alternatives["gene_id"]).searchsorted(
                np.arange(len(self.graphs))
            )

    def explain(self, hit: Any) -> dict[str, Any]:
        gene = hit.gene - self.block.start
        graph = self.graphs[gene]
        shares = np.ma.masked_invalid(self.shares[self.isoform_offsets[gene] : self.isoform_offsets[gene + 1]])
        usual = np.ma.median(shares, axis=1).filled(0) if len(shares) else np.zeros(0)
        change = (shares[:, hit.sample] - usual).filled(0)
        edge, rivals = None, list(range(len(graph.isoforms)))
        if self.of_isoforms:
            row = self.block.isoforms.iloc[self.isoform_offsets[gene] + hit.row]
            name, containing = row["transcript_id"], [hit.row]
            cells = {"event_id": name, "event_type": "isoform", "alternative": name}
        else:
            alternative = self.block.alternatives.iloc[self.first_rows[gene] + hit.row]
            row, containing = self.events.loc[alternative["event_id"]], alternative["holders"].tolist()
            cells = {"event_id": row["event_id"], "event_type": row["event_type"]}
            siblings = self.block.alternatives["holders"].to_numpy()[self.siblings[row["event_id"]]]
            rivals = sorted({i for own in siblings for i in own.tolist()}) or rivals
            cells["alternative"], edge = alternative["alternative"], graph.edges[alternative["edges"][0]]
        cells |= {name: row[name] for name in ("gene_id", "contig", "start", "end", "strand")}
        cells["gene_name"] = self.block.genes["gene_name"].iloc[gene]
        if not graph.isoforms:
            return cells
        cells["novel"] = not containing
        others = [i for i in rivals if i not in containing]
        rising, falling = (containing, others) if hit.delta_psi > 0 else (others, containing)
        up = graph.isoforms[max(rising, key=change.__getitem__)] if rising else None
        down = graph.isoforms[min(falling, key=lambda i: change[i] - usual[i])] if falling else None
        cells |= {"isoforms_up": up and up.id, "isoforms_down": down and down.id}
        if edge and down and not up:
            reads = self.edge_reads[self.edge_offsets[gene] : self.edge_offsets[gene + 1], hit.sample]
            if up := _with_edge(down, edge, graph, np.nan_to_num(reads)):
                cells["aberrant_exons"] = ",".join(span_text(*exon) for exon in up.exons)
        if not (up and down and self.proteins):
            return cells | {"orf_effect": UNKNOWN, "nmd": UNKNOWN}
        cells |= protein_columns(graph, down, up, self.proteins)
        if cells["orf_effect"] == UNKNOWN and not up.id:
            cells["orf_effect"] = _frame_effect(down, up)
        return cells


def _with_edge(host: Transcript, edge: Edge, graph: SpliceGraph, reads: np.ndarray) -> Transcript | None:
    """The usual isoform as it would be with an edge that no isoform has. None if the edge does not fit into it."""
    if edge.kind == "intron":
        chain = tuple(intron for intron in host.introns if not intron[0] <= edge.start < intron[1])
        if chain == host.introns:
            return None
        return replace(host, id="", exons=exons_of(host.start, chain, host.end), cds=None)
    # The sample's other novel junctions come along, since a cryptic exon takes two.
    seen = dict.fromkeys(host.introns, int(reads[graph.edges.index(edge)]))
    for other, isoforms, count in zip(graph.edges, graph.edge_isoforms, reads.tolist(), strict=True):
        if other.kind == "junction" and not isoforms and count:
            seen[other.start, other.end] = int(count)
    return next((own for own in stand_ins([host], seen) if (edge.start, edge.end) in own.introns), None)


def _frame_effect(usual: Transcript, aberrant: Transcript) -> str:
    """What lengths alone tell, where there is no genome to translate. Added bases may still hold a stop codon."""
    if not usual.cds:
        return UNKNOWN
    low, high = usual.cds
    if shared_bases(aberrant.exons, [(low, low + 1), (high - 1, high)]) < 2:
        return "start or stop codon lost"
    gained = shared_bases(aberrant.exons, [usual.cds]) - shared_bases(usual.exons, [usual.cds])
    return "frameshift" if gained % 3 else "in-frame change" if gained else "same protein"
