"""The network of genes, events and pathways, and DRaWR's two-stage random walk with restart on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.sparse import coo_array, csr_array

from lrsplice.runtime.errors import InputError
from lrsplice.runtime.progress import track

EDGE_TYPES = ("interaction", "event", "pathway")
CHANCE_LINKS, LOWEST_THRESHOLD = 0.005, 0.3
MOST_LINKS, CHUNK_VALUES = 30_000_000, 2_000_000

TOLERANCE, MOST_ROUNDS, WALKS_AT_ONCE = 1e-4, 50, 50
RESCUED = 5  # events or pathways, if the other kind fills every place
STAGES = ("baseline", "stage1", "difference", "stage2")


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


class Walked(NamedTuple):
    stage1: np.ndarray  # per node
    stage2: np.ndarray  # 0 for the nodes that it lacks
    features: np.ndarray
    network: Network  # of stage 2
    transitions: csr_array


class Trial(NamedTuple):
    """One stage in one fold: the scores of the genes that were not trained on, and which of them were held out."""

    fold: int
    stage: str
    scores: np.ndarray
    held_out: np.ndarray

    @property
    def auc(self) -> float:
        positives, negatives = self.held_out.sum(), (~self.held_out).sum()
        if not positives or not negatives:
            return np.nan
        return float((ranks(self.scores)[self.held_out].mean() - (positives + 1) / 2) / negatives)


class Walker:
    """A query is a weight for each gene, and 0 for most."""

    def __init__(self, network: Network, restart: float, features: int) -> None:
        self.network, self.restart, self.features = network, restart, features
        self.transitions = network.transitions()
        self.kinds = [np.unique(links.other) for links in network.links[1:]]
        self.linked = linked(self.transitions)
        self.baseline = walk(self.transitions, np.ones((network.genes, 1)), restart)[:, 0]

    def run(self, query: np.ndarray) -> Walked:
        first = walk(self.transitions, query[:, None], self.restart)[:, 0]
        candidates = np.flatnonzero(self.linked & (np.arange(self.network.size) >= self.network.genes))
        gain = (first - self.baseline)[candidates].round(15)
        ranked = candidates[np.argsort(-gain, kind="stable")]
        features = ranked[: self.features]
        for kind in self.kinds:
            if not np.isin(features, kind).any():
                features = np.append(features, ranked[np.isin(ranked, kind)][:RESCUED])
        network = self.network.keeping(features)
        transitions = network.transitions()
        return Walked(first, walk(transitions, query[:, None], self.restart)[:, 0], features, network, transitions)

    def cross_validate(self, query: np.ndarray, folds: np.ndarray) -> Iterator[Trial]:
        """`folds` gives each query gene's fold, from 1, and 0 for the other genes."""
        for fold in range(1, folds.max() + 1):
            training = query * (folds != fold)
            walked = self.run(training)
            scores = self.baseline, walked.stage1, walked.stage1 - self.baseline, walked.stage2
            for stage, own in zip(STAGES, scores, strict=True):
                present = linked(walked.transitions) if stage == "stage2" else self.linked
                genes = np.flatnonzero(present[: len(query)] & (training == 0))
                yield Trial(fold, stage, own[genes], folds[genes] == fold)

    def permutation_p(self, query: np.ndarray, walked: Walked, draws: int, random: np.random.Generator) -> np.ndarray:
        """Per gene, how often a random query of the same size gives it more. NaN if stage 2 lacks the gene."""
        nodes = np.flatnonzero(linked(walked.transitions))
        genes, matrix = nodes[nodes < len(query)], walked.transitions[nodes][:, nodes]
        size, hits = np.count_nonzero(query[genes]), np.zeros(len(genes))
        batches = range(0, draws, WALKS_AT_ONCE)
        for done in track(batches, "Permuting", len(batches)):
            starts = np.zeros((len(genes), min(WALKS_AT_ONCE, draws - done)))
            for column in starts.T:
                column[random.choice(len(genes), size, replace=False)] = 1
            hits += (walk(matrix, starts, self.restart)[: len(genes)] >= walked.stage2[genes, None]).sum(axis=1)
        p = np.full(len(query), np.nan)
        p[genes] = (hits + 1) / (draws + 1) if draws else np.nan
        return p


def linked(transitions: csr_array) -> np.ndarray:
    """Which nodes have an edge."""
    return np.diff(transitions.indptr) > 0


def walk(transitions: csr_array, starts: np.ndarray, restart: float) -> np.ndarray:
    """Nodes × walks: the probabilities. Each column of `starts` weighs the first nodes as places to restart from."""
    present = linked(transitions)[:, None]
    jumps = np.pad(starts, ((0, len(present) - len(starts)), (0, 0))) * present
    jumps *= restart / np.maximum(jumps.sum(axis=0), 1e-300)
    state, moving = present / present.sum() + 0 * jumps, np.ones(jumps.shape[1], bool)
    for _ in range(MOST_ROUNDS):
        change = ((1 - restart) * (transitions @ state) + jumps - state) * moving
        state += change
        moving = np.abs(change).sum(axis=0) >= TOLERANCE
        if not moving.any():
            break
    return state


def random_folds(query: np.ndarray, folds: int, random: np.random.Generator) -> np.ndarray:
    assigned = np.zeros(len(query), int)
    assigned[query > 0] = random.permutation(np.count_nonzero(query)) % folds + 1
    return assigned
