from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lrsplice.cli import options
from lrsplice.cli.console import say, say_fates
from lrsplice.cli.design_options import question_options
from lrsplice.discover.options import MIN_CONFIDENCE
from lrsplice.runtime.messages import counted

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
@options.end_peaks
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
@options.read_labels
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
    if reused := (analysis.plan["status"] == "reused").sum():
        say(f"Steps that were up to date: {reused} of {(analysis.plan['status'] != 'skipped').sum()}.")
    say("")
    for name, result in analysis.results.items():
        table, row = result.table, result.kind if result.kind in ("isoform", "intron") else "event"
        if tested := (table["status"] == "tested").sum():
            changing = table[table["changing"]]
            genes = changing["gene_id"][~changing["gene_id"].str.startswith("bunch_", na=True)].nunique()
            where = f", in {counted(genes, 'gene')}" if genes else ""
            say(f"{name}: {len(changing):,} of {counted(tested, 'tested ' + row)} changed{where}.")
        else:
            say(f"{name}: none of {counted(len(table), row)} could be tested.")
    _say_reads(analysis)
    files = _main_files(analysis, analysis.report)
    say("Start with these files:")
    for path, content in files.items():
        say(f"  {path:<{max(map(len, files))}}  {content}")


def _say_reads(analysis: "Analysis") -> None:
    from lrsplice.store.discovery import DiscoveryFolder
    from lrsplice.store.study import Study

    outputs = dict(zip(analysis.plan["step"], analysis.plan["output"], strict=True))
    study = Study(outputs["quantify"])
    if "long" in study.platforms:
        summary = DiscoveryFolder(outputs.get("discover", study.path / "long_reads")).summary
        say(f"Where the {counted(summary['total_reads'], 'long read')} went:")
        say_fates(summary["reads"])
    if "short" in study.platforms:
        libraries = study.libraries("short")
        junction_reads = counted(libraries["junction_reads"].sum(), "junction read")
        if libraries["has_coverage"].all():
            junction_reads = f"{counted(libraries['library_size'].sum(), 'fragment')}, with {junction_reads}"
        say(f"The short reads gave {junction_reads}.")


def _main_files(analysis: "Analysis", report: Path) -> dict[str, str]:
    """The three that matter most, of those that this run has."""
    out, steps = report.parent, set(analysis.plan["step"])
    files = {report: "the findings and the quality checks; open it in a browser"}
    for name in list(analysis.results)[:1]:
        files[out / "results" / f"{name}.tsv"] = "the main test, with the most significant rows first"
    if "discover" in steps:
        files[out / "discovery" / "isoforms.gtf"] = "the isoforms"
    files[out / "study" / "isoform_counts.tsv"] = "each isoform's reads in each sample"
    files[out / "study" / "psi.tsv"] = "each event's PSI in each sample"
    return dict([(str(path), content) for path, content in files.items() if path.exists()][:3])
