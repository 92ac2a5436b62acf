"""The tables of the index (each result, and the folder's genes, isoforms and events), and searching them."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lrsplice.io.contigs import contig_alias
from lrsplice.io.places import parse_place
from lrsplice.model.gene_names import name_key
from lrsplice.model.transcript import ASSEMBLED
from lrsplice.plots.source import Source
from lrsplice.runtime.errors import InputError
from lrsplice.store.study import Study
from lrsplice.viewer.folder import Folder
from lrsplice.viewer.measured import PLACE, Measured

GENES, ISOFORMS, EVENTS = "/genes", "/isoforms", "/events"  # no result has such a name, since it is a file's
_DERIVED = ["complexity", "novel", "first", "stop"]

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


@dataclass(frozen=True)
class Listing:
    """`table` has gene_id, gene_name, event_id, event_type, PLACE, complexity and novel, and a result's columns.

    `page` is the gene to open. A row's reads are in the rows first:stop of `matrix`; first is -1 if it has none.
    """

    table: pd.DataFrame
    rows_are: str  # gene, isoform, intron or event
    measured: Measured
    platform: str
    effect: str  # a result's column of effects

    def reads(self, rows: pd.DataFrame) -> pd.Series:
        """Per sample, on average."""
        # An isoform's `mean_reads` is the depth that its test rests on, which is not the number of its reads.
        if "mean_reads" in rows and self.rows_are != "isoform":
            return rows["mean_reads"]
        placed, matrix = rows[rows["first"] >= 0], "counts" if self.rows_are == "event" else "isoform_counts"
        reads = self.measured.mean_reads(matrix, self.platform, placed["first"].to_numpy(), placed["stop"].to_numpy())
        if self.rows_are == "isoform" and self.platform != "short":  # which alone measure assembled isoforms
            reads = np.where(self.measured.isoforms["assembled"].to_numpy()[placed["first"]], np.nan, reads)
        return pd.Series(reads, placed.index).reindex(rows.index)

    @cached_property
    def types(self) -> list[str]:
        return sorted(self.table["event_type"].dropna().unique())

    @cached_property
    def filters(self) -> list[str]:
        """Those that make sense here. Others are ignored, so that a visitor can keep them from tab to tab."""
        table, is_result = self.table, "q_value" in self.table
        offered = {
            "search": True,
            "effect": is_result,
            "changing": is_result,
            "q": is_result and table["q_value"].notna().any(),
            "reads": "mean_reads" in table or (table["first"] >= 0).any(),
            "type": any(name != self.rows_are for name in self.types),
            "complexity": self.rows_are != "intron",
            "novelty": table["novel"].notna().any(),
        }
        return [name for name, applies in offered.items() if applies]


class Listings:
    """Each is put together when it is first asked for."""

    def __init__(self, folder: Folder) -> None:
        self.folder, self._made = folder, dict[str, Listing]()
        self.titles = {name: name for name in folder.results}
        if folder.has_isoforms or not folder.study:
            self.titles |= {GENES: "Genes", ISOFORMS: "Isoforms"}
        if folder.study:
            self.titles[EVENTS] = "All events"

    def __getitem__(self, name: str) -> Listing:
        self.folder.check_unchanged()
        name = name or next(iter(self.titles))
        if name not in self.titles:
            raise InputError(f"There is no table called {name}.")
        if name not in self._made:
            self._made[name] = self._make(name)
        return self._made[name]

    def _make(self, name: str) -> Listing:
        folder, result = self.folder, self.folder.results.get(name)
        if result:
            rows_are = result.noun
            table = self._of_result(result, rows_are)
        else:
            rows_are = name[1:-1]
            table = getattr(self, f"_{rows_are}s").assign(page=lambda own: own["gene_id"])
        names = folder.genes["gene_name"].replace("", None).reindex(table["page"]).set_axis(table.index)
        table = table.assign(gene_name=table["gene_name"].fillna(names) if "gene_name" in table else names)
        if not folder.evidence.basis:
            table["novel"] = pd.Series(pd.NA, table.index, "boolean")
        return Listing(table, rows_are, folder.measured, folder.platform("", result), result.effect if result else "")

    def _of_result(self, result: Source, rows_are: str) -> pd.DataFrame:
        table = result.table
        if rows_are == "intron":
            edges = self._edges[self._edges["kind"] == "junction"].drop_duplicates(PLACE[:3])
            known, keys = edges.assign(complexity=np.nan, first=-1, stop=-1), PLACE[:3]
        else:
            known, keys = self._isoforms if rows_are == "isoform" else self._events, ["event_id"]
        joined = table.drop(columns=_DERIVED, errors="ignore").merge(known[[*keys, *_DERIVED]], "left", keys)
        if result.imported and (listed := result.part("alternatives")) is not None and rows_are == "event":
            joined["complexity"] = joined["event_id"].map(listed["event_id"].value_counts())
        types = {"first": int, "stop": int, "novel": "boolean", "complexity": "Int64"}
        return joined.fillna({"first": -1, "stop": -1}).astype(types)

    @cached_property
    def _genes(self) -> pd.DataFrame:
        genes, stop = self.folder.genes, np.cumsum(self.folder.genes["isoforms"].to_numpy(int))
        table = genes[PLACE].assign(event_id=genes.index, event_type=None, complexity=genes["isoforms"])
        novel = genes.index.isin(self._isoforms["gene_id"][self._isoforms["novel"]])
        if self.folder.study:
            novel |= genes.index.isin(self._edges["gene_id"][self._edges["novel"]])
        return table.assign(novel=novel, first=stop - genes["isoforms"], stop=stop).reset_index()

    @cached_property
    def _isoforms(self) -> pd.DataFrame:
        folder, evidence = self.folder, self.folder.evidence
        table = folder.measured.isoforms[["gene_id", "transcript_id", "name", *PLACE]]
        names, rows, assembled = table["transcript_id"], np.arange(len(table)), folder.measured.isoforms["assembled"]
        novel = evidence.novel_isoforms(names, assembled, folder.measured.transcripts)
        classes = evidence.discovered["category"].reindex(names).to_numpy() if evidence.classified else None
        return table.rename(columns={"transcript_id": "event_id"}).assign(
            event_type=pd.Series(classes, table.index, object).mask(assembled, ASSEMBLED),
            complexity=folder.genes["isoforms"].reindex(table["gene_id"]).to_numpy(),
            novel=novel,
            first=rows,
            stop=rows + 1,
        )

    @cached_property
    def _events(self) -> pd.DataFrame:
        study = self.folder.study
        assert study
        table = study.reader("events").table().drop_columns("reference_edges").to_pandas()
        sizes = table.pop("alternatives").to_numpy(int)
        alternative, edge = _pairs(study, "alternatives", "edges", "edges")
        novel = np.zeros(len(table), bool)
        novel[np.repeat(np.arange(len(table)), sizes)[alternative[self._edges["novel"].to_numpy()[edge]]]] = True
        return table.assign(complexity=sizes, novel=novel, first=sizes.cumsum() - sizes, stop=sizes.cumsum())

    @cached_property
    def _edges(self) -> pd.DataFrame:
        study, evidence = self.folder.study, self.folder.evidence
        assert study
        table = study.reader("edges").table().select(["gene_id", *PLACE, "kind"]).to_pandas()
        edge, isoform = _pairs(study, "edges", "holders", "isoforms")
        held = np.zeros(len(table), bool)
        isoforms = self.folder.measured.isoforms
        held[edge[evidence.known(isoforms["transcript_id"], isoforms["assembled"])[isoform]]] = True
        return table.assign(novel=evidence.novel(table, held))


def _pairs(study: Study, table: str, column: str, target: str) -> tuple[np.ndarray, np.ndarray]:
    """Where a column lists rows of `target` within the gene: all pairs of rows, numbered across the study."""
    lists: pa.Array = study.reader(table).table()[column].combine_chunks()
    rows = pc.list_parent_indices(lists).to_numpy()
    origins = np.repeat(study.bounds[target][:-1], study.genes[table])
    return rows, origins[rows] + lists.flatten().to_numpy()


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
    query = {name: query.get(name, "") for name in (*listing.filters, "sort")}
    rows = _searched(folder, listing, query["search"].strip())
    if least := number(query, "effect"):
        rows = rows[rows[listing.effect].abs() >= abs(least)]
    if (most := number(query, "q")) is not None:
        rows = rows[rows["q_value"] <= most]
    if query.get("changing"):
        rows = rows[rows["changing"]]
    if (kind := query.get("type")) in listing.types:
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
    """A region, a contig, part of a name, or a list of whole names. Exact matches come first."""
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
    aliases = set(map(contig_alias, words))
    contigs = [name for name in rows["contig"].dropna().unique() if contig_alias(name.lower()) in aliases]
    if contigs and not exact.any():  # or chr1 would also bring the genes that are named after chr10
        return rows[rows["contig"].isin(contigs)]
    exact |= rows["contig"].isin(contigs)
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
    named = hits(isoforms["transcript_id"]) | hits(isoforms["name"])
    if evidence.classified:
        for column in ("reference_gene", "reference_transcript"):
            named |= hits(evidence.discovered[column].reindex(isoforms["transcript_id"])).to_numpy()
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
