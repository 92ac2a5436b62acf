"""The `lrsplice` command. Only the module of the chosen subcommand is imported."""

import atexit
import difflib
import gc
import importlib
import keyword
import os
from typing import Any

import click

from lrsplice.runtime.errors import LrspliceError
from lrsplice.runtime.memory import rare_collection
from lrsplice.version import VERSION

# Each command is the function `command` of the module in lrsplice.cli that has its name (a keyword adds "_").
SECTIONS = {
    "Whole analyses": {
        "run": "Go from a sample sheet to a report.",
        "demo": "Analyse the bundled example.",
        "example": "Copy the bundled example, for the guide and tutorials.",
        "view": "Browse genes, events and isoforms in a web browser.",
    },
    "Isoforms": {
        "discover": "Find and count isoforms in long reads.",
        "explain": "Show why an isoform was or was not reported.",
        "compare": "Score catalogs against a reference, and against each other.",
        "validate": "Check junctions and isoforms against short reads.",
        "project": "List splicing events, with the isoforms on each alternative.",
    },
    "Cohorts": {
        "quantify": "Measure isoforms and events in every sample of a sheet.",
        "test": "Test for differential transcript usage and splicing.",
        "reproducibility": "Check how well a comparison replicates within the study.",
    },
    "Cells and alleles": {
        "pseudobulk": "Sum single cells by donor and cell type, into a study.",
        "alleles": "Count isoforms per haplotype, and test allele-specific usage.",
    },
    "Interpretation": {
        "concord": "Show how far two platforms' results agree.",
        "primers": "Design RT-PCR primers for events and novel junctions.",
        "modules": "Group events into typed modules, and find coupled ones.",
        "motifs": "Describe the splice sites and motifs of regulated events.",
        "plot": "Draw heatmap, PCA, sashimi, switch, volcano, event type, Venn and cell plots.",
        "pathways": "Find pathways rich in spliced genes, and plot their activity against PSI.",
        "network": "Rank events and pathways by their closeness to a set of genes.",
    },
    "Other tools": {
        "export": "Write isoforms, junctions and counts for other tools.",
        "import": "Convert results of LeafCutter, rMATS, MntJULiP or MAJIQ.",
    },
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for section in SECTIONS.values() for name in section]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return importlib.import_module(f"lrsplice.cli.{cmd_name}{'_' * keyword.iskeyword(cmd_name)}").command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        known = self.list_commands(ctx)
        if (
            args[0] not in known
            and not ctx.resilient_parsing
            and (near := difflib.get_close_matches(args[0], known, 1))
        ):
            ctx.fail(f"No such command {args[0]!r}. Did you mean {near[0]!r}?")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(list(commands.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (LrspliceError, OSError) as error:
            if ctx.params["debug"] or isinstance(error, BrokenPipeError):
                raise
            raise click.ClickException(str(error)) from error


@click.group(
    cls=LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 120},
    epilog="`lrsplice COMMAND --help` lists a command's options.\n\n\b\nExample:\n  lrsplice demo -o demo",
)
@click.version_option(VERSION, prog_name="lrsplice")
@click.option("--debug", is_flag=True, help="Show a traceback on errors.")
@click.pass_context
def main(ctx: click.Context, debug: bool) -> None:
    """Find RNA isoforms in long reads, and test splicing on them in short-read and array cohorts."""
    from lrsplice.cli.console import messages_and_progress

    # The library never uses BLAS's threads, and starting them would slow every command down.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator holds on to what NumPy could reuse, which costs a sixth more memory.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Searching the libraries' objects for cycles, while they are imported and at exit, takes a fifth of a short run.
    ctx.with_resource(rare_collection())
    atexit.register(gc.freeze)
    ctx.with_resource(messages_and_progress())
