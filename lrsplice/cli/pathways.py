from pathlib import Path
from typing import Any

import click

from lrsplice.cli import options
from lrsplice.cli.console import say
from lrsplice.differential.options import FDR
from lrsplice.interpret.pathways.options import MIN_PATHWAY_GENES


@click.command(
    cls=options.ListingCommand,
    epilog=options.examples("pathways study usage.tsv --pathways hallmark.gmt --annotation gencode.gtf.gz -o pathways"),
)
@click.argument("study", type=options.PATH)
@click.argument("result", type=options.PATH)
@options.out_folder
@click.option("--pathways", type=options.PATH, required=True, metavar="GMT", help="The gene sets, as from MSigDB.")
@click.option("--annotation", type=options.PATH, metavar="GTF", help="Take the genes' symbols from this annotation.")
@options.option(MIN_PATHWAY_GENES, "Leave out pathways with fewer tested genes, or for activity expressed genes.")
@options.option(FDR, "A pathway is significant below this q-value.")
@click.option(
    "--draw",
    multiple=True,
    metavar="PATHWAY...",
    help="Plot PSI against the activity of these pathways.  [default: the three most enriched]",
)
@options.plot_format
def command(study: Path, result: Path, out: Path, **settings: Any) -> None:
    """Find pathways that are rich in genes whose splicing changes, and plot PSI against pathway activity.

    STUDY is the folder that quantify wrote. RESULT is a whole table that test wrote, by any method.
    """
    from lrsplice.interpret.pathways.analysis import pathways

    found = pathways(study, result, out=out, **settings)
    called = found.enrichment[found.enrichment["significant"]]
    say(f"Splicing changes in {found.genes['spliced'].sum():,} of {len(found.genes):,} tested genes.")
    say(f"Enriched pathways: {len(called):,} of {len(found.enrichment):,}.")
    for row in called.head(5).itertuples():
        say(f"  {row.pathway}: {row.spliced_genes:,} genes, against {row.expected:.1f} expected, q = {row.q_value:.2g}")
    say(f"Wrote the tables and plots to {out}.")
