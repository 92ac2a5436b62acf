"""A clustered heatmap of events by samples. It is laid out in inches, so that labels fit."""

import logging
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

from lrsplice.draw.labels import as_groups, group_colours, short_names, text_width, wrapped
from lrsplice.draw.style import DIVERGING, INK, PALETTE, SEQUENTIAL, new_figure, shortened, styled
from lrsplice.draw.words import spoken
from lrsplice.plots.source import Source, gene_labels, noun_of, of_genes
from lrsplice.plots.values import chosen_rows, kind_of, row_keys, value_pieces
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples
from lrsplice.stats.components import most_variable

log = logging.getLogger(__name__)


MOST_ROWS = 1000

NAMED_ROWS, NAMED_COLUMNS = 120, 80
CELL, TREE, BAR, GAP, KEY_LINE = 0.125, 0.55, 0.14, 0.04, 0.16
UNMEASURED = "#A6A6A6"


def heatmap_rows(
    source: Source, top: int, genes: Sequence[str], variable: bool, adjusted: bool
) -> tuple[pd.DataFrame, list[str], str]:
    """The values, indexed by event and alternative; a label for each row; and what they are, in words."""
    if not 0 < top <= MOST_ROWS:
        raise InputError(f"A heatmap holds 1 to {MOST_ROWS:,} rows. Change --top.")
    kind = kind_of(source)
    noun, events = f"{noun_of(kind)}s", _of_genes(source, _events(source, kind), genes)
    keys = row_keys(events, kind)
    if variable or not source.result:
        pieces = value_pieces(source, adjusted, steady=True, genes=events["gene_id"])
        values = most_variable((own[own.index.isin(keys.get_level_values(0), level=0)] for own in pieces), top)
        events = events.set_axis(keys.get_level_values(0)).loc[lambda own: ~own.index.duplicated()]
        events, what = events.loc[values.index.get_level_values(0)], f"The {{}} most variable {noun}"
    else:
        tested = events["delta_psi"].notna() | events["p_value"].notna()
        wanted = (tested if genes else events["changing"]).to_numpy() & ~keys.duplicated()
        if not wanted.any():
            raise InputError(
                f"{source.name} has no {'tested' if genes else 'changing'} {noun} to draw. Try --variable."
            )
        events, keys = events[wanted].head(top), keys[wanted][:top]
        if source.imported and not source.samples and not adjusted:
            values = _group_values(source, events, keys)
        else:
            values = chosen_rows(value_pieces(source, adjusted, genes=events["gene_id"]), keys)
        what = f"The best {{}} of {wanted.sum():,} " if wanted.sum() > top else "{} "
        what += f"{'tested' if genes else 'changing'} {noun}"
    measured = values.notna().any(axis=1).to_numpy()
    if not measured.any():
        raise InputError(f"{source.name} has no {noun} with enough reads to draw. Choose other genes or samples.")
    if not measured.all():
        log.warning("Left out, having too few reads in every sample: %s.", examples(events["event_id"][~measured]))
    values, events = values[measured], events[measured]
    labels = _labels(events, values.index.get_level_values(1))
    if kind == "isoform" and source.has_study:
        names = zip(labels, events["event_id"], events["event_id"].map(source.study.isoform_names), strict=True)
        labels = [name if isinstance(name, str) and name != id_ else label for label, id_, name in names]
    return values, labels, what.format(f"{len(values):,}")


def cluster(values: pd.DataFrame, linkage: str, metric: str) -> tuple[np.ndarray | None, np.ndarray]:
    """The tree of rows that are centred on 0, and its order of them. A gap counts as 0."""
    if len(values) < 2:
        return None, np.arange(len(values))
    try:
        tree = hierarchy.linkage(values.fillna(0).to_numpy(), linkage, metric, optimal_ordering=len(values) <= 300)
    except ValueError as error:
        raise InputError(f"Cannot cluster by {linkage} and {metric}: {error}. Use --metric euclidean.") from error
    return tree, hierarchy.leaves_list(tree)


def _events(source: Source, kind: str) -> pd.DataFrame:
    if source.result:
        return source.table
    study, name = source.study, "isoforms" if kind == "isoform" else "events"
    table = getattr(study.whole(kind), name).rename(columns={"transcript_id": "event_id"})
    return table.assign(gene_name=study.genes["gene_name"].replace("", None).reindex(table["gene_id"]).to_numpy())


def _of_genes(source: Source, events: pd.DataFrame, genes: Sequence[str]) -> pd.DataFrame:
    if not genes:
        return events
    events = events[of_genes(events, list(genes))]
    if events.empty:
        raise InputError(f"{source.name} has none of the genes {examples(genes)}. Give their gene_id or gene_name.")
    distinct = events.drop_duplicates("gene_id")
    if absent := [gene for gene in genes if not of_genes(distinct, [gene]).any()]:
        log.warning("%s has nothing of the genes %s.", source.name, examples(absent, 10))
    return events


def _group_values(source: Source, events: pd.DataFrame, keys: pd.MultiIndex) -> pd.DataFrame:
    """For a tool that reports groups only."""
    levels, counted = source.info["levels"], kind_of(source) == "intron"
    values = events[[f"{'mean' if counted else 'psi'}_{level}" for level in levels]].to_numpy(float)
    return pd.DataFrame(np.log2(values + 1) if counted else values, keys, levels)


def _labels(events: pd.DataFrame, alternatives: Sequence[str]) -> list[str]:
    labels = []
    for gene, row, alternative in zip(gene_labels(events), events.itertuples(), alternatives, strict=True):
        if alternative.startswith(("J:", "IR:")):
            alternative = f"{'retained ' * alternative.startswith('IR')}{row.contig}:{alternative.partition(':')[2]}"
        elif alternative.startswith(("TSS:", "PAS:")):
            alternative = alternative.replace(":", f" {row.contig}:")
        elif alternative != row.event_id and not alternative.startswith(f"{row.contig}:"):
            alternative = f"{row.event_type} {row.start}-{row.end} {alternative}".replace("_", " ")
        labels.append(alternative if gene == f"{row.contig}:{row.start}" else f"{gene} {alternative}")
    # A junction has a PSI in the event at each of its ends.
    repeated = pd.Series(labels).duplicated(keep=False)
    types = events["event_type"]
    return [
        f"{own}, {spoken(kind)}" if twice else own for own, kind, twice in zip(labels, types, repeated, strict=True)
    ]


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
