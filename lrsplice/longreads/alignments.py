"""Streams the samples' long-read alignments, region by region."""

import heapq
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import ceil
from operator import itemgetter

import pysam

from lrsplice.io.bam import open_aligned
from lrsplice.io.files import damaged
from lrsplice.longreads.labels import read_labels
from lrsplice.longreads.many_files import fetch_records, open_some
from lrsplice.model.long_reads import GRID, AlignedFile, Alignment, LongSample, Region

UNMAPPED, REVERSE, FAILED, FURTHER_ALIGNMENT = 0x4, 0x10, 0x200, 0x900
READS_PER_BATCH = 6000
CRAM_BYTES_PER_READ = 500
LONGEST_TAIL = 2**15 - 1  # lengths are held in 16 bits
STRAND_TAGS = "ts", "XS", "TS"
TAG_STRAND = {"+": 1, "-": -1}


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
    load = float(READS_PER_BATCH)
    for contig, length in lengths.items():
        lines = ceil(length / GRID)
        pieces = min(ceil(reads[contig] / READS_PER_BATCH), lines)
        for i in range(pieces):
            if load + reads[contig] / pieces > READS_PER_BATCH:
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
            _primary(fetch_records(file, opened, file.contigs[contig], start), sample, file)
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


def _primary(records: Iterator[pysam.AlignedSegment], sample: int, file: AlignedFile) -> Iterator[Alignment]:
    position, names = -1, set[str]()
    try:
        for record in records:
            flag = record.flag
            if flag & FURTHER_ALIGNMENT:
                continue
            start, name, cigar = record.reference_start, record.query_name or "", record.cigarstring
            has = record.has_tag
            if start != position:
                position = start
                names.clear()
            excluded = ""
            if flag & UNMAPPED or not cigar:
                excluded = "unmapped"
            elif flag & FAILED:
                excluded = "failed_quality_check"
            elif name in names:
                excluded = "repeated_name"
            elif has("dx") and record.get_tag("dx") == -1:
                excluded = "duplex_parent"
            names.add(name)
            labels, unlabelled = read_labels(record, file.labels) if file.labels or has("HP") else (None, "")
            orientation = -1 if flag & REVERSE else 1
            yield Alignment(
                start,
                record.reference_end or start + 1,
                sample,
                name,
                cigar or "",
                record.query_sequence or "",
                orientation,
                _tagged_strand(record, orientation),
                _tail_length(record.get_tag("pt")) if has("pt") else 0,
                record.mapping_quality == 0,
                str(record.get_tag("SA")) if has("SA") else "",
                excluded or unlabelled,
                labels,
            )
    except OSError as error:
        raise damaged(file.path, f"the record after position {position + 1} cannot be read") from error


def _tail_length(tag: object) -> int:
    """dorado writes 0 or -1 where it could not measure the tail."""
    return min(tag, LONGEST_TAIL) if isinstance(tag, int) and tag > 0 else 0


def _tagged_strand(record: pysam.AlignedSegment, orientation: int) -> int:
    # Character ts is relative to the read, XS and TS to the genome. Integer tags of these names mean other things.
    for tag in STRAND_TAGS:
        if record.has_tag(tag) and (strand := TAG_STRAND.get(str(record.get_tag(tag)))):
            # dorado, known by its qs, sets TS from the primers before it aligns.
            return strand * orientation if tag == "ts" or (tag == "TS" and record.has_tag("qs")) else strand
    return 0
