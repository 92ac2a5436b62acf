"""What each library makes of the edges of a locus's splice graphs, compared with the average library."""

from typing import NamedTuple

import numpy as np

from lrsplice.quantify.short.counting import INTRON, JUNCTION, SEGMENT
from lrsplice.quantify.short.isoforms import LocusFit
from lrsplice.quantify.short.loci import Places
from lrsplice.quantify.short.windows import AT_A_JUNCTION


class EdgeCorrections(NamedTuple):
    """Edges by samples."""

    exposure: np.ndarray  # reads per molecule, over those of the average library
    background: np.ndarray  # the reads expected of unspliced RNA


def edge_corrections(fit: LocusFit, edges: np.ndarray) -> EdgeCorrections:
    """`edges` is a table as `Stretches` has. Each is taken to lie on its isoforms as they are mixed in all samples."""
    locus, profiles = fit.locus, fit.profiles.with_average
    start, end, _, kind = edges.T
    before, low, high, after = (locus.offsets(place) for place in (start - 1, start, end, end + 1))
    flanked = (low > before) & (after > high)
    whole = flanked & (high - low == np.where(kind == INTRON, end - start, 0)[:, None])
    holds = np.where((kind == SEGMENT)[:, None], high > low, whole)
    abundance = fit.molecules.sum(axis=1) + 1e-12
    # An edge that no isoform holds is judged as a junction at its place in the main isoform there.
    novel = holds.sum(axis=1) == 0
    spans = (low > 0) & (high < locus.lengths)
    holds[novel, ((spans[novel] + 1e-6) * abundance).argmax(axis=1)] = True
    edge, isoform = np.nonzero(holds)
    offset, length = low[edge, isoform], (high - low)[edge, isoform]
    margin = novel[edge] * np.minimum(profiles.usual_shape.fragment, locus.lengths[isoform] / 2)
    as_junction = novel | (kind == JUNCTION)
    places = Places(
        isoform,
        np.clip(offset, margin, locus.lengths[isoform] - margin),
        np.where(as_junction[edge], AT_A_JUNCTION, length),
    )
    firsts = edge.searchsorted(np.arange(len(edges)))
    expected = np.add.reduceat(profiles.fragments(locus, places) * abundance[isoform, None], firsts)
    # A retained intron is counted like a junction, and a new segment like a stretch, whatever they were judged as.
    judged = np.where(as_junction, AT_A_JUNCTION, end - start)
    expected *= profiles.shapes.windows(locus.counted_lengths(edges)) / profiles.shapes.windows(judged)
    # No fragment is expected to cross a junction within a few bases of a transcript's end, though some reads may.
    expected += 0.01 * expected.mean(axis=1, keepdims=True) + 1e-300
    return EdgeCorrections(expected[:, :-1] / expected[:, -1:], fit.unspliced(edges))
