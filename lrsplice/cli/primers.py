from pathlib import Path
from typing import Any

import click

from lrsplice.cli import options
from lrsplice.cli.console import say
from lrsplice.interpret.primers.options import ASSAYS, MAX_PRODUCT, TOP


@click.command(
    cls=options.ListingCommand,
    epilog=options.examples(
        "primers result.tsv --genome genome.fa -o assays",
        "primers found/isoforms.gtf --genome genome.fa --junction chr1:1201-1950 -o assays",
    ),
)
@click.argument("source", type=options.PATH)
@options.out_folder
@click.option("--genome", type=options.PATH, metavar="FASTA", help="The reference genome.  [default: the study's]")
@click.option("--event", "events", multiple=True, metavar="ID...", help="Events to amplify.")
@click.option(
    "--junction",
    "junctions",
    multiple=True,
    metavar="CONTIG:START-END...",
    help="Junctions to amplify, known or novel, by the first and last base of the intron.",
)
@options.option(TOP, "Without either: an event of this many changing genes.")
@options.moved_study
@options.option(ASSAYS, "Assays to report for each target.")
@options.option(MAX_PRODUCT, "Each path needs a product no longer than this.", metavar="BP")
@click.option("--taqman", is_flag=True, help="Add a hydrolysis probe for each path.")
@options.threads
def command(source: Path, out: Path, **settings: Any) -> None:
    """Design RT-PCR primers that tell the paths of events apart, and predict each isoform's band.

    SOURCE is a result table of `test`, a study, or a GTF, GFF3 or BED12 file of isoforms.
    """
    from lrsplice.interpret.primers.primer_tables import SOUND, primers

    best = primers(source, out, **settings).primers.drop_duplicates("target")
    sound = best[best["status"] == SOUND]
    flanking = (sound["design"] == "flanking").sum()
    say(f"Targets: {len(best)}. With flanking primers: {flanking}. With a pair for each path: {len(sound) - flanking}.")
    for row in best[best["status"] != SOUND].itertuples():
        say(f"  {row.target}: {row.status}")
    probes = ", and probes in probes.tsv" if settings["taqman"] else ""
    say(f"Wrote {out / 'primers.tsv'}, with each isoform's band in bands.tsv{probes}.")
