"""Options that several commands share."""

from pathlib import Path

import click

from lrsplice.runtime.executor import default_threads

PATH = click.Path(path_type=Path)

out_folder = click.option("-o", "--out", type=PATH, required=True, metavar="DIR", help="Output folder.")
threads = click.option(
    "-t",
    "--threads",
    type=click.IntRange(min=1),
    default=default_threads,
    show_default="all cores, up to 8",
    help="Parallel workers. Results do not depend on it.",
)
