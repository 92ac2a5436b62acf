from pathlib import Path
from typing import Any

import click

from lrsplice.cli import options
from lrsplice.cli.console import say
from lrsplice.exchange.options import PLATFORM


@click.command(epilog=options.examples("export isoforms.gtf --to salmon,star --genome hg38.fa -o exported"))
@click.argument("source", type=options.PATH)
@options.out_folder
@click.option(
    "--to",
    multiple=True,
    metavar="TOOL,...",
    help="Any of salmon, kallisto, majiq, star, minimap2, igv, suppa, leafcutter, sqanti3, drimseq, tximport and "
    "isoformswitchanalyzer. By default, all that SOURCE allows.",
)
@click.option(
    "--genome", type=options.PATH, metavar="FASTA", help="The genome, for transcript sequences and contig names."
)
@options.option(PLATFORM, "Which of a study's platforms to export. By default, the one with most samples.")
@click.option("--compare", metavar="COLUMN", help="The sheet's column of groups, if not `condition` or `group`.")
def command(source: Path, out: Path, to: tuple[str, ...], **settings: Any) -> None:
    """Write isoforms, junctions and counts as other tools read them.

    SOURCE is a GTF, GFF3 or BED12 file, a folder that `discover` wrote, or a study.
    """
    from lrsplice.exchange.exports.export import export

    written = export(source, out, to=" ".join(to).replace(",", " ").split(), **settings)
    say(f"Wrote to {out}:")
    for tool, names in written.groupby("tool", sort=False)["file"]:
        say(f"  {tool}: {', '.join(names)}")
