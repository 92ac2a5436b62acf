"""The catalog as `quantify` needs it, and isoform abundances from short reads, locus by locus."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd

from lrsplice.model.transcript import Transcript, by_gene
from lrsplice.quantify.disk import DiskMatrix
from lrsplice.quantify.isoform_signal import Abundances
from lrsplice.quantify.short.counting import JUNCTION, Library
from lrsplice.quantify.short.isoforms import Cohort, Estimate, LocusFit, fitted_spread
from lrsplice.quantify.short.loci import IsoformGroup, confusable, loci
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.progress import track
from lrsplice.store.study import runs

LARGEST_GENE = 3000  # isoforms
BATCH_FEATURES, BATCH_VALUES = 10_000, 2_000_000
PILOT_LOCI, PILOT_ISOFORMS = 400, 30


@dataclass(frozen=True)
class Batch:
    """Consecutive loci, and the rows of their features and isoforms in locus order."""

    loci: Sequence[IsoformGroup]
    features: np.ndarray
    isoforms: np.ndarray

    def split(self, rows: np.ndarray, size: Callable[[IsoformGroup], int]) -> list[np.ndarray]:
        return np.split(rows, np.cumsum([size(locus) for locus in self.loci[:-1]], dtype=int))


class Catalog:
    """`isoforms` are listed gene by gene, as the study stores them."""

    def __init__(self, path: Path, transcripts: Sequence[Transcript]) -> None:
        self.path, self.genes = path, by_gene(transcripts)
        self.isoforms = [t for gene in self.genes.values() for t in gene]
        self.ids = pd.Index([t.id for t in self.isoforms])
        self.gene = np.repeat(np.arange(len(self.genes)), [len(gene) for gene in self.genes.values()])
        for name, gene in self.genes.items():
            if len(gene) > LARGEST_GENE:
                raise InputError(
                    f"{path}: the gene {name} has {len(gene):,} isoforms, and quantify takes {LARGEST_GENE:,} at most. "
                    "Remove its rarest ones."
                )


class Layout:
    """The catalog's loci. `stranded` is false if genes on opposite strands compete for some sample's reads.

    `unlisted` holds, by gene, stand-ins that compete for reads too. `listed` tells the catalog's isoforms from them.
    """

    def __init__(
        self, catalog: Catalog, stranded: bool, unlisted: Mapping[str, list[Transcript]] | None = None
    ) -> None:
        isoforms = [t for gene, own in catalog.genes.items() for t in (*own, *(unlisted or {}).get(gene, ()))]
        self.catalog, self.stranded, self.loci = catalog, stranded, list(loci(isoforms, stranded))
        self.listed = np.array([bool(t.id) for t in isoforms])

    @cached_property
    def place(self) -> np.ndarray:
        """For each isoform of the catalog, its row in locus order."""
        return np.concatenate([locus.isoforms for locus in self.loci]).argsort()[self.listed]

    def batches(self, samples: int) -> list[Batch]:
        features = np.cumsum([0, *(len(locus.features) for locus in self.loci)])
        isoforms = np.cumsum([0, *(len(locus.isoforms) for locus in self.loci)])
        return [
            Batch(self.loci[a:b], np.arange(features[a], features[b]), np.arange(isoforms[a], isoforms[b]))
            for a, b in runs(features, min(BATCH_FEATURES, BATCH_VALUES // samples))
        ]

    def resolution(self, coverage: bool) -> tuple[list[str], list[bool]]:
        """Per isoform, those that short reads cannot tell from it, and whether they determine its amount."""
        names = list(self.catalog.ids)
        indistinguishable, identifiable = [""] * len(names), [True] * len(names)
        for locus in self.loci:
            first, known = confusable(locus, coverage | (locus.features[:, 3] == JUNCTION))
            alike = defaultdict(list)
            for row, number, flag in zip(locus.isoforms.tolist(), first.tolist(), known.tolist(), strict=True):
                alike[number].append(row)
                identifiable[row] = flag
            for rows in alike.values():
                for row in rows:
                    indistinguishable[row] = ",".join(names[other] for other in rows if other != row)
        return indistinguishable, identifiable


def estimate_abundances(
    layout: Layout,
    libraries: Sequence[Library],
    reads: DiskMatrix,
    long_reads: np.ndarray,
    scratch: Path,
    executor: Executor,
) -> Abundances:
    """`reads` holds the features of all loci, and `long_reads` one number for each isoform of the catalog."""
    cohort, batches = _cohort(libraries), layout.batches(len(libraries))
    prior = np.zeros(len(layout.listed))
    prior[layout.listed] = long_reads
    spread = fitted_spread(list(_pilot(layout, cohort, reads, prior)))
    tasks = ((batch, [prior[locus.isoforms] for locus in batch.loci]) for batch in batches)
    results = executor.map(partial(_estimate_batch, cohort, reads, spread), tasks)
    abundances = Abundances.create(scratch, "short", layout.place, len(libraries), int((~layout.listed).sum()))
    for estimate, batch in zip(track(results, "Estimating isoforms", len(batches)), batches, strict=True):
        abundances.write_rows(int(batch.isoforms[0]), estimate)
    return abundances


def _cohort(libraries: Sequence[Library]) -> Cohort:
    sets = defaultdict(list)
    for i, library in enumerate(libraries):
        partial_tables = tuple(file.info.source for file in library.scan.files if not file.info.lists_all)
        sets[library.shape, library.scan.has_coverage, partial_tables].append(i)
    depth = np.array([library.scan.junction_reads * library.kept / library.shape.read for library in libraries])
    keys = sorted(sets)
    return Cohort(tuple(key[0] for key in keys), tuple(np.array(sets[key]) for key in keys), depth)


def _pilot(layout: Layout, cohort: Cohort, reads: DiskMatrix, long_reads: np.ndarray) -> Iterator[LocusFit]:
    bounds = np.cumsum([0, *(len(locus.features) for locus in layout.loci)])
    chosen = [i for i, x in enumerate(layout.loci) if len(x.isoforms) <= min(PILOT_ISOFORMS, len(x.features) - 2)]
    for i in chosen[:: 1 + len(chosen) // PILOT_LOCI]:
        locus = layout.loci[i]
        yield LocusFit(locus, cohort, reads.read(np.arange(bounds[i], bounds[i + 1])), long_reads[locus.isoforms])


def _estimate_batch(
    cohort: Cohort, reads: DiskMatrix, spread: Sequence[float], task: tuple[Batch, list[np.ndarray]]
) -> Estimate:
    batch, long_reads = task
    parts = batch.split(reads.read(batch.features), lambda locus: len(locus.features))
    estimates = [
        LocusFit(locus, cohort, own, prior).estimate(spread)
        for locus, own, prior in zip(batch.loci, parts, long_reads, strict=True)
    ]
    return Estimate(*map(np.concatenate, zip(*estimates, strict=True)))
