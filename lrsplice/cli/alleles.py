from pathlib import Path
from typing import Any

import click

from lrsplice.cli import options
from lrsplice.cli.console import say
from lrsplice.differential.options import MIN_READS


@click.command(epilog=options.examples("alleles found -o alleles.tsv"))
@click.argument("discovery", type=options.PATH)
@options.option(MIN_READS, "Minimum reads per gene on each haplotype.")
@options.fdr
@options.min_delta
@options.out_table
def command(discovery: Path, out: Path, **settings: Any) -> None:
    """Count isoforms per haplotype, and test allele-specific usage within each sample.

    DISCOVERY is the folder that discover wrote from BAM files whose reads have the tags HP and PS.
    """
    from lrsplice.cells.alleles import alleles

    table = alleles(discovery, out, **settings).table
    for sample, rows in table.groupby("sample"):
        tested, changing = (rows["gene_id"][own].nunique() for own in (rows["p_value"].notna(), rows["changing"]))
        say(f"{sample}: {rows['gene_id'].nunique():,} phased genes, {tested:,} tested, {changing:,} allele-specific.")
    say(f"Wrote {out}.")
