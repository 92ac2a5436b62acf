"""What each library makes of the edges of the splice graphs, compared with the average library."""

from typing import NamedTuple

import numpy as np

from lrsplice.model.runs import label_sums
from lrsplice.quantify.short.counting import INTRON, JUNCTION, SEGMENT
from lrsplice.quantify.short.isoforms import PooledFit
from lrsplice.quantify.short.joined import Located, Places
from lrsplice.quantify.short.windows import AT_A_JUNCTION


class EdgeCorrections(NamedTuple):
    """Edges by samples."""

    exposure: np.ndarray  # reads per molecule, over those of the average library
    background: np.ndarray  # the reads expected of unspliced RNA


def edge_corrections(fit: PooledFit, edges: Located) -> EdgeCorrections:
    """Each edge is taken to lie on its isoforms as they are mixed in all samples."""
    loci, profiles = fit.loci, fit.profiles.with_average
    abundance = fit.molecules.sum(axis=1) + 1e-12
    start, end, _, kind = edges.table.T
    edge, isoform = loci.pairs(edges)
    before, low, high, after = (loci.offsets(isoform, place[edge]) for place in (start - 1, start, end, end + 1))
    flanked = (low > before) & (after > high)
    whole = flanked & (high - low == np.where(kind == INTRON, end - start, 0)[edge])
    holds = np.where(kind[edge] == SEGMENT, high > low, whole)
    # An edge that no isoform holds is judged as a junction at its place in the main isoform there.
    novel = np.bincount(edge, holds) == 0
    spans = (low > 0) & (high < loci.lengths[isoform])
    hosts = np.flatnonzero(novel[edge])
    hosts = hosts[np.lexsort((-(spans[hosts] + 1e-6) * abundance[isoform[hosts]], edge[hosts]))]
    holds[hosts[np.diff(edge[hosts], prepend=-1) > 0]] = True
    edge, isoform, offset, length = edge[holds], isoform[holds], low[holds], (high - low)[holds]
    margin = novel[edge] * np.minimum(profiles.usual_shape.fragment, loci.lengths[isoform] / 2)
    as_junction = novel | (kind == JUNCTION)
    places = Places(
        isoform,
        np.clip(offset, margin, loci.lengths[isoform] - margin),
        np.where(as_junction[edge], AT_A_JUNCTION, length),
    )
    expected = label_sums(profiles.fragments(loci, places) * abundance[isoform, None], edge, len(novel))
    # A retained intron is counted like a junction, and a new segment like a stretch, whatever they were judged as.
    judged = np.where(as_junction, AT_A_JUNCTION, end - start)
    expected *= profiles.shapes.windows(edges.counted_lengths) / profiles.shapes.windows(judged)
    # No fragment is expected to cross a junction within a few bases of a transcript's end, though some reads may.
    expected += 0.01 * expected.mean(axis=1, keepdims=True) + 1e-300
    return EdgeCorrections(expected[:, :-1] / expected[:, -1:], fit.unspliced(edges))
