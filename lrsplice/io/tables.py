"""The lenient reader of tables that people type or edit, and the one writer of ours."""

import csv
import io
import math
import re
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import IO, Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from charset_normalizer import from_bytes

from lrsplice.io.files import damaged, first_bytes, open_bytes
from lrsplice.io.formulas import SIGNS, original_text, spreadsheet_text
from lrsplice.runtime.errors import InputError

SEPARATORS = "\t,;|"
HEADER_WITHIN = 50  # rows
ROWS_AT_ONCE = 10_000
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "-", "?"})

_DECIMAL_COMMA = r"[+-]?\d*,\d+(?:[eE][+-]?\d+)?"
_GROUPED = r"[+-]?[1-9]\d{0,2},\d{3}"
_GROUPED_BY_POINT = r"[+-]?[1-9]\d{0,2}\.\d{3}"

Rows = list[tuple[int, list[str]]]

# zipfile's, then the XML parser's and openpyxl's for parts that are missing or malformed.
_FAILURES = zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, SyntaxError, LookupError, ValueError


def column_key(name: str) -> str:
    """A header as it is compared: `Short reads`, `short-reads` and `SHORT_READS` are one."""
    return re.sub(r"[\s_.-]+", "_", normalize("NFKC", name).strip().lstrip("#").strip().casefold())


def read_table(path: Path, known: Collection[str] = (), *, header: bool = True, size: int = -1) -> pd.DataFrame:
    """A delimited text file (compressed or not) or the first sheet of an xlsx file, as stripped text.

    The index holds line numbers. Titles above the header, comments and empty rows are left out. The header is the
    row with most of the `known` columns, which are returned under those names however they were spelt. With
    `header=False` the columns are numbered, and titles stay. `attrs["separator"]` is what divided the cells.
    With `size`, only the whole lines within that many bytes of text are read.
    """
    separator, rows = _read_rows(path, {column_key(name) for name in known}, size)
    return table_of_rows(path, separator, rows, known, header)


def table_of_rows(path: Path, separator: str, rows: Rows, known: Collection[str], header: bool = True) -> pd.DataFrame:
    """`read_table`, from the lines' numbers and cells."""
    names = {column_key(name): name for name in known}
    if not rows:
        raise InputError(f"{path} is empty. Give a table with a header and at least one row.")
    first = _header_row(rows, names)[1] if header else 0
    line, titles = rows[first]
    body = [(number, cells) for number, cells in rows[first + header :] if cells != titles or not header]
    body = [(number, cells) for number, cells in body if not _is_comment(cells, len(titles) if header else math.inf)]
    if header:
        columns: list = [_known_as(title, titles, names) for title in titles]
        if repeated := [title for title, n in Counter(map(str.casefold, columns)).items() if n > 1 and title]:
            raise InputError(f"{path}, line {line}: the column '{repeated[0]}' appears twice. Rename or remove one.")
    else:
        columns = list(range(max((len(cells) for _, cells in body), default=1)))
    for number, cells in body:
        if len(cells) > len(columns):
            raise InputError(
                f"{path}, line {number}: {len(cells)} cells, but the header has {len(columns)}. "
                "Name every column, and quote cells that hold the separator. In R, write with col.names=NA."
            )
        if header and separator == " " and len(cells) < len(columns):
            raise InputError(
                f"{path}, line {number}: {len(cells)} cells, but the header has {len(columns)}, and spaces do not "
                "show which are empty. Write NA in those, or put tabs between the cells."
            )
    padded = [cells + [""] * (len(columns) - len(cells)) for _, cells in body]
    table = pd.DataFrame(padded, index=[number for number, _ in body], columns=columns, dtype=str)
    table = table.loc[:, [name != "" or bool((table.iloc[:, i] != "").any()) for i, name in enumerate(columns)]]
    if table.columns.has_duplicates:
        raise InputError(f"{path}, line {line}: several columns have no title. Name them, or remove them.")
    table.attrs |= table_style(separator, body)
    return table


def _known_as(title: str, titles: list[str], names: dict[str, str]) -> str:
    """Samples such as A-1 and A_1 have one key, and each keeps its own column."""
    name = names.get(column_key(title), title)
    return title if name in titles else name


def _is_comment(cells: list[str], width: float) -> bool:
    """A sample may be called #1, and its last cells may be empty."""
    return cells[0][:1] == "#" and len(cells) < width and not (len(cells) > 1 and cells[0][1:2].isdigit())


def table_style(separator: str, body: Rows) -> dict[str, object]:
    """The `attrs` by which `numbers` reads a table's cells."""
    top = (cell for _, cells in body[:HEADER_WITHIN] for cell in cells if "," in cell)
    commas = separator == ";" or any(re.fullmatch(_DECIMAL_COMMA, cell) for cell in top)
    return {"separator": separator, "decimal_commas": commas}


