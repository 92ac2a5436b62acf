"""Splices every read again with the trusted junctions, and recovers its clipped terminal exons."""

from dataclasses import dataclass
from itertools import compress
from math import log
from typing import NamedTuple

import numpy as np

from lrsplice.discover.guide import Guide
from lrsplice.discover.junctions import parameters as p
from lrsplice.discover.junctions._polish import Polisher
from lrsplice.discover.junctions._realign import JunctionGroup
from lrsplice.discover.junctions.evidence import Junction
from lrsplice.discover.junctions.finder import JunctionFinder
from lrsplice.discover.reads import JUNCTION_WINDOWS, Reads
from lrsplice.model.transcript import Chain, Interval


class IntronChain(NamedTuple):
    """How a read is spliced."""

    introns: Chain  # the trusted ones
    unresolved: tuple[tuple[int, int, int], ...] = ()  # the other gaps: start, end, and the read's bases within


@dataclass
class Splicing:
    chains: list[IntronChain]
    chain_index: np.ndarray  # per read
    span: np.ndarray  # per read: where it ends
    core: np.ndarray  # the span less any overhang past a splice site, which says nothing of structure
    junctions: dict[Interval, Junction]  # also those that are not trusted
    error: float  # the reads' mean error rate


class _Choice(NamedTuple):
    """What `Polisher.choose` needs to splice a group's reads."""

    group: JunctionGroup
    edits: list[bytes]  # per path and read
    bonuses: list[float]
    own_edits: bytes
    is_deletion: bool


def splice_reads(reads: Reads, guide: Guide) -> Splicing:
    """Judges a bundle's junctions, and gives each read its intron chain."""
    finder = JunctionFinder(reads, guide)
    settled, choices = [], []
    for group in finder.groups:
        if group.paths == [group.introns] and not finder.realigner.may_hold_exon(group):
            settled.append(group)
        else:
            choices.append(_choice(finder, group))
    junctions, accepted, crossing, error = finder.junctions, finder.accepted, finder.mismatched, finder.error
    del finder  # it holds the windows
    reads.free(JUNCTION_WINDOWS)

    span, core = reads.span.copy(), reads.span.copy()
    polisher = Polisher(reads, span, core)
    for group in settled:
        polisher.keep(group)
    for choice in choices:
        polisher.choose(*choice)
    for side in (0, 1):
        introns_ahead = [intron for intron in accepted if not _leads_into_tail(reads, intron, side)]
        polisher.extend(side, sorted(introns_ahead, key=None if side else lambda intron: intron[::-1]))
    chains, index = polisher.chains()
    splicing = Splicing(list(map(IntronChain._make, chains)), index, span, core, junctions, error)
    if mismatched := [(read, i) for i, own in crossing.items() if i in accepted for read in own]:
        _splice_mismatched(splicing, mismatched)
    return splicing


def _choice(finder: JunctionFinder, group: JunctionGroup) -> _Choice:
    introns, paths, edits = group.introns, group.paths, finder.realigner.edits
    # A read that fits two paths about equally goes to the commoner.
    edits_per_nat = 0.6 / -log(min(max(finder.error, 0.004), 0.2))
    bonuses = [edits_per_nat * log(0.5 + min([finder.accepted[i].preferring for i in path])) for path in paths]
    is_deletion = not paths and introns[-1][1] - introns[0][0] < p.LONGEST_DELETION
    own = edits(group, introns) if paths else b""
    return _Choice(group, [edits(group, path) for path in paths], bonuses, own, is_deletion)


def _leads_into_tail(reads: Reads, intron: Interval, side: int) -> bool:
    """Every read's poly(A) tail would match a run of A behind the intron, and so seem to confirm it."""
    at = intron[side] - reads.origin
    return (reads.reference.count(b"A", at, at + 10) if side else reads.reference.count(b"T", at - 10, at)) >= 8


def _splice_mismatched(splicing: Splicing, mismatched: list[tuple[int, Interval]]) -> None:
    """Add an intron to the chain of each read that is aligned across it but does not hold its bases."""
    numbers = {chain: number for number, chain in enumerate(splicing.chains)}
    for read, (a, b) in mismatched:
        chain = splicing.chains[splicing.chain_index[read]]
        inside = splicing.core[read, 0] + p.ANCHOR <= a and b <= splicing.core[read, 1] - p.ANCHOR
        if inside and all(gap[1] < a or b < gap[0] for gap in (*chain.introns, *chain.unresolved)):
            chain = chain._replace(introns=tuple(sorted((*chain.introns, (a, b)))))
            if chain not in numbers:
                numbers[chain] = len(numbers)
                splicing.chains.append(chain)
            splicing.chain_index[read] = numbers[chain]
    used = np.zeros(len(splicing.chains), bool)  # a chain may have lost all its reads
    used[splicing.chain_index] = True
    splicing.chains = list(compress(splicing.chains, used.tolist()))
    splicing.chain_index = (used.cumsum(dtype=np.int32) - 1)[splicing.chain_index]
