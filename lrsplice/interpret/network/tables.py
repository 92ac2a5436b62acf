"""A finished walk, as ranked tables and as a graph to export."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lrsplice.interpret.network.walk import EDGE_TYPES, Walked, linked, ranks
from lrsplice.stats.enrichment import gene_set_enrichment
from lrsplice.stats.multiple import benjamini_hochberg


@dataclass(frozen=True)
class Nodes:
    """What the network's numbers stand for."""

    genes: pd.Index
    events: pd.DataFrame
    pathways: Mapping[str, np.ndarray]  # their members, as rows of `genes`

    @property
    def first_pathway(self) -> int:
        return len(self.genes) + len(self.events)


def gene_table(nodes: Nodes, walked: Walked, query: np.ndarray, p: np.ndarray) -> pd.DataFrame:
    columns = {"gene": nodes.genes, "probability": walked.stage2[: len(query)], "p_value": p, "query": query > 0}
    return _ranked(pd.DataFrame(columns))


def event_table(nodes: Nodes, walked: Walked, query: np.ndarray) -> pd.DataFrame:
    kept, links = np.sort(walked.features[walked.features < nodes.first_pathway]), walked.network.links[1]
    described = nodes.events.iloc[kept - len(nodes.genes)]
    columns = {
        "event_id": described.index,
        "probability": walked.stage2[kept],
        "linked_genes": np.bincount(links.other, minlength=nodes.first_pathway)[kept],
        "linked_query_genes": np.bincount(links.other[query[links.gene] > 0], minlength=nodes.first_pathway)[kept],
    }
    described = described.reset_index(drop=True)
    return _ranked(pd.concat([pd.DataFrame(columns), described], axis=1))


def pathway_table(nodes: Nodes, walked: Walked, query: np.ndarray, sizes: Mapping[str, int]) -> pd.DataFrame:
    names, links, rank = list(nodes.pathways), walked.network.links[1], ranks(-walked.stage2[: len(query)])
    rows = []
    for node in np.sort(walked.features[walked.features >= nodes.first_pathway]):
        name = names[node - nodes.first_pathway]
        own = nodes.pathways[name]
        events = len(np.unique(links.other[np.isin(links.gene, own)]))
        counts = sizes[name], len(own), np.count_nonzero(query[own])
        rows.append((name, walked.stage2[node], *counts, round(rank[own].mean(), 1), events))
    return _ranked(pd.DataFrame(rows, columns="pathway probability size genes query_genes mean_rank events".split()))


def with_enrichment(table: pd.DataFrame, nodes: Nodes, t: pd.Series, seed: int) -> pd.DataFrame:
    """Pathways were kept for their closeness to the query, so q counts all that could have been."""
    sets = [nodes.pathways[name] for name in table["pathway"]]
    found = gene_set_enrichment(t[nodes.genes].fillna(0).to_numpy(), sets, seed)
    q = benjamini_hochberg(np.append(found.p, np.ones(len(nodes.pathways) - len(sets))))[: len(sets)]
    return table.assign(enrichment=found.score, normalised_enrichment=found.normalised, p_value=found.p, q_value=q)


def graph_tables(nodes: Nodes, walked: Walked, query: np.ndarray, p: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The nodes and edges of stage 2."""
    events, pathways = nodes.events, list(nodes.pathways)
    parts = [
        pd.DataFrame({"name": nodes.genes, "type": "gene", "query": query > 0, "pvalue": p}),
        pd.DataFrame({"name": events.index, "type": "event", "query": False}).assign(
            gene=events["gene"].to_numpy(), eventType=events["event_type"].to_numpy()
        ),
        pd.DataFrame({"name": pathways, "type": "pathway", "query": False}),
    ]
    table = pd.concat([part for part in parts if len(part)], ignore_index=True).assign(probability=walked.stage2)
    table = table[linked(walked.transitions)].reset_index(names="id")
    # Readers tell nodes apart by label, and a pathway may be named after a gene.
    table.insert(1, "label", table["name"].mask(table["name"].duplicated(), table["name"] + " (" + table["type"] + ")"))
    edges = [
        pd.DataFrame({"source": own.gene, "target": own.other, "type": kind}).assign(
            weight=np.abs(own.weight) / np.abs(own.weight).sum(),
            correlation=np.nan if kind == "pathway" else own.weight,
        )
        for kind, own in zip(EDGE_TYPES, walked.network.links, strict=True)
        if len(own.gene)
    ]
    return table, pd.concat(edges, ignore_index=True)


def subnetwork(nodes: pd.DataFrame, edges: pd.DataFrame, genes: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Of `graph_tables`: these genes, the events that they are linked to, and the edges among them."""
    own = edges[edges["source"].isin(genes)]
    own = own[(own["type"] == "event") | own["target"].isin(genes)]
    return nodes[nodes["id"].isin(genes) | nodes["id"].isin(own["target"])], own


def _ranked(table: pd.DataFrame) -> pd.DataFrame:
    table = table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)
    table.insert(1, "rank", np.arange(1, len(table) + 1))
    return table


def write_gml(path: Path, nodes: pd.DataFrame, edges: pd.DataFrame) -> None:
    """Every column becomes an attribute. Nodes need an `id`, and edges a `source` and a `target`."""
    with path.open("w", encoding="ascii", newline="\n") as file:
        file.write("graph [\n  directed 0\n")
        file.writelines(_records("node", nodes))
        file.writelines(_records("edge", edges))
        file.write("]\n")


def _records(kind: str, table: pd.DataFrame) -> Iterator[str]:
    columns = [[f" {name} {_value(cell)}" if pd.notna(cell) else "" for cell in table[name].tolist()] for name in table]
    return (f"  {kind} [{''.join(cells)} ]\n" for cells in zip(*columns, strict=True))


def _value(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.9E}"
    if isinstance(cell, int):
        return str(int(cell))
    return '"' + re.sub(r'[^ -~]|["&]', lambda match: f"&#{ord(match[0])};", str(cell)) + '"'
