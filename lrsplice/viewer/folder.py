"""The folder that is viewed: one of `run`, a study, or a discovery folder."""

import logging
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from lrsplice.draw.labels import MOST_GROUPS, as_groups
from lrsplice.io.contigs import contig_alias
from lrsplice.io.genome import open_genome
from lrsplice.model.coordinates import zero_based
from lrsplice.model.intervals import IntervalIndex
from lrsplice.plots.source import Source
from lrsplice.runtime.errors import InputError
from lrsplice.store.discovery import DiscoveryFolder
from lrsplice.store.opening import find_folder, open_result
from lrsplice.store.results import PARTS, Result, companion
from lrsplice.store.study import Study
from lrsplice.viewer.evidence import Evidence
from lrsplice.viewer.measured import Discovered, Measured, Quantified, ViewedGene

log = logging.getLogger(__name__)

EACH_SAMPLE, POOLED = "sample", "-"  # the two groupings that need no column


class Folder:
    def __init__(
        self, path: Path, results: Sequence[Path | str | Result], annotation: Path | None, scratch: Path
    ) -> None:
        self.path = path
        study = find_folder(path, "study")
        found = find_folder(path, "discovery")
        discovery = DiscoveryFolder(found) if found else None
        self.study = Study(study) if study else None
        self.measured: Measured
        if self.study:
            self.measured = Quantified(self.study)
        elif not discovery:
            raise InputError(f"{path} has nothing to view. Give a folder of lrsplice run, quantify or discover.")
        elif results:
            raise InputError(f"Results are shown with their study, and {path} has none. Give the study's folder.")
        else:
            self.measured = Discovered(discovery)
        self.genes = self.measured.genes
        self.has_isoforms = bool(self.genes["isoforms"].any())
        validation = find_folder(path, "validation")
        contigs = self.genes["contig"].unique()
        self.evidence = Evidence(contigs, bool(study) and self.has_isoforms, discovery, validation, annotation)
        self.results = self._open_results([*results, *_result_files(path / "results")] if study else [])
        marks = [study and study / "study.json", found and found / "summary.json"]
        self._stamps = {
            path: _stamp(path) for path in (*marks, *(r.opened.path for r in self.results.values())) if path
        }
        genome = self.study and self.study.genome
        # ORFs that the catalog lacks are a nicety, and not worth the wait for an index.
        self.genome = open_genome(genome, scratch) if genome and Path(f"{genome}.fai").is_file() else None

    @property
    def report(self) -> Path | None:
        """Not if it is a link, which could lead out of the folder."""
        report = self.path / "report.html"
        return report if report.is_file() and not report.is_symlink() else None

    def check_unchanged(self) -> None:
        """Files are read as they are needed, so those of a new run would be mixed with the old one's."""
        for path in (path for path, stamp in self._stamps.items() if _stamp(path) != stamp):
            raise InputError(f"{path.name} has changed since the viewer started. Start lrsplice view again.")

    def result(self, name: str) -> Source | None:
        if name and name not in self.results:
            raise InputError(f"There is no result called {name}.")
        return self.results.get(name)

    def platform(self, name: str, result: Source | None) -> str:
        name = name or (result.info.get("platform") if result and not result.imported else "") or ""
        if name and name not in self.measured.platforms:
            raise InputError(f"Nothing was measured on the platform {name}.")
        return name or self.measured.platforms[0]

    @cached_property
    def columns(self) -> list[str]:
        """Those of the sheet that can form groups: few levels, or numbers, which are cut at their median."""
        sheet = self.study.samples if self.study else pd.DataFrame()
        return [
            str(name)
            for name, cells in sheet.items()
            if 1 < cells.nunique() <= MOST_GROUPS or pd.to_numeric(cells.dropna(), errors="coerce").nunique() > 1
            if cells.nunique() <= MOST_GROUPS or pd.to_numeric(cells.dropna(), errors="coerce").notna().all()
        ]

    def groups(self, by: str, gene: ViewedGene, platform: str, result: Source | None) -> pd.Series:
        """The categorical group of each sample that is shown. By default, a result's own samples and groups."""
        samples = gene.samples
        if by == EACH_SAMPLE or (not by and not self.study):
            if len(samples) <= MOST_GROUPS:
                return pd.Series(pd.Categorical(samples, samples), samples)
            by = POOLED
        if by == POOLED or not self.study:
            return pd.Series("all samples", samples, dtype="category")
        if by and by not in self.columns:
            raise InputError(f"The samples cannot be grouped by {by}.")
        if not result or result.imported or result.info.get("platform") != platform:
            compared = result.info.get("compare") if result else None
            by = by or (compared if compared in self.columns else "")
            result = Source(self.study, platform)
        return as_groups(result.groups(by or None, gene.graph.gene_id))

    def _open_results(self, given: Sequence[Path | str | Result]) -> dict[str, Source]:
        sources: dict[str, Source] = {}
        for own in {id(own) if isinstance(own, Result) else Path(own).resolve(): own for own in given}.values():
            result = open_result(own, self.study)
            if result.name in sources:
                raise InputError(f"Two result tables are called {result.name}. Rename {result}, with its other files.")
            _ = result.study  # refuses the result of another study
            result.table = result.table.assign(page=self._pages(result.table))
            sources[result.name] = Source(result)
            if lost := result.table["page"].isna().sum():
                log.warning("%s: %s rows lie in no gene of the study, and have no page.", result, f"{lost:,}")
        # First what rests on most samples, and names isoforms directly.
        main = self.measured.platforms[0]
        rank = {n: (s.info.get("platform") != main, s.kind != "isoform") for n, s in sources.items()}
        return {name: sources[name] for name in sorted(sources, key=rank.__getitem__)}

    def _pages(self, table: pd.DataFrame) -> pd.Series:
        """The study's gene for each row. Another program's rows are placed by their coordinates."""
        pages = table["gene_id"].where(self.genes.index.get_indexer(table["gene_id"]) >= 0).astype(object)
        strays = table[pages.isna()].dropna(subset=["contig", "start", "end"])
        places = strays[["contig", "start", "end", "strand"]].fillna({"strand": "."}).itertuples(index=False)
        pages[strays.index] = np.array([self._gene_at(*place) for place in places], object)
        return pages

    def _gene_at(self, contig: str, start: int, end: int, strand: str) -> str | None:
        """The gene that overlaps a row most, and of equal ones the shortest."""
        fits = [
            (min(end, gene.end) - max(start, gene.start), gene.start - gene.end, gene.Index)
            for gene in self._index.overlapping(contig_alias(contig), zero_based(start), end)
            if {strand, gene.strand} != {"+", "-"}
        ]
        return max(fits)[2] if fits else None

    @cached_property
    def _index(self) -> IntervalIndex:
        genes = self.genes.itertuples()
        return IntervalIndex((contig_alias(gene.contig), zero_based(gene.start), gene.end, gene) for gene in genes)


def _stamp(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.exists() else None


def _result_files(folder: Path) -> list[Path]:
    """The tables in a folder, without the parts that lie beside each."""
    tables = sorted(folder.glob("*.tsv"))
    parts = {companion(path, f"{part}.tsv") for path in tables for part in PARTS}
    return [path for path in tables if path not in parts]
