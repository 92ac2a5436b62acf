"""DRaWR's two-stage random walk with restart, its cross-validation and its permutation test."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from lrsplice.interpret.network.graph import Network, ranks
from lrsplice.runtime.progress import track

TOLERANCE, MOST_ROUNDS, WALKS_AT_ONCE = 1e-4, 50, 50
RESCUED = 5  # events or pathways, if the other kind fills every place
STAGES = ("baseline", "stage1", "difference", "stage2")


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
