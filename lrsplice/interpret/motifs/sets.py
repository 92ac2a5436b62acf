"""The events of one type, sorted into those that are more included, more skipped and unchanged."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from lrsplice.interpret.network.gene_sets import read_gene_list
from lrsplice.io.tables import column_key, read_rows
from lrsplice.model.gene_names import name_key
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples

log = logging.getLogger(__name__)

PLACE = ["contig", "start", "end", "strand"]
REGULATED = ("included", "skipped")
INCLUDING_WAYS = ("included", "long", "retained")
SHARED = "shared"  # the name of the comparison that stands for several
QUIET = 0.05  # a background event changes by no more than this


def event_sets(rows: pd.DataFrame, kind: str, labels: Sequence[str]) -> pd.DataFrame:
    """From one type's table of `modules`: a row per segment, with its set in each comparison, or NA."""
    including, event = rows[rows["way"].isin(INCLUDING_WAYS)], rows["event_id"]
    first = including.drop_duplicates("event_id").set_index("event_id")
    skipping = rows[~rows["way"].isin(INCLUDING_WAYS)].drop_duplicates("event_id").set_index("event_id")
    last = including.drop_duplicates("event_id", keep="last").set_index("event_id")
    events = first[["gene_id", "gene_name", "contig", "strand"]].assign(
        **_places(kind, first, last, skipping),
        isoforms_including=first["isoforms"],
        isoforms_skipping=skipping["isoforms"],
    )
    small = (rows[[f"{label}_delta_psi" for label in labels]].abs() <= QUIET).all(axis=1)
    quiet = (small & ~rows["event_changing"]).groupby(event).all()[events.index]
    same = [events[name] for name in PLACE]
    quiet = quiet.groupby(same).transform("any") & ~first["event_changing"].groupby(same).transform("any")
    regulated = pd.Series(0, events.index)
    for label in labels:
        strict = np.array([label in own.split(",") for own in first["strictly_changing_in"].fillna("")], bool)
        delta = (first[f"{label}_delta_psi"] + last[f"{label}_delta_psi"]) / 2
        up, down = ((strict & (sign * delta > 0)).groupby(same).transform("any") for sign in (1, -1))
        events[f"{label}_delta_psi"] = delta.round(4)
        events[f"{label}_set"] = _set_names(up & ~down, down & ~up, quiet)
        regulated += strict
    # A segment may lie between several pairs of neighbours. The event that changes stands for it.
    events = events.loc[regulated.sort_values(ascending=False, kind="stable").index].drop_duplicates(PLACE)
    return events.sort_values(PLACE).reset_index()


def shared_sets(events: pd.DataFrame, labels: Sequence[str], fewest: int) -> pd.Series:
    """An event is regulated if it moves one way in `fewest` comparisons, and the other way in none."""
    sets = events[[f"{label}_set" for label in labels]]
    up, down, quiet = ((sets == name).sum(axis=1) for name in (*REGULATED, "background"))
    return _set_names((up >= fewest) & (down == 0), (down >= fewest) & (up == 0), quiet == len(labels))


def read_subset(path: Path) -> list[str]:
    """The column event_id of a table, or else a list of events or genes."""
    rows = [cells for _, cells in read_rows(path, ["event_id"])[1]]
    for number, cells in enumerate(rows):
        if "event_id" in (titles := [column_key(cell) for cell in cells]):
            column = titles.index("event_id")
            return [own[column] for own in rows[number + 1 :] if len(own) > column and own[column]]
    return list(read_gene_list(path))


def in_subset(events: pd.DataFrame, names: Sequence[str], source: Path) -> pd.Series:
    """Which events are named, by their own identifier or by their gene."""
    keys = events[["event_id", "gene_id", "gene_name"]].fillna("").astype(str).map(name_key)
    chosen, known = keys.isin(set(map(name_key, names))).any(axis=1), set(keys.to_numpy().ravel())
    if len(events) and not chosen.any():
        raise InputError(
            f"{source} names no event of this type: it has {examples(names) or 'no names'}. "
            f"List genes, or events as exons.tsv names them, such as {events['event_id'].iloc[0]}."
        )
    if unknown := [name for name in names if name_key(name) not in known]:
        log.warning("%s: %d of its names have no event of this type: %s.", source, len(unknown), examples(unknown))
    return chosen


def _set_names(included: pd.Series, skipped: pd.Series, quiet: pd.Series) -> pd.Series:
    names = np.select([included, skipped, quiet], [*REGULATED, "background"], "")
    return pd.Series(names, included.index).mask(names == "")


def _places(kind: str, first: pd.DataFrame, last: pd.DataFrame, skipping: pd.DataFrame) -> dict[str, pd.Series]:
    """The segment and the exons to its left and right, from the first and last edge that include it."""
    outer, start, end = (skipping["start"], skipping["end"]), skipping["start"], skipping["end"]
    if kind == "cassette":
        outer = np.minimum(first["start"], last["start"]), np.maximum(first["end"], last["end"])
        start, end = np.minimum(first["end"], last["end"]) + 1, np.maximum(first["start"], last["start"]) - 1
    elif kind != "alternative_intron":
        on_left = first["start"] > start
        start, end = start.where(on_left, first["end"] + 1), end.mask(on_left, first["start"] - 1)
    return {
        "start": start,
        "end": end,
        "left_exon_start": np.minimum(skipping["exon_start"], skipping["other_exon_start"]),
        "left_exon_end": outer[0] - 1,
        "right_exon_start": outer[1] + 1,
        "right_exon_end": np.maximum(skipping["exon_end"], skipping["other_exon_end"]),
    }
