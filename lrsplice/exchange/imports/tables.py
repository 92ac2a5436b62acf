"""From another tool's record to our tables."""

from itertools import combinations

import numpy as np
import pandas as pd

from lrsplice.differential.attribution import attribute, changes_from_events
from lrsplice.differential.job import Findings
from lrsplice.differential.tables import best_first
from lrsplice.exchange.imports.record import EventPath, ImportedResult
from lrsplice.exchange.imports.samples import Samples
from lrsplice.model.coordinates import one_based, span_text
from lrsplice.model.runs import run_numbers
from lrsplice.store.results import COLUMNS, Result

LEAST_MEAN = 0.1  # reads; keeps a fold change finite


def result_tables(
    found: ImportedResult,
    samples: Samples,
    containing: list[list[str]] | None,
    fdr: float,
    min_delta: float,
    min_reads: int,
) -> Result:
    levels = [samples.reference, *(level for level in samples.levels if level != samples.reference)]
    means, counted = found.means[:, [samples.levels.index(level) for level in levels]], found.kind == "intron"
    first, second = np.array(list(combinations(range(len(levels)), 2))).T
    contrasts = np.array([f"{levels[j]} - {levels[i]}" for i, j in zip(first, second, strict=True)], object)
    scaled = np.log2(np.maximum(means, LEAST_MEAN)) if counted else means
    effects = scaled[:, second] - scaled[:, first]
    if found.effects is not None:
        effects = found.effects[:, None] * (1 if levels == samples.levels else -1)

    sizes = np.array([len(own) for own in found.alternatives])
    events, offsets = found.events[sizes > 0], np.concatenate([[0], sizes[sizes > 0].cumsum()])
    rows = _alternatives(found, events.iloc[run_numbers(offsets)], containing)
    priority = found.details.get("probability_changing")
    priority = None if priority is None else priority[:, None] + 1e-3 * np.abs(effects)
    p, status = events["p_value"].to_numpy(), events["status"].to_numpy()
    row, effect = Findings(events, rows, offsets, p, status, means, effects, priority=priority).leaders()
    own = {
        "log2_fold_change" if counted else "delta_psi": effects[np.arange(len(rows)), effect.repeat(np.diff(offsets))]
    }
    own |= {f"{'mean' if counted else 'psi'}_{level}": means[:, i] for i, level in enumerate(levels)} | found.details
    alternatives = rows.assign(**own)

    leading = {name: values[row] for name, values in own.items()}
    leading |= {"start": np.minimum.reduceat(rows["start"].to_numpy(), offsets[:-1])}
    leading |= {"end": np.maximum.reduceat(rows["end"].to_numpy(), offsets[:-1])}
    if counted:
        leading["event_id"] = alternatives["event_id"] = alternatives["alternative"] = _intron_names(rows)
    else:
        leading["alternative"] = rows["alternative"].to_numpy()[row]
    if len(contrasts) > 1:
        leading["contrast"] = contrasts[effect]
    if containing is not None:
        leading |= _isoforms(containing, effects, effect, offsets)
    table = pd.concat([events.assign(**leading), found.events[sizes == 0]])
    table = table.reindex(columns=[*COLUMNS, *(name for name in table if name not in COLUMNS)])
    if "changing" not in found.events:
        table["changing"] = (table["q_value"] < fdr) & (counted | (table["delta_psi"].abs().round(9) >= min_delta))
    table = table.astype({"start": "Int64", "end": "Int64", "isoforms_up": object, "isoforms_down": object})

    result = Result(best_first(table), {"levels": levels, "contrast": "; ".join(contrasts)}, alternatives)
    thin = False if found.depth is None else found.depth < min_reads
    for part, values in ("samples", found.values), ("adjusted", found.adjusted):
        if values is not None:
            shown = pd.DataFrame(np.where(thin, np.nan, values)[:, samples.columns], columns=samples.sheet.index)
            setattr(result, part, pd.concat([alternatives[["event_id", "alternative"]], shown], axis=1))
    return result


def _alternatives(found: ImportedResult, owners: pd.DataFrame, containing: list[list[str]] | None) -> pd.DataFrame:
    listed = [alternative for own in found.alternatives for alternative in own]
    start, end = np.array([alternative.span for alternative in listed]).T
    table = owners[["gene_id", "event_id"]].reset_index(drop=True)
    return table.assign(
        alternative=[_name(alternative) for alternative in listed],
        contig=owners["contig"].to_numpy(),
        start=one_based(start),
        end=end,
        strand=owners["strand"].to_numpy(),
        isoforms=[",".join(own) or None for own in containing] if containing else None,
        junctions=[
            ",".join(span_text(*junction) for junction in alternative.junctions) or None for alternative in listed
        ],
    )


def _name(alternative: EventPath) -> str:
    return alternative.name or f"{'J' if alternative.junctions else 'IR'}:{span_text(*alternative.span)}"


def _intron_names(rows: pd.DataFrame) -> np.ndarray:
    return (rows["contig"] + ":" + rows["junctions"] + ":" + rows["strand"]).to_numpy()


def _isoforms(containing: list[list[str]], effects: np.ndarray, effect: np.ndarray, offsets: np.ndarray) -> dict:
    """No isoform was measured, so each one's change is that of the alternatives that it holds."""
    names = sorted({name for own in containing for name in own})
    changes = [
        dict(zip(names, own, strict=True)) for own in np.nan_to_num(changes_from_events(containing, effects, names)).T
    ]
    events = zip(effect, offsets, offsets[1:], strict=False)
    up, down, note = zip(
        *(attribute(containing[a:b], effects[a:b, i].tolist(), changes[i], measured=False) for i, a, b in events),
        strict=True,
    )
    return {"isoforms_up": up, "isoforms_down": down, "note": note}
