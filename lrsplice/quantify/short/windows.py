"""How many places a fragment can start from and still count for a junction or a stretch of exon.

A read counts if it starts in a window: `read + length - 1` bases wide for a stretch, `read - 2 * anchor + 1` for a
junction. A pair counts, once, if either mate does.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from lrsplice.model.scan import SampleScan
from lrsplice.quantify.short import _windows

AT_A_JUNCTION = -1  # in place of a stretch's length
FRAGMENT_SPREAD = 0.2  # the SD of fragment lengths over their mean, as in common libraries
QUANTILES = (np.arange(16) + 0.5) / 16  # at which fragment lengths are kept
FAR = 1e9  # bases from the ends of a transcript
FEWEST_PAIRS = 200  # from which to measure fragment lengths
SHORTEST_STRETCH, LONGEST_PAIR = 250, 800


def usual_fragments(median: float) -> tuple[float, ...]:
    return tuple(median * (1 + FRAGMENT_SPREAD * ndtri(QUANTILES)))


@dataclass(frozen=True)
class FragmentShape:
    """A library's geometry. The defaults stand for what does not tell: junction tables and abundances."""

    read: float = 100
    fragments: tuple[float, ...] = usual_fragments(250)  # at QUANTILES; all equal to `read` for single reads
    anchor: int = 8

    @classmethod
    def of(cls, scan: SampleScan, anchor: int) -> "FragmentShape":
        if (read := scan.read_length) is None:
            return cls()
        if scan.fragment_length is not None and (scan.paired_share or 0) > 0.5:
            return cls(read, usual_fragments(scan.fragment_length), anchor)
        return cls(read, (read,) * len(QUANTILES), anchor)

    @property
    def fragment(self) -> float:
        return sum(self.fragments) / len(self.fragments)

    @property
    def junction_length(self) -> float:
        """The length of a stretch that has a junction's window."""
        return max(2 - 2 * self.anchor, 2 - self.read)

    def window(self, length: np.ndarray | float) -> np.ndarray:
        """For stretches far from the ends of their transcripts."""
        fragments = np.array(self.fragments)
        reads = np.minimum(self.read, fragments)
        width = np.maximum(np.asarray(length)[..., None] + reads - 1, 0)
        return np.minimum(2 * width, width + fragments - reads).mean(axis=-1)

    def chance(self, offset: np.ndarray, length: np.ndarray, transcript: np.ndarray) -> np.ndarray:
        """The chance that a fragment of a transcript of this length counts for the stretch at this offset."""
        shapes = Shapes([self])
        return (shapes.starts(offset, length, transcript) / shapes.starts(0, transcript, transcript))[:, 0]

    def starts(self, transcript: np.ndarray) -> np.ndarray:
        """The places at which a fragment can start."""
        return np.maximum(transcript[:, None] - np.array(self.fragments), 0).mean(axis=1) + 1

    def effective_length(self, transcript: np.ndarray) -> np.ndarray:
        """Fragments per molecule. The floor keeps a few reads of a very short isoform from swamping its gene."""
        return np.maximum(self.starts(transcript), np.minimum(transcript, self.fragment / 2))


class Shapes:
    """The geometries of many libraries. Every answer has a row per stretch and a column per library."""

    def __init__(self, shapes: Sequence[FragmentShape]) -> None:
        distinct = {shape: number for number, shape in enumerate(dict.fromkeys(shapes))}
        self._column = np.array([distinct[shape] for shape in shapes])
        self._reads = np.array([(shape.read, shape.junction_length) for shape in distinct], float)
        self._fragments = np.array([shape.fragments for shape in distinct], float)

    def starts(self, offset: ArrayLike, length: ArrayLike, transcript: ArrayLike) -> np.ndarray:
        """The places from which a fragment counts for the stretch, or junction, at this offset of a transcript."""
        places = np.empty((3, np.size(length)))
        places[0], places[1], places[2] = offset, length, transcript
        found = _windows.count_starts(places[0], places[1], places[2], self._reads, self._fragments)
        return found if len(self._reads) == len(self._column) else found[:, self._column]

    def windows(self, length: ArrayLike) -> np.ndarray:
        """For stretches far from the ends of their transcripts."""
        return self.starts(FAR, length, 3 * FAR)

    def relative_windows(self, length: ArrayLike) -> np.ndarray:
        """As `windows`, in those of a junction."""
        return self.windows(length) / self.windows(AT_A_JUNCTION)


def measured_fragments(lengths: np.ndarray, pairs: np.ndarray, stretches: np.ndarray) -> tuple[float, ...] | None:
    """Fragment lengths at QUANTILES, from the pairs that lie wholly within stretches of exon. None if they are few.

    `lengths` counts the pairs by their length, `pairs` by their stretch, and `stretches` holds the sizes of these.
    A long fragment fits into fewer places than a short one, so each length is divided by the room that it had.
    """
    if lengths.sum() < FEWEST_PAIRS:
        return None
    sizes, stretch = np.unique(stretches, return_inverse=True)
    room = np.maximum(sizes[:, None] - np.arange(len(lengths)) + 1, 0).astype(float)
    chances = lengths / lengths.sum()
    for _ in range(10):
        density = np.bincount(stretch, pairs) / np.maximum(room @ chances, 1e-9)
        exposure = density @ room
        chances = lengths / np.maximum(exposure, 0.02 * exposure[0])  # lengths that hardly fit anywhere are no guide
        chances /= chances.sum()
    return tuple(chances.cumsum().searchsorted(QUANTILES).astype(float).tolist())
