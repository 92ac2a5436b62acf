"""The junctions that short reads show and a catalog lacks."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from lrsplice.catalog.validate import LEAK_SHARE
from lrsplice.model.evidence import JunctionEvidence, Support
from lrsplice.model.transcript import Interval, Transcript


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
