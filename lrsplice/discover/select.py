"""Keeps the candidates that no artefact of a stronger one explains."""

from collections.abc import Iterable, Mapping

from lrsplice.discover.candidates import END_TOLERANCE, Candidate, contains
from lrsplice.discover.ends import End, Side
from lrsplice.discover.junctions.evidence import Junction
from lrsplice.discover.locus import Locus
from lrsplice.discover.parents import likeliest_parent, recombination
from lrsplice.discover.profile import Profile
from lrsplice.discover.variants import CLOSE, Difference, VariantTest, differences
from lrsplice.model.transcript import Chain, Interval

MIN_READS = 2
SURE = 0.9
STITCHED = 0.45  # chance that a chain is right which only overlapping reads imply
# Odds from outside evidence.
KNOWN_END, KNOWN_CHAIN, KNOWN_FRAGMENT, KNOWN_UNSPANNED = 30.0, 2.0, 0.2, 0.8
KNOWN_VARIANT = 1.0
CAUSES = {
    "recombination": "recombination",
    "retention": "unspliced",
    "site": "splicing_noise",
    "skipping": "splicing_noise",
    "terminal": "splicing_noise",
    "other": "splicing_noise",
}


class Selector:
    def __init__(
        self, locus: Locus, sites: Mapping[Interval, Junction], profile: Profile, error: float, threshold: float
    ) -> None:
        self.locus, self.sites, self.threshold = locus, sites, threshold
        self.starts, self.ends = Side(locus, profile, False), Side(locus, profile, True)
        self.variants = VariantTest(locus, sites, profile, error)
        self.weights = [pattern.reads for pattern in locus.patterns]
        self.kept: list[Candidate] = []
        self.dismissed: set[int] = set()  # patterns that were put down to an artefact
        self.explained = self.variants.explained

    def select(self, chains: Iterable[Chain]) -> list[Candidate]:
        """Every candidate with its verdict; those kept have no `rejection`."""
        candidates = []
        for chain in sorted({*chains, *self.locus.known}):
            start, end = self._with_annotation(chain, *self._judge_ends(chain))
            if start and end:
                weakest = min([self.sites[intron].confidence for intron in chain])
                candidates.append(Candidate(chain, start, end, self.locus.chain_reads.get(chain, 0), weakest))
        candidates.sort(key=self._strength, reverse=True)
        misread = []
        for candidate in candidates:
            found = self._judge(candidate)
            if not candidate.rejection:
                self.kept.append(candidate)
                self.explained.update(candidate.patterns)
                self.variants.establish(candidate.chain, found)
            elif candidate.rejection in CAUSES.values() and candidate.full_reads > 1:
                self.dismissed.update(self.locus.by_chain[candidate.chain])
                if candidate.parent and found and all(difference.bases <= CLOSE for difference in found):
                    misread.append((candidate.parent, candidate.patterns))
        for parent, patterns in misread:  # such reads are the parent's, and count for it
            parent.patterns = sorted({*parent.patterns, *(i for i in patterns if i not in self.explained)})
        return candidates + [other for candidate in self.kept for other in self._other_ends(candidate)]

    def _strength(self, candidate: Candidate) -> float:
        trust = max(0.25, 1 - 2 * max([self.sites[intron].misread for intron in candidate.chain]))
        return (candidate.full_reads + 0.1) * candidate.start.confidence * candidate.end.confidence * trust

    def _judge_ends(self, chain: Chain) -> tuple[End | None, End | None]:
        start, end = self.starts.judge(chain), self.ends.judge(chain)
        if start and end:
            if start.artefact == "unspliced" and start.confidence > SURE and start.reads > 2:
                end = self.ends.judge(chain, True)
            elif end.artefact == "unspliced" and end.confidence > SURE and end.reads > 2:
                start = self.starts.judge(chain, True)
        return start, end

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
            nested = [kept for kept in self.kept if contains(kept.chain, candidate.chain)]
            own = sum(
                [self.weights[i] for i in candidate.patterns if i not in self.explained and i not in self.dismissed]
            )
            if not (candidate.full_reads if nested else own):
                candidate.confidence, candidate.rejection = 0.0, "explained_by_others"
                return []
            found = self._contrast(candidate, own, known, nested)
            if candidate.contrast:
                candidate.confidence *= candidate.contrast.confidence
                doubts.append((candidate.contrast.confidence, CAUSES[candidate.contrast.kinds[0]]))
            support = own
            if nested:
                support = min(candidate.full_reads, start.reads, end.reads)
            elif candidate.full_reads and found:
                support = sum([self.weights[i] for i in candidate.patterns])
            if support + (known and candidate.full_reads) < MIN_READS and candidate.confidence >= self.threshold:
                candidate.rejection = "single_read"
        if candidate.confidence < self.threshold:
            candidate.rejection = min(doubts)[1]
        return found

    def _contrast(self, candidate: Candidate, own: int, known: bool, hosts: list[Candidate]) -> list[Difference]:
        """`hosts` hold the candidate's whole chain. It differs from them at most by a retained outer intron."""
        parent = None
        if all(differences(candidate.exons, host.exons) for host in hosts):
            parent = likeliest_parent(candidate, own, hosts or self.kept, self.locus, self.variants)
        if parent:
            candidate.parent = parent.isoform
            candidate.contrast = self.variants.contrast(parent.differences, own, parent.reads, KNOWN_VARIANT * known)
        switch = None if known else recombination(candidate, self.kept, self.variants.artefacts["recombination"])
        if switch and switch[1].confidence < (candidate.contrast.confidence if candidate.contrast else SURE):
            candidate.parent, candidate.contrast = switch
        return parent.differences if parent else []

    def _compatible(self, candidate: Candidate) -> list[int]:
        start, end = candidate.start.position, candidate.end.position
        return self.locus.compatible(start - END_TOLERANCE, candidate.chain, end + END_TOLERANCE)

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
