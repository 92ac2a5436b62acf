"""What speaks for an edge or an isoform: long reads, short reads and the annotation."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from lrsplice.graph.classify import FULL, INCOMPLETE
from lrsplice.io.annotation import read_transcripts
from lrsplice.io.contigs import match_contigs
from lrsplice.model.coordinates import one_based
from lrsplice.model.graph import SpliceGraph
from lrsplice.store.discovery import DiscoveryFolder
from lrsplice.store.validation import Validation

Place = tuple[str, int, int]  # of a junction, 1-based and closed
_PLACE = ["contig", "start", "end"]


class Evidence:
    """`basis` says what "novel" means, by the best knowledge at hand. It is empty if nothing can be called novel."""

    def __init__(
        self,
        contigs: Iterable[str],
        has_catalog: bool,
        discovery: DiscoveryFolder | None,
        validation: Path | None,
        annotation: Path | None,
    ) -> None:
        self.discovery = discovery
        self.checked = _validated_junctions(Validation(validation)) if validation else None
        self.annotated: set[Place] | None = None
        if annotation:
            self.annotated = _junctions(annotation, contigs)
        elif self.checked is not None and self.checked["annotated"].notna().any():
            self.annotated = set(self.checked.index[self.checked["annotated"].fillna(False).astype(bool)])
        self.classified = bool(discovery and discovery.summary["categories"])
        self.basis = "the catalog" if has_catalog else ""
        if self.annotated is not None or self.classified:
            self.basis = "the annotation" if self.annotated is not None else "an annotated isoform"

    @cached_property
    def discovered(self) -> pd.DataFrame:
        """What discovery says of each isoform, by its identifier."""
        columns = ["category", "reference_transcript", "flags", "confidence", "reads"]
        return self.discovery.isoforms.set_index("transcript_id")[columns] if self.discovery else pd.DataFrame()

    def known(self, isoforms: Sequence[str]) -> np.ndarray:
        """Which isoforms match an annotated one. Without classes, the catalog is all that is known."""
        if not self.classified:
            return np.ones(len(isoforms), bool)
        return self.discovered["category"].reindex(isoforms).isin([FULL, INCOMPLETE]).to_numpy()

    def novel(self, edges: pd.DataFrame, in_known_isoform: np.ndarray) -> np.ndarray:
        """`edges` has contig, start, end and kind. Exonic segments are never counted as novel."""
        novel = ~in_known_isoform & (edges["kind"] != "segment").to_numpy() & bool(self.basis)
        if self.annotated is not None:
            junctions = (edges["kind"] == "junction").to_numpy()
            places = zip(*(edges[column][junctions].tolist() for column in _PLACE), strict=True)
            novel[junctions] = [place not in self.annotated for place in places]
        return novel

    def novel_edges(self, graph: SpliceGraph) -> np.ndarray:
        known = self.known([isoform.id for isoform in graph.isoforms])
        rows = [(graph.contig, one_based(start), end, kind) for start, end, kind in graph.edges]
        held = np.array([known[list(isoforms)].any() for isoforms in graph.edge_isoforms], bool)
        return self.novel(pd.DataFrame(rows, columns=[*_PLACE, "kind"]), held)

    def long_reads(self, graph: SpliceGraph) -> np.ndarray | None:
        """Per edge, the reads of its isoforms or, for a junction that none holds, the reads aligned there."""
        if not self.discovery:
            return None
        reads = self.discovered["reads"].reindex([isoform.id for isoform in graph.isoforms]).fillna(0).to_numpy()
        aligned = _on_junctions(self._aligned, graph).fillna(0).to_numpy()
        return np.array(
            [reads[list(own)].sum() if own else n for own, n in zip(graph.edge_isoforms, aligned, strict=True)]
        )

    def validated(self, graph: SpliceGraph, column: str) -> pd.Series | None:
        """Per edge, a column of the validation's junctions."""
        return None if self.checked is None else _on_junctions(self.checked[column], graph)

    @cached_property
    def _aligned(self) -> pd.Series:
        assert self.discovery
        return self.discovery.introns.groupby(_PLACE)["aligned_reads"].sum()


def _on_junctions(values: pd.Series, graph: SpliceGraph) -> pd.Series:
    places = [(graph.contig, one_based(start), end if kind == "junction" else 0) for start, end, kind in graph.edges]
    return pd.Series([values.get(place) for place in places], dtype=object).infer_objects()


def _junctions(annotation: Path, contigs: Iterable[str]) -> set[Place]:
    transcripts = read_transcripts(annotation)
    names = match_contigs(sorted({t.contig for t in transcripts}), contigs, annotation, "the folder")
    return {(names[t.contig], one_based(a), b) for t in transcripts if t.contig in names for a, b in t.introns}


def _validated_junctions(validation: Validation) -> pd.DataFrame:
    tables = validation.junctions, validation.short_only
    both = pd.concat([table.set_index(_PLACE).filter(["verdict", "reads", "annotated"]) for table in tables])
    both = both.sort_index()
    return both[~both.index.duplicated()]
