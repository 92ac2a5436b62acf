"""The rows that one contig adds to the tables of `validate`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from lrsplice.catalog.validate.sequence import (
    ContigSequence,
    doubt_shift,
    merge_slid_junctions,
    reads_by_sequence,
    with_misplaced_reads,
)
from lrsplice.catalog.validate.verdicts import CONDEMNING, Judgement, extra_junctions, judge_isoform, judge_junctions
from lrsplice.io.genome import Genome
from lrsplice.model.coordinates import one_based
from lrsplice.model.evidence import ENOUGH, JunctionEvidence, Support, pool_evidence
from lrsplice.model.long_reads import AlignedFile
from lrsplice.model.scan import FileScan
from lrsplice.model.sequence import MOTIF_STRAND, reverse_complement
from lrsplice.model.transcript import Interval, Junction, Transcript

Row = dict[str, Any]


@dataclass(frozen=True)
class ContigTask:
    contig: str
    files: Sequence[FileScan]
    transcripts: Sequence[Transcript]
    guided: frozenset[str]  # the transcripts that were discovered with these short reads
    abundance: Mapping[str, float] | None  # long reads by transcript
    aligned: Mapping[Interval, int] | None  # long reads by intron, whether or not an isoform holds it
    annotated: frozenset[tuple[Interval, str]] | None
    genome: Genome | None
    genome_contig: str | None
    alignments: Sequence[AlignedFile]  # those of `files` in which the bases of reads can be looked up
    min_reads: int

    @property
    def lists_all(self) -> bool:
        """Whether any file lists every junction, so that absence from it means something."""
        return any(file.info.lists_all for file in self.files)

    def motif(self, intron: Interval) -> bytes | None:
        return self.genome.motif(self.genome_contig, *intron) if self.genome and self.genome_contig else None


class ContigRows(NamedTuple):
    junctions: list[Row]
    isoforms: list[Row]
    short_only: list[Row]


def contig_rows(task: ContigTask) -> ContigRows:
    evidence, judged = _judge(task)
    extra = extra_junctions(
        task.transcripts, evidence, task.min_reads, lambda intron: MOTIF_STRAND.get(task.motif(intron) or b"", ".")
    )
    short_only = []
    for intron, strand, support, genes, known_sites in extra:
        long_reads = None if task.aligned is None else task.aligned.get(intron, 0)
        row = _evidence(task, intron, strand, support, "both" if long_reads else "short_only")
        short_only.append(
            row | {"long_reads": long_reads, "known_sites": known_sites, "gene_id": ",".join(genes) or None}
        )
    return ContigRows(
        [_junction_row(task, junction, judgement) for junction, judgement in judged.items()],
        [_isoform_row(task, transcript, judged) for transcript in task.transcripts],
        short_only,
    )


def _judge(task: ContigTask) -> tuple[JunctionEvidence, dict[Junction, Judgement]]:
    """The verdicts, and the evidence once reads have been given to the junctions that they spell."""
    evidence, transcripts, aliases = pool_evidence(task.files, task.contig), task.transcripts, None
    if not transcripts:
        return evidence, {}
    sequence = ContigSequence(task.genome, task.genome_contig) if task.genome and task.genome_contig else None
    if sequence:
        evidence, aliases = merge_slid_junctions(evidence, (i for t in transcripts for i in t.introns), sequence)
    judged = judge_junctions(transcripts, evidence, task.abundance, aliases)
    spelt = reads_by_sequence(judged, sequence, task.alignments) if sequence else {}
    if (corrected := with_misplaced_reads(evidence, spelt, judged)) is not evidence:
        judged = judge_junctions(transcripts, corrected, task.abundance, aliases)
    seen = {junction for junction, reads in spelt.items() if sum(reads) >= ENOUGH}
    return corrected, {j: found if j in seen else doubt_shift(j, found, sequence) for j, found in judged.items()}


def _evidence(task: ContigTask, intron: Interval, strand: str, support: Support, shown_by: str) -> Row:
    """The cells that junctions.tsv and short_only.tsv share. What the files cannot measure is left out."""
    row: Row = {"contig": task.contig, "start": one_based(intron[0]), "end": intron[1], "strand": strand}
    if task.annotated is not None:
        row["annotated"] = any((intron, s) in task.annotated for s in ("+-" if strand == "." else strand))
        shown_by += "_annotated" if row["annotated"] else "_de_novo"
    if bases := task.motif(intron):
        motif = (reverse_complement(bases) if strand == "-" else bases).decode()
        row["motif"] = f"{motif[:2]}-{motif[2:]}"
    if task.lists_all or support.reads:
        row["reads"] = support.reads
        if all(file.info.fragments is not None for file in task.files):
            row["anchored_reads"] = support.anchored
    if all(file.info.fragments is not None or file.info.format == "star" for file in task.files):
        row["multimapped_reads"] = support.multimapped
    return row | {"local_depth": support.depth if task.lists_all else None, "class": shown_by}


def _junction_row(task: ContigTask, junction: Junction, found: Judgement) -> Row:
    support, shown_by = found.support, "both" if found.verdict == "supported" else "long_only"
    row = _evidence(task, (junction.start, junction.end), junction.strand, support, shown_by)
    if support.near:
        row |= {"near_start": one_based(support.near[0]), "near_end": support.near[1], "near_reads": support.near_reads}
    return row | {
        "verdict": found.verdict,
        "long_reads": found.long_reads,
        "reason": "unmeasured" if found.reason == "low_coverage" and not task.lists_all else found.reason,
        "expected_reads": round(found.expected, 1) if task.lists_all or found.expected else None,
        "independent": not any(transcript.id in task.guided for transcript in found.isoforms),
        "gene_id": ",".join(sorted({transcript.gene_id for transcript in found.isoforms})),
        "isoforms": ",".join(transcript.id for transcript in found.isoforms),
    }


def _isoform_row(task: ContigTask, transcript: Transcript, judged: Mapping[Junction, Judgement]) -> Row:
    verdict, weakest = judge_isoform(transcript, judged)
    own = [judged[junction] for junction in transcript.junctions]
    row: Row = {"transcript_id": transcript.id, "gene_id": transcript.gene_id, "contig": transcript.contig}
    row |= {"start": one_based(transcript.start), "end": transcript.end, "strand": transcript.strand}
    row |= {"verdict": verdict, "junctions": len(own), "independent": transcript.id not in task.guided}
    for column, verdicts in ("supported", ["supported"]), ("contradicted", CONDEMNING), ("untestable", ["untestable"]):
        row[column] = sum(junction.verdict in verdicts for junction in own)
    if weakest:
        found = judged[weakest]
        row |= {"weakest_start": one_based(weakest.start), "weakest_end": weakest.end, "weakest_verdict": found.verdict}
        row["all_within_10nt"] = all(junction.seen_nearby for junction in own)
        if found.support.reads or task.lists_all:
            row |= {"weakest_reads": found.support.reads, "weakest_expected_reads": round(found.expected, 1)}
    return row
