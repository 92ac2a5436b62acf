"""Tables with a row per cell, as Seurat, scanpy and Loupe save them, matched to the cells of a discovery."""

import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from lrsplice.io.tables import column_key, read_rows, table_of_rows
from lrsplice.model.sequence import reverse_complement
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples
from lrsplice.store.molecules import cell_name

log = logging.getLogger(__name__)

LEAST_MATCHED = 0.1  # of the table's cells or the discovery's, whichever are fewer; chance gives under 1%
LABEL_COLUMNS = "cell_type celltype cell_types label labels annotation".split()
CLUSTER_COLUMNS = "cluster clusters seurat_clusters leiden louvain".split()
DONOR_COLUMNS = "donor donor_id patient patient_id individual subject".split()
_BASES = re.compile(r"([ACGT]{8,}(?:[_+][ACGT]{8,})*)([-.]\d+)?", re.IGNORECASE)


def read_cell_table(
    given: Path | str | pd.DataFrame, cells: pd.DataFrame, samples: Sequence[str]
) -> tuple[pd.DataFrame, np.ndarray]:
    """The table's other columns as text, by line, and the row of `cells` (sample, cell) that each line is about."""
    name = "The table of cells" if isinstance(given, pd.DataFrame) else str(given)
    ours = [cell_name(sample, cell, len(samples)) for sample, cell in zip(cells["sample"], cells["cell"], strict=True)]
    shapes = {_shape(own) for own in (*ours[:1000], *cells["cell"][:1000])}
    if isinstance(given, pd.DataFrame):
        table = given.reset_index(drop=isinstance(given.index, pd.RangeIndex)).rename(columns=str)
        table = table.astype("string").fillna("").astype(str)
    else:
        table = _read(Path(given), shapes)
    like_barcodes = table.head(100).map(lambda text: _is_barcode(text, shapes)).sum()
    column = like_barcodes.idxmax() if len(table) else None
    if column is None or not like_barcodes[column]:
        raise InputError(f"{name} has no column of cell barcodes such as {examples(ours, 2)}. Save it with them.")
    rows = _matched_rows(table, column, cells, ours, samples, name)
    matched = len(set(rows[rows >= 0].tolist()))
    if matched < max(1, LEAST_MATCHED * min(len(table), len(cells))):
        raise InputError(
            f"{name} matches only {matched:,} of the {len(cells):,} cells. It has barcodes such as "
            f"{examples(table[column][rows < 0], 3)}, and the reads have {examples(ours, 3)}. Give the table of these "
            "libraries" + (", with a column that names each cell's sample." if len(samples) > 1 else ".")
        )
    log.info(
        "%s names %s of the %s cells, and %s others.", name, f"{matched:,}", f"{len(cells):,}", f"{(rows < 0).sum():,}"
    )
    kept = table.drop(columns=column).assign(_row=rows)[rows >= 0].drop_duplicates()
    if len(twice := table[column][kept.index[kept["_row"].duplicated(keep=False)]]):
        raise InputError(f"{name} has differing rows for one cell: {examples(twice, 4)}. Keep one row for each.")
    kept = kept.sort_values("_row")
    rows = kept.pop("_row").to_numpy()
    kept.attrs = table.attrs | {"name": name}
    return kept, rows


def label_column(table: pd.DataFrame) -> str:
    """The column that obviously holds the cell types, or else nothing."""
    others = [name for name in table if column_key(name) not in (*DONOR_COLUMNS, "sample", "orig_ident")]
    others = [name for name in others if not (name.startswith("unnamed") and table[name].is_unique)]  # row numbers
    for known in LABEL_COLUMNS, CLUSTER_COLUMNS, None:
        if len(named := [name for name in others if known is None or column_key(name) in known]) == 1:
            return named[0]
        if named:
            break
    return ""


