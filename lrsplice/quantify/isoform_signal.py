"""Isoform abundances of a whole study, and their projection onto edges and events."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from lrsplice.quantify.disk import DiskMatrix
from lrsplice.quantify.psi import event_psi
from lrsplice.quantify.short.isoforms import Estimate
from lrsplice.store.blocks import Genes, Matrices


@dataclass(frozen=True)
class Abundances:
    """The fields of Estimate, on disk."""

    stored: tuple[DiskMatrix, ...]
    place: np.ndarray  # for each isoform of the catalog, its row there
    total: np.ndarray  # each sample's molecules

    @classmethod
    def create(cls, folder: Path, name: str, place: np.ndarray, samples: int, unlisted: int = 0) -> "Abundances":
        rows = len(place) + unlisted
        stored = (DiskMatrix.create(folder / f"{name}.{field}", rows, samples) for field in Estimate._fields)
        return cls(tuple(stored), place, np.zeros(samples))

    def write_rows(self, start: int, estimate: Estimate) -> None:
        for matrix, values in zip(self.stored, estimate, strict=True):
            matrix.write_rows(start, values)
        self.total[:] += np.nansum(estimate.molecules, axis=0)

    def read(self, genes: Genes) -> Estimate:
        return Estimate(*(matrix.read(self.place[genes.isoform_rows]) for matrix in self.stored))

    def matrices(self, found: Estimate) -> Matrices:
        return isoform_matrices(found, self.per_million)

    @property
    def per_million(self) -> np.ndarray:
        return 1e6 / np.where(self.total > 0, self.total, np.inf)


@dataclass(frozen=True)
class ProjectedSignal:
    """A platform that counts whole isoforms. What no isoform holds is unmeasured."""

    libraries: pd.DataFrame
    abundances: Abundances
    reads_per_molecule: float  # on a junction

    def matrices(self, genes: Genes) -> Matrices:
        found = self.abundances.read(genes)
        return projected_matrices(genes, found, self.abundances.per_million, self.reads_per_molecule)


def isoform_matrices(found: Estimate, per_million: np.ndarray) -> Matrices:
    return {
        "isoform_counts": found.counts,
        "isoform_depth": found.depth,
        "isoform_tpm": found.molecules * per_million,
        "isoform_share": found.share,
        "isoform_share_sd": np.where(np.isnan(found.share), np.nan, found.share_sd),
        "isoform_inflation": found.inflation,
    }


def projected_matrices(genes: Genes, found: Estimate, per_million: np.ndarray, reads_per_molecule: float) -> Matrices:
    reads = found.molecules * reads_per_molecule
    with np.errstate(invalid="ignore"):
        spread = np.nan_to_num(reads**2 / found.counts) * found.inflation

    def projected(isoforms: csr_array) -> tuple[np.ndarray, np.ndarray]:
        counts = np.where(np.diff(isoforms.indptr)[:, None], isoforms @ reads, np.nan)
        return counts, np.maximum(counts, isoforms @ spread)

    edge_counts, edge_variance = projected(genes.edge_isoforms())
    counts, variance = projected(genes.isoforms_of(genes.alternatives))
    reference = projected(genes.isoforms_of(genes.references))[0]
    psi, psi_sd = event_psi(genes.kinds, genes.offsets, counts, variance, np.ones(counts.shape))
    tpm = per_million / reads_per_molecule
    return isoform_matrices(found, per_million) | {
        "edge_counts": edge_counts,
        "edge_variance": edge_variance,
        "counts": counts,
        "variance": variance,
        "signal": counts * tpm,
        "psi": psi,
        "psi_sd": psi_sd,
        "reference_counts": reference,
        "reference_signal": reference * tpm,
    }
