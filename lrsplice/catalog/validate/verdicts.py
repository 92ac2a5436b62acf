"""Verdicts on a catalog's junctions and isoforms from one contig's short reads, and the junctions that it lacks."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from lrsplice.model.evidence import ENOUGH, MINOR_SHARE, JunctionEvidence, Support
from lrsplice.model.transcript import Interval, Junction, Transcript

Verdict = Literal["supported", "shifted", "unsupported", "untestable"]
VERDICTS: tuple[Verdict, ...] = "supported", "shifted", "unsupported", "untestable"
ISOFORM_VERDICTS = "supported", "contradicted", "untestable", "mono_exon"
CONDEMNING = "shifted", "unsupported"

SOLE_SHARE = 0.3  # for a junction of every isoform that passes it; the catalog may lack others
LONG_READ_DOUBT = 0.5  # long reads and short reads disagree on an isoform's share by about this factor
NEAR_SHARE = 0.6  # makes five reads against none a preference, as in a sign test
UNEXPLAINED_SHARE = 0.5
STRAY_SHARE = 0.002  # of a junction's reads, misaligned by a few bases
LEAK_SHARE, LEAK_READS = 0.1, 10  # stranded protocols put up to a tenth of the reads on the wrong strand
MANY_JUNCTIONS = 1000  # among so many, the longest shows how long an intron the aligner allowed
SHORTEST_EXON, SHORTEST_INTRON = 10, 21  # below these, aligners leave out the exon, or report a deletion


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: str
    support: Support
    expected: float  # reads, if the junction is real
    isoforms: tuple[Transcript, ...]  # those that contain the junction
    long_reads: float | None

    @property
    def seen_nearby(self) -> bool:
        """Freddie's rule: some read has a junction within 10 nt."""
        return self.support.reads > 0 or self.support.near_reads > 0

    @property
    def strength(self) -> tuple[int, float]:
        if self.verdict in CONDEMNING:
            return 0, -self.expected
        return 1 + (self.verdict == "supported"), self.support.reads


def judge_junctions(
    transcripts: Sequence[Transcript],
    evidence: JunctionEvidence,
    long_reads: Mapping[str, float] | None = None,
    aliases: Mapping[Interval, Interval] | None = None,
) -> dict[Junction, Judgement]:
    """Each junction of one contig's transcripts, in order. `long_reads` are the transcripts' abundances.

    `aliases` leads from an intron to another that spells the same RNA, and under which its reads are listed.
    """
    containing: dict[Junction, list[Transcript]] = defaultdict(list)
    for transcript in transcripts:
        for junction in transcript.junctions:
            containing[junction].append(transcript)
    junctions = sorted(containing)
    isoforms = _passing(junctions, transcripts, np.ones(len(transcripts)))
    molecules = _passing(junctions, transcripts, np.array([(long_reads or {}).get(t.id, 0.0) for t in transcripts]))
    reads = {
        (j.start, j.end, j.strand): sum((long_reads or {}).get(t.id, 0.0) for t in containing[j]) for j in junctions
    }
    strays = _strays(evidence, {(j.start, j.end) for j in junctions})
    longest = (evidence.end - evidence.start).max() if len(evidence.start) >= MANY_JUNCTIONS else np.inf
    judged = {}
    for junction, passing, abundance in zip(junctions, isoforms, molecules, strict=True):
        _, start, end, strand = junction
        intron = (aliases or {}).get((start, end), (start, end))
        support, own = evidence.support(intron, strand), reads[start, end, strand]
        share = SOLE_SHARE if len(containing[junction]) >= passing else MINOR_SHARE
        rival = reads.get((*support.near, strand)) if support.near else None
        near_share = 1.0 if rival is None else NEAR_SHARE
        if own:
            share = LONG_READ_DOUBT * own / abundance
            near_share = min(near_share, LONG_READ_DOUBT * own / rival) if rival else near_share
        # Reads that splice elsewhere at one of its sites, and that no isoform explains, may be where it belongs.
        unexplained = max(
            (n for key in ((0, start), (1, end)) for s, n in strays.get(key, ()) if s in strand + "."), default=0
        )
        expected = max(support.expected(share), min(UNEXPLAINED_SHARE * unexplained, support.depth))
        verdict, reason = _verdict(junction, containing[junction], support, expected, near_share * support.near_reads)
        if reason == "not_seen" and end - start > longest:
            verdict, reason = "untestable", "long_intron"
        expected = max(expected, near_share * support.near_reads)
        judged[junction] = Judgement(
            verdict, reason, support, expected, tuple(containing[junction]), None if long_reads is None else own
        )
    return judged


def judge_isoform(transcript: Transcript, judged: Mapping[Junction, Judgement]) -> tuple[str, Junction | None]:
    """The verdict, which is that of its weakest junction, and that junction."""
    weakest = min(transcript.junctions, key=lambda junction: judged[junction].strength, default=None)
    if weakest is None:
        return "mono_exon", None
    return "contradicted" if judged[weakest].verdict in CONDEMNING else judged[weakest].verdict, weakest


