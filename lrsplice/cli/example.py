from pathlib import Path

import click

from lrsplice.cli import options
from lrsplice.cli.console import say


@click.command(epilog=options.examples("example -o example"))
@options.out_folder
def command(out: Path) -> None:
    """Copy the bundled example: a genome, its true isoforms, long and short reads of six samples, and their sheet."""
    from lrsplice.pipeline.example import example

    say(f"Copied the reads of {len(example(out))} samples to {out}. Its README.md describes the files.")
