"""What each library makes of a molecule: its geometry, its bias along the molecule, and its unspliced RNA."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lrsplice.model.runs import run_bounds, run_numbers, run_sums
from lrsplice.quantify.short.curves import Basis, Curve
from lrsplice.quantify.short.joined import JoinedLoci, Located, Places
from lrsplice.quantify.short.windows import AT_A_JUNCTION, FragmentShape, Shapes

_DISTANCES = (0, 100, 250, 500, 900, 1500, 2300, 3300, 4600, 6500, 10_000, 16_000)
_FRACTIONS = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1)
BIAS = Basis(
    (
        Curve(_DISTANCES, cost=2.0),  # to the 3' end; where curves fit alike, the commonest bias is the likeliest
        Curve(_DISTANCES),  # to the 5' end
        Curve(_FRACTIONS),  # the fragment's place along the molecule
        Curve((200, *_DISTANCES[3:]), cost=5.0),  # the molecule's length
        Curve((0.25, 0.35, 0.42, 0.5, 0.58, 0.65, 0.72, 0.85)),  # the fragment's GC content
        Curve((0, 1)),  # whether it must be aligned across a junction
        Curve((0, 5), cost=1.0),  # how many of a place's fragments would begin at the very 5' end
        Curve((0, 5), cost=1.0),  # or end at the very 3' end
    )
)
LENGTH_CURVE, GC_CURVE, JUNCTION_CURVE, END_CURVES = 3, 4, 5, slice(-2, None)
# A molecule's end needs no break, so it starts as many fragments as this many places within. The fit scales that.
END_STARTS = 100
# Unspliced RNA, by the distance to the 3' end along the genome. The first piece is a constant: it keeps the mean at 1.
UNSPLICED = Basis((Curve((-1, 0, 1000, 2000, 4000, 8000, 16_000, 40_000, 100_000, 300_000)),))
STEP = 400  # bases between the places at which the bias of a stretch is evaluated
ALIKE = 0.03  # libraries whose lengths agree this well need no correction for them


def anchored(bias: np.ndarray) -> np.ndarray:
    """The same bias along each molecule, scaled so that molecules of all lengths are alike where they are best covered.

    Coverage alone cannot tell a loss towards one end from a gain towards the other, but libraries only lose fragments.
    """
    lengths, fraction = np.array(BIAS.curves[LENGTH_CURVE].knots)[:, None], np.linspace(0, 1, 41)
    properties = np.zeros((len(lengths), len(fraction), len(BIAS.curves)))
    last = lengths - lengths[0]  # the shortest is about one fragment
    properties[..., 0], properties[..., 1] = last * (1 - fraction), last * fraction
    properties[..., 2] = (last * fraction + lengths[0] / 2) / lengths
    best = (BIAS(properties.reshape(-1, len(BIAS.curves))) @ bias).reshape(len(lengths), -1).max(axis=1)
    result = bias.copy()
    result[BIAS.owner == LENGTH_CURVE] = -np.diff(best)
    return result


@dataclass(frozen=True)
class Profiles:
    """Every array has a column per library, and so has every answer."""

    geometry: tuple[FragmentShape, ...]
    bias: np.ndarray  # coefficients of BIAS
    level: np.ndarray  # added to the log bias, so that it is 0 on average
    unspliced: np.ndarray  # such molecules per mature one, in the usual gene
    unspliced_bias: np.ndarray  # coefficients of UNSPLICED

    @classmethod
    def unbiased(cls, geometry: tuple[FragmentShape, ...]) -> "Profiles":
        bias, unspliced_bias = (np.zeros((len(basis.owner), len(geometry))) for basis in (BIAS, UNSPLICED))
        return cls(geometry, bias, np.zeros(len(geometry)), np.zeros(len(geometry)), unspliced_bias)

    @cached_property
    def shapes(self) -> Shapes:
        return Shapes(self.geometry)

    @cached_property
    def usual_shape(self) -> FragmentShape:
        fragments = np.median([shape.fragments for shape in self.geometry], axis=0)
        read = float(np.median([shape.read for shape in self.geometry]))
        return FragmentShape(read, tuple(fragments.tolist()), min(shape.anchor for shape in self.geometry))

    @cached_property
    def levelled(self) -> "Profiles":
        """Each library's own geometry, but the average bias and no unspliced RNA."""
        bias, level = (own.mean(axis=-1, keepdims=True) for own in (self.bias, self.level))  # one column for all
        return replace(self, bias=bias, level=level, unspliced=0 * self.unspliced)

    @cached_property
    def with_average(self) -> "Profiles":
        """With one more library at the end: the average one, to which events are corrected."""
        bias, level = np.c_[self.bias, self.bias.mean(axis=1)], np.append(self.level, self.level.mean())
        return replace(Profiles.unbiased((*self.geometry, self.usual_shape)), bias=bias, level=level)

    @cached_property
    def differ_in_bias(self) -> bool:
        return bool(np.ptp(self.bias, axis=1).any() or self.unspliced.any())

    @cached_property
    def differ(self) -> bool:
        lengths = np.log([(shape.read, shape.fragment) for shape in self.geometry])
        return self.differ_in_bias or bool((np.ptp(lengths, axis=0) > ALIKE).any())

    @property
    def three_prime_bias(self) -> np.ndarray:
        """log2 of the coverage of a 2 kb RNA near its 3' end over that near its 5' end."""
        properties = np.zeros((2, len(BIAS.curves)))
        properties[:, :3] = (250, 1500, 0.85), (1500, 250, 0.15)
        near, far = BIAS(properties) @ self.bias
        return (near - far) / np.log(2)

    def fragments(self, loci: JoinedLoci, places: Places) -> np.ndarray:
        """The fragments that count for each place, per molecule of its isoform."""
        found = self.shapes.starts(places.offset, places.length, loci.lengths[places.isoform])
        if self._biased and len(found):
            columns, bounds = self._columns(loci, places, self._uses_gc)
            found *= _run_means(np.exp(columns @ self.bias + self.level), bounds)
        return found

    def mean_columns(self, loci: JoinedLoci, places: Places) -> np.ndarray:
        """For each place, the mean of BIAS over the fragments that count for it."""
        return _run_means(*self._columns(loci, places, True))

    def unspliced_fragments(self, loci: JoinedLoci, rows: Located, molecules: np.ndarray) -> np.ndarray:
        """The fragments on these stretches, if each molecule had an unspliced copy."""
        covered, distance = loci.unspliced_places(rows, molecules.sum(axis=1))
        windows = self.shapes.windows(rows.counted_lengths)
        return covered @ molecules * windows * np.exp(UNSPLICED(distance[:, None]) @ self.unspliced_bias)

    def length_floor(self, loci: JoinedLoci) -> np.ndarray:
        """Per isoform, the factor that brings a very short one's fragments per molecule up to the least allowed.

        It is the same in all libraries, so that they stay comparable.
        """
        starts = self.usual_shape.starts(loci.lengths)
        if (ends := self.bias[END_CURVES].mean(axis=1)).any():
            starts = starts * np.exp(self._end_excess(loci, loci.whole_isoforms) / BIAS.curves[-1].knots[-1] @ ends)
        return np.maximum(1, np.minimum(loci.lengths, self.usual_shape.fragment / 2) / starts)

    @cached_property
    def _usual(self) -> Shapes:
        return Shapes([self.usual_shape])

    @cached_property
    def _biased(self) -> bool:
        return bool(self.bias.any())

    @cached_property
    def _uses_gc(self) -> bool:
        return bool(self.bias[BIAS.owner == GC_CURVE].any())

    def _columns(self, loci: JoinedLoci, places: Places, gc: bool) -> tuple[np.ndarray, np.ndarray]:
        """BIAS for evenly spaced fragments on each place; and the bounds of each place's rows."""
        length = loci.lengths[places.isoform]
        size = np.minimum(self.usual_shape.fragment, length)
        low = np.maximum(places.offset - size, 0)
        high = np.minimum(places.offset + np.maximum(places.length, 0), length - size)
        sizes = ((high - low) // STEP + 1).astype(int)
        bounds = run_bounds(sizes)
        own = run_numbers(bounds)
        left = low[own] + (high - low)[own] * (np.arange(len(own)) - bounds[own] + 0.5) / sizes[own]
        isoform, length, size = places.isoform[own], length[own], size[own]
        last = length - size
        properties = np.zeros((len(own), len(BIAS.curves)))
        properties[:, 0] = np.where(loci.minus[isoform], left, last - left)
        properties[:, 1] = last - properties[:, 0]
        properties[:, 2] = (properties[:, 1] + size / 2) / length
        properties[:, LENGTH_CURVE] = length
        if gc and loci.has_gc:
            properties[:, GC_CURVE] = loci.gc_content(isoform, left, size)
        properties[:, JUNCTION_CURVE] = places.length[own] == AT_A_JUNCTION
        properties[:, END_CURVES] = self._end_excess(loci, places)[own]
        return BIAS(properties), bounds

    def _end_excess(self, loci: JoinedLoci, places: Places) -> np.ndarray:
        """The log of the factor by which END_STARTS raise each place's fragments, in parts for the 5' and 3' end."""
        offset, length, whole = places.offset, places.length, loci.lengths[places.isoform]
        # One more base at an end adds one start there. A stretch that reaches that end grows with it.
        at_left, at_right = (offset == 0) & (length > 0), offset + length == whole
        starts = self._usual.starts(offset, length, whole)
        left = self._usual.starts(offset + ~at_left, length + at_left, whole + 1)
        right = self._usual.starts(offset, length + at_right, whole + 1)
        ends = np.maximum(np.hstack([left, right]) - starts, 0)
        ends, total = np.where(loci.minus[places.isoform, None], ends[:, ::-1], ends), ends.sum(axis=1, keepdims=True)
        return ends / (total + 1e-9) * np.log1p(END_STARTS * total / (starts + 1))


def _run_means(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    return run_sums(values, bounds) / np.diff(bounds)[:, None]
