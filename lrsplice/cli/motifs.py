from pathlib import Path
from typing import Any

import click

from lrsplice.cli import options
from lrsplice.cli.console import say
from lrsplice.differential.options import FDR
from lrsplice.interpret.modules.options import MIN_COMPARISONS
from lrsplice.interpret.motifs import options as declared
from lrsplice.interpret.motifs.layouts import LAYOUTS

SHOWN = 5


@click.command(
    cls=options.ListingCommand,
    epilog=options.examples(
        "motifs study usage.tsv --genome hg38.fa --motif UGCAUG --peaks clip.bed -o motifs",
        "motifs study k700e.tsv r625h.tsv --event-type alt3prime --min-comparisons 2 -o acceptors",
    ),
)
@click.argument("study", type=options.PATH)
@click.argument("results", nargs=-1, required=True, type=options.PATH)
@options.out_folder
@click.option("--genome", type=options.PATH, metavar="FASTA", help="The reference genome.  [default: the study's]")
@options.option(declared.EVENT_TYPE, "Analyse cassette exons, alternative 3' or 5' sites, or retained introns.")
@click.option(
    "--subset",
    type=options.PATH,
    metavar="FILE",
    help="Count only these as regulated: a list of genes or events, or some rows of exons.tsv.",
)
@options.option(declared.MIN_DELTA, "Every junction of a regulated event must change its PSI by this much.")
@options.option(MIN_COMPARISONS, "A regulated event must change in the same direction in this many comparisons.")
@click.option("--motif", multiple=True, metavar="IUPAC...", help="Motifs to map and test, such as QKI=ACUAAY.")
@click.option("--peaks", type=options.PATH, multiple=True, metavar="BED...", help="CLIP peaks to map and test.")
@options.option(FDR, "A test is significant below this q-value.")
@options.option(declared.DISTAL_REACH, "How far from a cassette exon its distal regions end.", metavar="NT")
@options.plot_format
@options.threads
def command(study: Path, results: tuple[Path, ...], out: Path, **settings: Any) -> None:
    """Describe the splice sites of regulated events, find enriched hexamers, and map motifs or CLIP peaks.

    STUDY is the folder that quantify wrote. RESULTS are tables that test wrote, by any method.
    """
    from lrsplice.interpret.motifs.enrichment import motifs

    found, titles = motifs(study, results, out, **settings), LAYOUTS[settings["event_type"]].set_titles
    for title, table in (("Hexamers", found.hexamers), ("Given motifs and peaks", found.enrichment)):
        called = table[table["significant"]]
        if len(table) or table is found.hexamers:
            say(f"{title}: {len(called):,} of {len(table):,} tests are significant.")
        for row in called.head(SHOWN).itertuples(index=False):
            where = f"{row.region.replace('_', ' ')} ({row.comparison}, {titles[row.set].lower()})"
            say(f"  {row[0]}  Z = {row.z:+.1f}, q = {row.q_value:.2g}, {where}")
    called = found.site_tests[found.site_tests["significant"]]
    say(f"Sizes and splice-site strengths: {len(called):,} of {len(found.site_tests):,} tests are significant.")
    for row in called.head(SHOWN).itertuples():
        unit = "nt" if row.measure == "size" else "bits"
        medians = f"{row.median:,.1f} {unit}, against {row.background_median:,.1f} in unchanged events"
        which = f"{row.comparison}, {titles[row.set].lower()}"
        say(f"  The median {row.measure.replace('_', ' ')} is {medians}, q = {row.q_value:.2g} ({which})")
    say(f"Wrote the tables and plots to {out}.")
