"""The options that say what to compare and how, which `test`, `reproducibility` and `run` share."""

import click

from lrsplice.cli import options
from lrsplice.differential.options import HET_TESTS, METHOD, MIN_READS, STATISTIC

# Those that shape the model, whatever the method.
question_options = options.stack(
    click.option("--covariates", metavar="A,B", help="Columns to adjust for."),
    click.option("--pairs", metavar="COLUMN", help="The column that names each sample's patient, litter or pair."),
    click.option("--formula", metavar="TEXT", help="The whole model, such as '~ sex*age + condition'."),
    click.option("--reference", metavar="LEVEL", help="The level to subtract.  [default: the sheet's first]"),
    click.option("--groups", metavar="A,B", help="Use only these levels, the reference first."),
    click.option("--contrast", metavar="TEXT", help="Weigh levels, such as 'late=(day7 + day14)/2 - day0'."),
    click.option("--categorical", metavar="A,B", help="Columns that are labels, though they look like numbers."),
    click.option("--numeric", metavar="A,B", help="Columns that are quantities, though they look like codes."),
    click.option("--exclude", metavar="A,B", help="Samples to leave out."),
)
design_options = options.stack(
    click.argument("study", type=options.PATH),
    click.option("--compare", metavar="COLUMN", help="Groups or numbers to test; A:B for an interaction."),
    options.option(METHOD, "The test."),
    question_options,
    click.option("--platform", metavar="NAME", help="short, long, array or abundance.  [default: the largest]"),
    click.option(
        "--events",
        metavar="KIND",
        help="bunch, lsv or end (TSS and poly(A) sites); for paths, path or classic; for outlier, isoform too.",
    ),
    options.option(
        MIN_READS,
        "Reads needed by an alternative in all; by an event per group (dpsi) or sample (het, outlier).",
    ),
    options.fdr,
    options.min_delta,
    options.option(STATISTIC, "For paths. Only the default is calibrated."),
    click.option("--zero-inflated", is_flag=True, help="For dsa: allow for extra zeros."),
    click.option(
        "--tests",
        metavar="A,B",
        default=HET_TESTS,
        help="For het: those of welch, mann_whitney, tnom and infoscore that a call must pass.",
    ),
)
