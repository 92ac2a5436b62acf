"""Stand-ins for the isoforms that a catalog lacks, so that their reads are not credited to those that it has.

A stand-in is a walk from a junction that no isoform explains, which follows the catalog wherever reads allow, or an
isoform with one intron retained. Short reads cannot show that such a molecule exists, so only a major one is
reported (see assembled.py). The others show only in the share that they take.
"""

from collections import Counter
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import replace

import numpy as np

from lrsplice.graph.exons import NEAR
from lrsplice.model.graph import SpliceGraph
from lrsplice.model.transcript import Interval, Transcript, exons_of, shared_bases

LEAST_USE = 0.03  # of the reads of the gene's strongest junction
ALIKE = 3.0  # junctions whose reads agree within this factor are taken to be of one isoform
AT_AN_END = 6.0  # or this factor where nothing else goes on, since few reads cross a junction near an end
LONG_EXON = 2000  # the farthest that a walk looks for a new junction where no isoform goes on
UNEXPLAINED = 10.0  # a catalog's junction with this many times the reads that its isoforms allow has a further one
MOST_PER_GENE = 6
LEAST_RETAINED, OVER_UNSPLICED = 0.1, 3.0  # unspliced RNA retains all introns a little, and is no isoform
UNKNOWN_EXON = 200  # the length given to a terminal exon that no isoform shows

Exons = tuple[Interval, ...]


def stand_ins(
    isoforms: Sequence[Transcript],
    reads: Mapping[Interval, int],
    unseen: float = 0,
    outside: Callable[[], Mapping[Interval, int]] = dict,
    private: Container[Interval] = (),
) -> list[Transcript]:
    """`reads` holds the gene's junctions, summed over samples. Each may have up to `unseen` reads more.

    `outside` gives the junctions around the gene that belong to none, along which a walk may go on. `private`
    junctions are heavily used in some sample, which the sums hide.
    """
    support = {t.exons: _support(t, reads) for t in isoforms}
    explained = Counter[Interval]()
    for t in isoforms:
        # The weakest junction bounds an isoform's abundance, unless it lies at an end, where few reads reach.
        weakest = min((reads.get(intron, 0) for intron in t.introns[1:-1] or t.introns), default=0)
        explained.update(dict.fromkeys(t.introns, weakest))
    least = LEAST_USE * max(reads.values(), default=0)
    left = {j: n for j, n in reads.items() if n > max(least, UNEXPLAINED * (explained[j] + unseen) * (j in explained))}
    left |= {j: n for j, n in reads.items() if j in private and j not in explained}
    hosts, chains = sorted(support, key=lambda exons: -support[exons]), [set(t.introns) for t in isoforms]
    found: list[Transcript] = []
    unknown = {j: n for j, n in reads.items() if j not in explained} | dict(outside()) if left else {}
    while left and len(found) < MOST_PER_GENE:
        seed = max(left, key=left.__getitem__)
        strong = sorted((j for j, n in reads.items() if ALIKE * n >= reads[seed]), key=lambda j: -reads[j])
        novel = [j for j in strong if j in left and j not in explained]
        after, end = _walk(seed[1], reads[seed], novel, strong, unknown, hosts)
        before, start = _walk(
            -seed[0],
            reads[seed],
            _mirrored(novel)[::-1],
            _mirrored(strong)[::-1],
            {(-b, -a): n for (a, b), n in unknown.items()},
            [*map(_mirrored, hosts)],
        )
        chain = (*_mirrored(before), seed, *after)
        left = {junction: n for junction, n in left.items() if junction not in chain}
        exons = exons_of(max(0, -start), chain, end)
        # One that touches no exon is another gene, within an intron of this one.
        if not any(known.issuperset(chain) for known in chains) and any(shared_bases(exons, host) for host in hosts):
            found.append(replace(isoforms[0], id="", exons=exons, cds=None))
            chains.append(set(chain))
    return found


