"""Notes, batch by batch, which isoforms the molecules of cells and haplotypes fit."""

from collections import defaultdict
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from lrsplice.discover.bundle import Discovery
from lrsplice.discover.output._gene_reads import gene_of_reads
from lrsplice.discover.output.catalog import NamedCatalog

# Names are numbers into the part's lists. A molecule that fits no isoform has one row, with an isoform of its gene.
ROW = np.dtype(
    [
        *[("first", "?"), ("fits", "?"), ("haplotype", "i1")],
        *[(name, "i4") for name in ("sample", "cell", "phase_set", "isoform")],
        *[("probability", "f4"), ("likelihood", "f4")],
    ]
)
NO_LABELS = "", "", 0, "", ""


class MoleculeRecord:
    def __init__(self) -> None:
        self._rows: list[np.ndarray] = []
        self._barcodes: dict[str, int] = defaultdict(count().__next__)  # numbered as they come
        self._phase_sets: dict[str, int] = defaultdict(count().__next__)
        self._cells: list[np.ndarray] = []  # rows of sample and barcode, also of reads that have no gene
        self._isoforms: list[str] = []

    def add(self, discovery: Discovery) -> None:
        reads = discovery.reads
        if not any(labels[0] or labels[2] for labels in filter(None, reads.labels.tolist())):
            return
        barcodes, _, haplotypes, phase_sets, _ = zip(*[own or NO_LABELS for own in reads.labels.tolist()], strict=True)
        cell = np.fromiter(map(self._barcodes.__getitem__, barcodes), np.int32, len(reads))
        phase_set = np.fromiter(map(self._phase_sets.__getitem__, phase_sets), np.int32, len(reads))
        self._cells.append(np.column_stack([reads.sample, cell]))
        if not discovery.kept:
            return
        offsets, isoform, probability = discovery.posterior
        read = np.arange(len(reads)).repeat(np.diff(offsets))
        counts = np.array([own.counts for own in discovery.kept])
        likelihood = probability / np.maximum(counts[isoform, reads.sample[read]], 1e-9)
        likelihood /= np.bincount(read, likelihood)[read] + 1e-30

        gene = gene_of_reads(discovery)
        spare = np.flatnonzero((np.diff(offsets) == 0) & (gene >= 0))
        rows = np.ones(len(read) + len(spare), ROW)
        rows["fits"][len(read) :] = False
        rows["probability"][: len(read)], rows["likelihood"][: len(read)] = probability, likelihood
        rows["isoform"] = np.concatenate([isoform, gene[spare]]) + len(self._isoforms)
        read = np.concatenate([read, spare])
        rows["first"] = np.diff(read, prepend=-1) != 0
        rows["first"][len(isoform) :] = True
        rows["sample"], rows["cell"], rows["phase_set"] = reads.sample[read], cell[read], phase_set[read]
        rows["haplotype"] = np.frombuffer(bytes(haplotypes), np.int8)[read]
        self._rows.append(rows[(rows["cell"] != self._barcodes[""]) | (rows["haplotype"] > 0)])
        self._isoforms += [own.id for own in discovery.kept]

    def save(self, parts: Path, number: int) -> None:
        _part_path(parts, number).unlink(missing_ok=True)  # a batch may run twice
        if self._cells:
            np.savez(
                _part_path(parts, number),
                rows=np.concatenate([np.zeros(0, ROW), *self._rows]),
                cells=np.concatenate(self._cells),
                barcodes=np.array(list(self._barcodes), "S"),
                phase_sets=list(self._phase_sets),
                isoforms=np.array(self._isoforms, str),
            )


def write_record(parts: Path, batches: int, catalog: NamedCatalog, samples: list[str], folder: Path) -> dict[str, Any]:
    """Write what the batches noted, if anything, and return what it adds to summary.json."""
    if not (saved := [path for number in range(batches) if (path := _part_path(parts, number)).exists()]):
        return {}
    from lrsplice.discover.molecules.matrices import write_molecules  # bulk reads do without its slow imports

    cells = write_molecules(saved, catalog.final, catalog.transcripts, samples, folder)
    return {"cells": cells} if cells else {}


def _part_path(parts: Path, number: int) -> Path:
    return parts / f"{number}.molecules.npz"
