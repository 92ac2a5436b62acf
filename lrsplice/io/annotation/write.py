"""Writers of transcripts. None sorts or writes a header, so their outputs can be concatenated."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import IO

from lrsplice.model.coordinates import one_based
from lrsplice.model.transcript import Interval, Transcript

FASTA_WIDTH = 80

# GTF has no escapes of its own, so GFF3's are used, and the reader undoes them.
_UNSAFE = re.compile(r'[";\\\x00-\x1f\x7f]|%(?=[0-9A-Fa-f]{2})')


def write_gtf(
    stream: IO[str],
    transcripts: Iterable[Transcript],
    attributes: Mapping[str, Mapping[str, object]] | None = None,
    *,
    source: str = "lrsplice",
    stop_in_cds: bool = True,
) -> None:
    """Write transcript, exon and CDS rows, and start and stop codons where they are known.

    `attributes` maps a transcript's id to further attributes of its transcript row. A value of None is left out.
    Without `stop_in_cds` the CDS rows end before the stop codon, as in the GTFs of GENCODE and Ensembl.
    """
    for t in transcripts:
        names = f'gene_id "{_escaped(t.gene_id)}"; transcript_id "{_escaped(t.id)}";'
        if t.gene_name:
            names += f' gene_name "{_escaped(t.gene_name)}";'
        more = _attributes(
            {"transcript_name": t.name or None, **dict(t.attributes), **(attributes or {}).get(t.id, {})}
        )
        lead, strand = f"{t.contig}\t{source}\t", f"\t.\t{t.strand}\t"
        rows = [f"{lead}transcript\t{one_based(t.start)}\t{t.end}{strand}.\t{names}{more}\n"]
        rows += [f"{lead}exon\t{one_based(start)}\t{end}{strand}.\t{names}\n" for start, end in t.exons]
        for kind, (start, end), phase in _coding(t, stop_in_cds):
            rows.append(f"{lead}{kind}\t{one_based(start)}\t{end}{strand}{phase}\t{names}\n")
        stream.write("".join(rows))


def write_gene_row(stream: IO[str], transcripts: Sequence[Transcript], source: str = "lrsplice") -> None:
    """The GTF row that spans the transcripts of one gene."""
    first, start, end = transcripts[0], min(t.start for t in transcripts), max(t.end for t in transcripts)
    name = next((t.gene_name for t in transcripts if t.gene_name), None)
    biotypes = {key: value for key, value in first.attributes if key.startswith("gene_")}
    names = _attributes({"gene_id": first.gene_id, "gene_name": name, **biotypes}).lstrip()
    stream.write(f"{first.contig}\t{source}\tgene\t{one_based(start)}\t{end}\t.\t{first.strand}\t.\t{names}\n")


def write_bed12(stream: IO[str], transcripts: Iterable[Transcript]) -> None:
    """Write one row per transcript, with the CDS as its thick part."""
    for transcript in transcripts:
        origin, exons = transcript.start, transcript.exons
        thick = transcript.cds or (origin, origin)
        sizes = ",".join(str(end - start) for start, end in exons)
        offsets = ",".join(str(start - origin) for start, _ in exons)
        place = transcript.contig, origin, transcript.end, fasta_name(transcript.id), 0, transcript.strand
        stream.write("\t".join(map(str, (*place, *thick, 0, len(exons), sizes, offsets))) + "\n")


def write_fasta(stream: IO[str], records: Iterable[tuple[str, bytes]]) -> None:
    """Write (name, bases) pairs."""
    for name, bases in records:
        text = bases.decode()
        lines = [text[start : start + FASTA_WIDTH] for start in range(0, len(text), FASTA_WIDTH)]
        stream.write("\n".join((f">{fasta_name(name)}", *lines, "")))


def _coding(transcript: Transcript, stop_in_cds: bool) -> Iterator[tuple[str, Interval, int]]:
    """The kind, place and phase of each coding row. The phase is the bases to skip before the first whole codon."""
    first, stop = transcript.cds_offsets()
    if first == stop:
        return
    features = {"CDS": (first, stop if stop_in_cds or not transcript.has_stop_codon else stop - 3)}
    if transcript.has_start_codon:
        features["start_codon"] = first, first + 3
    if transcript.has_stop_codon:
        features["stop_codon"] = max(first, stop - 3), stop
    for kind, (low, high) in features.items():
        blocks, before = transcript.blocks(low, high), 0
        total = sum(end - start for start, end in blocks)
        for start, end in blocks:
            upstream = total - before - (end - start) if transcript.strand == "-" else before
            yield kind, (start, end), -upstream % 3
            before += end - start


def _attributes(values: Mapping[str, object]) -> str:
    return "".join([f' {_key(key)} "{_escaped(str(value))}";' for key, value in values.items() if value is not None])


def _escaped(text: str) -> str:
    return _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", text)


@cache
def _key(text: str) -> str:
    return re.sub(r"[^\w.-]", "_", text)


def fasta_name(text: str) -> str:
    """An identifier as one word, for formats that end it at a space."""
    return "_".join(text.split())
