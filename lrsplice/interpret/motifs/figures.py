"""The plots of `motifs`: hexamer Z-scores, and RNA maps."""

import pandas as pd
from matplotlib.figure import Figure

from lrsplice.draw.labels import wrapped
from lrsplice.draw.style import BLUE, FAINT, GREY, INK, VERMILION, new_figure, shortened, styled
from lrsplice.interpret.motifs.flanks import EXONIC, REGIONS, SITES

SETS = {"included": ("More included", VERMILION), "skipped": ("More skipped", BLUE), "background": ("Unchanged", GREY)}
SITE_TITLES = ("Upstream exon", "Cassette, 5′ end", "Cassette, 3′ end", "Downstream exon")
LABELLED = 4


@styled
def hexamer_plot(table: pd.DataFrame, title: str) -> Figure:
    """In each region, every hexamer's Z-score in the two sets. Called ones are coloured, and the best named."""
    figure, limit = new_figure(11, 3.7), 1.15 * max([4.5, *table["z"].abs().dropna()])
    for axes, region in zip(figure.subplots(1, 4, sharex=True, sharey=True), REGIONS, strict=True):
        own = table[table["region"] == region]
        z = own.pivot(index="hexamer", columns="set", values="z").reindex(columns=["included", "skipped"]).fillna(0)
        axes.axhline(0, color=FAINT, zorder=0)
        axes.axvline(0, color=FAINT, zorder=0)
        axes.scatter(z["included"], z["skipped"], 4, GREY, alpha=0.4, lw=0, rasterized=True)
        for name, corner in (("included", (0.98, 0.02, "right", "bottom")), ("skipped", (0.03, 0.98, "left", "top"))):
            called = own[own["significant"] & (own["set"] == name)]
            shade, best = SETS[name][1], called.head(LABELLED)
            axes.scatter(*z.loc[called["hexamer"]].to_numpy().T, 16, shade, lw=0)
            text = "\n".join(f"{row.hexamer} {row.z:+.1f}" for row in best.itertuples())
            axes.text(*corner[:2], text, ha=corner[2], va=corner[3], color=shade, transform=axes.transAxes, fontsize=8)
        axes.set(title=region.replace("_", ", ").capitalize(), xlim=(-limit, limit), ylim=(-limit, limit))
        axes.set_xlabel("Z, more included exons", color=VERMILION)
    figure.axes[0].set_ylabel("Z, more skipped exons", color=BLUE)
    heading = f"{shortened(title, 60)}: hexamers against unchanged exons. Coloured ones are significant."
    figure.suptitle(heading, x=0.01, ha="left")
    return figure


@styled
def rna_map_plot(table: pd.DataFrame, title: str, measure: str) -> Figure:
    """One motif's or one peak file's map. Exons are shaded."""
    figure = new_figure(11, 3.3)
    panels = figure.subplots(1, 4, sharey=True)
    for i, (axes, site) in enumerate(zip(panels, SITES, strict=True)):
        axes.axvspan(0, EXONIC if i % 2 else -EXONIC, color=FAINT if i in (0, 3) else "#F6E7B8", lw=0)
        axes.axvline(0, color=INK, lw=0.5)
        for name, (label, shade) in SETS.items():
            if len(own := table[(table["site"] == site) & (table["set"] == name)]):
                size = table.loc[table["set"] == name, "exons"].max()
                axes.plot(own["position"], own["share"], color=shade, lw=1.3, label=f"{label} ({size:,})")
        axes.set(title=SITE_TITLES[i], xlabel=f"Bases from the {'acceptor' if i % 2 else 'donor'}")
        axes.margins(x=0)
    panels[0].set(ylabel=wrapped(measure, 1.8), ylim=(0, None))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.suptitle(shortened(title, 100), x=0.01, ha="left")
    return figure
