"""From any method's findings to the result tables."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd

from lrsplice.differential.attribution import Attribution, attribute, attribute_isoform, changes_from_events
from lrsplice.differential.job import DECIMALS, Findings, Job
from lrsplice.differential.overlaps import isoform_levels
from lrsplice.model.runs import run_numbers
from lrsplice.model.transcript import ASSEMBLED
from lrsplice.stats.multiple import q_values
from lrsplice.stats.usage import share_changes
from lrsplice.store.results import COLUMNS, Result
from lrsplice.store.study import Block

PLACE = ["contig", "start", "end", "strand"]


def event_table(job: Job, findings: Findings) -> pd.DataFrame:
    """The events in the study's order, with their calls but no isoforms yet."""
    design, method, events = job.design, job.settings.method, findings.events
    row, effect = findings.leaders()
    size = findings.effects[row, effect]
    q, gene_q = q_values(findings.p, pd.factorize(events["gene_id"])[0], findings.gene_p)
    table = events[["gene_id", "event_id", "event_type", *PLACE]].assign(
        delta_psi=np.nan,
        p_value=findings.p,
        q_value=q,
        changing=method.calls(job.settings, findings, size, q),
        isoforms_up=None,
        isoforms_down=None,
        status=findings.status,
    )
    own = {"gene_name": job.study.genes["gene_name"].replace("", None).reindex(events["gene_id"]).to_numpy()}
    if "fdr" in method.options:
        own["gene_q_value"] = gene_q
    table = table.assign(**own, **{method.effect: size})
    own = {}
    if len(design.effects) > 1:
        own["contrast"] = np.where(np.isnan(size), None, np.array(design.effect_names, object)[effect])
    if findings.alternatives is not events:
        own["alternative"] = np.where(np.isnan(size), None, findings.alternatives["alternative"].to_numpy()[row])
    own |= _level_columns(job, findings.means[row])
    own |= {name: values[row, effect] for name, values in findings.details.items() if name not in COLUMNS}
    return pd.concat([table, pd.DataFrame(own | findings.columns)], axis=1)


def best_first(table: pd.DataFrame) -> pd.DataFrame:
    # Rounded, so that the last digits do not decide between events that are equally sure.
    if "least_change" in table:
        first = -table["least_change"]
    elif "probability_changing" in table:
        first = -table["probability_changing"].round(9)
    else:
        first = np.log(table["p_value"] + 1e-320).round(9)
    order = np.lexsort((-table["delta_psi"].abs().round(9), first))
    return table.iloc[order].reset_index(drop=True)


def full_result(job: Job, findings: Findings) -> tuple[Result, pd.DataFrame]:
    """The tables but for the switches, and each isoform's change in each effect."""
    table, effect = event_table(job, findings), findings.leaders()[1]
    containing: list[list[str]] = [
        names.split(",") if names else [] for names in findings.alternatives["isoforms"].tolist()
    ]
    changes = _isoform_changes(job, findings, containing)
    if len(changes):
        named = pd.DataFrame(_attributions(job, findings, containing, effect, changes))
        table = table.assign(isoforms_up=named["up"], isoforms_down=named["down"], note=_notes(job, named))
    table = table.assign(**_limits(findings, *findings.leaders()))
    result = Result(best_first(table), {}, _alternative_table(job, findings, effect), _pair_table(job, findings))
    result.posteriors = findings.posteriors
    if findings.adjusted is not None:
        kept = np.isfinite(findings.effects).any(axis=1)
        values = pd.DataFrame(findings.adjusted[kept], columns=job.design.samples)
        names = findings.alternatives.loc[kept, ["event_id", "alternative"]].reset_index(drop=True)
        result.adjusted = pd.concat([names, values], axis=1)
    return result, changes


def _limits(findings: Findings, *at: np.ndarray) -> dict[str, np.ndarray]:
    """The confidence limits of these alternatives and effects, if the method has any."""
    if findings.interval is None:
        return {}
    limits = findings.interval[at].reshape(-1, 2)
    return {"delta_psi_low": limits[:, 0], "delta_psi_high": limits[:, 1]}


def _notes(job: Job, named: pd.DataFrame) -> pd.Series:
    """The attributions' notes, which also say where the likeliest isoform is one that only short reads imply."""
    isoforms, notes = job.whole.isoforms, named["note"]
    assembled = isoforms["transcript_id"][isoforms["category"] == ASSEMBLED]
    for side, verb in (("up", "rising"), ("down", "falling")) if len(assembled) else ():
        rows = named[side].fillna("").str.partition(",")[0].isin(assembled)
        text = f"the {verb} isoform is assembled from short reads"
        notes = notes.mask(rows, (notes.fillna("") + "; " + text).str.removeprefix("; "))
    return notes


