"""Rows of BED12."""

from itertools import pairwise

from lrsplice.io.annotation.repair import BadRow, Draft, checked_strand
from lrsplice.io.places import LIMIT, whole_number
from lrsplice.model.coordinates import one_based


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
