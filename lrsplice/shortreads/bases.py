"""The bases of the short reads at a place, which scans do not keep."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pysam

from lrsplice.io.bam import find_index, open_aligned
from lrsplice.io.contigs import match_contigs
from lrsplice.io.cram import cram_reference
from lrsplice.io.files import damaged, quiet_htslib
from lrsplice.io.genome import Genome
from lrsplice.model.long_reads import AlignedFile
from lrsplice.model.scan import ALIGNMENTS, FileScan

MOST_RECORDS = 5000  # at one place of one file
NOT_COUNTED = 0x4 | 0x100 | 0x200 | 0x800  # unmapped, secondary, failed and supplementary records


def indexed_alignments(scan: FileScan, genome: Genome, scratch: Path) -> AlignedFile | None:
    """The file that was scanned, if it is a BAM or CRAM file with an index."""
    if scan.info.format == ALIGNMENTS:
        path = Path(scan.info.source)
        with suppress(OSError, ValueError), quiet_htslib(), pysam.AlignmentFile(str(path)) as file:
            if index := find_index(path, file.is_cram):
                reference = None
                if file.is_cram:
                    matches = match_contigs(file.references, genome.lengths, path, genome)
                    contigs = {ours: theirs for theirs, ours in matches.items()}
                    reference = cram_reference(path, index, file.header, contigs, genome, scratch)[0]
                return AlignedFile(path, index, dict(scan.names), reference)
    return None


def bases_at(file: AlignedFile, contig: str, places: Iterable[Iterable[int]]) -> Iterator[list[tuple[str, bytes]]]:
    """For each place, the name and bases, clipped ones included, of the unique reads over any of its positions."""
    try:
        with open_aligned(file) as opened:
            for positions in places:
                found = (opened.fetch(file.contigs[contig], max(at, 0), max(at, 0) + 1) for at in positions)
                reads = (read for records in found for read in islice(records, MOST_RECORDS) if _counts(read))
                yield [(read.query_name or "", (read.query_sequence or "").encode()) for read in reads]
    except (OSError, ValueError) as error:
        raise damaged(file.path, error) from error


def _counts(read: pysam.AlignedSegment) -> bool:
    unique = read.get_tag("NH") == 1 if read.has_tag("NH") else read.mapping_quality > 0
    return unique and not read.flag & NOT_COUNTED
