"""Groups isoforms into genes."""

from collections.abc import Sequence
from typing import NamedTuple

from lrsplice.model.transcript import Interval, merge_intervals, shared_bases

OVERLAP_SHARE = 0.3  # of the shorter one, for isoforms that share no splice site
MIN_HOST_SITES = 2


class Grouping(NamedTuple):
    gene: list[int]  # per isoform: the index of its gene's strongest isoform
    read_through: list[bool]


def group_genes(isoforms: Sequence[tuple[Interval, ...]], reads: Sequence[float]) -> Grouping:
    """Isoforms of one strand, as exons. One that links stronger, disjoint genes joins one and is flagged."""
    gene, read_through = [-1] * len(isoforms), [False] * len(isoforms)
    sites: dict[int, set[int]] = {}
    covered: dict[int, list[Interval]] = {}
    for i in sorted(range(len(isoforms)), key=lambda i: (-reads[i], isoforms[i])):
        exons = isoforms[i]
        own = {site for exon in exons for site in exon} - {exons[0][0], exons[-1][1]}
        shared = {
            g: shared_bases(exons, covered[g])
            for g in covered
            if covered[g][0][0] < exons[-1][1] and exons[0][0] < covered[g][-1][1]
        }
        hosts = [
            g
            for g, bases in shared.items()
            if own & sites[g] or bases >= OVERLAP_SHARE * min(_length(exons), _length(covered[g]))
        ]
        gene[i] = max(hosts, key=shared.__getitem__, default=i)
        spans = [(covered[g][0][0], covered[g][-1][1]) for g in hosts if len(own & sites[g]) >= MIN_HOST_SITES]
        if len(merge_intervals(spans)) > 1:
            read_through[i] = True
            continue
        sites.setdefault(gene[i], set()).update(own)
        covered[gene[i]] = merge_intervals([*covered.get(gene[i], ()), *exons])
        for other in hosts:
            if other != gene[i] and own & sites[other]:
                sites[gene[i]] |= sites.pop(other)
                covered[gene[i]] = merge_intervals(covered[gene[i]] + covered.pop(other))
                gene = [gene[i] if g == other else g for g in gene]
    return Grouping(gene, read_through)


def _length(exons: Sequence[Interval]) -> int:
    return sum(end - start for start, end in exons)
