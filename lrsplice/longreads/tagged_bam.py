"""Alignments tagged with their reads' isoforms, for IGV to group and colour by."""

import heapq
import re
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, nullcontext
from pathlib import Path

import pysam

from lrsplice.io.bam import build_index, open_aligned
from lrsplice.longreads.many_files import fetch_records, open_some
from lrsplice.model.long_reads import AlignedFile, LongSample
from lrsplice.store.discovery import read_assignments

ISOFORM_TAG, PROBABILITY_TAG = "YI", "YP"
AMBIGUOUS, NO_PRIMARY = "ambiguous_name", "no_primary_alignment"


def index_assignments(assignments: Path, database: Path) -> None:
    """Put assignments.tsv.gz into a scratch database, where reads are looked up by name without filling memory."""
    rows = (
        (row.sample, row.read, row.transcript_id or row.status, row.probability)
        for row in read_assignments(assignments)
        if row.status != "repeated_name"  # a copy of the row that was counted
    )
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; CREATE TABLE reads (sample, name, label, probability)"
        )
        connection.executemany("INSERT INTO reads VALUES (?, ?, ?, ?)", rows)
        connection.execute("CREATE INDEX by_name ON reads (sample, name, label, probability)")


def write_tagged_bam(sample: LongSample, database: Path, out: Path) -> None:
    """Write all of a sample's records as one sorted, indexed BAM, under the genome's contig names."""
    query = "SELECT label, min(probability) FROM reads WHERE sample = ? AND name = ? GROUP BY label LIMIT 2"
    with ExitStack() as stack:
        connection = stack.enter_context(closing(sqlite3.connect(database)))
        connection.execute("BEGIN")  # or every look-up would lock the file anew
        sources = list(map(_Source, sample.files, stack.enter_context(open_some(sample.files))))
        header = _header(sources)
        bam = stack.enter_context(pysam.AlignmentFile(str(out), "wb", header=header))
        for contig in (*header.references, "*"):
            streams = [source.records(contig, header) for source in sources]
            for record in heapq.merge(*streams, key=lambda record: record.reference_start):
                found = connection.execute(query, (sample.name, record.query_name)).fetchall()
                label, probability = found[0] if len(found) == 1 else (AMBIGUOUS if found else NO_PRIMARY, None)
                record.set_tag(ISOFORM_TAG, label, "Z")
                record.set_tag(PROBABILITY_TAG, probability, "f")  # None removes an earlier run's
                bam.write(record)
    if build_index(out, out.parent) is None:
        raise OSError(f"Could not index {out}. Is the disk full?")


class _Source:
    def __init__(self, file: AlignedFile, opened: pysam.AlignmentFile | None) -> None:
        self.file, self.opened = file, opened
        with nullcontext(opened) if opened else open_aligned(file) as source:
            self.header = source.header
        self.renamed = {own: name for name, own in file.contigs.items() if own != name}
        self.contigs = {self.renamed.get(own, own): own for own in (*self.header.references, "*")}

    def records(self, contig: str, header: pysam.AlignmentHeader) -> Iterator[pysam.AlignedSegment]:
        if own := self.contigs.get(contig):
            as_it_is = not self.renamed and self.header.get_tid(own) == header.get_tid(contig)
            for record in fetch_records(self.file, self.opened, own):
                yield record if as_it_is else self._moved(record, header)

    def _moved(self, record: pysam.AlignedSegment, header: pysam.AlignmentHeader) -> pysam.AlignedSegment:
        def rename(match: re.Match[str]) -> str:
            return self.renamed.get(match[0], match[0])

        if record.has_tag("SA"):
            record.set_tag("SA", re.sub(r"(?<![^;])[^,;]+", rename, str(record.get_tag("SA"))), "Z")
        fields = record.to_string().split("\t", 7)
        fields[2], fields[6] = (self.renamed.get(fields[i], fields[i]) for i in (2, 6))
        return pysam.AlignedSegment.fromstring("\t".join(fields), header)


def _header(sources: list[_Source]) -> pysam.AlignmentHeader:
    contigs, groups = dict[str, int](), {}
    for source in sources:
        for own, length in zip(source.header.references, source.header.lengths, strict=True):
            contigs.setdefault(source.renamed.get(own, own), length)
        groups.update({group["ID"]: group for group in source.header.to_dict().get("RG", [])})
    return pysam.AlignmentHeader.from_dict(
        {
            "HD": {"VN": "1.6", "SO": "coordinate"},
            "SQ": [{"SN": name, "LN": length} for name, length in contigs.items()],
            "RG": list(groups.values()),
            "PG": sources[0].header.to_dict().get("PG", []),
        }
    )
