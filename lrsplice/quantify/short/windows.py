"""How many places a fragment can start from and still count for a junction or a stretch of exon.

A read counts if it starts in a window: `read + length - 1` bases wide for a stretch, `read - 2 * anchor + 1` for a
junction. A pair counts, once, if either mate does.
"""

from dataclasses import dataclass

import numpy as np

from lrsplice.model.scan import SampleScan

FRAGMENT_SPREAD = 0.2  # the SD of fragment lengths over their mean, as in common libraries
# A normal distribution as five equally likely values, of the same variance.
QUANTILES = np.array([-1.46, -0.60, 0.0, 0.60, 1.46])
STEP = 1.04  # libraries whose lengths agree this well are treated alike


@dataclass(frozen=True, order=True)
class FragmentShape:
    """A library's geometry. The defaults stand for what does not tell: junction tables and abundances."""

    read: int = 100
    fragment: int = 250  # the same as `read` for single reads
    anchor: int = 8

    @classmethod
    def of(cls, scan: SampleScan, anchor: int) -> "FragmentShape":
        if scan.read_length is None:
            return cls()
        read = _rounded(scan.read_length)
        paired = scan.fragment_length is not None and (scan.paired_share or 0) > 0.5
        return cls(read, max(read, _rounded(scan.fragment_length or read)) if paired else read, anchor)

    @property
    def fragments(self) -> np.ndarray:
        spread = FRAGMENT_SPREAD * (self.fragment > self.read)
        return np.maximum(self.read, self.fragment * (1 + spread * QUANTILES))

    @property
    def junction_length(self) -> int:
        """The length of a stretch that has a junction's window."""
        return max(2 - 2 * self.anchor, 2 - self.read)

    def window(self, length: np.ndarray | int) -> np.ndarray:
        """For stretches far from the ends of their transcripts."""
        width = np.asarray(length)[..., None] + self.read - 1
        return np.minimum(2 * width, width + self.fragments - self.read).mean(axis=-1)

    def chance(self, offset: np.ndarray, length: np.ndarray, transcript: np.ndarray) -> np.ndarray:
        """The chance that a fragment of a transcript of this length counts for the stretch at this offset."""
        size = np.minimum(self.fragments[:, None], transcript)
        read, starts = np.minimum(self.read, size), transcript - size + 1
        low, high, lag = offset - read + 1, offset + length, size - read

        def inside(left: np.ndarray, right: np.ndarray) -> np.ndarray:
            return np.maximum(np.minimum(right, starts) - np.maximum(left, 0), 0)

        hits = inside(low, high) + inside(low - lag, high - lag) - inside(low, high - lag)
        return hits.sum(axis=0) / starts.sum(axis=0)

    def effective_length(self, transcript: np.ndarray) -> np.ndarray:
        """Fragments per molecule. The floor keeps a few reads of a very short isoform from swamping its gene."""
        starts = np.maximum(transcript - self.fragments[:, None], 0).mean(axis=0) + 1
        return np.maximum(starts, np.minimum(transcript, self.fragment / 2))


def _rounded(length: float) -> int:
    return round(100 * STEP ** round(np.log(length / 100) / np.log(STEP)))
