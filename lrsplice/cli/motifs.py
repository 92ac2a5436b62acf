from pathlib import Path
from typing import Any

import click

from lrsplice.cli import options
from lrsplice.cli.console import say
from lrsplice.differential.options import FDR
from lrsplice.interpret.motifs import options as declared


@click.command(
    cls=options.ListingCommand,
    epilog=options.examples("motifs study usage.tsv --genome hg38.fa --motif UGCAUG --peaks clip.bed -o motifs"),
)
@click.argument("study", type=options.PATH)
@click.argument("results", nargs=-1, required=True, type=options.PATH)
@options.out_folder
@click.option("--genome", type=options.PATH, metavar="FASTA", help="The reference genome.  [default: the study's]")
@click.option("--motif", multiple=True, metavar="IUPAC...", help="To map and test, such as UGCAUG or QKI=ACUAAY.")
@click.option("--peaks", type=options.PATH, multiple=True, metavar="BED...", help="CLIP peaks to map and test.")
@options.option(FDR, "Call motifs below this q.")
@options.option(declared.DISTAL_REACH, "Where distal regions end.", metavar="NT")
@options.plot_format
@options.threads
def command(study: Path, results: tuple[Path, ...], out: Path, **settings: Any) -> None:
    """Find the hexamers around regulated cassette exons, and draw RNA maps of motifs or CLIP peaks.

    STUDY is the folder that quantify wrote. RESULTS are tables that test wrote, by any method.
    """
    from lrsplice.interpret.motifs.enrichment import motifs

    found = motifs(study, results, out, **settings)
    for title, table in (("Hexamers", found.hexamers), ("Given motifs and peaks", found.enrichment)):
        called = table[table["significant"]]
        if len(table) or table is found.hexamers:
            say(f"{title}: {len(called):,} of {len(table):,} tests are significant.")
        for row in called.head(5).itertuples(index=False):
            where = f"{row.region.replace('_', ' ')} of more {row.set} exons"
            say(f"  {row[0]}  Z = {row.z:+.1f}, q = {row.q_value:.1g}, {where} ({row.comparison})")
    say(f"Wrote {out / 'hexamers.tsv'}, with exons, maps and plots beside it.")
