"""From what a file says about a transcript to a sound one: one locus, with ordered, separate exons."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from lrsplice.model.transcript import Attributes, Interval, Transcript, merge_intervals

# What was skipped or repaired -> the names of the records concerned.
Notes = defaultdict[str, list[str]]


class BadRow(Exception):
    """What is wrong with the row being read."""


@dataclass(slots=True)
class Draft:
    id: str
    contig: str
    strand: str
    gene_id: str = ""
    gene_name: str = ""
    spans: list[Interval] = field(default_factory=list)  # of transcript rows; several if the id is reused
    has_parent_row: bool = False  # on any strand
    exons: list[Interval] = field(default_factory=list)
    first_exons: list[Interval] = field(default_factory=list)  # those numbered 1
    coding: list[tuple[int, int, int]] = field(default_factory=list)  # start, end, phase
    untranslated: list[Interval] = field(default_factory=list)
    name: str = ""
    has_start_codon: bool = False
    has_stop_codon: bool = False
    attributes: Attributes = ()


def checked_strand(text: str) -> str:
    if text in ("+", "-"):
        return text
    if text.strip() in ("+", "-", ".", "?", "*", ""):
        return text.strip(" .?*") or "."
    raise BadRow(f"the strand is {text!r}, but must be +, - or a dot")


def repaired(drafts: Iterable[Draft], notes: Notes) -> Iterator[Transcript]:
    namesakes = defaultdict(list)
    for draft in drafts:
        namesakes[draft.id].append(draft)
    for name, group in namesakes.items():
        filled = [draft for draft in group if draft.exons or draft.coding or draft.untranslated]
        if not filled:
            notes["skipped for having no exons"].append(name)
        elif _trans_spliced(filled, group):
            notes["skipped as trans-spliced"].append(name)
        else:
            for draft in filled:
                yield from filter(None, (_transcript(copy, notes) for copy in _copies(draft)))


def _trans_spliced(filled: list[Draft], group: list[Draft]) -> bool:
    """Whether parts in several places belong to one molecule, and are not copies that share a name."""
    if len(filled) == 1 or len({(draft.contig, draft.strand) for draft in filled}) == 1:
        return False
    if any(draft.spans or draft.has_parent_row for draft in group):
        return not all(draft.spans for draft in filled)
    return sum(bool(draft.first_exons) for draft in filled) == 1


def _copies(draft: Draft) -> list[Draft]:
    """Split a name that is reused along one strand, as shown by its transcript rows or its exon numbers."""
    if len(draft.spans) < 2 and len(draft.first_exons) < 2:
        return [draft]
    loci = merge_intervals(draft.spans or draft.first_exons)
    if draft.spans or loci[0][0] == min(draft.exons)[0]:
        cuts = [start for start, _ in loci[1:]]
    else:  # numbered from the right
        cuts = [end for _, end in loci[:-1]]
    copies = [replace(draft, exons=[], coding=[], untranslated=[]) for _ in loci]
    for part in ("exons", "coding", "untranslated"):
        for row in getattr(draft, part):
            getattr(copies[bisect_right(cuts, row[0])], part).append(row)
    return copies


def _transcript(draft: Draft, notes: Notes) -> Transcript | None:
    exons = sorted(set(draft.exons)) or merge_intervals([row[:2] for row in draft.coding] + draft.untranslated)
    if not exons:
        notes["skipped for having no exons"].append(draft.id)
        return None
    cds = _coding_span(draft, exons)
    gaps = [right[0] - left[1] for left, right in pairwise(exons)]
    if gaps and min(gaps) < 2:
        if min(gaps) < 0:
            notes["skipped for overlapping exons"].append(draft.id)
            return None
        if 1 in gaps:
            notes["repaired by closing a one-base intron"].append(draft.id)
            if cds and any(gap == 1 and cds[0] < end < cds[1] for (_, end), gap in zip(exons, gaps, strict=False)):
                cds = None  # the added base would shift the frame
        exons = [(start, end - 1) for start, end in merge_intervals((start, end + 1) for start, end in exons)]
    if draft.exons and draft.spans and (exons[0][0], exons[-1][1]) not in draft.spans:
        notes["read from exons that do not match their transcript row's start and end"].append(draft.id)
    described = draft.name, draft.has_start_codon, draft.has_stop_codon, draft.attributes
    return Transcript(
        draft.id, draft.gene_id, draft.contig, draft.strand, tuple(exons), draft.gene_name, cds, *described
    )


def _coding_span(draft: Draft, exons: list[Interval]) -> Interval | None:
    """The span starts on a whole codon, even where the annotated CDS lacks its 5' end."""
    if not draft.coding:
        return None
    left, right = min(draft.coding), max(draft.coding, key=lambda row: (row[1], -row[0]))
    low, high = left[0], right[1]
    parts = [(max(start, low), min(end, high)) for start, end in exons if start < high and end > low]
    reverse = draft.strand == "-"
    skip = right[2] if reverse else left[2]
    for start, end in reversed(parts) if reverse else parts:
        if skip < end - start:
            return (parts[0][0], end - skip) if reverse else (start + skip, parts[-1][1])
        skip -= end - start
    return None
