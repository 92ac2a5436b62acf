"""Counts of isoforms in any grouping of a discovery's molecules, by the model that discovery counts with."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from lrsplice.discover.count._em import estimate
from lrsplice.runtime.errors import InputError
from lrsplice.store.discovery import DiscoveryFolder
from lrsplice.store.molecules import FILE, read_molecules


class GroupCounts(NamedTuple):
    """Groups × `isoforms`."""

    isoforms: pd.Index
    molecules: np.ndarray
    unique: np.ndarray  # those that fit no other isoform
    withheld: np.ndarray  # the information that the others lack: the sum of p(1 - p) over their probabilities


def molecules_of(folder: DiscoveryFolder) -> Iterator[pd.DataFrame]:
    if not (folder.path / FILE).is_file():
        raise InputError(
            f"{folder.path} holds no cells or haplotypes. Run lrsplice discover on reads that have cell barcodes "
            "(the tag CB, or see --cell-tag), or on a phased BAM (the tags HP and PS)."
        )
    return read_molecules(folder.path / FILE)


def cells_of(folder: DiscoveryFolder) -> pd.DataFrame:
    """The columns `sample` and `cell` of the cells that have a molecule of some gene."""
    cells: set[tuple[str, str]] = set()
    for rows in molecules_of(folder):
        cells.update(rows.loc[rows["cell"] != "", ["sample", "cell"]].drop_duplicates().itertuples(False, None))
    if not cells:
        raise InputError(f"The reads of {folder.path} have no cell barcodes. See --cell-tag of lrsplice discover.")
    return pd.DataFrame(sorted(cells), columns=["sample", "cell"])


def cell_rows(rows: pd.DataFrame, cells: pd.MultiIndex) -> np.ndarray:
    """Where the cell of each molecule's row is in `cells`, or -1."""
    return cells.get_indexer(pd.MultiIndex.from_frame(rows[["sample", "cell"]]))


def group_counts(rows: pd.DataFrame, group: np.ndarray, groups: int) -> GroupCounts:
    """`group` numbers the group of each row; -1 leaves it out.

    Each group is fitted by itself. Shared out as in the whole sample, ambiguous molecules would make the groups
    look more alike than they are.
    """
    used = (group >= 0) & (rows["transcript_id"] != "").to_numpy()
    rows, group = rows[used], group[used].astype(np.int32)
    isoform, names = pd.factorize(rows["transcript_id"])
    first = np.diff(rows["molecule"], prepend=-1) > 0
    offsets, molecule = np.append(np.flatnonzero(first), len(rows)), first.cumsum() - 1
    likelihood = np.array(rows["likelihood"], np.float32)
    counts = estimate(offsets, isoform.astype(np.int32), likelihood, group[first], groups, len(names))[0]
    probability = counts[group, isoform] * likelihood
    probability /= np.bincount(molecule, probability)[molecule] + 1e-300
    unique, withheld = (
        np.bincount(group * len(names) + isoform, weights, counts.size).reshape(counts.shape)
        for weights in (np.diff(offsets)[molecule] == 1, probability * (1 - probability))
    )
    return GroupCounts(pd.Index(names, str), counts, unique, withheld)


def inflation(counts: np.ndarray, gene_counts: np.ndarray, withheld: np.ndarray) -> np.ndarray:
    """The variance of an isoform's share of its gene, over what it would be if no molecule were ambiguous."""
    complete = counts * (1 - counts / np.maximum(gene_counts, 1e-9))
    return np.maximum(1, (complete + 0.1) / (np.maximum(complete - withheld, 0) + 0.1))
