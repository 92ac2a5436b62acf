"""A transcript's likeliest open reading frame, and whether it invites nonsense-mediated decay."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from lrsplice.model.transcript import Interval, Transcript

MIN_CODONS = 100  # shorter frames abound by chance, so they need an annotated start
NMD_DISTANCE = 50

# A codon becomes one byte, in base 5, and then "M" (start), "*" (stop) or ".".
_DIGITS = bytes(b"ACGT".find(base) % 5 for base in range(256))
_PLACES = np.array([25, 5, 1], np.uint8)
_SIGNALS = {b"ATG": b"M", b"TAA": b"*", b"TAG": b"*", b"TGA": b"*"}
_BY_NUMBER = {int(_PLACES @ list(codon.translate(_DIGITS))): mark for codon, mark in _SIGNALS.items()}
_MARKS = b"".join(_BY_NUMBER.get(number, b".") for number in range(256))


class Orf(NamedTuple):
    cds: Interval  # genomic span, with the stop codon
    protein_length: int
    complete: bool  # it reaches a stop codon
    nmd: bool  # the stop codon ends more than 50 nt before the last junction
    annotated_start: bool


def predict_orf(transcript: Transcript, sequence: bytes, start_codons: Iterable[int] = ()) -> Orf | None:
    """The ORF of a transcript whose upper-case sequence, 5' to 3', is given; None if it seems not to code.

    `start_codons` are the genomic positions of the A of annotated start codons. The most upstream one that is an
    ATG in this transcript opens the ORF. Failing that, the first ATG that opens at least 100 codons does, as a
    scanning ribosome would have it, unless a longer frame begins inside that one.
    """
    offsets = (_offset(transcript, position) for position in start_codons)
    annotated = [at for at in offsets if at is not None and sequence.startswith(b"ATG", at)]
    if len(sequence) < 3:
        return None
    digits = np.frombuffer(sequence.translate(_DIGITS), np.uint8)
    marks = (digits[:-2] * _PLACES[0] + digits[1:-1] * _PLACES[1] + digits[2:]).tobytes().translate(_MARKS)
    if annotated:
        start = min(annotated)
        codons = len(marks[start::3].partition(b"*")[0])
    elif frames := sorted(_long_frames(marks)):
        start, codons = frames[0]
        for other, length in frames[1:]:
            if other < start + 3 * codons and length > codons:
                start, codons = other, length
    else:
        return None
    complete = start + 3 * codons < len(marks)
    end = start + 3 * (codons + complete)
    last_exon = transcript.exons[0 if transcript.strand == "-" else -1]
    last_junction = len(sequence) - (last_exon[1] - last_exon[0])
    low, high = sorted((_position(transcript, start), _position(transcript, end - 1)))
    return Orf((low, high + 1), codons, complete, complete and last_junction - end > NMD_DISTANCE, bool(annotated))


def start_codon(transcript: Transcript) -> int | None:
    """The genomic position of the first coding base."""
    if not transcript.cds:
        return None
    return transcript.cds[1] - 1 if transcript.strand == "-" else transcript.cds[0]


def _long_frames(marks: bytes) -> Iterator[tuple[int, int]]:
    """Offset and codons of each long ORF, from its first ATG."""
    for frame in range(3):
        codons = marks[frame::3] + b"*"
        start = codons.find(b"M")
        while start >= 0:
            stop = codons.find(b"*", start)
            if stop - start >= MIN_CODONS:
                yield frame + 3 * start, stop - start
            start = codons.find(b"M", stop)


def _offset(transcript: Transcript, position: int) -> int | None:
    before = 0
    for start, end in transcript.exons:
        if start <= position < end:
            offset = before + position - start
            return transcript.length - 1 - offset if transcript.strand == "-" else offset
        before += end - start
    return None


def _position(transcript: Transcript, offset: int) -> int:
    reverse = transcript.strand == "-"
    for start, end in reversed(transcript.exons) if reverse else transcript.exons:
        if offset < end - start:
            return end - 1 - offset if reverse else start + offset
        offset -= end - start
    raise ValueError(f"The sequence of {transcript.id} is longer than its exons.")
