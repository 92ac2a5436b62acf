"""What one pass over a sample's short reads leaves: all that any catalog can ask of them later.

    for contig in sample.contigs:
        junctions = sample.junctions(contig)  # a JunctionCounts
        coverage = sample.coverage(contig)  # a Coverage, or None for a junction table

Nothing is held in memory between these calls. Strands are coded 1, -1, and 0 for unknown. None means unmeasured.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol

import numpy as np
from numpy.typing import ArrayLike

from lrsplice.model.coverage import STRAND_CODE, Coverage

Library = Literal["forward", "reverse", "unstranded"]  # dUTP libraries are "reverse": read 1 is antisense
LIBRARY_SIGN: dict[Library, int] = {"forward": 1, "reverse": -1, "unstranded": 0}
ALIGNMENTS = "alignments"


def intron_keys(starts: ArrayLike, ends: ArrayLike) -> np.ndarray:
    """One integer per intron, which sorts as (start, end) does."""
    return np.asarray(starts, np.int64) << 32 | np.asarray(ends, np.int64)


@dataclass(frozen=True)
class Positions:
    """A junction's fragments by where in the read it splits. Sorted by junction; an offset may have several rows."""

    junction: np.ndarray  # a row of the JunctionCounts
    offset: np.ndarray  # aligned bases of the read that lie left of the split
    anchor: np.ndarray  # those on its shorter side
    unique: np.ndarray
    multi: np.ndarray


@dataclass(frozen=True)
class JunctionCounts:
    """One contig's junctions, one row per (start, end, strand), in that order. Mates that share one count once."""

    start: np.ndarray
    end: np.ndarray
    strand: np.ndarray  # from the library's protocol or the table; 0 for an unstranded library
    hint: np.ndarray  # the sign is the strand by the aligner's XS tags: for rows of strand 0, where there is no genome
    unique: np.ndarray  # fragments with any anchor; for a table that does not tell multimapped ones apart, all
    multi: np.ndarray | None  # primary alignments of multimapped fragments
    positions: Positions | None

    def __len__(self) -> int:
        return len(self.start)

    def anchored(self, bases: int) -> np.ndarray:
        """Per row, the unique fragments with an anchor of this many bases. For a table, all of them."""
        if (positions := self.positions) is None:
            return self.unique
        return np.bincount(positions.junction, positions.unique * (positions.anchor >= bases), len(self)).astype(int)

    def lookup(
        self, starts: ArrayLike, ends: ArrayLike, strand: str | np.ndarray = ".", values: np.ndarray | None = None
    ) -> np.ndarray:
        """For each intron, `unique` (or `values`, whose last axis has the rows) summed where its strand allows."""
        keys, wanted = intron_keys(self.start, self.end), np.atleast_1d(intron_keys(starts, ends))
        codes = STRAND_CODE[strand] if isinstance(strand, str) else strand
        values = self.unique if values is None else values
        total = np.zeros((*values.shape[:-1], len(wanted)), values.dtype)
        first = keys.searchsorted(wanted)
        for step in range(len(STRAND_CODE) if len(keys) else 0):
            rows = np.minimum(first + step, len(keys) - 1)
            if not (found := (rows == first + step) & (keys[rows] == wanted)).any():
                break
            total += values.take(rows, axis=-1) * (found & (self.strand[rows] * codes >= 0))
        return total


def pool_junctions(parts: Sequence[JunctionCounts]) -> JunctionCounts:
    """The sum of counts whose rows may repeat and be in any order. What one part lacks, the sum lacks."""

    def joined(name: str, records: Sequence[object] = parts) -> np.ndarray:
        return np.concatenate([getattr(record, name) for record in records])

    start, end, strand = joined("start"), joined("end"), joined("strand")
    first, row = distinct_rows(intron_keys(start, end), strand)

    def summed(name: str) -> np.ndarray:
        return np.bincount(row, joined(name), len(first)).astype(np.int64)

    positions, tables = None, [part.positions for part in parts if part.positions is not None]
    if len(tables) == len(parts):
        origins = np.cumsum([0, *map(len, parts)])
        junction = row[np.concatenate([table.junction + n for table, n in zip(tables, origins, strict=False)])]
        offset, anchor = joined("offset", tables), joined("anchor", tables)
        kept, place = distinct_rows(junction << 32 | offset.astype(np.int64) << 16 | anchor)
        unique, multi = (np.bincount(place, joined(n, tables), len(kept)).astype(np.int64) for n in ("unique", "multi"))
        positions = Positions(junction[kept], offset[kept], anchor[kept], unique, multi)
    multimapped = summed("multi") if all(part.multi is not None for part in parts) else None
    return JunctionCounts(
        start[first], end[first], strand[first], summed("hint"), summed("unique"), multimapped, positions
    )


