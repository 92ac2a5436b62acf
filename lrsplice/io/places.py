"""Places on the genome, positions and counts, as people type them and programs print them."""

import re
from typing import NamedTuple

_PLACE = re.compile(
    r"(.+?):\s*(\d[\d,]{0,15})(?:\s*(?:-|–|\.\.)\s*(\d[\d,]{0,15}))?(?:\s*[:(]?\s*([+.−-])\)?)?",
)

LIMIT = 2**31  # as in BAM files
# R writes 100000 as 1e+05, and pandas as 100000.0. Excel's 1.23E+08 and awk's 1.23457e+08 have lost digits.
_RESPELT = re.compile(r"\d{1,10}\.0|\d(\.\d{1,3})?e\+0\d")


class Place(NamedTuple):
    """1-based and closed, and in the order typed."""

    contig: str
    first: int
    last: int
    strand: str  # "." if none is given


def parse_place(text: str) -> Place | None:
    """As in `chr2:100`, `chr2:100-2,000:-`, or as the viewer prints one."""
    if not (match := _PLACE.fullmatch(text.strip())):
        return None
    first, last = (int(site.replace(",", "")) for site in (match[2], match[3] or match[2]))
    return Place(match[1], first, last, (match[4] or ".").replace("−", "-"))


def whole_number(text: str) -> int:
    """Raises ValueError unless it is one, from 0 to below LIMIT."""
    try:
        value = int(text)
    except ValueError:
        if not _RESPELT.fullmatch(text.strip()) or float(text) != round(float(text)):
            raise
        value = round(float(text))
    if not 0 <= value < LIMIT:
        raise ValueError(f"{value} is not from 0 to {LIMIT - 1:,}")
    return value
