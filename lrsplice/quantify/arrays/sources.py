"""Where the raw intensities come from: CEL files, or tables. Either numbers the probes, and then reads them."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lrsplice.io.large_tables import quick_numbers, table_pieces
from lrsplice.quantify.arrays.cel import Chip, is_cel, read_cel, read_chip
from lrsplice.quantify.arrays.probes import ID_COLUMNS, ProbeFile, plain_ids
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples

log = logging.getLogger(__name__)


SAME_CHIP = "Give the probe files of this chip."

LARGEST_LOG = 24  # scanners reach 2 ** 16 or 2 ** 20, so a table that stays below this holds logarithms


@dataclass(frozen=True)
class CelArray:
    sample: str
    path: Path
    cells: np.ndarray  # of the probes

    def read(self) -> np.ndarray:
        return read_cel(self.path)[self.cells]


@dataclass(frozen=True)
class TableArray:
    sample: str
    path: Path
    stored: Path  # the column, as float32
    rows: np.ndarray  # of the probes

    def read(self) -> np.ndarray:
        return np.fromfile(self.stored, np.float32)[self.rows]


Array = CelArray | TableArray
Files = Mapping[str, Sequence[Path]]


def common_chip(files: Files) -> Chip | None:
    """The chip of all CEL files, or None if all files are tables."""
    users = _users(files)
    cels, tables = ([path for path in users if is_cel(path) == kind] for kind in (True, False))
    if cels and tables:
        raise InputError(
            f"{cels[0]} is a CEL file and {tables[0]} is not. Arrays are normalised together: give all as CEL files, "
            "or all in tables."
        )
    chips = {path: read_chip(path) for path in cels}
    first = max(chips, key=lambda path: bool(chips[path].name), default=None)
    for path, chip in chips.items():
        if len(users[path]) > 1:
            raise InputError(f"The samples {examples(users[path])} share {path}. Give each its own CEL file.")
        if first and (chip[1:] != chips[first][1:] or chip.name.lower() not in ("", chips[first].name.lower())):
            raise InputError(
                f"The CEL files are of different chips: {first} is {chips[first]}, and {path} is {chip}. "
                "Make a study for each chip, and compare their results with lrsplice concord."
            )
    return chips[first] if first else None


def cel_arrays(files: Files, probes: Sequence[ProbeFile], chip: Chip) -> tuple[list[Array], list[np.ndarray]]:
    """The arrays, and for each probe file the number of each record's probe: its place in what an array reads."""
    example = next(iter(files.values()))[0]
    cells, listed = [_cells(file, chip, example) for file in probes], np.zeros(chip.cells, bool)
    for own in cells:
        listed[own] = True
    numbers, chosen = np.cumsum(listed, dtype=np.int32) - 1, np.flatnonzero(listed).astype(np.int32)
    arrays: list[Array] = [CelArray(sample, path, chosen) for sample, paths in files.items() for path in paths]
    return arrays, [numbers[own] for own in cells]


def table_arrays(files: Files, probes: Sequence[ProbeFile], scratch: Path) -> tuple[list[Array], list[np.ndarray]]:
    """As `cel_arrays`. A probe that some table lacks has the number -1."""
    for file in (file for file in probes if "id" not in file.probes):
        raise InputError(f"{file.path} has no probe identifiers to find in a table of intensities. Add probe_id.")
    numbers, ids = pd.factorize(pd.concat([file.probes["id"] for file in probes]), sort=True)
    rows, everywhere = {}, np.ones(len(ids), bool)
    stored: list[tuple[str, Path, Path]] = []
    for path, samples in _users(files).items():
        columns = [scratch / f"raw{len(stored) + i}" for i in range(len(samples))]
        rows[path] = _store(path, samples, columns, ids)
        everywhere &= rows[path] >= 0
        stored += [(sample, path, column) for sample, column in zip(samples, columns, strict=True)]
    if not everywhere.any():
        raise InputError(f"No probe is in all of {examples(_users(files))}. Give tables of one chip.")
    if lost := (~everywhere).sum():
        log.warning("Left out %s probe(s) without intensities, such as %s.", f"{lost:,}", ids[everywhere.argmin()])
    kept = {path: own[everywhere] for path, own in rows.items()}
    arrays: list[Array] = [TableArray(sample, path, column, kept[path]) for sample, path, column in stored]
    numbers = np.where(everywhere, np.cumsum(everywhere) - 1, -1)[numbers].astype(np.int32)
    return arrays, np.split(numbers, np.cumsum([len(file.probes) for file in probes[:-1]], dtype=int))


