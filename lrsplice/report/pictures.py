"""The report's plots. They are those of `lrsplice plot`."""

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


def switches(source: Source, genome: Genome | None, most: int) -> list[Part]:
    table = source.part("switches")
    if table is None or not most or source.groups().nunique() > MOST_GROUPS:
        return []
    found = (switch_of(source, gene, genome) for gene in table["gene_id"].head(most))
    return [Picture.of(f"Switch {i}", switch_plot(switch), wide=True) for i, switch in enumerate(found, 1)]
