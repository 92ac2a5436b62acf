from pathlib import Path

import click

from lrsplice.cli import options
from lrsplice.cli.console import say

KINDS = {"lsv": "LSVs", "path": "Path events", "bunch": "Intron bunches", "classic": "Classic events"}


@click.command(epilog="\b\nExample:\n  lrsplice project found/isoforms.gtf -o events")
@click.argument("isoforms", type=options.PATH)
@options.out_folder
@click.option(
    "--kind",
    "kinds",
    type=click.Choice(list(KINDS), case_sensitive=False),
    multiple=True,
    help="List only events of this kind. May be repeated.",
)
@click.option("--trust-ends", is_flag=True, help="Let paths end wherever an isoform does. Only if none is truncated.")
@options.threads
def command(isoforms: Path, out: Path, kinds: tuple[str, ...], trust_ends: bool, threads: int) -> None:
    """List a catalog's splicing events, and the isoforms on each of their alternatives.

    ISOFORMS is a GTF, GFF3 or BED12 file, from `discover` or from anywhere else.
    """
    from lrsplice.workflow.project import project

    events, _, edges = project(isoforms, out, kinds=kinds or KINDS, trust_ends=trust_ends, threads=threads)
    say(f"Genes: {edges['gene_id'].nunique():,}, of which {events['gene_id'].nunique():,} have events.")
    for kind, found in events.groupby("kind"):
        types = ", ".join(f"{n:,} {name}" for name, n in found["event_type"].value_counts().items())
        say(f"  {KINDS[kind]}: {len(found):,} ({types})")
    if events.empty:
        say("An event needs two isoforms that share a gene_id and are spliced differently.")
    say(f"Wrote {out / 'events.tsv'}, with their isoforms in alternatives.tsv and paths.gtf.gz for IGV.")
