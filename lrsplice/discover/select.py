"""Keeps the candidates that no artefact of a stronger one explains."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from statistics import median

from lrsplice.discover.candidates import contains
from lrsplice.discover.ends import End, Side
from lrsplice.discover.locus import Locus
from lrsplice.discover.profile import Profile
from lrsplice.discover.variants import Contrast, artefact_rate, contrast, differences
from lrsplice.model.transcript import Chain, Interval

END_TOLERANCE = 50  # bases by which a read may outrun its isoform's end
MIN_READS = 2
STITCHED = 0.6  # chance that a chain is right which only overlapping reads imply
CAUSES = {"retention": "unspliced", "site": "splicing_noise", "skipping": "splicing_noise", "other": "splicing_noise"}


@dataclass(eq=False)
class Candidate:
    """A possible isoform and the evidence on it, in locus coordinates."""

    chain: Chain
    start: End
    end: End
    full_reads: int  # that show exactly this chain
    junction_confidence: float = 1.0
    patterns: list[int] = field(default_factory=list)  # that it could explain
    parent: "Candidate | None" = None
    contrast: Contrast | None = None
    confidence: float = 0.0
    rejection: str = ""
    alternative_end: bool = False


class Selector:
    def __init__(self, locus: Locus, profile: Profile, error: float, threshold: float) -> None:
        self.locus, self.profile, self.error, self.threshold = locus, profile, error, threshold
        self.starts, self.ends = Side(locus, profile, False), Side(locus, profile, True)
        self.weights = [pattern.reads for pattern in locus.patterns]
        self.kept: list[Candidate] = []
        self.explained: set[int] = set()
        self.known: set[Interval] = set()
        self.by_chain: dict[Chain, list[int]] = {}
        for i, pattern in enumerate(locus.patterns):
            if pattern.exact:
                self.by_chain.setdefault(pattern.chain, []).append(i)
        self._retained: dict[Interval, float] | None = None

    def select(self, chains: Iterable[Chain], junction_confidence: Mapping[Interval, float]) -> list[Candidate]:
        """Every candidate with its verdict; those kept have no `rejection`."""
        candidates = []
        for chain in sorted(chains):
            start, end = self.starts.judge(chain), self.ends.judge(chain)
            if start and end:
                weakest = min(map(junction_confidence.__getitem__, chain))
                candidates.append(Candidate(chain, start, end, self.starts.reads.get(chain, 0), weakest))
        candidates.sort(key=lambda c: -(c.full_reads + 0.1) * c.start.confidence * c.end.confidence)
        for candidate in candidates:
            self._judge(candidate)
            if not candidate.rejection:
                self._keep(candidate)
        return candidates + [other for candidate in self.kept for other in self._other_ends(candidate)]

    def _judge(self, candidate: Candidate) -> None:
        start, end = candidate.start, candidate.end
        doubts = [
            (start.confidence, f"start_{start.artefact}"),
            (end.confidence, f"end_{end.artefact}"),
            (candidate.junction_confidence, "alignment_error"),
            (1.0 if candidate.full_reads else STITCHED, "never_spanned"),
        ]
        candidate.confidence = doubts[0][0] * doubts[1][0] * doubts[2][0] * doubts[3][0]
        if candidate.confidence >= self.threshold / 10:
            candidate.patterns = self._compatible(candidate)
            nested = any(contains(kept.chain, candidate.chain) for kept in self.kept)
            own = sum(self.weights[i] for i in candidate.patterns if i not in self.explained)
            if not nested and not own:
                candidate.confidence, candidate.rejection = 0.0, "explained_by_others"
                return
            if not nested:
                self._contrast(candidate, own)
            if candidate.contrast:
                candidate.confidence *= candidate.contrast.confidence
                doubts.append((candidate.contrast.confidence, CAUSES[candidate.contrast.kinds[0]]))
            support = (
                min(candidate.full_reads, start.reads, end.reads)
                if nested
                else sum(self.weights[i] for i in candidate.patterns)
            )
            if support < MIN_READS and candidate.confidence >= self.threshold:
                candidate.rejection = "single_read"
        if candidate.confidence < self.threshold:
            candidate.rejection = min(doubts)[1]

    def _compatible(self, candidate: Candidate) -> list[int]:
        span = candidate.start.position - END_TOLERANCE, candidate.chain, candidate.end.position + END_TOLERANCE
        fitting = self.locus.compatible(self.locus.segments(*span))
        return sorted({*fitting, *self.by_chain.get(candidate.chain, ())})

    def _contrast(self, candidate: Candidate, own: int) -> None:
        fitting, artefacts = set(candidate.patterns), self.profile.artefacts
        worst = None
        for parent in self.kept:
            found = differences(candidate.start.position, candidate.chain, candidate.end.position, parent.chain)
            if not found:
                continue
            # Only reads that cover the differences could have shown them.
            low = min(i[0] for i in (*found[0].introns, *found[0].replaced))
            high = max(i[1] for i in (*found[-1].introns, *found[-1].replaced))
            region = self.locus.segments(low, (), high)
            patterns = self.locus.patterns
            reads = sum(
                self.weights[i]
                for i in parent.patterns
                if (i not in fitting and (patterns[i].spliced_out | patterns[i].present) & region)
                or patterns[i].chain == parent.chain
            )
            retained = [d.replaced[0] for d in found if d.kind == "retention"]
            rate = artefact_rate(found, artefacts, self._retention(retained) if retained else 0.0, self.error)
            if worst is None or rate * (reads + own) > worst[0]:
                worst = rate * (reads + own), rate, reads, found, parent
        if worst:
            _, rate, reads, found, candidate.parent = worst
            candidate.contrast = contrast(found, own, reads, rate, artefacts[found[0].kind].hotspot, self.known, 1.0)

    def _retention(self, introns: list[Interval]) -> float:
        """How often unspliced RNA would keep these introns, going by the gene's others."""
        if self._retained is None:
            spliced: Counter[Interval] = Counter()
            for chain, reads in self.starts.reads.items():
                for intron in chain:
                    spliced[intron] += reads
            self._retained = {}
            for intron in self.kept[0].chain:
                inside = self.locus.intron_bits[intron]
                across = inside | inside << 1 | inside >> 1
                kept = sum(p.reads for p in self.locus.patterns if p.present & across == across)
                self._retained[intron] = kept / (kept + spliced[intron] + 1)
        others = [share for intron, share in self._retained.items() if intron not in introns]
        return max(self.profile.artefacts["retention"].rate, median(others) if len(others) > 1 else 0.0)

    def _keep(self, candidate: Candidate) -> None:
        self.kept.append(candidate)
        self.explained.update(candidate.patterns)
        self.known.update(candidate.chain)
        if candidate.parent:
            span = candidate.start.position, candidate.chain, candidate.end.position
            self.known.update(d.replaced[0][::-1] for d in differences(*span, candidate.parent.chain) if not d.introns)

    def _other_ends(self, main: Candidate) -> Iterable[Candidate]:
        for end in self.ends.alternatives(main.chain, main.end.position):
            other = Candidate(main.chain, main.start, end, end.reads, main.junction_confidence, alternative_end=True)
            other.confidence, other.patterns = main.confidence * end.confidence, self._compatible(other)
            other.rejection = "" if other.confidence >= self.threshold else f"end_{end.artefact}"
            yield other
