"""The plots that show whole studies or results: PCA, volcano, and the overlap of changing genes."""

import logging
from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lrsplice.draw.labels import label_points, settle, wrapped
from lrsplice.draw.style import BLUE, GREY, VERMILION, new_figure, shortened, styled
from lrsplice.model.gene_names import without_version
from lrsplice.plots.source import Source, gene_labels
from lrsplice.plots.values import value_pieces
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples
from lrsplice.stats.components import MEASURED_SHARE, STEADY_READS, Components, most_variable, principal_components
from lrsplice.store.results import judged

log = logging.getLogger(__name__)


VECTOR_POINTS = 2000  # more are drawn as a picture, which bounds the size of an SVG or PDF


class Volcano(NamedTuple):
    """The first arguments of `volcano_plot`."""

    points: pd.DataFrame
    xlabel: str
    ylabel: str


def sample_components(source: Source, adjusted: bool = False, top: int = 2000) -> Components:
    """The PCA of the `top` most variable events. Raises InputError if there are too few samples or events."""
    if len(source.samples) < 3:
        raise InputError(f"{source.name} has values for {len(source.samples)} sample(s); a PCA needs three or more.")
    values = most_variable(value_pieces(source, adjusted, steady=True), top)
    if len(values) < 2:
        raise InputError(
            f"{source.name}: fewer than two events vary and have {STEADY_READS} reads in {MEASURED_SHARE:.0%} of the "
            "samples, which is too few for a PCA. Leave out the shallowest samples."
        )
    if len(sparse := values.columns[values.isna().mean() > 0.5]):
        log.warning(
            "These samples lack most of the PCA's events, so their places are uncertain: %s.", examples(sparse, 8)
        )
    return principal_components(values)


def volcano_points(source: Source) -> Volcano:
    """A point for each row that has an effect and a p-value, or for dpsi and MAJIQ a probability."""
    table = source.table
    effect = table[source.effect]
    if source.by_probability:
        evidence, ylabel = table["probability_changing"], "Probability of a change"
    else:
        with np.errstate(divide="ignore"):
            evidence, ylabel = -np.log10(table["p_value"]), "−log₁₀ p"
    points = table[["event_id", "changing"]].assign(name=gene_labels(table), effect=effect, evidence=evidence)
    points = points[np.isfinite(points["effect"]) & points["evidence"].notna()]
    what = {"intron": "log₂ fold change", "tail": "log₂ fold change of tail length", "isoform": "Change of share"}.get(
        source.kind, "ΔPSI"
    )
    contrast = "the pair of groups that differs most" if "contrast" in table else source.contrast
    xlabel = f"{what} ({contrast})" if contrast else what
    return Volcano(points.sort_values("evidence", ascending=False, kind="stable"), xlabel, ylabel)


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


def changing_genes(tables: Mapping[str, pd.DataFrame], tested_in_all: bool = False) -> dict[str, set[str]]:
    """Genes are matched by identifier or by name, whichever the least alike two results share more of."""
    options = [{name: _genes(table, by) for name, table in tables.items()} for by in ("gene_id", "gene_name")]
    genes = max(options, key=lambda own: _least_shared(own)[0])
    shared, first, second = _least_shared(genes)
    if not shared:
        raise InputError(
            f"{first} and {second} list no gene in common, so they name their genes differently. "
            "Give quantify and import the same --isoforms."
        )
    sets, tested = {}, []
    for name, table in tables.items():
        own, changing = genes[name], table.index[table["changing"]]
        if nameless := len(changing.difference(own.index)):
            log.warning("%s: %s changing event(s) lie in no gene, and are not counted.", name, f"{nameless:,}")
        sets[name] = set(own[own.index.isin(changing)])
        tested.append(set(own[own.index.isin(table.index[judged(table)])]))
    return {name: own.intersection(*tested) if tested_in_all else own for name, own in sets.items()}


def _genes(table: pd.DataFrame, by: str) -> pd.Series:
    """By row. LeafCutter and MntJULiP may give an event several."""
    names = table.get(by, table["gene_id"]).astype(object).fillna(table["gene_id"]).dropna().astype(str)
    return names.str.split(",").explode().map(without_version)


def _least_shared(genes: Mapping[str, pd.Series]) -> tuple[int, str, str]:
    return min((len(set(genes[a]) & set(genes[b])), a, b) for a, b in combinations(genes, 2))
