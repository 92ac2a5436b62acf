"""Deciding which recurrent joins are fusions."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, permutations

from lrsplice.discover.fusions import parameters as p
from lrsplice.discover.fusions.breakpoints import Breakpoint, Cluster, place, recurrent_clusters
from lrsplice.discover.fusions.fusion import Fusion, without_repeats
from lrsplice.discover.fusions.joins import Join, Side, molecule_of
from lrsplice.discover.fusions.neighbours import relation
from lrsplice.discover.fusions.partners import Partner, resembles, showing_breakpoint, splice_sites
from lrsplice.io.annotation.lookup import GeneLookup
from lrsplice.io.genome import Genome
from lrsplice.longreads.parts import PartSource, open_parts
from lrsplice.model.intervals import IntervalIndex
from lrsplice.model.long_reads import LongSample
from lrsplice.model.sequence import MOTIF_STRAND
from lrsplice.model.transcript import Interval, Transcript, introns_of
from lrsplice.runtime.executor import Executor

CLUSTERS_PER_TASK = 50

Lookup = Callable[[str, int, int], list[Transcript]]
Counted = tuple[Transcript, float]  # an isoform and its reads


def call_fusions(
    joins: Sequence[Join],
    isoforms: Sequence[Counted],
    annotation: GeneLookup,
    samples: Sequence[LongSample],
    genome: Genome,
    executor: Executor,
) -> list[Fusion]:
    """All joins that recur, the rejected ones too, those with most molecules first. `isoforms` were found so far."""
    if not (clusters := list(recurrent_clusters(joins))):
        return []
    index = IntervalIndex((t.contig, t.start, t.end, (t, reads)) for t, reads in isoforms)
    candidates = (
        (own, [found for span in _surroundings(own) for found in index.overlapping(*span)]) for own in clusters
    )
    tasks = iter(lambda: list(islice(candidates, CLUSTERS_PER_TASK)), [])
    run = _Run(samples, genome, annotation, len(joins), sum(reads for _, reads in isoforms))
    fusions = [fusion for own in executor.map(partial(_judge_all, run), tasks) for fusion in own]
    return without_repeats(fusions)


def _skipped(first: Side, second: Side) -> Interval | None:
    """What lies between the sides, if they are placed as those of an intron are."""
    left, right = sorted((first, second), key=lambda side: side.position)
    in_line = left.contig == right.contig and left.direction > 0 > right.direction
    return (left.position, right.position) if in_line and right.position - left.position < p.LONGEST_INTRON else None


def _surroundings(cluster: Cluster) -> list[tuple[str, int, int]]:
    if skipped := _skipped(cluster.first, cluster.second):
        return [(cluster.first.contig, skipped[0] - p.NEAR_END, skipped[1] + p.NEAR_END)]
    return [(side.contig, side.position - p.NEAR_END, side.position + p.NEAR_END) for side in cluster[:2]]


@dataclass(frozen=True)
class _Run:
    samples: Sequence[LongSample]
    genome: Genome
    annotation: GeneLookup
    joins: int
    reads: float


def _judge_all(run: _Run, candidates: list[tuple[Cluster, list[Counted]]]) -> list[Fusion]:
    with run.annotation.open() as lookup, open_parts(run.samples) as source:
        judged = (_Candidate(run, cluster, found, lookup).judge(source) for cluster, found in candidates)
        return [fusion for fusion in judged if len(fusion.molecules) >= p.LEAST_READS]


class _Candidate:
    def __init__(self, run: _Run, cluster: Cluster, found: list[Counted], lookup: Lookup) -> None:
        self.run, self.cluster, self.reads_of = run, cluster, dict(found)
        self.known = list({t: None for span in _surroundings(cluster) for t in lookup(*span)})
        self.found = list(self.reads_of)
        self.sites = [splice_sites(self._at(side, [*self.known, *self.found]), side) for side in cluster[:2]]
        self.fusion = Fusion(cluster.first, cluster.second, {join.molecule for join in cluster.joins})
        self.fusion.primaries = {join.read: join.primary for join in cluster.joins}

    def judge(self, source: PartSource) -> Fusion:
        """The cheap tests come first, since chimeras far outnumber fusions."""
        fusion, joins = self.fusion, self.cluster.joins
        if sum(join.ligated for join in joins) > len(joins) / 2:
            fusion.rejection = "adapter_or_tail"
        elif len(fusion.molecules) < self._least_split_reads():
            fusion.rejection = "few_reads"
        else:
            breakpoint = place(self.cluster, self.run.genome, self.sites)
            fusion.five, fusion.three = breakpoint[:2]
            fusion.rejection = self._judge_places(breakpoint) or self._judge_reads(breakpoint, source)
        return fusion

    def _at(self, side: Side, transcripts: Iterable[Transcript]) -> list[Transcript]:
        low, high = side.position - p.NEAR_END, side.position + p.NEAR_END
        return [t for t in transcripts if t.contig == side.contig and t.start < high and low < t.end]

    def _least_split_reads(self) -> int:
        """Further reads may be found at the breakpoint, but looking is worth it only near splice sites."""
        return p.LEAST_READS - 1 if all(self.sites) else p.LEAST_READS

    def _judge_places(self, breakpoint: Breakpoint) -> str:
        first, second, donor = breakpoint
        if skipped := _skipped(first, second):
            strands = "+-" if not donor else "+" if donor.direction > 0 else "-"
            relations = {
                relation(skipped, *([t for t in own if t.strand == strand] for own in (self.known, self.found)))
                for strand in strands
            }
            if "same_gene" in relations:
                return "same_gene"
            if "distant" not in relations:
                return "read_through"
        elif first.contig == second.contig:
            # A back-splice, a fold-back or a concatemer of one gene.
            close = abs(first.position - second.position) < p.SHORTEST_JOINING_INTRON
            if close or self._at(second, self._at(first, [*self.known, *self.found])):
                return "same_gene"
        if max(join.quality for join in self.cluster.joins) < p.LEAST_MAPPING_QUALITY:
            return "paralogue"
        if resembles(first, second, self.run.genome) or resembles(second, first, self.run.genome):
            return "paralogue"
        return ""

    def _judge_reads(self, breakpoint: Breakpoint, source: PartSource) -> str:
        fusion, partners = self.fusion, self._partners(breakpoint, source)
        used = [
            sites.get(own.side.position) == (own.side == breakpoint.donor) or own.spliced_here > 1
            for own, sites in zip(partners, self.sites, strict=True)
        ]
        # A new splice site may lie in an intron or a silent gene. In a gene's exon, its motif is likely chance.
        plausible = [known or own.passing < p.LEAST_READS for own, known in zip(partners, used, strict=True)]
        fusion.at_splice_sites = (
            bool(breakpoint.donor) and all(plausible) and (any(used) or not self._at_an_end(partners))
        )
        exons = [own.exons(self._at(own.side, [*self.known, *self.found])) for own in partners]
        votes = self._five_prime_votes(partners, exons)
        five = max(breakpoint[:2], key=lambda side: (votes[side], side == breakpoint.donor))
        if breakpoint.donor and all(used):
            five = breakpoint.donor
        fusion.at_splice_sites &= five == breakpoint.donor  # a motif against the partners' own strand is chance
        if five != breakpoint.first:
            partners, exons = partners[::-1], exons[::-1]
        fusion.five, fusion.three, (fusion.exons_5p, fusion.exons_3p) = partners[0].side, partners[1].side, exons
        fusion.normal_reads = partners[0].normal_reads, partners[1].normal_reads
        if _skipped(*breakpoint[:2]) and not self.known and not any(own.normal for own in partners):
            return "same_gene"  # nothing shows two genes, so it is an intron too long for the aligner
        if not fusion.at_splice_sites and (reason := self._judge_within_exons(partners)):
            return reason
        if len(fusion.molecules) < (p.LEAST_READS if all(used) else p.LEAST_READS_ELSEWHERE):
            return "few_reads"
        return "chance" if self._could_be_chance(self.cluster.by_chance) else ""

    def _partners(self, breakpoint: Breakpoint, source: PartSource) -> list[Partner]:
        """Also gathers the fusion's reads: those that were split here, and those that only have its sequence."""
        fusion = self.fusion
        joins = [join for join in self.cluster.joins if not join.ligated]
        fusion.primaries = {join.read: join.primary for join in joins}
        fusion.molecules = {join.molecule for join in joins}
        parts = {side: source.at(side.contig, side.moved(-p.WOBBLE).position) for side in breakpoint[:2]}
        for side, other in permutations(parts):
            for part in showing_breakpoint(parts[side], side, other, self.run.genome):
                if (read := (part.sample, part.name)) not in fusion.primaries:
                    fusion.primaries[read] = side.contig, part.exons[0][0]
                    fusion.molecules.add(molecule_of(read, part.labels))
        return [Partner(side, own, fusion.primaries) for side, own in parts.items()]

    def _five_prime_votes(self, partners: list[Partner], exons: list[tuple[Interval, ...]]) -> Counter[Side]:
        """For each side, how many of the partners' introns and genes have it as the 5' one."""
        votes = Counter[Side]()
        for own, other, own_exons in zip(partners, partners[::-1], exons, strict=True):
            strands = [MOTIF_STRAND.get(self.run.genome.motif(own.side.contig, *i)) for i in introns_of(own_exons)]
            strands += {t.strand for t in self._at(own.side, [*self.known, *self.found])}
            for strand in filter(None, strands):
                votes[own.side if (strand == "+") == (own.side.direction > 0) else other.side] += 1
        return votes

    def _at_an_end(self, partners: list[Partner]) -> bool:
        """Of a transcript, or of a contig, as where a read crosses the origin of a circular genome."""
        return any(
            own.at_transcript_end(self._at(own.side, self.known))
            or b"N" in own.side.next_bases(self.run.genome, p.NEAR_END)
            for own in partners
        )

    def _judge_within_exons(self, partners: list[Partner]) -> str:
        """A chimera can look just like a genomic breakpoint in an exon, so more is asked of these."""
        molecules = self.fusion.molecules
        if self._at_an_end(partners):
            return "transcript_end"
        for own, strand in zip(partners, self.fusion.strands, strict=True):
            if own.passing >= p.LEAST_READS and {t.strand for t in self._at(own.side, self.found)} == {
                "+-"[strand == "+"]
            }:
                return "antisense"  # half of all chimeras of double-stranded cDNA are so
        depths = [sum(self.reads_of[t] for t in self._at(own.side, self.found)) for own in partners]
        depths = [max(0, depth - len(molecules) / 2) for depth in depths]  # its own reads were counted as theirs
        if len(molecules) < max(p.LEAST_READS_ELSEWHERE, p.LEAST_SHARE_WITHIN_EXONS * min(depths)):
            return "few_reads"
        could_be_copies = len(molecules) <= p.MOST_PCR_COPIES and len({sample for sample, _ in molecules}) == 1
        if could_be_copies and not any(map(_has_several_ends, partners)):
            return "pcr_copies"
        between_genes = (
            2 * (self.run.joins - len(self.cluster.joins)) * depths[0] * depths[1] / max(1, self.run.reads) ** 2
        )
        return "chance" if self._could_be_chance(between_genes) else ""

    def _could_be_chance(self, expected: float) -> bool:
        """Whether any of the run's chimeras might recur this often, by Poisson's law."""
        expected = max(expected, 1e-12)
        again = poisson_tail(len(self.fusion.molecules), expected) / -math.expm1(-expected)
        return again * max(1, self.run.joins - len(self.cluster.joins)) > p.CHANCE_CALLS


def poisson_tail(least: int, mean: float) -> float:
    """The chance of at least so many. Importing SciPy for it would cost more time and memory than most searches."""
    counts = range(least, least + round(2 * mean) + 50)
    return sum(math.exp(n * math.log(mean) - mean - math.lgamma(n + 1)) for n in counts)


def _has_several_ends(partner: Partner) -> bool:
    """Copies of one molecule start at one place, but for the odd one that broke in the pore."""
    starts = sorted(exons[0][0] for exons in partner.fused.values())
    return sum(start > starts[0] + p.NEAR_END for start in starts) >= 2
