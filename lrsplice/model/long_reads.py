"""Samples of long reads, and their alignments as discovery needs them."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lrsplice.model.coordinates import span_text

# Cell barcode, UMI, haplotype (1, 2 or 0), phase set, and what is wrong with the read's tags. Text may be empty.
Labels = tuple[str, str, int, str, str]


class LabelScheme(NamedTuple):
    """Where the reads of a sample carry their cell barcode and their UMI."""

    has_cells: bool
    has_umis: bool
    cell_tag: str = ""
    umi_tag: str = ""
    name_pattern: re.Pattern[str] | None = None  # with the groups `cell` and `umi`, for what no tag holds


class Alignment(NamedTuple):
    start: int
    end: int
    sample: int
    name: str
    operations: bytes  # the CIGAR, packed as in a BAM file
    is_spliced: bool
    bases: str  # on the genome's forward strand; empty if the file does not hold them
    orientation: int  # 1 if the read runs along the genome, -1 if against it
    tagged_strand: int  # the transcript's strand according to the aligner: 1, -1 or 0
    tail_length: int  # of the poly(A) tail according to the basecaller; 0 if it gives none
    multimapped: bool
    other_parts: str  # the SA tag, if further parts of the read align elsewhere
    excluded: str  # why the read must not be counted, if it must not
    labels: Labels | None = None

    @property
    def cigar(self) -> str:
        return "".join([f"{own >> 4}{'MIDNSHP=XB??????'[own & 15]}" for own in memoryview(self.operations).cast("I")])


GRID = 1_000_000  # bases; the regions into which discovery splits a contig begin at multiples of this


class Region(NamedTuple):
    contig: str
    start: int
    end: int

    def __str__(self) -> str:
        return f"{self.contig}:{span_text(self.start, self.end)}"


@dataclass(frozen=True, slots=True)
class AlignedFile:
    """A coordinate-sorted BAM or CRAM file. `io.bam.open_aligned` opens it."""

    path: Path
    index: Path
    # Genome name -> the file's name, for every contig that both have.
    contigs: dict[str, str] = field(hash=False)
    reference: Path | None = None  # for CRAM: the genome under the file's contig names
    labels: LabelScheme | None = None


@dataclass(frozen=True, slots=True)
class LongSample:
    name: str
    files: tuple[AlignedFile, ...]


class Read(NamedTuple):
    name: str
    bases: str  # upper case, with T for U
    qualities: str | None
    tags: tuple[str, ...] = ()  # as SAM writes them
