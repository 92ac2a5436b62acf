"""One partner of a candidate fusion: what the transcripts and the reads at its breakpoint say."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from statistics import median_high

from lrsplice.discover.fusions.breakpoints import edits
from lrsplice.discover.fusions.joins import ReadKey, Side
from lrsplice.discover.fusions.parameters import (
    FLANK,
    INSPECTED_READS,
    MOST_EDITS,
    NEAR_END,
    PARALOGUE_EDITS,
    PARALOGUE_PROBE,
    PARALOGUE_REACH,
    WOBBLE,
)
from lrsplice.io.genome import Genome
from lrsplice.longreads.parts import AlignedPart
from lrsplice.model.sequence import reverse_complement
from lrsplice.model.transcript import Interval, Transcript, introns_of


def towards_join(exons: Iterable[Interval], side: Side) -> list[Interval]:
    """Exons in the order in which they lead to the join, as distances past it: negative within the part."""
    if side.direction > 0:
        return [(start - side.position, end - side.position) for start, end in exons]
    return [(side.position - end, side.position - start) for start, end in exons][::-1]


def splice_sites(transcripts: Iterable[Transcript], side: Side) -> dict[int, bool]:
    """The places near the side where transcripts leave an exon in its direction, and whether each is a donor."""
    return {
        side.moved(end).position: (t.strand == "+") == (side.direction > 0)
        for t in transcripts
        for _, end in towards_join(t.exons, side)[:-1]
        if abs(end) <= WOBBLE
    }


def resembles(side: Side, other: Side, genome: Genome) -> bool:
    """Whether the other part could as well be this gene's own continuation, as a paralogue or pseudogene could."""
    reach = PARALOGUE_REACH
    if side.contig == other.contig and (ahead := side.direction * (other.position - side.position)) > 0:
        reach = min(reach, ahead - PARALOGUE_PROBE)  # stop short of the other part itself
    probe = reverse_complement(other.last_bases(genome, PARALOGUE_PROBE))
    # Both parts may have aligned the bases before the join.
    own = side.moved(-WOBBLE).next_bases(genome, max(0, reach) + WOBBLE)
    return edits(probe, own, PARALOGUE_EDITS) >= 0


def showing_breakpoint(parts: Iterable[AlignedPart], side: Side, other: Side, genome: Genome) -> Iterator[AlignedPart]:
    """The alignments at one side whose reads have the sequence across the breakpoint, however it was aligned."""
    ours, theirs = side.last_bases(genome, FLANK), other.last_bases(genome, FLANK)
    ours, theirs = (ours, reverse_complement(theirs)) if side.direction > 0 else (reverse_complement(ours), theirs)
    probe = ours + theirs if side.direction > 0 else theirs + ours
    # Nearly all reads are the gene's own, and lack even a short word of the other side.
    words = [theirs[at : at + 10] for at in range(0, FLANK, 10)]
    for part in parts:
        bases = part.bases
        if any(word in bases for word in words) and part.primary and edits(probe, bases, MOST_EDITS) >= 0:
            yield part


class Partner:
    """`parts` are the alignments that reach the breakpoint, and `supporting` the reads of the fusion."""

    def __init__(self, side: Side, parts: Sequence[AlignedPart], supporting: Collection[ReadKey]) -> None:
        self.side = side
        self.fused = {
            (part.sample, part.name): towards_join(part.exons, side)
            for part in parts
            if (part.sample, part.name) in supporting
        }
        normal = [part for part in parts if not part.split and (part.sample, part.name) not in supporting]
        self.normal_reads = len(normal)
        self.normal = [towards_join(part.exons, side) for part in normal[:: 1 + len(normal) // INSPECTED_READS]]

    @property
    def spliced_here(self) -> int:
        """The gene's own reads that use the breakpoint as a splice site."""
        return sum(any(end == 0 for _, end in exons[:-1]) for exons in self.normal)

    @property
    def passing(self) -> int:
        """The gene's own reads whose exon goes on past the breakpoint."""
        return sum(any(start < 0 and end > WOBBLE for start, end in exons) for exons in self.normal)

    def at_transcript_end(self, known: Iterable[Transcript]) -> bool:
        """Chimeras are a small share of the reads that end at a TSS or poly(A) site.

        A few that end at a fusion's breakpoint prove nothing: they are its own, broken off there.
        """
        ends = [exons[-1][1] for exons in self.normal]
        ending = sum(abs(end) <= NEAR_END for end in ends)
        if ending > sum(end > NEAR_END for end in ends) and ending / len(ends) * self.normal_reads > len(self.fused):
            return True
        return any(abs(towards_join(t.exons, self.side)[-1][1]) <= NEAR_END for t in known)

    def exons(self, transcripts: Sequence[Transcript]) -> tuple[Interval, ...]:
        """The fusion's exons on this side, left to right: from the join outwards, those that most of its reads have."""
        if not self.fused:  # the part was clipped from every read, so it is the exon that it matches
            fits = [
                exon for t in transcripts for exon in t.exons if exon[self.side.direction > 0] == self.side.position
            ]
            if fits:
                return (median_high(fits),)
        trusted = {intron for t in transcripts for intron in introns_of(towards_join(t.exons, self.side))}
        reads, exons, end = list(self.fused.values()), [], 0
        while True:
            following = [(read, _next_intron(read, end, trusted)) for read in reads]
            votes = Counter(intron for _, intron in following if intron)
            intron, count = max(
                votes.items(), key=lambda vote: (vote[1], vote[0] in trusted, vote[0]), default=(None, 0)
            )
            if not intron or (count < 2 and intron not in trusted):
                break
            if count < sum(not own and read[0][0] < intron[1] - WOBBLE for read, own in following):
                break
            exons.append((intron[1], end))
            reads, end = [read for read, own in following if own == intron], intron[0]
        # Reads lose their 5' ends, so the longer half of them tells where the RNA starts.
        starts = sorted(max((b for _, b in introns_of(read) if b < end), default=read[0][0]) for read in reads)
        longer = starts[: (len(starts) + 1) // 2] or [end - FLANK]
        exons.append((min(median_high(longer), end - 1), end))
        position, direction = self.side.position, self.side.direction
        placed = (sorted(position + direction * edge for edge in exon) for exon in exons)
        return tuple(sorted((start, end) for start, end in placed))


def _next_intron(read: Sequence[Interval], end: int, trusted: set[Interval]) -> Interval | None:
    """The read's last intron before `end`, moved onto a trusted one if that is near."""
    before = [intron for intron in introns_of(read) if intron[1] < end and intron[0] < end - WOBBLE]
    if not before:
        return None
    start, stop = before[-1]
    near = [(abs(a - start) + abs(b - stop), (a, b)) for a, b in trusted if b < end]
    distance, nearest = min(near, default=(WOBBLE + 1, (start, stop)))
    return nearest if distance <= WOBBLE else (start, stop)
