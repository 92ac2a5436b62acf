"""A clustered heatmap of events × samples. It is laid out in inches, so that every name has its room."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FixedLocator, MaxNLocator
from scipy.cluster import hierarchy

from lrsplice.view.labels import as_groups, group_colours, short_names, text_width, wrapped
from lrsplice.view.style import DIVERGING, INK, PALETTE, SEQUENTIAL, new_figure, shortened, styled

NAMED_ROWS, NAMED_COLUMNS = 120, 80
CELL, TREE, BAR, GAP, KEY_LINE = 0.125, 0.55, 0.14, 0.04, 0.16
UNMEASURED = "#A6A6A6"


@styled
def heatmap_plot(
    values: pd.DataFrame,
    unit: str,
    *,
    row_tree: np.ndarray | None = None,
    column_tree: np.ndarray | None = None,
    bars: Sequence[pd.Series] = (),
    centred: bool = False,
    title: str = "",
) -> Figure:
    """`values` are in the order of the trees' leaves. `bars` are columns of the sheet, drawn above the samples."""
    rows, columns = values.shape
    row_names = short_names(values.index, 64) if rows <= NAMED_ROWS else []
    column_names = short_names(values.columns) if columns <= NAMED_COLUMNS else []
    width = max(1.6, CELL * columns) if column_names else 7
    height = max(CELL * rows, min(0.3 * rows, 1.5)) if row_names else 7
    used = np.cumsum([0, *(0 if cells.dtype == float else cells.nunique() for cells in bars)])
    keys = [_key(cells.reindex(values.columns), first) for cells, first in zip(bars, used, strict=False)]
    left, bottom = 0.1 + TREE, 0.4 + text_width(column_names, 7)
    right = left + width + 0.3 + text_width([*row_names, *(shortened(cells.name, 26) for cells in bars)], 7)
    total_width = right + 0.55 + max(1.4, text_width([text for _, own in keys for text in own], 7.5))
    title = wrapped(title, total_width - left - 0.1, 11)
    above = len(bars) * (BAR + GAP) + (TREE if column_tree is not None else 0) + GAP
    key_height = 1.1 + sum(KEY_LINE * (len(own) + 2) for _, own in keys)
    top = max(bottom + height + above, key_height + 0.1)
    bottom = top - above - height
    figure = new_figure(total_width, top + 0.2 + 0.17 * len(title.splitlines()))
    figure.set_layout_engine("none")
    size = np.tile(figure.get_size_inches(), 2)

    def panel(*box: float) -> Axes:
        axes = figure.add_axes(tuple(np.divide(box, size)), xticks=[], yticks=[])
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0, labelsize=7, pad=3, labelleft=False, labelright=True)
        return axes

    cells, numbers = panel(left, bottom, width, height), values.to_numpy(float)
    low, high = np.nanmin(numbers), np.nanmax(numbers)
    # A quantile, so that one outlier does not bleach the rest.
    reach = max(float(f"{np.nanquantile(np.abs(numbers), 0.99):.2g}"), 0.01)
    limits = (-reach, reach) if centred else (0, 1) if high <= 1 else (low, high)
    colours = colormaps[DIVERGING if centred else SEQUENTIAL].with_extremes(bad=UNMEASURED)
    image = cells.imshow(numbers, colours, aspect="auto", interpolation="none", vmin=limits[0], vmax=limits[1])
    cells.set_yticks(range(len(row_names)), row_names)
    cells.set_xticks(range(len(column_names)), column_names, rotation=90)
    if not column_names:
        cells.set_xlabel(f"{columns:,} samples", fontsize=8)
    if row_tree is not None:
        _draw_tree(panel(0.1, bottom, TREE - GAP, height), row_tree, sideways=True)
    if column_tree is not None:
        _draw_tree(panel(left, top - TREE, width, TREE), column_tree, sideways=False)

    scale = figure.add_axes(tuple(np.divide((right + 0.1, top - 0.5, 1.2, 0.11), size)))
    beyond = "both" if centred and max(-low, high) > reach else "neither"
    ticks = FixedLocator([-reach, 0, reach]) if centred else MaxNLocator(2)
    figure.colorbar(image, cax=scale, orientation="horizontal", extend=beyond, ticks=ticks)
    scale.tick_params(labelsize=7)
    scale.set_title(unit, fontsize=7.5, fontweight="normal", pad=4)
    y = top - 0.8
    legends = [(shortened(cells.name, 26), own) for cells, (_, own) in zip(bars, keys, strict=True)]
    for name, own in [("", {"not measured": UNMEASURED})] * bool(np.isnan(numbers).any()) + legends:
        patches = [Patch(color=colour, label=text) for text, colour in own.items()]
        look: dict = {"fontsize": 7.5, "title_fontproperties": {"size": 7.5, "weight": "bold"}, "alignment": "left"}
        figure.legend(handles=patches, title=name, loc="upper left", bbox_to_anchor=(right, y) / size[:2], **look)
        y -= KEY_LINE * (len(own) + 0.6 + bool(name))
    for i, ((name, _), (painted, _)) in enumerate(zip(legends, keys, strict=True)):
        bar = panel(left, bottom + height + GAP + i * (BAR + GAP), width, BAR)
        bar.imshow(painted[None], aspect="auto", interpolation="none")
        bar.set_yticks([0], [name])
    figure.text(left / size[0], 1 - 0.08 / size[1], title, va="top", fontsize=10, fontweight="bold")
    return figure


def _key(cells: pd.Series, first: int) -> tuple[np.ndarray, dict[str, tuple | str]]:
    """Each sample's colour, and the legend's entries. The palette's `first` is the next that no bar has used."""
    if cells.dtype == float:
        scale, low, high = colormaps["cividis"].with_extremes(bad="white"), cells.min(), cells.max()
        steps = {f"{low + step * (high - low):.3g}": scale(step) for step in (0.0, 0.5, 1.0)}
        return scale(((cells - low) / (high - low)).to_numpy()), dict(steps)
    groups = as_groups(cells)
    colours = group_colours(groups.cat.categories, first % len(PALETTE))
    names = dict(zip(short_names(colours, 44), colours.values(), strict=True))
    return to_rgba_array([colours[level] for level in groups]), dict(names)


def _draw_tree(axes: Axes, tree: np.ndarray, sideways: bool) -> None:
    """scipy's own drawing recurses, which a large cohort's tree may be too deep for."""
    leaves = len(tree) + 1
    places = np.concatenate([hierarchy.leaves_list(tree).argsort(), np.zeros(len(tree))])
    heights, links = np.concatenate([np.zeros(leaves), tree[:, 2]]), []
    for node, (a, b) in enumerate(tree[:, :2].astype(int), leaves):
        places[node] = (places[a] + places[b]) / 2
        links.append(np.column_stack([places[[a, a, b, b]], heights[[a, node, node, b]]])[:, :: -1 if sideways else 1])
    axes.add_collection(LineCollection(links, colors=INK, linewidths=0.6 if leaves <= NAMED_ROWS else 0.3))
    tallest = 1.03 * heights.max() or 1
    if sideways:
        axes.set(xlim=(tallest, 0), ylim=(leaves - 0.5, -0.5))
    else:
        axes.set(xlim=(-0.5, leaves - 0.5), ylim=(0, tallest))
