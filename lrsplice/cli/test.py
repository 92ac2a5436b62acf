from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lrsplice.cli import options
from lrsplice.cli.console import say
from lrsplice.cli.design_options import design_options
from lrsplice.differential.options import FALSE_GENES

if TYPE_CHECKING:
    from lrsplice.store.results import Result


@click.command(
    epilog=options.examples(
        "test study --compare condition --covariates sex,age -o usage.tsv",
        "test study --method outlier -o outliers.tsv",
    )
)
@design_options
@options.option(FALSE_GENES, "For outlier, also call genes until this many false ones are expected per sample.")
@click.option(
    "--genome", type=options.PATH, metavar="FASTA", help="The genome, to predict ORFs that the catalog lacks."
)
@options.domains
@options.out_table
@options.threads
def command(study: Path, compare: str | None, out: Path, **settings: Any) -> None:
    """Test for differential transcript usage or splicing, and name the isoforms that switch.

    STUDY is the folder that quantify wrote. The methods test:

    \b
      isoform  differential transcript usage: each isoform's share of its gene
      dsr      the ratios of junctions that share a splice site; needs no catalog
      dsa      the abundance of each intron
      paths    one path against another, in reads or on arrays
      dpsi     how likely a large change is, between groups of replicates
      het      each sample's own PSI, in large, heterogeneous cohorts
      tail     the length of each isoform's poly(A) tail, from dorado's pt tag
      outlier  each sample against the rest; needs no --compare
    """
    from lrsplice.differential.testing import test

    say_summary(test(study, compare, out, **settings), out)


def say_summary(result: "Result", out: Path) -> None:
    from lrsplice.store.results import companion

    if "rank" in result.table:
        _say_outliers(result, out)
        return
    table, rows = (
        result.table,
        {"isoform": "Isoforms", "tail": "Isoforms", "intron": "Introns"}.get(result.info["kind"], "Events"),
    )
    say(f"{rows}: {len(table):,}.")
    for status, n in (
        table["status"].replace(r"^overlaps .*", "explained by an overlapping gene", regex=True).value_counts().items()
    ):
        say(f"  {n:>9,}  {status}")
    changing = table[table["changing"]]
    genes = f" Genes with a change: {changing['gene_id'].nunique():,}." if "note" in table else ""
    say(f"Changing: {len(changing):,}.{genes}")
    if result.switches is not None and len(result.switches):
        say(f"The clearest switch: {result.switches['sentence'].iloc[0]}")
    switches = f" and {companion(out, 'switches.tsv')}" if result.switches is not None else ""
    say(f"Wrote {out}{switches}, with details beside it.")


def _say_outliers(result: "Result", out: Path) -> None:
    calls, samples = result.table[result.table["changing"]], result.info["samples"]
    most = max(calls["sample"].value_counts(), default=0)
    say(f"Aberrant genes: {len(calls):,} in {len(samples):,} samples, and at most {most:,} in one.")
    for row in calls.head(5).fillna({"gene_name": calls["gene_id"], "orf_effect": "unknown"}).itertuples():
        effect = "" if row.orf_effect == "unknown" else f" ({row.orf_effect})"
        shares = f"{row.psi:.0%}, against {row.expected_psi:.0%} expected"
        say(f"  {row.sample}: in {row.gene_name}, {row.alternative} has {shares}{effect}.")
    say(f"Wrote {out}, which ranks each sample's genes.")
