"""How a file's junctions agree with a catalog or a genome, in place and in strand."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from itertools import product

import numpy as np

from lrsplice.model.coverage import OVERHANG, STRAND_CODE, Coverage
from lrsplice.model.runs import range_members
from lrsplice.model.scan import JunctionCounts, Library, intron_keys
from lrsplice.model.sequence import MOTIF_STRAND
from lrsplice.model.transcript import Transcript, merge_intervals

REACH = 2
SHIFTS = [(at_start, at_end) for at_start in range(-REACH, REACH + 1) for at_end in range(-REACH, REACH + 1)]
SHIFT_RATIO, FEWEST_SHIFTED = 4, 3
FEWEST_CHECKED, RELATED_SHARE = 20, 0.1
STRONGEST_CHECKED = 2000  # junctions per contig
VOTES_PER_JUNCTION = 20  # so that no single gene decides
FEWEST_VOTES = 12
STRANDED, PARTLY_STRANDED = 0.8, 0.65
RETENTION_READS, FEWEST_INTRONS = 10, 5


@dataclass(frozen=True)
class Landmarks:
    """One contig of a catalog: its introns, sorted, and the stretches that its genes span."""

    start: np.ndarray
    end: np.ndarray
    strand: np.ndarray  # 0 for an intron of both strands
    gene_starts: np.ndarray
    gene_ends: np.ndarray

    def retention(self, junctions: JunctionCounts, coverage: Coverage) -> float | None:
        """The mean unspliced share of well-spliced introns, without the quarter that is retained most."""
        spliced = junctions.lookup(self.start, self.end, self.strand, junctions.anchored(OVERHANG))
        seen = spliced >= RETENTION_READS
        if seen.sum() < FEWEST_INTRONS:
            return None
        unspliced = np.minimum(*(coverage.crossing(side[seen], self.strand[seen]) for side in (self.start, self.end)))
        shares = np.sort(unspliced / (unspliced + spliced[seen]))
        return float(shares[: len(shares) * 3 // 4].mean())


def landmarks_of(transcripts: Iterable[Transcript]) -> dict[str, Landmarks]:
    introns: dict[str, dict[tuple[int, int], int]] = defaultdict(dict)
    spans = defaultdict(list)
    for transcript in transcripts:
        spans[transcript.contig].append((transcript.start, transcript.end))
        known, strand = introns[transcript.contig], STRAND_CODE[transcript.strand]
        for intron in transcript.introns:
            known[intron] = strand if known.get(intron, strand) == strand else 0
    return {
        contig: Landmarks(
            *np.array([(*intron, s) for intron, s in sorted(introns[contig].items())], np.int64).reshape(-1, 3).T,
            *np.array(merge_intervals(spans[contig])).T,
        )
        for contig in sorted(spans)
    }


@dataclass(frozen=True)
class Agreement:
    """Tallies that add up over contigs."""

    matches: Counter[tuple[int, int]] = field(default_factory=Counter)  # by what is added to starts and ends
    inside: int = 0  # junctions that overlap a gene
    checked: int = 0
    fitting: int = 0  # those checked that have a known splice site
    sense: float = 0  # votes that the file's strand is the RNA's
    antisense: float = 0
    right_tags: int = 0
    wrong_tags: int = 0

    def __add__(self, other: "Agreement") -> "Agreement":
        return Agreement(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))

    @classmethod
    def of_tags(cls, junctions: JunctionCounts) -> "Agreement":
        return _strand_votes(junctions, np.sign(junctions.hint))

    @property
    def shift(self) -> tuple[int, int] | None:
        best = max(SHIFTS, key=self.matches.__getitem__)
        least = max(FEWEST_SHIFTED, SHIFT_RATIO * self.matches[0, 0], RELATED_SHARE * self.checked)
        return best if self.matches[best] >= least else None

    @property
    def unrelated(self) -> bool:
        return self.checked >= FEWEST_CHECKED and self.fitting < RELATED_SHARE * self.checked

    @property
    def tells_strand(self) -> bool:
        return self.sense + self.antisense >= FEWEST_VOTES

    @property
    def library(self) -> Library | None:
        if not self.tells_strand:
            return None
        if not self._leans(STRANDED, 3):
            return "unstranded"
        return "forward" if self.sense > self.antisense else "reverse"

    @property
    def partly_stranded(self) -> bool:
        return self.library == "unstranded" and self._leans(PARTLY_STRANDED, 5)

    @property
    def contradicts_tags(self) -> bool:
        return self.wrong_tags >= FEWEST_SHIFTED and self.wrong_tags > self.right_tags / 2

    def _leans(self, share: float, deviations: float) -> bool:
        total, most = self.sense + self.antisense, max(self.sense, self.antisense)
        return most >= share * total and 2 * most - total >= deviations * total**0.5


def catalog_agreement(junctions: JunctionCounts, marks: Landmarks) -> Agreement:
    gene = marks.gene_ends.searchsorted(junctions.start, "right")
    inside = (np.append(marks.gene_starts, 2**32)[gene] < junctions.end) & (junctions.unique > 0)
    if not len(marks.start):
        return Agreement(inside=int(inside.sum()))
    # No more than the catalog has introns: a deep library shows many junctions that no catalog holds.
    rows = np.flatnonzero(inside)
    rows = rows[(-junctions.unique[rows]).argsort(kind="stable")[: min(STRONGEST_CHECKED, len(marks.start))]]
    rows.sort()  # a search for sorted keys is several times faster
    known, start, end = intron_keys(marks.start, marks.end), junctions.start[rows], junctions.end[rows]
    row, near = range_members(marks.start.searchsorted(start - REACH), marks.start.searchsorted(start + REACH, "right"))
    at_start, at_end = marks.start[near] - start[row], marks.end[near] - end[row]
    close = abs(at_end) <= REACH
    matches = Counter(zip(at_start[close].tolist(), at_end[close].tolist(), strict=True))
    fitting = int((_find(marks.start, start)[1] | _find(np.sort(marks.end), end)[1]).sum())
    place, found = _find(known, intron_keys(junctions.start, junctions.end))
    votes = _strand_votes(junctions, marks.strand[place] * found)
    return votes + Agreement(matches, int(inside.sum()), len(rows), fitting)


def motif_agreement(junctions: JunctionCounts, rows: np.ndarray, fetch: Callable[[int, int], bytes]) -> Agreement:
    """Judged at these rows. Only GT-AG counts for a shift: the rarer motifs would add more chance than evidence."""
    matches: Counter[tuple[int, int]] = Counter()
    keys, strands = intron_keys(junctions.start, junctions.end), np.zeros(len(junctions), np.int64)
    for row, start, end in zip(rows, junctions.start[rows].tolist(), junctions.end[rows].tolist(), strict=True):
        left, right = fetch(start - REACH, start + 2 + REACH), fetch(end - 2 - REACH, end + REACH)
        for opening, closing in (b"GT", b"AG"), (b"CT", b"AC"):
            if opening in left and closing in right:
                matches.update(product(_shifts_to(opening, left), _shifts_to(closing, right)))
        same = slice(keys.searchsorted(keys[row]), keys.searchsorted(keys[row], "right"))
        strands[same] = STRAND_CODE[MOTIF_STRAND.get(left[REACH:-REACH] + right[REACH:-REACH], ".")]
    fitting = np.count_nonzero(strands[rows])
    return _strand_votes(junctions, strands) + Agreement(matches, 0, len(rows), int(fitting))


def _shifts_to(pair: bytes, bases: bytes) -> list[int]:
    return [place - REACH for place in range(2 * REACH + 1) if bases.startswith(pair, place)]


def _find(ordered: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    place = np.minimum(ordered.searchsorted(keys), len(ordered) - 1)
    return place, ordered[place] == keys


def _strand_votes(junctions: JunctionCounts, truth: np.ndarray) -> Agreement:
    """`truth` is the RNA's strand at each row, or 0."""
    intron = (np.diff(intron_keys(junctions.start, junctions.end), prepend=-1) != 0).cumsum()
    votes = junctions.unique / np.maximum(np.bincount(intron, junctions.unique)[intron] / VOTES_PER_JUNCTION, 1)
    sense, tagged = junctions.strand * truth, junctions.hint * truth
    return Agreement(
        sense=float(votes[sense > 0].sum()),
        antisense=float(votes[sense < 0].sum()),
        right_tags=int((tagged > 0).sum()),
        wrong_tags=int((tagged < 0).sum()),
    )
