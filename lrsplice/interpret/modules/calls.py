"""Calling junctions, events and modules changing or non-changing, over all comparisons."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lrsplice.interpret.modules.survey import ModuleSettings, Survey
from lrsplice.interpret.modules.usage import Grouping
from lrsplice.stats.equivalence import ShareFit, judge_shares
from lrsplice.stats.multiple import benjamini_hochberg

ALPHA, CONFIDENCE = 0.05, 0.95


def junction_table(surveys: Sequence[Survey], groupings: Sequence[Grouping], settings: ModuleSettings) -> pd.DataFrame:
    table = joined([survey.junctions for survey in surveys]).astype({"event_size": "Int64"})
    numbers: dict[str, np.ndarray] = {}
    deltas, changing, steady = {}, {}, {}
    for i, grouping in enumerate(groupings):
        means = np.concatenate([survey.means[i] for survey in surveys])
        numbers |= {grouping.column("psi", level): means[:, level].round(4) for level in grouping.shown_levels}
        if not grouping.design:
            continue
        fit = ShareFit(*map(np.concatenate, zip(*(survey.fits[i] for survey in surveys), strict=True)))
        named, cleared = np.concatenate([survey.called[i] for survey in surveys]).T
        p, within = judge_shares(fit, settings.steady_delta)
        for j, label in enumerate(grouping.labels):
            delta = deltas[label] = fit.estimate[:, j]
            # A result's row may reach many junctions, so each must also show the change in its own reads.
            own = benjamini_hochberg(np.where(named, p[:, j], np.nan)) < ALPHA
            changing[label] = own & (np.abs(delta) >= settings.min_delta)
            sure = (within[:, j] >= CONFIDENCE) | (cleared & (np.abs(delta) <= settings.steady_delta))
            steady[label] = sure & ~changing[label]
            calls = np.select([changing[label], steady[label]], ["changing", "non_changing"], "uncertain")
            numbers |= {f"{label}_delta_psi": delta.round(4), f"{label}_call": pd.Series(calls).mask(np.isnan(delta))}
    if deltas:
        table = table.assign(**_event_calls(table, settings, *map(pd.DataFrame, (deltas, changing, steady))))
    return pd.concat([table, pd.DataFrame(numbers)], axis=1)


def summary_table(surveys: Sequence[Survey], junctions: pd.DataFrame, labels: Sequence[str]) -> pd.DataFrame:
    table = joined([survey.modules for survey in surveys])
    if not labels:
        return table
    module = junctions["module_id"]
    changing = pd.DataFrame({label: junctions[f"{label}_call"] == "changing" for label in labels})
    changing = changing.groupby(module).any()
    calls = {
        "changing": junctions["event_changing"].groupby(module).any(),
        "non_changing": junctions["event_non_changing"].groupby(module).all(),
        "changing_in": _listed(changing),
        "largest_delta_psi": _largest_change(junctions, labels).groupby(module).max(),
    }
    at = table.columns.get_loc("combination") + 1
    called = pd.DataFrame(calls).loc[table["module_id"]].reset_index(drop=True)
    return pd.concat([table.iloc[:, :at], called, table.iloc[:, at:]], axis=1)


def heatmap_table(junctions: pd.DataFrame, summary: pd.DataFrame, labels: Sequence[str]) -> pd.DataFrame:
    """One junction per module: the changing one that changes most or, with no comparison, the shortest."""
    rank = junctions["start"] - junctions["end"]
    if labels:
        rank = _largest_change(junctions, labels).fillna(-1) + 2 * junctions["junction_changing"]
    best = rank.astype(float).groupby(junctions["module_id"], sort=False).idxmax()
    table = junctions.loc[best].reset_index(drop=True)
    table.insert(5, "combination", table["module_id"].map(summary.set_index("module_id")["combination"]))
    return table


def joined(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)


def _event_calls(
    table: pd.DataFrame, settings: ModuleSettings, deltas: pd.DataFrame, changing: pd.DataFrame, steady: pd.DataFrame
) -> dict[str, pd.Series]:
    event = table["event_id"]
    moved = changing.groupby(event).transform("any")
    # With the other paths' signs turned round, all rows of a clean switch agree.
    aligned = deltas.mul(np.where(table["way"] == table["way"].groupby(event).transform("first"), 1, -1), axis=0)
    rising, falling = ((sign * aligned >= settings.strict_delta).groupby(event).transform("all") for sign in (1, -1))
    agreeing = np.maximum(*((changing & (sign * deltas > 0)).sum(axis=1) for sign in (1, -1)))
    confirmed = agreeing >= settings.min_comparisons
    return {
        "junction_changing": confirmed,
        "event_changing": confirmed.groupby(event).transform("any"),
        "event_non_changing": steady.all(axis=1).groupby(event).transform("all"),
        "changing_in": _listed(moved),
        "strictly_changing_in": _listed(moved & (rising | falling)),
    }


def _largest_change(junctions: pd.DataFrame, labels: Sequence[str]) -> pd.Series:
    return junctions[[f"{label}_delta_psi" for label in labels]].abs().max(axis=1)


def _listed(flags: pd.DataFrame) -> pd.Series:
    names = flags.columns.to_numpy()
    return pd.Series([",".join(names[row]) or None for row in flags.to_numpy(bool)], flags.index, dtype="str")
