"""Introns longer than minimap2 looks for. Raising its limit would slow every read down, and join tandem genes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import mappy

from lrsplice.io.bam import Hit
from lrsplice.longreads.align.minimap import exons_of_hit
from lrsplice.longreads.align.windows import aligned_within
from lrsplice.model.sequence import MOTIF_STRAND
from lrsplice.model.transcript import Interval, introns_of, merge_intervals

SLACK = 30  # bases by which a part of a read may end short of, or beyond, the junction
SHORTEST_EXON = 20
FLANK = 300
WIDE_FLANK = 30_000  # where the read has an unplaced exon between its parts


@dataclass(frozen=True)
class LongIntrons:
    """Those from `shortest` to `longest` bases. `annotated` lists the known ones by contig."""

    shortest: int
    longest: int
    annotated: Mapping[str, Sequence[Interval]]

    def joined(self, aligner: mappy.Aligner, bases: str, hits: list[Hit]) -> list[Hit]:
        """The read's alignments, with the parts on either side of a long intron made into one."""
        if not hits or self.longest <= self.shortest:
            return hits
        parts = self._collinear(hits)
        windows = merge_intervals([*_windows(parts), *self._annotated_exons(parts, len(bases))])
        if len(windows) > 1 and (whole := _aligned_within(aligner, bases, hits[0], windows)):
            covered = max(part.read_end for part in parts) - min(part.read_start for part in parts)
            long = [(start, end) for start, end in introns_of(exons_of_hit(whole)) if end - start > self.shortest]
            genuine = all(self._is_intron(aligner, whole.contig, *intron) for intron in long)
            if long and genuine and whole.read_end - whole.read_start >= covered - SLACK:
                return [whole, *(hit for hit in hits if hit not in parts)]
        return hits

    def _collinear(self, hits: Sequence[Hit]) -> list[Hit]:
        """The primary alignment, and the supplementary ones that continue it beyond long gaps, from left to right."""
        first = hits[0]
        alike = [
            hit for hit in hits if not hit.secondary and (hit.contig, hit.reverse) == (first.contig, first.reverse)
        ]
        alike.sort(key=lambda hit: hit.read_start, reverse=first.reverse)
        runs = [[alike[0]]]
        for left, right in pairwise(alike):
            unplaced = max(left.read_start, right.read_start) - min(left.read_end, right.read_end)
            skipped = right.start - exons_of_hit(left)[-1][1]
            if not -SLACK <= unplaced <= FLANK or not self.shortest - FLANK < skipped <= self.longest:
                runs.append([])
            runs[-1].append(right)
        return next(run for run in runs if first in run)

    def _annotated_exons(self, parts: Sequence[Hit], length: int) -> list[Interval]:
        """Where a clipped end belongs if it crosses a known long intron. It may be too short to align by itself."""
        if not (known := self.annotated.get(parts[0].contig)):
            return []
        first, last = parts[0], parts[-1]
        before = length - first.read_end if first.reverse else first.read_start
        after = last.read_start if last.reverse else length - last.read_end
        right_end, exons = exons_of_hit(last)[-1][1], []
        for start, end in known:
            if before >= SHORTEST_EXON and abs(first.start - end) <= SLACK:
                exons.append((max(0, start - before - FLANK), start + SLACK))
            if after >= SHORTEST_EXON and abs(right_end - start) <= SLACK:
                exons.append((end - SLACK, end + after + FLANK))
        return exons

    def _is_intron(self, aligner: mappy.Aligner, contig: str, start: int, end: int) -> bool:
        motif = aligner.seq(contig, start, start + 2) + aligner.seq(contig, end - 2, end)
        return (start, end) in self.annotated.get(contig, ()) or (
            end - start <= self.longest and motif.encode() in MOTIF_STRAND
        )


def _windows(parts: Sequence[Hit]) -> list[Interval]:
    in_read = sorted((part.read_start, part.read_end) for part in parts)
    flank = WIDE_FLANK if any(right[0] - left[1] > SHORTEST_EXON for left, right in pairwise(in_read)) else FLANK
    return [(max(0, part.start - flank), exons_of_hit(part)[-1][1] + flank) for part in parts]


def _aligned_within(aligner: mappy.Aligner, bases: str, primary: Hit, windows: Sequence[Interval]) -> Hit | None:
    hit = aligned_within(bases, windows, lambda start, end: aligner.seq(primary.contig, start, end))
    return hit and hit._replace(contig=primary.contig, quality=primary.quality)
