"""An isoform switch: a gene's isoforms with their ORFs, and beside each its share in every group."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lrsplice.draw.isoforms import FALLING, RISING, Scale, draw_genome_axis, draw_isoforms, shade
from lrsplice.draw.labels import as_groups, group_colours, short_names, text_width, wrapped
from lrsplice.draw.style import FAINT, GREY, INK, new_figure, styled
from lrsplice.draw.words import signed, spoken_list, with_minus
from lrsplice.graph.orf import predict_orf, start_codon
from lrsplice.io.contigs import match_contigs
from lrsplice.io.genome import Genome, open_genome
from lrsplice.model.transcript import Interval, Transcript
from lrsplice.plots.focus import group_reads, notable_stretches, switch_place, zoom_window
from lrsplice.plots.source import Source, find_gene
from lrsplice.plots.values import isoform_values
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.output import scratch_folder
from lrsplice.store.study import Block

NOTABLE_SHARE = 0.02
OVERVIEW_INCHES = 0.3
_NMD = {"gained": "the rising isoform invites NMD", "lost": "the falling isoform invites NMD"}
_FRAGMENTS = {
    "down": "the falling isoform may be a fragment",
    "up": "the rising isoform may be a fragment",
    "both": "both may be fragments",
}
_LONG_READS = {"agree": "long reads agree", "disagree": "long reads disagree"}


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
    window: Interval | None = None  # the part of the gene to draw, if not all


@contextmanager
def genome_for_orfs(path: Path | str | None) -> Iterator[Genome | None]:
    with scratch_folder() as scratch:
        yield open_genome(Path(path), scratch) if path else None


def with_orfs(isoforms: Sequence[Transcript], genome: Genome | None) -> list[Transcript]:
    """One gene's isoforms. Those without an annotated ORF get the one that the switch table would predict."""
    if not genome or not isoforms:
        return list(isoforms)
    contig = match_contigs([isoforms[0].contig], genome.lengths.keys(), isoforms[0].gene_id, genome)[isoforms[0].contig]
    starts = [start for own in isoforms if (start := start_codon(own)) is not None]
    found = (
        None if t.cds or t.is_assembled else predict_orf(t, genome.spliced(replace(t, contig=contig)), starts)
        for t in isoforms
    )
    return [replace(own, cds=orf.cds) if orf else own for own, orf in zip(isoforms, found, strict=True)]


def switch_of(
    source: Source, gene: str | None = None, genome: Genome | None = None, most: int = 6, zoom: bool = True
) -> Switch:
    """A gene's switch as the tables give it, by default the best. Its most used other isoforms fill up to `most`."""
    table, study = source.table, source.study
    if gene is None:
        named = table[table["changing"] & (table["isoforms_up"].notna() | table["isoforms_down"].notna())]
        if named.empty:
            raise InputError(f"{source.name} has no changing gene with isoforms. Name a gene to see it all the same.")
        gene = named["gene_id"].iloc[0]
    if (gene_id := find_gene(study.genes, gene)) is None:
        raise InputError(f"{study.path} has no gene {gene}. Give a gene_id or gene_name of {source.name}.")
    block = study.gene(gene_id, platform=source.platform)
    isoforms = {own.id: own for own in with_orfs(block.graphs()[0].isoforms, genome)}
    if not isoforms:
        raise InputError(f"{study.path} has no isoforms. Run lrsplice quantify with --isoforms, and test again.")
    rows = table[table["gene_id"] == gene_id]
    row = switch_row(source, gene_id)
    down, up = (name if (name := row.get(f"isoform_{side}")) in isoforms else None for side in ("down", "up"))
    changes = {}
    if source.kind == "isoform":
        same = rows[rows["contrast"] == row.get("contrast")] if "contrast" in rows else rows
        changes = dict(zip(same["event_id"], same["delta_psi"], strict=True))
    changes |= {row[f"isoform_{side}"]: row[f"delta_{side}"] for side in ("down", "up") if f"delta_{side}" in row}

    shares = isoform_values(block).droplevel(1)
    shares = shares[[name for name in source.samples if name in shares and study.has("isoform_share", source.platform)]]
    used = shares.mean(axis=1).sort_values(ascending=False, kind="stable").index
    pair = [name for name in (down, up) if name]
    if window := switch_window(source, block, row) if zoom else None:
        used = [name for name in used if isoforms[name].start < window[1] and window[0] < isoforms[name].end]
    shown = list(dict.fromkeys([*pair, *used]))[: max(most, len(pair))]
    caption = _caption(row, source.info.get("contrast"))
    if (unlisted := 1 - shares.sum(min_count=1).mean()) >= NOTABLE_SHARE:
        caption += f" An estimated {unlisted:.0%} of the gene is in isoforms that the catalog lacks."
    if len(shown) < len(isoforms):
        caption += f" Isoforms shown: {len(shown)} of {len(isoforms)}."
    if window:
        caption += f" {zoom_note(row)}"
    title = study.genes.at[gene_id, "gene_name"] or gene_id
    return Switch(
        title,
        caption,
        [isoforms[name] for name in shown],
        shares.loc[shown],
        source.groups(gene=gene_id),
        down,
        up,
        changes,
        window,
    )


def switch_window(source: Source, block: Block, row: dict[str, Any]) -> Interval | None:
    """The part of a long gene in which its switch lies. `row` is that of `switch_row`."""
    (graph,) = block.graphs()
    pair = [own for own in graph.isoforms if own.id in (row.get("isoform_down"), row.get("isoform_up"))]
    reads = group_reads(block.matrix("edge_counts"), block.samples, source.groups(gene=graph.gene_id))
    return zoom_window(graph, switch_place(graph, pair, reads))


