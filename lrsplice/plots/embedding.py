"""Two isoforms of a gene on the user's own embedding of the cells, such as a UMAP."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from lrsplice.cells.cell_table import label_column, read_cell_table
from lrsplice.cells.grouping import cell_rows, cells_of, molecules_of
from lrsplice.draw.style import FAINT, SEQUENTIAL, new_figure, shortened, styled
from lrsplice.io.tables import column_key, is_missing, numbers
from lrsplice.model.gene_names import GeneMatcher
from lrsplice.plots.source import Source
from lrsplice.plots.switch import switch_row
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples
from lrsplice.store.discovery import DiscoveryFolder
from lrsplice.store.results import Result

MOST_LABELS = 30
_FIRST_AXIS = re.compile(r"(.*(?:umap|t_?sne|spatial).*?)_?[01]|x|pxl_col_in_fullres")


class Embedding(NamedTuple):
    gene: str
    isoforms: tuple[str, str]  # their names: the falling or commoner one, then the other
    cells: pd.DataFrame  # sample, cell, x, y, first, second (molecules), and label if the table has one


def embedding_of(
    source: DiscoveryFolder | Result,
    table: Path | str | pd.DataFrame,
    gene: str | None,
    isoforms: Sequence[str],
    axes: Sequence[str],
) -> Embedding:
    result = source if isinstance(source, Result) else None
    folder = source if isinstance(source, DiscoveryFolder) else _discovery_of(source)
    pair = _pair(folder, result, gene, isoforms)
    cells = cells_of(folder)
    given, places = read_cell_table(table, cells, list(folder.summary["samples"]))
    x, y = (numbers(given, name, Path(given.attrs["name"])) for name in _axes(given, axes))
    cells = cells.loc[places].set_axis(given.index).assign(x=x, y=y)
    if label := label_column(given.drop(columns=_axes(given, axes))):
        cells["label"] = given[label].mask(is_missing(given[label]))
    cells = cells.dropna(subset=["x", "y"])
    index, counts = pd.MultiIndex.from_frame(cells[["sample", "cell"]]), np.zeros((2, len(cells) + 1))
    for rows in molecules_of(folder):
        for side, name in enumerate(pair["transcript_id"]):
            if len(own := rows[rows["transcript_id"] == name]):
                np.add.at(counts[side], cell_rows(own, index), own["probability"].to_numpy())
    first, second = pair["name"].fillna(pair["transcript_id"])
    title = pair["gene_name"].fillna(pair["gene_id"]).iloc[0]
    return Embedding(
        title, (first, second), cells.assign(first=counts[0, :-1].round(3), second=counts[1, :-1].round(3))
    )


@styled
def embedding_plot(embedding: Embedding, title: str) -> Figure:
    cells, (first, second) = embedding.cells, map(shortened, embedding.isoforms)
    both = cells["first"] + cells["second"]
    most = max(2, float(np.ceil(np.quantile(both[both > 0], 0.98)))) if both.any() else 2
    panels = [
        (first, cells["first"].where(cells["first"] >= 0.5), most, "molecules"),
        (second, cells["second"].where(cells["second"] >= 0.5), most, "molecules"),
        (f"Share of {second}", (cells["second"] / both).where(both >= 0.5), 1, "of the two isoforms' molecules"),
    ]
    figure, size = new_figure(10.5, 4.1), float(np.clip(6000 / max(len(cells), 1), 1, 16))
    figure.suptitle(title, x=0.01, ha="left")
    for axes, (name, values, top, unit) in zip(figure.subplots(1, 3), panels, strict=True):
        # Shares are drawn in a fixed shuffle, since sorting them would hide one isoform's cells under the other's.
        shown = values.dropna().sample(frac=1, random_state=0) if top == 1 else values.dropna().sort_values()
        style = {"s": size, "linewidths": 0, "rasterized": len(cells) > 5000}
        axes.scatter(cells["x"], cells["y"], color=FAINT, **style)
        place = cells.loc[shown.index]
        points = axes.scatter(place["x"], place["y"], c=shown, cmap=SEQUENTIAL, vmin=0, vmax=top, **style)
        ticks = None if top == 1 else MaxNLocator(5, integer=True)
        figure.colorbar(points, ax=axes, label=unit, location="bottom", shrink=0.6, ticks=ticks)
        axes.set_title(name)
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color=FAINT)
        if "label" in cells and cells["label"].nunique() <= MOST_LABELS:
            for label, x, y in cells.groupby("label")[["x", "y"]].median().itertuples():
                outline = [withStroke(linewidth=2.5, foreground="white")]
                axes.text(x, y, shortened(label, 20), ha="center", va="center", fontsize=8, path_effects=outline)
    return figure


def _discovery_of(result: Result) -> DiscoveryFolder:
    if "pseudobulk" not in result.study.info:
        raise InputError(f"{result} is not of a study that pseudobulk wrote. Give one that is, or the discovery.")
    return DiscoveryFolder(result.study.path / result.study.info["pseudobulk"]["discovery"])


def _pair(folder: DiscoveryFolder, result: Result | None, gene: str | None, named: Sequence[str]) -> pd.DataFrame:
    """The two rows of isoforms.tsv: those named, or the result's switch, or the gene's commonest."""
    table = folder.isoforms
    if named:
        if len(named) != 2:
            raise InputError("--pair takes two isoforms, with a comma between.")
        chosen = [_one(table, ["transcript_id", "name"], name, "isoform", folder) for name in named]
        return table.set_index("transcript_id").loc[chosen].reset_index()
    if gene:
        gene = _one(table, ["gene_id", "gene_name"], gene, "gene", folder)
    elif result is not None and len(result.table):
        gene = result.table.sort_values("changing", ascending=False, kind="stable")["gene_id"].iloc[0]
    else:
        raise InputError("Name a gene, or two of its isoforms with --pair.")
    own = (
        table[table["gene_id"] == gene].sort_values("reads", ascending=False, kind="stable").set_index("transcript_id")
    )
    row = switch_row(Source(result), str(gene)) if result else {}
    moved = [str(row.get(f"isoform_{side}") or row.get(f"isoforms_{side}")).split(",")[0] for side in ("down", "up")]
    if len(chosen := [name for name in dict.fromkeys([*moved, *own.index]) if name in own.index]) < 2:
        raise InputError(f"{gene} has only one isoform in {folder.path}. Name another gene.")
    return own.loc[chosen[:2]].reset_index()


def _one(table: pd.DataFrame, columns: list[str], name: str, what: str, folder: DiscoveryFolder) -> str:
    names = (pair for column in columns for pair in zip(table[column].fillna(""), table[columns[0]], strict=True))
    if len(found := GeneMatcher(names).find(name)) != 1:
        remedy = f"Choose one of {examples(found)}." if found else "Give a name of its isoforms.tsv."
        raise InputError(f"{folder.path} has {'more than one' if found else 'no'} {what} {name}. {remedy}")
    return found[0]


def _axes(table: pd.DataFrame, named: Sequence[str]) -> list[str]:
    """The columns that the user names, or those named as coordinates are, or the only two of numbers."""
    keys = {column_key(name): name for name in table}
    if named:
        chosen = [keys.get(column_key(name)) for name in named]
    elif first := next(
        (key for key in sorted(keys, key=lambda k: ("umap" not in k, k)) if _FIRST_AXIS.fullmatch(key)), None
    ):
        second = {"x": "y", "pxl_col_in_fullres": "pxl_row_in_fullres"}.get(
            first
        ) or f"{first[:-1]}{int(first[-1]) + 1}"
        chosen = [keys[first], keys.get(second)]
    else:
        chosen = [name for name in table if table[name].head(100).str.fullmatch(r"[-+\d.,eE]+|NA|").all()]
    if len(chosen) != 2 or None in chosen:
        raise InputError(f"Name the embedding's two columns with --axes. Choose from: {examples(table.columns, 30)}.")
    return [str(name) for name in chosen]
