"""Parquet files that are written in pieces and read by ranges of rows."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lrsplice.runtime.errors import InputError

GROUP_ROWS, GROUP_VALUES = 8192, 500_000


class RowWriter:
    """Appends tables, or matrices. A matrix is one column, `values`, with a list of numbers in each row."""

    def __init__(self, path: Path) -> None:
        self.path, self.rows = path, 0
        self._writer: pq.ParquetWriter | None = None

    def append(self, piece: pa.Table | np.ndarray) -> None:
        group, is_table = GROUP_ROWS, isinstance(piece, pa.Table)
        table = piece
        if isinstance(piece, np.ndarray):
            group = max(1, min(GROUP_ROWS, GROUP_VALUES // piece.shape[1]))
            flat = pa.array(np.ascontiguousarray(piece, np.float32).ravel())
            table = pa.table({"values": pa.FixedSizeListArray.from_arrays(flat, piece.shape[1])})
        if self._writer is None:
            self.path.parent.mkdir(exist_ok=True)
            schema = pa.table(table).schema
            self._writer = pq.ParquetWriter(
                self.path, schema, compression="zstd", use_dictionary=is_table, write_statistics=False
            )
        if len(table):
            self._writer.write_table(table, group)
        self.rows += len(table)

    def close(self) -> None:
        if self._writer:
            self._writer.close()


class RowReader:
    """Reads only the row groups that a range needs. Threads and forked workers may share it."""

    def __init__(self, path: Path) -> None:
        try:
            self._source = pa.memory_map(str(path))
            self._metadata = pq.read_metadata(self._source)
        except (OSError, pa.ArrowException) as error:
            raise InputError(f"{path} is missing or damaged ({error}). Run lrsplice quantify again.") from error
        sizes = [self._metadata.row_group(i).num_rows for i in range(self._metadata.num_row_groups)]
        self._bounds = np.cumsum([0, *sizes])
        self._latest: dict[int, pa.Table] = {}  # the group read last, in which the next range often begins

    def table(self, start: int = 0, stop: int | None = None) -> pa.Table:
        file = pq.ParquetFile(self._source, metadata=self._metadata, pre_buffer=False)
        stop = int(self._bounds[-1]) if stop is None else stop
        if start >= stop:
            return file.schema_arrow.empty_table()
        first, last = np.searchsorted(self._bounds, [start, stop - 1], "right") - 1
        known = self._latest
        groups = [known[i] if i in known else file.read_row_group(i, use_threads=False) for i in range(first, last + 1)]
        self._latest = {last: groups[-1]}
        return pa.concat_tables(groups).slice(start - self._bounds[first], stop - start)

    def matrix(self, start: int, stop: int) -> np.ndarray:
        column = self.table(start, stop)["values"].combine_chunks()
        return column.flatten().to_numpy(zero_copy_only=False).reshape(len(column), column.type.list_size)
