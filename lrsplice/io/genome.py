"""Random access to a genome FASTA."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import pysam

from lrsplice.io.contigs import alternate_haplotypes
from lrsplice.io.fasta_index import indexed_fasta
from lrsplice.io.files import damaged
from lrsplice.model.coordinates import span_text
from lrsplice.model.sequence import reverse_complement
from lrsplice.model.transcript import Interval, Transcript
from lrsplice.runtime.messages import examples

log = logging.getLogger(__name__)

BASES_PER_FETCH = 2000  # reading this many takes about as long as a further call


@dataclass(frozen=True)
class Genome:
    """A light handle that can be sent to workers; each process opens the file for itself."""

    path: Path
    index: Path
    source: Path | None = None  # the user's file, of which `path` may be a link or a copy

    def __str__(self) -> str:
        return str(self.source or self.path)

    @property
    def lengths(self) -> dict[str, int]:
        return _lengths(self._fasta())

    def fetch(self, contig: str, start: int, end: int) -> bytes:
        """Upper-case bases, with N for any position outside the contig."""
        try:
            bases = self._fasta().fetch(contig, max(0, start), max(0, end)).encode().upper()
        except ValueError as error:
            raise damaged(self.source or self.path, f"{contig}:{span_text(start, end)} cannot be read") from error
        return (b"N" * (min(0, end) - min(0, start)) + bases).ljust(end - start, b"N")

    def fetch_each(self, contig: str, intervals: Sequence[Interval]) -> list[bytes]:
        """The same for several intervals. Those that lie close together are read at once."""
        first, last = min(intervals)[0], max([end for _, end in intervals])
        if last - first > BASES_PER_FETCH * len(intervals):
            return [self.fetch(contig, start, end) for start, end in intervals]
        bases = self.fetch(contig, first, last)
        return [bases[start - first : end - first] for start, end in intervals]

    def motif(self, contig: str, start: int, end: int) -> bytes:
        """An intron's first two and last two bases, on the forward strand: a key of MOTIF_STRAND if it is usual."""
        return self.fetch(contig, start, start + 2) + self.fetch(contig, end - 2, end)

    def spliced(self, transcript: Transcript) -> bytes:
        """The transcript's sequence, 5' to 3'."""
        bases = b"".join(self.fetch_each(transcript.contig, transcript.exons))
        return reverse_complement(bases) if transcript.strand == "-" else bases

    def _fasta(self) -> pysam.FastaFile:
        return _opened(self, os.getpid())


@lru_cache(maxsize=4)
def _opened(genome: Genome, _pid: int) -> pysam.FastaFile:
    # Keyed by process: a forked worker must not share its parent's file offset.
    return pysam.FastaFile(str(genome.path), filepath_index=str(genome.index))


@lru_cache(maxsize=4)
def _lengths(fasta: pysam.FastaFile) -> dict[str, int]:
    """Made once, since a genome may have 100,000 scaffolds and be asked about each."""
    return dict(zip(fasta.references, fasta.lengths, strict=True))


def open_genome(path: Path, scratch: Path) -> Genome:
    """Make `path` ready for random access, writing whatever that takes into `scratch`."""
    fasta = indexed_fasta(path, scratch)
    genome = Genome(fasta, Path(f"{fasta}.fai"), path)
    _opened.cache_clear()  # the same path may hold another genome by now
    if alternates := alternate_haplotypes(genome.lengths):
        log.warning(
            "%s holds alternate haplotypes (%s). Reads from those regions align equally well twice and lose their "
            "mapping quality. Prefer the primary assembly.",
            path,
            examples(alternates),
        )
    return genome
