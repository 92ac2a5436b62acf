"""Writers of transcripts. None sorts or writes a header, so their outputs can be concatenated."""

import re
from collections.abc import Iterable, Mapping
from typing import IO

from lrsplice.model.coordinates import one_based
from lrsplice.model.transcript import Interval, Transcript

FASTA_WIDTH = 80

# GTF has no escapes of its own, so GFF3's are used, and the reader undoes them.
_UNSAFE = re.compile(r'[";\\\x00-\x1f\x7f]|%(?=[0-9A-Fa-f]{2})')


def write_gtf(
    stream: IO[str], transcripts: Iterable[Transcript], attributes: Mapping[str, Mapping[str, object]] | None = None
) -> None:
    """Write transcript, exon and CDS rows; the CDS includes the stop codon.

    `attributes` maps a transcript's id to further attributes of its transcript row. A value of None is left out.
    """
    for transcript in transcripts:
        names = f'gene_id "{_escaped(transcript.gene_id)}"; transcript_id "{_escaped(transcript.id)}";'
        if transcript.gene_name:
            names += f' gene_name "{_escaped(transcript.gene_name)}";'
        extra = (attributes or {}).get(transcript.id, {})
        more = "".join(f' {_key(key)} "{_escaped(str(value))}";' for key, value in extra.items() if value is not None)
        lead, strand = f"{transcript.contig}\tlrsplice\t", f"\t.\t{transcript.strand}\t"
        rows = [f"{lead}transcript\t{one_based(transcript.start)}\t{transcript.end}{strand}.\t{names}{more}\n"]
        rows += [f"{lead}exon\t{one_based(start)}\t{end}{strand}.\t{names}\n" for start, end in transcript.exons]
        rows += [f"{lead}CDS\t{one_based(a)}\t{b}{strand}{phase}\t{names}\n" for (a, b), phase in _coding(transcript)]
        stream.write("".join(rows))


def write_bed12(stream: IO[str], transcripts: Iterable[Transcript]) -> None:
    """Write one row per transcript, with the CDS as its thick part."""
    for transcript in transcripts:
        origin, exons = transcript.start, transcript.exons
        thick = transcript.cds or (origin, origin)
        sizes = ",".join(str(end - start) for start, end in exons)
        offsets = ",".join(str(start - origin) for start, _ in exons)
        place = transcript.contig, origin, transcript.end, _word(transcript.id), 0, transcript.strand
        stream.write("\t".join(map(str, (*place, *thick, 0, len(exons), sizes, offsets))) + "\n")


def write_fasta(stream: IO[str], records: Iterable[tuple[str, bytes]]) -> None:
    """Write (name, bases) pairs."""
    for name, bases in records:
        text = bases.decode()
        lines = (text[start : start + FASTA_WIDTH] for start in range(0, len(text), FASTA_WIDTH))
        stream.write("\n".join((f">{_word(name)}", *lines, "")))


def _coding(transcript: Transcript) -> list[tuple[Interval, int]]:
    """The coding part of each exon, left to right, with the bases to skip before its first whole codon."""
    if not transcript.cds:
        return []
    low, high = transcript.cds
    parts = [(max(start, low), min(end, high)) for start, end in transcript.exons if start < high and end > low]
    phased, before = [], 0
    for start, end in reversed(parts) if transcript.strand == "-" else parts:
        phased.append(((start, end), -before % 3))
        before += end - start
    return sorted(phased)


def _escaped(text: str) -> str:
    return _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", text)


def _key(text: str) -> str:
    return re.sub(r"[^\w.-]", "_", text)


def _word(text: str) -> str:
    return "_".join(text.split())
