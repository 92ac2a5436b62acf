"""Affymetrix CEL files: text (version 3), binary (version 4) and Command Console (Calvin), gzipped or not."""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv

from lrsplice.io.files import damaged, first_bytes, open_bytes
from lrsplice.runtime.errors import InputError

MAX_CELLS = 12_000_000  # the largest chips, such as HTA 2.0 and Clariom D, have 6.9 million
HEADER_BYTES, BYTES_PER_CELL = 4 << 20, 64  # a cell takes 10 bytes in binary and about 30 as text
TEXT, BINARY, CALVIN = b"[CEL]", b"\x40\0\0\0\x04\0\0\0", b"\x3b\x01\0"
_BINARY_CELL = np.dtype([("mean", "<f4"), ("deviation", "<f4"), ("pixels", "<i2")])


class Chip(NamedTuple):
    name: str  # empty if the file does not say
    columns: int
    rows: int

    @property
    def cells(self) -> int:
        return self.columns * self.rows

    def __str__(self) -> str:
        return f"{self.name or 'a chip'} of {self.columns} × {self.rows} cells"


def is_cel(path: Path) -> bool:
    """By its content or, so that a damaged one is not taken for a table, by its name."""
    return first_bytes(path).startswith((TEXT, BINARY, CALVIN)) or path.name.lower().endswith((".cel", ".cel.gz"))


def read_chip(path: Path) -> Chip:
    with _opened(path) as file:
        return _chip(path, file.read(HEADER_BYTES))


def read_cel(path: Path) -> np.ndarray:
    """The intensity of every cell, at the index y × columns + x."""
    chip = read_chip(path)
    most = HEADER_BYTES + BYTES_PER_CELL * chip.cells
    with _opened(path) as file:
        data = file.read(most + 1)
        if len(data) > most:
            raise InputError(f"{path} is far larger than a CEL file for {chip} can be. Export it again.")
        parse = _binary if data.startswith(BINARY) else _calvin if data.startswith(CALVIN) else _text
        values = parse(data, chip).astype(np.float32)
    if len(bad := np.flatnonzero(~(np.isfinite(values) & (values >= 0)))):
        y, x = divmod(int(bad[0]), chip.columns)
        raise damaged(path, f"the cell at x {x}, y {y} has no valid intensity")
    return values


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    if not first_bytes(path).startswith((TEXT, BINARY, CALVIN)):
        raise InputError(f"{path} is not a CEL file in text, binary or Calvin format. Export or download it again.")
    try:
        with open_bytes(path) as file:
            yield file
    except struct.error as error:
        raise damaged(path, "it ends too early") from error
    except ValueError as error:
        raise damaged(path, str(error)[:200]) from error


def _chip(path: Path, head: bytes) -> Chip:
    if head.startswith(CALVIN):
        chip = _calvin_chip(path, _Cursor(head, ">", 10))
    else:
        # Writers disagree on the order of the dimensions in binary files, but not on those in the header's text.
        header = _Cursor(head, "<", 20).text() if head.startswith(BINARY) else head.partition(b"[INTENSITY]")[0]
        columns, rows = (re.search(rb"^%s=(\d+)" % word, header, re.MULTILINE) for word in (b"Cols", b"Rows"))
        if not columns or not rows:
            raise ValueError("its header lacks Cols or Rows")
        name = re.search(rb"([\w.+-]{1,80})\.1sq", header)
        chip = Chip(name[1].decode() if name else "", int(columns[1]), int(rows[1]))
    if min(chip.columns, chip.rows) < 1 or chip.cells > MAX_CELLS:
        raise InputError(
            f"{path} declares {chip}, but a chip may have from 1 to {MAX_CELLS:,}. Export or download it again."
        )
    return chip


