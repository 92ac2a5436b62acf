"""What a plot is drawn from: a study, a result, or a result with its study."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lrsplice.draw.words import with_minus
from lrsplice.model.gene_names import GeneMatcher, name_key
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples
from lrsplice.stats.variables import find_name
from lrsplice.store.opening import open_result
from lrsplice.store.results import Result
from lrsplice.store.study import Study

Given = Path | str | Study | Result
FEWEST_NUMBERS = 7  # a column with fewer distinct numbers is drawn as groups
MOST_OUTLIERS = 5


@dataclass
class Source:
    """`platform_name` replaces the result's platform, or the study's default one."""

    opened: Study | Result
    platform_name: str | None = None

    @property
    def result(self) -> Result | None:
        return self.opened if isinstance(self.opened, Result) else None

    @property
    def name(self) -> str:
        return str(self.result or self.opened.path)

    @property
    def info(self) -> dict[str, Any]:
        return self.result.info if self.result else {}

    @property
    def imported(self) -> bool:
        return bool(self.result and self.result.imported)

    @property
    def table(self) -> pd.DataFrame:
        if not self.result:
            raise InputError(f"{self.name} is a study, and this plot needs a result. Give a table of test or import.")
        return self.result.table

    @property
    def kind(self) -> str:
        return self.result.kind if self.result else ""

    @property
    def noun(self) -> str:
        return noun_of(self.kind)

    @property
    def effect(self) -> str:
        """The table's column of effects."""
        return (
            "log2_fold_change" if self.kind in ("intron", "tail") and "log2_fold_change" in self.table else "delta_psi"
        )

    @property
    def by_probability(self) -> bool:
        """Whether the evidence is the probability of a change, in place of a p-value."""
        return "probability_changing" in self.table and bool(self.table["p_value"].isna().all())

    @property
    def contrast(self) -> str:
        return with_minus(self.info.get("contrast") or "")

    @property
    def has_study(self) -> bool:
        """True also if a result's study has moved, so that the plot asks for it and does not leave out its reads."""
        return not self.result or self.result.has_study or bool(self.info.get("study"))

    @property
    def study(self) -> Study:
        return self.opened.study if isinstance(self.opened, Result) else self.opened

    @property
    def platform(self) -> str:
        return self.study.platform(self.platform_name or self.info.get("platform"))

    @cached_property
    def samples(self) -> list[str]:
        """Those that were compared, or all that the platform measured."""
        if self.imported or (self.info and not self.platform_name):
            return list(self.info["samples"])
        return list(self.study.libraries(self.platform).index)

    @cached_property
    def sheet(self) -> pd.DataFrame:
        """The covariates, as text."""
        if self.imported:
            return pd.DataFrame(self.info["sheet"], index=self.info["samples"], dtype=object)
        return self.study.samples

    def column(self, name: str | None = None, numbers: bool = True) -> pd.Series | None:
        """A column of the sheet, for `samples`: categories, the reference first, or floats if it holds many numbers.

        The default is what was compared, or else the first column that forms a few groups.
        """
        sheet, compared = self.sheet.loc[self.samples], self.info.get("compare")
        if name is None and (compared is None or (self.imported and compared not in sheet)):
            few = (title for title, cells in sheet.items() if 1 < cells.nunique() <= min(8, len(sheet) - 1))
            if (name := next(few, None)) is None:
                return None
        if name is None and compared not in sheet:  # an interaction
            cells = pd.Series(self.info["groups"], name=compared).reindex(sheet.index)
        else:
            cells = sheet[find_name(name or compared or "", sheet.columns, "column")]
        values = pd.to_numeric(cells, errors="coerce").astype(float)
        first = self.info["levels"] if cells.name == compared and self.info["groups"] else []
        if np.isfinite(values).sum() == cells.count() and not first:
            kind = self.info.get("types", {}).get(cells.name)
            if numbers and kind != "categorical" and values.nunique() >= FEWEST_NUMBERS:
                return values
            first = cells[values.sort_values().index].dropna().tolist()
        return cells.astype(pd.CategoricalDtype(list(dict.fromkeys([*first, *cells.dropna()]))))

    def groups(self, name: str | None = None, gene: str | None = None) -> pd.Series:
        """Each sample's group. Many numbers are cut at their median. A gene's outliers are set against the rest."""
        if gene and not name and self.result and {"sample", "rank"} <= set(self.table):
            rows = self.table[self.table["gene_id"] == gene]
            if (
                apart := rows["sample"][rows["changing"]].head(MOST_OUTLIERS).tolist()
                or rows["sample"].head(1).tolist()
            ):
                labels = [sample if sample in apart else "the others" for sample in self.samples]
                return pd.Series(labels, self.samples, pd.CategoricalDtype(["the others", *apart]))
        cells = self.column(name)
        if cells is None:
            return pd.Series("all samples", self.samples, dtype="category")
        if cells.dtype != float:
            return cells
        cut = min(cells.median(), cells[cells < cells.max()].max())
        return pd.cut(cells, [-np.inf, cut, np.inf], labels=[f"{cells.name} {sign} {cut:.4g}" for sign in "≤>"])

    def part(self, name: str) -> pd.DataFrame | None:
        """One of the result's smaller tables, such as `switches`."""
        return self.result.part(name) if self.result else None


def open_source(given: Given, study: Path | str | Study | None = None, platform: str | None = None) -> Source:
    """`given` is a study or a result, or the path of one. `study` replaces the one that a result remembers."""
    if isinstance(given, Path | str) and Path(given).is_dir():
        given = Study(given)
    return Source(given if isinstance(given, Study) else open_result(given, study), platform)


def noun_of(kind: str) -> str:
    return "isoform" if kind == "tail" else kind if kind in ("isoform", "intron") else "event"


def find_gene(genes: pd.DataFrame, name: str) -> str | None:
    """The identifier of the one of a study's genes that has this identifier or name."""
    if name in genes.index:
        return name
    names = [*zip(genes.index, genes.index, strict=True), *zip(genes["gene_name"].fillna(""), genes.index, strict=True)]
    found = GeneMatcher(names).find(name)
    if len(found) > 1:
        raise InputError(f"Several genes are called {name}. Choose one of {examples(found, 10)}.")
    return found[0] if len(found) else None


def gene_labels(table: pd.DataFrame) -> pd.Series:
    """Each row's gene name, or else its identifier, or where there are no genes the row's place."""
    names = table["gene_name"] if "gene_name" in table else table["gene_id"]
    genes = table["gene_id"].mask(table["gene_id"].str.startswith("bunch_", na=True))
    return names.astype(object).fillna(genes).fillna(table["contig"] + ":" + table["start"].astype(str))


def of_genes(table: pd.DataFrame, genes: list[str]) -> pd.Series:
    """Which rows are of these genes, given by identifier (with or without its version) or by name, in any case."""
    wanted = set(map(name_key, genes))
    chosen = pd.Series(False, table.index)
    for column in {"gene_id", "gene_name"} & set(table):
        names = table[column].dropna().astype(str).str.split(",").explode()
        chosen[names.index[names.map(name_key).isin(wanted)]] = True
    return chosen
