"""The signal of short reads: from reads on edges to the PSI of events."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from lrsplice.quantify.disk import DiskMatrix
from lrsplice.quantify.isoform_signal import Abundances
from lrsplice.quantify.psi import event_psi, path_affinities
from lrsplice.quantify.short.windows import FragmentShape
from lrsplice.store.blocks import Genes, Matrices


class _Paths(NamedTuple):
    counts: np.ndarray
    variance: np.ndarray
    signal: np.ndarray
    signal_variance: np.ndarray
    quantum: np.ndarray  # the signal of one read


@dataclass(frozen=True)
class ShortSignal:
    libraries: pd.DataFrame
    shapes: Sequence[FragmentShape]  # per sample
    reads: DiskMatrix
    variance: DiskMatrix
    place: np.ndarray  # for each edge of the study, its row in those two
    abundances: Abundances | None

    def edge_reads(self, rows: np.ndarray) -> np.ndarray:
        return self.reads.read(self.place[rows])

    def matrices(self, genes: Genes) -> Matrices:
        reads, variance = self.edge_reads(genes.edge_rows), self.variance.read(self.place[genes.edge_rows])
        edges = _Edges(genes, self.shapes, reads, variance)
        paths, reference = (edges.along(genes.edges_of(own)) for own in (genes.alternatives, genes.references))
        weights, residual = path_affinities(genes.kinds, genes.offsets, paths.signal, reference.signal, reads=True)
        signal, spread = weights * paths.signal, weights**2 * paths.signal_variance
        psi, psi_sd = event_psi(genes.kinds, genes.offsets, signal, spread, weights * paths.quantum)
        isoforms = self.abundances.matrices(self.abundances.read(genes)) if self.abundances else {}
        return isoforms | {
            "edge_counts": reads,
            "edge_variance": variance,
            "counts": paths.counts,
            "variance": paths.variance,
            "signal": paths.signal,
            "psi": psi,
            "psi_sd": psi_sd,
            "reference_counts": reference.counts,
            "reference_signal": reference.signal,
            "residual": np.repeat(residual[:, None], len(self.shapes), axis=1),
        }


class _Edges:
    def __init__(self, genes: Genes, shapes: Sequence[FragmentShape], reads: np.ndarray, variance: np.ndarray) -> None:
        edges = [edge for graph in genes.graphs for edge in graph.edges]
        self.start, self.end = np.array([edge[:2] for edge in edges], int).reshape(-1, 2).T
        self.kind = np.array([edge.kind for edge in edges], str)
        self.shapes = sorted(set(shapes))
        self.shape_of = [self.shapes.index(shape) for shape in shapes]
        self.measured, self.reads, self.variance = 1.0 * ~np.isnan(reads), np.nan_to_num(reads), np.nan_to_num(variance)
        self.window = self._windows(self.end - self.start, self.kind == "segment")

    def along(self, paths: csr_array) -> _Paths:
        """Sums over the measured edges of each path, and their mean as reads per junction."""
        edges = paths @ self.measured
        edges[edges == 0] = np.nan
        unmeasured, rates = 0 * edges, self.reads / self.window
        # Edges that lie close together count the same fragments, and so are less certain than their sum suggests.
        apart = paths @ (self.window * self.measured) + unmeasured
        together = np.minimum(apart, self._reach(paths))
        repeats = apart / together
        variance = paths @ self.variance * repeats
        signal_variance = paths @ (self.variance / self.window**2) / edges**2 * repeats
        return _Paths(paths @ self.reads + unmeasured, variance, paths @ rates / edges, signal_variance, 1 / together)

    def _reach(self, paths: csr_array) -> np.ndarray:
        """The window of each whole path, from its first edge to its last."""
        filled = np.flatnonzero(np.diff(paths.indptr))
        exonic = -(paths @ ((self.end - self.start) * (self.kind == "junction")))
        exonic[filled] += np.maximum.reduceat(self.end[paths.indices], paths.indptr[filled])
        exonic[filled] -= np.minimum.reduceat(self.start[paths.indices], paths.indptr[filled])
        return self._windows(exonic, exonic > 0)

    def _windows(self, lengths: np.ndarray, exonic: np.ndarray) -> np.ndarray:
        """In junctions' windows."""
        by_shape = [np.where(exonic, s.window(lengths) / s.window(s.junction_length), 1) for s in self.shapes]
        return np.stack(by_shape, axis=1)[:, self.shape_of]
