"""Any short-read input, told by its content, to its scan in a cache folder."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from lrsplice.io.contigs import match_contigs
from lrsplice.io.files import first_bytes
from lrsplice.io.genome import Genome
from lrsplice.model.scan import ALIGNMENTS, intron_keys
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.output import staged_file
from lrsplice.shortreads.alignments import check_header, scan_alignments
from lrsplice.shortreads.junction_tables import FORMATS, JunctionRows, read_junction_table
from lrsplice.shortreads.leafcutter import leafcutter_samples, read_leafcutter
from lrsplice.shortreads.stored import MAGIC, ScanWriter, StoredScan, open_scan

_SAM_HEADER = re.compile(rb"@(HD|SQ|RG|PG|CO)\t")


@dataclass(frozen=True)
class ShortReadFile:
    path: Path
    kind: str  # ALIGNMENTS, "scan", "table" or "counts"
    format: str | None = None  # the user's word on a table
    columns: tuple[str, ...] = ("",)  # of "counts", the samples

    def cached(self, column: str, cache: Path) -> StoredScan | None:
        """Its scan, if there is one of the file as it is now."""
        if self.kind == "scan":
            return open_scan(self.path)
        with suppress(InputError):
            place = self._place(column, cache)
            scan = open_scan(place if place.exists() else self._place_before_moving(column, place))
            scan = replace(scan, info=replace(scan.info, source=str(self.path)))
            outdated = scan.version == 1 and bool(scan.info.fragment_length)  # it lacks the lengths of pairs
            return scan if scan.stamp == self._stamp() and not outdated else None
        return None

    def scan(self, columns: Sequence[str], cache: Path, genome: Genome | None) -> list[StoredScan]:
        """Read the file, once, and store a scan for each of these columns."""
        stamp, places = self._stamp(), [self._place(column, cache) for column in columns]
        if self.kind == ALIGNMENTS:
            with staged_file(places[0]) as draft:
                scan_alignments(self.path, draft, stamp, genome)
        else:
            for column, place, rows in zip(columns, places, self._tables(columns), strict=True):
                with staged_file(place) as draft:
                    self._store(rows, column, draft, stamp)
        return [open_scan(place) for place in places]

    def check(self, columns: Sequence[str], genome: Genome | None, scratch: Path) -> None:
        """Raise what `scan` would of a table, or of the header of alignments, but store nothing."""
        if self.kind == ALIGNMENTS:
            check_header(self.path, genome, scratch)
        else:
            for rows in self._tables(columns):
                if genome:
                    match_contigs(sorted(map(str, set(rows.contig))), genome.lengths, self.path, genome)

    def _tables(self, columns: Sequence[str]) -> Iterable[JunctionRows]:
        if self.kind == "counts":
            return read_leafcutter(self.path, columns, self.format)
        return [read_junction_table(self.path, self.format)]

    def _store(self, rows: JunctionRows, column: str, out: Path, stamp: str) -> None:
        keys, runs = intron_keys(rows.start, rows.end), np.flatnonzero(rows.contig[1:] != rows.contig[:-1]) + 1
        contigs: dict[str, list[np.ndarray]] = {}
        for run in np.split(np.arange(len(keys)), runs):
            contigs.setdefault(str(rows.contig[run[0]]), []).append(run)
        with ScanWriter(out) as writer:
            for contig, parts in sorted(contigs.items()):
                listed = np.concatenate(parts)
                listed = listed[keys[listed].argsort(kind="stable")]
                for multi, count in enumerate([rows.unique] if rows.multi is None else [rows.unique, rows.multi]):
                    kept = listed[count[listed] > 0] if multi else listed
                    writer.add_junctions(contig, keys[kept], count[kept], rows.strand[kept], multi)
            if not writer.junction_reads:
                what = f"all counts of {column}" if column else "all its counts"
                raise InputError(f"{self.path} contributes nothing: {what} are 0. Leave the sample out.")
            writer.finish(stamp, source=str(self.path), format=rows.format, column=column)

    def _place(self, column: str, cache: Path) -> Path:
        digest = hashlib.blake2b(os.fsencode(f"{self.path.resolve()}\0{column}"), digest_size=6).hexdigest()
        name = re.sub(r"[^\w-]+", "_", column or self.path.name, flags=re.ASCII)[:80]
        return cache / f"{name}.{digest}.scan"

    def _place_before_moving(self, column: str, place: Path) -> Path:
        """If its folder was renamed: the one scan of a file of this name, size and date that is no other file now."""
        if not place.parent.is_dir():
            return place
        scans = _stored_scans(place.parent, place.parent.stat().st_mtime_ns)
        alike = scans.get((place.name.partition(".")[0], self._stamp(), column), [])
        moved = [path for path, source in alike if not os.path.exists(source) or self.path.samefile(source)]
        return moved[0] if len(moved) == 1 else place

    def _stamp(self) -> str:
        status = self.path.stat()
        return f"{status.st_size} {status.st_mtime_ns} {self.format or ''}"


@lru_cache(maxsize=1)
def _stored_scans(cache: Path, _modified: int) -> dict[tuple[str, str, str], list[tuple[Path, str]]]:
    """Each scan's path and source, by its file's name, stamp and column."""
    scans = defaultdict(list)
    for path in cache.glob("*.scan"):
        with suppress(InputError):
            scan = open_scan(path)
            scans[path.name.partition(".")[0], scan.stamp, scan.info.column].append((path, scan.info.source))
    return scans


def identify(path: Path, cache: Path, format: str | None = None) -> ShortReadFile:
    """What kind of input this is. Alignments that were scanned as they are now are not opened."""
    if format and format not in FORMATS:
        raise InputError(f"'{format}' is no junction format. Choose one of {', '.join(FORMATS)}.")
    alignments = ShortReadFile(path, ALIGNMENTS)
    if path.is_file() and (scan := alignments.cached("", cache)) and scan.info.format == ALIGNMENTS:
        return alignments
    start = first_bytes(path)
    if not start:
        raise InputError(f"{path} is empty, and contributes nothing. Leave it out, or make it again.")
    if start.startswith((b"BAM\1", b"CRAM")) or _SAM_HEADER.match(start):
        return alignments
    if start.startswith(MAGIC):
        return ShortReadFile(path, "scan")
    if start.startswith((b"@", b">")):
        raise InputError(f"{path} holds sequences that are not aligned. Align short reads with STAR or HISAT2 first.")
    if start.startswith((b"BAI\1", b"CSI\1")):
        raise InputError(f"{path} is an index. Give the BAM file alone.")
    counts = format is not None and format.startswith("leafcutter")
    if columns := leafcutter_samples(path):
        return ShortReadFile(path, "counts", format if counts else None, tuple(columns))
    if counts:
        raise InputError(f"{path} is not a LeafCutter table: no row starts like chr1:100:200:clu_1_+. Omit the format.")
    return ShortReadFile(path, "table", format)
