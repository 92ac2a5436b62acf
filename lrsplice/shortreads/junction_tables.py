"""One sample's junction counts, as STAR, regtools, TopHat and others write them."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from lrsplice.io.files import open_bytes
from lrsplice.io.places import LIMIT
from lrsplice.model.coordinates import zero_based
from lrsplice.runtime.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

FORMATS = {
    "star": "a STAR junction table",
    "bed12": "regtools or TopHat BED12",
    "bed6": "BED6 (0-based, half-open introns)",
    "leafcutter": "a LeafCutter count table",
    "leafcutter2": "a LeafCutter2 count table",
}
COLUMNS = {"star": 9, "bed12": 12, "bed6": 6}
_STRANDS = {"+": 1, "-": -1, "\u2212": -1, ".": 0, "?": 0, "*": 0}
_STAR_STRANDS = {"0": 0, "1": 1, "2": -1, "0.0": 0, "1.0": 1, "2.0": -1}
_REMEDY = "Give a BAM or CRAM file, STAR's SJ.out.tab, junctions as BED12 or BED6, or a LeafCutter count table."


class JunctionRows(NamedTuple):
    format: str
    contig: np.ndarray
    start: np.ndarray
    end: np.ndarray
    strand: np.ndarray
    unique: np.ndarray
    multi: np.ndarray | None = None


def read_junction_table(path: Path, format: str | None = None) -> JunctionRows:
    """The format is told from the content, unless it is given."""
    cells = _clean_cells(path)
    table = _Table(path, _typed_cells(path) if cells is None else cells)
    format = format or table.detect()
    if table.width < COLUMNS[format]:
        raise InputError(f"{path} has {table.width} columns, but {FORMATS[format]} has {COLUMNS[format]}. {_REMEDY}")
    table.require((table.cells[0] != "").to_numpy(), 0, "is not a contig")
    numbers, names = table.cells[0].factorize()
    contig, start, end = names.astype(str).to_numpy()[numbers], table.integers(1), table.integers(2)
    if format == "star":
        counts = table.integers(6), table.integers(7)
        rows = JunctionRows(format, contig, zero_based(start), end, table.strands(3, _STAR_STRANDS), *counts)
    else:
        if format == "bed12":
            start, end = table.between_anchors(start, end)
        rows = JunctionRows(format, contig, start, end, table.strands(5, _STRANDS), table.integers(4))
    table.require((rows.start >= 0) & (rows.start < rows.end), 2, "does not end an intron that starts before it")
    return rows


class _Table:
    def __init__(self, path: Path, cells: "pd.DataFrame") -> None:
        self.path, self.cells, self.width = path, cells, cells.shape[1]

    def detect(self) -> str:
        if self.width in (6, 7, 12) and self._mostly(5, _STRANDS):
            return "bed12" if self.width == 12 else "bed6"
        if self.width == 9 and self._mostly(3, _STAR_STRANDS) and self._mostly(5, _STAR_STRANDS):
            return "star"
        raise InputError(
            f"{self.path}: its {self.width} columns fit none of STAR's table (9), BED12 and BED6. {_REMEDY} "
            "If it is one of them with further columns, name it with --junction-format."
        )

    def require(self, good: np.ndarray, column: int, fault: str) -> None:
        if not good.all():
            row = int(good.argmin())
            raise InputError(
                f"{self.path}, line {self.cells.index[row]}: '{self.cells[column].iloc[row]}' in column {column + 1} "
                f"{fault}. Correct the row, or export the file again."
            )

    def integers(self, column: int) -> np.ndarray:
        import pandas as pd

        cells = self.cells[column]
        if not pd.api.types.is_numeric_dtype(cells):
            grouped = cells.str.fullmatch(r"[1-9]\d{0,2}(?:[,' \u00a0\u202f]\d{3})+")
            cells = pd.to_numeric(cells.mask(grouped, cells.str.replace(r"\D", "", regex=True)), errors="coerce")
        values = cells.to_numpy(float, na_value=np.nan)
        self.require((values >= 0) & (values < LIMIT) & (values == np.floor(values)), column, "is not a whole number")
        return values.astype(np.int64)

    def strands(self, column: int, codes: dict[str, int]) -> np.ndarray:
        numbers, spellings = self.cells[column].factorize(use_na_sentinel=False)
        strands = spellings.astype(str).map(codes).to_numpy(float)[numbers]
        self.require(np.isfinite(strands), column, "is not a strand")
        return strands.astype(np.int64)

    def between_anchors(self, start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self.require(self.integers(9) == 2, 9, "is not the 2 blocks of a junction; this may be a file of transcripts")
        sizes = self.cells[10].astype(str).str.extract(r"^(\d{1,9}),\s*(\d{1,9}),?$")
        self.require(sizes[0].notna().to_numpy(), 10, "is not two block sizes")
        return start + sizes[0].to_numpy(np.int64), end - sizes[1].to_numpy(np.int64)

    def _mostly(self, column: int, codes: dict[str, int]) -> bool:
        return self.cells[column].iloc[:1000].astype(str).isin(codes).mean() > 0.5


def _clean_cells(path: Path) -> "pd.DataFrame | None":
    """The table as a program wrote it, read ten times faster than one that may have been edited."""
    from pyarrow import csv

    try:
        with open_bytes(path) as file:
            titled = int(file.peek(5).startswith(b"track"))  # type: ignore[attr-defined]
            options = csv.ReadOptions(autogenerate_column_names=True, use_threads=False, skip_rows=titled)
            types = csv.ConvertOptions(column_types={"f0": pa.string(), "f1": pa.int64(), "f2": pa.int64()})
            table = csv.read_csv(file, options, csv.ParseOptions(delimiter="\t", quote_char=False), types)
    except pa.ArrowException:  # the careful reader copes, or names the cause
        return None
    if pa.binary() in table.schema.types:  # not UTF-8
        return None
    cells = table.to_pandas(use_threads=False)
    texts = [cells[column].drop_duplicates().astype(str) for column in cells if cells[column].dtype.kind not in "iuf"]
    if cells.shape[1] < 6 or cells.isna().any(axis=None) or any(t.str.contains(r'^[\s#"]|\s$').any() for t in texts):
        return None
    return cells.set_axis(range(cells.shape[1]), axis=1).set_axis(cells.index + 1 + titled)


def _typed_cells(path: Path) -> "pd.DataFrame":
    from lrsplice.io.tables import read_table

    cells = read_table(path, header=False)
    if cells[0].str.contains(r"\s\d+\s+\d").mean() > 0.5:  # divided by spaces, and so at most split at BED12's commas
        cells = cells.agg(",".join, axis=1).str.strip(",").str.split(expand=True).fillna("")
    cells = cells[~cells[0].str.match(r"#|track\b|browser\b")]
    placed = cells.iloc[:, 1:].apply(lambda column: column.str.match(r"\d")).sum(axis=1) >= 2
    if not placed.any():
        raise InputError(f"{path} holds no junctions. {_REMEDY}")
    cells = cells[placed.cummax()]  # what stands above the first junction is a title or header
    return cells.loc[:, : (cells != "").any()[::-1].idxmax()]
