"""Naming the partners of fusions, and writing them with their reading frames and sequences."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lrsplice.discover.fusions.fusion import Fusion
from lrsplice.discover.fusions.joins import Side
from lrsplice.discover.fusions.partners import towards_join
from lrsplice.io.annotation import write_fasta
from lrsplice.io.annotation.lookup import GeneLookup
from lrsplice.io.genome import Genome
from lrsplice.model.coordinates import one_based, span_text
from lrsplice.model.intervals import IntervalIndex
from lrsplice.model.transcript import Interval, Transcript, shared_bases, structure_id
from lrsplice.store.discovery import FUSIONS, REJECTED_FUSIONS

SEQUENCES = "fusions.fa"
FUSION_FILES = FUSIONS.file, REJECTED_FUSIONS.file, SEQUENCES
STUB = 30  # bases that stand for a partner whose exons were never worked out


def write_fusions(
    fusions: Sequence[Fusion],
    catalog: Sequence[Transcript],
    annotation: GeneLookup,
    genome: Genome,
    samples: Sequence[str],
    folder: Path,
) -> dict[str, Any]:
    """Returns what summary.json says of them."""
    index = IntervalIndex((t.contig, t.start, t.end, t) for t in (catalog if fusions else ()))
    titles = [f"sample_{name}" if name in FUSIONS.columns else name for name in samples]  # as for reads.bam
    called, rejected, sequences = [FUSIONS.header(titles)], [REJECTED_FUSIONS.header(())], []
    with annotation.open() as known:
        for fusion in fusions:
            row: dict[str, Any] = {"reads": len(fusion.molecules)}
            parts, genes = _parts(fusion), []
            for end, side, part in zip(("5p", "3p"), (fusion.five, fusion.three), parts, strict=True):
                span = part.contig, part.start, part.end
                genes.append(gene := _gene(part, known(*span), index.overlapping(*span), bool(fusion.exons_5p)))
                row |= _partner_cells(end, side, part, gene)
            if fusion.rejection:
                cells = {name: row[name] for name in REJECTED_FUSIONS.columns if name in row}
                rejected.append(REJECTED_FUSIONS.line(cells | {"reason": fusion.rejection}))
                continue
            places = [(side.direction, side.position) for side in (fusion.five, fusion.three)]
            row["fusion_id"] = structure_id("LRF", f"{fusion.five.contig} {fusion.three.contig}", "", places)
            row["breakpoints"] = "splice_sites" if fusion.at_splice_sites else "within_exons"
            row["frame"] = frame(_coding_bases(genes[0], fusion.five), _coding_bases(genes[1], fusion.three))
            row["normal_reads_5p"], row["normal_reads_3p"] = fusion.normal_reads
            per_sample = Counter(sample for sample, _ in fusion.molecules)
            called.append(FUSIONS.line(row, [per_sample[i] for i in range(len(samples))]))
            sequences.append((row["fusion_id"], b"".join(map(genome.spliced, parts))))
    (folder / FUSIONS.file).write_text("".join(called), encoding="utf-8")
    (folder / REJECTED_FUSIONS.file).write_text("".join(rejected), encoding="utf-8")
    with (folder / SEQUENCES).open("w", encoding="utf-8") as stream:
        write_fasta(stream, sequences)
    reasons = Counter(fusion.rejection for fusion in fusions if fusion.rejection)
    return {"called": len(sequences), "rejected": dict(sorted(reasons.items()))}


def _parts(fusion: Fusion) -> list[Transcript]:
    sides = zip((fusion.five, fusion.three), fusion.strands, (fusion.exons_5p, fusion.exons_3p), strict=True)
    return [Transcript("", "", side.contig, strand, exons or (_stub(side),)) for side, strand, exons in sides]


def _stub(side: Side) -> Interval:
    return (
        (max(0, side.position - STUB), side.position) if side.direction > 0 else (side.position, side.position + STUB)
    )


def _gene(part: Transcript, known: list[Transcript], found: list[Transcript], stranded: bool) -> list[Transcript]:
    """The transcripts of the gene that shares most splice sites, and then bases. An annotated gene comes first."""
    edges = set(sum(part.exons, ()))
    fits = [
        (bases > 0, t.strand == part.strand, annotated, len(edges.intersection(sum(t.exons, ()))), bases, t.gene_id)
        for annotated, own in ((True, known), (False, found))
        for t in own
        if (t.strand == part.strand or not stranded) and t.start < part.end and part.start < t.end
        for bases in [shared_bases(t.exons, part.exons)]
    ]
    if not fits:
        return []
    _, _, annotated, *_, gene_id = max(fits)
    return [t for t in (known if annotated else found) if t.gene_id == gene_id]


def _partner_cells(end: str, side: Side, part: Transcript, gene: list[Transcript]) -> dict[str, Any]:
    """A partner that is in no catalog, as when only the fusion expresses it, goes by its place."""
    cells = {
        "gene": gene[0].gene_id if gene else f"{part.contig}:{span_text(part.start, part.end)}",
        "name": gene[0].gene_name if gene else None,
        "contig": side.contig,
        "position": side.position if side.direction > 0 else one_based(side.position),
        "strand": part.strand,
        "exons": ",".join(span_text(*exon) for exon in part.exons),
    }
    return {f"{name}_{end}": value for name, value in cells.items()}


def _coding_bases(gene: list[Transcript], side: Side) -> tuple[int, int] | None:
    """The coding bases that the fusion keeps of the gene and those that it loses, by the transcript that fits best."""
    choices = []
    for t in gene:
        exons = towards_join(t.exons, side)
        if t.cds and any(start < 0 <= end for start, end in exons):
            ((first, last),) = towards_join([t.cds], side)
            kept, lost = (shared_bases(exons, [span]) for span in ((first, min(last, 0)), (max(first, 0), last)))
            choices.append((any(end == 0 for _, end in exons), kept + lost, t.id, (kept, lost)))
    return max(choices)[-1] if choices else None


def frame(five: tuple[int, int] | None, three: tuple[int, int] | None) -> str | None:
    """From each partner's kept and lost coding bases; None for a partner with no known coding region there."""
    if not five:
        return None
    if not five[1]:
        return "after_stop_codon"
    if not five[0]:
        return "promoter_swap" if three and not three[1] else "no_start_codon"
    if not three or not all(three):
        return "truncating"
    return "in_frame" if five[0] % 3 == three[1] % 3 else "frameshift"
