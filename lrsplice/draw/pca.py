"""Samples on two principal components."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from lrsplice.draw.labels import as_groups, group_colours, label_points, settle, short_names, text_width, wrapped
from lrsplice.draw.report import Picture
from lrsplice.draw.style import BLUE, FAINT, GREY, INK, PALETTE, new_figure, shortened, styled
from lrsplice.stats.components import Components

MARKERS = "os^DvPX<>*hp"
LEGEND_ROWS = 22

FEWEST_SAMPLES, MOST_NAMED, PCA_ROWS = 3, 24, 2000


@styled
def pca_plot(
    components: Components,
    colour: pd.Series | None = None,
    shape: pd.Series | None = None,
    *,
    pair: tuple[int, int] = (1, 2),
    named: Collection[str] = (),
    title: str = "",
) -> Figure:
    """`colour` and `shape` are indexed by sample, and their names head the legend. Floats get a colour scale.

    `named` are the samples to label.
    """
    samples = components.scores.index
    points = components.scores.iloc[:, [pair[0] - 1, pair[1] - 1]].to_numpy()
    scale = colour.reindex(samples) if colour is not None and colour.dtype == float else None
    groups = as_groups(colour.reindex(samples)) if colour is not None and scale is None else None
    colours = group_colours(groups.cat.categories) if groups is not None else {}
    # Colours alone cannot tell many groups apart.
    shapes = as_groups(shape.reindex(samples)) if shape is not None else groups if len(colours) > len(PALETTE) else None
    levels = shapes.cat.categories if shapes is not None else []
    markers = {level: MARKERS[i % len(MARKERS)] for i, level in enumerate(levels)}
    keys = []
    if groups is not None:
        keys += _keys(groups, colours, markers if shapes is not None and shapes.name == groups.name else {})
    if shapes is not None and (groups is None or shapes.name != groups.name):
        keys += _keys(shapes, {}, markers)
    columns = -(-len(keys) // LEGEND_ROWS)
    legend = columns * (0.6 + text_width([str(key.get_label()) for key in keys], 8))
    side = 6 if len(named) > 12 else 4.5
    figure = new_figure(side + 0.5 + legend + 0.9 * (scale is not None), side)
    axes = figure.add_subplot()

    x, y = points.T
    size = float(np.clip(3000 / len(samples), 9, 42))
    for level, marker in (markers or {"": "o"}).items():
        own = np.ones(len(samples), bool) if shapes is None else (shapes == level).to_numpy()
        look: dict = {"s": size, "marker": marker, "edgecolors": INK, "linewidths": 0.3, "alpha": 0.9}
        if scale is None:
            axes.scatter(x[own], y[own], c=BLUE if groups is None else [colours[g] for g in groups[own]], **look)
        else:
            dots = axes.scatter(x[own], y[own], c=scale[own], vmin=scale.min(), vmax=scale.max(), **look)
            axes.scatter(x[own & scale.isna()], y[own & scale.isna()], c=FAINT, **look)
    if scale is not None:
        figure.colorbar(dots, ax=axes, label=shortened(scale.name), shrink=0.6)
    xlabel, ylabel = (f"PC{i} ({components.explained[i - 1]:.1%} of variance)" for i in pair)
    axes.set(xlabel=xlabel, ylabel=ylabel, title=wrapped(title, 4.4, 10))
    axes.set_aspect("equal", "datalim")  # or a weak component would look as wide as a strong one
    axes.locator_params(nbins=6)
    axes.margins(0.1 if len(named) else 0.06)
    if keys:
        box = figure.legend(handles=keys, loc="outside right center", ncols=columns, fontsize=8, handletextpad=0.3)
        for key, text in zip(keys, box.get_texts(), strict=True):
            text.set_fontweight("bold" if key.get_marker() == "" else "normal")
    if len(named):
        note = figure.supxlabel(" ", fontsize=7, color=GREY)
        settle(figure)
        # Outliers first: they are the samples that a reader asks about.
        order = [i for i in np.argsort(-np.hypot(*points.T), kind="stable") if samples[i] in named]
        if left_out := label_points(axes, points[order], short_names(samples[order], 22), points, 7):
            note.set_text(f"No room for the names of {left_out:,} sample(s)")
    return figure


def _keys(groups: pd.Series, colours: dict[str, str], markers: dict[str, str]) -> list[Line2D]:
    sizes = groups.value_counts(sort=False)
    return [Line2D([], [], marker="", linestyle="", label=shortened(groups.name, 26))] + [
        Line2D(
            [],
            [],
            marker=markers.get(level, "o"),
            linestyle="",
            markerfacecolor=colours.get(level, "white"),
            markeredgecolor=INK,
            markeredgewidth=0.3 if colours else 0.7,
            label=f"{name} ({n:,})",
        )
        for level, n, name in zip(sizes.index, sizes, short_names(sizes.index, 44), strict=True)
    ]


def pca_picture(components: Components, colour: pd.Series | None, rows: str) -> Picture:
    samples = components.scores.index
    figure = pca_plot(components, colour, named=list(samples) if len(samples) <= MOST_NAMED else ())
    note = f"A PCA of the most variable {rows}, unadjusted. Replicates should lie together."
    return Picture.of("How the samples relate", figure, note)
