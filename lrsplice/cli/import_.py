from pathlib import Path
from typing import Any

import click

from lrsplice.cli import options
from lrsplice.cli.console import say
from lrsplice.exchange.options import METHOD, MIN_READS


@click.command(
    "import",
    cls=options.ListingCommand,
    epilog=options.examples("import leafcutter_out --samples samples.tsv --isoforms isoforms.gtf -o lc.tsv"),
)
@click.argument("paths", type=options.PATH, nargs=-1, required=True)
@click.option("--samples", type=options.PATH, metavar="SHEET", help="Samples and their groups, matched by name.")
@click.option(
    "--order",
    type=options.PATH,
    multiple=True,
    metavar="FILE...",
    help="Sample names in order: rMATS's b1.txt and b2.txt, or the list given to MntJULiP.",
)
@click.option("--groups", metavar="A,B", callback=options.listed, help="The names of rMATS's SAMPLE_1 and SAMPLE_2.")
@click.option("--compare", metavar="COLUMN", help="The sheet's column of groups.  [default: the one that fits]")
@click.option("--reference", metavar="LEVEL", help="The baseline group.  [default: first in the sheet or tool]")
@click.option("--isoforms", type=options.PATH, metavar="GTF", help="A catalog, to name the events' genes and isoforms.")
@click.option("--study", type=options.PATH, metavar="DIR", help="Use this study's sheet, catalog and coverage.")
@options.option(METHOD, "The MntJULiP test to import.  [default: dsr]")
@options.fdr
@options.min_delta
@options.option(MIN_READS, "Minimum reads at an event for a sample's PSI.")
@options.out_table
def command(paths: tuple[Path, ...], out: Path, **settings: Any) -> None:
    """Convert results of LeafCutter, rMATS, MntJULiP or MAJIQ to a result table.

    PATHS are the files of one run, or their folder. Effects become the second group minus the reference, and a
    junction becomes the first and last base of its intron.
    """
    from lrsplice.exchange.imports.conversion import import_result

    table = import_result(paths, out, **settings).table
    say(f"Events: {len(table):,}. Changing: {table['changing'].sum():,}.")
    say(f"Wrote {out}, with details beside it.")
