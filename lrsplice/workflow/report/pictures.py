"""The report's plots. They are those of `lrsplice plot`."""

import pandas as pd

from lrsplice.io.discovery_folder import DiscoveryFolder
from lrsplice.io.genome import Genome
from lrsplice.runtime.errors import InputError
from lrsplice.stats.components import Components, principal_components
from lrsplice.view.labels import MOST_GROUPS
from lrsplice.view.pca import pca_plot
from lrsplice.view.report import Part, Picture, Text
from lrsplice.view.switch import switch_plot
from lrsplice.view.volcano import volcano_plot
from lrsplice.workflow.plot.genes import switch_of
from lrsplice.workflow.plot.overview import sample_components, volcano_points
from lrsplice.workflow.plot.source import Source
from lrsplice.workflow.plot.values import STEADY_READS, most_variable

FEWEST_SAMPLES, MOST_NAMED, PCA_ROWS = 3, 24, 2000


def study_pca(source: Source, column: str | None) -> list[Part]:
    if len(source.samples) < FEWEST_SAMPLES:
        return []
    try:
        components = sample_components(source, top=PCA_ROWS)
    except InputError:
        return [Text("Too few events vary, at enough depth, for a PCA.")]
    return [_pca(components, source.column(column), "events")]


def discovery_pca(folder: DiscoveryFolder) -> list[Part]:
    if len(folder.summary["samples"]) < FEWEST_SAMPLES or not folder.summary["isoforms"]:
        return []
    counts = folder.counts.loc[folder.isoforms["transcript_id"]]
    counts = counts.set_axis(pd.MultiIndex.from_frame(folder.isoforms[["gene_id", "transcript_id"]]))
    totals = counts.groupby(level=0).transform("sum")
    shares = most_variable([counts / totals.where(totals >= STEADY_READS)], PCA_ROWS)
    return [_pca(principal_components(shares), None, "isoform shares")] if len(shares) > 1 else []


def volcano(source: Source) -> list[Part]:
    data = volcano_points(source)
    return [Picture.of("Effect and evidence", volcano_plot(*data))] if len(data.points) else []


def switches(source: Source, genome: Genome | None, most: int) -> list[Part]:
    table = source.part("switches")
    if table is None or not source.given_study or source.groups().nunique() > MOST_GROUPS:
        return []
    found = (switch_of(source, gene, genome) for gene in table["gene_id"].head(most))
    return [Picture.of(f"Switch {i}", switch_plot(switch), wide=True) for i, switch in enumerate(found, 1)]


def _pca(components: Components, colour: pd.Series | None, rows: str) -> Picture:
    samples = components.scores.index
    figure = pca_plot(components, colour, named=list(samples) if len(samples) <= MOST_NAMED else ())
    note = f"A PCA of the most variable {rows}, unadjusted. Replicates should lie together."
    return Picture.of("How the samples relate", figure, note)
