"""The rows that one contig adds to the tables of `validate`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from lrsplice.catalog.validate.verdicts import CONDEMNING, Judgement, extra_junctions, judge_isoform, judge_junctions
from lrsplice.io.genome import Genome
from lrsplice.model.evidence import Support, pool_evidence
from lrsplice.model.scan import FileScan
from lrsplice.model.sequence import MOTIF_STRAND, reverse_complement
from lrsplice.model.transcript import Interval, Junction, Transcript

PLACE = "contig start end strand".split()
EVIDENCE = "reads anchored_reads multimapped_reads local_depth motif long_reads annotated class".split()
COLUMNS = {
    "junctions": [
        *PLACE,
        "verdict",
        *EVIDENCE,
        *"reason expected_reads near_start near_end near_reads independent gene_id isoforms".split(),
    ],
    "isoforms": [
        "transcript_id",
        "gene_id",
        *PLACE,
        *"""verdict junctions supported contradicted untestable all_within_10nt weakest_start weakest_end
        weakest_verdict weakest_reads weakest_expected_reads independent""".split(),
    ],
    "short_only": [*PLACE, *EVIDENCE, "known_sites", "gene_id"],
}
Row = tuple[Any, ...]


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
    min_reads: int

    def motif(self, intron: Interval) -> bytes | None:
        return self.genome.motif(self.genome_contig, *intron) if self.genome and self.genome_contig else None


class ContigRows(NamedTuple):
    junctions: list[Row]
    isoforms: list[Row]
    short_only: list[Row]


def contig_rows(task: ContigTask) -> ContigRows:
    evidence = pool_evidence(task.files, task.contig)
    judged = judge_junctions(task.transcripts, evidence, task.abundance) if task.transcripts else {}
    extra = extra_junctions(
        task.transcripts, evidence, task.min_reads, lambda intron: MOTIF_STRAND.get(task.motif(intron) or b"", ".")
    )
    short_only = []
    for intron, strand, support, genes, known_sites in extra:
        long_reads = None if task.aligned is None else task.aligned.get(intron, 0)
        cells = _evidence(task, intron, strand, support, long_reads, "both" if long_reads else "short_only")
        short_only.append((task.contig, intron[0] + 1, intron[1], strand, *cells, known_sites, ",".join(genes) or None))
    return ContigRows(
        [_junction_row(task, junction, judgement) for junction, judgement in judged.items()],
        [_isoform_row(task, transcript, judged) for transcript in task.transcripts],
        short_only,
    )


def _evidence(
    task: ContigTask, intron: Interval, strand: str, support: Support, long_reads: float | None, shown_by: str
) -> Row:
    annotated = None
    if task.annotated is not None:
        annotated = any((intron, s) in task.annotated for s in ("+-" if strand == "." else strand))
        shown_by += "_annotated" if annotated else "_de_novo"
    bases = task.motif(intron)
    motif = bases and (reverse_complement(bases) if strand == "-" else bases).decode()
    listed = any(file.info.lists_all for file in task.files)
    reads = (support.reads, support.anchored) if listed or support.reads else (None, None)
    anchors = all(file.info.fragments is not None for file in task.files)
    multimapped = all(file.info.fragments is not None or file.info.format == "star" for file in task.files)
    return (
        reads[0],
        reads[1] if anchors else None,
        support.multimapped if multimapped else None,
        support.depth if listed else None,
        motif and f"{motif[:2]}-{motif[2:]}",
        long_reads,
        annotated,
        shown_by,
    )


def _junction_row(task: ContigTask, junction: Junction, found: Judgement) -> Row:
    contig, start, end, strand = junction
    support, listed = found.support, any(file.info.lists_all for file in task.files)
    shown_by = "both" if found.verdict == "supported" else "long_only"
    return (
        *(contig, start + 1, end, strand, found.verdict),
        *_evidence(task, (start, end), strand, support, found.long_reads, shown_by),
        "unmeasured" if found.reason == "low_coverage" and not listed else found.reason,
        round(found.expected, 1) if listed or found.expected else None,
        *((support.near[0] + 1, support.near[1], support.near_reads) if support.near else (None, None, None)),
        not any(transcript.id in task.guided for transcript in found.holders),
        ",".join(sorted({transcript.gene_id for transcript in found.holders})),
        ",".join(transcript.id for transcript in found.holders),
    )


def _isoform_row(task: ContigTask, transcript: Transcript, judged: Mapping[Junction, Judgement]) -> Row:
    verdict, junction = judge_isoform(transcript, judged)
    own = [judged[j] for j in transcript.junctions]
    weakest: Row = (None,) * 6
    if junction:
        found = judged[junction]
        measured = found.support.reads or any(file.info.lists_all for file in task.files)
        counts = (found.support.reads, round(found.expected, 1)) if measured else (None, None)
        weakest = all(j.seen_nearby for j in own), junction.start + 1, junction.end, found.verdict, *counts
    return (
        *(transcript.id, transcript.gene_id, transcript.contig, transcript.start + 1, transcript.end),
        *(transcript.strand, verdict, len(own)),
        *(sum(j.verdict in kinds for j in own) for kinds in (("supported",), CONDEMNING, ("untestable",))),
        *weakest,
        transcript.id not in task.guided,
    )
