"""A quick look at a file of long reads: what it is, and whether it can be used with the genome."""

import gzip
import logging
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

import pysam

from lrsplice.io import alignment_checks
from lrsplice.io.bam import find_index
from lrsplice.io.cram import cram_reference, require_cram_end
from lrsplice.io.files import damaged, quiet_htslib
from lrsplice.io.genome import Genome
from lrsplice.io.reads import NOT_PRIMARY, Read, read_bam, read_fastx, read_of
from lrsplice.runtime.errors import InputError

log = logging.getLogger(__name__)

SAMPLED_READS = 200
FEWEST_TO_JUDGE = 20
LONGEST_SHORT_READ = 310  # Illumina's 2 x 300 cycles
_CONSENSUS_NAME = re.compile(r"(^|_)transcript/\d+$|/f\d+p\d+/\d+$|^PB\.\d+\.\d+")
_SAM_START = re.compile(rb"@(HD|SQ|RG|PG|CO)\t|[^@>\t\n][^\t\n]*\t\d+\t[^\t\n]+\t\d+\t\d+\t")


@dataclass(frozen=True, slots=True)
class ReadFile:
    """A file that has passed inspection."""

    path: Path
    fastx: bool
    first_read: tuple[str, int]  # its name and a checksum of its bases, to recognise copies by
    aligned: bool = False
    contigs: dict[str, str] = field(default_factory=dict, hash=False)  # genome name -> the file's name
    index: Path | None = None
    reference: Path | None = None

    def reads(self) -> Iterator[Read]:
        return read_fastx(self.path) if self.fastx else read_bam(self.path, self.reference)


def inspect_reads(path: Path, genome: Genome, scratch: Path, realign: bool = False) -> ReadFile | None:
    """Check a sample of the file's reads. None if it has none. With `realign`, its alignments are ignored."""
    if path.samefile(genome.source or genome.path):
        raise InputError(f"{path} is the genome. Do not give it as reads too, or in a folder of reads.")
    with quiet_htslib():
        try:
            start = _first_bytes(path)
            if start.startswith((b"BAM\1", b"CRAM")) or _SAM_START.match(start):
                return _inspect_alignments(path, genome, scratch, realign)
        except (OSError, ValueError, EOFError, zlib.error) as error:
            if isinstance(error, PermissionError):
                raise InputError(f"{path} cannot be read. Check its permissions.") from error
            raise damaged(path, error) from error
        if not (start := start.removeprefix(b"\xef\xbb\xbf").lstrip()):
            return None
        if not start.startswith((b"@", b">")):
            raise InputError(
                f"{path} is not FASTQ, FASTA, BAM, SAM or CRAM, plain or gzipped. "
                "Give basecalled reads in one of these formats."
            )
        reads = list(islice(read_fastx(path), SAMPLED_READS))
    return ReadFile(path, True, _check_reads(path, reads)) if any(read.bases for read in reads) else None


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return (gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file).read(4096)


def _inspect_alignments(path: Path, genome: Genome, scratch: Path, realign: bool) -> ReadFile | None:
    with pysam.AlignmentFile(str(path), check_sq=False) as file:
        header, cram, sam = file.header, file.is_cram, file.is_sam
    if cram:
        require_cram_end(path)
    contigs, index, reference = {}, None, None
    if header.nreferences and (cram or not realign):
        contigs = alignment_checks.shared_contigs(path, header, genome)
        index = None if sam else find_index(path, cram)
        if cram:
            reference, index = cram_reference(path, index, header, contigs, genome, scratch)
    with pysam.AlignmentFile(
        str(path),
        check_sq=False,
        index_filename=str(index) if index else None,
        reference_filename=str(reference) if reference else None,
    ) as file:
        try:
            primary = (record for record in file.fetch(until_eof=True) if not record.flag & NOT_PRIMARY)
            spread = index is not None and not cram
            records = list(islice(primary, 1 if spread else SAMPLED_READS))
            if not records:
                return None
            if spread:
                records += alignment_checks.spread_records(file, SAMPLED_READS)
            if sum(record.is_paired for record in records) > len(records) / 2:
                raise _short_reads(path, "they are paired")
            first = _check_reads(path, [read_of(record) for record in records], max(map(_length, records)))
            aligned = bool(contigs) and not realign and any(not record.is_unmapped for record in records)
            if aligned:
                alignment_checks.check_bases(path, records, contigs, genome)
                if not any("N" in (record.cigarstring or "") for record in records):
                    if spread:
                        file.reset()
                    alignment_checks.check_spliced(path, header, primary if spread else chain(records, primary))
        except OSError as error:
            if cram:
                raise InputError(
                    f"{path} cannot be decoded with {genome}. Give the genome that it was compressed against; "
                    "if this is it, the file is damaged."
                ) from error
            raise
    return ReadFile(path, False, first, aligned, contigs, index, reference)


def _length(record: pysam.AlignedSegment) -> int:
    return record.infer_read_length() or record.query_length


def _check_reads(path: Path, reads: Sequence[Read], longest: int = 0) -> tuple[str, int]:
    longest = max(longest, *(len(read.bases) for read in reads))
    if len(reads) >= FEWEST_TO_JUDGE and longest <= LONGEST_SHORT_READ:
        raise _short_reads(path, f"the longest of {len(reads)} has {longest} bases")
    # On the reverse strand, a lost U shows as a missing A.
    lost = sum(read.bases.count("N") > len(read.bases) / 10 and not {"A", "T"} <= set(read.bases) for read in reads)
    if lost > len(reads) / 2:
        raise InputError(
            f"{path}: its reads have N in place of every U, as happens when RNA reads are written to BAM "
            "unconverted. Give the original FASTQ file."
        )
    consensus = sum(
        bool(_CONSENSUS_NAME.search(read.name)) or any(tag.startswith("is:i:") for tag in read.tags) for read in reads
    )
    if consensus > len(reads) / 2:
        log.warning(
            "%s holds clustered consensus reads (such as %s). Each stands for many molecules, so counts are not "
            "abundances and isoforms will lack support. Prefer the reads from before clustering (FLNC).",
            path,
            reads[0].name,
        )
    return reads[0].name, zlib.crc32(reads[0].bases.encode())


def _short_reads(path: Path, sign: str) -> InputError:
    return InputError(f"{path} holds short reads ({sign}). Give nanopore or PacBio reads as the long reads.")
