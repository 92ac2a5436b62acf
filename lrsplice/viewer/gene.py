"""What the gene page draws. Coordinates are 0-based and half-open; edges and isoforms are referred to by number."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from lrsplice.graph.exons import exon_nodes
from lrsplice.model.coordinates import zero_based
from lrsplice.model.graph import Edge, SpliceGraph
from lrsplice.plots.locus import imported_edges
from lrsplice.plots.source import Source
from lrsplice.plots.switch import with_orfs
from lrsplice.runtime.errors import InputError
from lrsplice.store.results import judged
from lrsplice.viewer.folder import Folder
from lrsplice.viewer.measured import ViewedGene

Record = dict[str, Any]
_CALL = """p_value q_value probability_changing changing status alternative contrast isoforms_up isoforms_down note
delta_psi_low delta_psi_high depends_on_correction uncorrected_delta_psi""".split()
_OUTLIER_CALL = "sample psi expected_psi reads total_reads expected_false_genes".split()


def listed(values: np.ndarray, decimals: int = 4) -> list:
    """For JSON, which has no NaN."""
    return np.where(np.isfinite(values), np.round(values, decimals), None).tolist()  # type: ignore[call-overload]


def records(table: pd.DataFrame) -> list[Record]:
    table = table.replace([np.inf, -np.inf], np.nan).astype(object)
    return table.where(table.notna(), None).to_dict("records")


def summarised(values: np.ndarray, columns: list[np.ndarray], average: Callable) -> np.ndarray:
    """Rows × groups. NaN where a group has no value."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.array([average(values[:, own], axis=1) for own in columns]).reshape(len(columns), len(values)).T


def members(groups: pd.Series, samples: list[str]) -> list[np.ndarray]:
    """Each group's columns among `samples`."""
    codes = groups.cat.codes.reindex(samples).to_numpy()
    return [np.flatnonzero(codes == code) for code in range(len(groups.cat.categories))]


def tracks(gene: ViewedGene, groups: pd.Series, singles: list[str], conditions: pd.Series | None) -> list[Record]:
    """Each group's, and then each single sample's, median reads per edge and isoform, and mean share per isoform.

    Where every sample is a group of its own, `conditions` says which of them are replicates.
    """
    alone = {name for name, group in groups.items() if name == group}
    singles = [name for name in dict.fromkeys(singles) if name in gene.samples and name not in alone]
    condition = {} if conditions is None else conditions.dropna().astype(str).to_dict()
    columns = members(groups, gene.samples) + [np.array([gene.samples.index(name)]) for name in singles]
    reads = summarised(gene.matrix("edge_counts"), columns, np.nanmedian).T
    usage = summarised(gene.matrix("isoform_share"), columns, np.nanmean).T
    counts = summarised(gene.matrix("isoform_counts"), columns, np.nanmedian).T
    names = [*map(str, groups.cat.categories), *singles]
    return [
        {
            "name": name,
            "size": len(columns[i]),
            "added": i >= len(groups.cat.categories),
            "reads": listed(reads[i], 1),
            "usage": listed(usage[i]),
            "isoform_reads": listed(counts[i], 1),
            "condition": condition.get(name),
        }
        for i, name in enumerate(names)
    ]


def structure(folder: Folder, gene: ViewedGene, result: Source | None, samples: list[str]) -> Record:
    graph, about = gene.graph, folder.genes.loc[gene.graph.gene_id]
    novel, calls = folder.evidence.novel_edges(graph), gene_calls(result, graph.gene_id, samples)
    edges, isoforms = _edges(folder, graph, novel), _isoforms(folder, graph)
    events = [
        {
            "id": event.id,
            "kind": event.kind,
            "type": event.type,
            "start": event.start,
            "end": event.end,
            "alternatives": [{"name": w.name, "edges": w.edges, "isoforms": w.isoforms} for w in event.alternatives],
        }
        for event in gene.events
    ]
    if result and (result.imported or result.kind == "intron"):
        own = _own_events(result, graph, edges)
        events = own + [event for event in events if event["id"] not in calls]
    for record in (*events, *isoforms):
        record["call"] = calls.get(record["id"])
    return {
        "id": graph.gene_id,
        "name": about["gene_name"] or _imported_name(result, graph.gene_id),
        "contig": graph.contig,
        "start": min([zero_based(int(about["start"])), *(edge["start"] for edge in edges)]),
        "end": max([int(about["end"]), *(edge["end"] for edge in edges)]),
        "strand": graph.strand,
        "exons": exon_nodes(graph),
        "edges": edges,
        "isoforms": isoforms,
        "events": events,
        "switch": _sentence(result, graph.gene_id),
    }


def _imported_name(result: Source | None, gene_id: str) -> str:
    if not result or not result.imported or "gene_name" not in result.table:
        return ""
    return ", ".join(result.table["gene_name"][result.table["page"] == gene_id].dropna().unique()[:3])


