"""rMATS's five tables. Its starts are 0-based, and "upstream" is to the left on either strand."""

from collections.abc import Sequence
from itertools import repeat
from pathlib import Path

import numpy as np
import pandas as pd

from lrsplice.exchange.imports import record
from lrsplice.exchange.imports.record import EventPath, ImportedResult
from lrsplice.io.tables import column_key, read_rows
from lrsplice.runtime.errors import InputError
from lrsplice.stats.status import TESTED

COLUMNS = ("ID", "GeneID", "geneSymbol", "chr", "strand", "PValue", "FDR", "IncLevel1", "IncLevel2")
_READS = ("IJC_SAMPLE_1", "IJC_SAMPLE_2", "SJC_SAMPLE_1", "SJC_SAMPLE_2")
_PLACES = {
    "SE": ("exonStart_0base", "exonEnd", "upstreamEE", "downstreamES"),
    "MXE": ("1stExonStart_0base", "1stExonEnd", "2ndExonStart_0base", "2ndExonEnd", "upstreamEE", "downstreamES"),
    "RI": ("riExonStart_0base", "upstreamEE", "downstreamES"),
    "site": ("longExonStart_0base", "longExonEnd", "shortES", "shortEE", "flankingES", "flankingEE"),
}
_KNOWN = {column_key(name): name for name in (*COLUMNS, *_READS, *(n for own in _PLACES.values() for n in own))}
_KNOWN |= {column_key(name.replace("JC", "C")): name for name in _READS}  # version 3, with reads on exons


def read(paths: Sequence[Path]) -> ImportedResult:
    tables = {path: table for path in sorted(paths) if len(table := _table(path))}  # a type may have no events
    if not tables:
        raise InputError(f"{paths[0]} has a header but no rows. Give a table with results.")
    sizes = [next(iter(tables.values()))[name].iloc[0].count(",") + 1 for name in _READS[:2]]
    events: list[pd.DataFrame] = []
    alternatives, included, depths = [], [], []
    for path, table in tables.items():
        shape = next((shape for shape, columns in _PLACES.items() if columns[0] in table), "SE")
        record.require(table, (*COLUMNS, *_READS, *_PLACES[shape]), path)
        record.distinct(table["ID"], path)
        places = np.column_stack([record.positions(table, name, path) for name in _PLACES[shape]]).tolist()
        found = [_event(shape, own, strand) for own, strand in zip(places, table["strand"], strict=True)]
        types, p = pd.Series([kind for kind, _ in found], table.index), record.probabilities(table, "PValue", path)
        alternatives += [own for _, own in found]
        described = {
            "event_id": types + "_" + table["ID"],
            "gene_id": record.names(table["GeneID"]),
            "gene_name": record.names(table["geneSymbol"]),
            "event_type": types,
            "contig": table["chr"],
            "strand": record.strands(table["strand"]),
            "p_value": p,
            "q_value": record.probabilities(table, "FDR", path),
            "status": np.where(np.isnan(p), "not tested", TESTED),
        }
        if any(not set(types).isdisjoint(earlier["event_type"]) for earlier in events):
            raise InputError(f"{path} is a second table of {types.iloc[0]} events. Give either JC or JCEC tables.")
        events.append(pd.DataFrame(described))
        included.append(_samples(table, COLUMNS[-2:], sizes, path))
        depths.append(_samples(table, _READS[:2], sizes, path) + _samples(table, _READS[2:], sizes, path))
    psi = np.concatenate(included)
    values = np.stack([psi, 1 - psi], axis=1).reshape(-1, psi.shape[1])
    means = np.column_stack([pd.DataFrame(own).mean(axis=1) for own in np.split(values, sizes[:1], axis=1)])
    imported = ImportedResult(
        "rMATS", "paths", "classic", ["SAMPLE_1", "SAMPLE_2"], pd.concat(events), alternatives, means
    )
    imported.values, imported.depth = values, np.concatenate(depths).repeat(2, axis=0)
    imported.sizes, imported.named_levels = sizes, False
    return imported


def _table(path: Path) -> pd.DataFrame:
    """`read_table` would refuse it, as it has two columns called ID."""
    rows = read_rows(path, _KNOWN)[1]
    first = next((i for i, (_, cells) in enumerate(rows) if "inclevel1" in map(column_key, cells)), None)
    if first is None:
        raise InputError(f"{path} lacks the column IncLevel1. Give the table as its tool wrote it.")
    titles = [_KNOWN.get(column_key(title), title) for title in rows[first][1]]
    body = {line: cells for line, cells in rows[first + 1 :] if cells != rows[first][1] and cells[0][:1] != "#"}
    for line, cells in body.items():
        if len(cells) != len(titles):
            raise InputError(f"{path}, line {line}: {len(cells)} cells, but the header has {len(titles)}. Correct it.")
    table = pd.DataFrame(list(body.values()), list(body), titles, dtype=str)
    if body:
        record.require(table, _READS, path)
    return table.loc[:, ~table.columns.duplicated()]


def _samples(table: pd.DataFrame, columns: Sequence[str], sizes: list[int], path: Path) -> np.ndarray:
    pairs = zip(columns, sizes, strict=True)
    return np.hstack([record.number_lists(table[name], ",", repeat(n), path).reshape(-1, n) for name, n in pairs])


def _event(shape: str, places: list[int], strand: str) -> tuple[str, list[EventPath]]:
    """Its type, and its alternatives: first the one whose share is IncLevel."""
    if shape == "SE":
        start, end, left, right = places
        return shape, [
            EventPath(((left, start), (end, right)), name="included"),
            EventPath(((left, right),), name="skipped"),
        ]
    if shape == "RI":
        _, left, right = places
        return shape, [
            EventPath((), (left - 1, right + 1), "retained"),
            EventPath(((left, right),), name="spliced"),
        ]
    if shape == "MXE":
        left, right = places[4:]
        exons = zip((places[:2], places[2:4]), ("left_exon", "right_exon"), strict=True)
        alternatives = [EventPath(((left, start), (end, right)), name=name) for (start, end), name in exons]
        return shape, alternatives[::-1] if strand == "-" else alternatives
    long_start, long_end, short_start, short_end, flank_start, flank_end = places
    if on_left := long_end <= flank_start:
        long, short, extension = (long_end, flank_start), (short_end, flank_start), (short_end - 1, long_end)
    else:
        long, short, extension = (flank_end, long_start), (flank_end, short_start), (long_start, short_start + 1)
    return "A5SS" if on_left == (strand != "-") else "A3SS", [
        EventPath((long,), extension, "long"),
        EventPath((short,), name="short"),
    ]
