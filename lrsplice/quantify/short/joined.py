"""Many loci as one set of arrays. Most loci are so small that, one by one, NumPy's calls would cost more than its work.

Isoforms, genes, features and entries are numbered on from locus to locus.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from lrsplice.model.runs import label_sums, range_members, run_bounds, run_members, run_numbers, run_sums
from lrsplice.quantify.short.counting import JUNCTION, SEGMENT
from lrsplice.quantify.short.loci import IsoformGroup
from lrsplice.quantify.short.windows import AT_A_JUNCTION, FragmentShape
from lrsplice.store.study import runs

JOINED_VALUES = 300_000  # entries times samples; larger arrays would not stay in the processor's cache
NARROWEST = 40  # a few samples count as this many, since other arrays have a column for each piece of the bias curves
APART = 33  # bits by which a number is shifted, to set its positions apart from those of all others


class Places(NamedTuple):
    """Stretches and junctions of isoforms."""

    isoform: np.ndarray
    offset: np.ndarray  # from the isoform's left end
    length: np.ndarray  # or AT_A_JUNCTION


class Located(NamedTuple):
    """The rows of a table as `Stretches` has, and the locus of each."""

    table: np.ndarray
    locus: np.ndarray

    @classmethod
    def of(cls, tables: Sequence[np.ndarray]) -> "Located":
        """From one table per locus."""
        return cls(np.concatenate(tables), np.arange(len(tables)).repeat([len(table) for table in tables]))

    @property
    def counted_lengths(self) -> np.ndarray:
        """A retained intron's reads are on the scale of a junction's."""
        start, end, _, kind = self.table.T
        return np.where(kind == SEGMENT, end - start, AT_A_JUNCTION)


class Holding(NamedTuple):
    """Which isoforms hold each feature: an entry for each such pair, sorted by feature and then by isoform."""

    feature_bounds: np.ndarray  # of the loci
    entry_bounds: np.ndarray  # of the features
    isoform: np.ndarray  # per entry


def joinable(loci: Sequence[IsoformGroup], samples: int) -> Iterator[slice]:
    """Runs of loci that are of a good size to be joined."""
    entries = run_bounds([locus.entries.shape[1] for locus in loci])
    return (slice(first, stop) for first, stop in runs(entries, JOINED_VALUES // max(samples, NARROWEST)))


class JoinedLoci:
    """It has the fields of `IsoformGroup`. `locus` is that of each isoform, and `feature` that of each entry."""

    def __init__(self, loci: Sequence[IsoformGroup]) -> None:
        self._loci = loci
        self.isoform_bounds = run_bounds([len(x.isoforms) for x in loci])
        self.locus = run_numbers(self.isoform_bounds)
        self.gene = self._joined("gene") + run_bounds([len(x.genes) for x in loci])[self.locus]
        self.gene_bounds = run_bounds(np.bincount(self.gene))
        self.lengths, self.minus, self.trust, self.parts = map(self._joined, ("lengths", "minus", "trust", "parts"))
        self.features = Located.of([x.features for x in loci])
        self.introns, self.flanks = Located.of([x.introns for x in loci]), Located.of([x.flanks for x in loci])

        feature_bounds = run_bounds([len(x.features) for x in loci])
        feature, isoform, self._offset = self._joined("entries", axis=1)
        owner = np.arange(len(loci)).repeat([x.entries.shape[1] for x in loci])
        self.feature = feature + feature_bounds[owner]
        entry_bounds = self.feature.searchsorted(np.arange(feature_bounds[-1] + 1))
        self.holding = Holding(feature_bounds, entry_bounds, isoform + self.isoform_bounds[owner])
        self.exons = self._joined("exons", axis=1)
        self.exons[0] += self.isoform_bounds[:-1].repeat([x.exons.shape[1] for x in loci])

    def __len__(self) -> int:
        return len(self._loci)

    @property
    def has_gc(self) -> bool:
        return self._loci[0].gc is not None

    @cached_property
    def stretches(self) -> Located:
        """All that is counted: the features of all loci, then their introns, and then their flanks."""
        return Located(*map(np.concatenate, zip(self.features, self.introns, self.flanks, strict=True)))

    def in_order(self, rows: np.ndarray) -> np.ndarray:
        """Values for `stretches`, from those for the stretches of one locus after another."""
        ordered = np.empty_like(rows)
        ordered[self.stretches.locus.argsort(kind="stable")] = rows
        return ordered

    @cached_property
    def places(self) -> Places:
        """Those of the entries."""
        return Places(self.holding.isoform, self._offset, self.features.counted_lengths[self.feature])

    @property
    def whole_isoforms(self) -> Places:
        return Places(np.arange(len(self.lengths)), 0 * self.lengths, self.lengths)

    def feature_sums(self, per_entry: np.ndarray) -> np.ndarray:
        return run_sums(per_entry, self.holding.entry_bounds)

    def locus_sums(self, per_feature: np.ndarray) -> np.ndarray:
        return run_sums(per_feature, self.holding.feature_bounds)

    def gene_totals(self, per_isoform: np.ndarray) -> np.ndarray:
        """For each isoform, the sum over its gene."""
        return run_sums(per_isoform, self.gene_bounds)[self.gene]

    def within_genes(self, per_isoform: np.ndarray) -> np.ndarray:
        return per_isoform / (self.gene_totals(per_isoform) + 1e-300)

    def pairs(self, rows: Located) -> tuple[np.ndarray, np.ndarray]:
        """Each row with each isoform of its locus."""
        return run_members(self.isoform_bounds, rows.locus)

    def offsets(self, isoform: np.ndarray, position: np.ndarray) -> np.ndarray:
        """The bases of each isoform that lie to the left of its position."""
        return np.rint(np.interp((isoform << APART) + position, *self._running_bases)) - self._origins[isoform]

    def gc_content(self, isoform: np.ndarray, offset: np.ndarray, length: np.ndarray) -> np.ndarray:
        start = self._origins[isoform] + offset
        return (np.interp(start + length, *self._running_gc) - np.interp(start, *self._running_gc)) / length

    def unspliced_places(self, rows: Located, abundance: np.ndarray) -> tuple[csr_array, np.ndarray]:
        """The part of each row that lies in each isoform's pre-mRNA, and its mean distance from their 3' ends."""
        (row, isoform), size = self.pairs(rows), len(rows.table)
        exon_bounds = run_bounds(np.bincount(self.exons[0]))
        left, right = self.exons[1, exon_bounds[:-1]][isoform], self.exons[2, exon_bounds[1:] - 1][isoform]
        start, end, _, kind = (column[row] for column in rows.table.T)
        covered = np.maximum(np.minimum(end, right) - np.maximum(start, left), 0) / (end - start)
        distance = np.where(self.minus[isoform], (start + end) / 2 - left, right - (start + end) / 2)
        weight = covered * abundance[isoform]
        mean = np.bincount(row, weight * distance, size) / (np.bincount(row, weight, size) + 1e-300)
        parts = covered * (kind != JUNCTION), isoform, row.searchsorted(np.arange(size + 1))
        return csr_array(parts, shape=(size, len(self.lengths))), np.maximum(mean, 0)

    def classes(self, counted: np.ndarray | bool = True) -> np.ndarray:
        """A number for each feature, which those of one locus share that the same `counted` isoforms hold."""
        # Sums of random 64-bit tags agree only for the same isoforms, but for a chance near 2^-64.
        tags = np.random.default_rng(0).integers(2**64, size=(2, len(self.lengths)), dtype=np.uint64)
        held = np.add.reduceat((tags[0] * counted)[self.holding.isoform], self.holding.entry_bounds[:-1])
        return pd.factorize(held + tags[1, self.features.locus])[0]

    @cached_property
    def merging(self) -> "Merging":
        classes, (_, entry_bounds, isoform) = self.classes(), self.holding
        examples = np.unique(classes, return_index=True)[1]
        merged = Holding(
            self.features.locus[examples].searchsorted(np.arange(len(self) + 1)),
            run_bounds(np.diff(entry_bounds)[examples]),
            isoform[run_members(entry_bounds, examples)[1]],
        )
        shift = merged.entry_bounds[classes] - entry_bounds[:-1]
        return Merging(merged, classes, np.arange(len(isoform)) + shift[self.feature])

    def weights(self, shape: FragmentShape) -> np.ndarray:
        """Per feature, one over the number of features, as telling as it is, for which its fragments count."""
        (start, end, _, kind), (_, entry_bounds, isoform) = self.features.table.T, self.holding
        # The stretch that a read must touch, and the one within which its fragment then lies.
        length = np.where(kind == JUNCTION, shape.junction_length, end - start)
        hull, right = (
            length + shape.fragment - 1,
            self._offset + np.where(kind == JUNCTION, length / 2, length)[self.feature],
        )
        # Each feature is set against the others of the first isoform that holds it.
        by_isoform, firsts = isoform.argsort(kind="stable"), entry_bounds[:-1]
        own, rows = run_members(run_bounds(np.bincount(isoform)), isoform[firsts])
        other, own_right, other_right = self.feature[by_isoform][rows], right[firsts][own], right[by_isoform][rows]
        common = np.minimum(own_right, other_right) - np.maximum(own_right - hull[own], other_right - hull[other])
        near = (common > 0) & (own != other)
        own, other = own[near], other[near]
        also = common[near] / hull[own] * np.minimum(shape.window(length) / hull, 1)[other]
        holds = csr_array((np.ones(len(isoform)), isoform, entry_bounds), shape=(len(firsts), len(self.lengths)))
        shared, holders = holds[own].multiply(holds[other]).sum(axis=1), np.diff(entry_bounds)
        # The other feature counts in full if its isoforms all have this one, and not at all if it is the reverse.
        also *= np.where(shared == holders[other], 1, np.where(shared == holders[own], 0, 0.5))
        return 1 / (1 + np.bincount(own, also, len(firsts)))

    def _joined(self, field: str, axis: int = 0) -> np.ndarray:
        return np.concatenate([getattr(locus, field) for locus in self._loci], axis)

    @cached_property
    def _origins(self) -> np.ndarray:
        """Where each isoform begins, if they are all laid end to end. Then one interpolation serves them all."""
        return self.lengths.cumsum() - self.lengths

    @cached_property
    def _running_bases(self) -> tuple[np.ndarray, np.ndarray]:
        """The ends of all exons, and the exonic bases that come before each."""
        isoform, start, end = self.exons
        sites, passed = np.column_stack([start, end]) + (isoform[:, None] << APART), run_bounds(end - start)
        return sites.ravel().astype(float), passed.repeat(2)[1:-1].astype(float)

    @cached_property
    def _running_gc(self) -> tuple[np.ndarray, np.ndarray]:
        """Positions along the isoforms, and the G and C bases that come before each."""
        known = [locus.gc for locus in self._loci if locus.gc is not None]
        tiles, content = Located.of([gc.tiles for gc in known]), np.concatenate([gc.content for gc in known])
        tile_start, tile_end = tiles.table.T[:2] + (tiles.locus << APART)
        start, end = self.exons[1:] + (self.locus[self.exons[0]] << APART)
        exon, tile = range_members(tile_end.searchsorted(start, "right"), tile_start.searchsorted(end))
        bases = np.minimum(end[exon], tile_end[tile]) - np.maximum(start[exon], tile_start[tile])
        return run_bounds(bases).astype(float), np.append(0, (bases * content[tile]).cumsum())


class Merging(NamedTuple):
    """Features that the same isoforms hold can be added up into one, without loss."""

    holding: Holding  # of the merged features
    feature: np.ndarray  # for each feature, the merged one
    entry: np.ndarray  # likewise for each entry

    def features(self, per_feature: np.ndarray) -> np.ndarray:
        return label_sums(per_feature, self.feature, len(self.holding.entry_bounds) - 1)

    def entries(self, per_entry: np.ndarray) -> np.ndarray:
        return label_sums(per_entry, self.entry, len(self.holding.isoform))
