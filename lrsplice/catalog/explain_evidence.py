"""The numbers in a row of discovery's tables, as sentences."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from lrsplice.catalog.explain_reasons import reason
from lrsplice.model.sequence import MOTIF_STRAND, reverse_complement
from lrsplice.runtime.messages import counted

Row = Any  # a named tuple of a table's columns
FAR_MORE = 5


def candidate_evidence(row: Row, spliced: bool) -> Iterator[str]:
    """For a row of isoforms.tsv or rejected.tsv.gz."""
    if spliced:
        yield (
            f"Introns: exactly this chain is on {counted(row.full_chain_reads, 'read')}. "
            f"The least certain intron has confidence {row.junction_confidence:.2f}."
        )
    five, three = (row.start, row.end) if row.strand == "+" else (row.end, row.start)
    yield _end(f"5' end at {five}", row.start_reads, row.start_passing, row.start_expected, row.start_confidence)
    yield _end(f"3' end at {three}", row.end_reads, row.end_passing, row.end_expected, row.end_confidence)
    if row.difference == "recombination":
        yield (
            f"As a switch between stronger isoforms: {counted(row.own_reads, 'read')}, where switching would give "
            f"{_about(row.expected_reads)} (confidence {row.variant_confidence:.2f})."
        )
    elif pd.notna(row.compared_with):
        yield (
            f"As a variant of {row.compared_with}: {counted(row.own_reads, 'read')} that no stronger isoform explains, "
            f"against {row.parent_reads:,.0f} of that one, whose artefacts would give {_about(row.expected_reads)} "
            f"(confidence {row.variant_confidence:.2f})."
        )
        if row.variant_confidence < 0.5 and row.own_reads > FAR_MORE * max(row.expected_reads, 1):
            yield (
                "That confidence is low despite these reads: each new splice site or retained intron must also stand "
                "out by itself among all reads of the locus, and artefacts have hotspots."
            )


def cautions(row: Row) -> Iterator[str]:
    if pd.notna(row.flags):
        yield from (f"Note: {reason('flag', flag).words}." for flag in row.flags.split(","))


def intron_reads(row: Row) -> int:
    """Realignment can give an intron more reads than the aligner did."""
    return max(row.aligned_reads, row.preferring)


def intron_evidence(row: Row, strand: str) -> str:
    """For a row of introns.tsv.gz, whose motif is on the genome's forward strand."""
    motif = row.motif.encode()
    motif = reverse_complement(motif) if (MOTIF_STRAND.get(motif) if strand == "." else strand) == "-" else motif
    text = f"{motif[:2].decode()}-{motif[2:].decode()}; {counted(row.aligned_reads, 'read')} aligned, "
    text += f"{row.clean_reads:,} with no error near it"
    if row.opposing or row.preferring != row.aligned_reads and row.preferring:
        text += f"; realigned, {row.preferring:,} for it and {row.opposing:,} against"
    return text


def _end(name: str, reads: float, passing: float, expected: float, confidence: float) -> str:
    if not reads and confidence == 1:
        return f"{name}: taken from the annotation."
    return (
        f"{name}: {counted(reads, 'read')} here and {passing:,.0f} elsewhere; "
        f"artefacts would put {_about(expected)} here (confidence {confidence:.2f})."
    )


def _about(reads: float) -> str:
    return "under 0.1" if reads < 0.1 else f"about {reads:,.{int(reads < 10)}f}"
