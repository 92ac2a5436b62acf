"""Discovery in one bundle of overlapping reads, once their junctions are placed."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lrsplice.discover import parameters
from lrsplice.discover._locus import Locus, oriented
from lrsplice.discover._partition import partition, read_strands, unspliced_piles
from lrsplice.discover.candidates import Candidate
from lrsplice.discover.count._assign import Assignment, assign, note_reads
from lrsplice.discover.estimate import Tally
from lrsplice.discover.genes import group_genes
from lrsplice.discover.guide import Guide
from lrsplice.discover.isoform import STRANDS, Isoform
from lrsplice.discover.junctions.evidence import Junction
from lrsplice.discover.junctions.polish import Splicing
from lrsplice.discover.options import MIN_CONFIDENCE, MIN_READS, SOLVER, Solver
from lrsplice.discover.profile import Profile
from lrsplice.discover.proposals import Outside, Proposals
from lrsplice.discover.reads import DEEP_BUNDLE, Reads
from lrsplice.discover.select import Selection
from lrsplice.discover.verdicts import Rejection
from lrsplice.model.intervals import IntervalIndex
from lrsplice.model.transcript import Transcript
from lrsplice.runtime.memory import return_free_memory

NOVEL_READS = 2  # that an isoform needs by default, unless it is annotated
ORIENTED_PILE = 12  # reads
ROUNDING = 0.005  # of a count, as the tables show it


@dataclass(frozen=True)
class DiscoverySettings:
    solver: Solver = SOLVER.default
    min_confidence: float = MIN_CONFIDENCE.default
    min_reads: int | None = MIN_READS.default


class Posterior(NamedTuple):
    """A read fits the isoforms `isoform[offsets[read]:offsets[read + 1]]`, which are indices into `kept`."""

    offsets: np.ndarray
    isoform: np.ndarray
    probability: np.ndarray


class Discovery:
    """The isoforms of a bundle, the candidates that failed, and what became of each read."""

    def __init__(
        self,
        reads: Reads,
        splicing: Splicing,
        profile: Profile,
        settings: DiscoverySettings,
        guide: Guide,
        tally: Tally | None = None,
    ) -> None:
        """Each locus is noted in the `tally`, if one is given."""
        self.reads, self.splicing, self.profile, self.settings, self.guide = reads, splicing, profile, settings, guide
        self._tally = tally
        self.kept: list[Isoform] = []
        self.rejected: list[Isoform] = []
        self.programmes: Counter[str] = Counter()  # by solver, and those that were proved optimal
        self.isoform = np.full(len(reads), -1, np.int32)  # per read, an index into `kept`
        self.probability = np.zeros(len(reads), np.float32)
        self._in_locus = np.zeros(len(reads), bool)  # of spliced reads
        self._assignments: list[tuple[np.ndarray, int, Assignment]] = []  # with their reads and first isoform

        self.read_strands = read_strands(reads, profile.library_strand)
        self._strands = self.read_strands.copy()  # a pile of reads may show their strand too
        for strand, members in partition(reads, splicing, self._strands):
            self._locus(members, strand)
            self._in_locus[members] = True
        self._unspliced()
        self._name_genes()

    @cached_property
    def posterior(self) -> Posterior:
        """Each read's probabilities of coming from the isoforms that it fits."""
        parts = [(np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0, np.float32))]
        for members, first, assignment in self._assignments:
            parts.append(
                (members.repeat(np.diff(assignment.offsets)), assignment.fitting + first, assignment.posterior)
            )
        read, isoform, probability = map(np.concatenate, zip(*parts, strict=True))
        order = read.argsort(kind="stable")
        return Posterior(read[order].searchsorted(np.arange(len(self.reads) + 1)), isoform[order], probability[order])

    def _locus(self, members: np.ndarray, strand: int) -> None:
        if len(members) < (self.settings.min_reads or (1 if self.guide.known else NOVEL_READS)):
            return
        locus = Locus(self.reads, self.splicing, members, strand)
        outside = self._outside(locus)
        introns = (*locus.support, *[intron for chain in outside.known for intron in chain])
        unseen = Junction((0, 0), b"", confidence=1.0)  # stands for annotated introns outside the bundle
        on_genome = oriented(introns, strand)[::strand]
        judged = self.splicing.junctions
        junctions = {own: judged.get(intron, unseen) for own, intron in zip(introns, on_genome, strict=True)}
        strands, threshold = self._strands[members], self.settings.min_confidence
        proposals = Proposals(locus, junctions, self.profile, self.splicing.error, outside, strands, threshold)
        if len(members) > DEEP_BUNDLE:
            return_free_memory()
        kept, assignment = self._choose(Selection(proposals))
        self.rejected += [Isoform.of(c, self.reads.contig, strand) for c in proposals.candidates if c.rejection]
        if assignment:
            for candidate in kept:
                candidate.flags += sorted({junctions[intron].flag for intron in candidate.chain} - {""})
            self._keep([Isoform.of(candidate, self.reads.contig, strand) for candidate in kept], members, assignment)
            if self._tally:
                self._tally.add(self.reads, proposals, kept, assignment)

    def _choose(self, selection: Selection) -> tuple[list[Candidate], Assignment | None]:
        """Solves the programme and counts. If an isoform gets too few reads, it is barred and both are done again."""
        while selection.proposals.priors:
            solution = selection.choose(self.settings.solver)
            kept = selection.finish()
            assignment = (
                assign(kept, selection.proposals.locus, self.profile, selection.misread(kept)) if kept else None
            )
            counts = assignment.totals if assignment else []
            scant = [(c, n) for c, n in zip(kept, counts, strict=True) if n + ROUNDING < self._least_reads(c)]
            if not scant:
                self.programmes.update({solution.solver: 1, "proved_optimal": int(solution.optimal)})
                return kept, assignment
            del assignment  # a deep locus has no room for two
            for candidate, reads in scant:
                selection.bar(candidate, Rejection.SINGLE_READ if round(reads) == 1 else Rejection.TOO_FEW_READS)
        return selection.finish(), None

    def _least_reads(self, candidate: Candidate) -> float:
        usual = 1 if candidate.known else NOVEL_READS
        return max(self.settings.min_reads or usual, 0 if candidate.chain else parameters.SINGLE_EXON_READS)

    def _outside(self, locus: Locus) -> Outside:
        """The annotated transcripts that share an intron with the locus's reads, and the given peaks."""
        strand, known = locus.strand, {}
        if self.guide.known:
            introns = set(oriented(tuple(locus.support), strand))
            for t in self._known_among(locus.members, strand):
                if not introns.isdisjoint(t.introns):
                    (known[oriented(t.introns, strand)],) = oriented(((t.start, t.end),), strand)
        starts, ends = (
            [position * strand for position, own in peaks if own == strand]
            for peaks in (self.guide.tss, self.guide.polya)
        )
        return Outside(known, starts, ends)

    def _known_among(self, members: np.ndarray, strand: int) -> list[Transcript]:
        span = self.splicing.span[members]
        return self._known.overlapping(STRANDS[strand], int(span[:, 0].min()), int(span[:, 1].max()))

    @cached_property
    def _known(self) -> IntervalIndex[Transcript]:
        """By strand, which takes the place of the contig."""
        return IntervalIndex((t.strand, t.start, t.end, t) for t in self.guide.known)

    def _unspliced(self) -> None:
        for strand, members in self._spare_reads(parameters.SINGLE_EXON_READS):
            if len(members) >= parameters.SINGLE_EXON_READS and self._strands[members].any():
                self._locus(members, strand)

    def _spare_reads(self, least: int) -> Iterator[tuple[int, np.ndarray]]:
        """Piles of unspliced reads, on their commoner strand first.

        Reads of unknown strand that it leaves unassigned are offered to the other.
        """
        for pile in unspliced_piles(self.splicing, self._in_locus, self._strands, self.isoform, least):
            # A library with no spliced read cannot show its orientation, but many reads that all face one way do.
            if len(pile) >= ORIENTED_PILE and not self._strands[pile].any() and not self._in_locus[pile].any():
                orientation = self.reads.orientation[pile]
                self._strands[pile] = orientation * (orientation == orientation[0]).all()
            strands = self._strands[pile]
            for strand in (1, -1) if strands.sum() >= 0 else (-1, 1):
                if len(members := pile[(strands != -strand) & (self.isoform[pile] < 0)]):
                    yield strand, members

    def _keep(self, isoforms: list[Isoform], members: np.ndarray, assignment: Assignment) -> None:
        tallies = note_reads(assignment, members, self.reads, len(self.kept), self.isoform, self.probability)
        for i, isoform in enumerate(isoforms):
            isoform.counts, isoform.reads = assignment.counts[:, i], assignment.totals[i]
            isoform.unique_reads, isoform.multimapped_reads, isoform.split_reads = tallies[i]
        self._assignments.append((members, len(self.kept), assignment))
        self.kept += isoforms

    def _name_genes(self) -> None:
        for strand in {isoform.strand for isoform in self.kept}:
            isoforms = [isoform for isoform in self.kept if isoform.strand == strand]
            known = [t for t in self.guide.known if t.strand == STRANDS[strand]]
            grouping = group_genes([i.exons for i in isoforms], [i.reads for i in isoforms], known)
            for isoform, gene, read_through in zip(isoforms, *grouping, strict=True):
                isoform.gene_id = "LRG" + isoforms[gene].id.removeprefix("LRT")
                isoform.read_through = read_through
