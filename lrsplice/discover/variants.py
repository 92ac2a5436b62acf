"""Whether a chain's own reads could be artefacts of a stronger isoform."""

from collections.abc import Container
from math import log, prod
from typing import NamedTuple

from lrsplice.discover.odds import Artefact, confusion, log_artefact, log_real, probability
from lrsplice.model.transcript import Chain, Interval, exons_of

# Prior odds that one particular variant of an isoform is itself an isoform.
PRIOR_ODDS = {"retention": 0.03, "site": 0.005, "skipping": 0.05, "other": 0.003}
# How many variants of each kind an intron allows; scales an artefact's rate per intron to one variant.
VARIANTS_PER_INTRON = {"retention": 1, "site": 20, "skipping": 2, "other": 20}
KNOWN_PART_ODDS = 0.1  # for a difference that another isoform already shows
FURTHER_RETENTION = 0.3  # a molecule with one intron left in often has more


class Difference(NamedTuple):
    kind: str
    introns: Chain  # the variant's own
    replaced: Chain  # the parent's
    bases: int  # by which the two spliced sequences differ


class Contrast(NamedTuple):
    """A candidate against the isoform whose artefacts would explain it best."""

    kinds: tuple[str, ...]
    reads: int  # that no stronger isoform explains
    parent_reads: int
    expected: float
    confidence: float


def differences(start: int, chain: Chain, end: int, parent: Chain) -> list[Difference]:
    """How a transcript differs from a parent's chain, within its own span."""
    own, theirs = set(chain), set(parent)
    changed = [intron for intron in chain if intron not in theirs]
    changed += [
        intron
        for intron in parent
        if intron not in own
        and (start < intron[0] and intron[1] < end or any(a < intron[1] and intron[0] < b for a, b in chain))
    ]
    groups: list[list[Interval]] = []
    reach = None
    for intron in sorted(changed):
        if reach is None or intron[0] >= reach:
            groups.append([])
        groups[-1].append(intron)
        reach = intron[1] if reach is None else max(reach, intron[1])
    return [_classify(tuple(i for i in g if i in own), tuple(i for i in g if i not in own)) for g in groups]


def _classify(introns: Chain, replaced: Chain) -> Difference:
    if not introns or not replaced:
        return Difference("other" if introns else "retention", introns, replaced, 1000)
    (start, _), (_, end), (left, _), (_, right) = introns[0], introns[-1], replaced[0], replaced[-1]
    inner = sum(b - a for chain in (introns, replaced) for a, b in exons_of(0, chain, 0)[1:-1])
    bases = abs(start - left) + abs(end - right) + inner
    if len(introns) == len(replaced) == 1 and (start == left or end == right):
        return Difference("site", introns, replaced, bases)
    skipped = len(introns) == 1 and (start, end) == (left, right)
    return Difference("skipping" if skipped else "other", introns, replaced, bases)


def artefact_rate(found: list[Difference], artefacts: dict[str, Artefact], retention: float, error: float) -> float:
    """The share of a parent's reads that would show all these differences."""
    retained = sum(difference.kind == "retention" for difference in found)
    rate = retention * FURTHER_RETENTION ** (retained - 1) if retained else 1.0
    return rate * prod(
        artefacts[d.kind].rate + confusion(error, min(1 + 0.55 * d.bases, 12)) for d in found if d.kind != "retention"
    )


def contrast(
    found: list[Difference], reads: int, parent_reads: int, rate: float, hotspot: float, known: Container, boost: float
) -> Contrast:
    """`known` holds the introns, and the retained introns as (end, start), of the isoforms accepted so far."""

    def prior(difference: Difference) -> float:
        parts = difference.introns or [intron[::-1] for intron in difference.replaced]
        return KNOWN_PART_ODDS if all(part in known for part in parts) else PRIOR_ODDS[difference.kind]

    # Differences of real isoforms come together, so each after the rarest costs little.
    log_prior = log(boost * min(map(prior, found))) + (len(found) - 1) * log(0.15)
    total = reads + parent_reads
    odds = log_prior + log_real(reads, total) - log_artefact(reads, total, rate, hotspot)
    return Contrast(tuple(d.kind for d in found), reads, parent_reads, rate * total, probability(odds))
