"""UpSet plots and Venn diagrams: how many items each combination of sets, and no other set, holds."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from matplotlib.ticker import MaxNLocator

from lrsplice.draw.labels import short_names, wrapped
from lrsplice.draw.style import BLUE, FAINT, GREY, INK, colour, new_figure, plain_ticks, styled

Sets = Mapping[str, Iterable[Hashable]]
Combination = tuple[str, ...]

_CENTRES = {2: [(-0.55, 0.0), (0.55, 0.0)], 3: [(-0.55, 0.32), (0.55, 0.32), (0.0, -0.63)]}
_REGIONS: dict[int, dict[tuple[int, ...], tuple[float, float]]] = {
    2: {(0,): (-1, 0), (1,): (1, 0), (0, 1): (0, 0)},
    3: {(0,): (-0.98, 0.55), (1,): (0.98, 0.55), (2,): (0, -1.12), (0, 1, 2): (0, 0)}
    | {(0, 1): (0, 0.68), (0, 2): (-0.6, -0.35), (1, 2): (0.6, -0.35)},
}


def intersections(sets: Sets) -> dict[Combination, int]:
    """The number of items in exactly each combination of sets, largest first. Names keep their order."""
    sets_of = defaultdict(list)
    for name, items in sets.items():
        for item in set(items):
            sets_of[item].append(name)
    counts = Counter(map(tuple, sets_of.values()))
    return dict(sorted(counts.items(), key=lambda entry: (-entry[1], -len(entry[0]), entry[0])))


@styled
def upset_plot(sets: Sets, unit: str, title: str = "", most: int = 25) -> Figure:
    """Draw the `most` largest intersections. `unit` names the items, in the plural."""
    names, counts = list(sets), intersections(sets)
    shown = dict(list(counts.items())[:most])
    labels = short_names(names, 40)
    width, height = max(3.0, 0.32 * len(shown)), 0.26 * len(names) + 0.1
    figure = new_figure(width + 2.2 + 0.075 * max(map(len, labels), default=0), height + 3.2)
    grid = figure.add_gridspec(2, 2, width_ratios=(width, 1.4), height_ratios=(2.4, height))
    bars, dots, totals = (figure.add_subplot(grid[cell]) for cell in ((0, 0), (1, 0), (1, 1)))

    _draw_bars(bars, list(shown.values()))
    bars.set(ylabel=f"{unit} in exactly these sets", title=title)
    _draw_dots(dots, names, list(shown))
    dots.set_yticks(range(len(names)), labels)
    if hidden := len(counts) - len(shown):
        rest = sum(counts.values()) - sum(shown.values())
        dots.set_xlabel(f"Not shown: {rest:,} more in {hidden:,} smaller intersection(s)")
    sizes = [sum(n for combination, n in counts.items() if name in combination) for name in names]
    totals.bar_label(totals.barh(range(len(names)), sizes, 0.6, color=GREY), fmt="{:,.0f}", padding=2, fontsize=8)
    totals.set(xlim=(0, 1.5 * max([1, *sizes])), xticks=[], yticks=[], xlabel="Set size")
    for axes in (bars, dots):
        axes.set(xlim=(-0.6, max(len(shown), 1) - 0.4), xticks=[])
    for axes in (dots, totals):
        axes.set_ylim(max(len(names), 1) - 0.5, -0.5)
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
    return figure


def _draw_bars(axes: Axes, sizes: list[int]) -> None:
    tallest = max(sizes, default=1)
    bars = axes.bar(range(len(sizes)), sizes, 0.7, color=BLUE)
    axes.bar_label(bars, fmt="{:,.0f}", padding=2, fontsize=7.5, rotation=90 if tallest >= 10_000 else 0)
    axes.set_ylim(0, 1.2 * tallest)
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    plain_ticks(axes.yaxis)
    if not sizes:
        axes.text(0.5, 0.5, "All sets are empty", transform=axes.transAxes, ha="center")


def _draw_dots(axes: Axes, names: list[str], combinations: list[Combination]) -> None:
    x, y = np.indices((len(combinations), len(names)))
    axes.scatter(x, y, s=49, color=FAINT, linewidths=0)
    for column, combination in enumerate(combinations):
        rows = [names.index(name) for name in combination]
        axes.plot([column] * len(rows), rows, "o-", color=INK, markersize=6.5, linewidth=1.5)


@styled
def venn_plot(sets: Sets, unit: str, title: str = "") -> Figure:
    names, counts = list(sets), intersections(sets)
    centres = _CENTRES[len(names)]
    figure = new_figure(4.8, 3.6 if len(names) == 2 else 4.9)
    axes = figure.add_subplot(aspect="equal")
    for i, (name, label, (x, y)) in enumerate(zip(names, short_names(names, 44), centres, strict=True)):
        axes.add_patch(Circle((x, y), 1, facecolor=(colour(i), 0.22), edgecolor=colour(i), linewidth=1.2))
        size = sum(n for combination, n in counts.items() if name in combination)
        place, side = ((1.75 * x, y + 1.06), "bottom") if i < 2 else ((x, y - 1.06), "top")
        axes.text(*place, f"{wrapped(label, 1.7)}\n{size:,} {unit}", ha="center", va=side)
    for members, place in _REGIONS[len(names)].items():
        count = counts.get(tuple(names[i] for i in members), 0)
        axes.text(*place, f"{count:,}", ha="center", va="center", fontsize=11)
    axes.set(xlim=(-1.9, 1.9), ylim=(-1.1 if len(names) == 2 else -2.2, centres[0][1] + 1.65))
    axes.set_title(wrapped(title, 4.2, 10))
    axes.set_axis_off()
    return figure
