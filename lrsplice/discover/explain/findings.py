"""What discovery decided about an isoform, an intron or a read, and why."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import pandas as pd

from lrsplice.discover.explain.reasons import reason
from lrsplice.discover.explain.sentences import (
    Row,
    candidate_evidence,
    cautions,
    differences,
    intron_evidence,
    intron_reads,
    moved_sites,
    span,
)
from lrsplice.discover.junctions.parameters import SHIFT
from lrsplice.model.coordinates import one_based, zero_based
from lrsplice.model.intervals import IntervalIndex
from lrsplice.model.long_reads import Region
from lrsplice.model.sequence import MOTIF_STRAND
from lrsplice.model.transcript import Interval, Transcript, shared_bases
from lrsplice.runtime.messages import counted, examples
from lrsplice.store.discovery import DiscoveryFolder, ReadAssignment

REPORTED, REJECTED, ABSENT, TRUSTED = "reported", "rejected", "not_proposed", "trusted"
LONGEST_USUAL_INTRON = 200_000
SINGLE_EXON_OVERLAP = 0.5  # of the longer one, for two single-exon isoforms to be the same


@dataclass
class Finding:
    """A row of the result. `reads` are counted reads if reported, and else those that show exactly this."""

    kind: str  # isoform, intron or read
    id: str
    contig: str | None = None
    start: int | None = None
    end: int | None = None
    strand: str | None = None
    verdict: str = ""
    step: str | None = None
    reason: str | None = None
    transcript_id: str | None = None
    reads: float | None = None
    confidence: float | None = None
    nearest: str | None = None
    explanation: list[str] = field(default_factory=list)


Candidate = tuple[Transcript, Row]


def _interval(row: Row) -> Interval:
    return zero_based(row.start), row.end


def _index(transcripts: list[Transcript], table: pd.DataFrame) -> IntervalIndex[Candidate]:
    candidates = sorted(zip(transcripts, table.itertuples(index=False), strict=True), key=lambda pair: pair[0].start)
    return IntervalIndex((t.contig, t.start, t.end, (t, row)) for t, row in candidates)


class Explainer:
    def __init__(self, folder: DiscoveryFolder) -> None:
        self.folder, self.threshold = folder, folder.summary["options"]["min_confidence"]
        self.kept_at = _index(folder.transcripts, folder.isoforms).overlapping
        self.rejected_at = _index(folder.rejected_transcripts, folder.rejected).overlapping
        # Only a given catalog is counted without evidence on it.
        self._given = bool(len(folder.isoforms)) and bool(folder.isoforms.confidence.isna().all())

    @cached_property
    def _introns(self) -> IntervalIndex[Row]:
        rows = self.folder.introns.sort_values("start", kind="stable").itertuples(index=False)
        return IntervalIndex((row.contig, *_interval(row), row) for row in rows)

    def candidate(self, transcript: Transcript, row: Row) -> Finding:
        """A reported isoform or a rejected candidate."""
        finding = _placed(transcript, transcript_id=transcript.id, confidence=row.confidence)
        lines = finding.explanation
        if hasattr(row, "reason"):
            finding.step, words = reason("candidate", row.reason)
            finding.verdict, finding.reason, finding.reads = REJECTED, row.reason, row.full_chain_reads
            short = f" Its confidence is {row.confidence:.3f}, and {self.threshold:g} is needed."
            lines.append(f"Rejected: {words}.{short if row.confidence < self.threshold else ''}")
        else:
            finding.verdict, finding.reads = REPORTED, row.reads
            why = "It is in the given catalog." if self._given else f"Its confidence is {row.confidence:.3f}."
            lines.append(f"Reported with {counted(row.reads, 'read')} ({row.unique_reads:,} unique to it). {why}")
            lines += cautions(row)
        if not self._given:
            lines += candidate_evidence(row, bool(transcript.introns))
        if finding.reason == "alignment_error" or (finding.verdict == REJECTED and not finding.reads):
            lines += self._weakest_introns(transcript)
        if finding.verdict == REJECTED or pd.notna(row.compared_with):
            self._add_nearest(finding, transcript, row.compared_with)
        return finding

    def expected(self, transcript: Transcript) -> Finding:
        """A user's isoform, which is matched by its introns."""
        place = transcript.contig, transcript.start, transcript.end
        near = self.kept_at(*place) + self.rejected_at(*place)
        alike = [(t, row) for t, row in near if _same(t, transcript)]
        if matches := [(t, row) for t, row in alike if transcript.strand in (t.strand, ".")]:
            match, row = min(matches, key=lambda c: (hasattr(c[1], "reason"), _end_distance(c[0], transcript)))
            finding = self.candidate(match, row)
            if ends := differences(transcript, match):
                finding.explanation.insert(1, f"Beside {match.id}, your isoform {' and '.join(ends)}.")
            return replace(finding, id=transcript.id, start=one_based(transcript.start), end=transcript.end)
        why, details = self._absence(transcript, [t for t, _ in near], [t for t, _ in alike])
        step, words = reason("absent", why)
        finding = _placed(transcript, verdict=ABSENT, step=step, reason=why)
        finding.explanation += [f"Never a candidate: {words}.", *details]
        self._add_nearest(finding, transcript)
        return finding

    def region(self, region: Region, strand: str = ".") -> Iterator[Finding]:
        """Reported isoforms, rejected candidates, and the introns with a site here; each by falling reads."""
        for found in (self.kept_at(*region), self.rejected_at(*region)):
            findings = [self.candidate(t, row) for t, row in found if strand in (t.strand, ".")]
            yield from sorted(findings, key=lambda finding: -(finding.reads or 0))
        for row in sorted(self._introns_within(*region), key=lambda row: -row.aligned_reads):
            finding = Finding("intron", f"{row.contig}:{row.start}-{row.end}", row.contig, row.start, row.end)
            finding.verdict, finding.reads, finding.confidence = TRUSTED, row.aligned_reads, row.confidence
            finding.explanation.append(f"{self._intron_verdict(row, '.')}.")
            if row.verdict != TRUSTED:
                finding.verdict, finding.reason = REJECTED, row.verdict
                finding.step = reason("intron", row.verdict).step
                finding.explanation += self._neighbour(row.contig, _interval(row), strand)
            yield finding

    def _absence(
        self, transcript: Transcript, near: list[Transcript], alike: list[Transcript]
    ) -> tuple[str, list[str]]:
        contig, strand, chain = transcript.contig, transcript.strand, transcript.introns
        if self._given:
            return "not_in_catalog", []
        if alike and chain:
            return "opposite_strand", [f"{alike[0].id} has the same introns on the {alike[0].strand} strand."]
        if not chain:
            return "no_unspliced_pile", ["Unspliced reads that fit a spliced isoform are counted for that one."]
        seen = {_interval(row): row for row in self._introns_within(contig, transcript.start, transcript.end)}
        if not seen:
            return "no_spliced_reads", []
        numbered = list(enumerate(chain[:: -1 if strand == "-" else 1], 1))
        causes, details = [], []
        for number, intron in numbered:
            if (row := seen.get(intron)) is None or row.verdict != TRUSTED:
                neighbour = self._neighbour(contig, intron, strand)
                verdict = self._intron_verdict(row, strand) if row else _unseen(intron, bool(neighbour))
                details.append(" ".join([f"Intron {number} of {len(chain)}, {span(intron)}. {verdict}.", *neighbour]))
                moved = row and neighbour and row.opposing > row.preferring
                causes.append("intron_moved" if moved else "intron_distrusted" if row else "intron_unseen")
        if causes:
            return max(causes, key=("intron_distrusted", "intron_moved", "intron_unseen").index), details
        number, rarest = min(numbered, key=lambda entry: intron_reads(seen[entry[1]]))
        details.append(f"Its rarest is intron {number}, {span(rarest)} ({intron_evidence(seen[rarest], strand)}).")
        chains = {t.id: t.introns for t in near if strand in (t.strand, ".")}
        for name, other in chains.items():
            if chain[0] in other and other[other.index(chain[0]) :][: len(chain)] == chain:
                return "part_of_longer", [f"{name} holds all of its introns, and more.", *details]
        joined = {pair for other in chains.values() for pair in zip(other, other[1:], strict=False)}
        gaps = [
            n for (n, a), (_, b) in zip(numbered, numbered[1:], strict=False) if (min(a, b), max(a, b)) not in joined
        ]
        if gaps:
            details.append(f"No candidate goes from intron {', or from '.join(f'{n} to {n + 1}' for n in gaps)}.")
        return "introns_not_joined", details

    def _weakest_introns(self, transcript: Transcript) -> list[str]:
        """An annotation makes candidates even of chains whose introns no read shows."""
        rows = self._introns_within(transcript.contig, transcript.start, transcript.end)
        seen = {_interval(row): row for row in rows}
        if unseen := [span(intron) for intron in transcript.introns if intron not in seen]:
            return [f"No read is aligned across {counted(len(unseen), 'intron')} of it: {examples(unseen)}."]
        weakest = sorted(transcript.introns, key=lambda intron: seen[intron].confidence)[:1]
        return [
            f"Its least certain intron is {span(i)} ({intron_evidence(seen[i], transcript.strand)})." for i in weakest
        ]

    def _introns_within(self, contig: str, start: int, end: int) -> list[Row]:
        """Those that reads show, with a site in the region."""
        rows = self._introns.overlapping(contig, start, end)
        return [row for row in rows if (start < row.start or row.end <= end) and intron_reads(row)]

    def _intron_verdict(self, row: Row, strand: str) -> str:
        verdict = "Trusted" if row.verdict == TRUSTED else f"Not trusted: {reason('intron', row.verdict).words}"
        return f"{verdict} ({intron_evidence(row, strand)})"

    def _neighbour(self, contig: str, intron: Interval, strand: str) -> list[str]:
        """A sentence on the strongest trusted intron that is close enough to take this one's reads, if any is."""
        close = [
            row
            for row in self._introns_within(contig, intron[0] - SHIFT, intron[0] + SHIFT + 1)
            if row.verdict == TRUSTED and max(abs(zero_based(row.start) - intron[0]), abs(row.end - intron[1])) <= SHIFT
        ]
        if not close:
            return []
        best = max(close, key=intron_reads)
        other, reads = _interval(best), counted(intron_reads(best), "read")
        strand = MOTIF_STRAND.get(best.motif.encode(), ".") if strand == "." else strand
        return [f"The trusted intron {span(other)} ({reads}) has its {moved_sites(other, intron, strand)}."]

    def _add_nearest(self, finding: Finding, transcript: Transcript, parent: object = None) -> None:
        """Compares with the isoform that it was tested against, or else with the most similar one."""
        own = set(transcript.introns)

        def closeness(other: Transcript) -> tuple[bool, int, float]:
            shared = shared_bases(transcript.exons, other.exons) / max(transcript.length, other.length)
            return other.id == parent, 2 * len(own.intersection(other.introns)) - len(other.introns) * bool(own), shared

        near = [
            (t, row)
            for t, row in self.kept_at(transcript.contig, transcript.start, transcript.end)
            if transcript.strand in (t.strand, ".") and t is not transcript and shared_bases(transcript.exons, t.exons)
        ]
        if not near:
            if finding.verdict != REPORTED:
                finding.explanation.append("No reported isoform shares an exon with it on its strand.")
            return
        other, row = max(near, key=lambda candidate: closeness(candidate[0]))
        finding.nearest, changes = other.id, "; ".join(differences(transcript, other)) or "has nearly the same exons"
        finding.explanation.append(f"Beside the reported {other.id} ({counted(row.reads, 'read')}), it {changes}.")


