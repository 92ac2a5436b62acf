"""`plot`: one function for each kind of figure.

Each takes a study or a result (or its path) and returns a Plot. With `out`, which ends in .png, .svg or .pdf, it also
saves the figure, and with `table` its numbers as `out`.tsv. `study` replaces the one that a result remembers.
"""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lrsplice.draw.labels import MOST_GROUPS
from lrsplice.draw.pca import MARKERS, pca_plot
from lrsplice.draw.sets import upset_plot, venn_plot
from lrsplice.draw.style import figure_bytes, figure_format
from lrsplice.io.genome import Genome
from lrsplice.io.tables import write_table
from lrsplice.model.coordinates import one_based
from lrsplice.plots import options
from lrsplice.plots.embedding import embedding_of, embedding_plot
from lrsplice.plots.event_types import type_plot, type_table
from lrsplice.plots.heatmap import cluster, heatmap_plot, heatmap_rows
from lrsplice.plots.overview import changing_genes, sample_components, volcano_plot, volcano_points
from lrsplice.plots.sashimi import sashimi_of
from lrsplice.plots.sashimi_drawing import sashimi_plot
from lrsplice.plots.source import Given, Source, noun_of, open_source
from lrsplice.plots.switch import genome_for_orfs, switch_of, switch_plot
from lrsplice.plots.values import kind_of, unit_of
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import contents_repr
from lrsplice.runtime.options import checked
from lrsplice.runtime.output import staged_file, writes
from lrsplice.stats.variables import find_name
from lrsplice.store.comparisons import Results
from lrsplice.store.discovery import DiscoveryFolder
from lrsplice.store.opening import open_result
from lrsplice.store.results import Result

Place = Path | str | None
MOST_RESULTS = 20


class Plot(NamedTuple):
    figure: Figure
    table: pd.DataFrame  # the numbers that were drawn

    def __repr__(self) -> str:
        return contents_repr(self)


@checked(options.HEATMAP_TOP, options.VALUES, options.LINKAGE, options.METRIC)
@writes("plot", "source study", single=True)
def plot_heatmap(
    source: Given,
    out: Place = None,
    *,
    top: int = options.HEATMAP_TOP.default,
    genes: Sequence[str] = (),
    variable: bool = False,
    adjusted: bool = False,
    values: options.Scaling = options.VALUES.default,
    colour: Sequence[str] = (),
    by_group: bool = False,
    linkage: options.Linkage = options.LINKAGE.default,
    metric: options.Metric = options.METRIC.default,
    study: Place = None,
    platform: str | None = None,
    title: str | None = None,
    table: bool = False,
) -> Plot:
    """A result's best changing events, or the most `variable` ones. `values` is raw, centred or z."""
    opened = _open(source, out, study, platform)
    raw, labels, what = heatmap_rows(opened, top, genes, variable, adjusted)
    names: Sequence[str | None] = colour or [None]
    bars = [_column(opened, name, MOST_GROUPS) for name in names] if opened.samples else []
    shown_bars = [bar for bar in bars if bar is not None]
    centred = raw.sub(raw.mean(axis=1), axis=0)
    z = centred.div(centred.std(axis=1).replace(0, 1).fillna(1), axis=0)
    row_tree, rows = cluster(z, linkage, metric)
    if by_group and shown_bars:
        column_tree, columns = None, raw.columns.get_indexer(shown_bars[0].sort_values(kind="stable").index)
    else:
        column_tree, columns = cluster((z if values == "z" else centred).T, linkage, metric)
    shown = {"raw": raw, "centred": centred, "z": z}[values].iloc[rows, columns]
    unit = {"raw": "{}", "centred": "{}\nminus the row's mean", "z": "{}\nas the row's z-score"}[values].format(
        unit_of(opened)
    )
    figure = heatmap_plot(
        shown.set_axis([labels[i] for i in rows]),
        unit,
        row_tree=row_tree,
        column_tree=column_tree,
        bars=shown_bars,
        centred=values != "raw",
        title=what + _adjustment(opened, adjusted) if title is None else title,
    )
    return _done(figure, shown.reset_index(), out, table)


