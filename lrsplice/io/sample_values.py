"""The parts of a result that have a column per sample, which may be too large to read at once."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from lrsplice.runtime.errors import InputError

KEY = ["event_id", "alternative"]
VALUES_AT_ONCE = 2_000_000


def read_sample_values(path: Path, samples: list[str]) -> Iterator[pd.DataFrame]:
    """Pieces of rows × samples, indexed by KEY."""
    types = dict.fromkeys(KEY, "str") | dict.fromkeys(samples, "float64")
    rows = max(1, VALUES_AT_ONCE // len(types))
    try:
        with pd.read_table(path, dtype=types, keep_default_na=False, na_values=["NA", ""], chunksize=rows) as pieces:
            for piece in pieces:
                # write_table guards names that a spreadsheet would run.
                piece.columns = piece.columns.str.replace(r"^'([=+@-].)", r"\1", regex=True)
                yield piece.set_index(KEY)[samples].astype(float)
    except (ValueError, KeyError) as error:
        raise InputError(f"{path} is no longer as lrsplice wrote it ({error}). Make the result again.") from error
