"""What every tool's reader gives, and the parsing that they share."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from lrsplice.io.places import LIMIT
from lrsplice.io.tables import numbers
from lrsplice.model.transcript import Chain, Interval
from lrsplice.runtime.errors import InputError

_ABSENT = frozenset({"", "na", "nan", "none", "."})


class EventPath(NamedTuple):
    """An alternative. An isoform holds it if it has these junctions in a row, and `exonic` within one exon."""

    junctions: Chain
    exonic: Interval | None = None  # without junctions: a retained intron and a base on each side
    name: str = ""  # if it is not named after its place

    @property
    def span(self) -> Interval:
        if self.junctions:
            return self.junctions[0][0], self.junctions[-1][1]
        assert self.exonic
        return self.exonic[0] + 1, self.exonic[1] - 1


@dataclass
class ImportedResult:
    """Another tool's result, in its own order of groups.

    events: event_id gene_id gene_name event_type contig strand p_value q_value status, then the tool's own numbers;
        `changing` too, if the tool has its own rule.
    """

    tool: str
    method: str  # ours that is most like it
    kind: str
    levels: list[str]
    events: pd.DataFrame
    alternatives: list[list[EventPath]]  # per event
    means: np.ndarray  # all alternatives × levels: PSI, or for the kind "intron" reads
    effects: np.ndarray | None = None  # second level minus first, where that is not the difference of `means`
    details: dict[str, np.ndarray] = field(default_factory=dict)  # per alternative
    # The rest is alternatives × samples. Samples have either names, or only their groups and order.
    values: np.ndarray | None = None
    adjusted: np.ndarray | None = None
    depth: np.ndarray | None = None  # the reads of the alternative's event
    names: list[str] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)  # samples per level
    named_levels: bool = True
    files: list[Path] = field(default_factory=list)


def require(table: pd.DataFrame, columns: Iterable[str], path: Path) -> None:
    if absent := [name for name in columns if name not in table]:
        raise InputError(f"{path} lacks the columns {', '.join(absent)}. Give the table as its tool wrote it.")
    if table.empty:
        raise InputError(f"{path} has a header but no rows. Give a table with results.")


def positions(table: pd.DataFrame, column: str, path: Path) -> np.ndarray:
    values = numbers(table, column, path)
    if len(bad := table[column][~((values % 1 == 0) & (values >= 0) & (values < LIMIT))]):
        raise InputError(f"{path}, line {bad.index[0]}: '{bad.iloc[0]}' in '{column}' is not a position. Correct it.")
    return values.to_numpy(np.int64)


def probabilities(table: pd.DataFrame, column: str, path: Path) -> np.ndarray:
    values = numbers(table, column, path)
    if len(bad := table[column][(values < 0) | (values > 1 + 1e-6)]):
        raise InputError(f"{path}, line {bad.index[0]}: '{bad.iloc[0]}' in '{column}' is not from 0 to 1. Correct it.")
    return values.to_numpy()


def names(cells: pd.Series) -> pd.Series:
    return cells.mask(cells.str.casefold().isin(_ABSENT))


def strands(cells: pd.Series) -> pd.Series:
    return cells.where(cells.isin(["+", "-"]), ".")


def number_lists(cells: pd.Series, separator: str, lengths: Iterable[int], path: Path) -> np.ndarray:
    """The numbers of all cells in one flat array. Each cell must list as many as `lengths` says."""
    values: list[np.ndarray] = []
    for (line, cell), length in zip(cells.items(), lengths, strict=False):
        words = ["nan" if word.strip().casefold() in _ABSENT else word for word in cell.split(separator)]
        try:
            values.append(np.array(words, float).reshape(length))
            if np.isinf(values[-1]).any():
                raise ValueError
        except ValueError:
            raise InputError(
                f"{path}, line {line}: '{cells.name}' should list {length} number(s), but has '{cell[:40]}'. "
                "Give the table as its tool wrote it: a spreadsheet may have changed it."
            ) from None
    return np.concatenate(values)


def level_columns(table: pd.DataFrame, pattern: str) -> dict[str, str]:
    """The columns whose titles fit the pattern, by the group that it captures."""
    return {match[1]: title for title in table if (match := re.fullmatch(pattern, title, re.IGNORECASE))}


def distinct(cells: pd.Series, path: Path) -> None:
    if len(repeated := cells[cells.duplicated()]):
        raise InputError(f"{path}, line {repeated.index[0]}: {repeated.iloc[0]} is listed twice. Remove one row.")


def event_sums(values: np.ndarray, events: np.ndarray) -> np.ndarray:
    """For each alternative, the sum over its event; NaN if any of that is."""
    codes = pd.factorize(events)[0]
    sums = np.zeros((codes.max() + 1, values.shape[1]))
    np.add.at(sums, codes, values)
    return sums[codes]
