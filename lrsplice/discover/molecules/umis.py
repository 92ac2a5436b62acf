"""Which UMIs of one cell at one locus are misreadings of others.

A rare UMI near a commoner one is either a misread copy or another molecule that drew a similar UMI. The likelier
of the two decides. Among the few molecules of one cell, that joins UMIs two errors apart. In a deep bulk gene, where
neighbours abound by chance, it joins only single reads to well-copied molecules.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from math import lgamma, log

import numpy as np
from rapidfuzz.distance.Levenshtein import distance
from rapidfuzz.process import cpdist, extract

MISREAD = 0.003  # the chance that a given base is read as a given other one, or is lost
MOST_EDITS = 3  # two errors, and the base that they shift in at the end
COMPARED_AT_ONCE = 16  # reads of a cell
INDEXED_FROM = 300  # distinct UMIs; fewer are compared with each other directly
ENOUGH_TO_LEARN = 100  # distinct UMIs, to learn which bases each position takes
MOST_RANDOM_BASES = 16  # longer UMIs hold fixed spacers


def true_umis(reads: Mapping[str, int], copied_share: float) -> dict[str, str]:
    """For each misread UMI, the UMI of its molecule.

    `reads` counts the reads of each UMI. `copied_share` is the share of the library's reads that repeat a UMI: where
    there are no exact copies, as in deduplicated reads, misread copies are no likelier.
    """
    ordered = sorted(sorted(reads), key=reads.__getitem__, reverse=True)
    molecules: list[str] = []
    index: dict[tuple[int, str], list[str]] | None = defaultdict(list) if len(ordered) >= INDEXED_FROM else None
    corrected: dict[str, str] = {}
    doubtful: list[tuple[str, str, float]] = []
    by_chance: dict[int, float] = {}
    for umi in ordered:
        others = molecules if index is None else _sharing_a_third(umi, index)
        if near := extract(umi, others, scorer=distance, score_cutoff=MOST_EDITS, limit=None):
            by_chance = by_chance or _log_chances(reads)
            expected, source = max((reads[own] * _chance_of_misreading(umi, own, n), own) for own, n, _ in near)
            as_misread = reads[umi] * log(expected * copied_share) - lgamma(reads[umi] + 1)
            if as_misread > by_chance[reads[umi]]:
                corrected[umi] = source
                continue
            doubtful.append((umi, source, as_misread))
        molecules.append(umi)
        if index is not None:
            for start, end in _thirds(umi):
                index[start, umi[start:end]].append(umi)
    if corrected and doubtful:
        # Misread UMIs made rare molecules look commoner than they are. Without them, more cases become clear.
        by_chance = _log_chances({umi: reads[umi] for umi in molecules})
        for umi, source, as_misread in doubtful:
            if as_misread > by_chance[reads[umi]]:
                corrected[umi] = corrected.get(source, source)
    return {umi: corrected.get(source, source) for umi, source in corrected.items()}


def in_cells_with_neighbours(cell: np.ndarray, umis: np.ndarray) -> np.ndarray:
    """Which reads are of cells that may have two alike UMIs. Most have a few unlike ones, and need no work."""
    order = cell.argsort(kind="stable")
    _, place, sizes = np.unique(cell[order], return_inverse=True, return_counts=True)
    suspect = sizes > COMPARED_AT_ONCE
    later = (sizes.cumsum()[place] - 1 - np.arange(len(cell))) * ~suspect[place]
    one = np.arange(len(cell)).repeat(later)
    other = one + 1 + np.arange(len(one)) - (later.cumsum() - later)[one]
    edits = cpdist(umis[order[one]].tolist(), umis[order[other]].tolist(), scorer=distance, score_cutoff=MOST_EDITS)
    suspect[place[one[edits <= MOST_EDITS]]] = True
    chosen = np.zeros(len(cell), bool)
    chosen[order] = suspect[place]
    return chosen


def crowding(umis: Mapping[str, int]) -> float:
    """The chance that a further molecule draws one of these UMIs again."""
    length = Counter(map(len, umis)).most_common(1)[0][0]
    usual = [umi for umi in umis if len(umi) == length]
    if len(usual) < ENOUGH_TO_LEARN:
        return len(umis) / 4.0 ** min(length, MOST_RANDOM_BASES)
    bases = np.frombuffer("".join(usual).encode(), np.uint8).reshape(-1, length)
    alike = [((np.bincount(column) / len(usual)) ** 2).sum() for column in bases.T]
    return len(umis) * float(np.prod(alike))


def _log_chances(reads: Mapping[str, int]) -> dict[int, float]:
    """By number of reads: the log of the chance that a given UMI belongs to a molecule with so many."""
    crowded = crowding(reads)
    return {copies: log(crowded * umis / len(reads)) for copies, umis in Counter(reads.values()).items()}


def _chance_of_misreading(umi: str, true: str, edits: int) -> float:
    """UMIs are cut to a fixed length, so a lost or added base also moves one in or out at the end. That is no error."""
    shifted = min(distance(umi[:-1], true), distance(umi, true[:-1]))
    return MISREAD**shifted / 4 if 0 < shifted < edits else MISREAD**edits


def _thirds(umi: str) -> list[tuple[int, int]]:
    size = len(umi) // 3
    return [(0, size), (size, 2 * size), (2 * size, 3 * size)]


def _sharing_a_third(umi: str, index: Mapping[tuple[int, str], list[str]]) -> list[str]:
    """Two errors leave one third of a UMI intact, though it may have moved by a base."""
    found: list[str] = []
    for start, end in {*_thirds(umi), *_thirds(umi + "N"), *_thirds(umi[1:])}:
        for shift in (-1, 0, 1) if start else (0,):
            found += index.get((start, umi[start + shift : end + shift]), ())
    return found
