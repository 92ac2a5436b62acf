from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lrsplice.cli import options
from lrsplice.cli.console import say
from lrsplice.interpret.modules import options as declared

if TYPE_CHECKING:
    from lrsplice.interpret.modules.summary import Modules


@click.command(cls=options.ListingCommand, epilog=options.examples("modules study day7.tsv day14.tsv -o modules"))
@click.argument("study", type=options.PATH)
@click.argument("results", nargs=-1, type=options.PATH)
@options.out_folder
@options.option(declared.MIN_PSI, "Remove junctions and retained introns whose PSI is below this in every group.")
@options.option(declared.MIN_READS, "Remove those with fewer reads than this in every group.")
@options.option(declared.SIMPLIFY_DELTA, "Remove those whose PSI changes by less than this in every comparison.")
@options.min_delta
@options.option(declared.STEADY_DELTA, "Call a junction non-changing if its change is confidently within this.")
@options.option(declared.MIN_COMPARISONS, "A change must go in the same direction in this many comparisons.")
@click.option("--only-changing", is_flag=True, help="Leave out the modules that do not change.")
@click.option("--by", metavar="COLUMN", help="Without RESULTS: the sheet's column of groups.  [default: one group]")
@click.option("--platform", metavar="NAME", help="Without RESULTS: short, long or abundance.  [default: the largest]")
@click.option(
    "--long-reads",
    type=options.PATH,
    multiple=True,
    metavar="FILE...",
    help="Long reads for the coupling test: a file per sample, or a folder of discover.  [default: the study's]",
)
@click.option(
    "--genome", type=options.PATH, metavar="FASTA", help="The genome of those long reads.  [default: the study's]"
)
@click.option("--coupling/--no-coupling", default=True, help="Test pairs of modules, if there are long reads.")
@options.plot_format
@options.threads
def command(study: Path, results: tuple[Path, ...], out: Path, **settings: Any) -> None:
    """Cut splice graphs into modules, name the events in them, and find modules that are coupled on molecules.

    STUDY is the folder that quantify wrote. RESULTS are any number of tables that test wrote, by any method.
    """
    from lrsplice.interpret.modules.summary import modules

    say_summary(modules(study, results, out, **settings), out)


def say_summary(found: "Modules", out: Path) -> None:
    summary, events = found.summary, found.junctions.drop_duplicates("event_id")
    say(f"Modules: {len(summary):,} in {summary['gene_id'].nunique():,} genes; {summary['complex'].sum():,} complex.")
    if found.comparisons:
        say(f"Changing: {summary['changing'].sum():,}. Confidently non-changing: {summary['non_changing'].sum():,}.")
    for kind, own in sorted(events.groupby("event_type"), key=lambda item: -len(item[1])):
        changing = f" ({own['event_changing'].sum():,} changing)" if found.comparisons else ""
        say(f"  {len(own):>9,}  {kind}{changing}")
    if (pairs := found.coupling) is not None:
        tested = pairs["p_value"].notna().sum()
        say(f"Pairs of modules: {len(pairs):,}. Tested on long reads: {tested:,}. Coupled: {pairs['coupled'].sum():,}.")
    say(f"Wrote {out / 'summary.tsv'}, with a table for each type beside it.")
