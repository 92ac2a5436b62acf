"""The answers to the viewer's requests."""

import io
from pathlib import Path

import pandas as pd

from lrsplice.draw.labels import MOST_GROUPS
from lrsplice.io.tables import write_table
from lrsplice.model.platforms import PLATFORMS
from lrsplice.plots.source import Source, find_gene
from lrsplice.runtime.errors import InputError
from lrsplice.viewer import cards, values
from lrsplice.viewer.folder import EACH_SAMPLE, POOLED, Folder
from lrsplice.viewer.gene import Record, records, structure, tracks
from lrsplice.viewer.listings import Listings, Query, matching_rows, number
from lrsplice.viewer.measured import PLACE, ViewedGene

PAGE_ROWS, MOST_SINGLES = 50, 20
_SHOWN = """page gene_id gene_name event_id event_type contig start end strand complexity novel q_value
probability_changing changing status isoforms_up isoforms_down sample note delta_psi_low delta_psi_high""".split()


class FolderContent:
    """Implements lrsplice.viewer.app.Content."""

    def __init__(self, folder: Folder) -> None:
        self.folder, self.listings = folder, Listings(folder)
        self.title = folder.path.resolve().name

    @property
    def report(self) -> Path | None:
        return self.folder.report

    def index(self, query: Query) -> Record:
        name = query.get("table") or next(iter(self.listings.titles))
        listing, result = self.listings[name], self.folder.results.get(name)
        table, found = listing.table, matching_rows(self.folder, listing, query)
        pages = max(1, -(-len(found) // PAGE_ROWS))
        page = int(min(max(number(query, "page") or 1, 1), pages))
        rows = found.iloc[(page - 1) * PAGE_ROWS : page * PAGE_ROWS]
        shown = rows[rows.columns.intersection(_SHOWN)].assign(reads=listing.reads(rows))
        return {
            **self._isoforms(rows),
            "tables": list(self.listings.titles.items()),
            "table": name,
            "rows_are": listing.rows_are,
            "result": _about(result),
            "platform": PLATFORMS[listing.platform].words,
            "basis": self.folder.evidence.basis,
            "has_isoforms": self.folder.has_isoforms,
            "isoform_rule": self.folder.evidence.isoform_rule,
            "filters": listing.filters,
            "types": listing.types,
            "total": len(table),
            "found": len(found),
            "page": page,
            "pages": pages,
            "rows": records(shown.assign(effect=rows[listing.effect]) if result else shown),
        }

    def _isoforms(self, rows: pd.DataFrame) -> Record:
        """The readable names of the isoforms that these rows mention, and those assembled from short reads."""
        cells = rows.filter(["event_id", "isoforms_up", "isoforms_down"]).stack().dropna()
        isoforms = self.folder.measured.isoforms
        named = isoforms[isoforms["transcript_id"].isin({name for cell in cells for name in cell.split(",")})]
        ids = named["transcript_id"]
        return {"names": dict(zip(ids, named["name"], strict=True)), "assembled": ids[named["assembled"]].tolist()}

    def export(self, query: Query) -> str:
        listing = self.listings[query.get("table", "")]
        rows = matching_rows(self.folder, listing, query)
        table = rows.assign(reads_per_sample=listing.reads(rows)).drop(columns=["page", "first", "stop"])
        if listing.rows_are == "isoform":  # its `mean_reads` is the depth that the test rests on
            table = table.rename(columns={"mean_reads": "test_depth"})
        if "q_value" not in table:
            first = ["gene_id", "gene_name", "event_id", "event_type", *PLACE]
            table = table[[*first, *table.columns.drop(first)]]
            if listing.rows_are == "gene":
                table = table.drop(columns=["event_id", "event_type"])
            elif listing.rows_are == "isoform":
                table = table.rename(columns={"event_id": "transcript_id", "event_type": "category"})
        text = io.StringIO()
        write_table(table, text)
        return text.getvalue()

    def gene(self, query: Query, samples: list[str]) -> Record:
        folder = self.folder
        gene, result, platform, groups = self._open(query)
        groupings = [[name, name] for name in folder.columns] + [[POOLED, "all samples"]]
        groupings += [[EACH_SAMPLE, "each sample"]] * (len(gene.samples) <= MOST_GROUPS)
        by = query.get("by") or groups.name or (EACH_SAMPLE if list(groups) == gene.samples else POOLED)
        if by == POOLED and len(groups.cat.categories) > 1:
            by = "outliers and the others"
        if by not in dict(groupings):  # that, or an interaction that a result tested
            groupings, by = [["", by], *groupings], ""
        conditions = folder.groups("", gene, platform, result) if by == EACH_SAMPLE and folder.study else None
        return structure(folder, gene, result, samples) | {
            "tracks": tracks(gene, groups, samples[:MOST_SINGLES], conditions),
            "isoform_rule": folder.evidence.isoform_rule,
            "basis": folder.evidence.basis,
            "samples": gene.samples,
            "results": list(folder.results),
            "result": _about(result),
            "platforms": [[name, PLATFORMS[name].words] for name in folder.measured.platforms],
            "platform": platform,
            "groupings": groupings,
            "by": by,
        }

    def values(self, query: Query) -> Record:
        gene, result, platform, groups = self._open(query)
        event = query.get("event", "")
        rows = result.table[result.table["event_id"] == event] if result and event else pd.DataFrame()
        if not event:
            found = values.isoform_values(gene, query.get("isoform", ""))
        elif result and result.imported and len(rows):
            found = values.imported_values(result, event)
            if found.samples and not (query.get("by") and groups.index.isin(found.samples).any()):
                groups = result.groups().dropna()
        elif result and result.kind == "intron" and len(rows):
            found = values.intron_values(gene, rows["start"].iloc[0], rows["end"].iloc[0], result, platform)
        else:
            found = values.event_values(gene, event, self.folder.measured.fewest_reads)
        if event:
            card = cards.event_card(self.folder, gene, result, event)
        else:
            card = cards.isoform_card(self.folder, gene, result, groups, query["isoform"], query.get("versus", ""))
        return values.described(found, groups, int(number(query, "alternative") or 0)) | card

    def _open(self, query: Query) -> tuple[ViewedGene, Source | None, str, pd.Series]:
        folder = self.folder
        folder.check_unchanged()
        result = folder.result(query.get("result", next(iter(folder.results), "")))
        platform = folder.platform(query.get("platform", ""), result)
        gene = folder.measured.gene(self._gene_id(query.get("id", "")), platform)
        return gene, result, platform, folder.groups(query.get("by", ""), gene, platform, result)

    def _gene_id(self, name: str) -> str:
        if (gene_id := find_gene(self.folder.genes, name)) is None:
            raise InputError(f"No gene is called “{name}”. Search for it in the index.")
        return gene_id


def _about(source: Source | None) -> Record | None:
    if not source or not source.result:
        return None
    return {
        "name": source.result.name,
        "method": source.info.get("imported_from") or source.info.get("method"),
        "kind": "imported" if source.imported else source.kind,
        "contrast": source.contrast,
        "by_sample": "sample" in source.table,
        "fold": source.effect != "delta_psi",
        "probabilities": source.by_probability,
    }
