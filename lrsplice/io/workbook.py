"""The first sheet of an xlsx file, as text."""

import re
import warnings
import zipfile
import zlib
from pathlib import Path
from typing import Any

from lrsplice.io.files import damaged

# zipfile's, then the XML parser's and openpyxl's for parts that are missing or malformed.
_FAILURES = zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, SyntaxError, LookupError, ValueError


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
