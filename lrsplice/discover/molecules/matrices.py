"""Joins the batches' molecules into molecules.parquet and the cell matrices, a few genes in memory at a time."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from xopen import xopen

from lrsplice.model.transcript import Transcript
from lrsplice.store.molecules import FILE, SCHEMA, cell_name

DECIMALS = 3
FEATURE_TYPE = "Gene Expression"  # scanpy drops features of any other


def write_molecules(
    parts: Sequence[Path],
    final: Mapping[str, Transcript],
    catalog: Sequence[Transcript],
    samples: Sequence[str],
    folder: Path,
) -> dict[str, int]:
    """`final` gives the catalog's isoform for each identifier in the parts. Returns each sample's number of cells."""
    joined = _Parts(parts, final, catalog)
    cells = [cell_name(samples[sample], barcode, len(samples)) for sample, barcode in joined.cells[1:]]
    isoforms = {own.id: own.name or own.id for own in catalog}
    features = {"isoforms": isoforms, "unique": isoforms, "genes": joined.genes} if cells else {}
    matrices = {name: _Matrix(parts[0].with_name(f"{name}.mtx.gz"), len(cells)) for name in features}
    names = {
        "sample": pa.array(samples, pa.string()),
        "cell": pa.array([barcode for _, barcode in joined.cells], pa.string()),
        "gene_id": pa.array(joined.genes, pa.string()),
        "transcript_id": pa.array([*isoforms, ""], pa.string()),
    }
    done = 0
    with pq.ParquetWriter(folder / FILE, SCHEMA, compression="zstd", write_statistics=False) as writer:
        for rows, phase_sets in joined.whole_genes():
            molecule, gene = done + rows["first"].cumsum() - 1, joined.gene[rows["isoform"]]
            done = molecule[-1] + 1
            codes = {"sample": rows["sample"], "cell": rows["cell"], "gene_id": gene, "phase_set": rows["phase_set"]}
            codes["transcript_id"] = np.where(rows["fits"], rows["isoform"], len(isoforms))
            names["phase_set"] = pa.array(phase_sets, pa.string())
            columns = {name: names[name].take(own).dictionary_encode() for name, own in codes.items()}
            columns |= {name: rows[name] for name in ("haplotype", "probability", "likelihood")}
            writer.write_table(pa.table(columns | {"molecule": molecule}, SCHEMA), row_group_size=len(rows))
            if cells:
                cell, fits = rows["cell"] - 1, rows["fits"]
                alone = rows["first"] & np.append(rows["first"][1:], True)
                matrices["genes"].add(gene, cell, rows["probability"])
                matrices["isoforms"].add(rows["isoform"], cell, rows["probability"] * fits)
                matrices["unique"].add(rows["isoform"], cell, alone & fits)
    for name, matrix in matrices.items():
        matrix.finish(folder / "cells" / name, features[name], cells)
    return dict(Counter(samples[sample] for sample, _ in joined.cells[1:]))


class _Parts:
    """The batches' files, renumbered for the whole run. Cell 0 stands for no cell."""

    def __init__(self, parts: Sequence[Path], final: Mapping[str, Transcript], catalog: Sequence[Transcript]) -> None:
        self._parts, self._final = parts, final
        self._numbers = {own.id: number for number, own in enumerate(catalog)}
        self.genes = {own.gene_id: own.gene_name or own.gene_id for own in catalog}
        gene_numbers = {name: number for number, name in enumerate(self.genes)}
        self.gene = np.array([gene_numbers[own.gene_id] for own in catalog], int)
        self._last_part = np.zeros(len(self.genes), int)
        barcodes: dict[int, set[bytes]] = defaultdict(set)  # by sample
        for number, path in enumerate(parts):
            with np.load(path) as part:
                (sample, barcode), known = part["cells"].T, part["barcodes"]
                for own in np.flatnonzero(np.bincount(sample)).tolist():
                    barcodes[own].update(known[barcode[sample == own]].tolist())
                self._last_part[self.gene[self._isoforms(part)]] = number
        self.cells = [(0, "")]
        self._cell_numbers: dict[int, dict[bytes, int]] = {}
        for own in sorted(barcodes):
            ordered = sorted(barcodes[own] - {b""})
            self._cell_numbers[own] = dict(zip(ordered, count(len(self.cells)))) | {b"": 0}
            self.cells += [(own, name.decode()) for name in ordered]

    def whole_genes(self) -> Iterator[tuple[np.ndarray, list[str]]]:
        """Rows and their phase sets. A part is held back while one of its genes goes on in a later part."""
        held, phase_sets, open_until = list[np.ndarray](), list[str](), 0
        for number, path in enumerate(self._parts):
            with np.load(path) as part:
                rows, isoforms = part["rows"], self._isoforms(part)
                rows["isoform"] = isoforms[rows["isoform"]]
                barcodes = part["barcodes"][rows["cell"]]
                for sample in np.flatnonzero(np.bincount(rows["sample"])).tolist():
                    own = rows["sample"] == sample
                    rows["cell"][own] = list(map(self._cell_numbers[sample].__getitem__, barcodes[own].tolist()))
                rows["phase_set"] += len(phase_sets)
                phase_sets += part["phase_sets"].tolist()
            held.append(rows)
            open_until = self._last_part[self.gene[isoforms]].max(initial=open_until)
            if open_until <= number and sum(map(len, held)):
                yield np.concatenate(held), phase_sets
                held, phase_sets = [], []

    def _isoforms(self, part: Mapping[str, np.ndarray]) -> np.ndarray:
        return np.array([self._numbers[self._final[name].id] for name in part["isoforms"].tolist()], int)


class _Matrix:
    """A Matrix Market file, whose header must count the entries. They wait in `body` until all are known."""

    def __init__(self, body: Path, cells: int) -> None:
        self._body, self._cells, self._entries = body, cells, 0
        self._stream = xopen(body, "wb", threads=0)

    def add(self, feature: np.ndarray, cell: np.ndarray, molecules: np.ndarray) -> None:
        """All that there is of these features. Cells below 0 are left out."""
        counted = (cell >= 0) & (molecules > 0)
        entries, place = np.unique(feature[counted].astype(np.int64) * self._cells + cell[counted], return_inverse=True)
        sums = np.bincount(place, molecules[counted]).round(DECIMALS)
        rows, columns = np.divmod(entries[sums > 0], self._cells)
        table = pa.table({"row": rows + 1, "column": columns + 1, "value": sums[sums > 0]})
        pyarrow.csv.write_csv(table, self._stream, pyarrow.csv.WriteOptions(include_header=False, delimiter=" "))
        self._entries += len(table)

    def finish(self, folder: Path, features: Mapping[str, str], cells: Sequence[str]) -> None:
        self._stream.close()
        folder.mkdir(parents=True)
        texts = {
            "barcodes.tsv.gz": "".join(f"{name}\n" for name in cells),
            "features.tsv.gz": "".join(f"{id_}\t{name}\t{FEATURE_TYPE}\n" for id_, name in features.items()),
            "matrix.mtx.gz": "%%MatrixMarket matrix coordinate real general\n"
            f"{len(features)} {len(cells)} {self._entries}\n",
        }
        for name, text in texts.items():
            with xopen(folder / name, "wt", threads=0) as stream:
                stream.write(text)
        with open(folder / "matrix.mtx.gz", "ab") as whole, open(self._body, "rb") as body:
            shutil.copyfileobj(body, whole)  # gzip files may be joined
