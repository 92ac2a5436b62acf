"""Options that several commands share."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from functools import reduce, wraps
from pathlib import Path
from typing import Any

import click

from lrsplice.differential.options import FDR, MIN_DELTA
from lrsplice.draw.options import PLOT_FORMAT
from lrsplice.longreads.align.options import ALIGNER, MAX_INTRON
from lrsplice.runtime import options as declared
from lrsplice.runtime.executor import cluster, default_threads
from lrsplice.shortreads.options import JUNCTION_FORMAT

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class Count(click.IntRange):
    name = "whole number"

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return "N"


class Number(click.FloatRange):
    name = "number"

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return "X"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not math.isfinite(number := super().convert(value, param, ctx)):  # NaN passes every bound
            self.fail(f"{value!r} is not a valid number.", param, ctx)
        return number


PATH = click.Path(path_type=Path)
SHARE, POSITIVE_SHARE = Number(0, 1), Number(0, 1, min_open=True)


def option(declaration: declared.Option[Any], help: str, **more: Any) -> Decorator:
    """A feature's number or choice as `--its-name`, with the default and the limits that the Python API has too."""
    kind: click.ParamType
    if isinstance(declaration, declared.Choice):
        kind = click.Choice(declaration.choices, case_sensitive=False)
    else:
        assert isinstance(declaration, declared.Number)
        limits: tuple[Any, ...] = declaration.low, declaration.high, declaration.low_open, declaration.high_open
        kind = Count(*limits) if declaration.whole else Number(*limits)
    flag = "--" + declaration.name.replace("_", "-")
    return click.option(flag, **{"type": kind, "default": declaration.default, "help": help} | more)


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


def examples(*commands: str) -> str:
    """The end of a command's help. Each is what follows `lrsplice`."""
    lines = (f"  lrsplice {command}" for command in commands)
    return "\n".join(["\b", "Examples:" if len(commands) > 1 else "Example:", *lines])


def stack(*decorators: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, decorator: decorator(inner), reversed(decorators), command)


def names(things: str) -> Decorator:
    text = f"Names for the {things}, in order.  [default: their file names]"
    return click.option("--names", metavar="A,B", callback=listed, help=text)


def named(paths: tuple[Path, ...], names: list[str]) -> tuple[Path, ...] | dict[str, Path]:
    """The files under their --names, if any were given."""
    if names and not len(names) == len(set(names)) == len(paths):
        raise click.UsageError(f"--names needs a name of its own for each of the {len(paths)} file(s), between commas.")
    return dict(zip(names, paths, strict=True)) if names else paths


out_folder = click.option("-o", "--out", type=PATH, required=True, metavar="DIR", help="Output folder.")
_threads = click.option(
    "-t",
    "--threads",
    type=Count(min=1),
    default=default_threads,
    show_default="all cores, up to 8",
    help="Number of parallel workers. Results do not depend on it.",
)


def threads(command: Callable[..., None]) -> Callable[..., None]:
    """--threads, which the command receives, and --scheduler, which the executor heeds by itself."""

    @click.option("--scheduler", metavar="ADDRESS", help="Run the parallel work on this Dask scheduler's workers.")
    @wraps(command)
    def placed(scheduler: str | None, **arguments: Any) -> None:
        with cluster(scheduler) if scheduler else nullcontext():
            command(**arguments)

    return _threads(placed)


out_table = click.option("-o", "--out", type=PATH, required=True, metavar="FILE.tsv", help="The result table.")
fdr = option(FDR, "False discovery rate at which changes are called.")
min_delta = option(MIN_DELTA, "Smallest change in PSI that is called.")
index = click.option("--index", type=PATH, metavar="FILE", help="Save the aligner's index here, or reuse it.")
alignment = stack(
    option(ALIGNER, "Fit reads to exons that are already known, or align them all with minimap2 (slower)."),
    option(MAX_INTRON, "The longest intron to align across.  [default: 1,250,000, or the annotation's longest]"),
    index,
)
end_peaks = stack(
    click.option("--tss-peaks", type=PATH, metavar="BED", help="CAGE peaks that support weak TSSs."),
    click.option("--polya-peaks", type=PATH, metavar="BED", help="3' end peaks that support weak poly(A) sites."),
)
read_labels = stack(
    click.option("--cell-tag", metavar="TAG", help="Cell barcode tag, or none.  [default: CB, XC or the read name]"),
    click.option("--umi-tag", metavar="TAG", help="UMI tag, or none.  [default: UB, XM, RX, UR or the read name]"),
    click.option("--name-pattern", metavar="REGEX", help="Read name pattern, with the groups `cell` and `umi`."),
)
moved_study = click.option("--study", type=PATH, metavar="DIR", help="The result's study, if it has moved.")
probes = click.option("--probes", type=PATH, multiple=True, metavar="FILE...", help="Probe files of the array.")
domains = click.option("--domains", type=PATH, metavar="BED", help="Protein domains in genome coordinates.")
correct_bias = click.option(
    "--correct-bias/--no-correct-bias",
    default=True,
    help="Correct each library's biases, such as a preference for 3' ends or for short molecules.",
)
trust_ends = click.option(
    "--trust-ends", is_flag=True, help="Treat all transcript ends as real. Use only if none is truncated."
)
plot_format = option(PLOT_FORMAT, "File type of the plots.")
scans = click.option(
    "--scans",
    type=PATH,
    metavar="DIR",
    help="Where scans of short reads are kept and reused.  [default: scans in the output folder]",
)
junction_format = option(JUNCTION_FORMAT, "Format of junction tables, if it is not recognised.")
