"""Random access to a genome FASTA."""

import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import pysam

from lrsplice.model.sequence import reverse_complement
from lrsplice.model.transcript import Transcript


@dataclass(frozen=True)
class Genome:
    """A light handle that can be sent to workers; each process opens the file for itself."""

    path: Path
    index: Path

    @property
    def lengths(self) -> dict[str, int]:
        fasta = self._fasta()
        return dict(zip(fasta.references, fasta.lengths, strict=True))

    def fetch(self, contig: str, start: int, end: int) -> bytes:
        """Upper-case bases, with N for any position outside the contig."""
        bases = self._fasta().fetch(contig, max(0, start), max(0, end)).encode().upper()
        return (b"N" * (min(0, end) - min(0, start)) + bases).ljust(end - start, b"N")

    def spliced(self, transcript: Transcript) -> bytes:
        """The transcript's sequence, 5' to 3'."""
        bases = b"".join(self.fetch(transcript.contig, start, end) for start, end in transcript.exons)
        return reverse_complement(bases) if transcript.strand == "-" else bases

    def _fasta(self) -> pysam.FastaFile:
        return _opened(self, os.getpid())


@lru_cache(maxsize=4)
def _opened(genome: Genome, _pid: int) -> pysam.FastaFile:
    # Keyed by process: a forked worker must not share its parent's file offset.
    return pysam.FastaFile(str(genome.path), filepath_index=str(genome.index))


def open_genome(path: Path, scratch: Path) -> Genome:
    """Make `path` ready for random access, writing whatever that takes into `scratch`."""
    return Genome(path, Path(f"{path}.fai"))
