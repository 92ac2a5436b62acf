from pathlib import Path
from typing import Any

import click

from lrsplice.cli import options
from lrsplice.cli.console import say

KINDS = {
    "lsv": "LSVs",
    "path": "Path events",
    "bunch": "Intron bunches",
    "classic": "Classic events",
    "end": "TSS and poly(A) events",
}


@click.command(epilog=options.examples("project found/isoforms.gtf -o events"))
@click.argument("isoforms", type=options.PATH)
@options.out_folder
@click.option(
    "--events", metavar="A,B", default=",".join(KINDS), callback=options.listed, help="The kinds of event to list."
)
@options.trust_ends
@options.threads
def command(isoforms: Path, out: Path, events: list[Any], **settings: Any) -> None:
    """List a catalog's splicing events, and the isoforms on each of their alternatives.

    ISOFORMS is a GTF, GFF3 or BED12 file, from `discover` or from anywhere else.
    """
    from lrsplice.catalog.project import project

    listed, _, edges = project(isoforms, out, events=[kind.lower() for kind in events], **settings)
    say(f"Genes: {edges['gene_id'].nunique():,}, of which {listed['gene_id'].nunique():,} have events.")
    for kind, found in listed.groupby("kind"):
        types = ", ".join(f"{n:,} {name}" for name, n in found["event_type"].value_counts().items())
        say(f"  {KINDS[kind]}: {len(found):,} ({types})")
    if listed.empty:
        say("An event needs two isoforms that share a gene_id and are spliced differently.")
    say(f"Wrote {out / 'events.tsv'}, with their isoforms in alternatives.tsv and paths.gtf.gz for IGV.")