def zoom_note(row: dict[str, Any]) -> str:
    where = "the two isoforms differ" if "isoform_down" in row and "isoform_up" in row else "its splicing changes most"
    return f"Only a part of the gene is drawn, where {where}."


def switch_row(source: Source, gene_id: str) -> dict[str, Any]:
    """The gene's row of the switch table or, where it has none, as much of that as its best event tells."""
    if (rows := source.table[source.table["gene_id"] == gene_id]).empty:
        return {}
    best = rows.sort_values("changing", ascending=False, kind="stable").iloc[0].dropna().to_dict()
    switches = source.part("switches")
    if switches is not None and len(own := switches[switches["gene_id"] == gene_id]):
        return own.iloc[0].dropna().to_dict() | {"changing": True}
    sides = [side for side in ("down", "up") if best["changing"] and f"isoforms_{side}" in best]
    return best | {f"isoform_{side}": best[f"isoforms_{side}"].split(",")[0] for side in sides}


def _caption(row: dict[str, Any], contrast: str | None) -> str:
    facts = [f"q = {row['q_value']:.2g}"] if "q_value" in row else []
    if not row.get("changing"):
        facts.append("no change was called")
    else:
        types = spoken_list(row.get("event_types", ""))
        orf = row.get("orf_effect", "").replace("unknown", "")
        facts += [types, orf, _NMD.get(row.get("nmd", ""), ""), _LONG_READS.get(row.get("long_reads", ""), "")]
        facts += [row.get("note", ""), _FRAGMENTS.get(row.get("fragment", ""), "")]
    contrast = row.get("contrast", contrast)
    return (f"{with_minus(contrast)}: " if contrast else "") + "; ".join(filter(None, facts)) + "."


@styled
def switch_plot(switch: Switch) -> Figure:
    """A dot is a sample and a bar its group's median. Where the two isoforms differ is shaded."""
    isoforms, groups = switch.isoforms, as_groups(switch.groups.reindex(switch.shares.columns))
    levels = len(groups.cat.categories)
    labels = [
        _label(name, own.id, switch) for name, own in zip(short_names(t.label for t in isoforms), isoforms, strict=True)
    ]
    width = 5.2 + 2.6 * bool(levels) + text_width([line for label in labels for line in label.splitlines()], 7.5)
    row, caption = max(0.42, 0.13 * levels + 0.1), wrapped(switch.caption, width - 0.3, 8.5)
    names = short_names(groups.cat.categories, 44)
    columns = max(1, min(levels, int(width / (text_width(names, 8) + 0.95))))
    margins = 1.05 + 0.15 * len(caption.splitlines()) + 0.2 * -(-levels // columns)
    heights = [OVERVIEW_INCHES] * bool(switch.window) + [row * len(isoforms)]
    figure = new_figure(width, sum(heights) + margins)
    widths, exons = [2, 1][: 1 + bool(levels)], [exon for own in isoforms for exon in own.exons]
    grid = figure.add_gridspec(len(heights), len(widths), width_ratios=widths, height_ratios=heights)
    axes, scale = figure.add_subplot(grid[-1, 0]), Scale(exons, switch.window)
    colours = {name: colour for name, colour in ((switch.down, FALLING), (switch.up, RISING)) if name}
    draw_isoforms(axes, isoforms, scale, colours, labels, 0.28 / row)
    draw_genome_axis(axes, scale, isoforms[0].contig, isoforms[0].strand, 4)
    if len(pair := [own for own in isoforms if own.id in colours]) == 2:
        shade(axes, scale, notable_stretches(*pair))
    # The lines under the title are its own, so that the layout leaves room for the caption.
    figure.suptitle(switch.title + "\n" * len(caption.splitlines()), x=0.01, ha="left")
    figure.text(0.01, 1 - 0.24 / figure.get_figheight(), caption, va="top", fontsize=8.5)
    if levels:
        usage = figure.add_subplot(grid[-1, 1])
        _draw_shares(usage, switch.shares.loc[[own.id for own in isoforms]], groups, names)
        usage.set_ylim(axes.get_ylim())
        handles = usage.collections[:levels]
        keys = [f"{name} ({n:,})" for name, n in zip(names, groups.value_counts(sort=False), strict=True)]
        legend = figure.legend(handles, keys, loc="outside lower right", ncols=columns, fontsize=8, handletextpad=0)
        for handle in legend.legend_handles:
            handle.set(sizes=[24], alpha=1)  # type: ignore[union-attr]
    if switch.window:
        _draw_overview(figure.add_subplot(grid[0, 0]), Scale(exons), switch.window)
    return figure


def _draw_overview(axes: Axes, scale: Scale, window: Interval) -> None:
    """The whole gene, with a frame around the part that is drawn below."""
    axes.plot([0, 1], [0, 0], color=GREY, linewidth=0.6)
    axes.broken_barh([(a, b - a) for a, b in scale(scale.exons)], (-0.4, 0.8), color=GREY, linewidth=0.3)
    left, right = scale(window).clip(0, 1)
    axes.axvspan(left, right, ymin=0.05, ymax=0.95, fill=False, edgecolor=INK, linewidth=1)
    axes.set(xlim=(-0.005, 1.005), ylim=(-1, 1), xticks=[])
    axes.set_yticks([0], ["whole gene"], fontsize=7.5, color=GREY)
    axes.tick_params(axis="y", length=0)
    axes.spines[["left", "bottom"]].set_visible(False)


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
