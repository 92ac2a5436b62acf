"""Lists of samples as users and other tools keep them."""

import re
from pathlib import Path

import pandas as pd

from lrsplice.io.sheet import FILE_COLUMNS, NAME_COLUMNS, read_covariates
from lrsplice.io.tables import column_key, read_rows
from lrsplice.runtime.errors import InputError

_TITLES = {*NAME_COLUMNS, *FILE_COLUMNS, "group", "condition"}


def read_groups(path: Path) -> pd.DataFrame:
    """Covariates by sample: of a sample sheet, or of a groups file with no header, as LeafCutter's is."""
    rows = _rows(path)
    if any(column_key(cell) in NAME_COLUMNS for cells in rows.values() for cell in cells):
        return read_covariates(path)
    if rows and _TITLES & set(map(column_key, next(iter(rows.values())))):
        raise InputError(f"{path} has a header but no column 'sample'. Give the column of names that title.")
    width = max(map(len, rows.values()), default=0)
    short = [line for line, cells in rows.items() if len(cells) < max(width, 2)]
    if short or not rows:
        line = f", line {short[0]}" if rows else ""
        raise InputError(f"{path}{line}: a sample or its group is missing. Give a sample and a group on each line.")
    table = pd.DataFrame(list(rows.values()), list(rows), dtype=str)
    if len(repeated := table[0][table[0].duplicated()]):
        raise InputError(f"{path}, line {repeated.index[0]}: {repeated.iloc[0]} is listed twice. Remove one row.")
    table.columns = ["sample", "group", *(f"column{i}" for i in range(3, width + 1))]
    return table.set_index("sample")


def read_bam_list(path: Path) -> list[str]:
    """rMATS's b1.txt or b2.txt: files with commas between."""
    return [
        name.strip() for cells in _rows(path).values() for cell in cells for name in cell.split(",") if name.strip()
    ]


def file_stem(name: str) -> str:
    return re.sub(r"(\.(bam|cram|splice|junc))+$", "", re.split(r"[/\\]", name)[-1], flags=re.IGNORECASE)


def _rows(path: Path) -> dict[int, list[str]]:
    rows = read_rows(path, _TITLES)[1]
    return {line: cells for line, cells in rows if cells[0][:1] != "#" or column_key(cells[0]) in NAME_COLUMNS}
