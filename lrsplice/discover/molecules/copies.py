"""Collapses the reads of each molecule into the one that shows its structure best."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import compress
from typing import NamedTuple

import numpy as np

from lrsplice.discover.reads import Reads
from lrsplice.model.long_reads import Alignment, Labels

DUPLICATE = "umi_duplicate"  # the status of a read that another copy stands for
CROWDED = 0.1  # with this share of all UMIs taken, about 5% of a gene's molecules hide behind others
NEAR_END = 30  # nt; copies that end this near the furthest one count as complete
FAR = 1 << 33  # beyond any position, so that molecule * FAR + position sorts by both


class Collapsed(NamedTuple):
    duplicates: list[tuple[str, int, str]]  # name, sample and status
    crowded: bool  # whether the UMIs are too short for this depth


def collapse(reads: Reads) -> Collapsed:
    """Leaves one read of each molecule in the bundle.

    Reads are copies if they are of one sample and cell, have one UMI but for errors, and share exonic bases.
    """
    if not any(labels and labels[1] for labels in reads.labels):
        return Collapsed([], False)
    molecule, crowded = _by_umi(reads.sample.tolist(), reads.labels.tolist())
    if (molecule == np.arange(len(reads))).all():
        return Collapsed([], crowded)
    molecule = _split_by_place(reads, molecule)
    chosen = _best_copies(reads, molecule)
    _agree_on_haplotypes(reads, molecule, chosen)
    names = (name for batch in reads.names for name in batch.split("\n"))
    copies = zip(compress(names, (~chosen).tolist()), reads.sample[~chosen].tolist(), strict=True)
    duplicates = [(name, sample, DUPLICATE) for name, sample in copies]
    reads.keep(chosen)
    return Collapsed(duplicates, crowded)


def longest_copies(alignments: Iterable[Alignment]) -> list[Alignment]:
    """One alignment for each molecule of a single gene, for analyses that read the alignments themselves."""
    alignments = sorted(alignments, key=lambda own: own.start - own.end)
    molecule, _ = _by_umi([own.sample for own in alignments], [own.labels for own in alignments])
    return [alignments[read] for read in np.sort(np.unique(molecule, return_index=True)[1])]


def _by_umi(samples: list[int], all_labels: list[Labels | None]) -> tuple[np.ndarray, bool]:
    """For each read, the number of a read with the same true UMI."""
    from lrsplice.discover.molecules import umis  # only reads with UMIs pay for the import

    size = len(samples)
    barcodes = [labels[0] if labels else "" for labels in all_labels]
    texts = np.array([labels[1] if labels else "" for labels in all_labels], object)
    numbers: dict[str, int] = {}
    cell = np.array(samples, int) * size + np.array(list(map(numbers.setdefault, barcodes, range(size))), int)
    tagged = np.flatnonzero(texts != "")
    suspects = tagged[umis.in_cells_with_neighbours(cell[tagged], texts[tagged])]

    first: dict[int, dict[str, int]] = defaultdict(dict)  # by cell, each UMI's first read
    molecule = np.arange(size)
    rows = zip(cell[suspects].tolist(), texts[suspects].tolist(), suspects.tolist(), strict=True)
    molecule[suspects] = [first[own].setdefault(umi, read) for own, umi, read in rows]
    copies = np.bincount(molecule, minlength=size).tolist()
    copied_share = (copies.count(0) + 1) / (size + 1)
    true, crowded = np.arange(size), False
    for own in first.values():
        if len(own) > 1:
            counts = {umi: copies[read] for umi, read in own.items()}
            for misread, umi in umis.true_umis(counts, copied_share).items():
                true[own[misread]] = own[umi]
            crowded = crowded or (len(own) >= umis.ENOUGH_TO_LEARN and umis.crowding(counts) > CROWDED)
    return true[molecule], crowded


def _split_by_place(reads: Reads, molecule: np.ndarray) -> np.ndarray:
    """A bundle may hold several genes. Reads with one UMI stay together only as far as their exons overlap."""
    from scipy.sparse import coo_array, csgraph

    read = np.concatenate([np.arange(len(reads)), reads.owner])
    starts = np.concatenate([reads.span[:, 0], reads.intron[:, 1]])
    ends = np.concatenate([reads.span[:, 1], reads.intron[:, 0]])
    starts, ends = starts[np.lexsort((starts, read))], ends[np.lexsort((ends, read))]
    read.sort()
    starts, ends = molecule[read] * FAR + starts, molecule[read] * FAR + ends
    order = starts.argsort(kind="stable")
    joined = starts[order][1:] < np.maximum.accumulate(ends[order])[:-1]
    pairs = read[order][1:][joined], read[order][:-1][joined]
    links = coo_array((np.ones(len(pairs[0])), pairs), shape=(len(reads), len(reads)))
    return csgraph.connected_components(links, directed=False)[1].astype(np.int64)


def _best_copies(reads: Reads, molecule: np.ndarray) -> np.ndarray:
    """Which reads stand for their molecules: those whose introns agree best with the other copies'.

    Copies are sequenced independently, so a junction that most of them place alike is seldom an error. Among equals,
    a copy wins by being in one piece, showing the poly(A) tail, being complete, and having the fewest errors.
    """
    origin = molecule * FAR
    left, right = origin + reads.span[:, 0], origin + reads.span[:, 1]
    start, end = (origin[reads.owner] + reads.intron[:, side] for side in (0, 1))
    order = np.lexsort((end, start))
    new = (np.diff(start[order], prepend=-1) != 0) | (np.diff(end[order], prepend=-1) != 0)
    intron = np.empty(len(order), int)
    intron[order] = new.cumsum() - 1
    start, end, votes = start[order][new], end[order][new], np.bincount(intron)
    spanning = np.maximum(votes, np.sort(left).searchsorted(start) - np.sort(right).searchsorted(end, "right"))
    agreed, outvoted = 2 * votes > spanning, 2 * votes < spanning
    has_agreed, has_outvoted = (np.bincount(reads.owner, own[intron], len(reads)) for own in (agreed, outvoted))
    within_span = np.sort(end[agreed]).searchsorted(right) - start[agreed].searchsorted(left, "right")
    score = has_agreed - 0.5 * has_outvoted - np.maximum(within_span - has_agreed, 0)

    lowest, highest = np.full(len(reads), np.iinfo(np.int64).max), np.zeros(len(reads), np.int64)
    np.minimum.at(lowest, molecule, left)
    np.maximum.at(highest, molecule, right)
    missing = (left - lowest[molecule]) // NEAR_END + (highest[molecule] - right) // NEAR_END
    order = np.lexsort((reads.error, missing, ~reads.tail.any(axis=1), reads.chimeric, -score, molecule))
    chosen = np.zeros(len(reads), bool)
    chosen[order[np.diff(molecule[order], prepend=-1) > 0]] = True
    return chosen


def _agree_on_haplotypes(reads: Reads, molecule: np.ndarray, chosen: np.ndarray) -> None:
    """Give each chosen copy the haplotype that most phased copies have, or none if they are evenly divided."""
    votes: dict[int, Counter[tuple[int, str]]] = defaultdict(Counter)
    for number, labels in zip(molecule.tolist(), reads.labels, strict=True):
        if labels and labels[2]:
            votes[number][labels[2:4]] += 1
    for read in np.flatnonzero(chosen).tolist() if votes else ():
        if own := votes.get(molecule[read]):
            (haplotype, phase_set), most = min(own.items(), key=lambda item: (-item[1], item[0]))
            cell, umi, _, _, fault = reads.labels[read]
            agreed = (haplotype, phase_set) if most > own[3 - haplotype, phase_set] else (0, "")
            reads.labels[read] = cell, umi, *agreed, fault
