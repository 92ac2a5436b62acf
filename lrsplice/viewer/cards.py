"""What the card of a chosen isoform or event tells, beyond each sample's value."""

from collections.abc import Iterator
from itertools import pairwise

import pandas as pd

from lrsplice.differential.sentences import differences
from lrsplice.discover.explain.sentences import Row, candidate_evidence, cautions
from lrsplice.model.transcript import Interval, Transcript, merge_intervals, shared_bases
from lrsplice.plots.focus import group_reads, notable_stretches, switch_place, with_flanks, zoom_window
from lrsplice.plots.source import Source
from lrsplice.runtime.messages import counted
from lrsplice.viewer.folder import Folder
from lrsplice.viewer.gene import Record, gene_calls, records
from lrsplice.viewer.measured import ViewedGene

DOUBTFUL = 0.9  # below this confidence, the card names the weakest evidence
_ASSEMBLED = (
    "It was assembled from short reads, because the catalog lacks an isoform with one of its junctions. No read shows "
    "its whole intron chain, its ends are guesses, and only short reads measure it."
)
_EVIDENCE = {
    "junction_confidence": "one of its introns",
    "start_confidence": "its 5' end",
    "end_confidence": "its 3' end",
    "variant_confidence": "what sets it apart from stronger isoforms",
}


def isoform_card(
    folder: Folder, gene: ViewedGene, result: Source | None, groups: pd.Series, name: str, versus: str
) -> Record:
    """The isoform's own evidence, and how it differs from another: `versus`, its switch's other side, or the nearest.

    `focus` is the part of the gene that its switch opens on.
    """
    graph = gene.graph
    others = {own.id: own for own in graph.isoforms}
    isoform, row = others.pop(name), _discovery_row(folder, name)
    calls = gene_calls(result, graph.gene_id)
    call = calls.get(name, {})
    opposite = call.get("isoforms_down" if (call.get("effect") or 0) > 0 else "isoforms_up") or ""
    partner = others.get(opposite.split(",")[0]) if call.get("changing") else None
    reads = group_reads(gene.matrix("edge_counts"), gene.samples, groups)
    place = switch_place(graph, [isoform, partner] if partner else [isoform], reads)
    # Without a partner, the best comparison is with one that changes the other way at the same place.
    changes = {key: own["effect"] or 0 for key, own in calls.items() if own["changing"]}
    opposed = [own for own in others.values() if changes.get(own.id, 0) * changes.get(name, 0) < 0]
    there = [own for own in opposed if not place or (own.start < place[1] and place[0] < own.end)]
    nearest = max(there or others.values(), key=lambda own: _closeness(isoform, own), default=None)
    other = others.get(versus) or partner or nearest
    card: Record = {
        "evidence": [_ASSEMBLED] if isoform.is_assembled else _evidence(row, isoform, others) if row else [],
        "focus": zoom_window(graph, place),
        "versus": None,
    }
    if other:
        found, stretches = differences(other, isoform), notable_stretches(isoform, other)
        if isoform.is_assembled or other.is_assembled:
            found = list(_without_guessed_ends(found))
        places = _places(stretches, isoform)
        card["versus"] = {
            "id": other.id,
            "switches": other is partner or other in opposed,
            "differences": found,
            "stretches": stretches,
            "places": [
                {"start": start, "end": end, "window": with_flanks(graph, (start, end))} for start, end in places
            ],
        }
    return card


def event_card(folder: Folder, gene: ViewedGene, result: Source | None, event_id: str) -> Record:
    """`effects` are the result's, by alternative. `related` has each result's test of this or an overlapping event."""
    graph, events = gene.graph, {event.id: event for event in gene.events}
    effects = {}
    if result and (listed := result.part("alternatives")) is not None and result.effect in listed:
        rows = listed[listed["event_id"] == event_id].rename(columns={result.effect: "effect"})
        shown = rows.filter(["effect", "delta_psi_low", "delta_psi_high", "probability_changing"])
        effects = dict(zip(rows["alternative"], records(shown), strict=True))
    if not (event := events.get(event_id)):  # an intron, or another program's event
        return {"effects": effects, "related": [], "focus": None}

    def junctions(name: str) -> set[int]:
        edges = (edge for alternative in events[name].alternatives for edge in alternative.edges)
        return {edge for edge in edges if graph.edges[edge].kind != "segment"}

    own, related = junctions(event_id), []
    for name, source in folder.results.items():
        calls = {key: call for key, call in gene_calls(source, graph.gene_id).items() if call["judged"]}
        # With two edges in common, it is a choice between the same junctions.
        alike = [key for key in calls if key == event_id or (key in events and len(own & junctions(key)) > 1)]
        if alike:
            best = event_id if event_id in alike else alike[0]
            related.append({"result": name, "id": best, "type": events[best].type, "call": calls[best]})
    return {"effects": effects, "related": related, "focus": zoom_window(graph, (event.start, event.end))}


def _without_guessed_ends(phrases: list[str]) -> Iterator[str]:
    """Of an assembled isoform's end, only the exon is known."""
    for phrase in phrases:
        verb = phrase.split()[0]
        if verb not in ("starts", "ends"):
            yield phrase
        elif "in another exon" in phrase:
            yield f"{verb} in another exon, further {'upstream' if 'upstream' in phrase else 'downstream'}"


def _places(stretches: list[Interval], isoform: Transcript) -> list[Interval]:
    """The differing stretches, joined wherever no exon lies between them."""
    gaps = [(end, start) for (_, end), (start, _) in pairwise(stretches)]
    return merge_intervals([*stretches, *(gap for gap in gaps if not shared_bases(isoform.exons, [gap]))])


def _discovery_row(folder: Folder, name: str) -> Row | None:
    if not (discovery := folder.evidence.discovery):
        return None
    return next(discovery.isoforms[discovery.isoforms["transcript_id"] == name].itertuples(), None)


def _evidence(row: Row, isoform: Transcript, others: dict[str, Transcript]) -> list[str]:
    """What `explain` says of a reported isoform."""
    lines = [f"It has an estimated {counted(row.reads, 'long read')}, of which {row.unique_reads:,} fit only it."]
    if pd.isna(row.confidence):  # a given catalog is counted without evidence on it
        return [*lines, *cautions(row)]
    lines[0] += f" Its confidence is {row.confidence:.2f}."
    parts = pd.Series({words: getattr(row, column) for column, words in _EVIDENCE.items()}, dtype=float)
    if row.confidence < DOUBTFUL and parts.min() < DOUBTFUL:
        lines[0] += f" The evidence is weakest for {parts.idxmin()}."
    lines += [*cautions(row), *candidate_evidence(row, bool(isoform.introns))]
    if parent := others.get(row.compared_with):
        lines = [line.replace(parent.id, parent.label) for line in lines]
    return lines


def _closeness(isoform: Transcript, other: Transcript) -> tuple[bool, int, float]:
    shared = shared_bases(isoform.exons, other.exons) / max(isoform.length, other.length)
    return shared > 0, -len(set(isoform.introns) ^ set(other.introns)), shared
