"""How much each edge of a block of genes is used, seen from its source and from its target."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lrsplice.interpret.modules.cutting import ExonGraph
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples
from lrsplice.stats.design import Design
from lrsplice.store.comparisons import Comparison
from lrsplice.store.study import Block, Study


@dataclass(frozen=True)
class Grouping:
    """Samples of one platform in groups; for a comparison, also its design and the result's calls."""

    name: str
    platform: str
    samples: list[str]
    levels: list[str]
    membership: np.ndarray
    design: Design | None = None
    labels: Sequence[str] = ()  # of the design's effects
    kind: str = ""
    changing: frozenset[str] = frozenset()  # the result's event_ids
    steady: frozenset[str] = frozenset()

    @classmethod
    def of(cls, study: Study, comparison: Comparison) -> "Grouping":
        design, table, kind = comparison.design, comparison.result.table, comparison.result.info["kind"]
        ids = table["event_id"]
        if kind != "intron":
            stored = study.reader("isoforms" if kind == "isoform" else "events").table()
            known = stored["transcript_id" if kind == "isoform" else "event_id"].to_pandas()
            if len(unknown := ids[~ids.isin(known)]):
                raise InputError(f"{comparison.name} has {examples(unknown)}, which {study.path} lacks. Test it again.")
        steady = ids[table["non_changing"].fillna(False).astype(bool)] if "non_changing" in table else []
        groups = comparison.name, comparison.platform, design.samples, design.levels, design.membership
        changing = frozenset(ids[table["changing"]])
        return cls(*groups, design, comparison.effect_labels, kind, changing, frozenset(steady))

    @property
    def shown_levels(self) -> list[int]:
        return [0, len(self.levels) - 1] if self.design and self.design.numeric else list(range(len(self.levels)))

    def column(self, what: str, level: int) -> str:
        return "_".join(filter(None, (self.name, what, self.levels[level])))

    def matrix(self, block: Block, name: str) -> np.ndarray:
        columns = block.study.libraries(self.platform).index.get_indexer(self.samples)
        return block.on(self.platform).matrix(name)[:, columns]


class Views:
    """A block's links, twice: row 2i is link i among those of its source, and row 2i + 1 among those of its target."""

    def __init__(self, block: Block, genes: Sequence[ExonGraph]) -> None:
        self.block, self.first_edge = block, block.gene_offsets("edges")
        hidden, edges, exons, seen = block.edges["hidden"].to_numpy(), [], [], 0
        for gene, first in zip(genes, self.first_edge.tolist(), strict=False):
            for edge, link in gene.links.items():
                if not hidden[first + edge]:
                    edges.append(first + edge)
                    exons += [2 * (seen + link.source), 2 * (seen + link.target) + 1]
            seen += len(gene.exons)
        self.edges, self.exon = np.array(edges, int), np.array(exons, int)
        self.row = dict(zip(edges, range(0, len(exons), 2), strict=True))

    def reads(self, grouping: Grouping) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rows × samples: reads, the exon's reads on that side, and their variance over Poisson's."""
        counts = grouping.matrix(self.block, "edge_counts")[self.edges].repeat(2, axis=0)
        variance = grouping.matrix(self.block, "edge_variance")[self.edges].repeat(2, axis=0)
        measured = np.isfinite(counts).any(axis=1, keepdims=True)
        # A sample that cannot measure one of the rivals would overstate the others.
        usable = measured & (self._sums(1.0 * (np.isnan(counts) & measured)) == 0)
        counts = np.nan_to_num(counts)
        totals = self._sums(counts) * usable
        return counts * usable, totals, np.maximum(self._sums(np.nan_to_num(variance)) / np.maximum(totals, 1), 1)

    def contested(self) -> np.ndarray:
        return np.bincount(self.exon)[self.exon] > 1

    def covered(self, kind: str, ids: frozenset[str]) -> np.ndarray:
        """Per row, whether its edge belongs to one of these events, isoforms or introns of a result."""
        block, chosen = self.block, np.zeros(len(self.block.edges), bool)
        edges = block.edges
        if kind == "intron":
            names = edges["contig"] + ":" + edges["start"].astype(str) + "-" + edges["end"].astype(str)
            chosen = ((names + ":" + edges["strand"]).isin(ids) & (edges["kind"] == "junction")).to_numpy()
        elif kind == "isoform":
            named = block.isoforms["transcript_id"].isin(ids).to_numpy()
            first = np.repeat(block.gene_offsets("isoforms")[:-1], np.diff(self.first_edge))[self.edges]
            isoforms = edges["holders"].to_numpy()[self.edges]
            chosen[self.edges] = [named[a + own].any() for a, own in zip(first, isoforms, strict=True)]
        else:
            alternatives = block.alternatives[block.alternatives["event_id"].isin(ids)]
            for gene, own in zip(
                block.genes.index.get_indexer(alternatives["gene_id"]), alternatives["edges"], strict=True
            ):
                chosen[self.first_edge[gene] + own] = True
        return chosen[self.edges].repeat(2)

    def _sums(self, values: np.ndarray) -> np.ndarray:
        return pd.DataFrame(values).groupby(self.exon).transform("sum").to_numpy()
