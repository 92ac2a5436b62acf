"""A called or rejected fusion, and the merging of those that are one."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import permutations

from lrsplice.discover.fusions import parameters as p
from lrsplice.discover.fusions.joins import ReadKey, Side
from lrsplice.discover.fusions.partners import towards_join
from lrsplice.model.transcript import Interval


@dataclass
class Fusion:
    """A recurrent join. If it was rejected before its strand was known, its two sides are in genome order."""

    five: Side
    three: Side
    molecules: set[ReadKey]
    rejection: str = ""
    at_splice_sites: bool = False
    primaries: dict[ReadKey, tuple[str, int]] = field(default_factory=dict)  # where each of its reads is counted
    exons_5p: tuple[Interval, ...] = ()
    exons_3p: tuple[Interval, ...] = ()
    normal_reads: tuple[int, int] = 0, 0  # of each partner at its breakpoint

    @property
    def strands(self) -> tuple[str, str]:
        return "+" if self.five.direction > 0 else "-", "-" if self.three.direction > 0 else "+"


def without_repeats(fusions: list[Fusion]) -> list[Fusion]:
    """Reads that the aligner split badly form small clusters of their own, which are added to their fusion."""
    taken: set[ReadKey] = set()
    called: dict[frozenset[tuple[str, int]], list[Fusion]] = defaultdict(list)  # by contigs and directions
    kept = []
    for fusion in sorted(fusions, key=lambda own: (bool(own.rejection), _strongest_first(own))):
        stronger = called[frozenset((fusion.five[:2], fusion.three[:2]))]
        if not fusion.at_splice_sites and (host := next((own for own in stronger if _is_beside(fusion, own)), None)):
            host.molecules |= fusion.molecules
            host.primaries |= fusion.primaries
        elif len(fusion.molecules - taken) > len(fusion.molecules) / 2:
            kept.append(fusion)
            if not fusion.rejection:
                taken |= fusion.molecules
                stronger.append(fusion)
    return sorted(kept, key=_strongest_first)


def _strongest_first(fusion: Fusion) -> tuple:
    return -len(fusion.molecules), fusion.five, fusion.three


def _is_beside(weak: Fusion, strong: Fusion) -> bool:
    """Whether it has one of the other's sides, and its second side stops short in the other's last two exons."""

    def shortfall(side: Side, own: Side, exons: tuple[Interval, ...]) -> int:
        """0 at the breakpoint, 1 in the exons before it, and 2 elsewhere."""
        past = side.direction * (side.position - own.position)
        if side[:2] != own[:2] or not towards_join(exons, own)[-2:][0][0] < past <= 2 * p.FLANK:
            return 2
        return int(past < -2 * p.FLANK)

    return any(
        shortfall(a, strong.five, strong.exons_5p) + shortfall(b, strong.three, strong.exons_3p) <= 1
        for a, b in permutations((weak.five, weak.three))
    )