def _level_columns(job: Job, means: np.ndarray) -> dict[str, np.ndarray]:
    levels, prefix = job.design.levels, job.settings.method.level
    return {f"{prefix}_{levels[i]}": means[:, i] for i in ((0, -1) if job.design.numeric else range(len(levels)))}


def _alternative_table(job: Job, findings: Findings, effect: np.ndarray) -> pd.DataFrame:
    at = np.arange(len(findings.effects)), effect[run_numbers(findings.offsets)]
    names = findings.alternatives[["gene_id", "event_id", "alternative", *PLACE, "isoforms"]]
    own = {job.settings.method.effect: findings.effects[at]} | _level_columns(job, findings.means)
    own |= {name: values[at] for name, values in findings.details.items()} | _limits(findings, *at)
    return pd.concat([names.replace({"isoforms": {"": None}}), pd.DataFrame(own)], axis=1)


def _pair_table(job: Job, findings: Findings) -> pd.DataFrame | None:
    """Every effect of each event's leading alternative."""
    design, rows = job.design, findings.leaders()[0]
    if len(design.effects) == 1:
        return None
    table = findings.alternatives.loc[rows.repeat(len(design.effects)), ["gene_id", "event_id", "alternative"]]
    own = {"contrast": np.tile(design.effect_names, len(rows))}
    if design.pairs:
        own["first"], own["second"] = np.tile(np.array(design.levels)[design.pairs], (len(rows), 1)).T
    own[job.settings.method.effect] = findings.effects[rows].ravel()
    own |= {name: values[rows].ravel() for name, values in findings.details.items()} | _limits(findings, rows)
    return table.reset_index(drop=True).assign(**own)


def _isoform_changes(job: Job, findings: Findings, containing: list[list[str]]) -> pd.DataFrame:
    names = job.whole.isoforms["transcript_id"].tolist()
    if job.kind == "isoform":
        changes = findings.effects
    elif names and job.kind == "intron":
        changes = job.gather(isoform_levels, "Naming isoforms")[0] @ job.design.effects.T
    elif names and job.study.has("isoform_depth", job.platform):
        (changes,) = job.gather(_share_changes, "Naming isoforms")
    else:
        changes = changes_from_events(containing, findings.effects, names)
    return pd.DataFrame(changes.round(DECIMALS) + 0, names, job.design.effect_names)


def isoform_shares(job: Job, findings: Findings) -> pd.DataFrame:
    """Isoforms × levels: their shares of the gene, with the covariates averaged out. NaN if they are not measured."""
    names, levels = job.whole.isoforms["transcript_id"].tolist(), job.design.levels
    if job.kind == "isoform":
        return pd.DataFrame(findings.means, names, levels)
    if not job.study.has("isoform_depth", job.platform):
        return pd.DataFrame(np.nan, names, levels)
    each_level = replace(job, design=replace(job.design, effects=np.eye(len(levels))))
    return pd.DataFrame(each_level.gather(_share_changes, "Naming isoforms")[0].clip(0, 1), names, levels)


def _share_changes(job: Job, block: Block) -> tuple[np.ndarray]:
    shares, depth = job.matrix(block, "isoform_share"), job.matrix(block, "isoform_depth")
    return (share_changes(shares, depth, job.design),)


def _attributions(
    job: Job, findings: Findings, containing: list[list[str]], effects: np.ndarray, changes: pd.DataFrame
) -> list[Attribution]:
    by_effect = [cells.fillna(0).to_dict() for _, cells in changes.items()]
    deltas, offsets = findings.effects.T.tolist(), findings.offsets.tolist()
    if job.kind != "isoform":
        events = zip(effects.tolist(), offsets, offsets[1:], strict=False)
        measured = job.kind == "intron" or job.study.has("isoform_depth", job.platform)
        return [attribute(containing[a:b], deltas[i][a:b], by_effect[i], measured) for i, a, b in events]
    genes, rows = defaultdict(list), list(zip(changes.index, findings.events["gene_id"], effects.tolist(), strict=True))
    for name, gene, _ in rows:
        genes[gene].append(name)
    return [
        attribute_isoform(name, by_effect[effect][name], genes[gene], by_effect[effect])
        if by_effect[effect][name]
        else Attribution(None, None, None)
        for name, gene, effect in rows
    ]
