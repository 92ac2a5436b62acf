"""Accuracy on a graph that links similar isoforms (Orabi et al. 2023)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from lrsplice.catalog.compare.matching import CONTIG_SPACING, Catalog, share
from lrsplice.runtime.errors import InputError

THRESHOLDS = 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.925, 0.95, 0.97, 0.98, 0.99, 1.0
ROWS_AT_ONCE = 1000
MAX_LINKS = 50_000_000


class Links(NamedTuple):
    first: np.ndarray
    second: np.ndarray  # always the later isoform
    similarity: np.ndarray


class GraphAccuracy(NamedTuple):
    threshold: float
    true_positives: int
    probable_true_positives: int
    probable_false_positives: int
    false_positives: int
    found: int
    probably_found: int
    probably_missed: int
    missed: int
    precision: float
    recall: float
    f1: float


def similarity_sweep(
    ours: Catalog, reference: Catalog, thresholds: Sequence[float] = THRESHOLDS
) -> list[GraphAccuracy]:
    links = similar_pairs([*ours, *reference], min(thresholds))
    kind = np.repeat([0, 1], [len(ours), len(reference)])
    return [_judge(links, kind, threshold) for threshold in thresholds]


def similar_pairs(transcripts: Catalog, least: float) -> Links:
    """Pairs, not on opposite strands, whose shared exonic bases are at least this share of the longer one."""
    covers, widths = _segments(transcripts)
    lengths, weighted = covers @ widths, (covers * widths).T.tocsr()
    strand = np.array(["-.+".index(t.strand) - 1 for t in transcripts])
    parts, total = [], 0
    for low in range(0, len(transcripts), ROWS_AT_ONCE):
        shared = (covers[low : low + ROWS_AT_ONCE] @ weighted).tocoo()
        first, second = (shared.row + low).astype(np.int32), shared.col.astype(np.int32)
        similarity = shared.data / np.maximum(lengths[first], lengths[second])
        linked = (first < second) & (similarity >= least) & (strand[first] * strand[second] >= 0)
        parts.append((first[linked], second[linked], similarity[linked]))
        if (total := total + int(linked.sum())) > MAX_LINKS:
            crowded = transcripts[int(np.bincount(first[linked]).argmax())]
            raise InputError(
                f"More than {MAX_LINKS:,} pairs of isoforms are alike, as around {crowded.id}. "
                "If the file holds single reads, collapse them into isoforms first."
            )
    return Links(*map(np.concatenate, zip(*parts, strict=True)))


def _segments(transcripts: Catalog) -> tuple[csr_array, np.ndarray]:
    """Which of the stretches between exon boundaries each isoform covers, and their widths."""
    origins = {contig: i * CONTIG_SPACING for i, contig in enumerate(sorted({t.contig for t in transcripts}))}
    positions = np.fromiter((origins[t.contig] + at for t in transcripts for exon in t.exons for at in exon), np.int64)
    cuts, index = np.unique(positions, return_inverse=True)
    first, sizes = index[::2], index[1::2] - index[::2]
    before = np.concatenate([[0], sizes.cumsum()])
    columns = np.arange(before[-1]) + np.repeat(first - before[:-1], sizes)
    rows = before[np.cumsum([0, *(len(t.exons) for t in transcripts)])]
    return csr_array((np.ones(len(columns), np.int8), columns, rows), (len(transcripts), len(cuts) - 1)), np.diff(cuts)


def _judge(links: Links, kind: np.ndarray, threshold: float) -> GraphAccuracy:
    linked, n = links.similarity >= threshold, len(kind)
    first, second = links.first[linked], links.second[linked]
    count, component = connected_components(coo_array((np.ones(len(first)), (first, second)), (n, n)), directed=False)
    members = np.bincount(2 * component + kind, minlength=2 * count).reshape(count, 2)
    size = members.sum(axis=1)
    clique = np.bincount(component[first], minlength=count) == size * (size - 1) // 2
    across = kind[first] != kind[second]
    partners = np.bincount(np.concatenate([first[across], second[across]]), minlength=n)
    others = members[component, 1 - kind]
    verdict = np.select([others == 0, clique[component], partners == others], [3, 0, 1], 2)
    ours, theirs = (np.bincount(verdict[kind == side], minlength=4).tolist() for side in (0, 1))
    precision, recall = share(sum(ours[:2]), sum(ours)), share(sum(theirs[:2]), sum(theirs))
    f1 = 2 * precision * recall / (precision + recall) if precision + recall else 0.0
    return GraphAccuracy._make((threshold, *ours, *theirs, precision, recall, f1))