@checked(options.PCA_TOP)
@writes("plot", "source study", single=True)
def plot_pca(
    source: Given,
    out: Place = None,
    *,
    colour: str | None = None,
    shape: str | None = None,
    adjusted: bool = False,
    top: int = options.PCA_TOP.default,
    components: Sequence[int] = (1, 2),
    labels: bool = False,
    label: Sequence[str] = (),
    study: Place = None,
    platform: str | None = None,
    title: str | None = None,
    table: bool = False,
) -> Plot:
    """The samples, by their `top` most variable events. `labels` names all, and `label` the given ones."""
    opened = _open(source, out, study, platform)
    found = sample_components(opened, adjusted, top)
    colours = _column(opened, colour, MOST_GROUPS)
    shapes = _column(opened, shape, len(MARKERS), numbers=False) if shape else None
    if len(components) != 2 or not all(0 < i <= len(found.explained) for i in components):
        raise InputError(f"Choose two of the components 1 to {len(found.explained)}, as in --components 1,2.")
    named = opened.samples if labels else [find_name(name, opened.samples, "sample") for name in label]
    if title is None:
        title = f"The {found.rows:,} most variable {noun_of(kind_of(opened))}s{_adjustment(opened, adjusted)}"
    pair = components[0], components[1]
    figure = pca_plot(found, colours, shapes, pair=pair, named=set(named), title=title)
    return _done(figure, found.scores.reset_index(), out, table)


@checked(options.VOLCANO_TOP)
@writes("plot", "result", single=True)
def plot_volcano(
    result: Given,
    out: Place = None,
    *,
    top: int = options.VOLCANO_TOP.default,
    title: str | None = None,
    table: bool = False,
) -> Plot:
    """Every tested row of a result, with the `top` best changing genes labelled."""
    found = volcano_points(_open(result, out))
    return _done(volcano_plot(*found, title or "", top), found.points, out, table)


@writes("plot", "result", single=True)
def plot_types(result: Given, out: Place = None, *, title: str | None = None, table: bool = False) -> Plot:
    """The tested and the changing events of each type, and the estimated false discovery rate among the latter."""
    opened = _open(result, out)
    if "sample" in opened.table or opened.noun != "event" or not opened.result:
        raise InputError(f"{opened.name} compares no typed events. Use test --method paths --events classic.")
    opened.result.require_all_rows()
    if (types := type_table(opened.table)).empty:
        raise InputError(f"{opened.name} has no tested event. Its column 'status' says why.")
    heading = "Changing events by type" + f" ({opened.contrast})" * bool(opened.contrast)
    return _done(type_plot(types, heading if title is None else title), types, out, table)


@checked(options.SWITCH_ISOFORMS)
@writes("plot", "result study genome", single=True)
def plot_switch(
    result: Given,
    gene: str | None = None,
    out: Place = None,
    *,
    max_isoforms: int = options.SWITCH_ISOFORMS.default,
    zoom: bool = True,
    genome: Place = None,
    study: Place = None,
    platform: str | None = None,
    title: str | None = None,
    table: bool = False,
) -> Plot:
    """A gene's falling and rising isoforms, and their shares in each sample. The default gene is the best.

    With `zoom`, only the part of a long gene in which the two differ is drawn.
    """
    opened = _open(result, out, study, platform)
    with _genome(opened, genome) as sequences:
        found = switch_of(opened, gene, sequences, max_isoforms, zoom)
    figure = switch_plot(found if title is None else replace(found, title=title))
    return _done(figure, found.shares.rename_axis("transcript_id").reset_index(), out, table)


@checked(options.MIN_READS, options.MIN_SHARE, options.SASHIMI_ISOFORMS)
@writes("plot", "source study genome isoforms", single=True)
def plot_sashimi(
    source: Given,
    target: str | None = None,
    out: Place = None,
    *,
    by: str | None = None,
    each_sample: bool = False,
    min_reads: float = options.MIN_READS.default,
    min_share: float = options.MIN_SHARE.default,
    max_isoforms: int = options.SASHIMI_ISOFORMS.default,
    shrink: bool = True,
    zoom: bool = True,
    genome: Place = None,
    isoforms: Place = None,
    scans: Place = None,
    study: Place = None,
    platform: str | None = None,
    title: str | None = None,
    table: bool = False,
) -> Plot:
    """Coverage, junctions and isoforms at a gene, isoform, event or region; by default at a result's best event.

    Each group of the column `by` gets a track. A junction needs `min_reads` in some track, and `min_share` of the
    reads of its strongest competitor. With `zoom`, only the part of a long gene in which its switch lies is drawn.
    """
    opened = _open(source, out, study, platform)
    with _genome(opened, genome) as sequences:
        catalog, folder = (Path(path) if path else None for path in (isoforms, scans))
        found = sashimi_of(
            opened,
            target,
            by=by,
            each_sample=each_sample,
            min_reads=min_reads,
            min_share=min_share,
            max_isoforms=max_isoforms,
            shrink=shrink,
            zoom=zoom,
            genome=sequences,
            isoforms=catalog,
            scans=folder,
        )
    arcs = found.arcs.assign(contig=found.contig, start=one_based(found.arcs["start"]))[
        ["contig", "start", "end", "kind"]
    ]
    drawn = pd.concat([arcs, pd.DataFrame({track.name: track.values for track in found.tracks})], axis=1)
    return _done(sashimi_plot(found if title is None else replace(found, title=title)), drawn, out, table)


