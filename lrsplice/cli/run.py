from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lrsplice.cli import options
from lrsplice.cli.console import say
from lrsplice.cli.design_options import question_options
from lrsplice.discover.options import MIN_CONFIDENCE

if TYPE_CHECKING:
    from lrsplice.pipeline.analysis import Analysis


@click.command(
    cls=options.ListingCommand,
    epilog=options.examples(
        "run samples.tsv --genome hg38.fa -o analysis",
        "run samples.tsv --genome hg38.fa --compare disease --covariates sex,age -o analysis",
    ),
)
@click.argument("sheet", type=options.PATH)
@click.option("--genome", type=options.PATH, metavar="FASTA", help="The reference genome, for long reads and CRAM.")
@options.out_folder
@click.option("--dry-run", is_flag=True, help="Check the inputs and print the plan, but write nothing.")
@click.option(
    "--annotation",
    type=options.PATH,
    metavar="GTF",
    help="Known transcripts. They guide discovery, or without long reads are the catalog.",
)
@click.option("--isoforms", type=options.PATH, metavar="GTF", help="Use this catalog, and discover none.")
@click.option("--previous", type=options.PATH, metavar="DIR", help="An earlier run, whose identifiers are kept.")
@options.probes
@click.option(
    "--guide/--no-guide",
    default=None,
    help="Let all short reads guide discovery, or none.  [default: half the samples; the others validate it]",
)
@options.option(MIN_CONFIDENCE, "Report isoforms at least this likely to be real.")
@options.correct_bias
@click.option("--test/--no-test", default=True, help="Compare the samples, if the sheet has a condition.")
@click.option("--compare", metavar="COLUMN", help="What to test.  [default: the sheet's one obvious condition]")
@click.option("--method", metavar="A,B", help="Methods of lrsplice test.  [default: those that suit the design]")
@question_options
@options.fdr
@options.min_delta
@options.domains
@options.alignment
@options.scans
@options.junction_format
@options.threads
def command(sheet: Path, out: Path, **settings: Any) -> None:
    """Go from a sample sheet to a report: discover, validate, quantify and test, as far as the sheet allows.

    SHEET has the column `sample`; any of `long_reads`, `short_reads`, `array` and `abundance`; then the condition
    and covariates. Run again after a failure or a change, and only what is affected is repeated.
    """
    from lrsplice.pipeline.analysis import run

    say_summary(run(sheet, out, **settings))


def say_summary(analysis: "Analysis") -> None:
    if not analysis.report:
        say("The inputs passed their checks. Nothing was written.")
        return
    say("")
    if reused := (analysis.plan["status"] == "reused").sum():
        say(f"Steps that were up to date: {reused} of {len(analysis.plan)}.")
    for name, result in analysis.results.items():
        table, rows = result.table, {"isoform": "isoforms", "intron": "introns"}.get(result.info["kind"], "events")
        if tested := (table["status"] == "tested").sum():
            changing = table[table["changing"]]
            genes = f" Genes with a change: {changing['gene_id'].nunique():,}." if "note" in table else ""
            say(f"{name}: {len(changing):,} of {tested:,} tested {rows} change.{genes}")
        else:
            say(f"{name}: {len(table):,} {rows} are described, and none could be tested.")
    say(f"Open {analysis.report} in a browser. The tables are in the folders beside it.")
