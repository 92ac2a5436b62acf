"""The cassette exons that `motifs` compares: more included, more skipped and unchanged."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lrsplice.interpret.motifs.flanks import Cassette
from lrsplice.store.study import Study

PLACE = ["contig", "start", "end", "strand"]
QUIET = 0.05  # no row of a background exon changes more


def exon_sets(cassettes: pd.DataFrame, labels: Sequence[str]) -> pd.DataFrame:
    """From the cassette table of `modules`: a row per exon, with its set in each comparison, or NA."""
    included = cassettes[cassettes["way"] == "included"]
    upstream, downstream = (included[included["view"] == view].set_index("event_id") for view in ("source", "target"))
    minus, event = upstream["strand"] == "-", cassettes["event_id"]
    left, right = upstream.where(~minus, downstream, axis=0), downstream.where(~minus, upstream, axis=0)
    exons = upstream[["gene_id", "gene_name", "contig", "strand"]].assign(
        start=left["end"] + 1,
        end=right["start"] - 1,
        left_exon_start=left["exon_start"],
        left_exon_end=left["start"] - 1,
        right_exon_start=right["end"] + 1,
        right_exon_end=right["exon_end"],
        isoforms_including=upstream["isoforms"],
        isoforms_skipping=cassettes[cassettes["way"] == "skipped"].groupby("event_id")["isoforms"].first(),
    )
    small = (cassettes[[f"{label}_delta_psi" for label in labels]].abs() <= QUIET).all(axis=1)
    quiet = (small & ~cassettes["event_changing"]).groupby(event).all()[exons.index]
    same = [exons[name] for name in PLACE]
    quiet = quiet.groupby(same).transform("any") & ~upstream["event_changing"].groupby(same).transform("any")
    regulated = pd.Series(0, exons.index)
    for label in labels:
        strict = np.array([label in own.split(",") for own in upstream["strictly_changing_in"].fillna("")], bool)
        delta = (upstream[f"{label}_delta_psi"] + downstream[f"{label}_delta_psi"]) / 2
        up, down = ((strict & (sign * delta > 0)).groupby(same).transform("any") for sign in (1, -1))
        exons[f"{label}_delta_psi"] = delta.round(4)
        names = np.select([up & ~down, down & ~up, quiet], ["included", "skipped", "background"], "")
        exons[f"{label}_set"] = pd.Series(names, exons.index).mask(names == "")
        regulated += strict
    # An exon may be a cassette between several pairs of neighbours. The one that changes stands for it.
    exons = exons.loc[regulated.sort_values(ascending=False, kind="stable").index].drop_duplicates(PLACE)
    return exons.sort_values(PLACE).reset_index()


def cassette_records(study: Study, exons: pd.DataFrame, contigs: dict[str, str]) -> list[Cassette]:
    edges = study.reader("edges").table().select(["gene_id", "start", "end", "kind"]).to_pandas()
    edges = edges[(edges["kind"] == "junction") & edges["gene_id"].isin(exons["gene_id"])]
    sites, rows = np.column_stack([edges["start"] - 1, edges["end"]]), edges.groupby("gene_id").indices
    records = []
    for exon in exons.itertuples():
        starts, ends = (
            (exon.left_exon_start, exon.start, exon.right_exon_start),
            (exon.left_exon_end, exon.end, exon.right_exon_end),
        )
        sign = -1 if exon.strand == "-" else 1
        bounds = tuple(sorted(sign * int(at) for at in (*(start - 1 for start in starts), *ends)))
        records.append(Cassette(contigs[exon.contig], exon.strand, bounds, sign * np.unique(sites[rows[exon.gene_id]])))
    return records
