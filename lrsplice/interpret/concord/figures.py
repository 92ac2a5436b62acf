"""The plots of `lrsplice concord`, drawn from its tables."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lrsplice.draw.style import BLUE, FAINT, GREEN, GREY, ORANGE, VERMILION, colour, new_figure, shortened, styled
from lrsplice.draw.words import spoken
from lrsplice.interpret.concord.agreement import CLASSES, SIGNIFICANT, tested_in_both

CLASS_COLOURS = dict(zip(CLASSES, (VERMILION, ORANGE, BLUE, GREY), strict=True))
GAP = 0.05  # between the nodes of a Sankey diagram, as a share of all events


@styled
def scatter_plot(events: pd.DataFrame, correlations: pd.DataFrame, names: Sequence[str]) -> Figure:
    figure, events = new_figure(9, 4.9), events[tested_in_both(events)]
    first, second = (shortened(name) for name in names)
    a, b = (events[column] == SIGNIFICANT for column in ("class_a", "class_b"))
    groups = {
        "Significant in neither": (~a & ~b, "#C8C8C8"),
        f"Only in {first}": (a & ~b, BLUE),
        f"Only in {second}": (~a & b, GREEN),
        "In both": (a & b, VERMILION),
    }
    for axes, (score, label) in zip(figure.subplots(1, 2), {"delta_psi": "ΔPSI", "z": "z"}.items(), strict=True):
        x, y = events[f"{score}_a"], events[f"{score}_b"]
        for name, (own, shade) in groups.items():
            title = f"{name} ({own.sum():,})"
            axes.scatter(x[own], y[own], 10, shade, linewidths=0, alpha=0.8, label=title, rasterized=own.sum() > 5000)
        limit = 1.08 * np.nanmax([0.1, *x.abs(), *y.abs()])
        for through in ((1, 0), (0, 1), (1, 1)):
            axes.axline((0, 0), through, color=FAINT, linewidth=0.8, zorder=0)
        axes.locator_params(nbins=5)
        r = correlations.set_index("set")[f"{score}_r"].map(lambda value: "NA" if np.isnan(value) else f"{value:.2f}")
        axes.set(xlim=(-limit, limit), ylim=(-limit, limit), xlabel=f"{label}, {first}", ylabel=f"{label}, {second}")
        axes.set(
            aspect="equal", title=f"r = {r['significant in both']} where both are significant; {r['matched']} in all"
        )
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, markerscale=2)
    return figure


@styled
def sankey_plot(classes: pd.DataFrame, types: pd.DataFrame, names: Sequence[str]) -> Figure:
    figure = new_figure(11, 5.2)
    left, right = figure.subplots(1, 2, width_ratios=(4, 5))
    called = classes[(classes[["class_a", "class_b"]] == SIGNIFICANT).any(axis=1)]
    _sankey(left, called.set_index(["class_a", "class_b"])["events"], CLASS_COLOURS, names)
    left.set_title("Events significant in either result")
    flows = types.set_index(["event_type_a", "event_type_b"])["events"]
    order = dict.fromkeys([*types["event_type_a"], *types["event_type_b"]])
    _sankey(right, flows, {name: colour(i) for i, name in enumerate(order)}, names)
    right.set_title("Types of the matched events")
    return figure


def _sankey(axes: Axes, flows: pd.Series, colours: Mapping[str, str], names: Sequence[str]) -> None:
    """`flows` is indexed by left and right node, and `colours` lists the nodes from top to bottom."""
    axes.set_axis_off()
    flows, total = flows[flows > 0], flows.sum()
    if not total:
        axes.text(0.5, 0.5, "None", ha="center", transform=axes.transAxes)
        return
    tops: list[dict[str, float]] = [{}, {}]
    for side, sign in enumerate((-1, 1)):
        sizes, y = flows.groupby(level=side).sum(), 0.0
        for node in (node for node in colours if node in sizes):
            tops[side][node], height = y, sizes[node] / total
            axes.fill_between([side, side + sign * 0.04], y, y + height, color=colours[node], linewidth=0.3)
            label = f"{shortened(spoken(node), 26)} ({sizes[node]:,})"
            axes.text(side + sign * 0.07, y + height / 2, label, ha=("right", "left")[side], va="center")
            y += height + GAP
        axes.text(side, -0.03, shortened(names[side], 30), ha=("right", "left")[side], weight="bold")
    x, order = np.linspace(0, 1, 50), list(colours)
    for (a, b), size in sorted(flows.items(), key=lambda flow: [order.index(node) for node in flow[0]]):
        top, height = tops[0][a] + (tops[1][b] - tops[0][a]) * x**2 * (3 - 2 * x), size / total
        axes.fill_between(x, top, top + height, color=colours[a], alpha=0.4, linewidth=0.3)
        tops[0][a] += height
        tops[1][b] += height
    axes.set_ylim(max(y for side in tops for y in side.values()) + 0.02, -0.1)
