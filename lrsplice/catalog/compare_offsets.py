"""How far a catalog's exon boundaries lie from the reference's."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable

from lrsplice.model.transcript import Transcript

BOUNDARIES = "start", "donor", "acceptor", "end"
Boundaries = dict[tuple[str, str, str], list[int]]  # sorted positions by contig, strand and kind


def boundaries(transcripts: Iterable[Transcript]) -> Boundaries:
    """Distinct boundaries. An isoform of unknown strand has none, as its donors cannot be told from acceptors."""
    found: dict[tuple[str, str, str], set[int]] = defaultdict(set)
    for t in transcripts:
        if t.strand != ".":
            lefts, rights = zip(*t.exons, strict=True)
            sides = lefts[:1], rights[:-1], lefts[1:], rights[-1:]
            for kind, positions in zip(BOUNDARIES, sides if t.strand == "+" else sides[::-1], strict=True):
                found[t.contig, t.strand, kind].update(positions)
    return {key: sorted(positions) for key, positions in found.items()}


def offsets(ours: Boundaries, reference: Boundaries, reach: int) -> Counter[tuple[str, int | None]]:
    """Boundaries by kind and by how far downstream of the nearest of their kind they lie; None beyond `reach`."""
    counts: Counter[tuple[str, int | None]] = Counter()
    for (contig, strand, kind), positions in ours.items():
        known, sign = reference.get((contig, strand, kind), []), 1 if strand == "+" else -1
        for position in positions:
            at = bisect_left(known, position)
            near = [sign * (position - other) for other in known[max(0, at - 1) : at + 1]]
            offset = min(near, key=lambda offset: (abs(offset), offset), default=reach + 1)
            counts[kind, offset if abs(offset) <= reach else None] += 1
    return counts
