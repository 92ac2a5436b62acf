"""The plots of `motifs`: hexamer Z-scores, RNA maps, and the logos and strengths of splice sites."""

from functools import cache

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D, BboxTransformFrom

from lrsplice.draw.labels import wrapped
from lrsplice.draw.style import (
    BLUE,
    FAINT,
    GREEN,
    GREY,
    INK,
    ORANGE,
    VERMILION,
    new_figure,
    plain_ticks,
    shortened,
    styled,
)
from lrsplice.interpret.motifs.flanks import EXONIC
from lrsplice.interpret.motifs.layouts import END, START, Layout
from lrsplice.interpret.motifs.sets import REGULATED
from lrsplice.interpret.motifs.splice_sites import LETTERS, WINDOWS

SET_COLOURS = {"included": VERMILION, "skipped": BLUE, "background": GREY}
BASE_COLOURS = dict(zip(LETTERS, (GREEN, BLUE, ORANGE, VERMILION), strict=True))
LABELLED = 4


@styled
def hexamer_plot(table: pd.DataFrame, layout: Layout, title: str) -> Figure:
    """In each region, every hexamer's Z-score in the two sets. Called ones are coloured, and the best named."""
    figure, limit = new_figure(11, 3.7), 1.15 * max([4.5, *table["z"].abs().dropna()])
    panels = figure.subplots(1, len(layout.regions), sharex=True, sharey=True)
    for axes, region in zip(panels, layout.regions, strict=True):
        own = table[table["region"] == region]
        z = own.pivot(index="hexamer", columns="set", values="z").reindex(columns=["included", "skipped"]).fillna(0)
        axes.axhline(0, color=FAINT, zorder=0)
        axes.axvline(0, color=FAINT, zorder=0)
        axes.scatter(z["included"], z["skipped"], 4, GREY, alpha=0.4, lw=0, rasterized=True)
        for name, corner in (("included", (0.98, 0.02, "right", "bottom")), ("skipped", (0.03, 0.98, "left", "top"))):
            called = own[own["significant"] & (own["set"] == name)]
            shade, best = SET_COLOURS[name], called.head(LABELLED)
            axes.scatter(*z.loc[called["hexamer"]].to_numpy().T, 16, shade, lw=0)
            text = "\n".join(f"{row.hexamer} {row.z:+.1f}" for row in best.itertuples())
            axes.text(*corner[:2], text, ha=corner[2], va=corner[3], color=shade, transform=axes.transAxes, fontsize=8)
        if untested := [layout.set_titles[name] for name in REGULATED if name not in set(own["set"])]:
            note = "\n".join(f"{name}: not tested" for name in untested)
            axes.text(0.03, 0.02, note, color=GREY, transform=axes.transAxes, fontsize=8)
        axes.set(title=region.replace("_", " ").capitalize(), xlim=(-limit, limit), ylim=(-limit, limit))
        axes.set_xlabel(f"Z, {layout.included.lower()}", color=VERMILION)
    figure.axes[0].set_ylabel(f"Z, {layout.skipped.lower()}", color=BLUE)
    heading = f"{shortened(title, 60)}: hexamers against unchanged {layout.noun}. Coloured ones are significant."
    figure.suptitle(heading, x=0.01, ha="left")
    return figure


@styled
def rna_map_plot(table: pd.DataFrame, layout: Layout, title: str, measure: str) -> Figure:
    """One motif's or one peak file's map. Exons are shaded, in yellow at the sites that the event chooses between."""
    figure = new_figure(11, 3.3)
    panels = figure.subplots(1, len(layout.sites), sharey=True)
    for axes, (site_name, site) in zip(panels, layout.sites.items(), strict=True):
        shade = "#F6E7B8" if site.bound in (START, END) else FAINT
        axes.axvspan(0, EXONIC if site.kind == "acceptor" else -EXONIC, color=shade, lw=0)
        axes.axvline(0, color=INK, lw=0.5)
        for name, label in layout.set_titles.items():
            if len(own := table[(table["site"] == site_name) & (table["set"] == name)]):
                size = table.loc[table["set"] == name, "exons"].max()
                axes.plot(own["position"], own["share"], color=SET_COLOURS[name], lw=1.3, label=f"{label} ({size:,})")
        axes.set(title=site.title, xlabel=f"Bases from the {site.kind}")
        axes.margins(x=0)
    panels[0].set(ylabel=wrapped(measure, 1.8), ylim=(0, None))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.suptitle(shortened(title, 100), x=0.01, ha="left")
    return figure


