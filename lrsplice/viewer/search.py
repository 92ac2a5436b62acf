"""Searching, filtering and sorting a table of the index."""

import math
import re
from collections.abc import Mapping

import pandas as pd

from lrsplice.io.contigs import contig_alias
from lrsplice.io.places import parse_place
from lrsplice.model.gene_names import name_key
from lrsplice.runtime.errors import InputError
from lrsplice.viewer.folder import Folder
from lrsplice.viewer.listings import Listing

Query = Mapping[str, str]
MOST_WORDS = 5000
_SORTS = {
    "gene": ["gene_name", "gene_id"],
    "type": ["event_type"],
    "place": ["contig", "start"],
    "q": ["q_value"],
    "probability": ["probability_changing"],
    "complexity": ["complexity"],
}


def number(query: Query, name: str) -> float | None:
    if not (text := query.get(name, "").strip()):
        return None
    try:
        if math.isfinite(value := float(text.replace(",", "."))):
            return value
    except ValueError:
        pass
    raise InputError(f"Give a number for {name}, not “{text}”.")


def matching_rows(folder: Folder, listing: Listing, query: Query) -> pd.DataFrame:
    """Rows without a value fail a filter on that value."""
    rows = _searched(folder, listing, query.get("search", "").strip())
    if "q_value" in rows:
        if least := number(query, "effect"):
            rows = rows[rows[listing.effect].abs() >= abs(least)]
        if (most := number(query, "q")) is not None:
            rows = rows[rows["q_value"] <= most]
        if query.get("changing"):
            rows = rows[rows["changing"]]
    if kind := query.get("type"):
        rows = rows[rows["event_type"] == kind]
    if complexity := query.get("complexity"):
        least = number({"complexity": complexity.removesuffix("+")}, "complexity")
        rows = rows[
            (rows["complexity"] >= least if complexity.endswith("+") else rows["complexity"] == least).fillna(False)
        ]
    if novelty := query.get("novelty"):
        rows = rows[(rows["novel"] == (novelty == "novel")).fillna(False)]
    if least := number(query, "reads"):
        rows = rows[listing.reads(rows) >= least]
    return _sorted(listing, rows, query.get("sort", ""))


def _searched(folder: Folder, listing: Listing, text: str) -> pd.DataFrame:
    """A region, part of a name, or a list of whole names. Exact matches come first."""
    rows = listing.table
    if not text:
        return rows
    if region := parse_place(text):
        contig, (start, end) = region.contig, sorted((region.first, region.last))
        contigs = [name for name in rows["contig"].dropna().unique() if contig_alias(name) == contig_alias(contig)]
        if contigs:
            return rows[(rows["contig"].isin(contigs) & (rows["start"] <= end) & (rows["end"] >= start)).fillna(False)]
    words = re.split(r"[\s,;]+", text.lower(), maxsplit=MOST_WORDS)
    if len(words) > MOST_WORDS:
        raise InputError(f"Search for at most {MOST_WORDS:,} names at once.")
    exact = _named(folder, listing, text, words)
    partly = _named(folder, listing, text, None) & ~exact
    return pd.concat([rows[exact], rows[partly]])


def _named(folder: Folder, listing: Listing, text: str, words: list[str] | None) -> pd.Series:
    """With `words`, the rows that have one of these names, with or without its version; else those that hold `text`."""

    def hits(names: pd.Series) -> pd.Series:
        if words is None:
            return names.astype("string[pyarrow]").str.contains(text, case=False, regex=False, na=False).astype(bool)
        wanted = set(map(name_key, words))
        return names.isin([name for name in names.dropna().unique().tolist() if name_key(name) in wanted])

    rows, isoforms, evidence = listing.table, folder.measured.isoforms, folder.evidence
    named = hits(isoforms["transcript_id"])
    if evidence.classified:
        named |= hits(evidence.discovered["reference_transcript"].reindex(isoforms["transcript_id"])).to_numpy()
    own, theirs = ("event_id", "transcript_id") if listing.rows_are == "isoform" else ("page", "gene_id")
    found = rows[own].isin(isoforms[theirs][named])
    return found | hits(rows["gene_id"]) | hits(rows["gene_name"]) | hits(rows["event_id"])


def _sorted(listing: Listing, rows: pd.DataFrame, sort: str) -> pd.DataFrame:
    name, ascending = sort.removeprefix("-"), not sort.startswith("-")
    if name == "reads":
        keys = listing.reads(rows).to_frame()
    elif name == "effect" and "delta_psi" in rows:
        keys = rows[[listing.effect]].abs()
    elif name in _SORTS and _SORTS[name][0] in rows:
        keys = rows[_SORTS[name]]
    else:
        return rows
    return rows.loc[keys.sort_values(list(keys), ascending=ascending, kind="stable").index]
