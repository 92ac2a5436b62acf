"""Which isoforms of several catalogs are the same, and how far their exon boundaries lie from the reference's."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from lrsplice.model.transcript import Chain, Transcript

Catalog = Sequence[Transcript]
Groups = list[list[int]]  # per catalog and isoform: a number that equal isoforms share
UNGROUPED = -1
CONTIG_SPACING = 1 << 36  # lays contigs along one axis, too far apart to touch

BOUNDARIES = "start", "donor", "acceptor", "end"
Boundaries = dict[tuple[str, str, str], list[int]]  # sorted positions by contig, strand and kind


class Accuracy(NamedTuple):
    predicted: int
    reference: int
    matched: int
    precision: float
    recall: float
    f1: float


def accuracy(predicted: set[int], reference: set[int]) -> Accuracy:
    matched, n, total = len(predicted & reference), len(predicted), len(reference)
    return Accuracy(n, total, matched, share(matched, n), share(matched, total), share(2 * matched, n + total))


def share(part: float, whole: float) -> float:
    return part / whole if whole else float("nan")


def opposed(a: Transcript, b: Transcript) -> bool:
    return a.strand + b.strand in ("+-", "-+")


def group_by_chain(catalogs: Sequence[Catalog]) -> Groups:
    """Spliced isoforms with the same introns on the same strand. One of unknown strand takes its chain's."""
    chains = [[(t.contig, t.introns) for t in catalog] for catalog in catalogs]
    strands: dict[tuple[str, Chain], str] = {}
    for catalog, own in zip(catalogs, chains, strict=True):
        for transcript, chain in zip(catalog, own, strict=True):
            if transcript.strand != ".":
                strands.setdefault(chain, transcript.strand)
    numbers: dict[object, int] = {}
    return [
        [
            numbers.setdefault((chain, strands.get(chain) if t.strand == "." else t.strand), len(numbers))
            if chain[1]
            else UNGROUPED
            for t, chain in zip(catalog, own, strict=True)
        ]
        for catalog, own in zip(catalogs, chains, strict=True)
    ]


def group_by_exons(catalogs: Sequence[Catalog], tolerance: int) -> Groups:
    """Each catalog is paired with the reference; what is left, with what earlier catalogs had left."""
    reference = catalogs[0]
    groups, novel = [list(range(len(reference)))], list[Transcript]()
    for catalog in catalogs[1:]:
        own = pair_by_exons(catalog, reference, tolerance)
        rest = [i for i in range(len(catalog)) if i not in own]
        earlier = pair_by_exons([catalog[i] for i in rest], novel, tolerance)
        for at, i in enumerate(rest):
            own[i] = len(reference) + earlier.get(at, len(novel))
            if at not in earlier:
                novel.append(catalog[i])
        groups.append([own[i] for i in range(len(catalog))])
    return groups


def pair_by_exons(ours: Catalog, theirs: Catalog, tolerance: int) -> dict[int, int]:
    """As many one-to-one pairs as possible, and of those the closest, whose every exon boundary is within reach."""
    links = np.array(list(_within_tolerance(ours, theirs, tolerance)), np.int64).reshape(-1, 3)
    if not len(links):
        return {}
    size = len(ours) + len(theirs)
    graph = coo_array((np.ones(len(links)), (links[:, 0], len(ours) + links[:, 1])), (size, size))
    component = connected_components(graph, directed=False)[1][links[:, 0]]
    order = component.argsort(kind="stable")
    pairs: dict[int, int] = {}
    for part in np.split(links[order], np.flatnonzero(np.diff(component[order])) + 1):
        pairs.update([part[0, :2].tolist()] if len(part) == 1 else _best_pairs(part))
    return pairs


def _within_tolerance(ours: Catalog, theirs: Catalog, tolerance: int) -> Iterator[tuple[int, int, int]]:
    """Both indices and the summed offsets. An isoform is a point with one coordinate per boundary."""
    origins = {contig: i * CONTIG_SPACING for i, contig in enumerate(sorted({t.contig for t in (*ours, *theirs)}))}
    sizes: dict[int, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, catalog in enumerate((ours, theirs)):
        for i, transcript in enumerate(catalog):
            sizes[len(transcript.exons)][side].append(i)

    def points(transcripts: Catalog) -> np.ndarray:
        return np.array([[origins[t.contig] + at for exon in t.exons for at in exon] for t in transcripts])

    for left, right in sizes.values():
        if left and right:
            a, b = points([ours[i] for i in left]), points([theirs[j] for j in right])
            near = KDTree(a).sparse_distance_matrix(KDTree(b), tolerance, np.inf, output_type="ndarray")
            offsets = np.abs(a[near["i"]] - b[near["j"]]).sum(axis=1)
            for i, j, offset in zip(near["i"].tolist(), near["j"].tolist(), offsets.tolist(), strict=True):
                if not opposed(ours[left[i]], theirs[right[j]]):
                    yield left[i], right[j], offset


def _best_pairs(links: np.ndarray) -> list[tuple[int, int]]:
    (rows, row), (columns, column) = (np.unique(links[:, side], return_inverse=True) for side in (0, 1))
    # A further pair is worth more than all offsets together.
    worth = np.zeros((len(rows), len(columns)))
    worth[row, column] = links[:, 2].sum() + 1 - links[:, 2]
    chosen = zip(*linear_sum_assignment(worth, maximize=True), strict=True)
    return [(int(rows[i]), int(columns[j])) for i, j in chosen if worth[i, j]]


def boundaries(transcripts: Iterable[Transcript]) -> Boundaries:
    """Distinct boundaries. An isoform of unknown strand has none, as its donors cannot be told from acceptors."""
    found: dict[tuple[str, str, str], set[int]] = defaultdict(set)
    for t in transcripts:
        if t.strand != ".":
            lefts, rights = zip(*t.exons, strict=True)
            sides = lefts[:1], rights[:-1], lefts[1:], rights[-1:]
            for kind, positions in zip(BOUNDARIES, sides if t.strand == "+" else sides[::-1], strict=True):
                found[t.contig, t.strand, kind].update(positions)
    return {key: sorted(positions) for key, positions in found.items()}


def offsets(ours: Boundaries, reference: Boundaries, reach: int) -> Counter[tuple[str, int | None]]:
    """Boundaries by kind and by how far downstream of the nearest of their kind they lie; None beyond `reach`."""
    counts: Counter[tuple[str, int | None]] = Counter()
    for (contig, strand, kind), positions in ours.items():
        known, sign = reference.get((contig, strand, kind), []), 1 if strand == "+" else -1
        for position in positions:
            at = bisect_left(known, position)
            near = [sign * (position - other) for other in known[max(0, at - 1) : at + 1]]
            offset = min(near, key=lambda offset: (abs(offset), offset), default=reach + 1)
            counts[kind, offset if abs(offset) <= reach else None] += 1
    return counts
