"""Finds the junctions that an aligner never reports: those with a rare motif, and those of micro-exons.

Aligners pull such junctions to the nearest GT-AG and absorb the difference as an indel, the same in every read.
But nanopore errors also recur in most reads at one place, so many reads count for little more than one.
"""

from math import log
from typing import NamedTuple

from lrsplice.discover.junctions import parameters as p
from lrsplice.discover.junctions._paths import JunctionIndex
from lrsplice.discover.junctions._realign import JunctionGroup, Realigner
from lrsplice.discover.junctions._search import Search
from lrsplice.discover.junctions.evidence import AT_AC, NEAR_GT_AG, OTHER_MOTIF, Junction
from lrsplice.discover.odds import confusion
from lrsplice.discover.reads import Reads
from lrsplice.model.transcript import Chain, Interval, total_length

WINDOW = 64  # read bases around a junction that are realigned


class Repair(NamedTuple):
    path: Chain
    reads: int  # that suggest it


class Repairer:
    def __init__(self, reads: Reads, realigner: Realigner, trusted: JunctionIndex, error: float) -> None:
        self.error = error
        self.realigner, self.trusted, self.search = realigner, trusted, Search(reads)

    def repair(self, junction: Junction, groups: list[JunctionGroup]) -> Repair | None:
        """A splicing that is likelier than the junction for all its reads, or for those that share an indel."""
        rows, share = self.search.rows(junction.intron, groups), 1.0
        if not fits_its_reads(junction):
            inserted = self.search.median_indel(rows)
        elif shared := self.search.shared_indel(rows):
            inserted, rows, share = shared
        else:
            return None
        witnesses, error_sum = self.search.witnesses(rows)
        (own,) = self.realigner.total_edits(witnesses, [(junction.intron,)], WINDOW * len(witnesses))
        usual = WINDOW * error_sum
        if share == 1:
            junction.misfit = max(0.0, (own - p.MISFIT_FACTOR * usual) / len(witnesses) - p.MISFIT_EDITS)
        # An alternative must gain something, and fit about as well as reads usually do. A misalignment raises its
        # reads' error rates, so the bundle's rate stands in if it is lower.
        usual = min(usual, WINDOW * self.error * len(witnesses))
        ceiling = own - p.LEAST_GAIN
        ceiling = min(ceiling, 1.5 * usual + 2 * usual**0.5 + 0.5 * len(witnesses))
        if ceiling < usual / 2:  # no splicing would halve their usual errors
            return None

        priors = self._other_sites(junction, inserted) | self._micro_exons(junction, inserted)
        weight = independent_reads(len(rows))
        edit_cost = log(confusion(junction.error, 0) / confusion(junction.error, 1))
        own_odds = p.MOTIF_ODDS[junction.motif_class] / p.MOTIF_ODDS[0]
        best, best_score = None, float("-inf")
        for path, edits in zip(priors, self.realigner.total_edits(witnesses, list(priors), int(ceiling)), strict=True):
            if edits <= ceiling:
                # Shared errors lose bases and seldom add them, so the inserted bases that a path explains count more.
                left_over = inserted - total_length([junction.intron]) + total_length(path)
                explained = max(0, inserted) - max(0, left_over)
                lead = (own - edits) / len(witnesses) + p.INSERTION_WEIGHT * explained * (1 - 1 / len(rows))
                prior = 1.0 if self._has_used_sites(path, junction.intron) else priors[path]
                odds = prior / own_odds * (share / confusion(junction.error, lead)) ** weight
                # The chance of misreading levels off at large leads, so the odds cannot rank two good paths.
                score = log(prior) + weight * edit_cost * lead
                if odds > p.REPAIR_ODDS and score > best_score:
                    best, best_score = Repair(path, len(rows)), score
        return best

    def _has_used_sites(self, path: Chain, aligned: Interval) -> bool:
        """Whether trusted junctions already use each of the splice sites that the path brings in."""
        sites = [(side, intron[side]) for intron in path for side in (0, 1) if intron[side] != aligned[side]]
        return all(self.trusted.within(side, site, site) for side, site in sites)

    def _other_sites(self, junction: Junction, inserted: int) -> dict[Chain, float]:
        """Nearby introns that give the reads' RNA about `inserted` more bases, with their prior odds."""
        # A canonical junction is never given up for one that has no likeness to a splice motif.
        rarest = OTHER_MOTIF if junction.motif_class > AT_AC else NEAR_GT_AG
        return self.search.nearby_sites(junction.intron, inserted, junction.strand, rarest)

    def _micro_exons(self, junction: Junction, inserted: int) -> dict[Chain, float]:
        """The same for a micro-exon in this intron or one near it, since the aligner may have stretched an exon."""
        start, end = junction.intron
        trusted = [i for i in self.trusted.within(0, start - p.SHIFT, start + p.SHIFT) if abs(i[1] - end) <= p.SHIFT]
        hosts = [*trusted, junction.intron]
        priors: dict[Chain, float] = {}
        if junction.misfit and junction.aligned > 1:
            hosts += self.search.wider_introns(junction.intron, junction.strand)
        for host in dict.fromkeys(hosts):
            length = inserted + total_length([host]) - total_length([junction.intron])
            # Reads lose more bases than they gain.
            shortest, longest = max(length - 2, p.MICRO_EXON[0]), min(length + 4, p.MICRO_EXON[1])
            if paths := self.search.micro_exons(host, shortest, longest):
                # The prior for one length is shared among the places where such an exon could lie.
                odds = p.MICRO_EXON_ODDS * min(1, (longest - shortest + 1) / (len(paths) + 1))
                priors |= dict.fromkeys(paths, odds)
        return priors


def independent_reads(reads: int) -> float:
    """How many independent reads these are worth, given that errors recur at one place."""
    return p.INDEPENDENT_READS - (p.INDEPENDENT_READS - 1) / reads if reads else 0.0


def fits_its_reads(junction: Junction) -> bool:
    """Whether the errors near the junction are no more than its reads usually have."""
    expected_clean = junction.aligned * (1 - junction.error) ** (2 * p.FLANK)
    return junction.fit > 0 and junction.clean + 1 >= p.SELDOM_CLEAN * expected_clean
