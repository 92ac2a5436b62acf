"""Sashimi plots: coverage and junctions per group or sample, with the isoforms under them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from lrsplice.draw.isoforms import FALLING, RISING, ROW_INCHES, Scale, draw_genome_axis, draw_isoforms, shade
from lrsplice.draw.labels import short_names, text_width, wrapped
from lrsplice.draw.style import FAINT, GREY, INK, new_figure, styled
from lrsplice.model.transcript import Interval, Transcript

COVERAGE, STEP, CLEAR = 0.55, 0.15, 0.07  # inches, in which a track's y axis is measured too


@dataclass(frozen=True)
class Track:
    name: str
    detail: str  # such as "3 samples"
    colour: str
    values: np.ndarray  # one per arc; NaN is not measured
    depth: np.ndarray | None = None  # in each bin


@dataclass(frozen=True)
class Sashimi:
    title: str
    caption: str
    contig: str
    strand: str
    scale: Scale
    bins: np.ndarray  # their bounds on the genome
    arcs: pd.DataFrame  # start, end, and the flags retained, novel and chosen
    tracks: list[Track]
    isoforms: list[Transcript]
    down: list[str]
    up: list[str]
    event: Interval | None = None
    ratios: bool = False  # the arcs hold PSI, not reads


@styled
def sashimi_plot(data: Sashimi) -> Figure:
    scale, plot_width = data.scale, float(np.clip(0.25 * len(data.arcs), 7, 12))
    texts = [
        [_text(value, data.ratios, kept) for value, kept in zip(track.values, data.arcs["retained"], strict=True)]
        for track in data.tracks
    ]
    ends = scale(data.arcs[["start", "end"]].to_numpy(float))
    levels = arc_levels(ends, np.array([text_width(own, 7) + 0.09 for own in zip(*texts, strict=True)]) / plot_width)
    covered = any(track.depth is not None for track in data.tracks)
    ceiling = COVERAGE if covered else CLEAR + 0.02
    limits = STEP * (levels.min(initial=0) - 1.2) - CLEAR, ceiling + STEP * (levels.max(initial=0) + 0.9)
    heights = [max(0.1, limits[1] - limits[0])] * len(data.tracks) + [ROW_INCHES * len(data.isoforms) + 0.08]
    names = [wrapped(name, 1.6, 8.5) for name in short_names((own.name for own in data.tracks), 44)]
    ids = short_names(own.label for own in data.isoforms)
    lines = [line for text in (*names, *(own.detail for own in data.tracks)) for line in text.splitlines()]
    left = 0.2 + max(text_width(lines, 8.5) + 0.1, text_width(ids, 7.5))
    width, keys = left + plot_width + 0.15 + 0.55 * covered, _keys(data)
    caption = wrapped(data.caption, width - 0.3, 8.5)
    top, bottom = 0.4 + 0.15 * len(caption.splitlines()), 0.5 + 0.3 * bool(keys)
    height = top + sum(heights) + bottom
    figure = new_figure(width, height)
    figure.set_layout_engine("none")
    box = {
        "left": left / width,
        "right": (left + plot_width) / width,
        "top": 1 - top / height,
        "bottom": bottom / height,
    }
    *panels, under = figure.subplots(len(heights), height_ratios=heights, gridspec_kw=box | {"hspace": 0})
    for axes, track, name, labels in zip(panels, data.tracks, names, texts, strict=True):
        base = _draw_coverage(axes, data, track)
        _draw_arcs(axes, data, track, ends, base, np.where(levels > 0, ceiling, -CLEAR) + STEP * levels, labels)
        axes.set(xlim=(-0.005, 1.005), ylim=limits, xticks=[])
        axes.spines[["left", "bottom"]].set_visible(False)
        axes.text(-0.015, ceiling / 2, f"{name}\n{track.detail}".strip(), ha="right", va="center", fontsize=8.5)
    draw_isoforms(under, data.isoforms, scale, dict.fromkeys(data.down, FALLING) | dict.fromkeys(data.up, RISING), ids)
    draw_genome_axis(under, scale, data.contig, data.strand)
    if data.event and data.isoforms:
        shade(under, scale, [data.event])
    figure.text(0.1 / width, 1 - 0.08 / height, data.title, va="top", fontsize=10, fontweight="bold")
    figure.text(0.1 / width, 1 - 0.28 / height, caption, va="top", fontsize=8.5)
    if keys:
        figure.legend(handles=keys, loc="lower center", ncols=len(keys), fontsize=8)
    return figure


def arc_levels(ends: np.ndarray, label_widths: np.ndarray) -> np.ndarray:
    """1, 2... above the axis and -1, -2... below it. No two arcs of a level overlap, nor do their labels."""
    middles, spans = np.clip(ends, 0, 1).mean(axis=1), ends[:, 1] - ends[:, 0]
    low, high = np.minimum(ends[:, 0], middles - label_widths / 2), np.maximum(ends[:, 1], middles + label_widths / 2)
    levels = np.zeros(len(ends), int)
    for i in np.argsort(spans, kind="stable"):
        met = levels[(low < high[i]) & (low[i] < high)]
        above, below = met.max(initial=0) + 1, met.min(initial=0) - 1
        levels[i] = above if above <= -below else below
    return levels


def _text(value: float, ratios: bool, retained: bool) -> str:
    if np.isnan(value):
        return "NA"
    return "retained " * retained + (f"{value:.2f}" if ratios else f"{value:,.0f}" if value >= 10 else f"{value:.2g}")


def _draw_coverage(axes: Axes, data: Sashimi, track: Track) -> np.ndarray:
    """Returns its height just outside the two ends of each arc."""
    axes.axhline(0, color=GREY, linewidth=0.5)
    if track.depth is None:
        boxes = [(a, b - a) for a, b in data.scale(data.scale.exons).reshape(-1, 2)]
        axes.broken_barh(boxes, (-0.04, 0.08), color=GREY, linewidth=0.3, zorder=2.5)
        axes.set_yticks([])
        return np.zeros((len(data.arcs), 2))
    deepest = max(track.depth.max(), 1)
    heights = track.depth * COVERAGE / deepest
    axes.stairs(heights, data.scale(data.bins), fill=True, color=track.colour, alpha=0.55, linewidth=0)
    axes.yaxis.tick_right()
    axes.set_yticks([0, COVERAGE], ["0", f"{deepest:,.0f}"], fontsize=7)
    axes.spines["right"].set(visible=True, bounds=(0, COVERAGE))
    flanks = data.arcs[["start", "end"]].to_numpy(int) - [1, 0]
    return np.pad(heights, 1)[data.bins.searchsorted(flanks, "right")]


def _draw_arcs(
    axes: Axes, data: Sashimi, track: Track, ends: np.ndarray, base: np.ndarray, apexes: np.ndarray, labels: list[str]
) -> None:
    angle, strongest = np.linspace(np.pi, 0, 61), 1 if data.ratios else np.nanmax([1, *track.values])
    for arc, (a, b), feet, apex, value, label in zip(
        data.arcs.itertuples(), ends, base, apexes, track.values, labels, strict=True
    ):
        if not value > 0 and not arc.chosen:
            continue
        x, foot = (a + b + (b - a) * np.cos(angle)) / 2, np.where(angle > np.pi / 2, *feet) * (apex > 0)
        # Steep sides keep an arc off the numbers of the short ones under its ends.
        rise = np.abs(np.sin(angle)) ** (0.8 - 0.5 * min(1, b - a))
        y = np.full(len(x), apex) if arc.retained else foot + (apex - foot) * rise
        look: dict = {"linewidth": 0.5 + 1.9 * np.sqrt(np.nan_to_num(value) / strongest), "solid_capstyle": "butt"}
        axes.plot(x, y, color=track.colour if value > 0 else GREY, dashes=(3, 1.5) if arc.novel else (), **look)
        patch = {"facecolor": "white", "edgecolor": "none", "boxstyle": "round,pad=0.12"}
        middle, weight = np.clip([a, b], 0, 1).mean(), "bold" if arc.chosen else "normal"
        axes.text(middle, apex, label, ha="center", va="center", fontsize=7, fontweight=weight, bbox=patch)


def _keys(data: Sashimi) -> list:
    shown = {own.id for own in data.isoforms}
    keys = [
        (Patch(color=FALLING, label="On the falling path" if data.event else "Falls"), shown & set(data.down)),
        (Patch(color=RISING, label="On the rising path" if data.event else "Rises"), shown & set(data.up)),
        (Patch(color=FAINT, label="The event (bold numbers)"), data.event and shown),
        (Line2D([], [], color=INK, dashes=(3, 1.5), linewidth=1, label="In no isoform"), data.arcs["novel"].any()),
    ]
    return [key for key, needed in keys if needed]
