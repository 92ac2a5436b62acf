"""Decides which of the aligner's introns are real, by realigning their reads to the alternatives."""

from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import log

import numpy as np

from lrsplice.discover._realign import Realigner
from lrsplice.discover.odds import confusion, log_artefact, log_real, probability
from lrsplice.discover.reads import Reads
from lrsplice.discover.repair import repair
from lrsplice.discover.segment import find_breakpoints
from lrsplice.model.sequence import MOTIF_STRAND, SPLICE_MOTIFS, reverse_complement
from lrsplice.model.transcript import Chain, Interval

SHIFT = 30  # how far an aligner may misplace a splice site
SHORT_EXON = 30  # introns around an exon this short are realigned together
MISSABLE_EXON = 70
SHORT_END = 40  # a terminal exon this short may lie anywhere
MAX_PATH = 4
MAX_PATHS = 24
BREAKPOINT_REACH = 10
DECISIVE = 12  # edits; the lead of a read that has no alternative

# Prior odds that an intron seen beside a better one is real, by motif.
MOTIF_ODDS = {
    motif: odds
    for forward, odds in zip(SPLICE_MOTIFS, (0.1, 0.005, 0.002), strict=True)
    for motif in (forward, reverse_complement(forward))
}
ODD_MOTIF_ODDS = 2e-4
MIN_ODD_MOTIF_READS = 3
SWITCH_REPEAT = 5
MIN_CONFIDENCE = 0.2
FIT_PRIOR = 2.5
FLANKS = 20  # bases around a junction in which errors are counted
SHIFTED_SHARE = 0.1  # of an intron's reads, sharing one indel, that suggests a second intron among them


@dataclass(slots=True)
class Site:
    """An intron and the evidence on it."""

    intron: Interval
    motif: bytes
    aligned: int  # reads that the aligner put here
    clean: int  # those with no error near the junction
    anchor: int  # the best read's matching bases on its shorter side
    fit: float  # log odds that its reads' errors are those of a junction in its right place
    outside_odds: float = 1.0  # what an annotation or short reads add
    repaired: bool = False  # found by realignment
    preferring: int = 0  # reads that fit it better than any alternative
    opposing: int = 0
    confidence: float = 0.0
    rejection: str = ""


@dataclass(slots=True, eq=False)
class Run:
    """The reads that share a run of introns, joined by short exons."""

    introns: Chain
    loose_left: bool
    loose_right: bool
    heads: np.ndarray  # each read's first row of the run
    edits: dict[Chain, np.ndarray]
    paths: list[Chain]  # ways to splice it with accepted introns