def _sentence(result: Source | None, gene_id: str) -> str | None:
    switches = result.part("switches") if result else None
    if switches is None or "sentence" not in switches:
        return None
    return next(iter(switches["sentence"][switches["gene_id"] == gene_id].dropna()), None)


def gene_calls(result: Source | None, gene_id: str, samples: Sequence[str] = ()) -> dict[str, Record]:
    """What a result says of a gene's events or isoforms. Of an event's outliers, one of `samples` or the clearest."""
    if not result:
        return {}
    rows, columns = result.table[result.table["page"] == gene_id], _CALL
    if "sample" in rows:
        rows, columns = pd.concat([rows[rows["sample"].isin(samples)], rows]), _CALL + _OUTLIER_CALL
    rows = rows.drop_duplicates("event_id")
    table = rows[rows.columns.intersection(columns)].assign(effect=rows[result.effect], judged=judged(rows))
    table["rank"] = rows.index
    return dict(zip(rows["event_id"], records(table), strict=True))


def _edges(folder: Folder, graph: SpliceGraph, novel: np.ndarray) -> list[Record]:
    """`long`, `realigned` and `short` are the reads that show an edge, in all samples, or None if that is unknown.

    `estimated` are the long reads of the isoforms that have it.
    """
    evidence = folder.evidence
    estimated, short = evidence.isoform_reads(graph), _total_reads(folder, graph, "short")
    if estimated is None:
        estimated = _total_reads(folder, graph, "long")
    if short is None and (validated := evidence.validated(graph, "reads")) is not None:
        short = validated.to_numpy(float, na_value=np.nan)
    table = pd.DataFrame(graph.edges, columns=["start", "end", "kind"]).assign(
        holders=graph.edge_isoforms,
        novel=novel,
        long=evidence.long_reads(graph, "aligned_reads"),
        realigned=evidence.long_reads(graph, "preferring"),
        estimated=estimated,
        short=short,
        verdict=evidence.validated(graph, "verdict"),
    )
    return records(table)


def _total_reads(folder: Folder, graph: SpliceGraph, platform: str) -> np.ndarray | None:
    if not folder.study or platform not in folder.study.platforms:
        return None
    counts = folder.study.gene(graph.gene_id, platform=platform).matrix("edge_counts")
    return np.where(np.isnan(counts).all(axis=1), np.nan, np.nansum(counts, axis=1))


def _isoforms(folder: Folder, graph: SpliceGraph) -> list[Record]:
    isoforms, names, evidence = list(graph.isoforms), [own.id for own in graph.isoforms], folder.evidence
    with suppress(InputError):  # the genome lacks this contig
        isoforms = with_orfs(isoforms, folder.genome)
    assembled = [isoform.is_assembled for isoform in isoforms]
    novel = evidence.novel_isoforms(names, assembled, lambda: isoforms)
    table = evidence.discovered.reindex(names).assign(id=names, novel=novel, assembled=assembled)
    return [
        row | {"name": t.label, "exons": t.exons, "cds": t.cds} for row, t in zip(records(table), isoforms, strict=True)
    ]


def _own_events(result: Source, graph: SpliceGraph, edges: list[Record]) -> list[Record]:
    """A result's rows that are no events of the study: introns, or another program's events.

    A junction that the graph lacks is added to `edges`.
    """
    rows, listed = result.table[result.table["page"] == graph.gene_id], result.part("alternatives")
    rows = rows.dropna(subset=["start", "end"])
    listed = (
        rows.assign(alternative=rows["event_id"])
        if listed is None
        else listed[listed["event_id"].isin(rows["event_id"])]
    )
    numbers = {(edge["start"], edge["end"], edge["kind"]): i for i, edge in enumerate(edges)}
    isoforms = {isoform.id: i for i, isoform in enumerate(graph.isoforms)}
    alternatives: dict[str, list[Record]] = {name: [] for name in rows["event_id"]}
    for alternative in records(listed):
        own = []
        for place in _places(alternative):
            if place not in numbers:
                numbers[place] = len(edges)
                edges.append(dict(zip(("start", "end", "kind"), place, strict=True)) | {"holders": [], "foreign": True})
            own.append(numbers[place])
        containing = [isoforms[name] for name in (alternative.get("isoforms") or "").split(",") if name in isoforms]
        if own and not containing:
            containing = sorted(set.intersection(*(set(edges[i]["holders"]) for i in own)))
        alternatives[alternative["event_id"]].append(
            {"name": alternative["alternative"], "edges": own, "isoforms": containing}
        )
    return [
        {
            "id": row["event_id"],
            "kind": "imported" if result.imported else "intron",
            "type": row["event_type"] or "event",
            "start": zero_based(row["start"]),
            "end": row["end"],
            "alternatives": alternatives[row["event_id"]],
        }
        for row in records(rows)
    ]


def _places(alternative: Record) -> list[Edge]:
    """Of an imported alternative, or of a row of dsa, which is one junction."""
    if "junctions" in alternative:
        return imported_edges(alternative["junctions"], alternative["start"], alternative["end"])
    return [Edge(zero_based(alternative["start"]), alternative["end"], "junction")]
