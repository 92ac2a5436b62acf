"""Venn diagrams of two or three sets. Areas mean nothing; the numbers do."""

from matplotlib.figure import Figure
from matplotlib.patches import Circle

from lrsplice.view.labels import short_names, wrapped
from lrsplice.view.style import colour, new_figure, styled
from lrsplice.view.upset import Sets, intersections

_CENTRES = {2: [(-0.55, 0.0), (0.55, 0.0)], 3: [(-0.55, 0.32), (0.55, 0.32), (0.0, -0.63)]}
_REGIONS: dict[int, dict[tuple[int, ...], tuple[float, float]]] = {
    2: {(0,): (-1, 0), (1,): (1, 0), (0, 1): (0, 0)},
    3: {(0,): (-0.98, 0.55), (1,): (0.98, 0.55), (2,): (0, -1.12), (0, 1, 2): (0, 0)}
    | {(0, 1): (0, 0.68), (0, 2): (-0.6, -0.35), (1, 2): (0.6, -0.35)},
}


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
