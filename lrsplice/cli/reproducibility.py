from pathlib import Path
from typing import Any

import click

from lrsplice.cli import options
from lrsplice.cli.console import say
from lrsplice.cli.design_options import design_options
from lrsplice.differential.options import SEED, SPLITS


@click.command(epilog=options.examples("reproducibility study --compare condition --method dsr -o check.tsv"))
@design_options
@options.option(SPLITS, "How many times to split the groups at random.")
@options.option(SEED, "The random seed of the splits.")
@click.option("-o", "--out", type=options.PATH, required=True, metavar="FILE.tsv", help="The table of splits.")
@options.plot_format
@options.threads
def command(study: Path, compare: str, out: Path, **settings: Any) -> None:
    """Check on your own study how well a test's calls repeat, and how many it makes where nothing differs.

    Each of two groups is halved at random, so each needs four samples or more.
    """
    from lrsplice.differential.reproducibility import reproducibility

    table = reproducibility(study, compare, out, **settings)
    size, between, within = table[["samples_per_group", "calls_between", "calls_within"]].mean()
    say(f"Calls at {size:.0f} v {size:.0f} samples: {between:,.1f} between the groups, {within:,.1f} within a group.")
    if between:
        say(f"Reproducibility ratio: {table['reproducibility_ratio'].mean():.2f} (1 is best).")
        say(f"Intra-to-inter ratio: {within / between:.3f} (0 is best).")
    else:
        say("Half of the samples give no calls, so neither ratio can be worked out.")
    say(f"Wrote {out}, with the reproducibility curve and its plot beside it.")
