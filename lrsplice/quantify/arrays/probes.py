"""Probe files: tables with positions or sequences, BED12, FASTA and Affymetrix's PGF."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lrsplice.io.annotation.bed import bed_draft
from lrsplice.io.annotation.repair import BadRow
from lrsplice.io.files import first_bytes, open_text
from lrsplice.io.large_tables import quick_numbers, table_pieces
from lrsplice.io.places import LIMIT
from lrsplice.io.tables import MISSING
from lrsplice.model.coordinates import zero_based
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples

ID_COLUMNS = "probe_id", "probe", "probe_name", "probename", "id_ref", "fid"
COLUMNS = {
    "id": ID_COLUMNS,
    "x": ("probe_x", "x"),
    "y": ("probe_y", "y"),
    "sequence": ("probe_sequence", "pgf_probe_sequence", "sequence"),
    "contig": ("seqname", "contig", "chromosome", "chrom", "chr"),
    "start": ("start",),
    "end": ("stop", "end"),
    "alignments": ("alignments",),
    "strand": ("strand",),
}
NOWHERE = MISSING | {"---"}
MAX_PROBES, PIECE_ROWS = 12_000_000, 100_000
_BED_ROW = re.compile(rb"^\S+[ \t]+\d+[ \t]+\d+[ \t]+\S+[ \t]+\S+[ \t]+[-+.]\s", re.MULTILINE)
_AFFYMETRIX_NAME = r"^probe:[^:]+:.*?[:;](?P<x>[0-9]{1,9}):(?P<y>[0-9]{1,9});"

Piece = tuple[pd.DataFrame, pd.DataFrame | None]  # as the fields of ProbeFile


@dataclass(frozen=True)
class ProbeFile:
    """probes: a row per record, with those of `id`, `x`, `y` and `sequence` that the file gives.
    blocks: a row per stretch of genome under a record: `record` (its row), contig, strand (1, -1, or 0 if
        unknown), start and end. A record's blocks run from left to right. None if the file has no positions.
    """

    path: Path
    probes: pd.DataFrame
    blocks: pd.DataFrame | None
    chips: tuple[str, ...] = ()  # that the file says it is for


def read_probes(path: Path) -> ProbeFile:
    """Tables are 1-based and closed. Probes without a position, such as controls, are kept without blocks."""
    start = first_bytes(path)
    chips = tuple(re.findall(r"^#%chip_type=(\S+)", start.decode("ascii", "replace"), re.MULTILINE))
    read = _fasta if start.startswith(b">") else _pgf if b"#%pgf_format_version" in start else _table
    if read is _table and _BED_ROW.search(start) and not re.search(rb"(?i)probe[ _]?id|\bstrand\b", start):
        read = _bed
    probes, blocks, size = [], [], 0
    for own, places in read(path):
        if places is not None:
            blocks.append(places.assign(record=places["record"] + size))
        probes.append(own)
        if (size := size + len(own)) > MAX_PROBES:
            raise InputError(f"{path} has over {MAX_PROBES:,} probes, more than any chip. Give one chip's probes.")
    if not size:
        raise InputError(f"{path} holds no probes. Give the chip's probes, with positions or sequences.")
    placed = pd.concat(blocks, ignore_index=True).astype({"contig": "category"}) if blocks else None
    return ProbeFile(path, pd.concat(probes, ignore_index=True), placed, chips)


def plain_ids(cells: pd.Series) -> pd.Series:
    """Numbers as they were before a data frame wrote 12 as 12.0."""
    return cells.str.replace(r"^(\d+)\.0$", r"\1", regex=True) if cells.str.endswith(".0").any() else cells


def _table(path: Path) -> Iterator[Piece]:
    for piece in table_pieces(path, [name for names in COLUMNS.values() for name in names]):
        has = {key: name for key, names in COLUMNS.items() for name in reversed(names) if name in piece}
        placed = "contig" in has and ("alignments" in has or has.keys() >= {"start", "end"})
        if not ("id" in has or has.keys() >= {"x", "y"}) or not (placed or "sequence" in has):
            raise InputError(
                f"{path} needs the column probe_id (or probe_x and probe_y), and either probe_sequence or seqname "
                f"with start and stop or with alignments. It has {examples(piece.columns, 12)[:300]}."
            )
        probes = pd.DataFrame({key: piece[has[key]] for key in ("id", "sequence") if key in has}, piece.index)
        if "id" in has:
            _refuse(path, piece, has["id"], (probes["id"] == "").to_numpy(), "the probe's identifier")
            probes["id"] = plain_ids(probes["id"])
        if has.keys() >= {"x", "y"}:
            probes["x"], probes["y"] = (_whole_numbers(path, piece, has[key], 0) for key in "xy")
        yield probes, _table_blocks(path, piece, has) if placed else None


def _table_blocks(path: Path, piece: pd.DataFrame, has: dict[str, str]) -> pd.DataFrame:
    where = has.get("alignments") or has["start"]
    record = np.flatnonzero(~piece[where].str.lower().isin(NOWHERE) & ~piece[has["contig"]].str.lower().isin(NOWHERE))
    piece = piece.iloc[record]
    if "alignments" in has:
        spans = piece[where].str.replace(" ", "").str.rstrip(",")
        valid = spans.str.fullmatch(r"[0-9]{1,9}-[0-9]{1,9}(,[0-9]{1,9}-[0-9]{1,9})*").to_numpy()
        _refuse(path, piece, where, ~valid, "blocks such as 101-112,501-513")
        lists = pc.split_pattern(pa.array(spans.str.replace("-", ",")), ",")
        start, end = pc.list_flatten(lists).cast(pa.int32()).to_numpy().reshape(-1, 2).T
        row = np.repeat(np.arange(len(piece)), pc.list_value_length(lists).to_numpy() // 2)
        order = np.lexsort((start, row))
        start, end = start[order], end[order]
    else:
        start, end = (_whole_numbers(path, piece, has[key], 1) for key in ("start", "end"))
        row = np.arange(len(piece))
    wrong = (start > end) | np.append(False, (row[1:] == row[:-1]) & (start[1:] <= end[:-1]))
    _refuse(path, piece, where, np.isin(np.arange(len(piece)), row[wrong]), "blocks that run from left to right")
    strand = np.zeros(len(piece), np.int8)
    if "strand" in has:
        signs = piece[has["strand"]]
        strand = signs.isin(["+", "1", "+1"]).to_numpy(np.int8) - signs.isin(["-", "-1", "\u2212"]).to_numpy(np.int8)
        unknown = signs.str.lower().isin(NOWHERE | {".", "*", "0"}).to_numpy()
        _refuse(path, piece, has["strand"], (strand == 0) & ~unknown, "+, - or .")
    return _blocks(record[row], piece[has["contig"]].array.take(row), strand[row], zero_based(start), end)


def _blocks(record: object, contig: object, strand: object, start: object, end: object) -> pd.DataFrame:
    columns = {"record": record, "contig": contig, "strand": strand, "start": start, "end": end}
    return pd.DataFrame(columns).astype({"record": "int32", "strand": "int8", "start": "int32", "end": "int32"})


def _whole_numbers(path: Path, piece: pd.DataFrame, column: str, least: int) -> np.ndarray:
    values = quick_numbers(piece, column, path)
    valid = (values >= least) & (values < LIMIT) & (values == np.floor(values))
    _refuse(path, piece, column, ~valid, f"a whole number of {least} or more")
    return values.astype(np.int32)


def _refuse(path: Path, piece: pd.DataFrame, column: str, wrong: np.ndarray, wanted: str) -> None:
    for line, cell in piece[column][wrong].items():
        raise InputError(f"{path}, line {line}: the column '{column}' has '{cell[:60]}'. Give {wanted}.")


def _bed(path: Path) -> Iterator[Piece]:
    lines = ((number, line.split()) for number, line in _lines(path) if not line.startswith(("#", "track", "browser")))
    while rows := list(islice(lines, PIECE_ROWS)):
        blocks = []
        for record, (number, fields) in enumerate(rows):
            try:
                draft = bed_draft(fields)
            except BadRow as error:
                raise InputError(f"{path}, line {number}: {error}. Correct the row.") from None
            blocks += [(record, draft.contig, "-.+".index(draft.strand) - 1, *exon) for exon in draft.exons]
        yield pd.DataFrame({"id": [fields[3] for _, fields in rows]}), _blocks(*zip(*blocks, strict=True))


def _fasta(path: Path) -> Iterator[Piece]:
    def records() -> Iterator[tuple[str, str]]:
        name, bases = None, ""
        for _, line in _lines(path):
            if line.startswith(">"):
                if name is not None:
                    yield name, bases
                name, bases = "".join(line[1:].split()[:1]), ""
            else:
                bases += line.strip()
        yield name or "", bases

    unread = records()
    while rows := list(islice(unread, PIECE_ROWS)):
        probes = pd.DataFrame(rows, columns=["id", "sequence"])
        cells = probes["id"].str.extract(_AFFYMETRIX_NAME)
        yield cells.astype("int32").join(probes["sequence"]) if cells.notna().all(axis=None) else probes, None


def _pgf(path: Path) -> Iterator[Piece]:
    """Probes are the rows of the third level. Mismatch probes are left out, as RMA does not use them."""

    def records() -> Iterator[tuple[str, str]]:
        titles: list[str] = []
        for number, line in _lines(path):
            if line.startswith("#%header2="):
                titles = line.partition("=")[2].split()
            elif line.startswith("\t\t"):
                row = dict(zip(titles, line.strip().split("\t"), strict=False))
                if "probe_id" not in row:
                    raise InputError(f"{path}, line {number}: no header names probe_id. Download the file again.")
                if not row.get("type", "").startswith("mm"):
                    yield row["probe_id"], row.get("probe_sequence", "")

    unread = records()
    while rows := list(islice(unread, PIECE_ROWS)):
        yield pd.DataFrame(rows, columns=["id", "sequence"]), None


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    with open_text(path) as lines:
        yield from ((number, line) for number, line in enumerate(lines, 1) if line.strip())
