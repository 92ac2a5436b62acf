"""Options that several commands share."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import wraps
from pathlib import Path
from typing import Any

import click

from lrsplice.runtime.executor import cluster, default_threads

PATH = click.Path(path_type=Path)


class ListingCommand(click.Command):
    """Lets an option with `multiple=True` take all the words up to the next option, as a shell's `*.bam` gives."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        listing = {name for option in self.params if option.multiple for name in option.opts}
        spelled_out: list[str] = []
        current = ""
        for word in args:
            if word.startswith("-"):
                current = word if word in listing else ""
            elif current and spelled_out[-1] != current:
                spelled_out.append(current)
            spelled_out.append(word)
        return super().parse_args(ctx, spelled_out)


def listed(_context: click.Context, _option: click.Parameter, text: str | None) -> list[str]:
    """The callback of an option that takes words with commas between."""
    return [word.strip() for word in (text or "").split(",") if word.strip()]


out_folder = click.option("-o", "--out", type=PATH, required=True, metavar="DIR", help="Output folder.")
_threads = click.option(
    "-t",
    "--threads",
    type=click.IntRange(min=1),
    default=default_threads,
    show_default="all cores, up to 8",
    help="Parallel workers. Results do not depend on it.",
)


def threads(command: Callable[..., None]) -> Callable[..., None]:
    """--threads, which the command receives, and --scheduler, which the executor heeds by itself."""

    @click.option("--scheduler", metavar="ADDRESS", help="Run the parallel work on this Dask scheduler's workers.")
    @wraps(command)
    def placed(scheduler: str | None, **arguments: Any) -> None:
        with cluster(scheduler) if scheduler else nullcontext():
            command(**arguments)

    return _threads(placed)


plot_format = click.option(
    "--plot-format", type=click.Choice(["png", "svg", "pdf"]), default="png", help="File type of the plots."
)
scans = click.option(
    "--scans",
    type=PATH,
    metavar="DIR",
    help="Where scans of short reads are kept and reused.  [default: scans in the output folder]",
)
junction_format = click.option(
    "--junction-format",
    type=click.Choice(["star", "bed12", "bed6", "leafcutter", "leafcutter2"]),
    help="Of junction tables, if their content does not tell.",
)
