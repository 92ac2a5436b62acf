"""What the workers hand over about each isoform, for the catalog to be named and written as a whole."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from lrsplice.graph.classify import FULL, Classification
from lrsplice.graph.orf import best_orf, protein, with_orf
from lrsplice.io.contigs import contig_alias
from lrsplice.model.coordinates import one_based
from lrsplice.model.transcript import Transcript


class Entry(NamedTuple):
    transcript: Transcript  # with its ORF
    match: Classification  # its category is empty without an annotation
    cells: dict[str, Any]  # further columns of isoforms.tsv
    protein: str = ""
    # Of a full splice match: the readable name of the annotated transcript, and how far their ends lie apart.
    reference_name: str = ""
    end_distance: int = 0


@dataclass
class IsoformReads:
    """One isoform's reads. Those of several bundles add up."""

    counts: np.ndarray  # per sample
    unique: int
    gene_only: np.ndarray  # per sample: reads that fit no isoform, and overlap this one most
    tails: list[np.ndarray] = field(default_factory=list)  # rows of sample and poly(A) tail length
    multimapped: int = 0  # reads that align equally well elsewhere

    @cached_property
    def total(self) -> float:
        return float(self.counts.sum())

    @classmethod
    def none(cls, samples: int) -> "IsoformReads":
        return cls(np.zeros(samples), 0, np.zeros(samples))

    def __add__(self, other: "IsoformReads") -> "IsoformReads":
        counts, gene_only = self.counts + other.counts, self.gene_only + other.gene_only
        multimapped = self.multimapped + other.multimapped
        return IsoformReads(counts, self.unique + other.unique, gene_only, self.tails + other.tails, multimapped)


def describe(
    transcript: Transcript, sequence: bytes, match: Classification, gene: Sequence[Transcript], cells: dict[str, Any]
) -> Entry:
    """Add the ORF and the protein. `gene` holds the transcripts of the annotated gene that it matches."""
    reference = next((t for t in gene if t.id == match.transcript_id), None) if match.category == FULL else None
    orf = best_orf(transcript, sequence, match.start_codons, gene, reference)
    # A given catalog keeps its own CDS.
    transcript = transcript if transcript.cds else with_orf(transcript, orf)
    if orf:
        cells = cells | {"protein_length": orf.protein_length, "nmd": str(orf.nmd).lower()}
    entry = Entry(transcript, match, cells, protein_of(transcript, sequence) if orf else "")
    if reference:
        distance = abs(reference.start - transcript.start) + abs(reference.end - transcript.end)
        entry = entry._replace(reference_name=_reference_name(reference, gene), end_distance=distance)
    return entry


def protein_of(transcript: Transcript, sequence: bytes) -> str:
    first, stop = transcript.cds_offsets()
    bases = sequence[first:stop]
    residues = protein(transcript, bases)
    # Plant mitochondria use the standard code, so the other one is taken only where a TGA calls for it.
    if "U" in residues and contig_alias(transcript.contig) == "mt":
        return protein(transcript, bases, mitochondrial=True)
    return residues


def place(t: Transcript) -> dict[str, Any]:
    """The columns that name a transcript and say where it lies."""
    return {"transcript_id": t.id, "contig": t.contig, "start": one_based(t.start), "end": t.end, "strand": t.strand}


def _reference_name(reference: Transcript, gene: Sequence[Transcript]) -> str:
    """The annotation's own name. Where it gives none and the ID does not tell the gene, such as GPX4-known2."""
    if reference.name or not reference.gene_name or reference.gene_name in reference.id:
        return reference.label
    return f"{reference.gene_name}-known{sum(t.id <= reference.id for t in gene)}"