def read_rows(path: Path, known: Collection[str] = (), size: int = -1) -> tuple[str, Rows]:
    """For files that are no rectangle: the separator, and the number and cells of each line that is not empty."""
    separator, rows = _read_rows(path, {column_key(name) for name in known}, size)
    if all(len(cells) == 1 for _, cells in rows):
        return " ", [(line, cells[0].replace('"', "").split() or cells) for line, cells in rows]
    return separator, rows


def is_missing(cells: pd.Series) -> pd.Series:
    return cells.str.casefold().isin(MISSING)


def with_decimal_points(table: pd.DataFrame, column: str, path: Path) -> pd.Series:
    """A column of `read_table`, with points for decimal commas if it holds nothing but numbers."""
    cells = table[column]
    given = cells[~is_missing(cells)].str.replace("\u2212", "-")
    commas = given[given.str.fullmatch(_DECIMAL_COMMA)]
    if pd.to_numeric(given.drop(commas.index), errors="coerce").isna().any():
        return cells
    if len(commas) and table.attrs.get("separator") != ";" and commas.str.fullmatch(_GROUPED).all():
        raise InputError(
            f"{path}, line {commas.index[0]}: the comma of '{commas.iloc[0]}' in the column '{column}' may mark "
            "decimals or thousands. Write decimals with a point, and no thousands separator."
        )
    if len(commas) or table.attrs.get("decimal_commas"):
        points = given[given.str.contains(".", regex=False)]
        if len(points) and points.str.fullmatch(_GROUPED_BY_POINT).all():
            raise InputError(
                f"{path}, line {points.index[0]}: the point of '{points.iloc[0]}' in the column '{column}' may mark "
                "decimals or thousands. Save the table with commas or tabs, decimal points and no thousands separator."
            )
    return given.str.replace(",", ".").combine_first(cells)


def numbers(table: pd.DataFrame, column: str, path: Path) -> pd.Series:
    """A column of `read_table` as floats, NaN where it is missing. Anything else is an error."""
    if not table.attrs.get("decimal_commas"):
        with suppress(ValueError):
            return table[column].astype(float)
    cells = with_decimal_points(table, column, path)
    values = pd.to_numeric(cells, errors="coerce").astype(float)
    if len(bad := cells[values.isna() & ~is_missing(cells)]):
        bad = bad.iloc[bad.str.fullmatch(_DECIMAL_COMMA).to_numpy(bool).argsort(kind="stable")]
        raise InputError(
            f"{path}, line {bad.index[0]}: '{bad.iloc[0]}' in the column '{column}' is not a number. Correct it."
        )
    return values


def write_table(
    table: pd.DataFrame, target: Path | IO[str], *, header: bool = True, float_format: str = "%.6g"
) -> None:
    """Write tab-separated text without the index: `NA` for what is missing, and `true` or `false`.

    Text that a spreadsheet would run as a formula gets a leading apostrophe, which `read_table` takes off again.
    """
    with target.open("w", encoding="utf-8", newline="") if isinstance(target, Path) else nullcontext(target) as file:
        if header:
            file.write("\t".join(_cells(table.columns.to_series().astype(str)).to_pylist()) + "\n")
        for first in range(0, len(table), ROWS_AT_ONCE):
            rows = table.iloc[first : first + ROWS_AT_ONCE]
            _write_lines(file, [_cells(column, float_format) for _, column in rows.items()])


def _cells(column: pd.Series, float_format: str = "%.6g") -> pa.Array:
    """A column as it is written; null where it is missing."""
    if column.dtype.kind in "iub" or pd.api.types.infer_dtype(column) == "boolean":
        return pa.array(column, from_pandas=True).cast(pa.string())
    if column.dtype.kind == "f":
        values = column.to_numpy(float, na_value=np.nan)
        return pa.array([float_format % value for value in values.tolist()], pa.string(), mask=np.isnan(values))
    return _text_cells(pa.table({"text": column.astype("string")})["text"])


def _text_cells(column: pa.ChunkedArray) -> pa.Array:
    text = pa.concat_arrays([pa.array([], pa.string()), *column.cast(pa.string()).chunks])
    # Hardly any column needs a change, and one search of all its bytes is far quicker than one of each cell.
    content = b"" if (buffer := text.buffers()[2]) is None else buffer.to_pybytes()
    signed = pc.is_in(pc.utf8_slice_codeunits(text, 0, 1), pa.array(list(SIGNS)))
    risky = pc.any(pc.and_(signed, pc.greater(pc.binary_length(text), 1))).as_py()
    if not risky and not any(mark in content for mark in b'"\t\r\n'):
        return text
    text = pa.array(as_text(text.to_pandas()), pa.string())
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring(text, '"'), quoted, text)


def _write_lines(file: IO[str], columns: list[pa.Array]) -> None:
    lines = pc.binary_join_element_wise(*columns, "\t", null_handling="replace", null_replacement="NA")
    if len(lines):
        file.write(pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_py())
        file.write("\n")


