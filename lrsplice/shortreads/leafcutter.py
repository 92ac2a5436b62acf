"""LeafCutter's tables of counts, with a row per clustered intron and a column per sample."""

import csv
import re
from array import array
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from lrsplice.io.files import open_text
from lrsplice.io.places import LIMIT, whole_number
from lrsplice.model.coordinates import zero_based
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples
from lrsplice.shortreads.junction_tables import JunctionRows

TITLE_LINES = 50
_INTRON = re.compile(r'\s*"?([^\s,;"]+):(\d{1,10}):(\d{1,10}):(clu_[^\s,;"]*)"?( *[\t,;|]| )', re.IGNORECASE)
_FILE_SUFFIX = re.compile(
    r"([._-]?(aligned|sortedbycoord|sj|junctions?|sorted)|\.(out|tab|bam|cram|junc|bed|txt|gz))+$"
)


def leafcutter_samples(path: Path) -> list[str] | None:
    """The table's columns, or None if the file is something else."""
    header = None
    for number, line in islice(_lines(path), TITLE_LINES):
        if match := _INTRON.match(line):
            separator, width = match[5][-1], len(_cells(line, match))
            cells = next(csv.reader([header or ""], delimiter=separator, skipinitialspace=True), [])
            names = [cell.strip() for cell in cells if cell.strip()]
            if len(names) not in (width, width + 1) or len(set(names[-width:])) < width:
                raise InputError(
                    f"{path}, line {number}: {width} counts, but the line above does not name as many different "
                    "samples. Give the table with its header."
                )
            return names[-width:]
        header = line
    return None


def column_of(path: Path, sample: str, columns: Sequence[str]) -> str:
    """The column with the sample's name, or with the name of a file named after it."""
    if sample in columns:
        return sample
    found = [column for column in columns if bare_name(column) == bare_name(sample)]
    if len(found) > 1:
        raise InputError(f"{path}: the columns {examples(found)} all fit the sample {sample}. Use one's exact name.")
    if not found and len(columns) > 1:
        raise InputError(f"{path} has no column for the sample {sample}, only {examples(columns)}. Name it alike.")
    return (found or columns)[0]


def read_leafcutter(path: Path, wanted: Sequence[str], format: str | None = None) -> Iterator[JunctionRows]:
    """The counts of each wanted column. LeafCutter names an intron by its flanking bases, LeafCutter2 as BED does."""
    columns = leafcutter_samples(path) or []
    chosen, counts = [columns.index(name) for name in wanted], array("i")
    introns: dict[tuple[str, int, int, int], None] = {}
    for number, line in _lines(path):
        if not (match := _INTRON.match(line)):
            if not introns and ":clu_" not in line:
                continue
            raise InputError(f"{path}, line {number}: no intron such as chr1:100:200:clu_1_+ starts it. Remove it.")
        cluster, _, label = match[4].partition(":")
        format = format or ("leafcutter2" if label else "leafcutter")
        strand = {"_+": 1, "_-": -1}.get(cluster[-2:], 0)
        # LeafCutter 1 ends an intron with the 1-based position of the next exon's first base.
        intron = match[1], int(match[2]), zero_based(int(match[3])) if format == "leafcutter" else int(match[3]), strand
        if intron in introns or not intron[1] < intron[2] < LIMIT:
            raise InputError(f"{path}, line {number}: the intron is empty, or is listed twice. Correct the row.")
        introns[intron] = None
        cells = _cells(line, match)
        try:
            values = [whole_number(cells[i].partition("/")[0]) for i in chosen]
            if len(cells) != len(columns):
                raise ValueError
            counts.extend(values)
        except (ValueError, IndexError):
            raise InputError(
                f"{path}, line {number}: not a whole count for each of the {len(columns)} samples. "
                "Give the raw counts, as in perind_numers.counts.gz."
            ) from None
    contig, start, end, strands = (np.array(column) for column in zip(*introns, strict=True))
    for column in np.frombuffer(counts, np.int32).reshape(-1, len(chosen)).T:
        yield JunctionRows(format or "leafcutter", contig, start, end, strands, column.astype(np.int64))


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    with open_text(path) as file:
        yield from ((number, line.rstrip()) for number, line in enumerate(file, 1) if line.strip(" \t\n,;"))


def _cells(line: str, match: re.Match[str]) -> list[str]:
    separator, rest = match[5][-1], line[match.end() :].replace('"', "")
    return rest.split() if separator == " " else rest.rstrip(separator).split(separator)


def bare_name(name: str) -> str:
    return _FILE_SUFFIX.sub("", name.rpartition("/")[2].casefold())
