"""Tracks for genome browsers: indexed GTF, and junctions."""

import io
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import pysam

from lrsplice.io.annotation import write_gtf
from lrsplice.model.coordinates import one_based, span_text
from lrsplice.model.transcript import Interval, Junction, Transcript

TBI_REACH = 1 << 29  # positions beyond need a CSI index


class DrawnPath(NamedTuple):
    """A piece of an event's path. Its names are our own, and need no escaping."""

    contig: str
    strand: str
    exons: tuple[Interval, ...]
    event_id: str
    event_type: str
    name: str
    colour: str


def sorted_paths(paths: Iterable[DrawnPath]) -> bytes:
    """GTF rows by contig and start, in which each event is a gene."""
    rows: dict[str, list[str]] = defaultdict(list)
    starts: dict[str, list[int]] = defaultdict(list)
    for contig, strand, exons, event, type_, name, colour in paths:
        names = f'gene_id "{event}"; transcript_id "{event}_{name}"; color "{colour}";'
        positions, whole, parts = _placed_rows(contig, strand, exons)
        rows[contig].append(f'{whole}{names} event_type "{type_}";\n')
        rows[contig] += [f"{part}{names}\n" for part in parts]
        starts[contig] += positions
    ordered = ((rows[contig], np.argsort(starts[contig], kind="stable").tolist()) for contig in sorted(rows))
    return "".join([own[i] for own, order in ordered for i in order]).encode()


@lru_cache(maxsize=1000)  # one path serves many events of its gene
def _placed_rows(contig: str, strand: str, exons: tuple[Interval, ...]) -> tuple[list[int], str, list[str]]:
    """The starts of a transcript's row and of its exons' rows, and those rows up to their attributes."""
    spans = [("transcript", exons[0][0], exons[-1][1]), *[("exon", start, end) for start, end in exons]]
    rows = [f"{contig}\tlrsplice\t{kind}\t{one_based(start)}\t{end}\t.\t{strand}\t.\t" for kind, start, end in spans]
    return [start for _, start, _ in spans], rows[0], rows[1:]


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
    # The mode goes to htslib, where the digit is the level of compression. The usual one takes twice as long.
    with pysam.BGZFile(str(path), "wb3", None) as file:  # type: ignore[arg-type]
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
