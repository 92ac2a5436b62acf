"""Places on the genome as people type or paste them."""

import re
from typing import NamedTuple

_PLACE = re.compile(
    r"(.+?):\s*(\d[\d,]{0,15})(?:\s*(?:-|–|\.\.)\s*(\d[\d,]{0,15}))?(?:\s*[:(]?\s*([+.−-])\)?)?",
)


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
