"""The sample sheet: which files belong to which specimen, and what is known about it."""

import logging
import os
import re
from dataclasses import dataclass
from difflib import get_close_matches
from fractions import Fraction
from pathlib import Path
from unicodedata import normalize

import pandas as pd

from lrsplice.io.tables import column_key, is_missing, read_table, table_of_rows, tidy_rows, with_decimal_points
from lrsplice.runtime.errors import InputError

log = logging.getLogger(__name__)

FILE_COLUMNS = ("long_reads", "short_reads", "array", "abundance")
NAME_COLUMNS = ("sample", "sample_id", "sample_name")
IN_MEMORY = Path("the sample sheet")  # stands for a DataFrame; its parent is the working folder
# Tables have a column for each sample after these.
TAKEN_NAMES = "gene_id event_id kind alternative contig start end strand isoforms transcript_id twins".split()

_NUMBER = re.compile(r"[+-]?(\d{1,40}(\.\d{0,40})?|\.\d{1,40})([eE][+-]?\d{1,3})?")
# In genotypes, letter case tells alleles apart: pairs of alleles such as AaBb, Sh/sh or Ww Vgvg, and Ab/aB.
_GENOTYPE = re.compile(r"(?!(?:wt|ko|ki|fl|tg)/)(?:([a-z]{1,3}\d?)/?\1[;,/ ]*){1,12}|([a-z]{2,6})/\2", re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    """Samples in the order of their first rows."""

    path: Path
    covariates: pd.DataFrame  # indexed by sample; text, with points for decimals and NA where a cell is empty
    files: dict[str, dict[str, tuple[Path, ...]]]  # file column -> sample -> files; samples without any are absent

    @property
    def samples(self) -> list[str]:
        return list(self.covariates.index)

    def shared_files(self, column: str) -> dict[Path, list[str]]:
        """The files of a column that several samples name. Only a table with a column for each may be shared."""
        users: dict[Path, list[str]] = {}
        for sample, paths in self.files[column].items():
            for path in paths:
                users.setdefault(path.resolve(), []).append(sample)
        return {path: samples for path, samples in users.items() if len(samples) > 1}


def read_sheet(sheet: Path | str | pd.DataFrame) -> Sheet:
    """Read and check a sheet. The rows of one sample are pooled.

    Paths are relative to the sheet's file or, in a DataFrame, to the working folder.
    """
    path, table = _cells(sheet)
    name_column = next((name for name in NAME_COLUMNS if name in table), None)
    columns = [column for column in FILE_COLUMNS if column in table]
    if not name_column or not columns:
        raise InputError(
            f"{path} needs a header with the column 'sample' and at least one of {', '.join(FILE_COLUMNS)}. "
            f"Its first row has: {', '.join(table.columns)[:200]}."
        )
    if table.empty:
        raise InputError(f"{path} has a header but no samples. Add a row for each.")
    names = table[name_column]
    _check_names(path, names)
    files = {column: _files(path, table, names, column) if column in table else {} for column in FILE_COLUMNS}
    for line, name in names.items():
        if not any(name in given for given in files.values()):
            raise InputError(f"{path}, line {line}: sample {name} has no file. Give one, or remove the row.")
    others = [column for column in table if column and column not in (name_column, *columns)]
    for column in others:
        _check_unread_files(path, table[column])
    covariates = {column: _covariate(path, table, names, column) for column in others}
    return Sheet(path, pd.DataFrame(covariates, index=pd.Index(names.unique(), name="sample")), files)


def read_covariates(sheet: Path | str | pd.DataFrame) -> pd.DataFrame:
    """A sheet's `covariates` alone. It need not name files, nor need they exist."""
    path, table = _cells(sheet)
    names = next((table[name] for name in NAME_COLUMNS if name in table), pd.Series())
    if names.empty:
        raise InputError(f"{path} needs a header with the column 'sample', and a row for each.")
    _check_names(path, names)
    others = [column for column in table if column and column not in (names.name, *FILE_COLUMNS)]
    covariates = {column: _covariate(path, table, names, column) for column in others}
    return pd.DataFrame(covariates, index=pd.Index(names.unique(), name="sample"))


def _cells(sheet: Path | str | pd.DataFrame) -> tuple[Path, pd.DataFrame]:
    """What messages call the sheet, and its cells as text."""
    if not isinstance(sheet, pd.DataFrame):
        return Path(sheet), read_table(Path(sheet), NAME_COLUMNS + FILE_COLUMNS)
    frame = sheet.reset_index() if any(sheet.index.names) else sheet
    # A column of whole numbers with a gap is held as floats, and its levels are still 1 and 2.
    cells = frame.convert_dtypes().astype("string").fillna("").to_numpy().tolist()
    rows = list(enumerate([list(map(str, frame.columns)), *cells], 1))
    return IN_MEMORY, table_of_rows(IN_MEMORY, "", tidy_rows(rows), NAME_COLUMNS + FILE_COLUMNS)


def _check_names(path: Path, names: pd.Series) -> None:
    spellings: dict[str, str] = {}
    for line, name in names.items():
        if not name:
            raise InputError(f"{path}, line {line}: the sample has no name. Name it on each of its rows.")
        if not name.isprintable():
            raise InputError(f"{path}, line {line}: the name {name!r} holds an invisible character. Remove it.")
        if name.startswith("#") and not name[1:2].isdigit():
            raise InputError(f"{path}, line {line}: '{name}' may be a sample or a comment. Remove the # or the row.")
        if name in TAKEN_NAMES:
            raise InputError(f"{path}, line {line}: '{name}' is a column of the result tables. Rename the sample.")
        if (other := spellings.setdefault(normalize("NFKC", name).casefold(), name)) != name:
            raise InputError(
                f"{path}, line {line}: the samples {other} and {name} differ only in letter case or encoding. "
                "Spell them alike if they are one specimen, or else rename one."
            )


def _located(path: Path, cell: str) -> Path:
    return path.parent / os.path.expanduser(cell.replace("\\", "/"))


def _check_unread_files(path: Path, cells: pd.Series) -> None:
    """Files under another title would pass for a covariate, and their platform would be left out."""
    title, given = str(cells.name), cells[~is_missing(cells)]
    if len(given) and os.path.exists(file := _located(path, given.iloc[0])):
        if meant := get_close_matches(column_key(title), FILE_COLUMNS, 1, 0.8):
            raise InputError(f"{path}: the column '{title}' names files, but is not read. Call it '{meant[0]}'.")
        if file.is_file() or "/" in given.iloc[0]:
            log.warning(
                "%s: the files under '%s' are not read, only those under %s.", path, title, ", ".join(FILE_COLUMNS)
            )


def _files(path: Path, table: pd.DataFrame, names: pd.Series, column: str) -> dict[str, tuple[Path, ...]]:
    files: dict[str, dict[Path, Path]] = {}
    # A file may be repeated on rows that differ in another platform's file, as when lanes share one long-read run.
    repeated = table.duplicated([names.name, *(other for other in FILE_COLUMNS if other in table)])
    for line, cell in table[column][~is_missing(table[column])].items():
        if not os.path.exists(file := _located(path, cell)):
            raise InputError(
                f"{path}, line {line}: {file} does not exist. Correct the path, which is relative to the sheet."
            )
        if repeated[line]:
            raise InputError(f"{path}, line {line}: sample {names[line]} lists {cell} twice. Remove one row.")
        files.setdefault(names[line], {}).setdefault(file.resolve(), file)
    return {name: tuple(sorted(paths.values())) for name, paths in files.items()}


def _look(level: str) -> str:
    """What is left of a level without the differences that a reader would not mean or see."""
    look = "".join(filter(str.isprintable, " ".join(normalize("NFKC", level).split()))).rstrip(".")
    if _NUMBER.fullmatch(look):
        return str(Fraction(look))
    return look if _GENOTYPE.fullmatch(look) else look.casefold()


def _levels(cells: pd.Series) -> pd.Series:
    """The cells that are not missing. Some words for a missing value are levels in the right company."""
    given, dashes = ~is_missing(cells), cells == "-"
    words = pd.to_numeric(cells[given], errors="coerce").isna().any()
    # A dash stands for untreated, unless it is a lone gap among several levels or a gap among measurements.
    dash_is_level = cells[given].map(_look).nunique() == 1 or (words and (dashes.sum() > 1 or (cells == "+").any()))
    null_is_genotype = (cells.str.casefold() == "null") & words
    return cells[given | null_is_genotype | (dashes & dash_is_level)]


def _covariate(path: Path, table: pd.DataFrame, names: pd.Series, column: str) -> pd.Series:
    cells = _levels(with_decimal_points(table, column, path))
    usual = cells.groupby(cells.map(_look)).transform("first")
    for line in cells[cells != usual].drop_duplicates().index:
        log.warning("%s, line %d: read '%s' in the column '%s' as '%s'.", path, line, cells[line], column, usual[line])
    first = usual.groupby(names).transform("first")
    if len(conflicts := usual[usual != first]):
        line = conflicts.index[0]
        raise InputError(
            f"{path}, line {line}: sample {names[line]} has both '{first[line]}' and '{usual[line]}' in the column "
            f"'{column}'. The rows of a sample are pooled: make them agree, or name the samples apart."
        )
    return usual.groupby(names).first()
