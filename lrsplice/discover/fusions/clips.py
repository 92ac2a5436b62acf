"""Joins to a part that is too short to be aligned, such as a partner's first exon of 70 bases.

The aligner clips such reads at a splice site. Their clipped bases are looked up among the exon ends of the catalog.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from lrsplice.discover.fusions._clipped import ClippedEnds, is_repetitive
from lrsplice.discover.fusions.breakpoints import edits
from lrsplice.discover.fusions.joins import Join, ReadKey, Side, molecule_of
from lrsplice.discover.fusions.parameters import CLIP_EDITS, CLIP_PROBE, CLIP_WOBBLE, LEAST_READS, SCORED_READS
from lrsplice.discover.reads import Reads
from lrsplice.io.genome import Genome
from lrsplice.model.sequence import reverse_complement
from lrsplice.model.transcript import Interval, Transcript

SEED = CLIP_PROBE // 2  # a probe with one edit has one of its halves whole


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
    ends = ClippedEnds(reads)
    for end, direction in (0, -1), (1, 1):
        for site, clipped in sorted(ends.by_site(end, [intron[1 - end] for intron in introns]).items()):
            if len(clipped) < LEAST_READS:
                continue
            usual = [
                reads.bases(stop, stop + CLIP_PROBE)
                if end
                else reverse_complement(reads.bases(start - CLIP_PROBE, start))
                for start, stop in introns
                if site == (start if end else stop)
            ]
            clips = (_clip(reads, read, *ends.bases(read, end)) for read in clipped)
            odd = (clip for clip in clips if all(edits(probe, clip.beyond, CLIP_EDITS + 2) < 0 for probe in usual))
            if len(chosen := list(islice(odd, SCORED_READS))) >= LEAST_READS:
                yield ClippedSite(Side(reads.contig, direction, site), chosen)


def _clip(reads: Reads, read: int, inner: bytes, outer: bytes) -> Clip:
    key = reads.sample.item(read), reads.names.of(read)
    return Clip(key, molecule_of(key, reads.labels[read]), reads.span.item(read, 0), inner, outer)


def _probes(isoforms: Iterable[Transcript], genome: Genome) -> Iterator[tuple[Transcript, int, int, bytes]]:
    """For each end of an exon: a transcript, the direction and position, and what a read shows after a join to it."""
    genes: dict[tuple[str, str], dict[tuple[int, int], Transcript]] = defaultdict(dict)
    for t in isoforms:
        for start, end in t.introns:
            genes[t.contig, t.gene_id] |= {(1, start): t, (-1, end): t}
    for (contig, _), hosts in genes.items():
        stretches = [(at - CLIP_PROBE, at) if direction > 0 else (at, at + CLIP_PROBE) for direction, at in hosts]
        for ((direction, at), host), bases in zip(hosts.items(), genome.fetch_each(contig, stretches), strict=True):
            yield host, direction, at, reverse_complement(bases) if direction > 0 else bases


def clip_joins(sites: Sequence[ClippedSite], isoforms: Iterable[Transcript], genome: Genome) -> Iterator[Join]:
    """Where one read matches an exon's end with at most one edit, and no other exon's, the reads like it join there."""
    if not sites:
        return
    seeds = {
        clip.beyond[at : at + SEED] for site in sites for clip in site.clips for at in range(2 * SEED + CLIP_WOBBLE)
    }
    exon_ends: dict[Side, Transcript] = {}
    by_seed: dict[bytes, list[tuple[Side, bytes]]] = defaultdict(list)
    for host, direction, position, probe in _probes(isoforms, genome):
        for seed in seeds.intersection((probe[:SEED], probe[SEED : 2 * SEED])):
            if not is_repetitive(probe):
                exon_ends[side := Side(host.contig, direction, position)] = host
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
