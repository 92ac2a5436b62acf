"""An annotation, checked against the genome that it is to be used with."""

import logging
from dataclasses import replace
from pathlib import Path

from lrsplice.io.annotation import read_transcripts
from lrsplice.io.contigs import match_contigs
from lrsplice.io.genome import Genome
from lrsplice.model.sequence import MOTIF_STRAND
from lrsplice.model.transcript import Transcript
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples

log = logging.getLogger(__name__)

SAMPLED_TRANSCRIPTS, FEWEST_INTRONS, CANONICAL_SHARE = 500, 10, 0.5


def read_on_genome(path: Path, genome: Genome) -> list[Transcript]:
    """The annotation's transcripts under the genome's contig names. One of another build is refused."""
    return split_by_genome(path, genome)[0]


def split_by_genome(path: Path, genome: Genome) -> tuple[list[Transcript], list[Transcript]]:
    """As `read_on_genome`, and then the transcripts on contigs that the genome lacks."""
    return placed_on_genome(read_transcripts(path), path, genome)


def placed_on_genome(
    transcripts: list[Transcript], path: Path, genome: Genome
) -> tuple[list[Transcript], list[Transcript]]:
    """As `split_by_genome`, for transcripts that have been read from `path`."""
    lengths = genome.lengths
    names = match_contigs(dict.fromkeys(t.contig for t in transcripts).keys(), lengths.keys(), path, genome)
    if lost := [t for t in transcripts if t.contig not in names]:
        log.warning(
            "%s: left out %d transcript(s) on contigs that %s lacks (%s).",
            *(path, len(lost), genome, examples(dict.fromkeys(t.contig for t in lost))),
        )
    placed = [
        t if names[t.contig] == t.contig else replace(t, contig=names[t.contig])
        for t in transcripts
        if t.contig in names
    ]
    remedy = "Use the annotation of this genome build."
    if outside := [t.id for t in placed if t.end > lengths[t.contig]]:
        raise InputError(
            f"{path}: transcripts run past the end of their contig in {genome}: {examples(outside)}. {remedy}"
        )
    sampled = {j for t in placed[:: 1 + len(placed) // SAMPLED_TRANSCRIPTS] for j in t.junctions}
    motifs = [genome.fetch(j.contig, j.start, j.start + 2) + genome.fetch(j.contig, j.end - 2, j.end) for j in sampled]
    motifs = [motif for motif in motifs if b"N" not in motif]
    canonical = sum(motif in MOTIF_STRAND for motif in motifs)
    if len(motifs) >= FEWEST_INTRONS and canonical < CANONICAL_SHARE * len(motifs):
        raise InputError(
            f"{path}: only {canonical} of {len(motifs)} introns tried have a splice motif in {genome}. {remedy}"
        )
    return placed, lost
