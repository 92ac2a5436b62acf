"""Keeps the candidates that no artefact of a stronger one explains."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from lrsplice.discover.candidates import contains
from lrsplice.discover.ends import End, Side
from lrsplice.discover.locus import Locus
from lrsplice.discover.profile import Profile
from lrsplice.discover.variants import Contrast, Difference, VariantTest, differences
from lrsplice.model.transcript import Chain, Interval

END_TOLERANCE = 50  # bases by which a read may outrun its isoform's end
MIN_READS = 2
STITCHED = 0.45  # chance that a chain is right which only overlapping reads imply
# Odds from outside evidence.
KNOWN_END, KNOWN_CHAIN, KNOWN_FRAGMENT, KNOWN_UNSPANNED = 30.0, 2.0, 0.2, 0.8
KNOWN_VARIANT = 1.0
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
        self.locus, self.threshold = locus, threshold
        self.starts, self.ends = Side(locus, profile, False), Side(locus, profile, True)
        self.variants = VariantTest(locus, profile, error)
        self.weights = [pattern.reads for pattern in locus.patterns]
        self.kept: list[Candidate] = []
        self.explained: set[int] = set()

    def select(self, chains: Iterable[Chain], junction_confidence: Mapping[Interval, float]) -> list[Candidate]:
        """Every candidate with its verdict; those kept have no `rejection`."""
        candidates = []
        for chain in sorted({*chains, *self.locus.known}):
            start, end = self._with_annotation(chain, self.starts.judge(chain), self.ends.judge(chain))
            if start and end:
                weakest = min([junction_confidence.get(intron, 1.0) for intron in chain])
                candidates.append(Candidate(chain, start, end, self.locus.chain_reads.get(chain, 0), weakest))
        candidates.sort(key=lambda c: -(c.full_reads + 0.1) * c.start.confidence * c.end.confidence)
        for candidate in candidates:
            found = self._judge(candidate)
            if not candidate.rejection:
                self.kept.append(candidate)
                self.explained.update(candidate.patterns)
                self.variants.establish(candidate.chain, found)
        return candidates + [other for candidate in self.kept for other in self._other_ends(candidate)]

    def _with_annotation(self, chain: Chain, start: End | None, end: End | None) -> tuple[End | None, End | None]:
        known = self.locus.known
        if chain in known:
            spanned = chain in self.locus.chain_reads
            return _known_end(start, known[chain][0], spanned), _known_end(end, known[chain][1], spanned)
        # With no read running on, only the annotation can tell that a lone read is a fragment.
        longer = [other for other in known if contains(other, chain)]
        if start and not start.passing and any(other[0] != chain[0] for other in longer):
            start = start.reweighed(KNOWN_FRAGMENT)
        if end and not end.passing and any(other[-1] != chain[-1] for other in longer):
            end = end.reweighed(KNOWN_FRAGMENT)
        return start, end

    def _judge(self, candidate: Candidate) -> list[Difference]:
        """Gives the candidate its verdict, and returns how it differs from its parent."""
        start, end, known, found = candidate.start, candidate.end, candidate.chain in self.locus.known, []
        doubts = [
            (start.confidence, f"start_{start.artefact}"),
            (end.confidence, f"end_{end.artefact}"),
            (candidate.junction_confidence, "alignment_error"),
            (1.0 if candidate.full_reads else KNOWN_UNSPANNED if known else STITCHED, "never_spanned"),
        ]
        candidate.confidence = doubts[0][0] * doubts[1][0] * doubts[2][0] * doubts[3][0]
        if candidate.confidence >= self.threshold / 10:
            candidate.patterns = self._compatible(candidate)
            nested = any(contains(kept.chain, candidate.chain) for kept in self.kept)
            own = sum([self.weights[i] for i in candidate.patterns if i not in self.explained])
            if not (candidate.full_reads if nested else own):
                candidate.confidence, candidate.rejection = 0.0, "explained_by_others"
                return []
            if not nested:
                found = self._contrast(candidate, own, KNOWN_VARIANT * known)
            if candidate.contrast:
                candidate.confidence *= candidate.contrast.confidence
                doubts.append((candidate.contrast.confidence, CAUSES[candidate.contrast.kinds[0]]))
            if nested:
                support = min(candidate.full_reads, start.reads, end.reads)
            else:
                support = sum([self.weights[i] for i in candidate.patterns]) if candidate.full_reads else own
            if support + (known and candidate.full_reads) < MIN_READS and candidate.confidence >= self.threshold:
                candidate.rejection = "single_read"
        if candidate.confidence < self.threshold:
            candidate.rejection = min(doubts)[1]
        return found

    def _compatible(self, candidate: Candidate) -> list[int]:
        start, end = candidate.start.position, candidate.end.position
        return self.locus.compatible(start - END_TOLERANCE, candidate.chain, end + END_TOLERANCE)

    def _contrast(self, candidate: Candidate, own: int, least_odds: float) -> list[Difference]:
        fitting, patterns, worst = set(candidate.patterns), self.locus.patterns, None
        for parent in self.kept:
            found = differences(candidate.start.position, candidate.chain, candidate.end.position, parent.chain)
            if not found:
                continue
            # Only reads that cover the differences could have shown them.
            low = min([start for start, _ in found[0].introns + found[0].replaced])
            high = max([end for _, end in found[-1].introns + found[-1].replaced])
            region = self.locus.segments(low, (), high)
            reads = sum(
                [
                    pattern.reads
                    for i in parent.patterns
                    if (pattern := patterns[i]).chain == parent.chain
                    or (i not in fitting and (pattern.spliced_out | pattern.present) & region)
                ]
            )
            expected = self.variants.rate(found) * (reads + own)
            if worst is None or expected > worst[0]:
                worst = expected, reads, found, parent
        if not worst:
            return []
        _, reads, found, candidate.parent = worst
        candidate.contrast = self.variants.contrast(found, own, reads, least_odds)
        return found

    def _other_ends(self, main: Candidate) -> Iterable[Candidate]:
        for end in self.ends.alternatives(main.chain, main.end.position):
            other = Candidate(main.chain, main.start, end, end.reads, main.junction_confidence, alternative_end=True)
            other.confidence, other.patterns = main.confidence * end.confidence, self._compatible(other)
            other.rejection = "" if other.confidence >= self.threshold else f"end_{end.artefact}"
            yield other


def _known_end(seen: End | None, annotated: int, spanned: bool) -> End:
    """An end of an annotated chain. Reads place it if they agree with each other or with the annotation."""
    if not seen or not spanned:
        return End.given(annotated)
    if abs(seen.position - annotated) <= END_TOLERANCE:
        return seen.reweighed(KNOWN_END)
    seen = seen.reweighed(KNOWN_CHAIN)
    return seen if seen.reads > 1 else seen._replace(position=annotated)
