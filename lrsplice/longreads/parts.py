"""The alignments at one base, supplementary ones too."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice

import pysam

from lrsplice.longreads.labels import read_labels
from lrsplice.longreads.many_files import fetch_records, open_some
from lrsplice.model.long_reads import AlignedFile, Labels, LongSample
from lrsplice.model.transcript import Interval, exons_of

UNUSABLE = 0x4 | 0x100 | 0x200  # unmapped, secondary or failed
MOST_WHOLE_READS = 20_000  # at one base; beyond these, only split reads are kept
STRETCH = 100_000  # bases


class AlignedPart:
    """Most are only counted, so a record's bases and exons are worked out on demand."""

    __slots__ = "_record", "labels", "name", "sample", "split"

    def __init__(self, record: pysam.AlignedSegment, sample: int, split: bool, labels: Labels | None) -> None:
        self._record, self.sample, self.name, self.labels = record, sample, record.query_name or "", labels
        self.split = split  # another part of the read aligns elsewhere

    @property
    def primary(self) -> bool:
        return not self._record.is_supplementary

    @property
    def bases(self) -> bytes:
        """On the genome's forward strand."""
        return (self._record.query_sequence or "").encode()

    @property
    def exons(self) -> tuple[Interval, ...]:
        introns, position = [], self._record.reference_start
        for operation, length in self._record.cigartuples or ():
            if operation == 3:  # N
                introns.append((position, position + length))
            if operation in (0, 2, 3, 7, 8):  # M, D, N, = and X
                position += length
        return exons_of(self._record.reference_start, tuple(introns), position)


class PartSource:
    def __init__(self, files: list[tuple[int, AlignedFile, pysam.AlignmentFile | None]]) -> None:
        self._files = files
        self._split: dict[tuple[AlignedFile, str, int], list[pysam.AlignedSegment]] = {}

    def at(self, contig: str, position: int) -> list[AlignedPart]:
        """Those with an exon at this base or just after it."""
        parts, position = [], max(0, position)
        for sample, file, opened in self._files:
            if contig not in file.contigs:
                continue
            usable = partial(_usable, sample, file, position)
            room = MOST_WHOLE_READS // len(self._files) + 1
            found = list(islice(usable(_reaching(file, opened, contig, position, position + 1)), room))
            if len(found) == room:
                split = usable(self._split_records(file, opened, contig, position))
                found += islice(split, sum(part.split for part in found), None)
            parts += found
        return parts

    def _split_records(
        self, file: AlignedFile, opened: pysam.AlignmentFile | None, contig: str, position: int
    ) -> list[pysam.AlignedSegment]:
        """A deep gene has many breakpoints to test, and is read once for all those of a stretch."""
        start = position - position % STRETCH
        if (key := (file, contig, start)) not in self._split:
            records = _reaching(file, opened, contig, start, start + STRETCH)
            self._split[key] = [record for record in records if record.has_tag("SA")]
        return [own for own in self._split[key] if own.reference_start <= position < (own.reference_end or 0)]


def _reaching(
    file: AlignedFile, opened: pysam.AlignmentFile | None, contig: str, start: int, end: int
) -> Iterator[pysam.AlignedSegment]:
    for record in fetch_records(file, opened, file.contigs[contig], start):
        if record.reference_start >= end:
            return
        yield record


def _usable(
    sample: int, file: AlignedFile, position: int, records: Iterable[pysam.AlignedSegment]
) -> Iterator[AlignedPart]:
    for record in records:
        if not record.flag & UNUSABLE and record.get_overlap(position, position + 5):
            labels, unlabelled = read_labels(record, file.labels) if file.labels else (None, "")
            if not unlabelled:
                yield AlignedPart(record, sample, record.has_tag("SA"), labels)


@contextmanager
def open_parts(samples: Sequence[LongSample]) -> Iterator[PartSource]:
    files = [(index, file) for index, sample in enumerate(samples) for file in sample.files]
    with open_some([file for _, file in files]) as handles:
        yield PartSource([(index, file, opened) for (index, file), opened in zip(files, handles, strict=True)])
