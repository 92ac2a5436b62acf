"""The catalog as `quantify` needs it: by gene, and by locus."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from lrsplice.model.runs import run_bounds
from lrsplice.model.transcript import Transcript, by_gene
from lrsplice.quantify.short.counting import JUNCTION
from lrsplice.quantify.short.joined import joinable
from lrsplice.quantify.short.loci import IsoformGroup, confusable, loci
from lrsplice.runtime.errors import InputError
from lrsplice.store.study import runs

LARGEST_GENE = 3000  # isoforms
BATCH_FEATURES, BATCH_VALUES = 10_000, 2_000_000


@dataclass(frozen=True)
class Batch:
    """Consecutive loci, and the rows of their stretches and isoforms in locus order."""

    loci: Sequence[IsoformGroup]
    features: np.ndarray
    isoforms: np.ndarray

    def parts(self, samples: int) -> Iterator[tuple[slice, slice, slice]]:
        """Runs of its loci that are of a good size to be joined, each with its stretches and its isoforms."""
        features = run_bounds([locus.stretch_count for locus in self.loci])
        isoforms = run_bounds([len(locus.isoforms) for locus in self.loci])
        for run in joinable(self.loci, samples):
            ends = [run.start, run.stop]
            yield run, slice(*features[ends]), slice(*isoforms[ends])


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
        self.catalog, self.stranded = catalog, stranded
        self._isoforms = [t for gene, own in catalog.genes.items() for t in (*own, *(unlisted or {}).get(gene, ()))]
        self.listed = np.array([bool(t.id) for t in self._isoforms])

    @cached_property
    def loci(self) -> list[IsoformGroup]:
        return list(loci(self._isoforms, self.stranded))

    @cached_property
    def place(self) -> np.ndarray:
        """For each isoform of the catalog, its row in locus order."""
        return np.concatenate([locus.isoforms for locus in self.loci]).argsort()[self.listed]

    def batches(self, samples: int) -> list[Batch]:
        features = np.cumsum([0, *(locus.stretch_count for locus in self.loci)])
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
