"""A transcript's likeliest open reading frame, and whether it invites nonsense-mediated decay."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from lrsplice.model.sequence import translate, translate_everywhere
from lrsplice.model.transcript import Interval, Transcript

MIN_CODONS = 100  # shorter frames abound by chance, so they need an annotated start
NMD_DISTANCE = 50
MITOCHONDRIAL_CODE = {b"TGA": "W", b"ATA": "M"}  # where animals and fungi differ from the standard code
_STOP = re.compile(r"\*")


class Orf(NamedTuple):
    cds: Interval  # genomic span, with the stop codon
    protein_length: int
    complete: bool  # it reaches a stop codon
    nmd: bool  # the stop codon ends more than 50 nt before the last junction
    annotated_start: bool
    has_start: bool = True  # false if the transcript begins within an annotated CDS


def predict_orf(
    transcript: Transcript, sequence: bytes, start_codons: Iterable[int] = (), annotated: Sequence[Transcript] = ()
) -> Orf | None:
    """The ORF of a transcript whose upper-case sequence, 5' to 3', is given; None if it seems not to code.

    `start_codons` are the genomic positions of the A of annotated start codons. The most upstream one that is an
    ATG in this transcript opens the ORF. Failing that, the first ATG that opens at least 100 codons does, as a
    scanning ribosome would have it, unless a longer frame begins inside that one. A TGA is read through, as
    selenocysteine, where one of the `annotated` transcripts reads through it in the same frame.
    """
    offsets = map(transcript.offset, start_codons)
    starts = [at for at in offsets if at is not None and sequence.startswith(b"ATG", at)]
    if starts:
        start = min(starts)
    elif frames := sorted(_long_frames(translate_everywhere(sequence))):
        start, codons = frames[0]
        for other, length in frames[1:]:
            if other < start + 3 * codons and length > codons:
                start, codons = other, length
    else:
        return None
    orf = _read_on(transcript, sequence, start, start, annotated)
    return orf._replace(annotated_start=True) if starts else orf


def annotated_orf(transcript: Transcript, sequence: bytes, reference: Transcript) -> Orf | None:
    """The CDS of a `reference` transcript that has the same introns, as far as this one's ends allow.

    It stands whatever its first codon is, and whatever stop codons lie within it. None if they share no codon.
    """
    shared = max(transcript.start, reference.start)
    own, theirs = transcript.offset(shared), reference.offset(shared)
    if not reference.cds or own is None or theirs is None:
        return None
    first, stop = (offset + own - theirs for offset in reference.cds_offsets())
    start = first if first >= 0 else first % 3
    last_codon = first + (min(stop, len(sequence)) - first) // 3 * 3 - 3
    if last_codon <= start:
        return None
    if reference.has_stop_codon and stop <= len(sequence):
        orf = _orf(transcript, start, last_codon + 3, complete=True)
    else:
        orf = _read_on(transcript, sequence, start, last_codon, [reference])
    has_start = first >= 0 and (reference.has_start_codon or sequence.startswith(b"ATG", first))
    return orf._replace(has_start=has_start, annotated_start=has_start)


def best_orf(
    transcript: Transcript,
    sequence: bytes,
    start_codons: Iterable[int],
    annotated: Sequence[Transcript],
    reference: Transcript | None,
) -> Orf | None:
    """The CDS of `reference`, the annotated transcript with the same introns, or else the predicted ORF."""
    given = annotated_orf(transcript, sequence, reference) if reference else None
    if given and given.has_start:
        return given
    predicted = predict_orf(transcript, sequence, start_codons, annotated)
    if given and predicted:
        # The annotated CDS may lack a 5' end that this transcript has.
        (first, stop), (own_first, own_stop) = (with_orf(transcript, orf).cds_offsets() for orf in (given, predicted))
        return predicted if own_stop == stop and own_first < first else given
    return given or predicted


def with_orf(transcript: Transcript, orf: Orf | None) -> Transcript:
    if not orf:
        return transcript
    return replace(transcript, cds=orf.cds, has_start_codon=orf.has_start, has_stop_codon=orf.complete)


def protein(transcript: Transcript, coding_bases: bytes, mitochondrial: bool = False) -> str:
    """The translation of a transcript's CDS. A TGA within it is selenocysteine (U), and another stop codon is X."""
    residues = translate(coding_bases)
    if transcript.has_stop_codon or residues.endswith("*"):
        residues = residues[:-1]
    if mitochondrial or "*" in residues:
        recoded = (MITOCHONDRIAL_CODE if mitochondrial else {b"TGA": "U"}).get
        residues = "".join([recoded(coding_bases[3 * i : 3 * i + 3], residue) for i, residue in enumerate(residues)])
    if residues and transcript.has_start_codon:
        residues = "M" + residues[1:]  # also from CTG and the like
    return residues.replace("*", "X")


def reads_in_frame(transcript: Transcript, position: int) -> bool:
    """Whether one of the transcript's codons, other than its last, begins at this position."""
    first, stop = transcript.cds_offsets()
    offset = transcript.offset(position)
    return offset is not None and first <= offset < stop - 3 and (offset - first) % 3 == 0


def utr3_length(transcript: Transcript) -> int | None:
    """The bases after the stop codon. None if the transcript has no CDS."""
    return transcript.length - transcript.cds_offsets()[1] if transcript.cds else None


def start_codon(transcript: Transcript) -> int | None:
    """The genomic position of the first coding base."""
    if not transcript.cds:
        return None
    return transcript.cds[1] - 1 if transcript.strand == "-" else transcript.cds[0]


def _long_frames(residues: bytes) -> Iterator[tuple[int, int]]:
    """Offset and codons of each long ORF, from its first ATG."""
    for frame in range(3):
        codons = residues[frame::3] + b"*"
        start = codons.find(b"M")
        while start >= 0:
            stop = codons.find(b"*", start)
            if stop - start >= MIN_CODONS:
                yield frame + 3 * start, stop - start
            start = codons.find(b"M", stop)


def _read_on(
    transcript: Transcript, sequence: bytes, start: int, search_from: int, annotated: Sequence[Transcript]
) -> Orf:
    """The ORF from `start` to the first stop codon at or after `search_from`, which is in the same frame."""
    for stop in _STOP.finditer(translate(sequence[search_from:])):
        at = search_from + 3 * stop.start()
        if not (sequence.startswith(b"TGA", at) and _is_recoded(transcript, at, annotated)):
            return _orf(transcript, start, at + 3, complete=True)
    return _orf(transcript, start, start + (len(sequence) - start) // 3 * 3, complete=False)


def _is_recoded(transcript: Transcript, offset: int, annotated: Sequence[Transcript]) -> bool:
    codon, position = transcript.blocks(offset, offset + 3), transcript.blocks(offset, offset + 1)[0][0]
    for other in annotated:
        # A codon that a junction splits is the same codon only if the same bases complete it.
        at = other.offset(position)
        if at is not None and reads_in_frame(other, position) and other.blocks(at, at + 3) == codon:
            return True
    return False


def _orf(transcript: Transcript, start: int, stop: int, complete: bool) -> Orf:
    blocks = transcript.blocks(start, stop)
    last_exon = transcript.exons[0 if transcript.strand == "-" else -1]
    last_junction = transcript.length - (last_exon[1] - last_exon[0])
    nmd = complete and last_junction - stop > NMD_DISTANCE
    return Orf((blocks[0][0], blocks[-1][1]), (stop - start) // 3 - complete, complete, nmd, annotated_start=False)