def number_rows(values: np.ndarray, decimals: int) -> pa.Array:
    """Each row of a matrix as tab-separated text, for `append_rows`."""
    numbers = pa.array(np.round(values, decimals).ravel(), from_pandas=True)
    # Rounded values repeat, and are spelt once each.
    distinct = numbers.dictionary_encode(null_encoding="encode")
    cells = distinct.dictionary.cast(pa.string()).fill_null("NA").take(distinct.indices)
    bounds = pa.array(np.arange(len(values) + 1) * values.shape[1], pa.int32())
    return pc.binary_join(pa.ListArray.from_arrays(bounds, cells), "\t")


def append_rows(path: Path, labels: pa.Table, numbers: pa.Array) -> None:
    """Add rows to a table that `write_table` began: labels, then `number_rows`. It is many times faster."""
    with path.open("a", encoding="utf-8", newline="") as file:
        _write_lines(file, [*map(_text_cells, labels.columns), numbers])


def as_text(cells: pd.Series) -> pd.Series:
    """Cells on one line each, which a spreadsheet shows and does not run."""
    text = cells.astype("string").str.replace(r"[\t\r\n]+", " ", regex=True)
    risky = text.str.match(f"[{SIGNS}].", na=False)
    return text.map(spreadsheet_text, na_action="ignore").astype("string") if risky.any() else text


def _read_rows(path: Path, names: Collection[str], size: int) -> tuple[str, Rows]:
    start = first_bytes(path)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is an old or encrypted Excel file. Save it as .xlsx or .csv.")
    if start.startswith(b"PK\x03\x04"):
        return "", tidy_rows(list(enumerate(read_workbook(path), 1)))
    with open_bytes(path) as file:
        raw = file.read(size)
    raw = raw[: raw.rfind(b"\n") + 1] if len(raw) == size else raw
    decoded = from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise InputError(f"{path} is not a table. Give tab- or comma-separated text in UTF-8, or an .xlsx file.")
    top = "\n".join(text[:1_000_000].splitlines()[:HEADER_WITHIN])
    fits = {mark: _header_row(_split(path, top, mark), names)[0] for mark in SEPARATORS}
    separator = max(fits, key=fits.__getitem__)
    if max(fits[separator]) <= 1 and (spaced := _header_row(_split(path, top, " "), names)[0])[0] > 1:
        separator = " " if spaced > fits[separator] else separator
    rows = _split(path, text, separator)
    if '"' in text:
        _refuse_swallowed_rows(path, rows, separator)
    return separator, rows


def _refuse_swallowed_rows(path: Path, rows: Rows, separator: str) -> None:
    """A cell may hold a line break, but one that holds a whole row began with a stray quotation mark."""
    for line, cells in rows:
        for column, cell in enumerate(cells):
            if "\n" in cell and cell.count(separator) >= max(column, len(cells) - 1):
                raise InputError(
                    f"{path}, before line {line}: a quotation mark joins several rows into the cell {cell[:40]!r}. "
                    "Remove the mark, or the line breaks within the cell."
                )


def _split(path: Path, text: str, separator: str) -> Rows:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        return tidy_rows([(reader.line_num, cells) for cells in reader])
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Check its quotation marks.") from error


def tidy_rows(rows: Rows) -> Rows:
    for _, cells in rows:
        cells[:] = [original_text(cell) if cell[:1] == "'" else cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
    return [row for row in rows if row[1]]


def _header_row(rows: Rows, names: Collection[str]) -> tuple[tuple[int, int], int]:
    """How well the likeliest header fits (known names, then cells), and its index."""
    top = [cells for _, cells in rows[:HEADER_WITHIN]]
    if not top:
        return (0, 0), 0
    hits = [len({column_key(cell) for cell in cells} & set(names)) for cells in top]
    usual = max(Counter(map(len, top)).most_common(), key=lambda item: item[::-1])[0]
    if max(hits):
        first = max(range(len(top)), key=lambda i: (hits[i], len(top[i]) > 1))
        return (hits[first], min(len(top[first]), usual)), first
    return (0, usual), next(i for i, cells in enumerate(top) if len(cells) >= usual)


def read_workbook(path: Path) -> list[list[str]]:
    from openpyxl import load_workbook

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore", category=UserWarning):
            sheet = load_workbook(file, read_only=True, data_only=True).worksheets[0]
            sheet.reset_dimensions()  # some programs state them wrongly
            return [[_text(cell) for cell in row] for row in sheet.rows]
    except _FAILURES as error:
        raise damaged(path, error) from error


def _text(cell: Any) -> str:
    if type(cell.value) in (int, float) and cell.value % 1 == 0:
        # The number 1 in the format 000 is what its owner sees as 001.
        return str(int(cell.value)).zfill(len(cell.number_format) if re.fullmatch("0+", cell.number_format) else 0)
    return "" if cell.value is None else str(cell.value)
