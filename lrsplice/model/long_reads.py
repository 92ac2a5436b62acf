"""Samples of long reads, and their alignments as discovery needs them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lrsplice.model.coordinates import span_text


class Alignment(NamedTuple):
    start: int
    end: int
    sample: int
    name: str
    cigar: str
    bases: str  # on the genome's forward strand; empty if the file does not hold them
    orientation: int  # 1 if the read runs along the genome, -1 if against it
    tagged_strand: int  # the transcript's strand according to the aligner: 1, -1 or 0
    tagged_tail: bool  # the basecaller found a poly(A) tail
    multimapped: bool
    chimeric: bool  # another part of the read aligns elsewhere
    excluded: str  # why the read must not be counted, if it must not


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


@dataclass(frozen=True, slots=True)
class LongSample:
    name: str
    files: tuple[AlignedFile, ...]


class Read(NamedTuple):
    name: str
    bases: str  # upper case, with T for U
    qualities: str | None
    tags: tuple[str, ...] = ()  # as SAM writes them
