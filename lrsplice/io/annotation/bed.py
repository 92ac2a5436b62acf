"""Rows of BED12, and of other BED files."""

from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

from lrsplice.io.annotation.repair import BadRow, Draft, checked_strand
from lrsplice.io.places import LIMIT, whole_number
from lrsplice.model.coordinates import one_based
from lrsplice.model.transcript import Interval
from lrsplice.runtime.errors import InputError

T = TypeVar("T")


def bed_rows(path: Path, noun: str, parse: Callable[[list[str]], T]) -> list[T]:
    """What `parse` makes of each row, which it gets filled up to 12 cells. `noun` says what the rows are."""
    from lrsplice.io.tables import read_rows  # slow to import

    rows: list[T] = []
    for line, cells in read_rows(path)[1]:
        is_header = not rows and not any(cell[:1].isdecimal() for cell in cells[1:3])
        if is_header or cells[0].startswith(("#", "track", "browser")):
            continue
        try:
            rows.append(parse(cells + [""] * (12 - len(cells))))
        except BadRow as error:
            raise InputError(f"{path}, line {line}: {error}. Give the {noun} as BED, on the genome.") from error
    if not rows:
        raise InputError(f"{path} holds no {noun}. Give BED, in which each row begins with a contig, start and end.")
    return rows


def bed_interval(cells: list[str]) -> tuple[str, Interval, str]:
    """A row's contig, interval and strands: "+", "-", or "+-" if it has none."""
    try:
        start, end = whole_number(cells[1]), whole_number(cells[2])
    except ValueError:
        raise BadRow("the start and end must be whole numbers") from None
    if not 0 <= start < end:
        raise BadRow("a row needs a contig, a start and a larger end")
    return cells[0], (start, end), cells[5] if cells[5] in ("+", "-") else "+-"


def bed_draft(fields: list[str]) -> Draft:
    if len(fields) < 12:
        raise BadRow(f"a BED row needs 12 columns to describe exons, but this has {len(fields)}")
    contig, name = fields[0].strip(), fields[3].strip()
    try:
        start, end, thick_start, thick_end, count = (whole_number(fields[column]) for column in (1, 2, 6, 7, 9))
        sizes, offsets = ([whole_number(number) for number in text.strip('", \n').split(",")] for text in fields[10:12])
    except ValueError:
        raise BadRow(f"positions and block sizes must be whole numbers below {LIMIT:,}") from None
    if not len(sizes) == len(offsets) == count:
        raise BadRow(f"it declares {count} blocks, but has {len(sizes)} sizes and {len(offsets)} starts")
    exons = sorted((start + offset, start + offset + size) for offset, size in zip(offsets, sizes, strict=True))
    overlap = any(left[1] > right[0] for left, right in pairwise(exons))
    if min(sizes) < 1 or overlap or (exons[0][0], exons[-1][1]) != (start, end):
        raise BadRow("the blocks must run from the row's start to its end, without overlapping")
    coding = [(thick_start, thick_end, 0)] if thick_start < thick_end else []
    name = name if name.strip(".") else f"{contig}_{one_based(start)}_{end}"
    return Draft(name, contig, checked_strand(fields[5]), spans=[(start, end)], exons=exons, coding=coding)
