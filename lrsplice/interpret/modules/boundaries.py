"""Reading a molecule's choice in a module at the splice site that faces another module.

Truncation invents coupling if the length that a read needs depends on both choices. Read at the two inner sites,
it needs the same length whatever lies beyond them.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from lrsplice.interpret.modules.cutting import ExonGraph, Link, Module
from lrsplice.model.transcript import Interval

NEARBY = 30  # sites this close to the innermost one are told apart
RUN_ON, ANCHOR, INSIDE, SLIP = 25, 15, 8, 10
LONG_DELETION, LONG_INSERTION, INSERTION_REACH = 40, 10, 20

_OPERATION = re.compile(r"(\d+)([MIDN=X])")


class Molecule(NamedTuple):
    """A read's aligned blocks. `doubtful` holds long insertions, which may be exons that the aligner missed."""

    starts: list[int]
    ends: list[int]
    doubtful: list[int]

    @classmethod
    def of(cls, start: int, cigar: str) -> "Molecule":
        starts, ends, doubtful, at = [start], [], [], start
        for digits, operation in _OPERATION.findall(cigar):
            size = int(digits)
            if operation == "I":
                if size >= LONG_INSERTION:
                    doubtful.append(at)
                continue
            if operation == "N" or (operation == "D" and size >= LONG_DELETION):
                ends.append(at)
                starts.append(at + size)
            at += size
        return cls(starts, [*ends, at], doubtful)

    def mirrored(self) -> "Molecule":
        return Molecule(*([-at for at in reversed(own)] for own in (self.ends, self.starts, self.doubtful)))


@dataclass(frozen=True)
class ModuleBoundary:
    """The right-hand edge of a module; the left-hand edge is held mirrored, with negated coordinates."""

    module: int
    mirrored: bool
    site: int  # the innermost
    junctions: dict[Interval, int]  # and the choice that each stands for
    names: tuple[str, ...]
    isoforms: tuple[frozenset[int], ...]
    run_on: int | None  # the choice of a molecule that is not spliced at or near the site
    past: int  # how far it must reach to show that
    retains: bool

    def read(self, molecule: Molecule) -> tuple[int, int] | None:
        """The choice, and the block of the exon beside the boundary. A mirrored boundary takes a mirrored read."""
        starts, ends, doubtful = molecule
        block = bisect_right(starts, self.site + INSIDE) - 1
        if block < 0 or ends[block] <= self.site + INSIDE:
            return None
        place = len(starts) - 1 - block if self.mirrored else block
        if self.run_on is not None and starts[block] <= self.past:
            return self.run_on, place
        if not block or ends[block - 1] - starts[0] < ANCHOR:
            return None
        start, end = ends[block - 1], starts[block]
        if any(start - INSERTION_REACH <= at <= end + INSERTION_REACH for at in doubtful):
            return None
        slips = sorted((abs(a - start) + abs(b - end), choice) for (a, b), choice in self.junctions.items())
        clear = slips[0][0] <= SLIP and (len(slips) == 1 or slips[1][0] > slips[0][0])
        return (slips[0][1], place) if clear else None


def facing_boundaries(
    gene: ExonGraph, modules: Sequence[Module]
) -> Iterator[tuple[ModuleBoundary, ModuleBoundary, int]]:
    """Each pair of modules with a choice on both inner edges, left one first, and the exons from one to the other."""
    sides = [[_boundary(gene, module, i, mirrored) for mirrored in (False, True)] for i, module in enumerate(modules)]
    for a, b in combinations(range(len(modules)), 2):
        left, right = (sides[b][0], sides[a][1]) if gene.minus else (sides[a][0], sides[b][1])
        apart = modules[b].exons[0] - modules[a].exons[-1]
        if left and right and apart >= 0 and left.site + 2 * INSIDE < -right.site:
            yield left, right, apart + 1


def _boundary(gene: ExonGraph, module: Module, number: int, mirrored: bool) -> ModuleBoundary | None:
    at_entry = mirrored != gene.minus
    links = [x for x in module.links if (x.source == module.exons[0] if at_entry else x.target == module.exons[-1])]
    spans = {link: gene.span(link) for link in links if not link.retained}
    if mirrored:
        spans = {link: (-end, -start) for link, (start, end) in spans.items()}
    if not spans:
        return None
    site = max(end for _, end in spans.values())
    near = [link for link, (_, end) in spans.items() if end >= site - NEARBY]
    beyond = [link for link in links if link not in near]
    choices: list[list[Link]] = [[link] for link in near] + [beyond] * bool(beyond)
    if len(choices) < 2:
        return None
    return ModuleBoundary(
        number,
        mirrored,
        site,
        {span: near.index(link) if link in near else len(near) for link, span in spans.items()},
        tuple("|".join(map(gene.name, own)) for own in choices),
        tuple(frozenset(isoform for link in own for isoform in gene.isoforms_with((link,))) for own in choices),
        len(near) if beyond else None,
        min(spans[link][1] for link in near) - RUN_ON,
        any(link.retained for link in beyond),
    )
