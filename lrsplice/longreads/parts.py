"""The alignments at one base, supplementary ones too."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from typing import NamedTuple

import pysam

from lrsplice.longreads.labels import read_labels
from lrsplice.longreads.many_files import fetch_records, open_some
from lrsplice.model.long_reads import AlignedFile, Labels, LongSample
from lrsplice.model.transcript import Interval, exons_of

UNUSABLE = 0x4 | 0x100 | 0x200  # unmapped, secondary or failed
MOST_WHOLE_READS = 20_000  # at one base; beyond these, only split reads are kept


class AlignedPart(NamedTuple):
    sample: int
    name: str
    primary: bool
    split: bool  # another part of the read aligns elsewhere
    exons: tuple[Interval, ...]
    bases: bytes
    labels: Labels | None


class PartSource:
    def __init__(self, files: list[tuple[int, AlignedFile, pysam.AlignmentFile | None]]) -> None:
        self._files = files

    def at(self, contig: str, position: int) -> list[AlignedPart]:
        """Those with an exon over this base."""
        parts, position = [], max(0, position)
        for sample, file, opened in self._files:
            if contig not in file.contigs:
                continue
            records, room = (
                fetch_records(file, opened, file.contigs[contig], position),
                MOST_WHOLE_READS // len(self._files) + 1,
            )
            for record in takewhile(lambda record: record.reference_start <= position, records):
                split = record.has_tag("SA")
                if record.flag & UNUSABLE or not (split or room > 0) or not record.get_overlap(position, position + 5):
                    continue
                labels, unlabelled = read_labels(record, file.labels) if file.labels else (None, "")
                if not unlabelled:
                    room -= 1
                    name, bases = record.query_name or "", (record.query_sequence or "").encode()
                    parts.append(
                        AlignedPart(sample, name, not record.is_supplementary, split, _exons(record), bases, labels)
                    )
        return parts


@contextmanager
def open_parts(samples: Sequence[LongSample]) -> Iterator[PartSource]:
    files = [(index, file) for index, sample in enumerate(samples) for file in sample.files]
    with open_some([file for _, file in files]) as handles:
        yield PartSource([(index, file, opened) for (index, file), opened in zip(files, handles, strict=True)])


def _exons(record: pysam.AlignedSegment) -> tuple[Interval, ...]:
    introns, position = [], record.reference_start
    for operation, length in record.cigartuples or ():
        if operation == 3:  # N
            introns.append((position, position + length))
        if operation in (0, 2, 3, 7, 8):  # M, D, N, = and X
            position += length
    return exons_of(record.reference_start, tuple(introns), position)
