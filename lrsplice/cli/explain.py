import shutil
import textwrap
from pathlib import Path
from typing import Any

import click

from lrsplice.cli import options
from lrsplice.cli.console import say

ORDER = [
    *("isoform reported", "isoform rejected", "isoform not_proposed"),
    *("intron trusted", "intron rejected", "read assigned", "read unassigned"),
]


@click.command(
    epilog=options.examples("explain found chr20:1,350,000-1,375,000", "explain found expected.gtf -o why.tsv")
)
@click.argument("folder", type=options.PATH, metavar="DIR")
@click.argument("query", metavar="REGION|ID|GTF")
@click.option("-o", "--out", type=options.PATH, metavar="FILE.tsv", help="Also write every finding to this table.")
@click.option("--show", type=options.Count(min=0), default=10, help="How many findings of each kind to print.")
def command(folder: Path, query: str, out: Path | None, show: int) -> None:
    """Show why discover did or did not report an isoform.

    DIR is discover's output. Ask about a region, the ID of an isoform, gene or read, or a GTF, GFF3 or BED12 file of
    the isoforms that you expected.
    """
    from lrsplice.discover.explain.query import explain

    table = explain(folder, query, out)
    if table.empty:
        click.echo("No isoform, candidate or splice site lies there. Scattered unspliced reads would leave no record.")
    groups = sorted(table.groupby(["kind", "verdict"]), key=lambda group: ORDER.index(" ".join(group[0])))
    for _, rows in groups:
        for row in rows.head(show).astype(object).where(rows.notna(), None).itertuples():
            _print_finding(row)
    if len(table) > 1:
        for (kind, verdict), rows in groups:
            shown = f" ({show} shown)" if len(rows) > show else ""
            click.echo(f"{kind.capitalize()}s {verdict.replace('_', ' ')}: {len(rows):,}{shown}")
            for reason, n in rows.reason.value_counts().items():
                click.echo(f"  {n:>7,}  {reason.replace('_', ' ')}")
    if out:
        say(f"Wrote {out}.")
    elif any(len(rows) > show for _, rows in groups):
        say("For the rest, raise --show or write them all with -o.")


def _print_finding(row: Any) -> None:
    title = [click.style(row.id if row.kind == "isoform" else f"{row.kind} {row.id}", bold=True)]
    if row.kind == "isoform":
        title.append(f"{row.contig}:{row.start}-{row.end} ({row.strand})")
        if row.transcript_id not in (None, row.id):
            title.append(f"matches {row.transcript_id}")
    if row.step:
        title.append(f"[step: {row.step}]")
    click.echo("  ".join(title))
    width = min(120, shutil.get_terminal_size((120, 24)).columns)
    for line in row.explanation.splitlines():
        click.echo(textwrap.fill(line, width, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False))
    click.echo()
