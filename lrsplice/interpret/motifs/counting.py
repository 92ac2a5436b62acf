"""Hexamers, motifs and peaks around regulated exons, against the same places around unchanged ones."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from lrsplice.interpret.motifs.flanks import UNKNOWN, Finder, Stretch
from lrsplice.io.annotation.bed import bed_interval, bed_rows
from lrsplice.model.intervals import IntervalIndex
from lrsplice.model.transcript import Interval, merge_intervals
from lrsplice.stats.contingency import Tables, stratified_test

HEXAMERS = ["".join(letters) for letters in product("ACGU", repeat=6)]
SHORTEST, LENGTH_STEP, GC_CLASSES, PER_GC_CLASS = 30, 1.3, 10, 10
WINDOW, SMOOTHING, FEWEST_MAPPED = 20, 5, 5


def hexamer_presence(stretches: Sequence[Stretch]) -> np.ndarray:
    """Stretches × HEXAMERS."""
    present = np.zeros((len(stretches), len(HEXAMERS)), bool)
    for row, stretch in zip(present, stretches, strict=True):
        if len(stretch.bases) >= 6:
            windows = np.lib.stride_tricks.sliding_window_view(stretch.bases, 6)
            row[windows[windows.max(axis=1) < UNKNOWN] @ 4 ** np.arange(5, -1, -1)] = True
    return present


def independent(stretches: Sequence[Stretch], rows: np.ndarray) -> np.ndarray:
    """Those of `rows` that are long enough, and overlap no earlier one: neighbouring exons share an intron."""
    places = [(own.contig + own.strand, own.start, own.start + len(own.bases)) for own in stretches]
    index = IntervalIndex[int]((*places[row], row) for row in rows.tolist())
    kept: dict[int, None] = {}  # a set that keeps its order
    for row in rows.tolist():
        if (stretches[row].bases != UNKNOWN).sum() >= SHORTEST and kept.keys().isdisjoint(
            index.overlapping(*places[row])
        ):
            kept[row] = None
    return np.array(list(kept), int)


def strata(stretches: Sequence[Stretch]) -> np.ndarray:
    """Classes of like length and GC content. Either alone would make many hexamers look enriched."""
    counts = np.array([np.bincount(stretch.bases, minlength=5)[:4] for stretch in stretches]).reshape(-1, 4)
    length = counts.sum(axis=1)
    gc, size = counts[:, 1:3].sum(axis=1) / length, np.log(length.max(initial=1) / length) / np.log(LENGTH_STEP)
    classes = np.ceil(size).astype(int) * GC_CLASSES
    for own in (np.flatnonzero(classes == value) for value in np.unique(classes)):
        parts = min(GC_CLASSES, max(1, len(own) // PER_GC_CLASS))
        classes[own[np.argsort(gc[own], kind="stable")]] += np.arange(len(own)) * parts // len(own)
    return classes


def enrichment(present: np.ndarray, regulated: np.ndarray, classes: np.ndarray) -> dict[str, np.ndarray]:
    """For each column of sequences × features: the shares of sequences that hold it, z and a two-sided p."""
    members = [classes == value for value in np.unique(classes)]
    both, holding = (
        np.column_stack([present[own & rows].sum(axis=0) for own in members]) for rows in (regulated, True)
    )
    sizes = np.array([[(own & regulated).sum(), own.sum()] for own in members]).T
    z, p = stratified_test(Tables(both, holding, sizes[:1], sizes[1:]), 2.5)
    shares = {"share": present[regulated].mean(axis=0), "background_share": present[~regulated].mean(axis=0)}
    return {"exons": regulated.sum(), "background_exons": (~regulated).sum()} | shares | {"z": z, "p_value": p}


def rna_map(stretches: Sequence[Stretch], find: Finder, window: int) -> tuple[np.ndarray, np.ndarray]:
    """By position: the share of exons with a hit within the window, smoothed; and the exons that reach there."""
    known = np.array([stretch.bases != UNKNOWN for stretch in stretches])
    hits = maximum_filter1d(np.array([find(stretch) for stretch in stretches]), window, axis=1) & known
    exons = known.sum(axis=0)
    found, seen = (uniform_filter1d(own.astype(float), SMOOTHING) for own in (hits.sum(axis=0), exons))
    return np.maximum(found, 0) / np.where(exons >= min(FEWEST_MAPPED, len(stretches)), seen, np.nan), exons


def read_peaks(path: Path) -> dict[tuple[str, str], list[Interval]]:
    """Merged intervals by contig and strand. A peak that has no strand is on both."""
    peaks: dict[tuple[str, str], list[Interval]] = defaultdict(list)
    for contig, span, strands in bed_rows(path, "peaks", bed_interval):
        for strand in strands:
            peaks[contig, strand].append(span)
    return {place: merge_intervals(own) for place, own in peaks.items()}
