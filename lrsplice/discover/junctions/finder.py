"""Decides which of the aligner's introns are real, by realigning their reads to the alternatives."""

from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from math import log

import numpy as np

from lrsplice.discover.guide import Guide
from lrsplice.discover.junctions._realign import Realigner
from lrsplice.discover.junctions.evidence import FLANKS, Junction, tally_sites
from lrsplice.discover.junctions.repair import repair
from lrsplice.discover.odds import confusion, log_ratio, probability
from lrsplice.discover.reads import Reads
from lrsplice.model.sequence import SPLICE_MOTIFS, reverse_complement
from lrsplice.model.transcript import Chain, Interval

SHIFT = 30  # how far an aligner may misplace a splice site
SHORT_EXON = 30  # introns around an exon this short are realigned together
MISSABLE_EXON = 70
SHORT_END = 40  # a terminal exon this short may lie anywhere
MAX_PATH = 4
MAX_PATHS = 24
DECISIVE = 12  # edits; no read's lead counts for more

# Prior odds that an intron seen beside a better one is real, by motif.
MOTIF_ODDS = {
    motif: odds
    for forward, odds in zip(SPLICE_MOTIFS, (0.1, 0.01, 0.003), strict=True)
    for motif in (forward, reverse_complement(forward))
}
ODD_MOTIF_ODDS = 2e-4
CONFUSION_HOTSPOT = 4.0
PLACED_ODDS = 15.0  # that an intron with all its neighbourhood's reads is in its place, times the error rate
SELDOM = 0.3
TIE_PRIOR = 20
MIN_CONFIDENCE = 0.2
SHIFTED_SHARE = 0.1  # of an intron's reads, sharing one indel, that suggests a second intron among them
MIN_SHIFTED = 3
SLIP, TRACT_SHARE, SLIP_ERRORS = 6, 0.75, 5


@dataclass(slots=True, eq=False)
class Run:
    """The reads that share a run of introns, joined by short exons."""

    introns: Chain
    loose_left: bool
    loose_right: bool
    heads: np.ndarray  # each read's first row of the run
    edits: dict[Chain, np.ndarray]
    paths: list[Chain]  # ways to splice it with accepted introns


Contest = tuple[Run, list[Chain], list[Chain]]  # paths with an intron, and paths without it


