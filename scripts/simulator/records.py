"""Alignments as discovery gets them, without a file."""

import re
from array import array

from lrsplice.model.long_reads import Alignment, Labels


def alignment(
    start: int, cigar: str, bases: str = "", name: str = "read", sample: int = 0, labels: Labels | None = None
) -> Alignment:
    steps = [(int(size), kind) for size, kind in re.findall(r"(\d+)(\D)", cigar)]
    end = start + sum(size for size, kind in steps if kind in "MDN=X")
    operations = array("I", [size << 4 | "MIDNSHP=X".index(kind) for size, kind in steps]).tobytes()
    return Alignment(start, end, sample, name, operations, "N" in cigar, bases, 1, 0, 0, False, "", "", labels)
