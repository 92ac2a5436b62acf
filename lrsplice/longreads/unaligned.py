"""Unaligned reads from FASTQ, FASTA and BAM files."""

import re
from collections.abc import Iterator
from pathlib import Path

import pysam

from lrsplice.io.files import damaged, last_bytes
from lrsplice.model.long_reads import Read
from lrsplice.runtime.errors import InputError

# Tails, duplex and split-read origin, orientation, barcodes, UMIs, and consensus depth. Not the basecaller's
# integer `ts`, which would clash with the aligner's.
KEPT_TAGS = frozenset(
    {"pt", "pa", "dx", "pi", "TS", "BC", "bc", "CB", "CR", "XC", "UB", "UR", "RX", "XM", "MI", "np", "rq", "is"}
)
LONGEST_NAME = 254  # BAM's limit
LONGEST_READ = 5_000_000
NOT_PRIMARY = 0x900

_TAG = re.compile(r"\w\w:(i:-?\d+|f:-?[\d.]+(e[-+]?\d+)?|A:\S|Z:\S*|B:[cCsSiI](,-?\d+)+)")
_AS_DNA = str.maketrans("acgtnuU", "ACGTNTT")
_BASES = b"ACGTNRYKMSWBDHVrykmswbdhv"


def read_fastx(path: Path) -> Iterator[Read]:
    """The reads of a FASTQ or FASTA file, gzipped or not, with the SAM tags in their comments."""
    number, fastq, bases = 0, False, ""
    try:
        with pysam.FastxFile(str(path)) as records:
            for number, record in enumerate(records, 1):
                name, bases = record.name or "", (record.sequence or "").rstrip().translate(_AS_DNA)
                fastq = fastq or bool(record.quality)
                if fastq and bases and not record.quality:
                    raise damaged(path, f"read {number:,}, {name}, has no qualities")
                if not 0 < len(name) <= LONGEST_NAME:
                    raise InputError(f"{path}: read {number:,} needs a name of 1 to {LONGEST_NAME} characters.")
                if len(bases) > LONGEST_READ:
                    raise InputError(
                        f"{path}: {name} has {len(bases):,} bases, and reads may have {LONGEST_READ:,}. "
                        "If this is a genome, do not give it as reads."
                    )
                if odd := bases.encode().translate(None, _BASES):
                    raise InputError(
                        f"{path}: read {number:,}, {name}, holds {chr(odd[0])!r}, which is no base. "
                        "Mend the record, or copy the file again."
                    )
                words = (record.comment or "").split()
                tags = {word[:2]: word for word in words if word[:2] in KEPT_TAGS and _TAG.fullmatch(word)}
                yield Read(name, bases, (record.quality or "")[: len(bases)] or None, tuple(tags.values()))
    except (ValueError, OSError) as error:
        raise damaged(path, f"after read {number:,}") from error
    if fastq and not bases and not path.name.endswith("gz") and b"\n+" not in last_bytes(path, 8):
        raise damaged(path, f"it ends at the name of read {number:,}")


def read_of(record: pysam.AlignedSegment) -> Read:
    """A BAM record as it was sequenced."""
    fields = record.to_string().split("\t")
    qualities = None if fields[10] == "*" else fields[10][:: -1 if record.is_reverse else 1]
    tags = tuple(tag for tag in fields[11:] if tag[:2] in KEPT_TAGS)
    return Read(fields[0], record.get_forward_sequence() or "", qualities, tags)


def read_bam(path: Path, reference: Path | None = None) -> Iterator[Read]:
    """The reads of a BAM, SAM or CRAM file, each once, whether or not they are aligned."""
    number = 0
    try:
        with pysam.AlignmentFile(
            str(path), check_sq=False, reference_filename=str(reference) if reference else None
        ) as file:
            for record in file.fetch(until_eof=True):
                number += 1
                if not record.flag & NOT_PRIMARY:
                    yield read_of(record)
    except (ValueError, OSError) as error:
        raise damaged(path, f"after record {number:,}") from error
