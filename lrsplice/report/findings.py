"""What the report leads with: each changing gene once, as a sentence, whichever comparisons found it."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

from lrsplice.differential.sentences import sentence
from lrsplice.draw.report import Finding, Part, Report
from lrsplice.draw.words import signed, spoken, spoken_alternative, spoken_list, with_minus
from lrsplice.io.genome import Genome
from lrsplice.model.platforms import PLATFORMS
from lrsplice.plots.source import Source, gene_labels
from lrsplice.report import pictures
from lrsplice.runtime.messages import counted, examples
from lrsplice.store.results import judged

MOST_TOLD = 5
LEAST_MOVE = 0.02  # an isoform whose share moves less than this does not explain a change in its junctions
_SUBJECTS = {"isoform": "isoforms", "end": "TSSs and poly(A) sites", "tail": "poly(A) tails", "intron": "introns"}


class Call(NamedTuple):
    """A gene's best row in one result, and its row of that result's switch table, if it has one."""

    source: Source
    row: dict[str, Any]
    switch: dict[str, Any]


def subject(source: Source) -> str:
    """What a result tested, as in "isoforms in short reads"."""
    platform = PLATFORMS.get(source.info.get("platform", ""))
    return _SUBJECTS.get(source.kind, "splicing events") + (f" in {platform.words}" if platform else "")


def lists_only_hits(source: Source) -> bool:
    """A search for outliers keeps no rows for the ordinary samples, so its table does not say how much was tested."""
    return source.info.get("method") == "outlier"


def add_findings(report: Report, sources: Mapping[str, Source], genome: Genome | None, drawn: bool) -> None:
    """The first result's genes come first. Their isoforms are `drawn` if there is a study to draw them from."""
    best = {name: _best_rows(source.table) for name, source in sources.items()}
    genes = list(dict.fromkeys(gene for rows in best.values() for gene in rows.index))
    report.headline = _headline(sources, genes)
    parts: list[Part] = []
    for number, gene in enumerate(genes[:MOST_TOLD], 1):
        calls = [_call(sources[name], rows, gene) for name, rows in best.items() if gene in rows.index]
        words, link = " ".join(_sentences(calls)), "comparisons"
        switching = next((call for call in calls if call.switch), None)
        if drawn and switching and (picture := pictures.switch(switching.source, gene, genome, number, words)):
            parts.append(picture)
            link = picture.anchor
        report.top.append(Finding(words, _evidence(calls), link))
    if parts:
        report.sections["Switches"] = parts


def _best_rows(table: pd.DataFrame) -> pd.DataFrame:
    """By gene. A row without a gene stands for itself."""
    changing = table[table["changing"]]
    rows = changing.set_axis(changing["gene_id"].fillna(changing["event_id"]).to_numpy())
    return rows[~rows.index.duplicated()]


def _call(source: Source, rows: pd.DataFrame, gene: str) -> Call:
    row = rows.loc[gene].dropna().to_dict() | {"label": gene_labels(rows.loc[[gene]]).iloc[0]}
    switches = source.part("switches")
    own = [] if switches is None else switches[switches["gene_id"] == gene]
    return Call(source, row, pd.DataFrame(own).iloc[0].dropna().to_dict() if len(own) else {})


def _headline(sources: Mapping[str, Source], genes: list[str]) -> str:
    contrasts = dict.fromkeys(source.contrast for source in sources.values() if source.contrast)
    compared = f" ({examples(contrasts)})" if contrasts else ""
    if not any(lists_only_hits(source) or judged(source.table).any() for source in sources.values()):
        return f"Nothing could be tested{compared}."
    if not genes:
        return f"No change was found{compared}."
    # Without a catalog, a bunch stands in for a gene.
    named = {gene for source in sources.values() for gene in source.table["gene_id"].dropna().unique()}
    noun = "gene" if all(gene in named and not gene.startswith("bunch_") for gene in genes) else "place"
    found = f"Changes were found in {counted(len(genes), noun)}{compared}"
    found += ", by at least one of the tests" * (len(sources) > 1)
    return f"{found}. The first {MOST_TOLD} follow." if len(genes) > MOST_TOLD else f"{found}."


