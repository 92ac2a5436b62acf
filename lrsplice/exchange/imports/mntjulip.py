"""MntJULiP's ratios (DSR) and abundances (DSA). It names an intron by the 1-based bases that flank it."""

from itertools import repeat
from pathlib import Path

import numpy as np
import pandas as pd

from lrsplice.exchange.imports import record
from lrsplice.exchange.imports.record import EventPath, ImportedResult
from lrsplice.io.tables import numbers, read_table
from lrsplice.model.coordinates import one_based, span_text, zero_based
from lrsplice.runtime.errors import InputError
from lrsplice.stats.status import TESTED

PLACE = ["chrom", "start", "end", "strand"]
COLUMNS = (*PLACE, "group_id", "gene_name", "status", "llr", "p_value", "q_value")


def read_ratios(groups: Path, introns: Path, group_data: Path | None, intron_data: Path | None) -> ImportedResult:
    table, rows = read_table(groups, COLUMNS), _introns(introns, ["group_id"])
    record.require(table, ["group_id", "chrom", "strand", *COLUMNS[-3:]], groups)
    record.distinct(table["group_id"], groups)
    rows["event"] = pd.Index(table["group_id"]).get_indexer(rows["group_id"])
    if len(lost := table["group_id"][~table["group_id"].isin(rows["group_id"])]):
        raise InputError(f"{introns} lacks {lost.iloc[0]} of {groups}. Give the two tables of one run.")
    rows = rows[rows["event"] >= 0].sort_values("event", kind="stable")
    alternatives: list[list[EventPath]] = [[] for _ in range(len(table))]
    for event, start, end in rows[["event", "start", "end"]].to_numpy().tolist():
        alternatives[event].append(EventPath(((start, end),)))
    levels = _levels(rows, "psi", introns)
    means = np.column_stack([record.probabilities(rows, column, introns) for column in levels.values()])
    found = ImportedResult(
        "MntJULiP",
        "dsr",
        "bunch",
        list(levels),
        _events(table, table["group_id"], "bunch", groups),
        alternatives,
        means,
    )
    if (
        intron_data
        and (counts := _samples(found, _joined(rows, intron_data, PLACE), "read_counts", intron_data)) is not None
    ):
        found.depth = record.event_sums(counts, rows["event"].to_numpy())
        found.values = counts / np.where(found.depth > 0, found.depth, np.nan)
    if group_data:
        data = _joined(rows, group_data, ["group_id", *PLACE])
        found.adjusted = _samples(found, data, "est_psi_values", group_data)
        if found.values is None and (psi := _samples(found, data, "psi_values", group_data)) is not None:
            found.values = np.where(record.event_sums(psi, rows["event"].to_numpy()) > 0, psi, np.nan)
    return found


def read_abundances(introns: Path, intron_data: Path | None) -> ImportedResult:
    rows = _introns(introns, list(COLUMNS[-3:]))
    names = rows["chrom"] + ":" + rows["start"].combine(rows["end"], span_text) + ":" + rows["strand"]
    record.distinct(names, introns)
    spans = rows[["start", "end"]].to_numpy().tolist()
    levels = _levels(rows, "avg_read_counts", introns)
    means = np.column_stack([numbers(rows, column, introns) for column in levels.values()])
    alternatives = [[EventPath(((start, end),))] for start, end in spans]
    found = ImportedResult(
        "MntJULiP", "dsa", "intron", list(levels), _events(rows, names, "intron", introns), alternatives, means
    )
    if intron_data:
        data = _joined(rows, intron_data, PLACE)
        found.values, found.adjusted = (
            _samples(found, data, own, intron_data) for own in ("read_counts", "est_counts")
        )
    return found


def _introns(path: Path, needed: list[str]) -> pd.DataFrame:
    table = read_table(path, COLUMNS)
    record.require(table, [*PLACE, *needed], path)
    table["start"] = record.positions(table, "start", path)
    table["end"] = zero_based(record.positions(table, "end", path))
    table["strand"] = record.strands(table["strand"])
    return table


def _levels(table: pd.DataFrame, prefix: str, path: Path) -> dict[str, str]:
    if len(levels := record.level_columns(table, rf"{prefix}\((.+)\)")) < 2:
        raise InputError(f"{path} has no {prefix}(…) column for two groups. Give the table as MntJULiP wrote it.")
    return levels


def _events(table: pd.DataFrame, ids: pd.Series, kind: str, path: Path) -> pd.DataFrame:
    genes = record.names(table["gene_name"]) if "gene_name" in table else None
    tested = table["status"].str.upper() == "TEST" if "status" in table else numbers(table, "p_value", path).notna()
    columns = {"event_id": ids, "gene_id": genes, "gene_name": genes, "event_type": kind, "contig": table["chrom"]}
    columns |= {"strand": record.strands(table["strand"]), "status": np.where(tested, TESTED, "not tested")}
    columns |= {name: np.where(tested, record.probabilities(table, name, path), np.nan) for name in COLUMNS[-2:]}
    return pd.DataFrame(columns | {"llr": numbers(table, "llr", path).where(tested)})


def _joined(rows: pd.DataFrame, path: Path, key: list[str]) -> pd.DataFrame:
    """The lines of a table of samples' values that belong to `rows`."""
    data = _introns(path, key).drop_duplicates(key)
    at = pd.MultiIndex.from_frame(data[key]).get_indexer(pd.MultiIndex.from_frame(rows[key]))
    if len(lost := rows[at < 0]):
        place = f"{lost['chrom'].iloc[0]}:{lost['start'].iloc[0]}-{one_based(lost['end'].iloc[0])}"
        raise InputError(f"{path} lacks the intron {place}. Give the tables of one run.")
    return data.iloc[at]


def _samples(found: ImportedResult, data: pd.DataFrame, prefix: str, path: Path) -> np.ndarray | None:
    if not (columns := record.level_columns(data, rf"{prefix}\((.+)\)")):
        return None
    if set(columns) != set(found.levels):
        raise InputError(f"{path} has the groups {', '.join(columns)}, unlike the other tables. Give those of one run.")
    cells = [data[columns[level]] for level in found.levels]
    found.sizes = found.sizes or [int(own.str.count(",").max()) + 1 for own in cells]
    lists = ((own.mask(~own.str.contains(r"\d"), "," * (n - 1)), n) for own, n in zip(cells, found.sizes, strict=True))
    return np.hstack([record.number_lists(own, ",", repeat(n), path).reshape(-1, n) for own, n in lists])
