from pathlib import Path

import click

from lrsplice.cli import options
from lrsplice.cli.console import say
from lrsplice.cli.run import say_summary


@click.command(epilog=options.examples("demo -o demo"))
@options.out_folder
@options.threads
def command(out: Path, threads: int) -> None:
    """Analyse the bundled example: long and short reads of three control and three treated samples."""
    from lrsplice.pipeline.example import demo, example_folder

    sheet, genome = example_folder() / "samples.tsv", example_folder() / "genome.fa"
    say(f"This is: lrsplice run {sheet} --genome {genome} -o {out}")
    say_summary(demo(out, threads=threads))