def _store(path: Path, samples: list[str], columns: list[Path], ids: pd.Index) -> np.ndarray:
    """Copy the samples' intensities to `columns`, and return the row of each of `ids`, or -1."""
    names = []
    for own, values in read_intensities(path, samples):
        for i, column in enumerate(columns):
            with column.open("ab") as file:
                file.write(values[:, i].astype(np.float32).tobytes())
        names.append(own)
    size = len(listed := pd.concat(names))
    number = pd.factorize(pd.concat([ids.to_series(), listed]))[0][len(ids) :]
    known = number < len(ids)
    for line, name in listed[known & pd.Series(number).duplicated().to_numpy()].items():
        raise InputError(f"{path}, line {line}: the probe {name} has a second row. Keep one.")
    if 2 * known.sum() < min(size, len(ids)):
        raise InputError(
            f"{path} seems to be of another chip: of its {size:,} probes ({examples(listed[:4])}), the probe files "
            f"({examples(ids[:4])}) list {known.sum():,}. {SAME_CHIP}"
        )
    if not known.all():
        log.info("%s: left out %s row(s) that no probe file lists.", path, f"{size - known.sum():,}")
    rows = np.full(len(ids), -1, np.int32)
    rows[number[known]] = np.flatnonzero(known)
    return rows


def _users(files: Files) -> dict[Path, list[str]]:
    users: dict[Path, list[str]] = {}
    for sample, paths in files.items():
        for path in paths:
            users.setdefault(path.resolve(), []).append(sample)
    return dict(sorted(users.items()))


def _cells(file: ProbeFile, chip: Chip, cel: Path) -> np.ndarray:
    """From x and y, or else from identifiers that are y × columns + x + 1."""
    probes, other = file.probes, f"{file.path} is for another chip than {cel}, which is {chip}:"
    if file.chips and chip.name and not chip.name.lower().startswith(tuple(map(str.lower, file.chips))):
        raise InputError(f"{other} it names {examples(file.chips)}. {SAME_CHIP}")
    numeric = probes["id"].str.fullmatch(r"\d{1,15}") if "id" in probes else pd.Series([False])
    index = probes["id"].astype("int64[pyarrow]").to_numpy(int) - 1 if numeric.all() else None
    if "x" in probes:
        x, y = probes["x"].to_numpy(int), probes["y"].to_numpy(int)
        if index is not None and y.any():
            columns = (index - x)[y.argmax()] // y.max()
            if columns != chip.columns and (index == y * columns + x).all():
                raise InputError(f"{other} its probe identifiers are those of {columns} columns. {SAME_CHIP}")
        if x.max() >= chip.columns or y.max() >= chip.rows:
            raise InputError(f"{other} its probes reach x {x.max()} and y {y.max()}. {SAME_CHIP}")
        return y * chip.columns + x
    if index is None:
        raise InputError(
            f"{file.path}: the probe '{probes['id'][~numeric].iloc[0][:60]}' names no cell of a CEL file. Name each "
            "probe by the number y × columns + x + 1, or give a table with probe_x and probe_y."
        )
    if index.min() < 0 or index.max() >= chip.cells:
        raise InputError(f"{other} its probes are numbered from {index.min() + 1} to {index.max() + 1}. {SAME_CHIP}")
    return index


def read_intensities(path: Path, samples: Sequence[str]) -> Iterator[tuple[pd.Series, np.ndarray]]:
    """Pieces of the table: the probes' identifiers, and their intensities in these samples."""
    names, largest = [name for sample in samples for name in _spellings(sample)], 0.0
    for piece in table_pieces(path, [*ID_COLUMNS, *names]):
        columns = [_column(path, piece, sample) for sample in samples]
        if (label := next((name for name in ID_COLUMNS if name in piece), piece.columns[0])) in columns:
            raise InputError(f"{path} has no column of probes. Put their identifiers first, under 'probe_id'.")
        values = np.column_stack([quick_numbers(piece, column, path) for column in columns])
        for row, column in np.argwhere(~(np.isfinite(values) & (values >= 0)))[:1]:
            raise InputError(
                f"{path}, line {piece.index[row]}: '{piece[columns[column]].iloc[row]}' in the column "
                f"'{columns[column]}' is no raw intensity. Give one of 0 or more, or remove the probe's row."
            )
        largest = max(largest, values.max(initial=0))
        yield plain_ids(piece[label]), values
    if not largest:
        raise InputError(f"{path} holds no intensities. Give a row for each probe.")
    if largest < LARGEST_LOG:
        raise InputError(
            f"{path} has no intensity above {largest:.3g}, as if it held logarithms. Give raw, linear intensities."
        )


def _spellings(sample: str) -> list[str]:
    """R's readers of CEL files name columns after the files."""
    return [sample, f"{sample}.CEL", f"{sample}.CEL.gz"]


def _column(path: Path, piece: pd.DataFrame, sample: str) -> str:
    found = [name for name in _spellings(sample) if name in piece]
    if len(found) != 1:
        raise InputError(
            f"{path} needs one column for the sample {sample}. Its columns are {examples(piece.columns, 8)}. "
            "Name the samples as in the sheet."
        )
    return found[0]
