"""Where the assigned reads of a discovery folder begin and end, read quickly and in pieces."""

from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
from pyarrow import compute, csv
from xopen import xopen

from lrsplice.io.files import damaged, require_file
from lrsplice.store.discovery import ASSIGNMENTS, DiscoveryFolder

_NAMES = pa.dictionary(pa.int32(), pa.string())
_TYPES = {"sample": _NAMES, "transcript_id": _NAMES, "status": pa.string(), "start": pa.int64(), "end": pa.int64()}


def has_read_spans(folder: DiscoveryFolder) -> bool:
    """Folders of the first release do not say where their reads begin and end."""
    require_file(path := folder.path / ASSIGNMENTS.file)
    try:
        with xopen(path, "rt", threads=0) as lines:
            return "start" in next(lines, "").split()
    except (OSError, EOFError, ValueError) as error:
        raise damaged(path, error) from error


def read_spans(folder: DiscoveryFolder) -> Iterator[pd.DataFrame]:
    """Pieces with the columns sample and transcript_id, as categories, and start and end, 1-based and closed."""
    path, reading = folder.path / ASSIGNMENTS.file, csv.ReadOptions(use_threads=False, block_size=1 << 24)
    converting = csv.ConvertOptions(column_types=_TYPES, include_columns=list(_TYPES))
    try:
        for piece in csv.open_csv(path, reading, csv.ParseOptions(delimiter="\t", quote_char=False), converting):
            yield piece.filter(compute.equal(piece["status"], "assigned")).drop_columns("status").to_pandas()
    except (OSError, ValueError, KeyError) as error:
        raise damaged(path, error) from error