@checked(options.STYLE)
@writes("plot", "results", single=True)
def plot_overlap(
    results: Results,
    out: Place = None,
    *,
    style: options.OverlapStyle = options.STYLE.default,
    tested_in_all: bool = False,
    title: str | None = None,
    table: bool = False,
) -> Plot:
    """The changing genes of several results, named by their keys or files. `style` is venn, upset or auto."""
    if not 2 <= len(results) <= (3 if style == "venn" else MOST_RESULTS):
        raise InputError(f"A Venn diagram takes 2 or 3 results, and an UpSet plot 2 to {MOST_RESULTS}.")
    if out:
        figure_format(Path(out))
    opened = [open_result(given) for given in (results.values() if isinstance(results, Mapping) else results)]
    names = list(results) if isinstance(results, Mapping) else [result.name for result in opened]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two results are called {repeated[0]}. Name them apart with --names.")
    sets = changing_genes({name: result.table for name, result in zip(names, opened, strict=True)}, tested_in_all)
    genes = sorted(set().union(*sets.values()))
    unit = "bunches" if genes and all(gene.startswith("bunch_") for gene in genes) else "genes"
    if title is None:
        title = f"Changing {unit}" + ", of those that all tested" * tested_in_all
    if style == "venn" or (style == "auto" and len(sets) <= 3):
        figure = venn_plot(sets, unit, title)
    else:
        figure = upset_plot(sets, unit.capitalize(), title)
    drawn = pd.DataFrame({name: np.array([gene in own for gene in genes], bool) for name, own in sets.items()}, genes)
    return _done(figure, drawn.reset_index(names="gene", allow_duplicates=True), out, table)


@writes("plot", "source embedding", single=True)
def plot_cells(
    source: Path | str | DiscoveryFolder | Result,
    embedding: Path | str | pd.DataFrame,
    gene: str | None = None,
    out: Place = None,
    *,
    pair: Sequence[str] = (),
    axes: Sequence[str] = (),
    title: str | None = None,
    table: bool = False,
) -> Plot:
    """Two isoforms on an embedding: a table with each cell's barcode and the two columns `axes`.

    Of a result on pseudobulk samples, they are a gene's switch, by default the best. Of a discovery, they are the
    gene's commonest. `pair` names two others.
    """
    if out:
        figure_format(Path(out))
    is_result = isinstance(source, Result) or not Path(source).is_dir()
    opened = open_result(source) if is_result else DiscoveryFolder(source)  # type: ignore[arg-type]
    found = embedding_of(opened, embedding, gene, pair, axes)
    drawn = found.cells.rename(columns=dict(zip(("first", "second"), found.isoforms, strict=True)))
    return _done(embedding_plot(found, found.gene if title is None else title), drawn, out, table)


def _open(given: Given, out: Place, study: Place = None, platform: str | None = None) -> Source:
    if out:
        figure_format(Path(out))
    return open_source(given, study, platform)


def _done(figure: Figure, drawn: pd.DataFrame, out: Place, table: bool) -> Plot:
    if out:
        with staged_file(Path(out)) as staged:
            staged.write_bytes(figure_bytes(figure, figure_format(staged)))
            if table:
                write_table(drawn, Path(f"{staged}.tsv"))
    return Plot(figure, drawn)


def _column(source: Source, name: str | None, most: int, numbers: bool = True) -> pd.Series | None:
    cells = source.column(name, numbers)
    if cells is not None and cells.dtype != float and cells.nunique() > most:
        raise InputError(
            f"'{cells.name}' has {cells.nunique():,} values, and only {most} can be told apart. Choose another."
        )
    return cells


def _adjustment(source: Source, adjusted: bool) -> str:
    return f", adjusted for {', '.join(source.info.get('covariates') or ['covariates'])}" if adjusted else ""


def _genome(source: Source, given: Place) -> AbstractContextManager[Genome | None]:
    """The one given, or else the study's if it is still there, as for the switch table."""
    return genome_for_orfs(given or (source.study.genome if source.has_study else None))
