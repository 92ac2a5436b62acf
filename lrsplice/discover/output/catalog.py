"""The five files that describe the catalog, and hold the same identifiers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import IO, Any, NamedTuple

import numpy as np

from lrsplice.graph.classify import ANTISENSE, FULL, FUSION, INTERGENIC, INTRONIC, Classification
from lrsplice.graph.orf import predict_orf, start_codon
from lrsplice.io.annotation import write_bed12, write_fasta, write_gtf
from lrsplice.io.genome import Genome
from lrsplice.model.coordinates import one_based
from lrsplice.model.transcript import Transcript
from lrsplice.store.discovery import COUNTS, ISOFORMS


class Entry(NamedTuple):
    transcript: Transcript
    sequence: bytes
    counts: list[float]
    unique_reads: int
    match: Classification  # its category is empty without an annotation
    cells: dict[str, Any] = {}  # further columns of isoforms.tsv
    attributes: dict[str, str] = {}


def write_entries(streams: dict[str, IO[str]], entries: Sequence[Entry]) -> None:
    names, transcripts, attributes = _gene_names(entries), [], {}
    for transcript, sequence, counts, unique_reads, match, cells, more in entries:
        orf = predict_orf(transcript, sequence, match.start_codons)
        name = transcript.gene_name or names.get(transcript.gene_id, "")
        transcripts.append(replace(transcript, gene_name=name, cds=transcript.cds or (orf.cds if orf else None)))
        reads = f"{sum(counts):.2f}"
        reference = {"category": match.category, "ref_gene_id": match.gene_id, "ref_transcript_id": match.transcript_id}
        attributes[transcript.id] = {"reads": reads, **more, **{key: text for key, text in reference.items() if text}}
        row = {
            **place(transcript),
            "gene_id": transcript.gene_id,
            "exons": len(transcript.exons),
            "length": transcript.length,
            "reads": sum(counts),
            "unique_reads": unique_reads,
            "gene_name": name,
            "category": match.category,
            "reference_gene": match.gene_id,
            "reference_transcript": match.transcript_id,
            **({"protein_length": orf.protein_length, "nmd": str(orf.nmd).lower()} if orf else {}),
        }
        streams[ISOFORMS.file].write(ISOFORMS.line(row | cells))
        streams[COUNTS.file].write(COUNTS.line({"transcript_id": transcript.id}, counts))
    write_gtf(streams["isoforms.gtf"], transcripts, attributes)
    write_bed12(streams["isoforms.bed"], transcripts)
    write_fasta(streams["isoforms.fa"], ((entry.transcript.id, entry.sequence) for entry in entries))


def write_known(
    streams: dict[str, IO[str]],
    known: Sequence[Transcript],
    genome: Genome,
    found: Mapping[str, np.ndarray],
    samples: int,
) -> None:
    """A given catalog, zeros included. `found` has a transcript's reads per sample, and last its unique reads."""
    for t in known:
        *counts, unique_reads = found.get(t.id, np.zeros(samples + 1)).tolist()
        codon = start_codon(t)
        match = Classification(FULL, t.gene_id, t.gene_name, t.id, () if codon is None else (codon,))
        write_entries(streams, [Entry(t, genome.spliced(t), counts, int(unique_reads), match)])


def place(t: Transcript) -> dict[str, Any]:
    """The columns that name a transcript and say where it lies."""
    return {"transcript_id": t.id, "contig": t.contig, "start": one_based(t.start), "end": t.end, "strand": t.strand}


def _gene_names(entries: Sequence[Entry]) -> dict[str, str]:
    """A gene is named after the annotated gene of which its strongest isoform is a product."""
    return {
        entry.transcript.gene_id: entry.match.gene_name or entry.match.gene_id
        for entry in sorted(entries, key=lambda entry: (entry.match.category != FUSION, sum(entry.counts)))
        if entry.match.category not in ("", ANTISENSE, INTRONIC, INTERGENIC)
    }