class SiteFinder:
    """After `__init__`, `accepted` holds the trusted introns and each run its `paths` through them."""

    def __init__(self, reads: Reads, outside_odds: Mapping[Interval, float]) -> None:
        self.reads, self.realigner = reads, Realigner(reads)
        self.error = float(reads.error.mean())
        self.runs = [
            Run(*key, np.frombuffer(heads, np.int32), {}, [])
            for key, heads in sorted(self.realigner.runs(SHORT_EXON, SHORT_END).items())
        ]
        self.sites = _tally_sites(reads)
        for intron, odds in outside_odds.items():
            if intron in self.sites or odds > 1:
                self.sites.setdefault(intron, Site(intron, reads.motif(intron), 0, 0, 0, FIT_PRIOR)).outside_odds = odds
        self.accepted: dict[Interval, Site] = {}
        self._by_start: list[Interval] = []
        self._by_end: list[Interval] = []
        self._admit()
        self._reconsider()

    def edits(self, run: Run, path: Chain) -> np.ndarray:
        if path not in run.edits:
            run.edits[path] = self.realigner.distances(run.heads, len(run.introns), path)
        return run.edits[path]

    def _admit(self) -> None:
        """Strongest first: an intron enters if its own reads prefer it to those already in."""
        runs_of = defaultdict(list)
        for run in self.runs:
            for intron in run.introns:
                runs_of[intron].append(run)
        for site in sorted(self.sites.values(), key=_strength, reverse=True):
            if site.repaired:
                continue
            site.rejection = site.rejection if site.outside_odds <= 1 else ""
            site.rejection = site.rejection or self._flaw(site)
            if site.rejection:
                continue
            if site.outside_odds <= 1:
                contests = [(run, [run.introns], self._paths(run)) for run in runs_of[site.intron]]
                rivals = {i for *_, paths in contests for path in paths for i in path}
                self._judge(site, contests, max((self.sites[i].aligned for i in rivals), default=0))
            if not site.rejection:
                self._accept(site)
                self._repair(site, runs_of[site.intron])

    def _accept(self, site: Site) -> None:
        if site.intron not in self.accepted:
            self.accepted[site.intron], site.rejection = site, ""
            insort(self._by_start, site.intron)
            insort(self._by_end, site.intron[::-1])

    def _repair(self, site: Site, runs: list[Run]) -> None:
        """If its reads fit the intron badly, or many share an indel, admit the splicing that they suggest."""
        if site.aligned - site.clean < max(1, SHIFTED_SHARE * site.aligned) or (
            site.aligned < 8 and site.fit > FIT_PRIOR
        ):
            return
        rows = np.concatenate([run.heads + run.introns.index(site.intron) for run in runs])
        inserted = self.reads.inserted[rows]
        if site.fit > FIT_PRIOR:
            shifts = Counter(inserted[np.abs(inserted) >= 3].tolist())
            shift, n = max(shifts.items(), key=lambda item: item[::-1], default=(0, 0))
            if n < max(3, SHIFTED_SHARE * site.aligned):
                return
            rows = rows[inserted == shift]
        else:
            shift = int(np.sort(inserted)[len(rows) // 2])
        for intron in repair(self.reads, self.realigner, site.intron, rows, shift):
            found = self.sites.setdefault(intron, Site(intron, self.reads.motif(intron), 0, 0, site.anchor, 0.0))
            if intron not in self.accepted:
                found.repaired, found.fit = True, FIT_PRIOR + len(rows)
                self._accept(found)

    def _reconsider(self) -> None:
        """Weakest first: an intron stays if, among all reads that could use it, enough prefer it."""
        runs_of = defaultdict(list)
        for run in self.runs:
            run.paths = self._paths(run)
            for intron in {intron for path in run.paths for intron in path}:
                runs_of[intron].append(run)
        for intron, site in reversed(list(self.accepted.items())):
            contests = [
                (run, [p for p in run.paths if intron in p], [p for p in run.paths if intron not in p])
                for run in runs_of[intron]
            ]
            self._judge(site, [contest for contest in contests if contest[1]], 0)
            site.confidence *= probability(site.fit + log(site.outside_odds))
            if site.confidence < MIN_CONFIDENCE:
                site.rejection = "alignment_error"
            if site.rejection:
                del self.accepted[intron]
                for run, _, others in contests:
                    run.paths = others

    def _judge(self, site: Site, contests: list[tuple[Run, list[Chain], list[Chain]]], opposing: int) -> None:
        preferring = lead = against = 0
        for run, own, others in contests:
            if not others and run.introns in own:
                preferring, lead = preferring + len(run.heads), lead + DECISIVE * len(run.heads)
            elif others:
                margins = self._fewest(run, others) - self._fewest(run, own)
                wins = margins[margins > 0]
                preferring, lead = preferring + len(wins), lead + int(np.minimum(wins, DECISIVE).sum())
                against += int(np.count_nonzero(margins < 0))
        site.preferring, site.opposing = preferring, max(against, opposing)
        total = preferring + site.opposing
        rate = confusion(self.error, lead / preferring) if preferring else 0.5
        prior = log(MOTIF_ODDS.get(site.motif, ODD_MOTIF_ODDS) * site.outside_odds)
        odds = prior + log_real(preferring, total) - log_artefact(preferring, total, rate, 4.0)
        site.confidence = probability(odds) if preferring else 0.0
        if site.confidence < MIN_CONFIDENCE:
            site.rejection = "alignment_error"

    def _fewest(self, run: Run, paths: list[Chain]) -> np.ndarray:
        edits = self.edits(run, paths[0])
        for path in paths[1:]:
            edits = np.minimum(edits, self.edits(run, path))
        return edits

    def _flaw(self, site: Site) -> str:
        if site.outside_odds > 1:
            return ""
        if site.anchor < (10 if site.aligned > 1 else 18):
            return "short_anchor"
        if site.motif in MOTIF_STRAND:
            return ""
        if site.clean < MIN_ODD_MOTIF_READS:
            return "unusual_motif"
        if _repeat_length(self.reads, site.intron) >= SWITCH_REPEAT:
            span = self.reads.span
            crossing = np.count_nonzero((span[:, 0] < site.intron[0]) & (span[:, 1] > site.intron[1]))
            if site.aligned < crossing / 4:
                return "template_switching"
        return ""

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
            paths.sort(key=lambda path: (path != run.introns, -min(self.sites[i].aligned for i in path)))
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


def _strength(site: Site) -> tuple[float, Interval]:
    motif_weight = MOTIF_ODDS.get(site.motif, ODD_MOTIF_ODDS) ** 0.15
    return (site.clean + 0.2 * site.aligned + 0.1) * motif_weight * site.outside_odds**0.3, site.intron


def _repeat_length(reads: Reads, intron: Interval) -> int:
    """Bases that are the same at both ends of the intron, which lets a reverse transcriptase jump it."""
    left, right = (reads.bases(position - 12, position + 12) for position in intron)
    same = "".join("=" if a == b else " " for a, b in zip(left, right, strict=False))
    return 12 - len(same[:12].rstrip("=")) + len(same[12:]) - len(same[12:].lstrip("="))


def _tally_sites(reads: Reads) -> dict[Interval, Site]:
    if not len(reads.intron):
        return {}
    keys, inverse = np.unique(reads.intron.view(np.int64).ravel(), return_inverse=True)
    introns = keys.view(np.int32).reshape(-1, 2)
    ends = reads.span[reads.owner]
    anchors = np.minimum(reads.intron[:, 0] - ends[:, 0], ends[:, 1] - reads.intron[:, 1])
    best_anchor = np.zeros(len(keys), np.int32)
    np.maximum.at(best_anchor, inverse, anchors - 2 * reads.flank_errors.astype(np.int32))
    clean = np.bincount(inverse[reads.flank_errors == 0], minlength=len(keys))
    breakpoints = _breakpoints(reads)
    below = breakpoints.searchsorted(introns - BREAKPOINT_REACH)
    segmented = (breakpoints.searchsorted(introns + BREAKPOINT_REACH, "right") > below).all(axis=1)
    sites = {}
    counts = np.bincount(inverse)
    # Reads share their sequence context, so many are not that many independent witnesses.
    fit = FIT_PRIOR + np.bincount(inverse, _fit_odds(reads)) * np.minimum(1, np.sqrt(5 / counts))
    columns = introns, counts, clean, best_anchor, fit, segmented
    for (start, end), aligned, n_clean, anchor, odds, near in zip(*(c.tolist() for c in columns), strict=True):
        site = sites[start, end] = Site((start, end), reads.motif((start, end)), aligned, n_clean, anchor, odds)
        # Smoothing fuses sites that are close, so those with clean reads need no breakpoint of their own.
        site.rejection = "" if near or n_clean else "no_breakpoint"
    return sites


def _fit_odds(reads: Reads) -> np.ndarray:
    """Per junction of a read: log odds of its flank errors if it is in its right place, against if it is not."""
    errors, usual = reads.flank_errors.astype(np.float32), FLANKS * reads.error[reads.owner] + np.float32(0.1)
    right = errors * np.log(usual / (1 + usual)) - np.log(1 + usual)
    wrong = (errors - 2) * np.log((usual + 3) / (usual + 4)) - np.log(usual + 4)
    return np.maximum(right - np.where(errors < 2, np.log(0.01 + 0.04 * errors), wrong), -4)


def _breakpoints(reads: Reads) -> np.ndarray:
    offsets = reads.offsets + np.arange(len(reads) + 1)
    starts, ends = np.empty((2, offsets[-1]), np.int32)
    rows = np.arange(len(reads.intron)) + reads.owner
    starts[offsets[:-1]], starts[rows + 1] = reads.span[:, 0], reads.intron[:, 1]
    ends[offsets[1:] - 1], ends[rows] = reads.span[:, 1], reads.intron[:, 0]
    return find_breakpoints(starts, ends, offsets.astype(np.int32), np.ones(len(reads), np.int32))
