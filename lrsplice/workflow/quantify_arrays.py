"""The array platform of `quantify`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lrsplice.graph.events import find_events
from lrsplice.io.arrays.probes import read_probes
from lrsplice.io.contigs import examples, match_contigs
from lrsplice.io.genome import Genome
from lrsplice.measure.arrays.mapping import map_probes, probe_marks
from lrsplice.measure.arrays.normalise import normalise
from lrsplice.measure.arrays.placing import by_position, by_sequence
from lrsplice.measure.arrays.signal import ArraySignal
from lrsplice.measure.arrays.sources import Files, cel_arrays, common_chip, table_arrays
from lrsplice.measure.blocks import Genes
from lrsplice.model.graph import SpliceGraph
from lrsplice.model.probes import ProbeFile
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.progress import track
from lrsplice.workflow.quantify_isoforms import Catalog
from lrsplice.workflow.reference import read_on_genome

PILOT_GENES, PILOT_RUN = 5000, 100  # whose references set the expression threshold


class Arrays:
    """Making one reads the probes and checks them against the chip and the catalog, before any long work."""

    def __init__(
        self,
        files: Files,
        probes: Sequence[Path | str],
        catalog: Catalog,
        genome: Genome | None,
        match: bool,
        scratch: Path,
    ) -> None:
        self.samples, self.paths, self.chip = list(files), sorted(set(map(Path, probes))), common_chip(files)
        read = [read_probes(path) for path in track(self.paths, "Reading probes", len(self.paths))]
        self.arrays, numbers = cel_arrays(files, read, self.chip) if self.chip else table_arrays(files, read, scratch)
        marks = []
        for own in track(numbers, "Placing probes", len(numbers)):
            blocks = _placed(read.pop(0), catalog, genome, match)
            blocks["probe"] = own[blocks["record"]]
            marks.append(probe_marks(blocks[blocks["probe"] >= 0]))
        contigs = pd.CategoricalDtype(sorted({name for own in marks for name in own["contig"].cat.categories}))
        self.marks = pd.concat([own.astype({"contig": contigs}) for own in marks], ignore_index=True)
        self.info: dict[str, Any] = {
            "chip": str(self.chip) if self.chip else None,
            "probes": int(max(own.max() for own in numbers)) + 1,
        }

    def measure(
        self, graphs: Sequence[SpliceGraph], quantile: float | None, trust_ends: bool, scratch: Path, executor: Executor
    ) -> ArraySignal:
        mapped, ambiguous = map_probes(self.marks, graphs)
        del self.marks
        if not len(mapped.probe):
            raise InputError(
                f"No probe of {examples(self.paths)} lies in one place on an exon or junction of the catalog. "
                "Give probes and isoforms of one genome build."
            )
        logs, libraries = normalise(self.arrays, self.samples, mapped.probe, scratch, executor)
        signal, threshold = ArraySignal(libraries, mapped, logs), 0.0
        if quantile is None:
            threshold = libraries["detection_limit"].mean()
        elif quantile:
            runs = _pilot(graphs)
            results = executor.map(partial(_reference_peaks, signal, trust_ends), runs)
            peaks = np.concatenate([np.zeros(0), *track(results, "Setting the expression filter", len(runs))])
            threshold = np.quantile(peaks, quantile) if len(peaks) else 0.0
        threshold = float(np.float32(threshold))
        self.info |= {"probes_on_catalog": len(mapped.probe), "ambiguous_probes": ambiguous, "threshold": threshold}
        return replace(signal, threshold=threshold)


def _placed(file: ProbeFile, catalog: Catalog, genome: Genome | None, match: bool) -> pd.DataFrame:
    genes = list(catalog.genes.values())
    if file.blocks is not None and not match:
        return by_position(file, genes, genome)
    if "sequence" not in file.probes:
        raise InputError(f"{file.path} has no sequences for --match-probes. Add probe_sequence, or drop the option.")
    if not genome:
        raise InputError(f"The probes of {file.path} are placed by their sequences, which needs --genome.")
    known = {t.id for t in read_on_genome(catalog.path, genome)}
    names = match_contigs(dict.fromkeys(t.contig for t in catalog.isoforms).keys(), genome.lengths.keys(), catalog.path)
    genes = [[replace(t, contig=names[t.contig]) for t in gene] for gene in genes if gene[0].id in known]
    blocks = by_sequence(file, genes, genome)
    return blocks.assign(contig=blocks["contig"].cat.rename_categories({new: old for old, new in names.items()}))


def _pilot(graphs: Sequence[SpliceGraph]) -> list[tuple[Sequence[SpliceGraph], np.ndarray]]:
    """Runs of genes, spread over the catalog, with the rows of their edges."""
    edges = np.cumsum([0, *(len(graph.edges) for graph in graphs)])
    step = PILOT_RUN * (1 + sum(len(graph.isoforms) > 1 for graph in graphs) // PILOT_GENES)
    return [
        (graphs[first : first + PILOT_RUN], np.arange(edges[first], edges[min(first + PILOT_RUN, len(graphs))]))
        for first in range(0, len(graphs), step)
    ]


def _reference_peaks(
    signal: ArraySignal, trust_ends: bool, run: tuple[Sequence[SpliceGraph], np.ndarray]
) -> np.ndarray:
    graphs, edge_rows = run
    events = [find_events(graph, ("path",), trust_ends=trust_ends) if graph.isoforms else [] for graph in graphs]
    return signal.reference_peaks(Genes(graphs, events, [frozenset()] * len(graphs), edge_rows, np.zeros(0, int)))