def retention_rates(graph: SpliceGraph, reads: np.ndarray) -> dict[int, float]:
    """By edge number, the share of the reads across each intron that are not spliced. `reads` is per edge."""
    start, end = np.array([edge[:2] for edge in graph.edges]).T
    kinds = np.array([edge.kind for edge in graph.edges])
    introns = np.flatnonzero(kinds == "intron")
    spliced = ((start <= start[introns, None]) & (end >= end[introns, None]) & (kinds == "junction")) @ reads
    return {i: reads[i] / (reads[i] + n) for i, n in zip(introns.tolist(), spliced.tolist(), strict=True) if n}


def retaining_stand_ins(
    graph: SpliceGraph, reads: np.ndarray, rates: Mapping[int, float], accepted: np.ndarray, usual_rate: float
) -> list[Transcript]:
    """For the accepted introns that no isoform holds, if they stand out from the gene's and the study's others."""
    junctions = {edge[:2]: n for edge, n in zip(graph.edges, reads.tolist(), strict=True) if edge.kind == "junction"}
    gaps, found = [edge for edge in graph.edges if edge.kind == "intron"], []
    for i in sorted((i for i in rates if accepted[i] and not graph.edge_isoforms[i]), key=lambda i: -rates[i]):
        others = [rate for other, rate in rates.items() if other != i]
        if rates[i] < max(LEAST_RETAINED, OVER_UNSPLICED * max(usual_rate, float(np.median(others or 0)))):
            break
        around = {(a, b) for a, b in junctions if [g for g in gaps if a <= g.start and g.end <= b] == [graph.edges[i]]}
        if hosts := [t for t in graph.isoforms if not around.isdisjoint(t.introns)]:
            host = max(hosts, key=lambda t: _support(t, junctions))
            chain = tuple(intron for intron in host.introns if intron not in around)
            found.append(replace(host, id="", exons=exons_of(host.start, chain, host.end), cds=None))
    return found[:MOST_PER_GENE]


def _support(isoform: Transcript, reads: Mapping[Interval, float]) -> float:
    return min((reads.get(intron, 0) for intron in isoform.introns), default=0)


def _walk(
    position: int,
    depth: int,
    novel: Sequence[Interval],
    strong: Sequence[Interval],
    unknown: Mapping[Interval, int],
    hosts: list[Exons],
) -> tuple[Exons, int]:
    """The introns to the right of an exon that begins here, and the end of the last exon.

    It prefers the `novel` junctions, and then the `strong` ones. Where no isoform goes on, it takes the nearest of the
    `unknown` ones whose reads are like `depth`, those of the last new junction.
    """
    chain: list[Interval] = []
    while True:
        host, i = _host(position, strong, hosts)
        end = host[i][1] if host else position + UNKNOWN_EXON
        known = (end, host[i + 1][0]) if host and i + 1 < len(host) else None
        reach = min(end + NEAR, known[1] - 1) if known else end + NEAR
        if known and known not in strong:
            known = next((j for j in strong if j[0] == end), known)
        junction = next((j for j in novel if position < j[0] <= reach), known)
        if junction is None:
            near = (j for j in unknown if position < j[0] <= max(reach, position + LONG_EXON))
            junction = min((j for j in near if depth / AT_AN_END <= unknown[j] <= depth * AT_AN_END), default=None)
        if junction is None:
            return tuple(chain), end
        chain.append(junction)
        position, depth = junction[1], unknown.get(junction, depth)


def _host(position: int, strong: Sequence[Interval], hosts: list[Exons]) -> tuple[Exons, int]:
    """The first isoform with an exon that begins here, else with one that holds the place, else with one just after.

    Among these, one that goes on by a strong junction comes first: many isoforms of a catalog are fragments.
    """
    onward = {start for start, _ in strong}
    places = [
        (0 if start == position else 1 if start < position else 2, end not in onward or i + 1 == len(exons), rank, i)
        for rank, exons in enumerate(hosts)
        for i, (start, end) in enumerate(exons)
        if start - NEAR <= position < end
    ]
    if not places:
        return (), 0
    *_, rank, i = min(places)
    return hosts[rank], i


def _mirrored(intervals: Sequence[Interval]) -> Exons:
    return tuple((-end, -start) for start, end in reversed(intervals))
