from pathlib import Path
from typing import Any

import click

from lrsplice.cli import options
from lrsplice.cli.console import say
from lrsplice.plots import options as declared


def _example(text: str) -> str:
    return options.examples(f"plot {text}")


_output = options.stack(
    click.option("--title", metavar="TEXT", help="The figure's title."),
    click.option("--table", is_flag=True, help="Also write the numbers that are drawn, to FILE.tsv."),
    click.option("-o", "--out", type=options.PATH, required=True, metavar="FILE", help="A .png, .svg or .pdf file."),
)
_study = options.stack(
    options.moved_study,
    click.option("--platform", metavar="NAME", help="short, long, array or abundance.  [default: the result's]"),
)
_source = click.argument("source", type=options.PATH)
_adjusted = click.option("--adjusted", is_flag=True, help="Use values with the covariates' effects removed.")
_genome = click.option("--genome", type=options.PATH, metavar="FASTA", help="The genome, to predict missing ORFs.")
_zoom = click.option("--zoom/--no-zoom", default=True, help="In a long gene, draw only the part where the switch lies.")


@click.group(epilog=_example("sashimi usage.tsv USP39 -o usp39.pdf"))
def command() -> None:
    """Draw figures of a study, or of a result of test or import, as PNG, SVG or PDF."""


@command.command(epilog=_example("heatmap usage.tsv --colour condition,sex -o heatmap.pdf"))
@_source
@options.option(declared.HEATMAP_TOP, "Maximum number of rows.")
@click.option("--genes", metavar="A,B", callback=options.listed, help="Draw these genes' events, changing or not.")
@click.option("--variable", is_flag=True, help="Draw the most variable events, ignoring the test.")
@_adjusted
@options.option(declared.VALUES, "How rows are scaled.")
@click.option(
    "--colour", "--color", metavar="A,B", callback=options.listed, help="Sheet columns to draw above the samples."
)
@click.option("--by-group", is_flag=True, help="Order samples by the first --colour column, without clustering.")
@options.option(declared.LINKAGE, "How clusters are joined.")
@options.option(declared.METRIC, "The distance to cluster by.")
@_study
@_output
def heatmap(source: Path, **settings: Any) -> None:
    """Cluster events and samples.

    SOURCE is a result, whose best changing events are drawn, or a study, whose most variable ones are.
    """
    _draw("heatmap", source, **settings)


@command.command(epilog=_example("pca usage.tsv --adjusted --colour condition --shape sex -o pca.pdf"))
@_source
@click.option(
    "--colour", "--color", metavar="COLUMN", help="The sheet's column to colour by.  [default: the compared one]"
)
@click.option("--shape", metavar="COLUMN", help="The sheet's column that chooses the markers.")
@_adjusted
@options.option(declared.PCA_TOP, "Number of most variable events to use.")
@click.option("--components", metavar="I,J", default="1,2", callback=options.listed, help="The components to draw.")
@click.option("--labels", is_flag=True, help="Name every sample that there is room for.")
@click.option("--label", metavar="A,B", callback=options.listed, help="Name these samples.")
@_study
@_output
def pca(source: Path, components: list[str], **settings: Any) -> None:
    """Place samples on principal components.

    SOURCE is a study or a result.
    """
    _draw("pca", source, components=[options.Count(min=1)(word) for word in components], **settings)


@command.command(epilog=_example("volcano usage.tsv -o volcano.png"))
@click.argument("result", type=options.PATH)
@options.option(declared.VOLCANO_TOP, "How many of the best genes to label.")
@_output
def volcano(result: Path, **settings: Any) -> None:
    """Draw each event's effect against its p-value."""
    _draw("volcano", result, **settings)


@command.command(epilog=_example("types events.tsv --table -o types.pdf"))
@click.argument("result", type=options.PATH)
@_output
def types(result: Path, **settings: Any) -> None:
    """Count the changing events of each type, and estimate each type's false discovery rate.

    RESULT must have typed events, as from test --method paths --events classic.
    """
    _draw("types", result, **settings)


@command.command(epilog=_example("switch usage.tsv USP39 -o switch.svg"))
@click.argument("result", type=options.PATH)
@click.argument("gene", required=False)
@options.option(declared.SWITCH_ISOFORMS, "Maximum number of isoforms to draw.")
@_zoom
@_genome
@_study
@_output
def switch(result: Path, gene: str | None, **settings: Any) -> None:
    """Draw a gene's falling and rising isoforms, and their shares.

    Without GENE, the result's best switch is drawn.
    """
    _draw("switch", result, gene, **settings)


@command.command(epilog=_example("sashimi study chr2:218,000-231,500 --by condition -o sashimi.pdf"))
@_source
@click.argument("target", required=False)
@click.option("--by", metavar="COLUMN", help="The groups, one track each.  [default: the compared ones]")
@click.option("--each-sample", is_flag=True, help="Give every sample a track.")
@options.option(declared.MIN_READS, "Minimum reads for a junction in at least one track.")
@options.option(declared.MIN_SHARE, "Minimum reads as a fraction of the strongest overlapping junction's.")
@options.option(declared.SASHIMI_ISOFORMS, "Maximum number of isoforms to draw.")
@click.option("--shrink/--no-shrink", default=True, help="Shrink introns.")
@click.option("--isoforms", type=options.PATH, metavar="GTF", help="Draw these isoforms instead of the study's.")
@click.option("--scans", type=options.PATH, metavar="DIR", help="The folder given to quantify --scans.")
@_zoom
@_genome
@_study
@_output
def sashimi(source: Path, target: str | None, **settings: Any) -> None:
    """Draw coverage and junctions, with the isoforms under them.

    SOURCE is a study or a result. TARGET is a gene, an isoform, an event or a region; without it, a result's best
    event is drawn.
    """
    _draw("sashimi", source, target, **settings)


@command.command(epilog=_example("overlap usage.tsv leafcutter.tsv rmats.tsv -o venn.svg"))
@click.argument("results", type=options.PATH, nargs=-1, required=True)
@options.names("results")
@options.option(declared.STYLE, "The diagram. auto draws a Venn diagram for up to three results.")
@click.option("--tested-in-all", is_flag=True, help="Count only genes that every result tested.")
@_output
def overlap(results: tuple[Path, ...], names: list[str], **settings: Any) -> None:
    """Draw a Venn or UpSet plot of several results' changing genes."""
    _draw("overlap", options.named(results, names), **settings)


@command.command(epilog=_example("cells usage.tsv umap.csv PTPRC -o ptprc.png"))
@_source
@click.argument("embedding", type=options.PATH)
@click.argument("gene", required=False)
@click.option("--pair", metavar="A,B", callback=options.listed, help="Draw these two isoforms instead.")
@click.option(
    "--axes", metavar="A,B", callback=options.listed, help="The coordinate columns.  [default: UMAP's or t-SNE's]"
)
@_output
def cells(source: Path, embedding: Path, gene: str | None, **settings: Any) -> None:
    """Draw a switch on your own embedding of the cells.

    SOURCE is a result on pseudobulk samples, or a discovery. EMBEDDING has each cell's barcode and coordinates.
    """
    _draw("cells", source, embedding, gene, **settings)


def _draw(kind: str, *arguments: Any, out: Path, table: bool, **settings: Any) -> None:
    from lrsplice.plots import figures as run

    getattr(run, f"plot_{kind}")(*arguments, out=out, table=table, **settings)
    say(f"Wrote {out}{f' and {out}.tsv' if table else ''}.")
