"""Assays, and how they are ranked. The score follows EventPointer's, and is in bases: lower is better."""

from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

from lrsplice.interpret.primers.picking import Oligo, Pair

FLANKING, SPECIFIC, ACROSS = "flanking", "path-specific", "across the junction"
LEAST_GAP, LEAST_RATIO = 15, 1.08  # between bands that an agarose gel separates
PER_BAND, PER_LONG_BAND, PER_MISSED_PATH, PER_PRIMER, PER_OTHER_GENE, GENOMIC = 200, 300, 1000, 1000, 2000, 500


class Band(NamedTuple):
    isoform: str
    gene_id: str
    path: str | None
    size: int


@dataclass
class Reaction:
    """One pair of primers, for one path or, if it flanks them, for all."""

    design: str
    paths: tuple[str, ...]
    pair: Pair
    bands: list[Band]  # of the target's gene
    missed: float  # the share of its paths' isoforms that give no band
    probes: dict[str, Oligo] = field(default_factory=dict)
    elsewhere: list[Band] = field(default_factory=list)  # of other genes

    def sizes(self, path: str | None) -> list[int]:
        return sorted({band.size for band in self.bands if band.path == path})

    @property
    def genomic_size(self) -> int | None:
        """Of the product from genomic DNA, which a primer across a junction does not give."""
        blocks = self.pair.forward.blocks + self.pair.reverse.blocks
        return max(blocks)[1] - min(blocks)[0] if len(blocks) == 2 else None

    @property
    def separable(self) -> bool:
        """Whether a gel tells every band of a path from those of all other isoforms."""
        distinct = {(band.size, band.path) for band in self.bands}
        return all(
            a[1] == b[1] or b[0] >= max(a[0] + LEAST_GAP, a[0] * LEAST_RATIO)
            for a, b in combinations(sorted(distinct, key=lambda band: band[0]), 2)
        )

    def score(self, longest: int) -> float:
        sizes = sorted({band.size for band in self.bands})
        score = max(self.sizes(path)[0] for path in self.paths) + PER_MISSED_PATH * self.missed
        score += sum(PER_BAND + PER_LONG_BAND * (size > longest) for size in sizes)
        score += sum(0.2 * max(0, 100 - (b - a)) ** 2 for a, b in zip(sizes, sizes[1:], strict=False))
        score += PER_OTHER_GENE * len({band.gene_id for band in self.elsewhere})
        return score + GENOMIC * (self.genomic_size in sizes)


@dataclass
class Assay:
    reactions: list[Reaction]

    def faults(self, paths: list[str], taqman: bool) -> list[str]:
        """What keeps it from measuring each path, worst first."""
        covered = {path for reaction in self.reactions for path in reaction.paths}
        probed = {path for reaction in self.reactions for path in reaction.probes}
        faults = [f"no primers for {path}" for path in paths if path not in covered]
        if taqman:
            faults += [f"no probe for {path}" for path in paths if path in covered - probed]
        elif not all(reaction.separable for reaction in self.reactions):
            faults.append("bands too close for a gel")
        return faults + ["amplifies other genes"] * any(reaction.elsewhere for reaction in self.reactions)

    def score(self, longest: int) -> float:
        primers = {oligo.bases for reaction in self.reactions for oligo in reaction.pair}
        return sum(reaction.score(longest) for reaction in self.reactions) + PER_PRIMER * (len(primers) - 2)

    def rank(self, paths: list[str], taqman: bool, longest: int) -> tuple[int, bool, float]:
        """Sound assays first, and among them those that show all paths in one reaction."""
        return len(self.faults(paths, taqman)), self.reactions[0].design != FLANKING, self.score(longest)
