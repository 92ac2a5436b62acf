"""Evidence from outside the long reads. It shifts prior odds, and so cannot overrule many reads."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lrsplice.model.transcript import Interval, Transcript

KNOWN_INTRON_ODDS = 20.0


@dataclass(frozen=True)
class Guide:
    known: Sequence[Transcript] = ()

    def intron_odds(self, aligned: Iterable[Interval]) -> dict[Interval, float]:
        """Factors on the odds of these introns, and of any others worth trying."""
        return {intron: KNOWN_INTRON_ODDS for transcript in self.known for intron in transcript.introns}
