"""The user's question, and the sheet's columns as the variables that it needs."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lrsplice.io.tables import column_key
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Question:
    """What to compare, in the sheet's terms.

    compare: a column, or `a:b` for the interaction of two.
    covariates, pairs: columns to adjust for; that of `pairs` is always categorical.
    formula: the model's right-hand side, in place of `~ compare`.
    reference, groups: the level that comes first, and the only levels to use, in order.
    contrast: arithmetic on levels, optionally named: `late=(day7 + day14)/2 - day0`.
    categorical, numeric: columns whose type is not to be inferred.
    exclude: samples to leave out.
    """

    compare: str
    covariates: Sequence[str] = ()
    pairs: str | None = None
    formula: str | None = None
    reference: str | None = None
    groups: Sequence[str] = ()
    contrast: str | None = None
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    exclude: Sequence[str] = ()

    def compared(self, sheet: pd.DataFrame) -> list[str]:
        names = [self.compare] if self.compare in sheet.columns else self.compare.split(":", 1)
        return list(dict.fromkeys(find_name(name, sheet.columns, "column") for name in names))


def find_name(name: str, known: Iterable[str], what: str) -> str:
    """The known name that the user means, whatever its letter case."""
    known = list(known)
    matches = [name] if name in known else [other for other in known if column_key(other) == column_key(name)]
    if len(matches) != 1:
        raise InputError(f"The sample sheet has no {what} '{name}'. Choose from: {examples(known, 20) or 'none'}.")
    return matches[0]


def typed_columns(sheet: pd.DataFrame, question: Question, compared: list[str], covariates: list[str]) -> pd.DataFrame:
    """The samples that take part, with each column as floats or as categories in the order of their levels."""
    sheet = sheet.drop([find_name(name, sheet.index, "sample") for name in question.exclude])
    if (unlabelled := sheet[compared].isna().any(axis=1)).any():
        log.warning("Left out, having no %s: %s.", question.compare, examples(sheet.index[unlabelled], 10))
        sheet = sheet[~unlabelled]
    main = compared[0]
    order = list(dict.fromkeys(find_name(name, sheet[main].unique(), main) for name in question.groups))
    if order:
        sheet = sheet[sheet[main].isin(order)]
    factors = [*question.categorical, *([question.pairs] if question.pairs else [])]
    if len(compared) > 1 or question.reference or order or question.contrast:
        factors += compared
    forced = {find_name(name, sheet.columns, "column"): False for name in factors}
    forced |= {find_name(name, sheet.columns, "column"): True for name in question.numeric}
    data = pd.DataFrame({name: typed_column(sheet[name], forced.get(name)) for name in compared + covariates})
    if any(data[name].dtype == float for name in compared):
        if len(compared) > 1 or question.reference:
            raise InputError("A reference level or an interaction needs groups. Remove --numeric.")
        return data
    order = order or list(data[main].cat.categories)
    if question.reference:
        order.insert(0, order.pop(order.index(find_name(question.reference, order, main))))
    data[main] = data[main].cat.reorder_categories(order)
    return data


def typed_column(cells: pd.Series, numeric: bool | None) -> pd.Series:
    if cells.isna().any():
        raise InputError(
            f"The column '{cells.name}' is empty for {examples(cells.index[cells.isna()], 10)}. "
            "Fill it in and run lrsplice quantify again, or leave those samples out with --exclude."
        )
    if cells.nunique() < 2:
        raise InputError(f"The column '{cells.name}' is the same for all samples used. Choose one that varies.")
    values = pd.to_numeric(cells, errors="coerce").astype(float)
    words = cells[~np.isfinite(values)]
    mostly_numbers = cells.nunique() - words.nunique() > max(3, 2 * words.nunique())
    if len(words) and (numeric or (numeric is None and mostly_numbers)):
        raise InputError(
            f"The column '{cells.name}' holds numbers, but sample {words.index[0]} has '{words.iloc[0]}'. "
            f"Correct it, or add --categorical {cells.name}."
        )
    if numeric or (numeric is None and not len(words) and not _are_codes(values)):
        return values
    return cells.astype(pd.CategoricalDtype(cells.unique().tolist()))


def _are_codes(values: pd.Series) -> bool:
    """Two values, or batches numbered 1, 2, 3: taking those as a slope would invent an order."""
    distinct = np.unique(values)
    counting = distinct[0] in (0, 1) and (np.diff(distinct) == 1).all()
    return len(distinct) == 2 or bool(counting and 2 * len(distinct) <= len(values))
