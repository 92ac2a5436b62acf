from pathlib import Path
from typing import Any

import click

from lrsplice.catalog.options import MIN_READS
from lrsplice.cli import options
from lrsplice.cli.console import say


@click.command(epilog=options.examples("validate found/isoforms.gtf control.bam treated.bam -o checked"))
@click.argument("gtf", type=options.PATH)
@click.argument("short", nargs=-1, required=True, type=options.PATH)
@options.out_folder
@click.option("--genome", type=options.PATH, metavar="FASTA", help="The genome, for splice motifs and CRAM.")
@click.option("--annotation", type=options.PATH, metavar="GTF", help="Known transcripts, to mark de novo junctions.")
@options.option(MIN_READS, "Minimum anchored reads to list a junction that the GTF lacks.")
@options.scans
@options.junction_format
@options.threads
def command(gtf: Path, short: tuple[Path, ...], out: Path, **settings: Any) -> None:
    """Check the junctions of any GTF against short reads.

    SHORT are BAM or CRAM files, STAR SJ.out.tab, junction BED or LeafCutter count files, or stored scans.
    They are pooled.
    """
    from lrsplice.catalog.validate.validation import validate

    say_summary(validate(gtf, short, out, **settings).summary, out)


def say_summary(summary: dict[str, Any], out: Path) -> None:
    for kind in "junctions", "isoforms":
        counts = ", ".join(f"{n:,} {verdict.replace('_', '-')}" for verdict, n in summary[kind].items())
        say(f"{kind.capitalize()}: {counts}.")
    if summary["validation_rate"] is not None:
        basis = (
            " (by held-out reads)" if summary["held_out"] else "" if summary["independent"] else " (not independent)"
        )
        say(
            f"Validation rate{basis}: "
            f"{summary['validation_rate']:.1%} of multi-exon isoforms have every junction supported; "
            f"{summary['validation_rate_within_10nt']:.1%} have every junction seen within 10 nt."
        )
    say(f"Junctions in short reads that no isoform holds: {summary['short_only_junctions']:,}.")
    say(f"Wrote {out / 'validated.gtf'}, which leaves out the contradicted isoforms, with the tables beside it.")
