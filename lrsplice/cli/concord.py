from pathlib import Path
from typing import Any

import click

from lrsplice.cli import options
from lrsplice.cli.console import say
from lrsplice.interpret.concord.options import ALPHA


@click.command(epilog=options.examples("concord arrays.tsv reads.tsv -o agreement"))
@click.argument("a", type=options.PATH, metavar="A.tsv")
@click.argument("b", type=options.PATH, metavar="B.tsv")
@options.out_folder
@options.option(ALPHA, "Events with a smaller p-value are significant.", metavar="P")
@options.names("two results")
@click.option("--studies", nargs=2, type=options.PATH, metavar="A B", help="The results' studies, if they have moved.")
@options.plot_format
def command(a: Path, b: Path, out: Path, names: list[str], studies: tuple | None, **settings: Any) -> None:
    """Show how far two results of `test` agree: from arrays, short or long reads, on one catalog or two."""
    from lrsplice.interpret.concord.concordance import concord

    options.named((a, b), names)  # checks them
    found = concord(a, b, out, names=names, studies=studies or (), **settings)
    say(f"Tested in both: {found.correlations['events'].iloc[0]:,} events.")
    for letter, name, own, other in zip("AB", found.names, ("class_a", "class_b"), ("class_b", "class_a"), strict=True):
        alone = found.events[own][found.events[other] == "absent"]
        say(f"Only in {letter} ({name}): {len(alone):,}, of which {(alone == 'significant').sum():,} are significant.")
    click.echo(found.correlations.to_string(index=False, float_format="{:.3f}".format, na_rep="NA"))
    say(f"Wrote tables and plots to {out}.")
