"""The signal of arrays: from normalised probes to the PSI of path events."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from lrsplice.model.graph import Alternative
from lrsplice.quantify.arrays.mapping import ProbeMap
from lrsplice.quantify.arrays.rma import median_polish
from lrsplice.quantify.disk import DiskMatrix
from lrsplice.quantify.psi import event_psi, fit_affinities
from lrsplice.store.blocks import Genes, Matrices


class _Summaries(NamedTuple):
    signal: np.ndarray  # linear; NaN without probes
    probes: np.ndarray
    squares: np.ndarray  # of the residuals, in log2


@dataclass(frozen=True)
class ArraySignal:
    libraries: pd.DataFrame
    map: ProbeMap
    logs: DiskMatrix  # the map's columns by samples: normalised, in log2
    threshold: float = 0.0  # which every path of an event must exceed in some sample

    def reference_peaks(self, genes: Genes) -> np.ndarray:
        """For each event that has probes on all its paths, the reference's highest signal."""
        alternatives, reference = self._summaries(genes)
        return reference.signal.max(axis=1)[_all_paths(alternatives.probes > 0, reference.probes > 0, genes.offsets)]

    def matrices(self, genes: Genes) -> Matrices:
        (alternatives, reference), offsets, samples = self._summaries(genes), genes.offsets, len(self.libraries)
        event = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        # In single precision, as the study stores them, so that readers of it find the same.
        above = [own.signal.max(axis=1).astype(np.float32) > self.threshold for own in (alternatives, reference)]
        expressed = _all_paths(above[0], above[1], offsets)
        signal = np.where(expressed[event, None], alternatives.signal, np.nan)
        residual = np.full(len(expressed), np.nan)
        for i in np.flatnonzero(expressed):
            paths = signal[offsets[i] : offsets[i + 1]]
            weights, residual[i] = fit_affinities(paths, reference.signal[i])
            paths *= weights[:, None]
        # The event's paths share one probe error, since a path of few probes cannot show its own.
        squares = np.bincount(event, alternatives.squares, len(expressed)) + reference.squares
        freedom = (np.bincount(event, alternatives.probes - 1, len(expressed)) + reference.probes - 1) * (samples - 1)
        error = (squares / np.where(freedom > 0, freedom, np.nan))[event] / np.maximum(alternatives.probes, 1)
        variance = (error * np.where(alternatives.probes > 2, np.pi / 2, 1))[:, None] * (np.log(2) * signal) ** 2
        psi, psi_sd = event_psi(genes.kinds, offsets, signal, variance, np.zeros_like(signal))
        constant = {"probes": alternatives.probes, "reference_probes": reference.probes, "residual": residual}
        matrices = {"signal": alternatives.signal, "reference_signal": reference.signal, "psi": psi, "psi_sd": psi_sd}
        return matrices | {name: np.repeat(values[:, None], samples, axis=1) for name, values in constant.items()}

    def _summaries(self, genes: Genes) -> tuple[_Summaries, _Summaries]:
        """Of the alternatives and of the references. A path that serves several events is polished once."""
        numbers: dict[tuple[int, tuple[int, ...]], int] = {}
        distinct: list[list[Alternative]] = [[] for _ in genes.graphs]
        rows: tuple[list[int], list[int]] = [], []
        for gene, events in enumerate(genes.events):
            for event in events:
                for path in (*event.alternatives, event.reference):
                    key = gene, path.edges if path and event.kind == "path" else ()
                    if key not in numbers:
                        numbers[key] = len(numbers)
                        distinct[gene].append(Alternative("", key[1], ()))
                    rows[path is event.reference].append(numbers[key])
        sets = self.map.of_paths(genes.edges_of(distinct), genes.edge_rows)
        columns = np.sort(pd.unique(np.concatenate([np.zeros(0, int), *sets])))
        levels, squares = median_polish(self.logs.read(columns), [np.searchsorted(columns, own) for own in sets])
        sizes = np.array([len(own) for own in sets], float)
        alternatives, references = (_Summaries(2 ** levels[own], sizes[own], squares[own]) for own in rows)
        return alternatives, references


def _all_paths(alternatives: np.ndarray, reference: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    return reference & (np.diff(np.append(0, np.cumsum(~alternatives))[offsets]) == 0)
