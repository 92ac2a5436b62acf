"""Users' tables of millions of rows, in pieces."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from lrsplice.io.files import open_bytes
from lrsplice.io.tables import numbers, read_table
from lrsplice.runtime.errors import InputError

TOP_BYTES, PIECE_BYTES = 4 << 20, 4 << 20


def table_pieces(path: Path, known: Collection[str] = ()) -> Iterator[pd.DataFrame]:
    """The rows of `read_table`. It reads the top of the file, and Arrow's far quicker parser reads on from there."""
    top = read_table(path, known, size=TOP_BYTES)
    yield top
    if top.empty or not top.attrs["separator"]:
        return
    line = int(top.index[-1])
    try:
        with open_bytes(path) as file:
            if len(file.read(TOP_BYTES)) < TOP_BYTES:
                return
        with open_bytes(path) as file:
            for _ in range(line):
                file.readline()
            for batch in csv.open_csv(
                file,
                csv.ReadOptions(column_names=list(top.columns), block_size=PIECE_BYTES, use_threads=False),
                csv.ParseOptions(delimiter=top.attrs["separator"], ignore_empty_lines=False),
                csv.ConvertOptions(column_types=dict.fromkeys(top.columns, pa.string())),
            ):
                piece = pa.table([pc.ascii_trim_whitespace(cells) for cells in batch], batch.schema.names).to_pandas()
                piece.index += line + 1
                piece.attrs, line = top.attrs, line + len(piece)
                yield piece[(piece != "").any(axis=1)]
    except pa.ArrowInvalid as error:
        if "Empty CSV" not in str(error):
            raise InputError(f"{path}, after line {line}: {str(error)[:200]}. Correct the row.") from error


def quick_numbers(piece: pd.DataFrame, column: str, path: Path) -> np.ndarray:
    """As `tables.numbers`."""
    if not piece.attrs.get("decimal_commas"):
        with suppress(pa.ArrowInvalid):
            return pa.array(piece[column]).cast(pa.float64()).to_numpy(zero_copy_only=False)
    return numbers(piece, column, path).to_numpy()