def _verdict(
    junction: Junction, containing: Sequence[Transcript], support: Support, expected: float, expected_from_near: float
) -> tuple[Verdict, str]:
    if support.opposite >= LEAK_READS and support.reads <= LEAK_SHARE * support.opposite:
        return "unsupported", "other_strand"
    if support.anchored > STRAY_SHARE * support.near_reads:
        return "supported", "seen"
    if support.multimapped > STRAY_SHARE * support.near_reads:
        return "untestable", "multimapped_only"
    if junction.end - junction.start < SHORTEST_INTRON:
        return "untestable", "short_intron"
    if all(_beside_micro_exon(junction, transcript) for transcript in containing):
        return "untestable", "micro_exon"
    if expected_from_near >= ENOUGH * max(1, support.reads):
        return "shifted", "other_site"
    if support.reads:
        return "untestable", "too_few_sure_reads"
    if expected >= ENOUGH:
        return "unsupported", "not_seen"
    return "untestable", "low_coverage"


def _beside_micro_exon(junction: Junction, transcript: Transcript) -> bool:
    return any(b - a < SHORTEST_EXON for a, b in transcript.exons if b == junction.start or a == junction.end)


def _passing(junctions: Sequence[Junction], transcripts: Sequence[Transcript], weights: np.ndarray) -> list[float]:
    """The weight of the transcripts that span each junction's less spanned end, on its strand."""
    places = np.array([(j.start, j.end) for j in junctions], np.int64).reshape(-1, 2)
    spans = np.array([(t.start, t.end) for t in transcripts])
    strands, own_strands = np.array([t.strand for t in transcripts]), np.array([j.strand for j in junctions])
    passing = np.zeros(places.shape)
    for strand in set(own_strands):
        rows, weight = own_strands == strand, weights * (strands == strand)
        for edges, sign in (spans[:, 0], 1), (spans[:, 1], -1):
            order = edges.argsort(kind="stable")
            passing[rows] += sign * np.append(0, weight[order].cumsum())[edges[order].searchsorted(places[rows])]
    return passing.min(axis=1).tolist()


def _strays(evidence: JunctionEvidence, known: set[Interval]) -> dict[tuple[int, int], list[tuple[str, int]]]:
    """The strand and reads of the junctions that the catalog lacks, by (0, start) and by (1, end)."""
    strays = defaultdict(list)
    columns = evidence.start, evidence.end, evidence.strand, evidence.anchored
    for start, end, strand, reads in zip(*(column[evidence.anchored > 1].tolist() for column in columns), strict=True):
        if (start, end) not in known:
            for key in (0, start), (1, end):
                strays[key].append((".+-"[strand], reads))
    return strays


class ExtraJunction(NamedTuple):
    intron: Interval
    strand: str
    support: Support
    genes: list[str]  # those that share a splice site with it
    known_sites: int


def extra_junctions(
    transcripts: Sequence[Transcript],
    evidence: JunctionEvidence,
    min_reads: int,
    motif_strand: Callable[[Interval], str],
) -> Iterator[ExtraJunction]:
    """Those of one contig with `min_reads` well-anchored reads. An unknown strand is taken from the motif, else from
    stranded reads, the genes that share a site, or XS tags."""
    known = {(intron, transcript.strand) for transcript in transcripts for intron in transcript.introns}
    sites: dict[tuple[int, int], set[tuple[str, str]]] = defaultdict(set)
    for transcript in transcripts:
        for intron in transcript.introns:
            for site in enumerate(intron):
                sites[site].add((transcript.strand, transcript.gene_id))
    reads: dict[Interval, Counter[str]] = defaultdict(Counter)
    hints = {}
    columns = evidence.start, evidence.end, evidence.strand, evidence.hint, evidence.anchored
    for start, end, code, hint, n in zip(*(c[evidence.anchored > 0].tolist() for c in columns), strict=True):
        reads[start, end][".+-"[code]] += n
        if hint:
            hints[start, end] = ".+-"[hint]
    for intron, counts in reads.items():
        held = [strand for strand in "+-." if (intron, strand) in known]
        if counts.total() < min_reads or "." in held:
            continue
        unplaced = 0 if held else counts["."]
        neighbours = [sites.get(site, set()) for site in enumerate(intron)]
        if unplaced:
            strands = {strand for genes in neighbours for strand, _ in genes}
            guesses = (
                motif_strand(intron),
                "+" if counts["+"] > counts["-"] else "-" if counts["-"] > counts["+"] else ".",
                strands.pop() if len(strands) == 1 else ".",
                hints.get(intron, "."),
            )
            counts["."] = 0
            counts[next((guess for guess in guesses if guess != "."), ".")] += unplaced
        for strand in "+-." if unplaced else "+-":
            if strand not in held and counts[strand] >= min_reads and not _leaked(counts, strand, motif_strand(intron)):
                genes = [{gene for side, gene in found if strand in (side, ".")} for found in neighbours]
                support = evidence.support(intron, strand)
                yield ExtraJunction(intron, strand, support, sorted(genes[0] | genes[1]), sum(map(bool, genes)))


def _leaked(counts: Counter[str], strand: str, by_motif: str) -> bool:
    """Whether these are the few reads of the other strand's junction that a stranded protocol gets wrong."""
    other = {"+": "-", "-": "+"}.get(strand, "")
    return counts[strand] <= (1 if by_motif == other else 2 * LEAK_SHARE) * counts[other]
