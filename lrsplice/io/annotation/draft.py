"""What a file says about one transcript, before it is checked."""

from collections import defaultdict
from dataclasses import dataclass, field

from lrsplice.model.transcript import Interval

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


def checked_strand(text: str) -> str:
    if text in ("+", "-"):
        return text
    if text.strip() in ("+", "-", ".", "?", "*", ""):
        return text.strip(" .?*") or "."
    raise BadRow(f"the strand is {text!r}, but must be +, - or a dot")
