"""The array platform of `quantify`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lrsplice.graph.events import find_events
from lrsplice.graph.tables import distinct_ids
from lrsplice.io.contigs import match_contigs
from lrsplice.io.genome import Genome
from lrsplice.io.reference import read_on_genome
from lrsplice.io.tables import write_table
from lrsplice.model.graph import SpliceGraph
from lrsplice.quantify.arrays.mapping import by_position, by_sequence, map_probes, probe_marks
from lrsplice.quantify.arrays.probes import ProbeFile, read_probes
from lrsplice.quantify.arrays.rma import normalise
from lrsplice.quantify.arrays.signal import ArraySignal
from lrsplice.quantify.arrays.sources import Files, cel_arrays, common_chip, table_arrays
from lrsplice.quantify.short.catalog import Catalog
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.messages import examples
from lrsplice.runtime.progress import track
from lrsplice.store.blocks import Genes
from lrsplice.store.study_writer import StudyChunk

PILOT_GENES, PILOT_RUN = 5000, 100  # whose references set the expression threshold

FILE = "array_events.tsv"
STATUSES = MEASURED, NO_PATH, NO_PROBES, WEAK = "measured", "nothing to probe", "no probes", "not expressed"
_NAMES = "gene_id event_id event_type contig start end strand".split()
_OWN = "status paths probes reference_probes residual".split()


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


class ArrayReport:
    """Takes the same pieces as the study's writer, and writes FILE."""

    def __init__(self, folder: Path, threshold: float) -> None:
        self._path, self._threshold, self._event_ids = folder / FILE, threshold, Counter[str]()
        self.statuses = Counter(dict.fromkeys(STATUSES, 0))
        write_table(pd.DataFrame(columns=_NAMES + _OWN), self._path)

    def add(self, piece: StudyChunk) -> None:
        events, alternatives = distinct_ids(piece.tables["events"], piece.tables["alternatives"], self._event_ids)
        matrices, offsets = piece.matrices["array"], np.cumsum([0, *events["alternatives"].to_pylist()]).tolist()
        paths = self._paths(alternatives["edges"].to_pylist(), matrices["probes"], matrices["signal"])
        references = self._paths(
            events["reference_edges"].to_pylist(), matrices["reference_probes"], matrices["reference_signal"]
        )
        names, residual = alternatives["alternative"].to_pylist(), matrices["residual"][:, 0]
        chosen, rows = np.flatnonzero(events["kind"].to_numpy() == "path"), []
        for event in chosen.tolist():
            own = slice(offsets[event], offsets[event + 1])
            verdicts = dict(zip([*names[own], "reference"], [*paths[own], references[event]], strict=True))
            found = {verdict for verdict, _ in verdicts.values()}
            status = next((reason for reason in STATUSES[1:] if reason in found), MEASURED)
            blamed = [name for name, (verdict, _) in verdicts.items() if verdict == status != MEASURED]
            probes = ",".join(str(count) for _, count in paths[own])
            rows.append((status, ",".join(blamed) or None, probes, references[event][1], residual[event]))
            self.statuses[status] += 1
        table = events.select(_NAMES).take(chosen).to_pandas().join(pd.DataFrame(rows, columns=_OWN))
        with self._path.open("a", encoding="utf-8", newline="") as file:
            write_table(table, file, header=False, float_format="%.4f")

    def _paths(self, edges: list[list[int]], probes: np.ndarray, signal: np.ndarray) -> list[tuple[str, int]]:
        counts = probes[:, 0].astype(int)
        reasons = [np.array([not own for own in edges], bool), counts == 0, signal.max(axis=1) <= self._threshold]
        return list(zip(np.select(reasons, STATUSES[1:], MEASURED).tolist(), counts.tolist(), strict=True))
