"""Finds the stronger isoforms whose artefacts would explain a candidate best."""

from math import log
from typing import NamedTuple

from lrsplice.discover.candidates import END_TOLERANCE, Candidate
from lrsplice.discover.locus import Locus
from lrsplice.discover.odds import Artefact, log_ratio, probability
from lrsplice.discover.recombination import RECOMBINANT_ODDS, exposure, shared_lead
from lrsplice.discover.variants import Contrast, Difference, VariantTest, differences


class Parent(NamedTuple):
    isoform: Candidate
    differences: list[Difference]
    reads: int  # that could have shown the differences


def likeliest_parent(
    candidate: Candidate, own: int, isoforms: list[Candidate], locus: Locus, test: VariantTest
) -> Parent | None:
    """The isoform that would give most reads like the candidate's `own`."""
    fitting, parents = set(candidate.patterns), []
    for isoform in isoforms:
        # No artefact of an isoform has an intron outside it.
        if candidate.chain[0][1] < isoform.start.position or candidate.chain[-1][0] > isoform.end.position:
            continue
        if not (found := differences(candidate.exons, isoform.exons)):
            continue
        low = min([start for start, _ in found[0].introns + found[0].replaced])
        high = max([end for _, end in found[-1].introns + found[-1].replaced])
        region = locus.segments(low, (), high)
        witnesses = [
            pattern.reads
            for i in isoform.patterns
            if (pattern := locus.patterns[i]).chain == isoform.chain
            or (i not in fitting and (pattern.spliced_out | pattern.present) & region)
        ]
        parents.append(Parent(isoform, found, sum(witnesses)))
    return max(parents, key=lambda parent: test.rate(parent.differences) * (parent.reads + own), default=None)


def recombination(
    candidate: Candidate, isoforms: list[Candidate], artefact: Artefact
) -> tuple[Candidate, Contrast] | None:
    """If the candidate begins like one isoform and ends like another: the first, and the test of a switch."""
    chain, reads = candidate.chain, candidate.full_reads
    heads = [other for other in isoforms if abs(other.start.position - candidate.start.position) <= END_TOLERANCE]
    tails = [other for other in isoforms if abs(other.end.position - candidate.end.position) <= END_TOLERANCE]
    if not (reads and heads and tails):
        return None
    leads = [(shared_lead(chain, head.chain), head.full_reads) for head in heads]
    trails = [(shared_lead(chain[::-1], tail.chain[::-1]), tail.full_reads) for tail in tails]
    exposures = [
        exposure(sum([n for k, n in leads if k >= lead]), sum([n for k, n in trails if k >= len(chain) - lead]))
        for lead, _ in leads
    ]
    if not (exposed := max(exposures)):
        return None
    confidence = probability(log(RECOMBINANT_ODDS) + log_ratio(reads, reads + exposed, *artefact))
    contrast = Contrast(("recombination",), reads, exposed, artefact.rate * (reads + exposed), confidence)
    return heads[exposures.index(exposed)], contrast
