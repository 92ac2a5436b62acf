"""Samples of long reads."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class LongSample:
    """One sample's alignments: coordinate-sorted BAM or CRAM files, each with its index."""

    name: str
    files: tuple[tuple[Path, Path], ...]
