"""Writing true alignments."""

from collections.abc import Iterable
from pathlib import Path

import pysam

from simulator.reference import Reference

MATCH, INSERTION, DELETION, SKIP, CLIP = range(5)


def header_of(reference: Reference) -> pysam.AlignmentHeader:
    contigs = [{"SN": name, "LN": len(bases)} for name, bases in reference.contigs.items()]
    return pysam.AlignmentHeader.from_dict({"HD": {"VN": "1.6", "SO": "coordinate"}, "SQ": contigs})


def aligned(
    header: pysam.AlignmentHeader, name: str, contig: str, start: int, cigar: Iterable[tuple[int, int]], bases: bytes
) -> pysam.AlignedSegment:
    record = pysam.AlignedSegment(header)
    record.query_name, record.reference_name, record.reference_start = name, contig, start
    record.cigartuples = [step for step in cigar if step[1]]
    record.query_sequence, record.mapping_quality = bases.decode(), 60
    return record


def write_sorted(path: Path, header: pysam.AlignmentHeader, records: Iterable[pysam.AlignedSegment]) -> Path:
    with pysam.AlignmentFile(str(path), "wb", header=header) as bam:
        for record in sorted(records, key=lambda record: (record.reference_id, record.reference_start)):
            bam.write(record)
    pysam.index(str(path))
    return path