def _text(data: bytes, chip: Chip) -> np.ndarray:
    section = re.search(rb"\[INTENSITY\]\s+NumberCells=(\d+)\s+CellHeader=X\s+Y\s+MEAN[^\n]*\n", data[:HEADER_BYTES])
    if not section:
        raise ValueError("it has no [INTENSITY] section")
    _check_count(int(section[1]), chip)
    end = data.find(b"[", section.end())
    body = memoryview(data)[section.end() : end if end >= 0 else len(data)]
    types = {"f0": pa.int32(), "f1": pa.int32(), "f2": pa.float32()}
    table = csv.read_csv(
        io.BytesIO(body),
        csv.ReadOptions(column_names=[f"f{i}" for i in range(5)], use_threads=False),
        csv.ParseOptions(delimiter="\t"),
        csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=[]),
    )
    _check_count(len(table), chip)
    x, y, mean = (column.to_numpy() for column in table.columns)
    if min(x.min(), y.min()) < 0 or x.max() >= chip.columns or y.max() >= chip.rows:
        raise ValueError(f"it has cells outside {chip}")
    values = np.full(chip.cells, np.nan, np.float32)
    values[y * chip.columns + x] = mean
    return values


def _binary(data: bytes, chip: Chip) -> np.ndarray:
    cursor = _Cursor(data, "<", 16)
    _check_count(cursor.number(), chip)
    for _ in range(3):
        cursor.text()
    cursor.take(16)
    return np.frombuffer(cursor.take(chip.cells * _BINARY_CELL.itemsize), _BINARY_CELL)["mean"]


def _calvin_chip(path: Path, cursor: "_Cursor") -> Chip:
    if (kind := cursor.text()) != b"affymetrix-calvin-intensity":
        shown = kind[:60].decode("ascii", "replace")
        raise InputError(f"{path} holds {shown!r}, not intensities of one channel. Give the array's CEL file.")
    cursor.text(), cursor.wide(), cursor.wide()
    found = cursor.parameters()
    columns, rows = (struct.unpack_from(">i", found.get(f"affymetrix-cel-{n}", b""))[0] for n in ("cols", "rows"))
    return Chip(found.get("affymetrix-array-type", b"").decode("utf-16-be").strip("\0"), columns, rows)


def _calvin(data: bytes, chip: Chip) -> np.ndarray:
    cursor, values = _Cursor(data, ">", 6), None
    cursor.at = cursor.number() + 4
    following, sets = cursor.number(), cursor.number()
    for _ in range(min(sets, 100)):
        cursor.at = following
        first, following, name = cursor.number(), cursor.number(), cursor.wide()
        cursor.parameters()
        width = sum((cursor.wide(), cursor.take(1), cursor.number())[2] for _ in range(cursor.number()))
        count, cursor.at = cursor.number(), first
        content = cursor.take(count * width)  # of every set, so that a cut anywhere is noticed
        if name == "Intensity" and width == 4:
            _check_count(count, chip)
            values = np.frombuffer(content, ">f4")
    if values is None:
        raise ValueError("it has no Intensity data set")
    return values


def _check_count(cells: int, chip: Chip) -> None:
    if cells != chip.cells:
        raise ValueError(f"it has {cells:,} cells, where its header declares {chip.columns} × {chip.rows}")


class _Cursor:
    """Reads binary fields in one byte order, and raises struct.error past the end."""

    def __init__(self, data: bytes, order: str, at: int) -> None:
        self.data, self.order, self.at = memoryview(data), order, at

    def take(self, size: int) -> memoryview:
        if self.at + size > len(self.data):
            raise struct.error
        self.at += size
        return self.data[self.at - size : self.at]

    def number(self) -> int:
        return struct.unpack(f"{self.order}I", self.take(4))[0]

    def text(self) -> bytes:
        return bytes(self.take(self.number()))

    def wide(self) -> str:
        return str(self.take(2 * self.number()), "utf-16-be")

    def parameters(self) -> dict[str, bytes]:
        triples = ((self.wide(), self.text(), self.wide()) for _ in range(self.number()))
        return {name: value for name, value, _ in triples}
