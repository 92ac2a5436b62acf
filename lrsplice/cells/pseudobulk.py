"""`pseudobulk`: from a discovery's cells and their labels to a study with a sample per donor and cell type."""

import logging
import os
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from lrsplice.cells.cell_table import DONOR_COLUMNS, label_column, read_cell_table
from lrsplice.cells.grouping import cell_rows, cells_of, group_counts, inflation, molecules_of
from lrsplice.cells.options import MIN_CELLS
from lrsplice.differential.donors import DONOR
from lrsplice.differential.options import Names
from lrsplice.differential.planning import listed
from lrsplice.io.tables import column_key, is_missing
from lrsplice.quantify.counts import long_estimate
from lrsplice.quantify.isoform_signal import Abundances, ProjectedSignal
from lrsplice.quantify.quantification import write_counted_study
from lrsplice.quantify.short.catalog import Catalog
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.messages import examples
from lrsplice.runtime.options import checked
from lrsplice.runtime.output import scratch_folder, staged_folder, writes
from lrsplice.store.discovery import DiscoveryFolder
from lrsplice.store.study import Study

log = logging.getLogger(__name__)

MOST_SAMPLES = 5000


@checked(MIN_CELLS)
@writes("pseudobulk", "discovery labels", "study.json psi.tsv isoforms.gtf isoform_counts.tsv")
def pseudobulk(
    discovery: PathLike | str,
    labels: Path | str | pd.DataFrame,
    out: Path | str,
    *,
    by: Names = None,
    donor: str | None = None,
    only: Names = None,
    min_cells: int = MIN_CELLS.default,
    threads: int = 1,
) -> Study:
    """Sum a discovery's cells by donor and cell type, store these samples as a study in `out`, and open it.

    `labels` has a row per cell, as scanpy's `adata.obs` has. `by` names its column of cell types, or several columns
    to combine, and `donor` its column of donors; without one, each of the discovery's samples is a donor. `only`
    keeps some cell types. Columns that are constant within each donor become covariates.
    """
    folder = DiscoveryFolder(Path(discovery))
    cells = cells_of(folder)
    table, rows = read_cell_table(labels, cells, list(folder.summary["samples"]))
    table = table.mask(table.apply(is_missing)).set_axis(rows)
    columns = [_column(name, table) for name in listed(by or ())] or [label_column(table)]
    if not columns[0]:
        raise InputError(f"Name the column of cell types with --by. Choose from: {examples(table.columns, 30)}.")
    donors = _donors(table, donor, cells["sample"][table.index], columns)
    sheet, group = _pseudobulk_samples(table, donors, columns, listed(only or ()), min_cells)
    catalog = Catalog(folder.path / "isoforms.gtf", folder.transcripts)
    counts, withheld = _counts(folder, catalog, pd.MultiIndex.from_frame(cells.loc[group.index]), group.to_numpy())
    if len(empty := sheet.index[counts.sum(axis=0) == 0]):
        raise InputError(f"No molecule of {examples(empty)} fits an isoform. Raise --min-cells, or use --only.")
    totals = counts.sum(axis=1)
    estimate = long_estimate(
        counts, catalog.gene, inflation(totals, np.bincount(catalog.gene, totals)[catalog.gene], withheld)
    )
    libraries = pd.DataFrame({"library_size": counts.sum(axis=0).round().astype(int)}, sheet.index)
    libraries["cells"] = np.bincount(group)
    source = os.path.relpath(folder.path.resolve(), Path(out).resolve())
    with staged_folder(Path(out)) as draft, scratch_folder() as scratch:
        abundances = Abundances.create(scratch, "long", np.arange(len(counts)), len(sheet))
        abundances.write_rows(0, estimate)
        signal, info = ProjectedSignal(libraries, abundances, 1.0), {"pseudobulk": {"by": columns, "discovery": source}}
        write_counted_study(draft, catalog, signal, sheet, info, Executor(threads))
    return Study(out)