def _sentences(calls: list[Call]) -> Iterator[str]:
    """The switch, and where that names no pair of isoforms, also the junction that changes."""
    first = calls[0]
    moves = [abs(first.switch[key]) for key in ("delta_down", "delta_up") if key in first.switch]
    of_events = [call for call in calls if call.source.kind != "isoform"]
    if not moves or (first.source.kind != "isoform" and min(moves) < LEAST_MOVE):
        label, contig = first.row["label"], first.row.get("contig")
        where = f"On {contig}" if str(label).startswith(f"{contig}:") else f"In {label}"
        yield f"{where}, {_change(first)}."
        return
    yield first.switch.get("sentence") or _plain_switch(first.switch)
    if len(moves) < 2 and of_events:
        change = _change(of_events[0])
        yield f"{change[0].upper()}{change[1:]}."


def _plain_switch(switch: dict[str, Any]) -> str:
    """Results of the first release have no sentences."""
    row = switch | {f"name_{side}": switch.get(f"isoform_{side}") for side in ("down", "up")}
    if "event_types" in row:
        row["note"] = f"they differ by: {spoken_list(switch['event_types'])}"
    return sentence(row, None, None)


def _change(call: Call) -> str:
    source, row = call.source, call.row
    if source.kind in ("isoform", "tail"):
        what = "the poly(A) tail length of " * (source.kind == "tail") + row["event_id"]
    elif source.kind == "intron":
        what = "the read count of an intron"
    elif row.get("alternative", "").startswith("path"):
        what = f"the use of path {row['alternative'].removeprefix('path')} of an event ({spoken(row['event_type'])})"
    elif "alternative" in row:
        what = f"the use of {spoken_alternative(row['alternative'])}"
    else:
        what = f"the use of this {spoken(row.get('event_type', source.noun))}"
    if (effect := row.get(source.effect)) is None:
        return f"{what} changes"
    verb = "rises" if effect > 0 else "falls"
    contrast = row.get("contrast", source.info.get("contrast") or "")
    weights = source.info.get("effects", {}).get(contrast, {})
    levels = sorted((level for level in weights if weights[level]), key=weights.get)
    shares = [row[f"psi_{level}"] for level in levels if f"psi_{level}" in row]
    if source.effect == "delta_psi" and len(shares) == len(levels) == 2 and effect * (shares[1] - shares[0]) > 0:
        at = "in" if source.info.get("groups") else f"at {source.info.get('compare')}"  # a number has no groups
        return f"{what} {verb} from {shares[0]:.0%} {at} {levels[0]} to {shares[1]:.0%} {at} {levels[1]}"
    where = f"in {row['sample']}" if "sample" in row else with_minus(contrast)
    size = f"{'ΔPSI' if source.effect == 'delta_psi' else 'log₂ fold change'} {signed(effect)}"
    return f"{what} {verb} ({', '.join(filter(None, [size, where]))})"


def _evidence(calls: list[Call]) -> str:
    row, tests = calls[0].row, []
    for call in calls:
        if "q_value" in call.row:
            strength = f" (q = {call.row['q_value']:.2g})"
        else:
            chance = call.row.get("probability_changing")
            strength = "" if chance is None else f" (probability {chance:.2f})"
        tests.append(subject(call.source) + strength)
    place = f"{row['contig']}:{row['start']:,.0f}–{row['end']:,.0f}. " if {"contig", "start"} <= row.keys() else ""
    caveat = " The call depends on the correction of library bias." * bool(row.get("depends_on_correction"))
    return f"{place}Found among {examples(tests, 4)}.{caveat}"
