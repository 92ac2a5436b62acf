"""Candidate intron chains, from MErCI's clusters."""

from dataclasses import dataclass, field
from functools import cached_property

from lrsplice.discover.ends import End
from lrsplice.discover.locus import Locus, bits
from lrsplice.discover.merci.problem import Row
from lrsplice.discover.merci.rounds import cluster_rows
from lrsplice.discover.options import Solver
from lrsplice.discover.variants import Contrast
from lrsplice.model.transcript import Chain, Interval, exons_of

END_TOLERANCE = 50  # bases by which a read may outrun its isoform's end
MAX_ROWS = 1500  # the commonest patterns of a locus; the rest are counted but propose nothing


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

    @cached_property
    def exons(self) -> tuple[Interval, ...]:
        return exons_of(self.start.position, self.chain, self.end.position)


@dataclass
class Proposal:
    chains: set[Chain]
    rounds: int
    optimal_rounds: int


def propose(locus: Locus, solver: Solver) -> Proposal:
    patterns = [pattern for pattern in locus.patterns if pattern.chain and pattern.present]
    if len(patterns) > MAX_ROWS:
        patterns = sorted(patterns, key=lambda p: (-p.reads, not p.exact, -len(p.chain)))[:MAX_ROWS]
    rows = [
        Row(p.reads, p.present, p.spliced_out | p.tailed * bits(p.present.bit_length(), len(locus.lengths)), p.gaps)
        for p in patterns
    ]
    chains = set()
    clusters = cluster_rows(rows, locus.lengths, solver)
    for cluster in clusters:
        consensus = locus.chain_of(cluster.segments)
        if consensus and locus.introns.issuperset(consensus):
            chains.add(consensus)
        # MErCI forgives truncation, so a cluster may hide shorter isoforms, or join reads of two.
        members = {patterns[row].chain for row in cluster.rows if patterns[row].exact}
        chains.update(
            chain
            for chain in members
            if locus.chain_reads[chain] > 1
            or not any(len(other) > len(chain) and contains(other, chain) for other in members)
        )
    proved = {cluster.round: cluster.optimal for cluster in clusters}
    return Proposal(chains, len(proved), sum(proved.values()))


def contains(chain: Chain, part: Chain) -> bool:
    if part[0] not in chain:
        return False
    at = chain.index(part[0])
    return chain[at : at + len(part)] == part
