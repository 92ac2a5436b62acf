"""The `concord` step: how far the results of two platforms, or two catalogs, agree."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from lrsplice.draw.options import PLOT_FORMAT, PlotFormat
from lrsplice.draw.style import figure_format, save_figure
from lrsplice.interpret.concord.agreement import class_table, classified, correlation_table, type_table
from lrsplice.interpret.concord.figures import sankey_plot, scatter_plot
from lrsplice.interpret.concord.matching import (
    EventStructure,
    Match,
    event_structures,
    isoform_structure,
    match_structures,
)
from lrsplice.interpret.concord.options import ALPHA
from lrsplice.io.contigs import match_contigs
from lrsplice.io.tables import write_table
from lrsplice.model.platforms import PLATFORMS
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import contents_repr, examples
from lrsplice.runtime.options import checked
from lrsplice.runtime.output import staged_folder, writes
from lrsplice.store.opening import open_result
from lrsplice.store.results import Result

log = logging.getLogger(__name__)

PLACE = ["contig", "start", "end", "strand"]
SHOWN = "event_id gene_id event_type alternative delta_psi z p_value status".split()


class Concordance(NamedTuple):
    """The tables that `concord` writes, each to the file of its name, and what the two results are called."""

    events: pd.DataFrame
    classes: pd.DataFrame
    correlations: pd.DataFrame
    types: pd.DataFrame
    names: tuple[str, str]

    def __repr__(self) -> str:
        return contents_repr(self)


@dataclass
class _Side:
    source: str
    result: Result
    table: pd.DataFrame  # PLACE and SHOWN, indexed by event
    structures: dict[str, EventStructure] | None  # None if the study is not at hand


@checked(ALPHA, PLOT_FORMAT)
@writes("concord", "a b studies")
def concord(
    a: Path | str | Result,
    b: Path | str | Result,
    out: Path | str | None = None,
    *,
    studies: Sequence[Path | str] = (),
    names: Sequence[str] = (),
    alpha: float = ALPHA.default,
    plot_format: PlotFormat = PLOT_FORMAT.default,
) -> Concordance:
    """Match the events of two results of `test`, and measure their agreement. With `out`, also write and plot it.

    Events with p below `alpha` are significant. `studies` are the two results' studies, if they have moved, and
    `names` what to call the results.
    """
    if len(studies) not in (0, 2) or len(names) not in (0, 2):
        raise InputError("Give two studies or none, and two names or none.")
    figure_format(Path(f"plot.{plot_format}"))
    first, second = (_side(given, study) for given, study in zip((a, b), studies or (None, None), strict=True))
    if len({side.result.info["kind"] == "isoform" for side in (first, second) if "kind" in side.result.info}) > 1:
        raise InputError(f"One of {first.source} and {second.source} tests isoforms, and one events. Use one --method.")
    events = classified(_joined(first, second, _matches(first, second), _direction(first, second)), alpha)
    tables = events, class_table(events, alpha), correlation_table(events), type_table(events)
    found = Concordance(*tables, (names[0], names[1]) if names else _names(first, second))
    if out is not None:
        files = {f"{name}.tsv": table for name, table in zip(found._fields, tables, strict=False)}
        with staged_folder(Path(out)) as folder:
            for name, table in files.items():
                write_table(table, folder / name)
            save_figure(scatter_plot(events, found.correlations, found.names), folder / f"scatter.{plot_format}")
            save_figure(sankey_plot(found.classes, found.types, found.names), folder / f"sankey.{plot_format}")
    return found


def _side(given: Path | str | Result, study: Path | str | None) -> _Side:
    result = open_result(given, study)
    source, table = str(result.path or f"the {result.info.get('platform', '')} result"), result.table
    if table["p_value"].isna().all() or table["delta_psi"].isna().all():
        raise InputError(f"{source} has no p-values, or no ΔPSI. Test with --method paths, isoform, dsr or het.")
    if "contrast" in table and table["contrast"].nunique() > 1:
        raise InputError(f"{source} compares more than two groups. Test one pair, with --groups.")
    if len(repeated := table["event_id"][table["event_id"].duplicated()]):
        raise InputError(f"{source} lists {repeated.iloc[0]} twice. Give the table as lrsplice test wrote it.")
    z = -np.sign(table["delta_psi"]) * ndtri(table["p_value"].clip(1e-300) / 2)
    table = table.assign(z=table["z"].fillna(z) if "z" in table else z, alternative=table.get("alternative", ""))
    table = table.set_index("event_id", drop=False).rename_axis(None)[PLACE + SHOWN]
    return _Side(source, result, table, _structures(result, source) if result.has_study else None)


def _structures(result: Result, source: str) -> dict[str, EventStructure]:
    study = result.study
    kind = result.info.get("kind")
    structures: dict[str, EventStructure] = {}
    block = study.whole(kind)
    if kind in ("isoform", None):
        structures |= {t.id: isoform_structure(t) for graph in block.graphs() for t in graph.isoforms}
    if kind != "isoform":
        events = defaultdict(list)
        for event in block.event_records():
            events[event.gene_id].append(event)
        for graph in block.graphs():
            structures |= event_structures(graph, events[graph.gene_id])
    wanted = result.table["event_id"].tolist()
    if foreign := [name for name in wanted if name not in structures]:
        raise InputError(
            f"{source} was not made from {study.path}, which lacks {examples(foreign)}. Name its study with --studies."
        )
    return {name: structures[name] for name in wanted}


def _matches(first: _Side, second: _Side) -> dict[str, Match]:
    contigs = match_contigs(
        second.table["contig"].unique(), first.table["contig"].unique(), second.source, first.source
    )
    if first.structures is not None and second.structures is not None:
        renamed = {name: s._replace(contig=contigs.get(s.contig, s.contig)) for name, s in second.structures.items()}
        matches, remedy = (
            match_structures(first.structures, renamed),
            "Give results of one method, on one genome build.",
        )
    else:
        remedy = "Name the studies with --studies, to match events by their paths."
        lost = first.source if first.structures is None else second.source
        log.warning("The study of %s was not found, so only events of one name and place are matched. %s", lost, remedy)
        same = first.table.merge(second.table, on=["event_id", *PLACE])["event_id"]
        matches = {name: Match(name, {}, "identical") for name in same}
    if not matches:
        raise InputError(f"{first.source} and {second.source} have no event in common. {remedy}")
    return matches


def _direction(first: _Side, second: _Side) -> int:
    """-1 if the second result compares the same groups the other way round."""
    ours, theirs = (str(side.result.info.get("contrast") or "") for side in (first, second))
    if ours.casefold() == theirs.casefold():
        return 1
    if ours.casefold().split(" - ") == theirs.casefold().split(" - ")[::-1]:
        log.info("%s gives %s. Its signs are turned to %s.", second.source, theirs, ours)
        return -1
    said = (f"'{contrast}'" if contrast else "an unknown contrast" for contrast in (ours, theirs))
    log.warning("Taking %s and %s to be the same comparison, in the same direction.", *said)
    return 1


def _joined(first: _Side, second: _Side, matches: dict[str, Match], direction: int) -> pd.DataFrame:
    """A row per event that either side tested. The second side's numbers are for the first's leading alternative."""
    theirs = second.table.copy()
    leads, wanted = theirs["alternative"].to_dict(), {}
    for name, lead in first.table["alternative"].items():
        if (match := matches.get(name)) and pd.notna(lead) and pd.notna(leads[match.partner]):
            own = match.names.get(lead, lead)
            if own != leads[match.partner]:
                wanted[match.partner] = own
    _lead_with(theirs, pd.Series(wanted, dtype=str), second)
    theirs[["delta_psi", "z"]] *= direction
    link = pd.DataFrame([(m.partner, m.how) for m in matches.values()], list(matches), ["event_id_b", "match"])
    events = first.table.add_suffix("_a").join(link).merge(theirs.add_suffix("_b"), "outer", "event_id_b")
    events = events.dropna(subset=["p_value_a", "p_value_b"], how="all")
    place = {column: events[f"{column}_a"].fillna(events[f"{column}_b"]) for column in PLACE}
    events = events.assign(**place, best=events[["p_value_a", "p_value_b"]].min(axis=1))
    events = events.sort_values(["best", "event_id_a", "event_id_b"], ignore_index=True)
    return events[[*PLACE, "match", *(f"{column}_{side}" for column in SHOWN for side in "ab")]].copy()


def _lead_with(table: pd.DataFrame, wanted: pd.Series, side: _Side) -> None:
    """Give these events the change of another of their alternatives."""
    delta = pd.Series(np.nan, wanted.index)
    if side.structures:
        mirrored = [len(side.structures[name].names) == 2 for name in wanted.index]
        delta = (-table["delta_psi"][wanted.index]).where(mirrored)
    z = (-table["z"][wanted.index]).where(delta.notna())
    if (alternatives := side.result.part("alternatives")) is not None:
        listed = alternatives.set_index(["event_id", "alternative"])
        own = listed.reindex(pd.MultiIndex.from_arrays([wanted.index, wanted])).set_axis(wanted.index)
        delta, z = delta.fillna(own["delta_psi"]), z.fillna(own.get("z", np.nan))
    table.loc[wanted.index, "z"] = z.fillna(np.sign(delta) * table["z"][wanted.index].abs())
    table.loc[wanted.index, "delta_psi"], table.loc[wanted.index, "alternative"] = delta, wanted


def _names(first: _Side, second: _Side) -> tuple[str, str]:
    """By platform or, if that is the same, by file."""
    platforms = (side.result.info.get("platform") for side in (first, second))
    a, b = (platform and PLATFORMS[platform].words for platform in platforms)
    if not a or not b or a == b:
        a, b = (side.result.name if side.result.path else side.source for side in (first, second))
    return (a, b) if a != b else ("A", "B")
