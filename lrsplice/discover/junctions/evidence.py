"""What the alignments say of each intron before any read is realigned."""

from dataclasses import dataclass

import numpy as np

from lrsplice.discover.reads import Reads
from lrsplice.model.sequence import MOTIF_STRAND
from lrsplice.model.transcript import Interval

UNCUT_ODDS = 0.3  # for an intron that one read shows, with errors
FLANKS = 20  # bases around a junction in which errors are counted
INDEPENDENT_READS = 5  # reads share their sequence context, so beyond this many they count for less
LONE_ANCHOR, ANCHOR = 18, 10  # matching bases that one read, or the best of several, needs on its shorter side
MIN_ODD_MOTIF_READS = 3
SWITCH_REPEAT, SWITCH_SHARE = 5, 0.25


@dataclass(slots=True)
class Junction:
    """An intron and the evidence on it."""

    intron: Interval
    motif: bytes
    aligned: int = 0  # reads that the aligner put here
    clean: int = 0  # those with no error near the junction
    depth: int = 0  # reads that splice at either of its ends, or near them
    fit: float = 0.0  # log odds that its reads' errors are those of a junction in its right place
    rejection: str = ""
    cut_odds: float = 1.0
    outside_odds: float = 1.0  # what an annotation or short reads add
    repaired: bool = False  # found by realignment
    preferring: int = 0  # reads that fit it better than any alternative
    opposing: int = 0
    misread: float = 0.0  # the share of a close neighbour's reads that would pass for its own
    slipped: float = 0.0  # the part of that which realignment cannot expose
    confidence: float = 0.0
    flag: str = ""  # why the isoforms that hold it deserve a second look


def tally_sites(reads: Reads) -> dict[Interval, Junction]:
    """Every intron in the alignments. Those that cannot be trusted as they stand have a `rejection`."""
    if not len(reads.intron):
        return {}
    keys, inverse = np.unique(reads.intron.view(np.int64).ravel(), return_inverse=True)
    introns, counts = keys.view(np.int32).reshape(-1, 2), np.bincount(inverse)
    starts, ends = reads.intron.T
    anchors = np.minimum(starts - reads.span[reads.owner, 0], reads.span[reads.owner, 1] - ends)
    anchor = np.zeros(len(keys), np.int32)
    np.maximum.at(anchor, inverse, anchors - 2 * reads.flank_errors.astype(np.int32))
    clean = np.bincount(inverse[reads.flank_errors == 0], minlength=len(keys))
    fit = np.bincount(inverse, _fit_odds(reads)) * np.minimum(1, np.sqrt(INDEPENDENT_READS / counts))
    depth = np.maximum(_within(np.sort(starts), introns[:, 0], 100), _within(np.sort(ends), introns[:, 1], 100))
    sites = {}
    columns = introns, counts, clean, depth, fit, anchor
    for (start, end), *evidence, best_anchor in zip(*[column.tolist() for column in columns], strict=True):
        site = sites[start, end] = Junction((start, end), reads.motif((start, end)), *evidence)
        if site.aligned == 1 and not site.clean:
            site.cut_odds = UNCUT_ODDS
        if best_anchor < (ANCHOR if site.aligned > 1 else LONE_ANCHOR):
            site.rejection = "short_anchor"
        elif site.motif not in MOTIF_STRAND:
            site.rejection = _odd_motif_flaw(reads, site)
    return sites


def _within(ordered: np.ndarray, positions: np.ndarray, reach: int) -> np.ndarray:
    return ordered.searchsorted(positions + reach, "right") - ordered.searchsorted(positions - reach)


def _odd_motif_flaw(reads: Reads, site: Junction) -> str:
    if site.clean < MIN_ODD_MOTIF_READS:
        return "unusual_motif"
    if _repeat_length(reads, site.intron) >= SWITCH_REPEAT:
        crossing = np.count_nonzero((reads.span[:, 0] < site.intron[0]) & (reads.span[:, 1] > site.intron[1]))
        if site.aligned < SWITCH_SHARE * crossing:
            return "template_switching"
    return ""


def _repeat_length(reads: Reads, intron: Interval, most: int = 12) -> int:
    """Bases that are the same at both ends of the intron, which lets a reverse transcriptase jump it."""
    left, right = (reads.bases(position - most, position + most) for position in intron)
    same = [a == b for a, b in zip(left, right, strict=False)]
    return [*same[most - 1 :: -1], False].index(False) + [*same[most:], False].index(False)


def _fit_odds(reads: Reads) -> np.ndarray:
    """Per junction of a read: log odds of its flank errors if it is in its right place, against if it is not.

    Both counts are geometric; a misplaced junction adds five errors on average, and rarely shows under two.
    """
    errors, usual = reads.flank_errors.astype(np.float32), FLANKS * reads.error[reads.owner] + np.float32(0.1)
    right = errors * np.log(usual / (1 + usual)) - np.log(1 + usual)
    wrong = (errors - 2) * np.log((usual + 3) / (usual + 4)) - np.log(usual + 4)
    return np.maximum(right - np.where(errors < 2, np.log(0.01 + 0.04 * errors), wrong), -4)
