"""How one isoform's structure differs from another's, in words."""

from collections.abc import Iterator

from lrsplice.model.transcript import Chain, Interval, Transcript, exons_of, merge_intervals
from lrsplice.runtime.messages import counted

NOTABLE_END = 10  # nt


def span(interval: Interval) -> str:
    return f"{interval[0] + 1}-{interval[1]}"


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
    left, right = (list(_end(ours, other, side, extra[side])) for side in (0, 1))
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


def _end(ours: Transcript, other: Transcript, side: int, extra: int) -> Iterator[str]:
    five_prime = (side == 0) == (other.strand == "+")
    bases = ours.end - other.end if side else ours.start - other.start
    if extra or abs(bases) > NOTABLE_END:
        introns = f", with {counted(abs(extra), 'intron')} {'more' if extra > 0 else 'fewer'}" if extra else ""
        yield f"{'starts' if five_prime else 'ends'} {shift(bases, other.strand)}{introns}"
