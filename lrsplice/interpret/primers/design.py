"""Candidate assays for one target: primers that flank its paths and, failing that, primers for each path."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from lrsplice.interpret.primers.picking import (
    STRANDS,
    Oligo,
    Pair,
    Template,
    fewest_mismatches,
    opposite,
    pick_pairs,
    pick_probes,
)
from lrsplice.interpret.primers.targets import Target
from lrsplice.io.genome import Genome
from lrsplice.model.transcript import Interval

SHORTEST_FLANK, FLANKS_TRIED, SITES_TRIED = 25, 3, 4
REACH = 120  # bases of a stretch, at its end nearest the event, in which a primer is sought
INNER_OVERHANG, OUTER_OVERHANG = 8, 22  # the most bases of a primer on its 3' and its 5' side of a junction
LEAST_MISMATCHES = 3  # of a specific primer or probe with the other paths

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


class Designer:
    def __init__(self, target: Target, genome: Genome, longest: int, taqman: bool) -> None:
        self.target, self.longest, self.taqman = target, longest, taqman
        self.paths = {name: [Template.of(t, genome) for t in own] for name, own in target.paths.items()}
        self.others = [Template.of(t, genome) for t in target.others]
        self.sites = {name: self._own_sites(name) for name in self.paths}

    def flanking(self) -> list[Assay]:
        """Pairs in the nearest stretches of exon that every path's typical isoform has."""
        typical = [own[0] for own in self.paths.values()]
        shared = np.all([np.isin(typical[0].positions, t.positions) for t in typical], axis=0)
        common, start, end = typical[0].positions[shared], self.target.start, self.target.end
        sides = [common[common < start], common[common >= end]][:: -1 if typical[0].isoform.strand == "-" else 1]
        if not len(sides[0]) or not len(sides[1]):
            return []
        inner = [np.ptp(np.flatnonzero(np.isin(t.positions, (sides[0][-1], sides[1][0])))) for t in typical]
        template, extra = typical[int(np.argmin(inner))], int(np.ptp(inner))
        lefts, rights = (_runs(template, np.isin(template.positions, side), SHORTEST_FLANK) for side in sides)
        reactions = [
            self._reaction(FLANKING, tuple(self.paths), pair)
            for (a, b), (c, d) in product(lefts[: -FLANKS_TRIED - 1 : -1], rights[:FLANKS_TRIED])
            for pair in pick_pairs(template, (max(a, b - REACH), b), (c, min(d, c + REACH)), self.longest - extra)
        ]
        usable = [r for r in reactions if all(min(r.sizes(path), default=np.inf) <= self.longest for path in r.paths)]
        return [
            Assay([reaction]) for reaction in sorted(usable, key=lambda r: (not r.separable, r.score(self.longest)))
        ]

    def specific(self, count: int) -> list[Assay]:
        """A pair for each path. They share a primer where they can."""
        found = {path: own for path in self.paths if (own := self._specific(path))}
        if not found:
            return []
        (_, leading), *rest = found.items()
        assays = []
        for reaction in leading[:count]:
            forward, reverse = (oligo.bases for oligo in reaction.pair)
            assay = Assay([reaction])
            for path, own in rest:
                choices = [own[0], *self._specific(path, (forward, "")), *self._specific(path, ("", reverse))]
                joined = (Assay([*assay.reactions, choice]) for choice in choices)
                assay = min(joined, key=lambda a: (not a.reactions[-1].separable, a.score(self.longest)))
            assays.append(assay)
        return assays

    def add_probes(self, reaction: Reaction) -> None:
        """For each of its paths, a probe between the primers that binds the products of no other path."""
        for path in reaction.paths:
            template, rivals = self.paths[path][0], self._rivals(path) if reaction.design == FLANKING else []
            inside = _between(template, reaction.pair)
            if not inside:
                continue
            windows = [(a - 20, b + 20) if a == b else (a, b) for a, b in self.sites[path]] if rivals else [inside]
            products = [t.bases[slice(*span)] for t in rivals if (span := _between(t, reaction.pair))]
            for (a, b), turn in product(windows, STRANDS):
                start = max(a, inside[0])
                probes = pick_probes(turn(template.bases[start : min(b, inside[1], start + REACH)]))
                if probe := next((p for p in probes if _unlike(turn(p.bases), products)), None):
                    reaction.probes[path] = probe
                    break

    def _specific(self, path: str, fixed: tuple[str, str] = ("", "")) -> list[Reaction]:
        template, rivals, reactions = self.paths[path][0], self._rivals(path), []
        for left, right, across in self._stretches(path):
            if fixed[0] not in template.bases[slice(*left)] or opposite(fixed[1]) not in template.bases[slice(*right)]:
                continue
            for pair in pick_pairs(template, left, right, self.longest, across, fixed):
                ends = pair.forward.bases, opposite(pair.reverse.bases)
                if all(any(_unlike(end, [rival.bases]) for end in ends) for rival in rivals):
                    reactions.append(self._reaction(SPECIFIC if across is None else ACROSS, (path,), pair))
        reactions = [reaction for reaction in reactions if reaction.sizes(path)]
        return sorted(reactions, key=lambda r: (not r.separable, r.design == ACROSS, r.score(self.longest)))

    def _stretches(self, path: str) -> Iterator[tuple[Interval, Interval, int | None]]:
        """Where to seek a forward and a reverse primer, one of them at a site of the path's own."""
        size = len(self.paths[path][0].bases)
        for a, b in self.sites[path]:
            near, far = (INNER_OVERHANG, OUTER_OVERHANG) if a == b else (0, min(REACH, b - a))
            across = a if a == b else None
            yield (max(0, b - far), b + near), (b + near, min(size, b + 2 * REACH)), across
            yield (max(0, a - 2 * REACH), a - near), (a - near, min(size, a + far)), across

    def _own_sites(self, path: str) -> list[Interval]:
        """Stretches of the path's typical isoform that no other path has; then its junctions, as empty stretches."""
        template, rivals = self.paths[path][0], self._rivals(path)
        positions, start, end = template.positions, self.target.start, self.target.end
        own = (positions >= start) & (positions < end)
        for rival in rivals:
            own &= ~np.isin(positions, rival.positions)
        taken = {intron for rival in rivals for intron in rival.isoform.introns}
        junctions = []
        for i in np.flatnonzero(np.abs(np.diff(positions)) > 1).tolist():
            before, after = sorted(positions[i : i + 2].tolist())
            if (before + 1, after) not in taken and before < end and start <= after:
                junctions.append((i + 1, i + 1))
        return _runs(template, own, SHORTEST_FLANK)[:SITES_TRIED] + junctions[:SITES_TRIED]

    def _rivals(self, path: str) -> list[Template]:
        return [
            t
            for name, own in self.paths.items()
            if name != path
            for t in own
            if t.isoform not in self.target.paths[path]
        ]

    def _reaction(self, design: str, paths: tuple[str, ...], pair: Pair) -> Reaction:
        groups: list[tuple[str | None, list[Template]]] = [*self.paths.items(), (None, self.others)]
        bands = [
            Band(t.isoform.id, self.target.gene_id, path, size)
            for path, own in groups
            for t in own
            for size in t.products(pair.forward.bases, pair.reverse.bases)
        ]
        wanted = {t.isoform.id for path in paths for t in self.paths[path]}
        return Reaction(design, paths, pair, bands, len(wanted - {band.isoform for band in bands}) / len(wanted))


def _runs(template: Template, chosen: np.ndarray, shortest: int) -> list[Interval]:
    """The stretches of chosen bases that lie within one exon."""
    joined = chosen[1:] & chosen[:-1] & (np.abs(np.diff(template.positions)) == 1)
    starts, ends = (
        np.flatnonzero(chosen & ~np.append(False, joined)),
        np.flatnonzero(chosen & ~np.append(joined, False)),
    )
    return [(a, b + 1) for a, b in zip(starts.tolist(), ends.tolist(), strict=True) if b + 1 - a >= shortest]


def _between(template: Template, pair: Pair) -> Interval | None:
    left = template.bases.find(pair.forward.bases)
    right = template.bases.find(opposite(pair.reverse.bases), left + 1)
    return (left + len(pair.forward.bases), right) if min(left, right) >= 0 else None


def _unlike(oligo: str, sequences: list[str]) -> bool:
    return all(fewest_mismatches(oligo, bases) >= LEAST_MISMATCHES for bases in sequences)
