"""The scan file: one Parquet table of counts that add up, with its facts in the footer.

A row's `track` is 2 * kind + (1 if read 1 is reversed) for coverage, the kinds being the Marks of a Track.
For a junction it is JUNCTIONS + 6 * (strand + 1) + 2 * (tagged strand + 1) + multimapped.

The footer lists each contig's row groups. Small contigs share one, and are listed as [group, first row, end row].
Version 1 had no shared groups, and no marks of pairs or of bases.
"""

import json
import zlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from types import TracebackType
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lrsplice.io.files import damaged
from lrsplice.model.coverage import Coverage, Marks, Track
from lrsplice.model.scan import ALIGNMENTS, JunctionCounts, Positions, ScanInfo, intron_keys
from lrsplice.runtime.errors import InputError

VERSION = 2
MAGIC = b"PAR1"
JUNCTIONS = 16
MARK_KINDS, PAIRS = 7, 5
SHARED_ROWS = 8192  # of a row group that small contigs share
SCHEMA = pa.schema(
    [pa.field(name, pa.int32(), nullable=False) for name in ("track", "start", "length", "offset", "anchor", "count")]
)
_FACTS, _FACTS_CRC = b"lrsplice.scan", b"lrsplice.crc"


class ScanWriter:
    """Takes counts in any order and any number of pieces. Call `finish` before leaving the block."""

    def __init__(self, path: Path) -> None:
        self._writer = pq.ParquetWriter(
            path,
            SCHEMA,
            compression="zstd",
            use_dictionary=False,
            column_encoding=dict.fromkeys(SCHEMA.names, "DELTA_BINARY_PACKED"),
            write_statistics=False,
            write_page_checksum=True,
        )
        self._groups: dict[str, dict[str, list]] = {"junctions": defaultdict(list), "coverage": defaultdict(list)}
        self._waiting: list[tuple[str, str, np.ndarray]] = []
        self._waiting_rows = self._written = self._junction_sum = self._whole_sum = 0
        self.junction_reads = 0

    def __enter__(self) -> "ScanWriter":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._writer.close()

    def add_junctions(
        self,
        contig: str,
        keys: np.ndarray,
        count: np.ndarray,
        strand: np.ndarray,
        multi: np.ndarray | int = 0,
        tag: np.ndarray | int = 0,
        offset: np.ndarray | int = 0,
        anchor: np.ndarray | int = 0,
    ) -> None:
        start, track = keys >> 32, JUNCTIONS + 6 * (strand.astype(np.int64) + 1) + 2 * (tag + 1) + multi
        self._write("junctions", contig, track, start, (keys & 0xFFFFFFFF) - start, offset, anchor, count)
        self.junction_reads += int(count.sum())
        self._junction_sum += _checksum(keys, count * (1 - multi))
        self._whole_sum += _checksum(keys ^ (track << 58) ^ (offset << 20), count)

    def add_marks(self, contig: str, marks: np.ndarray, count: np.ndarray) -> None:
        self._write("coverage", contig, marks >> 48, marks >> 16 & 0xFFFFFFFF, marks & 0xFFFF, 0, 0, count)
        self._whole_sum += _checksum(marks, count * (marks >> 49 < PAIRS))  # the same in all versions

    def finish(self, stamp: str, **facts: Any) -> None:
        """`stamp` identifies the state of the input; `facts` are the fields of ScanInfo that counts do not tell."""
        self._write_shared()
        fingerprint = f"{self._junction_sum % 2**64 >> 24:010x}-{self._whole_sum % 2**64 >> 40:06x}"
        contigs = tuple(sorted({*self._groups["junctions"], *self._groups["coverage"]}))
        info = ScanInfo(fingerprint=fingerprint, junction_reads=self.junction_reads, contigs=contigs, **facts)
        footer = {"version": VERSION, "stamp": stamp, "info": asdict(info), "groups": self._groups}
        text = json.dumps(footer).encode()
        self._writer.add_key_value_metadata({_FACTS: text, _FACTS_CRC: _crc(text)})

    def _write(self, part: str, contig: str, *columns: np.ndarray | int) -> None:
        table = np.array(np.broadcast_arrays(*columns), np.int32)
        if (rows := table.shape[1]) >= SHARED_ROWS:
            self._groups[part][contig].append(self._write_group(table))
        elif rows:
            self._waiting.append((part, contig, table))
            self._waiting_rows += rows
            if self._waiting_rows >= SHARED_ROWS:
                self._write_shared()

    def _write_shared(self) -> None:
        if self._waiting:
            group, first = self._write_group(np.hstack([table for *_, table in self._waiting])), 0
            for part, contig, table in self._waiting:
                self._groups[part][contig].append([group, first, first + table.shape[1]])
                first += table.shape[1]
        self._waiting, self._waiting_rows = [], 0

    def _write_group(self, table: np.ndarray) -> int:
        arrays = [pa.Array.from_buffers(pa.int32(), len(column), [None, pa.py_buffer(column)]) for column in table]
        self._writer.write_table(pa.Table.from_arrays(arrays, schema=SCHEMA), table.shape[1])
        self._written += 1
        return self._written - 1


