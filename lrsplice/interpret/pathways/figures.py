"""The plots of `pathways`: the most enriched pathways, and PSI against a pathway's activity."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lrsplice.draw.labels import group_colours, short_names
from lrsplice.draw.style import FAINT, INK, VERMILION, new_figure, shortened, styled
from lrsplice.draw.words import spoken
from lrsplice.stats.design import Design

PATHWAYS, EVENTS, COLUMNS = 20, 6, 3


@styled
def enrichment_plot(table: pd.DataFrame) -> Figure:
    """The spliced genes of the best pathways, and how many their depth leads one to expect."""
    best = table.head(PATHWAYS).reset_index(drop=True)
    figure = new_figure(8.5, 1.5 + 0.25 * len(best))
    axes = figure.subplots()
    for called, label, shade in ((True, "Significant", VERMILION), (False, "Not significant", FAINT)):
        if len(own := best[best["significant"] == called]):
            axes.barh(own.index, own["spliced_genes"], color=shade, label=label)
    axes.scatter(best["expected"], best.index, 70, INK, marker="|", label="Expected from genes of like depth")
    for row in best.itertuples():
        text = f"{row.spliced_genes:,} of {row.tested_genes:,}, q = {row.q_value:.2g}"
        place = max(row.spliced_genes, row.expected), row.Index
        axes.annotate(text, place, (4, 0), textcoords="offset points", va="center", fontsize=8)
    axes.set_yticks(best.index, short_names(best["pathway"], 48), fontsize=8)
    longest = max(1, best[["spliced_genes", "expected"]].max(axis=None))
    axes.set(xlabel="Genes with a splicing change", xlim=(0, 1.4 * longest), ylim=(len(best) - 0.4, -0.6))
    figure.suptitle(f"The {len(best)} most enriched of {len(table):,} pathways", x=0.01, ha="left")
    figure.legend(loc="outside lower center", ncols=3)
    return figure


@styled
def activity_plot(correlations: pd.DataFrame, psi: pd.DataFrame, activity: pd.Series, design: Design) -> Figure:
    """The first event of each of the first genes in `correlations`. Each point is a sample."""
    shown = correlations.drop_duplicates("gene").head(EVENTS)
    columns, rows = min(COLUMNS, len(shown)), -(-len(shown) // COLUMNS)
    figure = new_figure(max(6, 3.2 * columns), 0.9 + 2.8 * rows)
    groups = np.array(design.levels)[design.groups]
    colours = {design.compare: INK} if design.numeric else group_colours(design.levels)
    for number, event in enumerate(shown.itertuples(), 1):
        axes = figure.add_subplot(rows, columns, number)
        for level, shade in colours.items():
            own = (groups == level) | design.numeric
            axes.scatter(activity[own], psi.loc[event.event_id][own], 18, shade, lw=0, label=shortened(level, 24))
        partial = (
            "" if np.isnan(event.partial_rho) else f"; partial ρ = {event.partial_rho:.2f}, q = {event.q_value:.2g}"
        )
        title = f"{shortened(event.gene, 20)}, {spoken(event.event_type)}\nρ = {event.rho:.2f}{partial}"
        axes.set_title(title, fontsize=8, fontweight="normal")
        measure = "Share" if event.event_type == "isoform" else "PSI"
        axes.set(xlabel="Pathway activity", ylabel=f"{measure} of {shortened(event.alternative, 26)}")
    if not design.numeric:
        figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    heading = f"{shortened(activity.name, 50)}\nThe most correlated of {len(correlations):,} changing events"
    figure.suptitle(heading, x=0.01, ha="left")
    return figure
