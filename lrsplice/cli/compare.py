from pathlib import Path
from typing import Any

import click

from lrsplice.catalog.options import TOLERANCE
from lrsplice.cli import options
from lrsplice.cli.console import say


@click.command(epilog=options.examples("compare found/isoforms.gtf stringtie.gtf --reference truth.gtf -o scores"))
@click.argument("catalogs", nargs=-1, required=True, type=options.PATH, metavar="GTF...")
@click.option("--reference", type=options.PATH, required=True, metavar="GTF", help="The isoforms taken as true.")
@options.out_folder
@options.names("catalogs")
@options.option(TOLERANCE, "Allowed distance between matching exon boundaries.", metavar="NT")
@options.plot_format
def command(catalogs: tuple[Path, ...], reference: Path, out: Path, names: list[str], **settings: Any) -> None:
    """Score any tools' isoforms against a reference, and show which of them the tools share.

    Files may be GTF, GFF3 or BED12. Recall is over the whole reference, expressed or not.
    """
    from lrsplice.catalog.compare.comparison import compare

    result = compare(options.named(catalogs, names), reference, out, **settings)
    click.echo(result.accuracy.to_string(index=False, float_format="{:.3f}".format, na_rep="NA"))
    say(f"Wrote tables and plots to {out}.")