def distinct_rows(*columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One index for each distinct row, in sorted order, and for every row the number of its kind."""
    order = np.lexsort(columns[::-1])
    new = np.zeros(len(order), bool)
    new[:1] = True
    for column in columns:
        new[1:] |= np.diff(column[order]) != 0
    kind = np.empty(len(order), np.int64)
    kind[order] = new.cumsum() - 1
    return order[new], kind


@dataclass(frozen=True)
class ScanInfo:
    """The facts of one scanned file, or of one column of a count table."""

    source: str  # the file that was scanned
    format: str  # ALIGNMENTS, or a format of io.short.junction_tables
    fingerprint: str  # of the counts alone: "<junctions>-<everything>"
    junction_reads: int
    contigs: tuple[str, ...]  # those with reads
    column: str = ""  # the sample, in a table of several
    lengths: Mapping[str, int] | None = None
    fragments: int | None = None  # the library size: mapped reads or pairs, multimapped ones included
    paired_share: float | None = None  # of the fragments
    read_length: float | None = None  # the mean, without clipped bases
    longest_read: int | None = None
    fragment_length: float | None = None  # the median; None for single reads too
    skipped: Mapping[str, int] = field(default_factory=dict)  # records, by reason

    def __str__(self) -> str:
        return self.source + (f" (column {self.column})" if self.column else "")

    @property
    def lists_all(self) -> bool:
        """Whether a junction that is absent had no reads. LeafCutter lists clustered introns only."""
        return not self.format.startswith("leafcutter")


class ScanSource(Protocol):
    """A stored scan, under the file's own contig names. Its strand is read 1's direction, or what the table says.

    Its junction rows may repeat, and be in any order.
    """

    @property
    def info(self) -> ScanInfo: ...

    def junctions(self, contig: str) -> JunctionCounts: ...

    def coverage(self, contig: str) -> Coverage | None: ...


@dataclass(frozen=True)
class FileScan:
    """A stored scan, with what it takes to read it in the run's contig names and the RNA's strand."""

    source: ScanSource
    names: Mapping[str, str]  # the run's name -> the file's, for contigs with reads
    library: Library
    trust_tags: bool = True
    end_shift: int = 0  # LeafCutter's versions differ by one base

    @property
    def info(self) -> ScanInfo:
        return self.source.info

    def junctions(self, contig: str, positions: bool = True) -> JunctionCounts:
        raw = self.source.junctions(self.names.get(contig, ""))
        raw = raw if positions else replace(raw, positions=None)
        strand = raw.strand * LIBRARY_SIGN[self.library]
        hint = raw.hint * self.trust_tags
        return pool_junctions([replace(raw, end=raw.end + self.end_shift, strand=strand, hint=hint)])

    def coverage(self, contig: str) -> Coverage | None:
        if (raw := self.source.coverage(self.names.get(contig, ""))) is None:
            return None
        return Coverage(tuple(replace(t, strand=t.strand * LIBRARY_SIGN[self.library]) for t in raw.tracks))


@dataclass(frozen=True)
class SampleScan:
    """One sample's files, pooled. It is light and can be sent to workers."""

    name: str
    files: tuple[FileScan, ...]

    def junctions(self, contig: str) -> JunctionCounts:
        parts = [file.junctions(contig) for file in self.files]
        return parts[0] if len(parts) == 1 else pool_junctions(parts)

    def coverage(self, contig: str) -> Coverage | None:
        if not self.has_coverage:
            return None
        return Coverage(tuple(t for file in self.files if (part := file.coverage(contig)) for t in part.tracks))

    @property
    def contigs(self) -> list[str]:
        """Those with reads. Any other may be asked for too, and is empty."""
        return sorted({name for file in self.files for name in file.names})

    @property
    def has_coverage(self) -> bool:
        """False if any file is a junction table. Then positions, coverage and what follows from them are None."""
        return all(file.info.format == ALIGNMENTS for file in self.files)

    @property
    def lists_all(self) -> bool:
        """False if a junction that is absent is unmeasured, and not zero."""
        return all(file.info.lists_all for file in self.files)

    @property
    def library(self) -> str:
        libraries = {file.library for file in self.files}
        return libraries.pop() if len(libraries) == 1 else "mixed"

    @property
    def fingerprint(self) -> str:
        prints = sorted(file.info.fingerprint for file in self.files)
        return prints[0] if len(prints) == 1 else hashlib.blake2b("".join(prints).encode(), digest_size=12).hexdigest()

    @property
    def junction_reads(self) -> int:
        return sum(file.info.junction_reads for file in self.files)

    @property
    def fragments(self) -> int | None:
        return sum(file.info.fragments or 0 for file in self.files) if self.has_coverage else None

    @property
    def paired_share(self) -> float | None:
        return self._mean("paired_share")

    @property
    def read_length(self) -> float | None:
        return self._mean("read_length")

    @property
    def fragment_length(self) -> float | None:
        return self._mean("fragment_length")

    def _mean(self, name: str) -> float | None:
        known = sorted(
            (x, file.info.fragments or 0) for file in self.files if (x := getattr(file.info, name)) is not None
        )
        return sum(x * n for x, n in known) / sum(n for _, n in known) if known and self.has_coverage else None
