"""Which isoforms of several catalogs are the same or similar (Orabi et al. 2023), and how their exons differ."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from lrsplice.model.transcript import Chain, Transcript
from lrsplice.runtime.errors import InputError

Catalog = Sequence[Transcript]
Groups = list[list[int]]  # per catalog and isoform: a number that equal isoforms share
UNGROUPED = -1
CONTIG_SPACING = 1 << 36  # lays contigs along one axis, too far apart to touch

BOUNDARIES = "start", "donor", "acceptor", "end"
Boundaries = dict[tuple[str, str, str], list[int]]  # sorted positions by contig, strand and kind

THRESHOLDS = 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.925, 0.95, 0.97, 0.98, 0.99, 1.0
ROWS_AT_ONCE = 1000
MAX_LINKS = 50_000_000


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
