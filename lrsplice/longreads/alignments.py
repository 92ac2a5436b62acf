"""Streams the samples' long-read alignments, region by region."""

import heapq
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from math import ceil
from operator import itemgetter

import pysam

from lrsplice.io.bam import open_aligned
from lrsplice.io.bgzf import blocks
from lrsplice.io.files import damaged
from lrsplice.longreads._records import RecordReader
from lrsplice.longreads.many_files import fetch_records, open_some
from lrsplice.model.coordinates import one_based
from lrsplice.model.long_reads import GRID, AlignedFile, Alignment, LongSample, Region

UNMAPPED, FURTHER_ALIGNMENT = 0x4, 0x900
READS_PER_BATCH = 6000
INDEX_BYTES_PER_READ = 4000  # each batch loads all indexes, and this many bytes take a tenth of a read's time
CRAM_BYTES_PER_READ = 500


def plan_batches(samples: Sequence[LongSample], lengths: Mapping[str, int]) -> list[list[Region]]:
    """Regions in genome order, in batches of similar work: large contigs are cut and small ones pooled."""
    reads: Counter[str] = Counter()
    for file in (file for sample in samples for file in sample.files):
        with open_aligned(file) as opened:
            if opened.is_cram:  # its index holds no counts
                density = file.path.stat().st_size / CRAM_BYTES_PER_READ / sum(lengths.values())
                reads.update({contig: ceil(density * lengths[contig]) for contig in file.contigs})
            else:
                totals = {entry.contig: entry.total for entry in opened.get_index_statistics()}
                reads.update({contig: totals[name] for contig, name in file.contigs.items()})
    batches: list[list[Region]] = []
    index_bytes = sum(file.index.stat().st_size for sample in samples for file in sample.files)
    load = size = max(READS_PER_BATCH, index_bytes / INDEX_BYTES_PER_READ)
    for contig, length in lengths.items():
        lines = ceil(length / GRID)
        pieces = min(ceil(reads[contig] / size), lines)
        for i in range(pieces):
            if load + reads[contig] / pieces > size:
                batches.append([])
                load = 0
            batches[-1].append(
                Region(contig, lines * i // pieces * GRID, min(length, lines * (i + 1) // pieces * GRID))
            )
            load += reads[contig] / pieces
    return batches


class AlignmentSource:
    def __init__(self, files: list[tuple[int, AlignedFile, pysam.AlignmentFile | None]]) -> None:
        self._files = files

    def fetch(self, contig: str, start: int) -> Iterator[Alignment]:
        """One alignment per read, sorted by start, from those that reach `start` to the end of the contig."""
        streams = [
            _alignments(sample, file, opened, file.contigs[contig], start)
            for sample, file, opened in self._files
            if contig in file.contigs
        ]
        return streams[0] if len(streams) == 1 else heapq.merge(*streams, key=itemgetter(0))


@contextmanager
def open_samples(samples: Sequence[LongSample]) -> Iterator[AlignmentSource]:
    files = [(index, file) for index, sample in enumerate(samples) for file in sample.files]
    with open_some([file for _, file in files]) as handles:
        yield AlignmentSource([(index, file, opened) for (index, file), opened in zip(files, handles, strict=True)])


def unplaced_reads(file: AlignedFile) -> Iterator[tuple[str, str]]:
    """The name of each read that lies in no region of the genome, and why."""
    with open_aligned(file) as opened:
        shared = set(file.contigs.values())
        for contig in (*(name for name in opened.references if name not in shared), "*"):
            for record in opened.fetch(contig):
                if not record.flag & FURTHER_ALIGNMENT:
                    yield str(record.query_name), "unmapped" if record.flag & UNMAPPED else "contig_not_in_genome"


def _alignments(
    sample: int, file: AlignedFile, opened: pysam.AlignmentFile | None, contig: str, start: int
) -> Iterator[Alignment]:
    reader = RecordReader(sample, file.labels, start)
    try:
        if file.reference:  # a CRAM file
            yield from filter(None, map(reader.from_pysam, fetch_records(file, opened, contig, start)))
            return
        # In a BAM file pysam only finds the first record, by the index.
        with nullcontext(opened) if opened else open_aligned(file) as handle:
            if (first := next(handle.fetch(contig, start), None)) is None:
                return
            following = handle.tell()
        yield from filter(None, [reader.from_pysam(first)])
        for block in blocks(file.path, following):
            yield from reader.from_block(block, first.reference_id)
            if reader.finished:
                return
        if reader.pending:
            raise ValueError("the file ends within it")
    except (OSError, ValueError) as error:
        place = f"{contig}:{one_based(reader.position)}"
        raise damaged(file.path, f"the record after {place} cannot be read: {error}") from error
