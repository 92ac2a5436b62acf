"""Tracks for genome browsers: indexed GTF, and junctions."""

import io
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from pathlib import Path
from typing import IO, NamedTuple

import pysam

from lrsplice.io.annotation import write_gtf
from lrsplice.model.coordinates import one_based, span_text
from lrsplice.model.transcript import Interval, Junction, Transcript

TBI_REACH = 1 << 29  # positions beyond need a CSI index


class DrawnPath(NamedTuple):
    """A piece of an event's path. Its names are our own, and need no escaping."""

    contig: str
    strand: str
    exons: Sequence[Interval]
    event_id: str
    event_type: str
    name: str
    colour: str


def sorted_paths(paths: Iterable[DrawnPath]) -> bytes:
    """GTF rows by contig and start, in which each event is a gene."""
    rows = []
    for contig, strand, exons, event, type_, name, colour in paths:
        rest = f'\t.\t{strand}\t.\tgene_id "{event}"; transcript_id "{event}_{name}"; color "{colour}";'
        start, end = exons[0][0], exons[-1][1]
        whole = f'\tlrsplice\ttranscript\t{one_based(start)}\t{end}{rest} event_type "{type_}";\n'
        rows.append((contig, start, whole))
        for start, end in exons:
            rows.append((contig, start, f"\tlrsplice\texon\t{one_based(start)}\t{end}{rest}\n"))
    rows.sort(key=itemgetter(0, 1))
    return "".join([contig + row for contig, _, row in rows]).encode()


def sorted_gtf(transcripts: Iterable[Transcript]) -> bytes:
    """GTF rows by contig and start. A transcript's row stays ahead of its exons."""
    text = io.StringIO()
    write_gtf(text, transcripts)
    return b"".join(sorted(text.getvalue().encode().splitlines(keepends=True), key=_position))


def _position(row: bytes) -> tuple[bytes, int]:
    fields = row.split(b"\t", 4)
    return fields[0], int(fields[3])


def write_indexed_gtf(path: Path, pieces: Iterable[bytes], title: str, reach: int) -> None:
    """Compress consecutive pieces of sorted rows, and index them. No row ends beyond `reach`."""
    with pysam.BGZFile(str(path), "wb", None) as file:
        file.write(f'#track name="{title}" gffTags="on"\n'.encode())
        for piece in pieces:
            file.write(piece)
    pysam.tabix_index(str(path), preset="gff", force=True, csi=reach >= TBI_REACH)


def write_junction_track(stream: IO[str], scores: Mapping[Junction, float], title: str) -> None:
    """Write BED12 rows that IGV draws as arcs, as thick as their scores. The blocks are one base each."""
    stream.write(f'track name="{title}" graphType=junctions\n')
    for (contig, start, end, strand), score in sorted(scores.items()):
        span = f"{start - 1}\t{end + 1}"
        name = f"{contig}:{span_text(start, end)}"
        stream.write(f"{contig}\t{span}\t{name}\t{score:.0f}\t{strand}\t{span}\t0\t2\t1,1\t0,{end - start + 1}\n")