@styled
def logo_plot(logos: pd.DataFrame, layout: Layout, title: str) -> Figure:
    """A row of splice-site logos for each set. Exonic positions are shaded."""
    sets = {name: label for name, label in layout.set_titles.items() if (logos["set"] == name).any()}
    widths = [sum(WINDOWS[site.kind]) for site in layout.sites.values()]
    figure = new_figure(11, 0.9 + 1.4 * len(sets))
    grid = figure.subplots(len(sets), len(widths), sharex="col", sharey=True, width_ratios=widths, squeeze=False)
    for row, (name, label) in zip(grid, sets.items(), strict=True):
        for axes, (site_name, site) in zip(row, layout.sites.items(), strict=True):
            own = logos[(logos["set"] == name) & (logos["site"] == site_name)]
            _draw_logo(axes, own, site.kind)
            axes.set_title(f"{site.title} ({own['sites'].iloc[0]:,})", fontsize=8, fontweight="normal")
        row[0].set_ylabel(wrapped(label, 1) + "\nBits", color=SET_COLOURS[name])
    figure.suptitle(f"{shortened(title, 60)}: the splice sites of {layout.noun}", x=0.01, ha="left")
    return figure


@styled
def strength_plot(events: pd.DataFrame, tests: pd.DataFrame, layout: Layout, label: str) -> Figure:
    """The sizes of each set's events, and the strengths of their sites, with the q-values against the unchanged."""
    figure = new_figure(11, 3.6)
    sizes, *panels = figure.subplots(1, 1 + len(layout.sites), width_ratios=[2.4] + [1] * len(layout.sites))
    sets = {name: own for name in layout.set_titles if len(own := events[events[f"{label}_set"] == name])}
    bins = np.unique(np.geomspace(max(1, events["size"].min()), events["size"].max() + 1, 25).round()) - 0.5
    for name, own in sets.items():
        shares = np.histogram(own["size"], bins)[0] / len(own)
        title = f"{layout.set_titles[name]} ({len(own):,})"
        sizes.stairs(shares, bins, color=SET_COLOURS[name], lw=1.5, label=title)
    sizes.set(xscale="log", xlabel="nt", ylabel="Share of the set", title=layout.size)
    ticks = np.outer(10 ** np.arange(7), [1, 3]).ravel()
    sizes.set_xticks(ticks[(ticks >= bins[0]) & (ticks <= bins[-1])].tolist() or [events["size"].median()])
    plain_ticks(sizes.xaxis)
    _note_tests(sizes, tests[tests["measure"] == "size"])
    for axes, (site_name, site) in zip(panels, layout.sites.items(), strict=True):
        for position, (name, own) in enumerate(sets.items()):
            look = {"boxprops": {"facecolor": SET_COLOURS[name]}, "medianprops": {"color": INK}}
            scores = own[f"{site_name}_strength"].dropna()
            axes.boxplot(scores, positions=[position], widths=0.6, patch_artist=True, sym=".", **look)  # type: ignore[arg-type]
        axes.set(title=site.title.replace(" ", "\n"), xticks=[])
        _note_tests(axes, tests[tests["measure"] == f"{site_name}_strength"])
    panels[0].set_ylabel("Strength (bits)")
    figure.legend(*sizes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.suptitle(f"{shortened(label, 60)}: sizes and splice-site strengths of {layout.noun}", x=0.01, ha="left")
    return figure


def _note_tests(axes: Axes, tests: pd.DataFrame) -> None:
    low, high = axes.get_ylim()
    axes.set_ylim(low, high + 0.18 * (high - low))
    for test in tests.itertuples():
        height, shade = 0.95 if test.set == "included" else 0.89, SET_COLOURS[test.set]
        axes.text(0.04, height, f"q = {test.q_value:.2g}", color=shade, fontsize=8, transform=axes.transAxes)


def _draw_logo(axes: Axes, logo: pd.DataFrame, kind: str) -> None:
    paths, colours = [], []
    for x, heights in enumerate(logo[LETTERS].mul(logo["bits"], axis=0).to_numpy()):
        bottom = 0.0
        for height, letter in sorted(zip(heights, LETTERS, strict=True)):
            paths.append(_glyph(letter).transformed(Affine2D().scale(0.9, height).translate(x - 0.45, bottom)))
            colours.append(BASE_COLOURS[letter])
            bottom += height
    boundary, ends = WINDOWS[kind][0] - 0.5, (-0.5, len(logo) - 0.5)
    axes.axvspan(boundary, ends[kind == "acceptor"], color=FAINT, lw=0, zorder=0)
    axes.add_collection(PathCollection(paths, facecolors=colours, linewidths=0), autolim=False)
    ticks = {x: f"{at:+d}" for x, at in enumerate(logo["position"]) if at % 5 == 0 or at in (-3, 1)}
    axes.set_xticks(list(ticks), [text.replace("-", "−") for text in ticks.values()])
    axes.set(xlim=ends, ylim=(0, 2), yticks=[0, 1, 2])


@cache
def _glyph(letter: str) -> Path:
    """Stretched to fill the unit square."""
    path = TextPath((0, 0), letter, prop=FontProperties(family="DejaVu Sans", weight="bold"))
    return Path(path.vertices, path.codes).transformed(BboxTransformFrom(path.get_extents()))
