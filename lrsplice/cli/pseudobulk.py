from pathlib import Path
from typing import Any

import click

from lrsplice.cells.options import MIN_CELLS
from lrsplice.cli import options
from lrsplice.cli.console import say


@click.command(epilog=options.examples("pseudobulk found cells.csv --by cell_type -o study"))
@click.argument("discovery", type=options.PATH)
@click.argument("labels", type=options.PATH)
@options.out_folder
@click.option("--by", metavar="COLUMN", help="The column of cell types. A,B combines two.  [default: detected]")
@click.option("--donor", metavar="COLUMN", help="The column of donors.  [default: detected, or else the sample]")
@click.option("--only", metavar="A,B", help="Keep only these cell types.")
@options.option(MIN_CELLS, "Minimum cells per donor and cell type.")
@options.threads
def command(discovery: Path, labels: Path, out: Path, **settings: Any) -> None:
    """Sum single cells by donor and cell type, into a study for test, plot and view.

    DISCOVERY is the folder that discover wrote. LABELS has a row per cell barcode, as saved from Seurat or scanpy.
    """
    from lrsplice.cells.pseudobulk import pseudobulk

    study = pseudobulk(discovery, labels, out, **settings)
    column, cells = study.info["pseudobulk"]["by"][0], study.libraries()["cells"]
    say(f"Samples: {len(cells):,}, of {cells.sum():,} cells. Donors: {study.samples['donor'].nunique():,}.")
    for label, count in cells.groupby(study.samples[column]).sum().items():
        say(f"  {count:>9,}  {label}")
    say(f"Wrote the study {out}. Its columns for test --compare: {', '.join(study.samples.columns.drop('donor'))}.")