class JunctionFinder:
    """After `__init__`, `accepted` holds the trusted introns and each run its `paths` through them."""

    def __init__(self, reads: Reads, guide: Guide) -> None:
        self.reads, self.realigner = reads, Realigner(reads)
        self.error = float(reads.error.mean())
        self.runs = [
            Run(*key, np.frombuffer(heads, np.int32), {}, [])
            for key, heads in sorted(self.realigner.runs(SHORT_EXON, SHORT_END).items())
        ]
        self.junctions = tally_sites(reads)
        for intron, odds in guide.intron_odds(self.junctions).items():
            self._site(intron).outside_odds = odds
        self.accepted: dict[Interval, Junction] = {}
        self._by_start: list[Interval] = []
        self._by_end: list[Interval] = []
        self._admit()
        self._reconsider()

    def edits(self, run: Run, path: Chain) -> np.ndarray:
        if path not in run.edits:
            run.edits[path] = self.realigner.distances(run.heads, len(run.introns), path)
        return run.edits[path]

    def _site(self, intron: Interval) -> Junction:
        if intron not in self.junctions:
            self.junctions[intron] = Junction(intron, self.reads.motif(intron))
        return self.junctions[intron]

    def _admit(self) -> None:
        """Strongest first: an intron enters if its own reads prefer it to those already in."""
        runs_of = defaultdict(list)
        for run in self.runs:
            for intron in run.introns:
                runs_of[intron].append(run)
        for site in sorted(self.junctions.values(), key=_strength, reverse=True):
            runs = runs_of[site.intron]
            if site.outside_odds > 1:
                self._accept(site)
            elif site.repaired or (site.rejection and site.aligned < MIN_SHIFTED):
                continue
            else:
                contests = [(run, [run.introns], self._paths(run)) for run in runs]
                rivals = [self.junctions[i].aligned for *_, paths in contests for path in paths for i in path]
                if rivals and self._judge(site, contests, max(rivals)) < MIN_CONFIDENCE:
                    site.rejection = "alignment_error"
                    continue
                if not site.rejection:
                    self._accept(site)
            if runs:
                self._repair(site, runs)

    def _accept(self, site: Junction) -> None:
        self.accepted[site.intron], site.rejection = site, ""
        insort(self._by_start, site.intron)
        insort(self._by_end, site.intron[::-1])

    def _repair(self, site: Junction, runs: list[Run]) -> None:
        """If its reads fit the intron badly, or many share an indel, admit the splicing that they suggest."""
        least = max(MIN_SHIFTED, SHIFTED_SHARE * site.aligned)
        seldom_clean = site.clean + 1 < SELDOM * site.aligned * (1 - self.error) ** FLANKS
        fits = site.fit > 0 and not seldom_clean
        if fits and (site.aligned - site.clean < least or site.aligned < 8):
            return
        rows = np.concatenate([run.heads + run.introns.index(site.intron) for run in runs])
        inserted = self.reads.inserted[rows]
        if fits:
            shifts = Counter(inserted[np.abs(inserted) >= 3].tolist())
            shift, n = max(shifts.items(), key=lambda item: item[::-1], default=(0, 0))
            if n < least:
                return
            rows = rows[inserted == shift]
        else:
            shift = int(np.sort(inserted)[len(rows) // 2])
        start, end = site.intron
        hosts = [i for i in _between(self._by_start, start - SHIFT, start + SHIFT) if abs(i[1] - end) <= SHIFT]
        for intron in repair(self.reads, self.realigner, site.intron, rows, shift, hosts):
            if intron not in self.accepted:
                found = self._site(intron)
                found.repaired, found.fit, found.depth = True, len(rows), site.depth
                self._accept(found)

    def _reconsider(self) -> None:
        """Weakest first: an intron stays if, among all reads that could use it, enough prefer it."""
        runs_of = defaultdict(list)
        for run in self.runs:
            run.paths = self._paths(run)
            for intron in {intron for path in run.paths for intron in path}:
                runs_of[intron].append(run)
        # One that fits its reads badly goes first, or it would compete with its own repair.
        for intron, site in sorted(self.accepted.items(), key=lambda item: item[1].fit <= 0)[::-1]:
            contests = [
                (run, own, [path for path in run.paths if intron not in path])
                for run in runs_of[intron]
                if (own := [path for path in run.paths if intron in path])
            ]
            site.confidence = self._judge(site, contests, 0)
            share = (max(site.aligned, site.preferring) + 0.1) / (site.depth + 0.1)
            placed = PLACED_ODDS * min(share, 1) * site.cut_odds * site.outside_odds / max(self.error, 0.01)
            site.confidence *= probability(site.fit + log(placed))
            if site.confidence < MIN_CONFIDENCE:
                site.rejection = "alignment_error"
                del self.accepted[intron]
                for run, _, others in contests:
                    run.paths = others
        self._note_slips()

    def _note_slips(self) -> None:
        """Noisy reads often lose a few bases of a tract that is mostly one base, which looks like a second site."""
        introns = sorted(self.accepted)
        for intron in introns:
            for other in _between(introns, intron[0], intron[0] + SLIP):
                lost = other[0] - intron[0] + intron[1] - other[1]
                if 0 < lost <= SLIP and other[1] <= intron[1]:
                    tract = self.reads.bases(intron[0] - SLIP, other[0]) + self.reads.bases(other[1], intron[1] + 3)
                    if max(map(tract.count, b"ACGT")) >= TRACT_SHARE * len(tract):
                        site = self.accepted[intron]
                        site.slipped = min(SLIP_ERRORS * self.error, 0.5)
                        site.misread = max(site.misread, site.slipped)

    def _judge(self, site: Junction, contests: list[Contest], opposing: int) -> float:
        """The probability that the reads which prefer an intron are not just its rivals' reads, misread."""
        alone = 0
        margins = []
        for run, own, others in contests:
            if others:
                margins.append(self._fewest(run, others) - self._fewest(run, own))
            elif run.introns in own or site.repaired or site.outside_odds > 1:
                alone += len(run.heads)
        prior = log(MOTIF_ODDS.get(site.motif, ODD_MOTIF_ODDS) * site.outside_odds)
        if not margins:
            site.preferring = alone
            return 1.0 if alone else probability(prior) * (site.outside_odds > 1)
        counts = np.bincount(np.concatenate(margins).clip(-DECISIVE, DECISIVE) + DECISIVE, minlength=2 * DECISIVE + 1)
        counts[-1] += alone
        losses, wins = counts[DECISIVE - 1 :: -1].tolist(), counts[DECISIVE + 1 :].tolist()
        site.preferring, site.opposing = sum(wins), max(sum(losses), opposing)
        if not site.preferring:
            return 0.0 if site.opposing else probability(prior)
        lead, total = _mean_lead(wins), site.preferring + site.opposing
        # About as many reads cross over as come to a tie.
        site.misread = int(counts[DECISIVE]) / (int(counts.sum()) + TIE_PRIOR)
        odds = log_ratio(site.preferring, total, confusion(self.error, lead), CONFUSION_HOTSPOT)
        if not opposing and site.opposing > site.preferring:
            # Reads of two real introns prefer each about equally; misread ones only just cross over.
            ratio = max(-1.0, min(0.0, log(lead / _mean_lead(losses))))
            odds += (ratio + 0.3) / (0.1 + 0.4 / site.preferring)
        return probability(prior + odds)

    def _fewest(self, run: Run, paths: list[Chain]) -> np.ndarray:
        edits = self.edits(run, paths[0])
        for path in paths[1:]:
            edits = np.minimum(edits, self.edits(run, path))
        return edits

    def _paths(self, run: Run) -> list[Chain]:
        first, last = run.introns[0], run.introns[-1]
        openers = _between(self._by_start, first[0] - SHIFT, first[0] + SHIFT)
        if run.loose_left:
            ending_alike = _between(self._by_end, first[1] - SHIFT, first[1] + SHIFT)
            openers = sorted({*openers, *(intron[::-1] for intron in ending_alike)})
        paths = [path for opener in openers for path in self._continued((opener,), last, run.loose_right)]
        if run.introns not in paths and all(intron in self.accepted for intron in run.introns):
            paths.append(run.introns)
        if len(paths) > MAX_PATHS:
            paths.sort(key=lambda path: (path != run.introns, -min(self.junctions[i].aligned for i in path)))
        return paths[:MAX_PATHS]

    def _continued(self, path: Chain, last: Interval, loose_right: bool) -> Iterator[Chain]:
        start, end = path[-1]
        if abs(end - last[1]) <= SHIFT or (loose_right and abs(start - last[0]) <= SHIFT):
            yield path
        if end < last[1] - SHIFT and len(path) < MAX_PATH:
            for intron in _between(self._by_start, end + 1, end + MISSABLE_EXON):
                yield from self._continued((*path, intron), last, loose_right)


def _between(ordered: list[Interval], low: int, high: int) -> list[Interval]:
    return ordered[bisect_left(ordered, (low, 0)) : bisect_left(ordered, (high + 1, 0))]


def _mean_lead(reads_by_lead: list[int]) -> float:
    return sum([lead * reads for lead, reads in enumerate(reads_by_lead, 1)]) / sum(reads_by_lead)


def _strength(site: Junction) -> tuple[float, Interval]:
    motif_weight = MOTIF_ODDS.get(site.motif, ODD_MOTIF_ODDS) ** 0.15
    return (site.clean + 0.2 * site.aligned + 0.1) * motif_weight * site.outside_odds**0.3, site.intron
