"""A quick look at a file of long reads: what it is, and whether it can be used with the genome."""

import logging
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

import pysam

from lrsplice.io.bam import find_index
from lrsplice.io.cram import cram_reference, require_cram_end
from lrsplice.io.files import damaged, first_bytes, quiet_htslib
from lrsplice.io.genome import Genome
from lrsplice.longreads import alignment_checks
from lrsplice.longreads.sample_labels import count_labels, header_labels
from lrsplice.longreads.unaligned import NOT_PRIMARY, read_bam, read_fastx, read_of
from lrsplice.model.long_reads import Read
from lrsplice.runtime.errors import InputError

log = logging.getLogger(__name__)

SAMPLED_READS = 200
FEWEST_TO_JUDGE = 20
ARRAY_TAILS, ARRAY_SHARE = 3, 0.25  # an array has at least these tails, and a file of arrays this share of them
LONGEST_SHORT_READ = 310  # Illumina's 2 x 300 cycles
_CONSENSUS_NAME = re.compile(r"(^|_)transcript/\d+$|/f\d+p\d+/\d+$|^PB\.\d+\.\d+")
_SUBREAD_NAME = re.compile(r"(m\w+/\d+)/\d+_\d+")
_TAIL = re.compile(r"(?:A{18,}|T{18,}).{0,200}")  # runs that lie close together are one tail
_SAM_START = re.compile(rb"@(HD|SQ|RG|PG|CO)\t|[^@>\t\n][^\t\n]*\t\d+\t[^\t\n]+\t\d+\t\d+\t")


@dataclass(frozen=True, slots=True)
class ReadFile:
    """A file that has passed inspection."""

    path: Path
    fastx: bool
    first_read: tuple[str, int]  # its name and a checksum of its bases, to recognise copies by
    from_sequencer: bool
    aligned: bool = False
    contigs: dict[str, str] = field(default_factory=dict, hash=False)  # genome name -> the file's name
    index: Path | None = None
    reference: Path | None = None
    may_be_multiplexed: bool = False  # only a pass over all its reads tells whether it holds several samples
    label: str = ""  # if it does, the one that is meant
    part: Path | None = None  # and, once the file has been split, where that sample's reads are

    def reads(self) -> Iterator[Read]:
        return read_fastx(self.part or self.path) if self.fastx else read_bam(self.part or self.path, self.reference)


def inspect_reads(path: Path, genome: Genome, scratch: Path, from_sequencer: bool = False) -> ReadFile | None:
    """Check a sample of the file's reads. None if it has none. A sequencer's own alignments are ignored."""
    start = first_bytes(path)
    if path.samefile(genome.source or genome.path):
        raise InputError(f"{path} is the genome. Do not give it as reads too, or in a folder of reads.")
    if not start:
        return None
    with quiet_htslib():
        if start.startswith((b"BAM\1", b"CRAM")) or _SAM_START.match(start):
            try:
                return _inspect_alignments(path, genome, scratch, from_sequencer)
            except (OSError, ValueError) as error:
                raise damaged(path, error) from error
        if not start.startswith((b"@", b">")):
            raise InputError(
                f"{path} is not FASTQ, FASTA, BAM, SAM or CRAM, plain or gzipped. "
                "Give basecalled reads in one of these formats."
            )
        reads = list(islice(read_fastx(path), SAMPLED_READS))
    if not any(read.bases for read in reads):
        return None
    if not from_sequencer:
        _check_lengths(path, [len(read.bases) for read in reads])
    # Files of single samples may have been joined end to end, so one label at the top proves nothing.
    mixed = len(_first_labels(path, True, None)) > (1 if from_sequencer else 0)
    return ReadFile(path, True, _check_reads(path, reads), from_sequencer, may_be_multiplexed=mixed)


def _inspect_alignments(path: Path, genome: Genome, scratch: Path, from_sequencer: bool) -> ReadFile | None:
    with pysam.AlignmentFile(str(path), check_sq=False) as file:
        header, cram, sam = file.header, file.is_cram, file.is_sam
    if cram:
        require_cram_end(path)
    contigs, index, reference = {}, None, None
    if header.nreferences and (cram or not from_sequencer):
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
            if not from_sequencer:
                _check_lengths(path, [record.infer_read_length() or record.query_length for record in records])
            first = _check_reads(path, [read_of(record) for record in records])
            aligned = bool(contigs) and not from_sequencer and any(not record.is_unmapped for record in records)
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
    listed = set() if from_sequencer else header_labels(header)
    labels = listed | _first_labels(path, False, reference)
    mixed = len(labels) > (1 if from_sequencer or aligned or listed else 0)
    return ReadFile(path, False, first, from_sequencer, aligned, contigs, index, reference, mixed)


def _check_lengths(path: Path, lengths: Sequence[int]) -> None:
    if len(lengths) >= FEWEST_TO_JUDGE and max(lengths) <= LONGEST_SHORT_READ:
        raise _short_reads(path, f"the longest of {len(lengths)} has {max(lengths)} bases")


def _first_labels(path: Path, fastx: bool, reference: Path | None) -> set[str]:
    return {label.sample for label in count_labels(path, fastx, reference, SAMPLED_READS)} - {""}


def _check_single_molecules(path: Path, reads: Sequence[Read]) -> None:
    tails = [count for read in reads if (count := len(_TAIL.findall(read.bases))) >= ARRAY_TAILS]
    if len(tails) > max(1, ARRAY_SHARE * len(reads)):
        raise InputError(
            f"{path} holds arrays of several cDNAs: {len(tails)} of {len(reads)} reads have {ARRAY_TAILS} to "
            f"{max(tails)} poly(A) tails, and each would count as one molecule. Segment Kinnex or MAS-Seq reads with "
            "skera split, or call the consensus of rolling-circle reads, and give the result."
        )
    wells = [match[1] for name in {read.name for read in reads} if (match := _SUBREAD_NAME.fullmatch(name))]
    if len(set(wells)) < len(wells) / 2:
        raise InputError(
            f"{path} holds PacBio subreads, which repeat each molecule. Run ccs on them, and give the HiFi reads."
        )


def _is_consensus(read: Read) -> bool:
    """Iso-Seq's `is` counts the reads behind a record. With a UMI, those are copies of one molecule."""
    tags = {tag[:2]: tag[5:] for tag in read.tags}
    return bool(_CONSENSUS_NAME.search(read.name)) or (tags.get("is", "1") != "1" and "XM" not in tags)


def _check_reads(path: Path, reads: Sequence[Read]) -> tuple[str, int]:
    """Look for lost U and for reads that are not one molecule each, and return the fingerprint of the first read."""
    _check_single_molecules(path, reads)
    # On the reverse strand, a lost U shows as a missing A.
    lost = sum(read.bases.count("N") > len(read.bases) / 10 and not {"A", "T"} <= set(read.bases) for read in reads)
    if lost > len(reads) / 2:
        raise InputError(
            f"{path}: its reads have N in place of every U, as happens when RNA reads are written to BAM "
            "unconverted. Give the original FASTQ file."
        )
    if sum(map(_is_consensus, reads)) > len(reads) / 2:
        log.warning(
            "%s holds clustered consensus reads (such as %s). Each stands for many molecules, so counts are not "
            "abundances and isoforms will lack support. Prefer the reads from before clustering (FLNC).",
            path,
            reads[0].name,
        )
    return reads[0].name, zlib.crc32(reads[0].bases.encode())


def _short_reads(path: Path, sign: str) -> InputError:
    return InputError(f"{path} holds short reads ({sign}). Give nanopore or PacBio reads as the long reads.")
