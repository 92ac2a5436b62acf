"""The numbers in discovery's tables, and the differences between two isoforms, as sentences."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from lrsplice.discover.explain.reasons import reason
from lrsplice.model.coordinates import span_text
from lrsplice.model.sequence import MOTIF_STRAND, reverse_complement
from lrsplice.model.transcript import Chain, Interval, Transcript, exons_of, merge_intervals
from lrsplice.runtime.messages import counted

Row = Any  # a named tuple of a table's columns
FAR_MORE = 5
NOTABLE_END = 10  # nt


def candidate_evidence(row: Row, spliced: bool) -> Iterator[str]:
    """For a row of isoforms.tsv or rejected.tsv.gz."""
    if spliced:
        yield (
            f"Introns: exactly this chain is on {counted(row.full_chain_reads, 'read')}. "
            f"The least certain intron has confidence {row.junction_confidence:.2f}."
        )
    five, three = (row.start, row.end) if row.strand == "+" else (row.end, row.start)
    if pd.notna(row.start_confidence):  # the ends of a hopeless candidate are not tested
        yield _end(f"5' end at {five}", row.start_reads, row.start_passing, row.start_expected, row.start_confidence)
        yield _end(f"3' end at {three}", row.end_reads, row.end_passing, row.end_expected, row.end_confidence)
    if row.difference == "recombination":
        yield (
            f"As a switch between stronger isoforms: {counted(row.own_reads, 'read')}, where switching would give "
            f"{_about(row.expected_reads)} (confidence {row.variant_confidence:.2f})."
        )
    elif pd.notna(row.compared_with):
        yield (
            f"As a variant of {row.compared_with}: {counted(row.own_reads, 'read')} that show the difference, "
            f"against {row.parent_reads:,.0f} that do not, where artefacts would give {_about(row.expected_reads)} "
            f"(confidence {row.variant_confidence:.2f})."
        )
        if row.variant_confidence < 0.5 and row.own_reads > FAR_MORE * max(row.expected_reads, 1):
            yield (
                "That confidence is low despite these reads, since few of the possible variants are isoforms, and "
                "artefacts have hotspots."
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


def span(interval: Interval) -> str:
    return span_text(*interval)


def shift(bases: int, strand: str) -> str:
    """A move to the right on the genome, as the transcript sees it."""
    if strand == ".":
        return f"{abs(bases):,} nt to the {'right' if bases > 0 else 'left'}"
    return f"{abs(bases):,} nt {'downstream' if (bases > 0) == (strand == '+') else 'upstream'}"


def moved_sites(intron: Interval, other: Interval, strand: str) -> str:
    """Where an intron's sites lie, seen from another's."""
    names = {"+": ("donor", "acceptor"), "-": ("acceptor", "donor"), ".": ("left site", "right site")}[strand]
    return " and ".join(f"{n} {shift(a - b, strand)}" for n, a, b in zip(names, intron, other, strict=True) if a != b)


def differences(ours: Transcript, other: Transcript) -> list[str]:
    """What `ours` does differently, 5' to 3', as phrases that follow "it". `other` must have a strand."""
    own, theirs = set(ours.introns), set(other.introns)
    low, high = max(ours.start, other.start), min(ours.end, other.end)
    inner, extra = [], [0, 0]  # by side: how many more introns ours has beyond the other's end
    for start, end in merge_intervals(own ^ theirs):
        a, b = (tuple(sorted(i for i in side if start <= i[0] < end)) for side in (own - theirs, theirs - own))
        if (a and b) or (low < start and end < high):
            inner.append(_local(a, b, ours, other))
        else:
            extra[start > low] += len(a) - len(b)
    left, right = (list(_end_difference(ours, other, side, extra[side])) for side in (0, 1))
    return (left + inner + right)[:: -1 if other.strand == "-" else 1]


def _local(own: Chain, theirs: Chain, ours: Transcript, other: Transcript) -> str:
    if not own:
        return f"retains the intron {span(theirs[0])}"
    if not theirs:
        return f"splices out {span(own[0])}"
    same = own[0][0] == theirs[0][0], own[-1][1] == theirs[-1][1]
    if all(same) and 1 in (len(own), len(theirs)):
        exons = exons_of(0, max(own, theirs, key=len), 0)[1:-1]
        noun = "exon" if len(exons) == 1 else "exons"
        return f"{'skips' if len(own) == 1 else 'includes'} the {noun} {', '.join(map(span, exons))}"
    for side in (0, -1):
        (a, b), which = ours.exons[side], "first" if (side == 0) == (other.strand == "+") else "last"
        apart = not any(start < b and a < end for start, end in other.exons)
        if apart and own[side] == ours.introns[side] and len(own) == 1 and same[side + 1]:
            return f"has another {which} exon, {span((a, b))}"
    if len(own) == len(theirs) == 1:
        return f"has the {moved_sites(own[0], theirs[0], other.strand)} in the intron {span(own[0])}"
    return f"splices out {', '.join(map(span, own))} instead of {', '.join(map(span, theirs))}"


def _end_difference(ours: Transcript, other: Transcript, side: int, extra: int) -> Iterator[str]:
    five_prime = (side == 0) == (other.strand == "+")
    bases = ours.end - other.end if side else ours.start - other.start
    if extra or abs(bases) > NOTABLE_END:
        introns = f", with {counted(abs(extra), 'intron')} {'more' if extra > 0 else 'fewer'}" if extra else ""
        yield f"{'starts' if five_prime else 'ends'} {shift(bases, other.strand)}{introns}"
