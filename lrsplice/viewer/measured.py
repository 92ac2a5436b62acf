"""A study or a discovery folder, as the viewer reads either: a gene at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lrsplice.graph.build import build_graph
from lrsplice.graph.events import find_events
from lrsplice.io.annotation import read_transcripts
from lrsplice.model.graph import Event, SpliceGraph
from lrsplice.model.transcript import ASSEMBLED, Transcript, by_gene
from lrsplice.quantify.counts import long_estimate
from lrsplice.quantify.isoform_signal import Abundances, ProjectedSignal
from lrsplice.store.blocks import Genes
from lrsplice.store.discovery import DiscoveryFolder
from lrsplice.store.study import Study

PLACE = ["contig", "start", "end", "strand"]
VALUES_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class ViewedGene:
    graph: SpliceGraph
    events: list[Event]
    samples: list[str]
    matrix: Callable[[str], np.ndarray]  # by a name of study.MATRICES


class Quantified:
    """A study. `genes` has gene_name, PLACE and isoforms, by gene_id. `isoforms` has ids, name, assembled, PLACE."""

    def __init__(self, study: Study) -> None:
        self.study, self.genes, self.platforms = study, study.genes, study.platforms
        self.fewest_reads: int | None = study.info["options"].get("min_reads")
        self._means: dict[tuple[str, str], np.ndarray] = {}

    @cached_property
    def isoforms(self) -> pd.DataFrame:
        stored = self.study.reader("isoforms").table()
        table = stored.select(["transcript_id", "gene_id", *PLACE]).to_pandas()
        assembled = "category" in stored.column_names and stored["category"].to_pandas() == ASSEMBLED
        return table.assign(name=self.study.isoform_names.to_numpy(), assembled=assembled)

    def transcripts(self) -> list[Transcript]:
        return read_transcripts(self.study.file("isoforms.gtf"), keep_unstranded=True)

    def gene(self, gene_id: str, platform: str) -> ViewedGene:
        block = self.study.gene(gene_id, platform=platform)
        return ViewedGene(block.graphs()[0], block.event_records(), block.samples, block.matrix)

    def mean_reads(self, matrix: str, platform: str, first: np.ndarray, stop: np.ndarray) -> np.ndarray:
        """The sums of the rows first:stop, averaged over the samples. Only what is asked for is read, and once."""
        if not self.study.has(matrix, platform) or not len(first):
            return np.full(len(first), np.nan)
        rows = self.study.bounds["alternatives" if matrix == "counts" else "isoforms"][-1]
        means = self._means.setdefault((matrix, platform), np.full(rows, np.nan))
        covered = np.cumsum(np.bincount(first, minlength=rows + 1) - np.bincount(stop, minlength=rows + 1))[:-1]
        wanted = np.flatnonzero((covered > 0) & np.isnan(means))
        step = max(1, VALUES_AT_ONCE // len(self.study.libraries(platform)))
        cuts = np.flatnonzero((np.diff(wanted // step) > 0) | (np.diff(wanted) > step // 16)) + 1
        for run in np.split(wanted, cuts) if len(wanted) else ():
            values = self.study.reader(f"{platform}/{matrix}").matrix(run[0], run[-1] + 1)
            measured = ~np.isnan(values)
            total = values.sum(axis=1, dtype=float, where=measured)
            means[run[0] : run[-1] + 1] = total / np.maximum(measured.sum(axis=1), 1)
        return _range_sums(np.nan_to_num(means), first, stop)


class _InMemory(NamedTuple):
    """Stands in for a DiskMatrix."""

    values: np.ndarray

    def read(self, rows: np.ndarray) -> np.ndarray:
        return self.values[rows]


class Discovered:
    """A discovery folder, like `Quantified`. A gene's events are found, as `quantify` would, when it is opened."""

    platforms = ("long",)
    fewest_reads = None

    def __init__(self, folder: DiscoveryFolder) -> None:
        self.folder, table = folder, folder.isoforms
        order = np.argsort(pd.factorize(table["gene_id"])[0], kind="stable")
        self.isoforms = table.iloc[order].reset_index(drop=True)
        self.isoforms["name"] = self.isoforms.get("name", self.isoforms["transcript_id"])  # format 1 has no names
        self.isoforms["assembled"] = False
        self.genes = self.isoforms.groupby("gene_id", sort=False).agg(
            gene_name=("gene_name", "first"),
            contig=("contig", "first"),
            start=("start", "min"),
            end=("end", "max"),
            strand=("strand", "first"),
            isoforms=("transcript_id", "size"),
        )
        self.genes["gene_name"] = self.genes["gene_name"].fillna("")
        self.samples = list(folder.summary["samples"])
        self._transcripts = by_gene(folder.transcripts)

    def transcripts(self) -> list[Transcript]:
        return self.folder.transcripts

    def gene(self, gene_id: str, platform: str) -> ViewedGene:
        graph = build_graph(self._transcripts[gene_id])
        events, rows = find_events(graph), np.arange(len(graph.isoforms))
        counts = self.folder.counts.loc[[isoform.id for isoform in graph.isoforms]].to_numpy(float)
        stored: Any = tuple(map(_InMemory, long_estimate(counts, 0 * rows, np.ones(len(rows)))))
        signal = ProjectedSignal(pd.DataFrame(), Abundances(stored, rows, counts.sum(axis=0)), 1.0)
        matrices = signal.matrices(Genes([graph], [events], [frozenset()], np.arange(len(graph.edges)), rows))
        return ViewedGene(graph, events, self.samples, matrices.__getitem__)

    def mean_reads(self, matrix: str, platform: str, first: np.ndarray, stop: np.ndarray) -> np.ndarray:
        return _range_sums(self.isoforms["reads"].to_numpy(float) / len(self.samples), first, stop)


Measured = Quantified | Discovered


def _range_sums(values: np.ndarray, first: np.ndarray, stop: np.ndarray) -> np.ndarray:
    sums = np.concatenate([[0], np.cumsum(values)])
    return np.round(sums[stop] - sums[first], 2)
