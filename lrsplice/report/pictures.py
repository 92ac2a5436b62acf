"""The report's plots. They are those of `lrsplice plot`."""

from dataclasses import replace

from lrsplice.draw.labels import MOST_GROUPS
from lrsplice.draw.pca import FEWEST_SAMPLES, PCA_ROWS, pca_picture
from lrsplice.draw.report import Part, Picture, Text
from lrsplice.io.genome import Genome
from lrsplice.plots.overview import sample_components, volcano_plot, volcano_points
from lrsplice.plots.source import Source
from lrsplice.plots.switch import switch_of, switch_plot
from lrsplice.runtime.errors import InputError


def study_pca(source: Source, column: str | None) -> list[Part]:
    if len(source.samples) < FEWEST_SAMPLES:
        return []
    try:
        components = sample_components(source, top=PCA_ROWS)
    except InputError:
        return [Text("Too few events vary, at enough depth, for a PCA.")]
    return [pca_picture(components, source.column(column), "events")]


def volcano(source: Source) -> list[Part]:
    data = volcano_points(source)
    return [Picture.of("Effect and evidence", volcano_plot(*data))] if len(data.points) else []


def switch(source: Source, gene: str, genome: Genome | None, number: int, caption: str) -> Picture | None:
    if source.groups().nunique() > MOST_GROUPS:
        return None
    figure = switch_plot(switch_of(source, gene, genome))
    return replace(Picture.of(f"Switch {number}", figure, caption, wide=True), anchor=f"switch-{number}")
