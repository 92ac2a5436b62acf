from pathlib import Path
from typing import Any

import click

from lrsplice.cli import options
from lrsplice.cli.console import say, say_fates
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
    help="Known transcripts (GTF, GFF3 or BED12), used to name, classify and recover isoforms.",
)
@click.option("--known-only", is_flag=True, help="Only count the annotated transcripts.")
@click.option(
    "--previous",
    type=options.PATH,
    metavar="DIR",
    help="Keep the identifiers of this earlier output folder or GTF.",
)
@options.end_peaks
@click.option(
    "--short",
    type=options.PATH,
    multiple=True,
    metavar="FILE...",
    help="Short reads (BAM, CRAM or junction files) used to place splice sites and assess weak isoforms.",
)
@options.option(MIN_CONFIDENCE, "Minimum probability that an isoform is real. Raise it for fewer false isoforms.")
@options.option(MIN_READS, "Minimum reads per isoform, over all samples.  [default: 2, or 1 if annotated]")
@click.option("--tag-reads", is_flag=True, help="Also write each sample's BAM with reads tagged by isoform, for IGV.")
@options.option(SOLVER, "Solver for isoform selection. cpsat and cbc are for checking, and give the same result.")
@options.alignment
@click.option("--failed", is_flag=True, help="Also use a run folder's failed reads.")
@click.option("--unclassified", is_flag=True, help="Also use a run folder's reads that have no barcode.")
@options.read_labels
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
    total = summary["total_reads"]
    say(
        f"Isoforms: {summary['isoforms']:,} ({summary['mono_exon_isoforms']:,} mono-exon). Genes: {summary['genes']:,}."
    )
    for category, n in sorted(summary["categories"].items(), key=lambda item: -item[1]):
        say(f"  {n:>11,} {n / summary['isoforms']:6.1%}  {category.replace('_', ' ')}")
    if fusions := summary.get("fusions", {}).get("called"):
        say(f"Fusions: {fusions:,}, in fusions.tsv.")
    say(f"Reads: {total:,}. Samples: {len(summary['samples'])}.")
    say_fates(summary["reads"])
    if cells := summary.get("cells"):
        say(f"Cells: {sum(cells.values()):,}. Their matrices are in {out / 'cells'}.")
    say(f"Wrote {out / 'isoforms.gtf'}, with counts and evidence beside it.")
    if (out / "report.html").exists():
        say(f"Open {out / 'report.html'} for a summary, or browse the genes with: lrsplice view {out}")