def _read(path: Path, shapes: set[str]) -> pd.DataFrame:
    """The header is what stands above the first barcode. R leaves the barcodes' column out of it, or has none."""
    separator, rows = read_rows(path)
    first = next((i for i, (_, row) in enumerate(rows) if any(_is_barcode(text, shapes) for text in row)), None)
    if first is None:
        return table_of_rows(path, separator, rows, ())
    width = max(len(row) for _, row in rows[first : first + 100])
    line, titles = rows[first - 1] if first else (0, [])
    if len(titles) == width - 1:
        titles = ["", *titles]
    elif len(titles) < width:
        titles = [f"column{number}" for number in range(1, width + 1)]
    titles = [title or f"unnamed{number}" for number, title in enumerate(titles, 1)]
    return table_of_rows(path, separator, [(line, titles), *rows[first:]], titles)


def _shape(barcode: str) -> str:
    return re.sub(r"\d+", "0", _BASES.sub("", barcode))


def _is_barcode(text: str, shapes: set[str]) -> bool:
    return bool(_BASES.search(text) or (text and _shape(text) in shapes))


def _matched_rows(
    table: pd.DataFrame, column: str, cells: pd.DataFrame, ours: list[str], samples: Sequence[str], name: str
) -> np.ndarray:
    """For each row of the table, its row of `cells` or -1, by whichever way of spelling barcodes matches most."""
    exact = _looked_up(table[column], ours)
    bases, marks = zip(*map(_parts, table[column]), strict=True)
    by_key = {column_key(sample): sample for sample in samples}
    owners = [pd.Series([column_key(mark) for mark, _ in marks]).map(by_key)]
    owners += [cells_of.map(column_key).map(by_key) for _, cells_of in table.items() if cells_of.nunique() < 5000]
    owner = max(owners, key=lambda own: own.count())
    if not owner.count() and len(samples) == 1:
        owner = pd.Series(samples[0], owner.index)
    keys = list(zip(cells["sample"], (_parts(own)[0] for own in cells["cell"]), strict=True))
    # Iso-Seq reads 10x barcodes from the other strand.
    turned = [reverse_complement(own.encode("ascii", "replace")).decode() for own in bases]
    forward, backward = (_looked_up(zip(owner, own, strict=True), keys) for own in (bases, turned))
    with_sample = _looked_up(zip(owner, table[column], strict=True), zip(cells["sample"], cells["cell"], strict=True))
    # Where the reads' own suffixes tell libraries apart, they must be matched too.
    loose = (forward, backward) if len({_parts(own)[1] for own in cells["cell"]}) == 1 else ()
    best = max(exact, with_sample, *loose, key=lambda rows: len(set(rows.tolist()) - {-1}))
    if best is not exact and best is not with_sample:
        found = pd.DataFrame({"owner": owner.to_numpy(), "mark": marks, "name": table[column].to_numpy()})[best >= 0]
        found = found.drop_duplicates(["owner", "mark"])
        if len(mixed := found[found["owner"].duplicated(keep=False)]):
            raise InputError(
                f"{name} holds cells of several libraries ({examples(mixed['name'], 3)}), which may share barcodes. "
                f"Add a column that names each cell's sample: {examples(samples, 5)}."
            )
    if best is backward:
        log.info("The barcodes of %s are the reverse complements of the reads'.", name)
    return best


def _parts(barcode: str) -> tuple[str, tuple[str, str]]:
    """Its bases, and what marks its library: a name, and a suffix such as -1."""
    if not (found := _BASES.search(barcode)):
        return re.sub(r"-\d+$", "", barcode), ("", "")
    mark = (barcode[: found.start()] + barcode[found.end() :]).strip("_-.:# ")
    return found[1].upper(), (mark, (found[2] or "")[1:])


def _looked_up(wanted: Iterable, known: Iterable) -> np.ndarray:
    rows = {key: row for row, key in enumerate(known)}
    return np.array([rows.get(key, -1) for key in wanted], int)
