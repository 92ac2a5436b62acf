"""The one pass over a short-read BAM, CRAM or SAM file."""

import tempfile
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pysam

from lrsplice.io.bam import find_index, sort_and_index
from lrsplice.io.bgzf import blocks
from lrsplice.io.contigs import match_contigs
from lrsplice.io.cram import cram_reference, require_cram_end
from lrsplice.io.files import damaged, quiet_htslib
from lrsplice.io.genome import Genome
from lrsplice.model.scan import ALIGNMENTS, distinct_rows
from lrsplice.runtime.errors import InputError
from lrsplice.shortreads._fragments import FragmentReader, Unsorted
from lrsplice.shortreads.stored import ScanWriter

BATCH = 500_000  # block edges
REWRITTEN = 200_000  # records
LONG_READS = 500  # a mean length that no short-read platform reaches


def scan_alignments(path: Path, out: Path, stamp: str, genome: Genome | None = None) -> None:
    """Write the scan of `path`. A file that is not sorted by coordinate is first sorted, beside `out`."""
    with quiet_htslib(), tempfile.TemporaryDirectory(dir=out.parent) as temporary:
        scratch = Path(temporary)
        reference = _reference(path, genome, scratch)
        try:
            _scan(path, path, reference, out, stamp, scratch)
        except Unsorted:
            sort_and_index(path, scratch / "sorted.bam", scratch, reference=reference)
            _scan(path, scratch / "sorted.bam", None, out, stamp, scratch)


def check_header(path: Path, genome: Genome | None, scratch: Path) -> None:
    """What can be told before the scan: that the file is aligned, and to this genome."""
    with quiet_htslib():
        _reference(path, genome, scratch)
        with _open(path) as file:
            if genome:
                match_contigs(dict(zip(file.references, file.lengths, strict=True)), genome.lengths, path, genome)


def _open(path: Path, reference: Path | None = None) -> pysam.AlignmentFile:
    try:
        return pysam.AlignmentFile(str(path), check_sq=False, reference_filename=str(reference) if reference else None)
    except (OSError, ValueError) as error:
        raise damaged(path, error) from error


def _reference(path: Path, genome: Genome | None, scratch: Path) -> Path | None:
    with _open(path) as file:
        header, cram = file.header, file.is_cram
    if not header.nreferences:
        raise InputError(f"{path} is not aligned, or has no header. Align the reads with STAR or HISAT2.")
    if not cram:
        return None
    if genome is None:
        raise InputError(f"{path} is a CRAM file, which cannot be decoded without its genome. Give --genome.")
    require_cram_end(path)
    matches = match_contigs(dict(zip(header.references, header.lengths, strict=True)), genome.lengths, path, genome)
    contigs = {ours: theirs for theirs, ours in matches.items()}
    return cram_reference(path, find_index(path, cram), header, contigs, genome, scratch)[0]


def _record_blocks(file: pysam.AlignmentFile, path: Path, scratch: Path) -> Iterator[bytes]:
    """The records that follow the header, as BAM has them. Those of other formats are rewritten, some at a time."""
    if file.is_bam and file.compression == "BGZF":
        yield from blocks(path, file.tell())
        return
    records, piece = file.fetch(until_eof=True), scratch / "piece.bam"
    for first in records:
        with pysam.AlignmentFile(str(piece), "wbu", template=file) as rewritten:
            for record in chain([first], islice(records, REWRITTEN)):
                rewritten.write(record)
        with pysam.AlignmentFile(str(piece)) as rewritten:
            yield from blocks(piece, rewritten.tell())


def _scan(source: Path, path: Path, reference: Path | None, out: Path, stamp: str, scratch: Path) -> None:
    with _open(path, reference) as file, ScanWriter(out) as writer:
        reader, names = FragmentReader(_record_blocks(file, path, scratch), file.nreferences, BATCH), file.references
        batches = iter(reader)
        while True:
            try:
                batch = next(batches, None)
            except (OSError, ValueError) as error:
                raise damaged(source, error) from error
            if batch is None:
                break
            _store(writer, names[batch[0]], *batch[1:])
            if (length := _mean(reader.read_lengths)) > LONG_READS:
                raise InputError(f"{source} holds long reads ({length:,.0f} bases on average). Give short reads here.")
        pairs = max(reader.first_mates, reader.second_mates)
        if not (fragments := pairs + reader.singles):
            raise InputError(f"{source} holds no aligned reads. Leave it out, or align its reads again.")
        if not writer.junction_reads:
            raise InputError(
                f"{source} contributes nothing: none of its {fragments:,} reads or pairs has an intron. "
                "Align RNA reads to the genome, not to transcripts, with a spliced aligner such as STAR or HISAT2."
            )
        sizes = reader.fragment_lengths.cumsum()
        writer.finish(
            stamp,
            source=str(source),
            format=ALIGNMENTS,
            lengths=dict(zip(names, file.lengths, strict=True)),
            fragments=fragments,
            paired_share=pairs / fragments,
            read_length=_mean(reader.read_lengths),
            longest_read=int(np.flatnonzero(reader.read_lengths)[-1]),
            fragment_length=float(sizes.searchsorted(sizes[-1] / 2)) if sizes[-1] else None,
            skipped=dict(sorted(reader.skipped.items())),
        )


def _store(writer: ScanWriter, contig: str, marks: np.ndarray, introns: np.ndarray, splits: np.ndarray) -> None:
    writer.add_marks(contig, *np.unique(marks, return_counts=True))
    first, kind = distinct_rows(introns, (splits & 1) << 32 | splits)
    split = splits[first]
    writer.add_junctions(
        contig,
        introns[first],
        np.bincount(kind),
        strand=1 - 2 * (split & 1),
        multi=split >> 1 & 1,
        tag=np.array([0, 1, -1])[split >> 2 & 3],
        offset=split >> 16,
        anchor=split >> 4 & 0xFFF,
    )


def _mean(histogram: np.ndarray) -> float:
    return float(histogram @ np.arange(len(histogram)) / histogram.sum())
