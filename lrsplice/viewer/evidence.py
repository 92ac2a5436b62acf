"""What speaks for an edge or an isoform: long reads, short reads and the annotation."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lrsplice.graph.classify import FULL, INCOMPLETE
from lrsplice.io.annotation import read_transcripts
from lrsplice.io.contigs import match_contigs
from lrsplice.model.coordinates import one_based
from lrsplice.model.graph import SpliceGraph
from lrsplice.model.intervals import IntervalIndex
from lrsplice.model.transcript import Transcript
from lrsplice.store.discovery import DiscoveryFolder
from lrsplice.store.validation import Validation

Place = tuple[str, int, int]  # of a junction, 1-based and closed
_PLACE = ["contig", "start", "end"]


class Annotation:
    """The junctions and transcripts of an annotation, on contigs named as in the viewed folder."""

    def __init__(self, path: Path, contigs: Iterable[str]) -> None:
        transcripts = read_transcripts(path)
        names = match_contigs(sorted({t.contig for t in transcripts}), contigs, path, "the folder")
        placed = [(names[t.contig], t) for t in transcripts if t.contig in names]
        self.junctions = {(contig, one_based(a), b) for contig, t in placed for a, b in t.introns}
        self._chains = {(contig, t.introns) for contig, t in placed if t.introns}
        self._unspliced = IntervalIndex((contig, t.start, t.end, t.strand) for contig, t in placed if not t.introns)

    def has(self, isoform: Transcript) -> bool:
        """Whether a transcript has its whole intron chain or, if it is unspliced, overlaps it and is unspliced too."""
        if isoform.introns:
            return (isoform.contig, isoform.introns) in self._chains
        strands = self._unspliced.overlapping(isoform.contig, isoform.start, isoform.end)
        return any({strand, isoform.strand} != {"+", "-"} for strand in strands)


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
        self.annotation = Annotation(annotation, contigs) if annotation else None
        self.checked = _validated_junctions(Validation(validation)) if validation else None
        self.annotated: set[Place] | None = None
        if self.annotation:
            self.annotated = self.annotation.junctions
        elif self.checked is not None and self.checked["annotated"].notna().any():
            self.annotated = set(self.checked.index[self.checked["annotated"].fillna(False).astype(bool)])
        self.classified = bool(discovery and discovery.summary["categories"])
        self.basis = "the catalog" if has_catalog else ""
        if self.annotated is not None or self.classified:
            self.basis = "the annotation" if self.annotated is not None else "an annotated isoform"

    @property
    def isoform_rule(self) -> str:
        """What makes an isoform novel, in words."""
        if self.annotation or self.classified:
            return "no annotated transcript has its whole intron chain"
        return f"one of its junctions is not in {self.basis}"

    @cached_property
    def discovered(self) -> pd.DataFrame:
        """What discovery says of each isoform, by its identifier."""
        columns = ["category", "reference_gene", "reference_transcript", "flags", "confidence", "reads"]
        return self.discovery.isoforms.set_index("transcript_id")[columns] if self.discovery else pd.DataFrame()

    def known(self, isoforms: Sequence[str], assembled: ArrayLike) -> np.ndarray:
        """Which isoforms are all or part of an annotated one. Without classes, the catalog is all that is known."""
        if not self.classified:
            return ~np.asarray(assembled, bool)
        return self.discovered["category"].reindex(isoforms).isin([FULL, INCOMPLETE]).to_numpy()

    def novel_isoforms(
        self, names: Sequence[str], assembled: ArrayLike, transcripts: Callable[[], Iterable[Transcript]]
    ) -> np.ndarray:
        """By `isoform_rule`. The isoforms' `transcripts` are asked for only if their structures are needed."""
        if self.annotation:
            known = {t.id for t in transcripts() if self.annotation.has(t)}
        elif self.classified:
            return (self.discovered["category"].reindex(names) != FULL).to_numpy()
        elif (annotated := self.annotated) is not None:
            known = {t.id for t in transcripts() if all((t.contig, one_based(a), b) in annotated for a, b in t.introns)}
        else:
            return np.asarray(assembled, bool)
        return ~pd.Index(names).isin(known)

    def novel(self, edges: pd.DataFrame, in_known_isoform: np.ndarray) -> np.ndarray:
        """`edges` has contig, start, end and kind. Exonic segments are never counted as novel."""
        novel = ~in_known_isoform & (edges["kind"] != "segment").to_numpy() & bool(self.basis)
        if self.annotated is not None:
            junctions = (edges["kind"] == "junction").to_numpy()
            places = zip(*(edges[column][junctions].tolist() for column in _PLACE), strict=True)
            novel[junctions] = [place not in self.annotated for place in places]
        return novel

    def novel_edges(self, graph: SpliceGraph) -> np.ndarray:
        known = self.known([t.id for t in graph.isoforms], [t.is_assembled for t in graph.isoforms])
        rows = [(graph.contig, one_based(start), end, kind) for start, end, kind in graph.edges]
        held = np.array([known[list(isoforms)].any() for isoforms in graph.edge_isoforms], bool)
        return self.novel(pd.DataFrame(rows, columns=[*_PLACE, "kind"]), held)

    def long_reads(self, graph: SpliceGraph, column: str) -> pd.Series | None:
        """Per junction, the long reads that show it: `aligned_reads`, or those `preferring` it after realignment."""
        if not self.discovery or self._introns.empty:
            return None
        junctions = [edge.kind == "junction" for edge in graph.edges]
        return _on_junctions(self._introns[column], graph).astype(float).fillna(0).where(junctions)

    def isoform_reads(self, graph: SpliceGraph) -> np.ndarray | None:
        """Per edge, the long reads that were counted for its isoforms. Many of them may not reach it."""
        if not self.discovery:
            return None
        reads = self.discovered["reads"].reindex([isoform.id for isoform in graph.isoforms]).fillna(0).to_numpy()
        return np.array([reads[list(own)].sum() for own in graph.edge_isoforms])

    def validated(self, graph: SpliceGraph, column: str) -> pd.Series | None:
        """Per edge, a column of the validation's junctions."""
        return None if self.checked is None else _on_junctions(self.checked[column], graph)

    @cached_property
    def _introns(self) -> pd.DataFrame:
        assert self.discovery
        return self.discovery.introns.groupby(_PLACE)[["aligned_reads", "preferring"]].sum()


def _on_junctions(values: pd.Series, graph: SpliceGraph) -> pd.Series:
    places = [(graph.contig, one_based(start), end if kind == "junction" else 0) for start, end, kind in graph.edges]
    return pd.Series([values.get(place) for place in places], dtype=object).infer_objects()


def _validated_junctions(validation: Validation) -> pd.DataFrame:
    tables = validation.junctions, validation.short_only
    both = pd.concat([table.set_index(_PLACE).filter(["verdict", "reads", "annotated"]) for table in tables])
    both = both.sort_index()
    return both[~both.index.duplicated()]
