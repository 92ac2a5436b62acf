"""Other tools' matrices, with a row per gene or event and a column per sample."""

from collections import Counter
from pathlib import Path

import pandas as pd

from lrsplice.io.files import require_file
from lrsplice.io.tables import (
    HEADER_WITHIN,
    column_key,
    is_missing,
    numbers,
    read_rows,
    table_style,
)
from lrsplice.runtime.errors import InputError

GENE_LABELS = "gene_name gene_symbol genesymbol symbol gene gene_id".split()  # the best first
LABELS = ["event_id", "event", *GENE_LABELS, "event_type", "description", "id", "name"]
LARGEST_FILE = 300_000_000  # bytes


def read_matrix(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The columns of labels, and those of numbers. Rows go by line number."""
    require_file(path)
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path} is larger than {LARGEST_FILE // 10**6} MB. Keep only its more variable rows.")
    separator, rows = read_rows(path, LABELS)
    width = max(Counter(len(cells) for _, cells in rows).most_common(), key=lambda item: item[::-1], default=(0, 0))[0]
    rows = [row for row in rows if len(row[1]) >= width - 1 or not row[1][0].startswith("#")]
    first = next((i for i, (_, cells) in enumerate(rows) if len(cells) >= max(2, width - 1)), len(rows))
    labelled = (i for i, (_, cells) in enumerate(rows[:HEADER_WITHIN]) if column_key(cells[0]) in ("", *LABELS))
    first = next((i for i in labelled if len(rows[i][1]) >= width), first)
    if len(rows) < first + 2:
        raise InputError(f"{path} is no matrix. Give a header of samples, then a name and numbers on each row.")
    header = rows[first][1]
    body = [row for row in rows[first + 1 :] if row[1] != header]
    titles = [""] * (len(header) == width - 1) + header  # R and SUPPA leave out the first column's title
    titles = [column_key(title) if column_key(title) in LABELS else title for title in titles]
    if repeated := [title for title, n in Counter(titles).items() if n > 1]:
        raise InputError(f"{path}: the column '{repeated[0]}' appears twice. Rename or remove one.")
    for line, cells in body:
        if len(cells) > len(titles):
            raise InputError(f"{path}, line {line}: {len(cells)} cells, but the header has {len(titles)}. Correct it.")
        cells += [""] * (len(titles) - len(cells))
    table = pd.DataFrame([cells for _, cells in body], [line for line, _ in body], titles, dtype=str)
    table.attrs |= table_style(separator, body)
    named = [title for title in titles if title in ("", *LABELS)] or titles[:1]
    labels = [title for title in titles if title in named or _is_text(table[title])]
    return table[labels], pd.DataFrame({name: numbers(table, name, path) for name in titles if name not in labels})


def _is_text(cells: pd.Series) -> bool:
    given = cells[:HEADER_WITHIN][~is_missing(cells[:HEADER_WITHIN])]
    return len(given) > 0 and not given.str.match(r"[+-]?[.,]?\d").any()
