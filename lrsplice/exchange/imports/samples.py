"""Naming another tool's groups and samples. A name is never taken from a position in the user's own sheet."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from lrsplice.exchange.imports.record import ImportedResult
from lrsplice.io.sheet import FILE_COLUMNS, NAME_COLUMNS, read_covariates
from lrsplice.io.tables import column_key, read_rows
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples
from lrsplice.shortreads.leafcutter import bare_name
from lrsplice.stats.variables import find_name

log = logging.getLogger(__name__)


_TITLES = {*NAME_COLUMNS, *FILE_COLUMNS, "group", "condition"}


@dataclass(frozen=True)
class Samples:
    levels: list[str]  # in the tool's order
    reference: str
    compare: str
    sheet: pd.DataFrame  # of the samples that have values, if the tool gives any
    columns: list[int]  # where those are in the tool's matrices


def name_samples(
    found: ImportedResult,
    sheet: pd.DataFrame | None,
    order: Sequence[Path],
    groups: Sequence[str],
    compare: str | None,
    reference: str | None,
) -> Samples:
    if groups and (found.named_levels or len(set(groups)) != 2):
        raise InputError("--groups takes two names, for rMATS's SAMPLE_1 and SAMPLE_2. Other tools name their own.")
    levels, listed = list(groups or found.levels), found.names
    if order:
        listed = _listed(found, order)
    names = [file_stem(name) for name in listed]
    names = names if len(set(names)) == len(names) else listed
    membership = [i for i, size in enumerate(found.sizes) for _ in range(size)]
    first = levels[0]
    if sheet is None:
        compare = compare or "group"
        table = pd.DataFrame(index=names)
    else:
        matched = _matched(listed, sheet)
        if not found.named_levels and not groups:
            compare, levels = _unnamed_levels(found, sheet, compare, matched, membership)
        compare, levels = _compared(sheet, compare, levels)
        first = next(level for level in sheet[compare] if level in levels)
        names = [own or name for own, name in zip(matched, names, strict=True)]
        table = sheet.reindex(names)
        _check(found, sheet, compare, levels, matched, membership)
    if membership:
        if not listed:
            numbers = [n + 1 for size in found.sizes for n in range(size)]
            table = pd.DataFrame(index=[f"{levels[i]} #{n}" for i, n in zip(membership, numbers, strict=True)])
            log.info("%s does not name its samples, so they are numbered. See --order.", found.tool)
        table[compare] = [levels[i] for i in membership]
    columns = [i for i in range(len(table)) if compare not in table or table[compare].iloc[i] in levels]
    if len(columns) < len(table):
        others = table.index.delete(columns)
        log.warning("Left out, being in none of the compared groups of the sheet: %s.", examples(others, 6))
    if reference and reference not in levels:
        if reference.casefold() not in (folded := [level.casefold() for level in levels]):
            raise InputError(f"There is no group '{reference}'. Choose the reference from: {', '.join(levels)}.")
        reference = levels[folded.index(reference.casefold())]
    return Samples(levels, reference or first, compare, table.iloc[columns], columns)


def _listed(found: ImportedResult, order: Sequence[Path]) -> list[str]:
    """The samples in the order of the tool's values, from the lists that the tool itself was given."""
    if not found.sizes:
        raise InputError(f"These {found.tool} files hold no unnamed values per sample. Leave out --order.")
    if found.named_levels:
        given = read_groups(order[0])
        cells = given[_compared(given, None, found.levels)[0]].str.casefold()
        lists = [list(given.index[cells == level.casefold()]) for level in found.levels]
    else:
        lists = [read_bam_list(path) for path in order]
    if (sizes := [len(own) for own in lists]) != found.sizes:
        raise InputError(
            f"{examples(order)}: groups of {examples(sizes, 9)} samples, not {examples(found.sizes, 9)}. "
            "Give --order rMATS's b1.txt and b2.txt, in that order, or MntJULiP's list of samples."
        )
    return [name for own in lists for name in own]


