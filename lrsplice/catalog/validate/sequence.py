"""Junctions judged by the RNA that they spell, and not by where an aligner put the reads.

Aligners favour GT-AG. They slide a junction along a repeat to reach one, and they move the reads of a GC-AG or AT-AC
intron onto one nearby at the price of a few mismatches, or clip them.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from lrsplice.catalog.validate.verdicts import CONDEMNING, Judgement
from lrsplice.io.genome import Genome
from lrsplice.model.evidence import JunctionEvidence
from lrsplice.model.long_reads import AlignedFile
from lrsplice.model.scan import intron_keys
from lrsplice.model.sequence import SPLICE_MOTIFS, reverse_complement
from lrsplice.model.transcript import Interval, Junction
from lrsplice.shortreads.bases import bases_at

LONGEST_SLIDE = 100
FLANK = 10  # bases on each side of a junction that a read must spell exactly
LEAST_READS, LEAST_SHARE = 2, 0.05  # sequencing errors turn fewer of a neighbour's reads into this junction's
ENOUGH_READS = 200  # after which no further file is opened
CHEAP_EDITS = 2  # mismatched, inserted or deleted bases that an aligner accepts to reach any GT-AG


@dataclass(frozen=True)
class ContigSequence:
    genome: Genome
    name: str

    def fetch(self, start: int, end: int) -> bytes:
        return self.genome.fetch(self.name, start, end)

    def spliced(self, intron: Interval, flank: int) -> bytes:
        return self.fetch(intron[0] - flank, intron[0]) + self.fetch(intron[1], intron[1] + flank)

    def motifs(self, junction: Junction) -> set[bytes]:
        """As the transcript reads it, or both readings if its strand is unknown."""
        motif = self.genome.motif(self.name, junction.start, junction.end)
        readings = {"+": motif, "-": reverse_complement(motif)}
        return {bases for strand, bases in readings.items() if junction.strand in (strand, ".")}

    def edits(self, one: Interval, other: Interval) -> int:
        """About how many bases differ between the RNAs of two close introns."""
        if gap := abs((one[1] - one[0]) - (other[1] - other[0])):
            return gap
        low, high = sorted((one, other))
        return sum(a != b for a, b in zip(self.fetch(low[0], high[0]), self.fetch(low[1], high[1]), strict=True))


def merge_slid_junctions(
    evidence: JunctionEvidence, introns: Iterable[Interval], sequence: ContigSequence
) -> tuple[JunctionEvidence, dict[Interval, Interval]]:
    """The evidence, with every junction that spells the RNA of one of these introns moved onto that intron.

    Where several of the introns spell one RNA, the first gets the reads, and the mapping leads to it from the others.
    """
    own = np.array(sorted(set(introns)), np.int64).reshape(-1, 2)
    keys = intron_keys(own[:, 1] - own[:, 0], own[:, 0])
    own, keys = own[keys.argsort()], np.sort(keys)
    start, end = np.append(evidence.start, own[:, 0]), np.append(evidence.end, own[:, 1])
    wanted = intron_keys(end - start, start)
    low, high = keys.searchsorted(wanted - LONGEST_SLIDE), keys.searchsorted(wanted + LONGEST_SLIDE, "right")
    for row in np.flatnonzero(high - low > np.isin(wanted, keys)).tolist():
        intron = int(start[row]), int(end[row])
        alike = ((a, b) for a, b in own[low[row] : high[row]].tolist() if not sequence.edits(intron, (a, b)))
        start[row], end[row] = next(alike, intron)
    size = len(evidence.start)
    moved = zip(own.tolist(), start[size:].tolist(), end[size:].tolist(), strict=True)
    aliases = {(a, b): (c, d) for (a, b), c, d in moved if a != c}
    return _sorted(replace(evidence, start=start[:size], end=end[:size])), aliases


def reads_by_sequence(
    judged: Mapping[Junction, Judgement], sequence: ContigSequence, files: Sequence[AlignedFile]
) -> dict[Junction, tuple[int, int]]:
    """For the condemned junctions that are not GT-AG: the reads that spell each, and those that spell its neighbour."""
    spellings = {
        junction: spelling
        for junction, found in judged.items()
        if found.verdict in CONDEMNING and found.reason != "other_strand" and b"GTAG" not in sequence.motifs(junction)
        if (spelling := _spellings((junction.start, junction.end), found.support.near, sequence))
    }
    counts = dict.fromkeys(spellings, (0, 0))
    for file in files:
        wanted = [j for j in counts if sum(counts[j]) < ENOUGH_READS and j.contig in file.contigs]
        places = [(junction.start - FLANK, junction.end + FLANK - 1) for junction in wanted]
        for junction, reads in zip(wanted, bases_at(file, wanted[0].contig, places) if wanted else (), strict=True):
            own, other = ({name for name, bases in reads if word and word in bases} for word in spellings[junction])
            counts[junction] = counts[junction][0] + len(own), counts[junction][1] + len(other - own)
    return counts


def with_misplaced_reads(
    evidence: JunctionEvidence, counts: Mapping[Junction, tuple[int, int]], judged: Mapping[Junction, Judgement]
) -> JunctionEvidence:
    """The evidence, with the reads that spell a junction given to it, and taken from its neighbour."""
    columns = {name: getattr(evidence, name).copy() for name in ("reads", "anchored", "complete")}
    added = []
    for junction, (own, other) in counts.items():
        share, support = own / max(own + other, 1), judged[junction].support
        if own >= LEAST_READS and share >= LEAST_SHARE:
            added.append((junction.start, junction.end, max(own, round(share * support.near_reads))))
            if support.near:
                rows = (evidence.start == support.near[0]) & (evidence.end == support.near[1])
                for column in columns.values():
                    column[rows] = np.rint((1 - share) * column[rows])
    if not added:
        return evidence
    start, end, reads = np.array(added).T
    old = _rows(evidence) | columns
    new = {name: reads if name in columns else 0 * reads for name in old} | {"start": start, "end": end}
    return _sorted(replace(evidence, **{name: np.append(old[name], new[name]).astype(old[name].dtype) for name in old}))


def doubt_shift(junction: Junction, found: Judgement, sequence: ContigSequence | None) -> Judgement:
    """For a junction whose reads' bases were not seen: a shift that the aligner may have made condemns nothing."""
    if found.verdict != "shifted" or not (near := found.support.near):
        return found
    slid = near[1] - near[0] == junction.end - junction.start
    if sequence is None:
        return replace(found, verdict="untestable", reason="needs_genome") if slid else found
    motifs, cheap = sequence.motifs(junction), sequence.edits((junction.start, junction.end), near) <= CHEAP_EDITS
    doubtful = (slid or cheap) if motifs.intersection(SPLICE_MOTIFS) else (slid and cheap)
    return replace(found, verdict="untestable", reason="needs_reads") if doubtful and b"GTAG" not in motifs else found


def _spellings(intron: Interval, near: Interval | None, sequence: ContigSequence) -> tuple[bytes, bytes] | None:
    """What the reads of an intron and of its neighbour spell. None if unspliced reads or the neighbour's spell both."""
    own, others = sequence.spliced(intron, FLANK), [sequence.fetch(at - 4 * FLANK, at + 4 * FLANK) for at in intron]
    if any(own in bases for bases in others) or (near and own in sequence.spliced(near, 4 * FLANK)):
        return None
    return own, sequence.spliced(near, FLANK) if near else b""


def _rows(evidence: JunctionEvidence) -> dict[str, np.ndarray]:
    """The columns that have a value for each junction."""
    others = "by_end", "ends", "cells", "depths"
    return {field.name: getattr(evidence, field.name) for field in fields(evidence) if field.name not in others}


def _sorted(evidence: JunctionEvidence) -> JunctionEvidence:
    order = np.lexsort((evidence.end, evidence.start))
    columns = {name: column[order] for name, column in _rows(evidence).items()}
    by_end = columns["end"].argsort(kind="stable")
    return replace(evidence, **columns, by_end=by_end, ends=columns["end"][by_end])
