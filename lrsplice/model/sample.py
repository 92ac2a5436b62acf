"""Samples of long reads."""

from dataclasses import dataclass, field
from pathlib import Path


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
