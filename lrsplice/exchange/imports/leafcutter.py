"""LeafCutter's differential splicing, from the R package or the Python port."""

from pathlib import Path

import numpy as np
import pandas as pd

from lrsplice.exchange.imports import record
from lrsplice.exchange.imports.record import EventPath, ImportedResult
from lrsplice.io.contigs import match_contigs
from lrsplice.io.tables import numbers, read_table
from lrsplice.model.coordinates import zero_based
from lrsplice.runtime.errors import InputError
from lrsplice.shortreads.leafcutter import leafcutter_samples, read_leafcutter
from lrsplice.stats.status import TESTED

CLUSTERS, EFFECTS = ("cluster", "status", "loglr", "df", "p", "p.adjust"), ("intron", "logef", "deltapsi")
_INTRON = r"^(?P<contig>.+):(?P<start>[0-9]{1,10}):(?P<end>[0-9]{1,10}):(?P<cluster>clu_[^:]*)(?P<label>:.*)?$"


def read(clusters: Path, effects: Path, counts: Path | None) -> ImportedResult:
    table, sizes = read_table(clusters, (*CLUSTERS, "genes")), read_table(effects, EFFECTS)
    record.require(table, CLUSTERS, clusters)
    record.require(sizes, ["intron"], effects)
    record.distinct(table["cluster"], clusters)
    record.distinct(sizes["intron"], effects)
    plain = {name: name for name in sizes if name not in EFFECTS and name} if "deltapsi" in sizes else {}
    if len(levels := plain or record.level_columns(sizes, "psi_(.+)")) < 2:
        raise InputError(f"{effects} gives no PSI for two groups. Only comparisons of groups can be imported.")
    introns = sizes["intron"].str.extract(_INTRON)
    if len(bad := sizes["intron"][introns["contig"].isna()]):
        raise InputError(
            f"{effects}, line {bad.index[0]}: '{bad.iloc[0]}' is not like chr1:100:200:clu_1_+. Correct it."
        )
    # LeafCutter names an intron by the bases that flank it. LeafCutter2, which adds a label, does as BED does.
    flanking = bool(introns["label"].isna().all())
    introns = introns.assign(
        start=introns["start"].astype(int),
        end=zero_based(introns["end"].astype(int)) if flanking else introns["end"].astype(int),
        strand=record.strands(introns["cluster"].str[-1]),
        event=pd.Index(table["cluster"]).get_indexer(introns["contig"] + ":" + introns["cluster"]),
    )
    if len(bad := table["cluster"][~table["cluster"].str.contains(":clu_")]):
        raise InputError(f"{clusters}, line {bad.index[0]}: '{bad.iloc[0]}' is not like chr1:clu_1_+. Remove the row.")
    tested = table["status"].str.casefold() == "success"
    if len(lost := table["cluster"][tested & ~np.isin(np.arange(len(table)), introns["event"])]):
        raise InputError(f"{effects} lacks {lost.iloc[0]} of {clusters}. Give the two tables of one run.")
    introns = introns[introns["event"] >= 0].sort_values("event", kind="stable")  # the clusters may have been filtered
    if introns.empty:
        raise InputError(f"{clusters} has no cluster that was tested. There is nothing to import.")
    alternatives: list[list[EventPath]] = [[] for _ in range(len(table))]
    for event, start, end in introns[["event", "start", "end"]].to_numpy().tolist():
        alternatives[event].append(EventPath(((start, end),)))
    genes = record.names(table["genes"]) if "genes" in table else None
    events = pd.DataFrame(
        {
            "event_id": table["cluster"],
            "gene_id": genes,
            "gene_name": genes,
            "event_type": "cluster",
            "contig": table["cluster"].str.rpartition(":")[0],
            "strand": record.strands(table["cluster"].str[-1]),
            "p_value": record.probabilities(table, "p", clusters),
            "q_value": record.probabilities(table, "p.adjust", clusters),
            "status": table["status"].mask(tested, TESTED),
            "llr": numbers(table, "loglr", clusters),
            "df": numbers(table, "df", clusters),
        }
    )
    means = np.column_stack([record.probabilities(sizes.loc[introns.index], own, effects) for own in levels.values()])
    found = ImportedResult("LeafCutter", "dsr", "cluster", list(levels), events, alternatives, means)
    if counts:
        found.names, reads = _counts(counts, introns, "leafcutter" if flanking else "leafcutter2")
        found.depth = record.event_sums(reads, introns["event"].to_numpy())
        found.values = reads / np.where(found.depth > 0, found.depth, np.nan)
    return found


def _counts(path: Path, introns: pd.DataFrame, format: str) -> tuple[list[str], np.ndarray]:
    samples = leafcutter_samples(path) or []
    columns = list(read_leafcutter(path, samples, format))
    first = columns[0]
    # leafcutter_ds.R puts chr in front of the contigs in its results, and not in the counts.
    renamed = match_contigs(pd.unique(np.asarray(first.contig)), introns["contig"].unique(), path, "the results")
    contigs = [renamed.get(contig, contig) for contig in first.contig]
    listed = pd.MultiIndex.from_arrays([contigs, first.start, first.end, np.array([".", "+", "-"])[first.strand]])
    rows = listed.get_indexer(pd.MultiIndex.from_frame(introns[["contig", "start", "end", "strand"]]))
    if len(lost := introns[rows < 0]):
        raise InputError(f"{path} lacks an intron of {lost['cluster'].iloc[0]}. Give the counts that were tested.")
    return samples, np.column_stack([column.unique[rows] for column in columns]).astype(float)
