"""The network of genes, splicing events and pathways."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.sparse import coo_array, csr_array

from lrsplice.runtime.errors import InputError

EDGE_TYPES = ("interaction", "event", "pathway")
CHANCE_LINKS, LOWEST_THRESHOLD = 0.005, 0.3
MOST_LINKS, CHUNK_VALUES = 30_000_000, 2_000_000


class Links(NamedTuple):
    """Undirected edges of one type. `gene` and `other` are nodes; a weight has the sign of its correlation."""

    gene: np.ndarray
    other: np.ndarray
    weight: np.ndarray

    def where(self, chosen: np.ndarray) -> "Links":
        return Links(*(column[chosen] for column in self))


@dataclass(frozen=True)
class Network:
    """Nodes are numbered: genes, then the features, which are events and pathways."""

    genes: int
    size: int
    links: tuple[Links, ...]  # by EDGE_TYPES

    def keeping(self, features: np.ndarray) -> "Network":
        """Without the edges of all other features."""
        kept = np.arange(self.size) < self.genes
        kept[features] = True
        return Network(self.genes, self.size, tuple(own.where(kept[own.other]) for own in self.links))

    def transitions(self) -> csr_array:
        """T[i, j] is the chance of a step from j to i. Each type of edge has the same total weight."""
        weights = np.concatenate([np.abs(own.weight) / (np.abs(own.weight).sum() or 1) for own in self.links])
        ends = [np.concatenate([own[i] for own in self.links]) for i in (0, 1)]
        half = coo_array((weights, ends), shape=(self.size, self.size)).tocsr()
        matrix = half + half.T
        matrix.data /= matrix.sum(axis=0)[matrix.indices]
        return matrix


def default_threshold(samples: int) -> float:
    """The rank correlation that one unrelated pair in 200 exceeds: 0.80 with 10 samples, and 0.44 with 40."""
    t = special.stdtrit(samples - 2, 1 - CHANCE_LINKS / 2)
    return max(LOWEST_THRESHOLD, round(float(t / np.sqrt(samples - 2 + t**2)), 2))


def build_network(
    expression: np.ndarray, psi: np.ndarray, pairs: np.ndarray, pathways: Sequence[np.ndarray], threshold: float
) -> Network:
    """`pairs` (two columns) and `pathways` hold rows of `expression`. Both matrices have a column per sample."""
    genes, first_pathway = len(expression), len(expression) + len(psi)
    members = np.concatenate([*pathways, np.zeros(0, int)]).astype(np.int32)
    owners = np.repeat(np.arange(len(pathways), dtype=np.int32), [len(own) for own in pathways]) + first_pathway
    links = (
        _interaction_links(expression, pairs),
        _event_links(expression, psi, threshold),
        Links(members, owners, np.ones(len(members))),
    )
    return Network(genes, first_pathway + len(pathways), links)


def _interaction_links(expression: np.ndarray, pairs: np.ndarray) -> Links:
    pairs = np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]], axis=1), axis=0).astype(np.int32)
    unit = _standardised(expression)
    chunks = np.array_split(pairs, 1 + len(pairs) * unit.shape[1] // CHUNK_VALUES)
    r = np.concatenate([(unit[chunk[:, 0]] * unit[chunk[:, 1]]).sum(axis=1) for chunk in chunks])
    return Links(pairs[:, 0], pairs[:, 1], r).where(r != 0)


def _event_links(expression: np.ndarray, psi: np.ndarray, threshold: float) -> Links:
    genes, events = _standardised(ranks(expression)), _standardised(ranks(psi))
    step, parts, found = max(1, CHUNK_VALUES // len(genes)), [], 0
    for first in range(0, len(events), step):
        rho = events[first : first + step] @ genes.T
        # Rank correlations can equal the threshold exactly, and rounding must not decide those.
        event, gene = np.nonzero(np.abs(rho) > threshold + 1e-12)
        parts.append((gene.astype(np.int32), (event + first + len(genes)).astype(np.int32), rho[event, gene]))
        if (found := found + len(event)) > MOST_LINKS:
            raise InputError(
                f"Over {MOST_LINKS:,} pairs of an event and a gene correlate above {threshold}. "
                "Raise --min-correlation, or lower --max-events."
            )
    return Links(*map(np.concatenate, zip(*parts, strict=True)))


def ranks(values: np.ndarray) -> np.ndarray:
    """Along the last axis, from 1; ties get their mean."""
    from scipy.stats import rankdata  # slow to import

    return rankdata(values, axis=-1)


def _standardised(values: np.ndarray) -> np.ndarray:
    """Rows whose dot products are correlations, and 0 for a constant row."""
    centred = values - values.mean(axis=1, keepdims=True)
    return centred / np.where(np.ptp(values, axis=1) > 0, np.linalg.norm(centred, axis=1), np.inf)[:, None]
