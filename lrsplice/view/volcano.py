"""Each event's effect against the evidence for it."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lrsplice.view.labels import label_points, settle, wrapped
from lrsplice.view.style import BLUE, GREY, VERMILION, new_figure, shortened, styled

VECTOR_POINTS = 2000  # more are drawn as a picture, which bounds the size of an SVG or PDF


@styled
def volcano_plot(points: pd.DataFrame, xlabel: str, ylabel: str, title: str = "", names: int = 10) -> Figure:
    """`points` has effect, evidence, changing and name. Up to `names` are labelled: a gene once on each side.

    Infinite evidence, from a p-value of 0, is drawn as a triangle above the rest.
    """
    figure = new_figure(5.6, 4.8)
    axes = figure.add_subplot()
    beyond = np.isinf(points["evidence"])
    top = 1.05 * max(points["evidence"][~beyond].to_numpy().max(initial=0), 1)
    points = points.assign(evidence=points["evidence"].mask(beyond, top))
    falling = points["changing"] & (points["effect"] < 0)
    kinds = ("Not called", ~points["changing"], GREY), ("Down", falling, BLUE)
    for label, own, colour in (*kinds, ("Up", points["changing"] & ~falling, VERMILION)):
        look: dict = {"color": colour, "linewidths": 0, "rasterized": own.sum() > VECTOR_POINTS}
        look["alpha"] = 0.45 if colour == GREY else 0.85
        axes.scatter("effect", "evidence", 12, data=points[own & ~beyond], label=f"{label} ({own.sum():,})", **look)
        axes.scatter("effect", "evidence", 22, data=points[own & beyond], marker="^", label="_", **look)
    if beyond.any():
        axes.scatter([], [], 22, GREY, marker="^", linewidths=0, label="Off the scale")
    reach = 1.2 * max(points["effect"].abs().to_numpy().max(initial=0), 0.1)
    axes.set(xlim=(-reach, reach), ylim=(-0.02 * top, 1.08 * top), title=wrapped(title, 4.8, 10))
    axes.set(xlabel=wrapped(xlabel, 4.8), ylabel=ylabel)
    figure.legend(loc="outside lower center", ncols=4, fontsize=8, markerscale=1.6, handletextpad=0, columnspacing=1)
    if points.empty:
        axes.text(0.5, 0.5, "Nothing was tested", transform=axes.transAxes, ha="center")
    named = points.assign(falling=falling)[points["changing"]].drop_duplicates(["name", "falling"]).head(names)
    if len(named):
        settle(figure)
        places = ["effect", "evidence"]
        texts = [shortened(name, 20) for name in named["name"]]
        label_points(axes, named[places].to_numpy(float), texts, points[places].to_numpy(float))
    return figure
