"""Binding sites, as BED or narrowPeak."""

from collections import defaultdict
from pathlib import Path

from lrsplice.io.integers import whole_number
from lrsplice.io.tables import read_rows
from lrsplice.model.transcript import Interval, merge_intervals
from lrsplice.runtime.errors import InputError


def read_peaks(path: Path) -> dict[tuple[str, str], list[Interval]]:
    """Merged intervals by contig and strand. A peak that has no strand is on both."""
    peaks: dict[tuple[str, str], list[Interval]] = defaultdict(list)
    for line, cells in read_rows(path)[1]:
        start, end = map(_position, [*cells, "", ""][1:3])
        is_header = not peaks and not any(cell[:1].isdecimal() for cell in cells[1:3])
        if is_header or cells[0].startswith(("#", "track", "browser")):
            continue
        if not 0 <= start < end:
            raise InputError(f"{path}, line {line}: a peak needs a contig, a start and a larger end. Give BED.")
        for strand in cells[5] if cells[5:6] in (["+"], ["-"]) else "+-":
            peaks[cells[0], strand].append((start, end))
    if not peaks:
        raise InputError(f"{path} holds no peaks. Give BED, with a contig, a start and an end on each line.")
    return {place: merge_intervals(own) for place, own in peaks.items()}


def _position(cell: str) -> int:
    """-1 if it is none."""
    try:
        return whole_number(cell)
    except ValueError:
        return -1