def _checksum(keys: np.ndarray, count: np.ndarray) -> int:
    """A hash that adds up, so that it does not depend on how the counts were ordered or divided."""
    mixed = keys.astype(np.uint64)
    for factor in 0xBF58476D1CE4E5B9, 0x94D049BB133111EB:
        mixed = (mixed ^ mixed >> np.uint64(29)) * np.uint64(factor)
    return int(((mixed ^ mixed >> np.uint64(32)) * count.astype(np.uint64)).sum())


@dataclass(frozen=True)
class StoredScan:
    """A model.scan.ScanSource. It holds no open file."""

    path: Path
    info: ScanInfo
    stamp: str
    groups: Mapping[str, Mapping[str, list]]
    version: int

    def junctions(self, contig: str) -> JunctionCounts:
        track, start, length, offset, anchor, count = self._read("junctions", contig, SCHEMA.names).astype(np.int64)
        kind, end = track - JUNCTIONS, start + length
        unique, multi, strand = count * (1 - kind % 2), count * (kind % 2), kind // 6 - 1
        hint = (kind % 6 // 2 - 1) * count
        if self.info.format != ALIGNMENTS:
            return JunctionCounts(start, end, strand, hint, unique, multi if self.info.format == "star" else None, None)
        # Rows were written sorted, so runs hold nearly all that repeats.
        new = (np.diff(intron_keys(start, end), prepend=-1) != 0) | (np.diff(strand, prepend=2) != 0)
        first, positions = np.flatnonzero(new), Positions(new.cumsum() - 1, offset, anchor, unique, multi)
        hint, unique, multi = (np.add.reduceat(column, first) for column in (hint, unique, multi))
        return JunctionCounts(start[first], end[first], strand[first], hint, unique, multi, positions)

    def coverage(self, contig: str) -> Coverage | None:
        if self.info.format != ALIGNMENTS:
            return None
        by_track = _by_track(self._read("coverage", contig, ["track", "start", "length", "count"]))
        tracks = []
        for reverse in 0, 1:
            marks = [Marks(start, count) for start, _, count in by_track[reverse::2]]
            starts, ends, short_starts, short_ends, gaps, pairs, pieces = marks
            gap_lengths, pair_lengths, packed = (length for _, length, _ in by_track[reverse::2][-3:])
            bases, gc_bases = (Marks(pieces.position, pieces.count * own) for own in (packed >> 8, packed & 0xFF))
            blocks = starts, ends, short_starts, short_ends
            tracks.append(Track(1 - 2 * reverse, *blocks, gaps, gap_lengths, pairs, pair_lengths, bases, gc_bases))
        return Coverage(tuple(tracks))

    def _read(self, part: str, contig: str, columns: list[str]) -> np.ndarray:
        groups, parts = self.groups[part].get(contig, ()), [np.zeros((len(columns), 0), np.int32)]
        try:
            if whole := [group for group in groups if isinstance(group, int)]:
                parts.append(_read_groups(self.path, whole, columns))
            for group, first, end in (group for group in groups if not isinstance(group, int)):
                table = _shared_group(self.path, self.path.stat().st_ctime_ns, self.info.fingerprint, group)
                parts.append(table[[SCHEMA.names.index(name) for name in columns], first:end])
        except (OSError, KeyError, pa.ArrowException) as error:
            raise InputError(f"{self.path} is damaged ({error}). Delete it, and give {self.info} again.") from error
        return parts[1] if len(parts) == 2 else np.hstack(parts)


def _by_track(table: np.ndarray) -> list[np.ndarray]:
    """For each track of coverage, the other columns of its rows, sorted by position."""
    # Each batch was written in order, so a track is a few long runs, which overlap only where they meet.
    breaks = (table[0, 1:] != table[0, :-1]) | (table[1, 1:] < table[1, :-1])
    bounds = [0, *(np.flatnonzero(breaks) + 1).tolist(), table.shape[1]]
    runs = defaultdict(list)
    for first, stop in pairwise(bounds if table.size else ()):
        runs[table[0, first]].append(table[1:, first:stop])
    return [_merged(runs[track]) if track in runs else table[1:, :0] for track in range(2 * MARK_KINDS)]


def _merged(runs: list[np.ndarray]) -> np.ndarray:
    """Runs of columns that are each sorted by their first row, as one."""
    merged, seam = np.hstack(runs), 0
    for earlier, run in pairwise(runs):
        seam += earlier.shape[1]
        first = merged[0, :seam].searchsorted(run[0, 0], "right")
        stop = seam + run[0].searchsorted(merged[0, seam - 1])
        overlap = merged[:, first:stop]
        overlap[:] = overlap[:, overlap[0].argsort(kind="stable")]
    return merged


def _read_groups(path: Path, groups: list[int], columns: list[str]) -> np.ndarray:
    with pq.ParquetFile(path, pre_buffer=False, page_checksum_verification=True) as file:
        table = file.read_row_groups(groups, columns, use_threads=False).select(columns)
    values = np.empty((len(columns), len(table)), np.int32)
    for row, column in zip(values, table.columns, strict=True):
        np.concatenate([np.zeros(0, np.int32), *(chunk.to_numpy() for chunk in column.chunks)], out=row)
    return values


@lru_cache(maxsize=128)
def _shared_group(path: Path, _changed: int, _fingerprint: str, group: int) -> np.ndarray:
    return _read_groups(path, [group], SCHEMA.names)


def open_scan(path: Path) -> StoredScan:
    try:
        stored = pq.read_metadata(path).metadata or {}
        if _FACTS not in stored:
            raise InputError(f"{path} is a Parquet file, but no scan. Give the BAM or junction file.")
        footer = json.loads(stored[_FACTS])
    except (OSError, ValueError, pa.ArrowException) as error:
        raise damaged(path, error) from error
    if footer.get("version", VERSION) not in range(1, VERSION + 1):
        raise InputError(
            f"{path} is a scan of version {footer['version']}, and this lrsplice reads up to {VERSION}. "
            "Give the file that it was made from."
        )
    if stored.get(_FACTS_CRC) != _crc(stored[_FACTS]):
        raise damaged(path, "its footer fails its checksum")
    facts = footer["info"]
    facts["contigs"] = tuple(facts["contigs"])
    facts["lengths"] = facts["lengths"] and _shared(tuple(facts["lengths"].items()))
    return StoredScan(path, ScanInfo(**facts), footer["stamp"], footer["groups"], footer["version"])


def _crc(text: bytes) -> bytes:
    """Parquet has checksums for its pages only."""
    return b"%08x" % zlib.crc32(text)


@lru_cache(maxsize=4)
def _shared(lengths: tuple[tuple[str, int], ...]) -> dict[str, int]:
    """One copy for a whole cohort, whose genome may have many thousands of scaffolds."""
    return dict(lengths)