def explain_read(read: ReadAssignment) -> Finding:
    finding = Finding("read", read.read, verdict="assigned" if read.transcript_id else "unassigned")
    if read.transcript_id:
        finding.transcript_id, finding.confidence = read.transcript_id, read.probability
        words = f"its likeliest isoform is {read.transcript_id}, with probability {read.probability:.2f}"
    else:
        finding.reason, (finding.step, words) = read.status, reason("read", read.status)
    finding.explanation.append(f"In sample {read.sample}, {words}.")
    return finding


def _unseen(intron: Interval, crowded: bool) -> str:
    if intron[1] - intron[0] > LONGEST_USUAL_INTRON:
        return f"No read is aligned across it, but minimap2 by default stops at {LONGEST_USUAL_INTRON:,} nt"
    return "No read is aligned across it" + (", though the aligner may have put its reads close by" if crowded else "")


def _placed(t: Transcript, **more: Row) -> Finding:
    return Finding("isoform", t.id, t.contig, one_based(t.start), t.end, t.strand, **more)


def _same(a: Transcript, b: Transcript) -> bool:
    if len(a.exons) == len(b.exons) == 1:
        return shared_bases(a.exons, b.exons) >= SINGLE_EXON_OVERLAP * max(a.length, b.length)
    return len(a.exons) == len(b.exons) and a.introns == b.introns


def _end_distance(a: Transcript, b: Transcript) -> int:
    return abs(a.start - b.start) + abs(a.end - b.end)
