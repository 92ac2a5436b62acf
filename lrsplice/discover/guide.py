"""Evidence from outside the long reads. It shifts prior odds, and so cannot overrule many reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import exp

from lrsplice.discover.junctions.evidence import Junction
from lrsplice.model.evidence import JunctionEvidence
from lrsplice.model.transcript import Interval, Transcript

KNOWN_ODDS = 20.0
SHOWN_ODDS, MOST_ODDS = 20.0, 300.0  # at the least share, and growing with it
MISSED_ODDS = 0.03  # the least: short reads may come from specimens that lack a real junction
LEAST_READS, LEAST_SHARE = 2, 0.01  # below these, short reads show splicing noise too
LEAST_DEPTH = 50  # a few reads make no large share
SHARE_DISCOUNT = 0.3  # of its share in the long reads, which a junction is expected to have in the short ones


@dataclass(frozen=True)
class Guide:
    """What an annotation and short reads say of one bundle's span."""

    span: Interval = 0, 0
    known: Sequence[Transcript] = ()
    short: JunctionEvidence | None = None
    # Peaks that the user gave: where a transcript would start or end, and the strand as 1 or -1.
    tss: Sequence[tuple[int, int]] = ()
    polya: Sequence[tuple[int, int]] = ()

    @cached_property
    def introns(self) -> dict[Interval, float]:
        """Those worth trying whether or not the aligner found them, with the factor on their odds."""
        low, high = self.span
        odds = {intron: KNOWN_ODDS for transcript in self.known for intron in transcript.introns}
        if self.short:
            for intron, reads in self.short.introns().items():
                if reads >= LEAST_READS:
                    share = reads / max(self.short.support(intron).depth, LEAST_DEPTH)
                    if share >= LEAST_SHARE:
                        odds[intron] = min(SHOWN_ODDS * share / LEAST_SHARE, MOST_ODDS)
        return {(a, b): factor for (a, b), factor in odds.items() if low <= a <= high or low <= b <= high}

    def intron_odds(self, aligned: Mapping[Interval, Junction]) -> dict[Interval, float]:
        """`introns`, and the aligned ones that short reads should have shown and do not."""
        odds = dict(self.introns)
        if self.short:
            for intron, site in aligned.items():
                if intron not in odds and not (support := self.short.support(intron)).reads + support.multimapped:
                    share = SHARE_DISCOUNT * site.aligned / (site.depth + 1)
                    odds[intron] = max(MISSED_ODDS, exp(-support.expected(share)))
        return odds