def _column(name: str, table: pd.DataFrame) -> str:
    for column in name, *(own for own in table if column_key(own) == column_key(name)):
        if column in table:
            return column
    raise InputError(f"The table of cells has no column '{name}'. Choose from: {examples(table.columns, 30)}.")


def _donors(table: pd.DataFrame, given: str | None, samples: pd.Series, labels: list[str]) -> pd.Series:
    named = [_column(given, table)] if given else [name for name in table if column_key(name) in DONOR_COLUMNS]
    if len(named) > 1:
        raise InputError(f"Name the column of donors with --donor: {' or '.join(named)}?")
    if taken := [name for name in labels if name in named or column_key(name) in (DONOR, "sample")]:
        raise InputError(f"Cells are always grouped by donor, so leave '{taken[0]}' out of --by.")
    if named:
        log.info("Donors are from the column '%s'.", named[0])
        return table[named[0]]
    if samples.nunique() > 1:
        log.info("Each of the %d samples is taken for a donor. If some share one, give --donor.", samples.nunique())
    return samples


def _pseudobulk_samples(
    table: pd.DataFrame, donors: pd.Series, columns: list[str], only: tuple[str, ...], min_cells: int
) -> tuple[pd.DataFrame, pd.Series]:
    """The study's sheet, and the row in it of each cell that is used."""
    keys = table[columns].assign(**{DONOR: donors})[[DONOR, *columns]]
    if unlabelled := keys.isna().any(axis=1).sum():
        log.warning("Left out %s cell(s) that lack a label or a donor.", f"{unlabelled:,}")
    keys = keys.dropna()
    if only:
        labels = keys[columns[0]]
        if unknown := [name for name in only if name.casefold() not in set(labels.str.casefold())]:
            raise InputError(f"No cell is labelled '{unknown[0]}'. Choose from: {examples(sorted(set(labels)), 30)}.")
        keys = keys[labels.str.casefold().isin([name.casefold() for name in only])]
    names = keys[DONOR].str.cat(keys[columns], sep=":")
    sizes = names.value_counts().sort_index()
    if (sizes < min_cells).all():
        raise InputError(
            f"No donor has {min_cells} cells of one {' and '.join(columns)}. Check --by, or lower --min-cells."
        )
    if len(small := sizes.index[sizes < min_cells]):
        log.warning("Left out, having fewer than %d cells: %s. See --min-cells.", min_cells, examples(small, 10))
    names = names[~names.isin(small)]
    sheet = keys.loc[names.index].set_index(names.rename("sample")).drop_duplicates().sort_values([DONOR, *columns])
    if len(sheet) > MOST_SAMPLES:
        raise InputError(f"These labels make {len(sheet):,} samples; the limit is {MOST_SAMPLES:,}. Use fewer.")
    by_donor = table.loc[names.index].groupby(keys[DONOR])
    for name in table:
        reserved = name in sheet or column_key(name) in (*DONOR_COLUMNS, "sample")
        if not reserved and table[name].nunique() > 1 and by_donor[name].nunique().max() == 1:
            sheet[name] = sheet[DONOR].map(by_donor[name].first())
    return sheet, pd.Series(sheet.index.get_indexer(names), names.index)


def _counts(
    folder: DiscoveryFolder, catalog: Catalog, cells: pd.MultiIndex, group: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Molecules, as isoforms × samples, and the information that is withheld about each isoform."""
    counts, withheld = np.zeros((len(catalog.ids), group.max() + 1)), np.zeros(len(catalog.ids))
    for rows in molecules_of(folder):
        found = group_counts(rows, np.append(group, -1)[cell_rows(rows, cells)], counts.shape[1])
        if (places := catalog.ids.get_indexer(found.isoforms)).min(initial=0) < 0:
            raise InputError(
                f"{catalog.path} lacks isoforms that the cells have. If it was edited, run discover again."
            )
        counts[places] += found.molecules.T
        withheld[places] += found.withheld.sum(axis=0)
    return counts, withheld