def _matched(listed: Sequence[str], sheet: pd.DataFrame) -> list[str | None]:
    """For each of the tool's samples, the sheet's name: the same, that of its file, or that of its folder."""
    bare = Counter(bare_name(name) for name in sheet.index)
    known = {bare_name(name): name for name in sheet.index if bare[bare_name(name)] == 1}
    matched = [
        name if name in sheet.index else known.get(bare_name(file_stem(name)) or Path(name).parent.name.casefold())
        for name in listed
    ]
    if twice := [name for name, n in Counter(matched).items() if name and n > 1]:
        raise InputError(f"Several of the tool's samples fit the name {twice[0]}. Use their exact names in the sheet.")
    return matched


def _compared(sheet: pd.DataFrame, compare: str | None, levels: list[str]) -> tuple[str, list[str]]:
    """The column that holds these groups, and its spelling of them. R turns the signs in a name into points."""

    def key(level: str) -> str:
        return "".join(letter if letter.isalnum() else "." for letter in level.casefold())

    for name in [find_name(compare, sheet.columns, "column")] if compare else sheet.columns:
        cells = sheet[name].dropna().unique().tolist()
        spelt = {own: cell for cell in cells for own in (key(cell), "x" + key(cell))} | {cell: cell for cell in cells}
        own = [spelt.get(level) or spelt.get(key(level)) for level in levels]
        if all(own) and len(set(own)) == len(own):
            return name, [str(level) for level in own]
    where = f"The column '{compare}' of the sheet does not hold" if compare else "No column of the sheet holds"
    raise InputError(f"{where} the groups {', '.join(levels)}. Give the sheet of this comparison.")


def _unnamed_levels(
    found: ImportedResult, sheet: pd.DataFrame, compare: str | None, matched: list[str | None], membership: list[int]
) -> tuple[str, list[str]]:
    """rMATS's groups, where its lists of files leave one answer."""
    fits = []
    for name in [find_name(compare, sheet.columns, "column")] if compare else sheet.columns:
        pairs = {(i, sheet[name].get(sample)) for i, sample in zip(membership, matched, strict=False) if sample}
        if len(pairs) == len(dict(pairs)) == len({level for _, level in pairs if isinstance(level, str)}) == 2:
            fits.append((name, [dict(pairs)[i] for i in (0, 1)]))
    if len(fits) != 1:
        raise InputError(
            f"rMATS does not name its groups: SAMPLE_1 has {found.sizes[0]} samples and SAMPLE_2 has {found.sizes[1]}. "
            "Name them in that order with --groups A,B, or give --order b1.txt b2.txt and --compare."
        )
    return fits[0]


def _check(
    found: ImportedResult,
    sheet: pd.DataFrame,
    compare: str,
    levels: list[str],
    matched: list[str | None],
    membership: list[int],
) -> None:
    cells = sheet[compare][sheet[compare].isin(levels)]
    if matched:
        absent = [name for name in cells.index if name not in matched]
        if not set(levels) <= set(cells.drop(absent)):
            raise InputError(f"{found.tool} has no samples called {examples(absent)}. Name them alike in the sheet.")
        if absent:
            log.warning("%s has no values for these samples of the sheet: %s.", found.tool, examples(absent, 6))
        for name, i in zip(matched, membership, strict=False):
            if name and (own := sheet.at[name, compare]) != levels[i]:
                raise InputError(
                    f"{name} is {own} in the sheet, but {levels[i]} for {found.tool}. Correct one of them."
                )
    elif found.sizes and (sizes := [int((cells == level).sum()) for level in levels]) != found.sizes:
        problem = f"{found.tool} has {examples(found.sizes, 9)} samples for {examples(levels, 9)}, and the sheet"
        if not found.named_levels and sizes == found.sizes[::-1]:
            raise InputError(f"{problem} {examples(sizes, 9)}. Give --groups in the order of SAMPLE_1 and SAMPLE_2.")
        log.warning("%s %s.", problem, examples(sizes, 9))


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
