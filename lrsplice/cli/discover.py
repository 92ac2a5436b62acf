from pathlib import Path
from typing import Any

import click

from lrsplice.cli import options
from lrsplice.cli.console import say
from lrsplice.discover.options import MIN_CONFIDENCE, MIN_READS, SOLVER


@click.command(
    cls=options.ListingCommand,
    epilog=options.examples("discover control.fastq.gz treated.fastq.gz --genome hg38.fa -o found"),
)
@click.argument("reads", nargs=-1, required=True, type=options.PATH)
@click.option("--genome", type=options.PATH, required=True, metavar="FASTA", help="The reference genome.")
@options.out_folder
@click.option(
    "--annotation",
    type=options.PATH,
    metavar="GTF",
    help="Known transcripts (GTF, GFF3 or BED12): rescues weak isoforms, names genes and classifies.",
)
@click.option("--known-only", is_flag=True, help="Count the annotation's transcripts, and discover none.")
@click.option(
    "--previous",
    type=options.PATH,
    metavar="DIR",
    help="An earlier discovery or its GTF, whose genes and isoforms keep their identifiers. See changes.tsv.",
)
@click.option("--tss-peaks", type=options.PATH, metavar="BED", help="Known TSSs, as from CAGE.")
@click.option("--polya-peaks", type=options.PATH, metavar="BED", help="Known poly(A) sites, as from 3' end sequencing.")
@click.option(
    "--short",
    type=options.PATH,
    multiple=True,
    metavar="FILE...",
    help="Short reads (BAM, CRAM or junction files) that place splice sites and judge weak isoforms.",
)
@options.option(MIN_CONFIDENCE, "Report isoforms at least this likely to be real. Lower finds more; higher errs less.")
@options.option(MIN_READS, "Report isoforms with at least this many reads.  [default: 2, or 1 if annotated]")
@click.option("--tag-reads", is_flag=True, help="Also write each sample's BAM with reads tagged by isoform, for IGV.")
@options.option(SOLVER, "What solves the MErCI programmes. auto is CP-SAT, with the tiniest ones enumerated.")
@options.alignment
@click.option("--failed", is_flag=True, help="Also use a run folder's failed reads.")
@click.option("--unclassified", is_flag=True, help="Also use a run folder's reads that have no barcode.")
@click.option("--cell-tag", metavar="TAG", help="The tag of cell barcodes, or none.  [default: CB, XC or the name]")
@click.option("--umi-tag", metavar="TAG", help="The tag of UMIs, or none.  [default: UB, XM, RX, UR or the name]")
@click.option("--name-pattern", metavar="REGEX", help="Finds them in read names, as (?P<cell>...) and (?P<umi>...).")
@click.option("--report/--no-report", default=True, help="Write report.html.")
@options.junction_format
@options.threads
def command(reads: tuple[Path, ...], genome: Path, out: Path, **settings: Any) -> None:
    """Find and count isoforms in nanopore or PacBio reads. No annotation or protocol preset is needed.

    READS are FASTQ, FASTA, BAM or CRAM files, or run folders. Each file or barcode is a sample.
    """
    from lrsplice.discover.discovery import discover

    say_summary(discover(reads, genome, out, **settings).summary, out)


def say_summary(summary: dict[str, Any], out: Path) -> None:
    from lrsplice.store.discovery import FATES

    total = summary["total_reads"]
    say(
        f"Isoforms: {summary['isoforms']:,} ({summary['mono_exon_isoforms']:,} mono-exon). Genes: {summary['genes']:,}."
    )
    for category, n in sorted(summary["categories"].items(), key=lambda item: -item[1]):
        say(f"  {n:>11,} {n / summary['isoforms']:6.1%}  {category.replace('_', ' ')}")
    if fusions := summary.get("fusions", {}).get("called"):
        say(f"Fusions: {fusions:,}, in fusions.tsv.")
    say(f"Reads: {total:,}. Samples: {len(summary['samples'])}.")
    for status, n in sorted(summary["reads"].items(), key=lambda item: -item[1]):
        say(f"  {n:>11,} {n / total:6.1%}  {FATES.get(status, status.replace('_', ' '))}")
    if cells := summary.get("cells"):
        say(f"Cells: {sum(cells.values()):,}. Their matrices are in {out / 'cells'}.")
    say(f"Wrote {out / 'isoforms.gtf'}, with counts and evidence beside it.")
    if (out / "report.html").exists():
        say(f"Open {out / 'report.html'} for a summary, or browse the genes with: lrsplice view {out}")
