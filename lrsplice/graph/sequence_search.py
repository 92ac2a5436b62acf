"""Finding millions of short sequences, exactly, in the transcripts of a catalog."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from lrsplice.io.genome import Genome
from lrsplice.model.transcript import Interval, Transcript, merge_intervals

SHORTEST, LONGEST = 15, 120
TEXT_BASES, HASHED_AT_ONCE = 1_000_000, 100_000
_BASE = np.uint64(0x9E3779B97F4A7C15)
_INVERSE = np.uint64(pow(int(_BASE), -1, 1 << 64))
_CODE = np.zeros(256, np.uint8)
_CODE[list(b"ACGTUacgtu")] = [1, 2, 3, 4, 4] * 2


class Turn(NamedTuple):
    """How sequences are written, relative to the transcript."""

    backwards: bool
    complemented: bool


SENSE, ANTISENSE = Turn(False, False), Turn(True, True)
TURNS = SENSE, ANTISENSE, Turn(True, False), Turn(False, True)


class _Text(NamedTuple):
    """Stretches of transcript with a gap after each, and for every base its place in the genome and its gene."""

    codes: np.ndarray
    position: np.ndarray
    gene: np.ndarray


class SequenceIndex:
    """Sequences by a 64-bit rolling hash. Those with other letters than ACGTU, or of unusual length, match nothing."""

    def __init__(self, sequences: pd.Series) -> None:
        lengths = sequences.str.len().to_numpy()
        usable = sequences.str.fullmatch(f"[ACGTUacgtu]{{{SHORTEST},{LONGEST}}}").to_numpy()
        self._by_length: dict[int, tuple[pd.Index, pd.DataFrame]] = {}
        for length in np.unique(lengths[usable]).tolist():
            rows, hashes = np.flatnonzero(usable & (lengths == length)), []
            for first in range(0, len(rows), HASHED_AT_ONCE):
                text = "".join(pa.array(sequences.iloc[rows[first : first + HASHED_AT_ONCE]]).to_pylist())
                hashes.append(
                    _CODE[np.frombuffer(text.encode(), np.uint8)].reshape(-1, length) @ _powers(_BASE, length)
                )
            key, distinct = pd.factorize(np.concatenate(hashes))
            self._by_length[length] = pd.Index(distinct), pd.DataFrame({"record": rows}, key).sort_index()

    def find(self, genes: Sequence[Sequence[Transcript]], genome: Genome, turn: Turn) -> pd.DataFrame:
        """A row per block of each distinct hit in each gene: hit (its number), record, gene, start and end."""
        tables, hits = [pd.DataFrame(columns=["hit", "record", "gene", "start", "end"], dtype=int)], 0
        for text in _texts(genes, genome, max(self._by_length, default=1), turn):
            size = len(text.codes)
            sums = np.append(np.uint64(0), np.cumsum(text.codes * _powers(_BASE, size)))
            inverses = _powers(_INVERSE, size)
            for length, (index, records) in self._by_length.items():
                key = index.get_indexer((sums[length:] - sums[:-length]) * inverses[: max(size - length + 1, 0)])
                at = np.flatnonzero(key >= 0)
                found = pd.DataFrame({"at": at}, key[at]).join(records)
                at, record = found["at"].to_numpy(), found["record"].to_numpy()
                places = np.sort(text.position[at[:, None] + np.arange(length)], axis=1)
                fresh = ~pd.DataFrame(np.c_[record, text.gene[at], places[:, 0], places.sum(axis=1)]).duplicated()
                at, record, places = (values[fresh.to_numpy()] for values in (at, record, places))
                first = np.diff(places, prepend=-2) != 1
                hit = np.nonzero(first)[0]
                blocks = {"start": places[first], "end": places[np.roll(first, -1, axis=1)] + 1}
                tables.append(
                    pd.DataFrame({"hit": hits + hit, "record": record[hit], "gene": text.gene[at][hit]} | blocks)
                )
                hits += len(at)
        return pd.concat(tables, ignore_index=True)


def _powers(base: np.uint64, count: int) -> np.ndarray:
    return np.cumprod(np.append(np.uint64(1), np.full(count - 1, base)))


def _texts(genes: Sequence[Sequence[Transcript]], genome: Genome, length: int, turn: Turn) -> Iterator[_Text]:
    parts, size = [], 0
    for number, gene in enumerate(genes):
        exons = merge_intervals(exon for t in gene for exon in t.exons)
        bases = b"".join(genome.fetch(gene[0].contig, *exon) for exon in exons)
        exonic = np.concatenate([np.arange(*exon) for exon in exons])
        blocks = [block for stretch in _stretches(gene, exons, length) for block in (*stretch, (-1, 0))]
        start, end = np.array(blocks).T
        position = np.repeat(end - np.cumsum(end - start), end - start) + np.arange((end - start).sum())
        codes = _CODE[np.frombuffer(bases, np.uint8)][np.searchsorted(exonic, position)] * (position >= 0)
        minus = gene[0].strand == "-"
        if turn.complemented != minus:
            codes = (5 - codes) % 5
        if turn.backwards != minus:
            codes, position = np.roll(codes[::-1], -1), np.roll(position[::-1], -1)
        parts.append((codes, position, np.full(len(codes), number)))
        size += len(codes)
        if size >= TEXT_BASES or number == len(genes) - 1:
            yield _Text(*map(np.concatenate, zip(*parts, strict=True)))
            parts, size = [], 0


def _stretches(gene: Sequence[Transcript], exons: list[Interval], length: int) -> list[tuple[Interval, ...]]:
    """The gene's exons, and the bases around each junction: every window of its isoforms lies in one of them."""
    around = {
        (*_first_bases(t.exons[i - 1 :: -1], length - 1, True)[::-1], *_first_bases(t.exons[i:], length - 1, False))
        for t in gene
        for i in range(1, len(t.exons))
    }
    return [(exon,) for exon in exons] + sorted(around)


def _first_bases(exons: Iterable[Interval], wanted: int, leftwards: bool) -> list[Interval]:
    blocks = []
    for start, end in exons:
        blocks.append((max(start, end - wanted), end) if leftwards else (start, min(end, start + wanted)))
        if (wanted := wanted - (end - start)) <= 0:
            break
    return blocks
