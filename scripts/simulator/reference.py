"""A genome with its true transcripts, and how to build one around given exons."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pysam

from lrsplice.io.annotation import write_fasta, write_gtf
from lrsplice.io.genome import Genome
from lrsplice.model.sequence import reverse_complement
from lrsplice.model.transcript import Interval, Transcript, structure_id

BASES = np.frombuffer(b"ACGT", np.uint8)
CONTIG = "chr1"
FLANK = 1000
DONOR, ACCEPTOR = b"GTAAGT", b"TTTCTTTCCTTGCAG"


@dataclass
class Reference:
    contigs: dict[str, bytearray]
    transcripts: list[Transcript]

    def __getitem__(self, transcript_id: str) -> Transcript:
        return {transcript.id: transcript for transcript in self.transcripts}[transcript_id]

    def plant(self, start: int, bases: bytes, strand: str = "+", contig: str = CONTIG) -> None:
        """Make the genome from `start` to `start + len(bases)` read `bases` on `strand`."""
        if not 0 <= start <= len(self.contigs[contig]) - len(bases):
            raise ValueError(f"{contig}:{start} leaves no room for {len(bases)} bases")
        self.contigs[contig][start : start + len(bases)] = _oriented(bases, strand)

    def fetch(self, exons: Iterable[Interval], strand: str = "+", contig: str = CONTIG) -> bytes:
        return _oriented(b"".join(self.contigs[contig][start:end] for start, end in exons), strand)

    def spliced(self, transcript: Transcript) -> bytes:
        """The transcript's sequence, 5' to 3'."""
        return self.fetch(transcript.exons, transcript.strand, transcript.contig)

    def write_genome(self, path: Path) -> Genome:
        """Write the FASTA and its index."""
        with open(path, "w") as stream:
            write_fasta(stream, ((name, bytes(bases)) for name, bases in self.contigs.items()))
        pysam.faidx(str(path))
        return Genome(path, Path(f"{path}.fai"))

    def write_gtf(self, path: Path) -> Path:
        with open(path, "w") as stream:
            write_gtf(stream, self.transcripts)
        return path


def transcript(
    exons: Iterable[Interval], strand: str = "+", name: str = "", gene: str = "G1", contig: str = CONTIG
) -> Transcript:
    """A transcript from its exons alone, named after them unless `name` is given."""
    ordered = tuple(sorted(exons))
    return Transcript(name or structure_id("T", contig, strand, ordered), gene, contig, strand, ordered)


def build_reference(
    transcripts: Iterable[Transcript], motifs: Mapping[Interval, bytes] | None = None, seed: int = 0, length: int = 0
) -> Reference:
    """Random sequence with splice sites at the transcripts' introns.

    Introns are GT-AG, with a consensus context, unless `motifs` gives their four bases on the transcript's strand.
    Contigs end 1,000 bases after their last exon, or at `length` if that is later.
    """
    transcripts, random = list(transcripts), np.random.RandomState(seed)
    lengths: dict[str, int] = {}
    for member in transcripts:
        lengths[member.contig] = max(lengths.get(member.contig, length), member.end + FLANK)
    reference = Reference({name: random_bases(random, size) for name, size in lengths.items()}, transcripts)
    wanted = {
        junction: (motifs or {}).get((junction.start, junction.end), b"GTAG")
        for member in transcripts
        for junction in member.junctions
    }
    # Contexts go first, so that they never overwrite the motif of a site nearby.
    for (contig, start, end, strand), motif in wanted.items():
        if motif in (b"GTAG", b"GCAG") and end - start >= len(DONOR + ACCEPTOR):
            _plant_ends(reference, contig, start, end, strand, DONOR, ACCEPTOR)
    for junction, motif in wanted.items():
        _plant_ends(reference, *junction, motif[:2], motif[2:])
    for (contig, start, end, strand), motif in wanted.items():
        if reference.fetch([(start, start + 2), (end - 2, end)], strand, contig) != motif:
            raise ValueError(f"The motif of the intron {start}-{end} clashes with that of another")
    return reference


def random_bases(random: np.random.RandomState, count: int) -> bytearray:
    return bytearray(BASES[random.randint(4, size=count)].tobytes())


def cut(exons: Iterable[Interval], start: int, end: int) -> tuple[Interval, ...]:
    """Where bases start..end of the joined exons, counted from the left, lie on the genome."""
    blocks = []
    for left, right in exons:
        if start < right - left and end > 0:
            blocks.append((left + max(start, 0), min(right, left + end)))
        start, end = start - (right - left), end - (right - left)
    return tuple(blocks)


def _plant_ends(
    reference: Reference, contig: str, start: int, end: int, strand: str, donor: bytes, acceptor: bytes
) -> None:
    left, right = (acceptor, donor) if strand == "-" else (donor, acceptor)
    reference.plant(start, left, strand, contig)
    reference.plant(end - len(right), right, strand, contig)


def _oriented(bases: bytes, strand: str) -> bytes:
    return reverse_complement(bases) if strand == "-" else bases
