"""Stand-ins for the isoforms that a catalog lacks, so that their reads are not credited to those that it has.

A stand-in is a walk through de novo junctions that follows the catalog wherever it can. Short reads cannot show
that such a molecule exists, so it is never reported: only the share of the gene that it takes from the others.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from lrsplice.graph.exons import NEAR
from lrsplice.model.transcript import Interval, Transcript, exons_of, shared_bases

LEAST_USE = 0.03  # of the reads of the gene's strongest junction
ALIKE = 3.0  # junctions whose reads agree within this factor are taken to be of one isoform
MOST_PER_GENE = 6
UNKNOWN_EXON = 200  # the length given to a terminal exon that no isoform shows

Exons = tuple[Interval, ...]


def stand_ins(isoforms: Sequence[Transcript], reads: Mapping[Interval, float]) -> list[Transcript]:
    """`reads` holds the gene's junctions, summed over samples. Each well-used de novo one is in some stand-in."""
    least = LEAST_USE * max(reads.values(), default=0)
    held = {intron for t in isoforms for intron in t.introns}
    left = {junction: n for junction, n in reads.items() if n > least and junction not in held}
    ranked = sorted(isoforms, key=lambda t: -min((reads.get(intron, 0) for intron in t.introns), default=0))
    hosts = [t.exons for t in ranked]
    found: list[Transcript] = []
    while left and len(found) < MOST_PER_GENE:
        seed = max(left, key=left.__getitem__)
        alike = sorted((j for j in left if ALIKE * left[j] >= left[seed]), key=lambda j: -left[j])
        after, end = _walk(seed[1], alike, hosts)
        before, start = _walk(-seed[0], [(-b, -a) for a, b in alike], [_mirrored(exons) for exons in hosts])
        chain = (*_mirrored(before), seed, *after)
        left = {junction: n for junction, n in left.items() if junction not in chain}
        exons = exons_of(max(0, -start), chain, end)
        if any(shared_bases(exons, host) for host in hosts):  # or else it is another gene, within an intron of this
            found.append(replace(isoforms[0], id="", exons=exons, cds=None))
    return found


def _walk(position: int, novel: list[Interval], hosts: list[Exons]) -> tuple[Exons, int]:
    """The introns to the right of an exon that begins here, and the end of the last exon."""
    chain: list[Interval] = []
    while True:
        host, i = _host(position, hosts)
        if host:
            hosts = [host, *(other for other in hosts if other is not host)]
        end = host[i][1] if host else position + UNKNOWN_EXON
        known = (end, host[i + 1][0]) if host and i + 1 < len(host) else None
        reach = min(end + NEAR, known[1] - 1) if known else end + NEAR
        junction = next((j for j in novel if position < j[0] <= reach), known)
        if junction is None:
            return tuple(chain), end
        chain.append(junction)
        position = junction[1]


def _host(position: int, hosts: list[Exons]) -> tuple[Exons, int]:
    """The first isoform with an exon that begins here, else with one that holds the place, else with one just after."""
    places = [
        (0 if start == position else 1 if start < position else 2, rank, i)
        for rank, exons in enumerate(hosts)
        for i, (start, end) in enumerate(exons)
        if start - NEAR <= position < end
    ]
    if not places:
        return (), 0
    _, rank, i = min(places)
    return hosts[rank], i


def _mirrored(intervals: Exons) -> Exons:
    return tuple((-end, -start) for start, end in reversed(intervals))
