"""An isoform switch: the isoforms, and beside each its share of the gene in every sample."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lrsplice.model.transcript import Interval, Transcript, merge_intervals, shared_bases
from lrsplice.view.isoforms import FALLING, RISING, Scale, draw_genome_axis, draw_isoforms, shade
from lrsplice.view.labels import as_groups, group_colours, short_names, text_width, wrapped
from lrsplice.view.style import FAINT, GREY, INK, new_figure, styled
from lrsplice.view.words import signed


@dataclass(frozen=True)
class Switch:
    title: str
    caption: str
    isoforms: list[Transcript]  # those to draw, with their ORFs
    shares: pd.DataFrame  # isoforms × samples; no columns if the platform does not measure isoforms
    groups: pd.Series  # by sample
    down: str | None
    up: str | None
    changes: dict[str, float]  # by isoform, as the tables give them


@styled
def switch_plot(switch: Switch) -> Figure:
    """A dot is a sample and a bar its group's median. Where the two isoforms differ is shaded."""
    isoforms, groups = switch.isoforms, as_groups(switch.groups.reindex(switch.shares.columns))
    levels = len(groups.cat.categories)
    labels = [
        _label(name, own.id, switch) for name, own in zip(short_names(t.id for t in isoforms), isoforms, strict=True)
    ]
    width = 5.2 + 2.6 * bool(levels) + text_width([line for label in labels for line in label.splitlines()], 7.5)
    row, caption = max(0.42, 0.13 * levels + 0.1), wrapped(switch.caption, width - 0.3, 8.5)
    names = short_names(groups.cat.categories, 44)
    columns = max(1, min(levels, int(width / (text_width(names, 8) + 0.95))))
    margins = 1.05 + 0.15 * len(caption.splitlines()) + 0.2 * -(-levels // columns)
    figure = new_figure(width, row * len(isoforms) + margins)
    grid = figure.add_gridspec(1, 1 + bool(levels), width_ratios=[2, 1][: 1 + bool(levels)])
    axes, scale = figure.add_subplot(grid[0]), Scale(exon for own in isoforms for exon in own.exons)
    colours = {name: colour for name, colour in ((switch.down, FALLING), (switch.up, RISING)) if name}
    draw_isoforms(axes, isoforms, scale, colours, labels, 0.28 / row)
    draw_genome_axis(axes, scale, isoforms[0].contig, isoforms[0].strand, 4)
    if len(pair := [own for own in isoforms if own.id in colours]) == 2:
        shade(axes, scale, differences(*pair))
    # The lines under the title are its own, so that the layout leaves room for the caption.
    figure.suptitle(switch.title + "\n" * len(caption.splitlines()), x=0.01, ha="left")
    figure.text(0.01, 1 - 0.24 / figure.get_figheight(), caption, va="top", fontsize=8.5)
    if levels:
        usage = figure.add_subplot(grid[1])
        _draw_shares(usage, switch.shares.loc[[own.id for own in isoforms]], groups, names)
        usage.set_ylim(axes.get_ylim())
        handles = usage.collections[:levels]
        keys = [f"{name} ({n:,})" for name, n in zip(names, groups.value_counts(sort=False), strict=True)]
        legend = figure.legend(handles, keys, loc="outside lower right", ncols=columns, fontsize=8, handletextpad=0)
        for handle in legend.legend_handles:
            handle.set(sizes=[24], alpha=1)  # type: ignore[union-attr]
    return figure


def differences(first: Transcript, second: Transcript) -> list[Interval]:
    """The stretches that are exonic in just one of the two."""
    pieces = pairwise(sorted({site for own in (first, second) for exon in own.exons for site in exon}))
    return merge_intervals(p for p in pieces if shared_bases(first.exons, [p]) != shared_bases(second.exons, [p]))


def _label(name: str, isoform: str, switch: Switch) -> str:
    word = "falls " if isoform == switch.down else "rises " if isoform == switch.up else ""
    change = switch.changes.get(isoform, np.nan)
    return f"{name}\n{word}{'' if np.isnan(change) else signed(change)}".strip()


def _draw_shares(axes: Axes, shares: pd.DataFrame, groups: pd.Series, names: list[str]) -> None:
    step, rows = 0.8 / len(names), np.arange(len(shares))
    medians, heights = [], []
    for i, (level, colour) in enumerate(group_colours(groups.cat.categories).items()):
        own = shares.loc[:, (groups == level).to_numpy()]
        centres, n = rows - 0.4 + step * (i + 0.5), own.shape[1]
        spread = (np.arange(n) * 0.618 + 0.5) % 1 - 0.5  # even, and the same every time
        y = centres[:, None] + 0.6 * step * spread
        look: dict = {"color": colour, "linewidths": 0, "alpha": 0.8 if n <= 50 else 0.45, "rasterized": n > 200}
        axes.scatter(own.to_numpy().ravel(), y.ravel(), float(np.clip(300 / n, 3, 14)), **look)
        medians += own.median(axis=1).tolist()
        heights += centres.tolist()
    axes.vlines(medians, np.subtract(heights, 0.45 * step), np.add(heights, 0.45 * step), color=INK, linewidth=1.1)
    axes.hlines(rows[1:] - 0.5, -1, 2, color=FAINT, linewidth=0.6)
    for row in rows[shares.isna().all(axis=1)]:
        axes.text(0, row, "not measured", va="center", fontsize=7, color=GREY)
    top = min(1, max(0.2, 1.1 * shares.fillna(0).to_numpy().max()))
    axes.set(xlim=(-0.03 * top, 1.03 * top), yticks=[])
    axes.set_xlabel("Share of the gene (bar: median)", fontsize=8)
    axes.tick_params(labelsize=7.5)
