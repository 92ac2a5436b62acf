"""The options that say what to compare and how, which `test`, `reproducibility` and `run` share."""

import click

from lrsplice.cli import options
from lrsplice.differential.options import HET_TESTS, METHOD, MIN_READS, STATISTIC

# Those that shape the model, whatever the method.
question_options = options.stack(
    click.option("--covariates", metavar="A,B", help="Columns to adjust for."),
    click.option("--pairs", metavar="COLUMN", help="The column that names each sample's patient, litter or pair."),
    click.option("--formula", metavar="TEXT", help="The whole model, such as '~ sex*age + condition'."),
    click.option("--reference", metavar="LEVEL", help="The baseline group.  [default: first in the sheet]"),
    click.option("--groups", metavar="A,B", help="Use only these groups, with the reference first."),
    click.option("--contrast", metavar="TEXT", help="A contrast of groups, such as 'late=(day7 + day14)/2 - day0'."),
    click.option("--categorical", metavar="A,B", help="Columns to treat as categories."),
    click.option("--numeric", metavar="A,B", help="Columns to treat as numbers."),
    click.option("--exclude", metavar="A,B", help="Samples to leave out."),
)
design_options = options.stack(
    click.argument("study", type=options.PATH),
    click.option("--compare", metavar="COLUMN", help="The column to test, or A:B for an interaction."),
    options.option(METHOD, "The statistical test."),
    question_options,
    click.option(
        "--platform", metavar="NAME", help="short, long, array or abundance.  [default: the one with most samples]"
    ),
    click.option(
        "--events",
        metavar="KIND",
        help="Test bunch, lsv or end (TSS and poly(A) site) events. paths takes path or classic; outlier also isoform.",
    ),
    options.option(
        MIN_READS,
        "Minimum reads of an alternative in total, or of an event per group (dpsi) or sample (het, outlier).",
    ),
    options.fdr,
    options.min_delta,
    options.option(STATISTIC, "The statistic for paths. The others are EventPointer's, and are not calibrated."),
    click.option("--zero-inflated", is_flag=True, help="Allow for excess zeros in dsa."),
    click.option(
        "--tests",
        metavar="A,B",
        default=HET_TESTS,
        help="The tests that a het call must pass, from welch, mann_whitney, tnom and infoscore.",
    ),
)
