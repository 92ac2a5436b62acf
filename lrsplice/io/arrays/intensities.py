"""Tables of raw intensities: a row per probe and a column per sample."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from lrsplice.io.arrays.probes import ID_COLUMNS, plain_ids
from lrsplice.io.contigs import examples
from lrsplice.io.large_tables import quick_numbers, table_pieces
from lrsplice.runtime.errors import InputError

LARGEST_LOG = 24  # scanners reach 2 ** 16 or 2 ** 20, so a table that stays below this holds logarithms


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
