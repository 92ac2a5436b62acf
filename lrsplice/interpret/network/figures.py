"""The plots of `network`: cross-validation, and a pathway's genes with their events."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from lrsplice.draw.style import BLUE, FAINT, GREEN, GREY, INK, ORANGE, VERMILION, new_figure, shortened, styled
from lrsplice.interpret.network.walk import Trial

CURVES = {"baseline": ("No query", GREY), "stage1": ("Stage 1", ORANGE), "stage2": ("Stage 2", BLUE)}
GENES, EVENTS, LINKS_PER_EVENT = 36, 14, 4
NODES = {"Query gene": ("o", INK), "Other gene": ("o", "white"), "Splicing event": ("D", GREEN)}
EDGES = {"Interaction": GREY, "PSI rises with expression": VERMILION, "PSI falls with expression": BLUE}


@styled
def roc_plot(trials: Sequence[Trial]) -> Figure:
    """The mean curve of each stage over the folds."""
    figure, grid = new_figure(4.4, 4.2), np.linspace(0, 1, 401)
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color=FAINT)
    for stage, (label, shade) in CURVES.items():
        if own := [trial for trial in trials if trial.stage == stage and np.isfinite(trial.auc)]:
            found = np.mean([_found(trial, grid) for trial in own], axis=0)
            axes.plot([0, *grid], [0, *found], color=shade, label=f"{label}: AUC {np.mean([t.auc for t in own]):.2f}")
    axes.set(xlabel="Share of other genes", ylabel="Share of held-out query genes", aspect=1)
    axes.set_title("Do query genes find each other?")
    axes.legend(loc="lower right")
    return figure


@styled
def subnetwork_plot(nodes: pd.DataFrame, edges: pd.DataFrame, title: str) -> Figure:
    """The likeliest genes and events on a circle, best at the top. Marker areas follow the probabilities."""
    ranked = nodes.sort_values("probability", ascending=False, kind="stable").set_index("id")
    genes = ranked[ranked["type"] == "gene"].head(GENES)
    edges = edges[edges["source"].isin(genes.index)]
    events = ranked[(ranked["type"] == "event") & ranked.index.isin(edges["target"])].head(EVENTS)
    step = 2 * np.pi / (len(genes) + len(events) + 2)
    angles = dict(zip(genes.index, np.pi / 2 + step * np.arange(1, len(genes) + 1), strict=True))
    angles |= dict(zip(events.index, np.pi / 2 - step * np.arange(1, len(events) + 1), strict=True))
    places = {node: np.array([np.cos(angle), np.sin(angle)]) for node, angle in angles.items()}
    edges = edges[edges["target"].isin(places)].sort_values("weight", ascending=False, kind="stable")
    edges = edges[(edges["type"] == "interaction") | (edges.groupby("target").cumcount() < LINKS_PER_EVENT)]

    figure = new_figure(7.2, 7.9)
    axes = figure.subplots()
    for edge in edges.itertuples():
        start, end = places[edge.source], places[edge.target]
        shade = GREY if edge.type == "interaction" else VERMILION if edge.correlation > 0 else BLUE
        curve = Path([start, (start + end) / 5, end], [Path.MOVETO, Path.CURVE3, Path.CURVE3])
        axes.add_patch(PathPatch(curve, fill=False, color=shade, alpha=0.6, lw=0.4 + 1.2 * abs(edge.correlation)))
    for node in pd.concat([genes, events]).itertuples():
        kind = "Splicing event" if node.type == "event" else "Query gene" if node.query else "Other gene"
        area = 15 + 130 * node.probability / ranked["probability"].iloc[0]
        (x, y), (marker, shade) = places[node.Index], NODES[kind]
        axes.scatter(x, y, area, shade, marker=marker, edgecolors=INK, lw=0.6, zorder=3)
        _label(
            axes,
            angles[node.Index],
            _event_name(node.name, node.gene, node.eventType) if node.type == "event" else node.name,
        )
    axes.set(xlim=(-1.6, 1.6), ylim=(-1.5, 1.6))
    axes.set_axis_off()
    total = ranked["type"].value_counts()
    figure.suptitle(shortened(title, 70), x=0.01, ha="left")
    axes.set_title(
        f"The best {len(genes)} of {total.get('gene', 0)} genes and {len(events)} of {total.get('event', 0)} events, "
        f"with each event's {LINKS_PER_EVENT} strongest links. Larger marks are closer to the query.",
        fontsize=8,
        fontweight="normal",
    )
    handles = [Line2D([], [], ls="", marker=m, mfc=shade, mec=INK, label=kind) for kind, (m, shade) in NODES.items()]
    handles += [Line2D([], [], color=shade, label=kind) for kind, shade in EDGES.items()]
    figure.legend(handles=handles, loc="outside lower center", ncols=2)
    return figure


def _found(trial: Trial, grid: np.ndarray) -> np.ndarray:
    thresholds = np.quantile(trial.scores[~trial.held_out], 1 - grid)
    return (trial.scores[trial.held_out, None] >= thresholds).mean(axis=0)


def _event_name(name: str, gene: str, kind: object) -> str:
    return f"{gene} {kind}" if isinstance(kind, str) and kind != "isoform" else f"{gene} {name}"


def _label(axes: Axes, angle: float, text: str) -> None:
    left = np.cos(angle) < 0
    turn, side = np.degrees(angle) + 180 * left, "right" if left else "left"
    place = 1.06 * np.cos(angle), 1.06 * np.sin(angle)
    axes.text(*place, shortened(text, 22), rotation=turn, rotation_mode="anchor", ha=side, va="center", fontsize=8)
