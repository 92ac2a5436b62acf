"""Whether alignments are spliced alignments to this genome, judged from a few records."""

import logging
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, islice
from math import inf
from operator import ne
from pathlib import Path

import pysam

from lrsplice.io.bam import open_aligned
from lrsplice.io.contigs import match_contigs
from lrsplice.io.genome import Genome
from lrsplice.longreads.unaligned import NOT_PRIMARY
from lrsplice.model.coordinates import one_based
from lrsplice.model.long_reads import AlignedFile
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples

log = logging.getLogger(__name__)

PLACES = 20
INDEX_WINDOW = 1 << 14  # seeking to a multiple of this skips no records
COMPARED_BASES = 200  # per read
MOST_MISMATCHES = 0.35  # the noisiest reads stay under 0.15, and unrelated bases give 0.75
SEARCHED_FOR_INTRONS = 100_000
ENOUGH_WITHOUT_INTRONS = 1000
FEW = 5
# What an aligner that cannot splice leaves at an intron: a long deletion, or a clip longer than tail and adapter.
_LOST_EXON: dict[int, float] = {pysam.CDEL: 70, pysam.CSOFT_CLIP: 250, pysam.CHARD_CLIP: 250}
_TRANSCRIPT_NAME = re.compile(r"ENS[A-Z]*T\d{6}|[NX][MR]_\d+|FBtr\d+|AT[1-5CM]G\d+\.\d|PB\.\d+\.\d|(MS|S)TRG\.\d+\.\d")
_SPLICED_ALIGNER = re.compile(r"(-a?x ?|preset )splice|--preset[ =]ISOSEQ")
_UNSPLICED_ALIGNER = re.compile(r"minimap2 .*-a?x ?(map-|lr:|asm)|\bbwa |\bngmlr ")
_REALIGN = "Give the reads as FASTQ or unaligned BAM, and they will be aligned."


def shared_contigs(path: Path, header: pysam.AlignmentHeader, genome: Genome) -> dict[str, str]:
    """Genome name -> the file's name."""
    lengths, known = dict(zip(header.references, header.lengths, strict=True)), genome.lengths
    transcripts = [name for name in lengths if name not in known and _TRANSCRIPT_NAME.match(name)]
    if len(transcripts) > len(lengths) / 2:
        raise InputError(f"{path} is aligned to transcripts ({examples(transcripts)}), not to a genome. {_REALIGN}")
    if known.keys().isdisjoint(lengths):
        try:
            match_contigs(list(lengths), list(known), path)
        except InputError:
            raise InputError(
                f"{path} is aligned to another genome or to transcripts: its contigs ({examples(lengths)}) do not "
                f"match those of {genome} ({examples(known)}). Give the genome that it was aligned to, "
                "or the reads as FASTQ."
            ) from None
    return {ours: theirs for theirs, ours in match_contigs(lengths, known, path, genome).items()}


def spread_records(file: pysam.AlignmentFile, count: int) -> Iterator[pysam.AlignedSegment]:
    """Up to `count` primary records from all over an indexed BAM, since its first ones are all from one gene."""
    contigs = [row for row in file.get_index_statistics() if row.mapped]
    ends = list(accumulate(row.mapped for row in contigs))
    places = set()
    for step in range(PLACES if contigs else 0):
        rank = ends[-1] * step / PLACES
        row = contigs[number := bisect_right(ends, rank)]
        position = int(file.get_reference_length(row.contig) * (1 - (ends[number] - rank) / row.mapped))
        places.add((row.contig, position - position % INDEX_WINDOW))
    for contig, position in sorted(places):
        records = islice(file.fetch(contig, position), count)
        yield from islice((record for record in records if not record.flag & NOT_PRIMARY), count // len(places))


def check_bases(
    path: Path, records: Sequence[pysam.AlignedSegment], contigs: Mapping[str, str], genome: Genome
) -> None:
    names = {theirs: ours for ours, theirs in contigs.items()}
    compared, unlike = 0, []
    for record in records:
        contig = names.get(record.reference_name or "")
        if contig and not record.is_unmapped and (rate := _mismatch_rate(record, contig, genome)) is not None:
            compared += 1
            if rate > MOST_MISMATCHES:
                unlike.append(f"{record.query_name} at {contig}:{one_based(record.reference_start)}")
    if len(unlike) > compared / 4:
        raise InputError(
            f"{path} is aligned to another genome: {len(unlike)} of {compared} reads checked do not match the bases "
            f"of {genome} (such as {unlike[0]}). Give the genome that it was aligned to, or the reads as FASTQ."
        )


def _mismatch_rate(record: pysam.AlignedSegment, contig: str, genome: Genome) -> float | None:
    bases = (record.query_sequence or "").encode()
    in_read, in_genome, compared, mismatches = 0, record.reference_start, 0, 0
    for operation, length in (record.cigartuples or ()) if bases else ():
        if operation in (pysam.CMATCH, pysam.CEQUAL, pysam.CDIFF):
            size = min(length, COMPARED_BASES)
            ours, theirs = genome.fetch(contig, in_genome, in_genome + size), bases[in_read : in_read + size]
            if b"N" not in ours and b"=" not in theirs:
                compared += size
                mismatches += sum(map(ne, ours, theirs))
            if compared >= COMPARED_BASES:
                break
            in_read, in_genome = in_read + length, in_genome + length
        elif operation in (pysam.CINS, pysam.CSOFT_CLIP):
            in_read += length
        elif operation in (pysam.CDEL, pysam.CREF_SKIP):
            in_genome += length
    return mismatches / compared if compared else None


def check_spliced(path: Path, header: pysam.AlignmentHeader, records: Iterable[pysam.AlignedSegment]) -> None:
    """Refuse a file without introns, unless it may just be a few reads of single-exon genes."""
    mapped = broken = 0
    for record in islice(records, SEARCHED_FOR_INTRONS):
        if cigar := record.cigartuples:
            if any(operation == pysam.CREF_SKIP for operation, _ in cigar):
                return
            mapped += 1
            broken += any(length >= _LOST_EXON.get(operation, inf) for operation, length in cigar)
    programs = "\n".join(line for line in str(header).splitlines() if line.startswith("@PG"))
    if _SPLICED_ALIGNER.search(programs):
        return
    if mapped >= ENOUGH_WITHOUT_INTRONS or broken > max(FEW, mapped / 5) or _UNSPLICED_ALIGNER.search(programs):
        raise InputError(
            f"{path} was aligned without splicing, or to transcripts: none of {mapped:,} alignments has an intron. "
            f"{_REALIGN}"
        )


def check_coverage(source: Path, aligned: AlignedFile, genome: Genome) -> None:
    """Report the alignments that lie on contigs which the genome lacks."""
    with open_aligned(aligned) as file:
        counts = {row.contig: row.mapped for row in file.get_index_statistics()} if file.is_bam else {}
    shared = set(aligned.contigs.values())
    if outside := {name: count for name, count in counts.items() if count and name not in shared}:
        lost, total = sum(outside.values()), sum(counts.values())
        names = examples(sorted(outside, key=lambda name: -outside[name]))
        problem = f"{source}: {lost:,} of {total:,} alignments are on contigs that {genome} lacks ({names})"
        if lost > total / 2:
            raise InputError(f"{problem}. Give the genome that it was aligned to, or the reads as FASTQ.")
        log.warning("%s, and cannot be used.", problem)
