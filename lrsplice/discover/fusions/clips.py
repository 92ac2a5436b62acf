"""Joins to a part that is too short to be aligned, such as a partner's first exon of 70 bases.

The aligner clips such reads at a splice site. Their clipped bases are looked up among the exon ends of the catalog.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from lrsplice.discover.fusions.breakpoints import edits
from lrsplice.discover.fusions.joins import Join, ReadKey, Side, molecule_of
from lrsplice.discover.fusions.parameters import CLIP_EDITS, CLIP_PROBE, CLIP_WOBBLE, LEAST_READS, SCORED_READS
from lrsplice.discover.reads import Reads
from lrsplice.io.genome import Genome
from lrsplice.model.sequence import reverse_complement
from lrsplice.model.transcript import Interval, Transcript

SEED = CLIP_PROBE // 2  # a probe with one edit has one of its halves whole
_BASES = np.frombuffer(b"ACTG", np.uint8)  # as Reads packs them, with each base's two bits in two words
_SHIFTS = np.arange(64, dtype=np.uint64)


class Clip(NamedTuple):
    read: ReadKey
    molecule: ReadKey
    start: int  # of the read's alignment
    inner: bytes  # its last aligned bases, and then those that are clipped, both read towards the clip
    outer: bytes

    @property
    def beyond(self) -> bytes:
        """The alignment may have run a few bases past the splice site."""
        return self.inner[-CLIP_WOBBLE:] + self.outer


class ClippedSite(NamedTuple):
    side: Side
    clips: list[Clip]


def clipped_sites(reads: Reads, introns: Collection[Interval]) -> Iterator[ClippedSite]:
    """The splice sites at which several reads are clipped, with bases that no intron from there leads to."""
    for end, direction in (0, -1), (1, 1):
        clipped = np.flatnonzero((reads.end_filled[:, end, end] >= CLIP_PROBE) & (reads.chimeric == 0))
        if len(clipped) < LEAST_READS or not introns:
            continue
        sites = np.unique([intron[1 - end] for intron in introns])
        ends = reads.span[clipped, end]
        nearest = np.minimum(sites.searchsorted(ends - CLIP_WOBBLE), len(sites) - 1)
        nearest[np.abs(sites[nearest] - ends) > CLIP_WOBBLE] = len(sites)
        for number in np.flatnonzero(np.bincount(nearest)[: len(sites)] >= LEAST_READS).tolist():
            side = Side(reads.contig, direction, int(sites[number]))
            usual = [
                reads.bases(stop, stop + CLIP_PROBE)
                if end
                else reverse_complement(reads.bases(start - CLIP_PROBE, start))
                for start, stop in introns
                if side.position == (start if end else stop)
            ]
            odd = (i for i in clipped[nearest == number].tolist() if not _is_ordinary(reads, i, end, usual))
            if len(chosen := list(islice(odd, SCORED_READS))) >= LEAST_READS:
                yield ClippedSite(side, [_clip(reads, i, end) for i in chosen])


def _probe(side: Side, genome: Genome) -> bytes:
    """What a read shows after a join to this side."""
    return reverse_complement(side.last_bases(genome, CLIP_PROBE))


def _is_repetitive(bases: bytes) -> bool:
    return max(map(bases.count, b"ACGTN")) >= 0.6 * len(bases)


def _end_bases(reads: Reads, read: int, end: int) -> tuple[bytes, bytes]:
    """The aligned and the clipped bases at a read's left or right end, both read towards the clip."""
    low, high = (reads.end_window[read, end, :, None] >> _SHIFTS) & np.uint64(1)
    bases = _BASES[low + 2 * high].tobytes()
    left, right = reads.end_filled[read, end].tolist()
    before, after = bases[:left], bases[left : left + right]
    return (before, after) if end else (reverse_complement(after), reverse_complement(before))


def _is_ordinary(reads: Reads, read: int, end: int, probes: Iterable[bytes]) -> bool:
    """Whether the read's clip is its tail, or an exon that the gene's own introns lead to."""
    inner, outer = _end_bases(reads, read, end)
    return _is_repetitive(outer[:CLIP_PROBE]) or any(
        edits(probe, inner[-CLIP_WOBBLE:] + outer, CLIP_EDITS + 2) >= 0 for probe in probes
    )


def _clip(reads: Reads, read: int, end: int) -> Clip:
    key = int(reads.sample[read]), reads.names.of(read)
    return Clip(key, molecule_of(key, reads.labels[read]), int(reads.span[read, 0]), *_end_bases(reads, read, end))


def clip_joins(sites: Sequence[ClippedSite], isoforms: Iterable[Transcript], genome: Genome) -> Iterator[Join]:
    """Where one read matches an exon's end with at most one edit, and no other exon's, the reads like it join there."""
    if not sites:
        return
    seeds = {
        clip.beyond[at : at + SEED] for site in sites for clip in site.clips for at in range(2 * SEED + CLIP_WOBBLE)
    }
    exon_ends = {
        Side(t.contig, direction, position): t
        for t in isoforms
        for intron in t.introns
        for direction, position in zip((1, -1), intron, strict=True)
    }
    by_seed: dict[bytes, list[tuple[Side, bytes]]] = defaultdict(list)
    for side in sorted(exon_ends, key=lambda side: (side.contig, side.position)):
        probe = _probe(side, genome)
        if not _is_repetitive(probe):
            for seed in seeds.intersection((probe[:SEED], probe[SEED : 2 * SEED])):
                by_seed[seed].append((side, probe))
    for side, clips in sites:
        matches = {
            (other, probe)
            for clip in clips
            for at in range(2 * SEED + CLIP_WOBBLE)
            for other, probe in by_seed.get(clip.beyond[at : at + SEED], ())
            if edits(probe, clip.beyond, 1) >= 0
        }
        if len(matches) != 1:
            continue
        ((other, probe),) = matches
        host = exon_ends[other]
        if host.contig == side.contig and host.start <= side.position <= host.end:
            continue
        for clip in clips:
            if edits(probe, clip.beyond, CLIP_EDITS) >= 0:
                bases = clip.inner + clip.outer
                first, second, bases = (
                    (side, other, bases) if side < other else (other, side, reverse_complement(bases))
                )
                yield Join(first, second, clip.read, clip.molecule, (side.contig, clip.start), 60, bases=bases)
