"""All of discovery, for one bundle of overlapping reads."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from lrsplice.discover.candidates import Candidate, propose
from lrsplice.discover.count.assign import Assignment, assign
from lrsplice.discover.genes import group_genes
from lrsplice.discover.guide import Guide
from lrsplice.discover.junctions.evidence import Junction
from lrsplice.discover.junctions.finder import JunctionFinder
from lrsplice.discover.junctions.polish import Splicing, polish
from lrsplice.discover.locus import Ends, Locus, oriented
from lrsplice.discover.monoexon import find_monoexons, piles
from lrsplice.discover.options import MIN_CONFIDENCE, SOLVER, Solver
from lrsplice.discover.partition import partition, read_strands, shape_strands
from lrsplice.discover.profile import Profile
from lrsplice.discover.reads import Reads
from lrsplice.discover.select import Selector
from lrsplice.model.coordinates import one_based
from lrsplice.model.transcript import Interval, Transcript, exons_of, structure_id

STRANDS = {1: "+", -1: "-"}


@dataclass(frozen=True)
class DiscoverySettings:
    solver: Solver = SOLVER.default
    min_confidence: float = MIN_CONFIDENCE.default


@dataclass(eq=False)
class Isoform:
    """A candidate on the genome. Only those kept have counts and a gene."""

    candidate: Candidate
    strand: int
    exons: tuple[Interval, ...]
    id: str
    gene_id: str = ""
    read_through: bool = False
    counts: np.ndarray = field(default_factory=lambda: np.zeros(0))
    unique_reads: int = 0
    multimapped_reads: int = 0
    split_reads: int = 0

    def transcript(self, contig: str) -> Transcript:
        return Transcript(self.id, self.gene_id, contig, STRANDS[self.strand], self.exons)


class Discovery:
    """The isoforms of a bundle, the candidates that failed, and what became of each read."""

    def __init__(self, reads: Reads, profile: Profile, settings: DiscoverySettings, guide: Guide) -> None:
        self.reads, self.profile, self.settings, self.guide = reads, profile, settings, guide
        self.kept: list[Isoform] = []
        self.rejected: list[Isoform] = []
        self.loci: list[tuple[Locus, list[Candidate], Assignment]] = []
        self.rounds = self.optimal_rounds = 0
        self.isoform = np.full(len(reads), -1, np.int32)  # per read, an index into `kept`
        self.probability = np.zeros(len(reads), np.float32)

        finder = JunctionFinder(reads, guide)
        self.sites: dict[Interval, Junction] = finder.junctions
        self.error = finder.error
        self.splicing: Splicing = polish(finder)
        del finder
        strands = read_strands(reads, profile.library_strand)
        for strand, members in partition(self.splicing, shape_strands(reads, self.splicing, strands), strands):
            self._spliced(members, strand)
        unspliced = np.array([not (shape.introns or shape.unresolved) for shape in self.splicing.chains])[
            self.splicing.chain_index
        ]
        self._unspliced((unspliced & (self.isoform < 0)).nonzero()[0], strands)
        self._name_genes()

    def _spliced(self, members: np.ndarray, strand: int) -> None:
        locus = Locus(self.reads, self.splicing, members, strand, self._known(members, strand))
        proposal = propose(locus, self.settings.solver)
        self.rounds += proposal.rounds
        self.optimal_rounds += proposal.optimal_rounds
        introns = tuple(locus.introns)
        placed = zip(introns[::strand], oriented(introns, strand), strict=True)
        beyond = Junction((0, 0), b"", confidence=1.0)  # stands for annotated introns outside the bundle
        sites = {intron: self.sites.get(on_genome, beyond) for intron, on_genome in placed}
        selector = Selector(locus, sites, self.profile, self.error, self.settings.min_confidence)
        candidates = selector.select(proposal.chains)
        spliced = [bool(pattern.chain) for pattern in locus.patterns]
        if assignment := self._count(self._sorted_out(candidates, strand), members, locus.ends, locus.pattern, spliced):
            self.loci.append((locus, candidates, assignment))

    def _known(self, members: np.ndarray, strand: int) -> list[Transcript]:
        """The annotated transcripts that share an intron with these reads."""
        if not self.guide.known:
            return []
        shapes = set(self.splicing.chain_index[members].tolist())
        introns = {intron for i in shapes for intron in self.splicing.chains[i].introns}
        return [t for t in self.guide.known if t.strand == STRANDS[strand] and not introns.isdisjoint(t.introns)]

    def _unspliced(self, spare: np.ndarray, strands: np.ndarray) -> None:
        if len(spare) < 2:
            return
        for pile in piles(self.splicing.span, spare):
            for strand, members in self._by_strand(pile, strands):
                if not strands[members].any():
                    continue
                ends = Ends.of(self.reads, self.splicing.span, members, strand)
                hosts = [isoform.candidate for isoform in self.kept if isoform.strand == strand]
                unspliced = self.profile.artefacts["retention"]
                candidates = find_monoexons(ends, strands[members] != 0, hosts, unspliced, self.settings.min_confidence)
                for candidate in candidates:
                    candidate.patterns = [0]
                pattern = np.zeros(len(members), np.int64)
                self._count(self._sorted_out(candidates, strand), members, ends, pattern, [False])

    def _by_strand(self, pile: np.ndarray, strands: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """The commoner strand first. Reads of unknown strand that it leaves unassigned are offered to the other."""
        for strand in sorted((1, -1), key=lambda strand: -strand * strands[pile].sum()):
            if len(members := pile[(strands[pile] != -strand) & (self.isoform[pile] < 0)]):
                yield strand, members

    def _sorted_out(self, candidates: list[Candidate], strand: int) -> list[Isoform]:
        """Records the rejected candidates, and returns the others."""
        self.rejected += [self._placed(candidate, strand) for candidate in candidates if candidate.rejection]
        return [self._placed(candidate, strand) for candidate in candidates if not candidate.rejection]

    def _count(
        self, kept: list[Isoform], members: np.ndarray, ends: Ends, pattern: np.ndarray, spliced: list[bool]
    ) -> Assignment | None:
        if not kept:
            return None
        assignment = assign([isoform.candidate for isoform in kept], ends, pattern, spliced, self.profile)
        best = assignment.isoform
        unique = np.bincount(best[assignment.options == 1], minlength=len(kept)).tolist()
        multimapped = np.bincount(best + 1, self.reads.multimapped[members], len(kept) + 1).tolist()
        split = np.bincount(best + 1, self.reads.chimeric[members], len(kept) + 1).tolist()
        for i, isoform in enumerate(kept):
            isoform.counts, isoform.unique_reads = assignment.counts[:, i], unique[i]
            isoform.multimapped_reads, isoform.split_reads = int(multimapped[i + 1]), int(split[i + 1])
        self.isoform[members] = np.where(best < 0, -1, best + len(self.kept))
        self.probability[members] = assignment.probability
        self.kept += kept
        return assignment

    def _placed(self, candidate: Candidate, strand: int) -> Isoform:
        exons = oriented(exons_of(candidate.start.position, candidate.chain, candidate.end.position), strand)
        structure = oriented(candidate.chain, strand) or ((exons[0][0], exons[0][1]), (0, 0))
        name = structure_id("LRT", self.reads.contig, STRANDS[strand], structure)
        if candidate.alternative_end:
            name += f"_{exons[-1][1] if strand > 0 else one_based(exons[0][0])}"
        return Isoform(candidate, strand, exons, name)

    def _name_genes(self) -> None:
        for strand in {isoform.strand for isoform in self.kept}:
            isoforms = [isoform for isoform in self.kept if isoform.strand == strand]
            grouping = group_genes([i.exons for i in isoforms], [i.counts.sum() for i in isoforms])
            for isoform, gene, read_through in zip(isoforms, *grouping, strict=True):
                isoform.gene_id = "LRG" + isoforms[gene].id.removeprefix("LRT")
                isoform.read_through = read_through
