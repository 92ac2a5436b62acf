"""The plots of `lrsplice compare`, drawn from its tables."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lrsplice.draw.style import colour, line_style, new_figure, plain_ticks, shortened, styled

SCORES = {"precision": "Precision", "recall": "Recall", "f1": "F1"}
BOUNDARY_TITLES = {"donor": "Donors", "acceptor": "Acceptors", "start": "5′ ends", "end": "3′ ends"}


@styled
def accuracy_plot(accuracy: pd.DataFrame, titles: dict[str, str]) -> Figure:
    """`titles` names each measure."""
    names = accuracy.catalog.unique()
    figure = new_figure(9, 1.2 + len(titles) * (0.3 + 0.28 * len(names)))
    grid = figure.subplots(len(titles), len(SCORES), sharex=True, sharey=True, squeeze=False)
    for row, (measure, title) in zip(grid, titles.items(), strict=True):
        for axes, (score, label) in zip(row, SCORES.items(), strict=True):
            values = accuracy[score][accuracy.measure == measure]
            bars = axes.barh(range(len(names)), values.fillna(0), 0.7, color=[colour(i) for i in range(len(names))])
            axes.bar_label(bars, ["NA" if np.isnan(value) else f"{value:.3f}" for value in values], padding=2)
            axes.set(xlim=(0, 1.18), xticks=[0, 0.5, 1], ylim=(len(names) - 0.5, -0.5), title=f"{title}: {label}")
            axes.set_yticks(range(len(names)), [shortened(name) for name in names])
    return figure


@styled
def offsets_plot(offsets: pd.DataFrame) -> Figure:
    figure = new_figure(9, 6)
    panels = figure.subplots(2, 2, sharex=True, sharey="row").ravel()
    for axes, (boundary, title) in zip(panels, BOUNDARY_TITLES.items(), strict=True):
        own = offsets[(offsets.boundary == boundary) & offsets.offset.notna()]
        for i, (_, rows) in enumerate(own.groupby("catalog", sort=False)):
            x, y = rows.offset.to_numpy(float), rows.boundaries.to_numpy(float)
            width = 0.8 + 2 * 0.4**i  # ever thinner, so that catalogs that agree all show
            axes.step(x, y, where="mid", color=colour(i), linestyle=line_style(i), linewidth=width)
        axes.set_title(title)
        axes.set_yscale("symlog", linthresh=1, linscale=0.4)
    for axes in panels:
        axes.set_ylim(0, max(10, axes.get_ylim()[1]))
        plain_ticks(axes.yaxis)
    for axes in panels[2:]:
        axes.set_xlabel("Offset from the reference (nt; positive is downstream)")
    figure.supylabel("Distinct boundaries", fontsize="medium")
    _legend(figure, offsets)
    return figure


@styled
def similarity_plot(similarity: pd.DataFrame) -> Figure:
    figure = new_figure(9, 3.4)
    for axes, (score, label) in zip(figure.subplots(1, len(SCORES), sharey=True), SCORES.items(), strict=True):
        for i, (_, rows) in enumerate(similarity.groupby("catalog", sort=False)):
            axes.plot(rows.threshold, rows[score], color=colour(i), linestyle=line_style(i), marker=".")
        axes.set(title=label, xlabel="Similarity threshold", ylim=(-0.02, 1.02))
        axes.grid(axis="y")
    _legend(figure, similarity)
    return figure


def _legend(figure: Figure, table: pd.DataFrame) -> None:
    labels = [shortened(name) for name in table.catalog.unique()]
    figure.legend(figure.axes[0].lines, labels, loc="outside lower center", ncols=3)
