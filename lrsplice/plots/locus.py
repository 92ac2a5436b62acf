"""What a sashimi plot's target names: a gene, an isoform, an event or a region."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from lrsplice.io.annotation import read_transcripts
from lrsplice.io.contigs import match_contigs
from lrsplice.io.places import parse_place
from lrsplice.model.coordinates import parse_span, zero_based
from lrsplice.model.graph import Edge
from lrsplice.model.transcript import Transcript
from lrsplice.plots.source import Source, find_gene, gene_labels, of_genes
from lrsplice.plots.switch import switch_row
from lrsplice.runtime.errors import InputError
from lrsplice.store.study import Block

MOST_GENES = 200


@dataclass(frozen=True)
class PlotTarget:
    title: str
    contig: str
    start: int
    end: int
    strand: str
    gene: str | None = None  # otherwise, whatever lies there is drawn
    row: dict[str, Any] = field(default_factory=dict)  # the event's, or the gene's switch; without empty cells
    is_event: bool = False


def find_locus(source: Source, target: str | None) -> PlotTarget:
    """The default is the result's best event."""
    if target is None and (not source.result or source.table.empty):
        raise InputError(f"Name a gene, an isoform, an event or a region of {source.name} to draw.")
    rows = pd.DataFrame()
    if source.result:
        table = source.table.sort_values("changing", ascending=False, kind="stable")
        if len(rows := table if target is None else table[table["event_id"] == target]):
            return _of_row(source, rows)
        rows = table[of_genes(table, [target or ""])]
    target = (target or "").strip()
    if source.has_study:
        gene = find_gene(source.study.genes, target)
        if gene and not (gene.startswith("bunch_") and not source.study.genes.at[gene, "isoforms"]):
            return _of_gene(source, gene)
        names = source.study.isoform_names
        target = next(iter(names.index[names.str.casefold() == target.casefold()]), target)
        for name, key in ("events", "event_id"), ("isoforms", "transcript_id"):
            listed = source.study.reader(name).table().select([key, "gene_id", "contig", "start", "end", "strand"])
            if len(found := (own := listed.to_pandas())[own[key] == target]):
                if name == "isoforms":
                    return _of_gene(source, found["gene_id"].iloc[0])
                return _of_row(source, found)
    if len(rows):
        return _of_row(source, rows)
    if not (region := parse_place(target)):
        raise InputError(
            f"{source.name} has no gene, isoform or event {target}. Give one, or a region such as chr1:1000-2000."
        )
    name, (start, end), strand = region.contig, sorted((region.first, region.last)), region.strand
    known = (source.study.genes if source.has_study else source.table)["contig"].unique()
    contig = match_contigs([name], known, f"The region {target}", source.name)[name]
    return PlotTarget(f"{contig}:{start:,}-{end:,}", contig, max(zero_based(start), 0), max(end, 1), strand)


def locus_blocks(source: Source, locus: PlotTarget) -> list[Block]:
    """The study's genes there, one in each block."""
    if not source.has_study:
        return []
    genes = source.study.genes
    if locus.gene in genes.index and genes.at[locus.gene, "isoforms"]:
        return [source.study.gene(locus.gene or "", platform=source.platform)]
    near = (genes["contig"] == locus.contig) & (genes["start"] <= locus.end) & (genes["end"] > locus.start)
    near &= genes["strand"].isin([locus.strand, "."]) | (locus.strand == ".")
    if near.sum() > MOST_GENES:
        raise InputError(f"{locus.title} holds {near.sum():,} genes or bunches; the limit is {MOST_GENES}. Narrow it.")
    return [source.study.gene(gene, platform=source.platform) for gene in genes.index[near]]


def catalog_isoforms(path: Path, locus: PlotTarget) -> list[Transcript]:
    """Those of the locus's gene if the catalog has it, or else all that lie there."""
    transcripts = read_transcripts(path)
    contig = match_contigs([locus.contig], dict.fromkeys(t.contig for t in transcripts).keys(), locus.title, path)
    near = [t for t in transcripts if t.contig == contig[locus.contig] and t.start < locus.end and locus.start < t.end]
    own = [t for t in near if t.gene_id == locus.gene] or [t for t in near if locus.strand in (t.strand, ".")]
    return [replace(t, contig=locus.contig) for t in own]


def event_edges(source: Source, locus: PlotTarget, blocks: list[Block]) -> pd.DataFrame:
    """The junctions and retained introns of the locus's event: `edge`, and what the tables say of its alternative."""
    if not locus.is_event:
        return pd.DataFrame({"edge": []})
    event, listed = locus.row["event_id"], source.part("alternatives")
    own = pd.DataFrame({"alternative": []}, dtype=str) if listed is None else listed[listed["event_id"] == event]
    if "junctions" in own:  # imported
        edges = [imported_edges(row.junctions, row.start, row.end) for row in own.itertuples()]
        return own.assign(edge=edges).explode("edge")
    found = [] if locus.row.get("event_type") != "intron" else [("", Edge(locus.start, locus.end, "junction"))]
    for block in blocks:
        (graph,), alternatives = block.graphs(), block.alternatives
        for alternative in alternatives[alternatives["event_id"] == event].itertuples():
            found += [
                (alternative.alternative, graph.edges[i]) for i in alternative.edges if graph.edges[i].kind != "segment"
            ]
    return pd.DataFrame(found, columns=["alternative", "edge"]).merge(own, "left", "alternative")


def imported_edges(junctions: object, start: int, end: int) -> list[Edge]:
    """An imported alternative lists its junctions, and has none if it is a retained intron."""
    if not isinstance(junctions, str):
        return [Edge(zero_based(start), end, "intron")]
    return [Edge(*parse_span(span), "junction") for span in re.findall(r"\d+-\d+", junctions)]


def _of_row(source: Source, rows: pd.DataFrame) -> PlotTarget:
    row = rows.iloc[0].dropna().to_dict()
    if row.get("event_type") == "isoform":
        return _of_gene(source, row["gene_id"])
    if "start" not in row:
        raise InputError(f"{source.name} does not say where {row['event_id']} lies. Choose an event that was tested.")
    gene, name = row.get("gene_id"), gene_labels(rows.head(1)).iloc[0]
    if source.has_study and gene in source.study.genes.index:
        name = source.study.genes.at[gene, "gene_name"] or name
    place = row["contig"], zero_based(int(row["start"])), int(row["end"]), row["strand"]
    return PlotTarget(f"{name}, {row['event_id']}", *place, gene, row, True)


def _of_gene(source: Source, gene: str) -> PlotTarget:
    own, row = source.study.genes.loc[gene], switch_row(source, gene) if source.result else {}
    return PlotTarget(
        own["gene_name"] or gene, own["contig"], zero_based(own["start"]), own["end"], own["strand"], gene, row
    )
