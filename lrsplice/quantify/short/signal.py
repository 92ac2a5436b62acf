"""The signal of short reads: from reads on edges to the PSI of events."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from lrsplice.quantify.disk import DiskMatrix
from lrsplice.quantify.psi import event_psi, path_affinities, propagated
from lrsplice.quantify.short.fitting import Fitted
from lrsplice.quantify.short.windows import AT_A_JUNCTION, FragmentShape, Shapes
from lrsplice.store.blocks import Genes, Matrices, event_totals
from lrsplice.store.study import UNCORRECTED

TESTED = "counts", "variance", "reference_counts", "psi"  # the matrices of events that the tests read


class _Paths(NamedTuple):
    """Paths by samples."""

    counts: np.ndarray
    variance: np.ndarray
    signal: np.ndarray
    signal_variance: np.ndarray
    quantum: np.ndarray  # the signal of one read
    exposure: np.ndarray  # counts per molecule, over those of the average library
    background: np.ndarray  # counts expected of unspliced RNA

    @property
    def corrected(self) -> np.ndarray:
        return np.maximum(self.counts - self.background, 0) / self.exposure


@dataclass(frozen=True)
class ShortSignal:
    libraries: pd.DataFrame
    shapes: Sequence[FragmentShape]  # per sample
    reads: DiskMatrix
    variance: DiskMatrix
    place: np.ndarray  # for each edge of the study, its row in those two
    fitted: Fitted | None  # None without a catalog

    def edge_reads(self, rows: np.ndarray) -> np.ndarray:
        return self.reads.read(self.place[rows])

    def matrices(self, genes: Genes) -> Matrices:
        reads, variance = self.edge_reads(genes.edge_rows), self.variance.read(self.place[genes.edge_rows])
        edges = _Edges(genes, self.shapes, reads, variance)
        paths = genes.edges_of(genes.alternatives), genes.edges_of(genes.references)
        found = {"edge_counts": reads, "edge_variance": variance} | _events(genes, *map(edges.along, paths))
        if not self.fitted:
            return found
        profiles, abundances, corrections = self.fitted
        found |= abundances.matrices(abundances.read(genes))
        if not corrections:
            return found
        uncorrected = {name: found[name] for name in TESTED}
        rows = abundances.place[genes.isoform_rows]
        uncorrected |= {
            "isoform_share": corrections.uncorrected_shares.read(rows),
            "edge_exposure": np.ones(reads.shape),
        }
        found["isoform_worth"] = corrections.worth.read(rows)
        exposure, background = corrections.of_edges(genes.edge_rows)
        edges.correct(exposure, background, profiles.usual_shape)
        alternatives, references = _as_in_average_library(genes, *map(edges.along, paths))
        found |= _events(genes, alternatives, references) | {"edge_exposure": exposure}
        return found | {UNCORRECTED + name: values for name, values in uncorrected.items()}


def _events(genes: Genes, paths: _Paths, reference: _Paths) -> Matrices:
    weights, residual = path_affinities(genes.kinds, genes.offsets, paths.signal, reference.signal, reads=True)
    signal, spread = weights * paths.signal, weights**2 * paths.signal_variance
    psi, psi_sd = event_psi(genes.kinds, genes.offsets, signal, spread, weights * paths.quantum)
    return {
        "counts": paths.counts,
        "variance": paths.variance,
        "signal": paths.signal,
        "psi": psi,
        "psi_sd": psi_sd,
        "reference_counts": reference.counts,
        "reference_signal": reference.signal,
        "residual": np.repeat(residual[:, None], psi.shape[1], axis=1),
    }


def _as_in_average_library(genes: Genes, paths: _Paths, reference: _Paths) -> tuple[_Paths, _Paths]:
    """With counts in their corrected ratios, which add up to as many plain reads as would be equally informative."""
    offsets, corrected = genes.offsets, paths.corrected
    scale = _informative_reads(paths, offsets) / (event_totals(corrected, offsets) + 1e-12)
    scale[event_totals(corrected, offsets) == 0] = 0
    counts = corrected * scale
    variance = counts * np.where(paths.counts > 0, paths.variance / np.maximum(paths.counts, 1e-12), 1)
    # An LSV's or a bunch's signal is its reads.
    plain = np.isin(genes.kinds, ("lsv", "bunch"))[:, None]
    paths = paths._replace(
        counts=counts,
        variance=variance,
        signal=np.where(plain, counts, paths.signal),
        signal_variance=np.where(plain, variance, paths.signal_variance),
        quantum=np.where(plain, 1, paths.quantum),
    )
    return paths, reference._replace(counts=reference.corrected * scale[offsets[:-1]])


def _informative_reads(paths: _Paths, offsets: np.ndarray) -> np.ndarray:
    """Per alternative, the multinomial reads that would give its event's corrected shares the same variance.

    The shares are those of all samples together, so that a sample's weight does not follow its own outcome.
    """
    mature = np.maximum(paths.counts - paths.background, 0)
    pooled = (np.nansum(mature, axis=1) + 0.5) / (np.nansum(paths.exposure + 0 * mature, axis=1) + 1e-12)
    pooled = pooled[:, None] + 0 * mature
    reads = event_totals(mature, offsets)
    with np.errstate(invalid="ignore", divide="ignore"):
        share = pooled / event_totals(pooled, offsets)
        level = reads / event_totals(share * paths.exposure, offsets)
        variance = (level * share * paths.exposure + paths.background) / (level * paths.exposure) ** 2
        actual = event_totals(propagated(share, np.where(reads > 0, variance, 0), offsets), offsets)
        informative = event_totals(share * (1 - share), offsets) / actual
    return np.fmin(np.where(informative > 0, informative, reads), reads)


class _Edges:
    def __init__(self, genes: Genes, shapes: Sequence[FragmentShape], reads: np.ndarray, variance: np.ndarray) -> None:
        edges = [edge for graph in genes.graphs for edge in graph.edges]
        self.start, self.end = np.array([edge[:2] for edge in edges], int).reshape(-1, 2).T
        self.kind, self.shapes = np.array([edge.kind for edge in edges], str), Shapes(shapes)
        self.measured, self.reads, self.variance = 1.0 * ~np.isnan(reads), np.nan_to_num(reads), np.nan_to_num(variance)
        self.lengths = np.where(self.kind == "segment", self.end - self.start, AT_A_JUNCTION)
        self.window = self.usual_window = self.shapes.relative_windows(self.lengths)
        self.exposure, self.background = np.ones(reads.shape), np.zeros(reads.shape)

    def correct(self, exposure: np.ndarray, background: np.ndarray, usual: FragmentShape) -> None:
        self.exposure, self.background = exposure, background * self.measured
        self.usual_window = Shapes([usual]).relative_windows(self.lengths)

    def along(self, paths: csr_array) -> _Paths:
        """Sums over the measured edges of each path, and their mean as reads per junction."""
        usual = self.usual_window * self.measured
        edges = paths @ (self.exposure * self.measured)
        edges[edges == 0] = np.nan
        unmeasured, rates = 0 * edges, (self.reads - self.background) / self.usual_window
        # Edges that lie close together count the same fragments, and so are less certain than their sum suggests.
        apart = paths @ (self.window * self.measured) + unmeasured
        together = np.minimum(apart, self._reach(paths))
        repeats = apart / together
        exposed = paths @ (self.exposure * usual) + unmeasured
        return _Paths(
            counts=paths @ self.reads + unmeasured,
            variance=paths @ self.variance * repeats,
            signal=np.maximum(paths @ rates, 0) / edges,
            signal_variance=paths @ (self.variance / self.usual_window**2) / edges**2 * repeats,
            quantum=repeats / exposed,
            exposure=exposed / (paths @ usual + unmeasured),
            background=paths @ self.background,
        )

    def _reach(self, paths: csr_array) -> np.ndarray:
        """The window of each whole path, from its first edge to its last, in those of a junction."""
        filled = np.flatnonzero(np.diff(paths.indptr))
        exonic = -(paths @ ((self.end - self.start) * (self.kind == "junction")))
        exonic[filled] += np.maximum.reduceat(self.end[paths.indices], paths.indptr[filled])
        exonic[filled] -= np.minimum.reduceat(self.start[paths.indices], paths.indptr[filled])
        return self.shapes.relative_windows(np.where(exonic > 0, exonic, AT_A_JUNCTION))
