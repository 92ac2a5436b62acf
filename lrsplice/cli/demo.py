from pathlib import Path

import click

from lrsplice.cli import options
from lrsplice.cli.discover import say_summary


@click.command(epilog="\b\nExample:\n  lrsplice demo -o demo")
@options.out_folder
@options.threads
def command(out: Path, threads: int) -> None:
    """Find and count the isoforms in the bundled example's nanopore reads."""
    from lrsplice.workflow.discover import discover
    from lrsplice.workflow.example import example_folder

    example = example_folder()
    found = discover(sorted(example.glob("*.fastq.gz")), example / "genome.fa", out, threads=threads)
    say_summary(found.summary, out)
