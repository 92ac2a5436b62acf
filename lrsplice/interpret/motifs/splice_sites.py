"""Splice-site logos and strengths, and whether regulated events differ from unchanged ones in strength or size."""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
import pandas as pd
from scipy import special
from scipy.stats import mannwhitneyu

from lrsplice.interpret.motifs.flanks import UNKNOWN, Locus, fetch
from lrsplice.interpret.motifs.layouts import END, START, Layout
from lrsplice.interpret.motifs.sets import REGULATED
from lrsplice.io.genome import Genome
from lrsplice.model.coordinates import zero_based

WINDOWS = {"donor": (3, 6), "acceptor": (25, 2)}  # bases before and after the site
LETTERS = list("ACGU")
TRAINING_SITES, PSEUDOCOUNT, FEWEST_EVENTS = 10_000, 0.5, 3
LOGO_COLUMNS = ["comparison", "set", "site", "sites", "position", *LETTERS, "bits"]
TEST_COLUMNS = "comparison set measure events background_events median background_median z p_value".split()

Place = tuple[str, str, int]  # contig, strand, and a position as in Locus


def site_bases(genome: Genome, places: Sequence[Place], kind: str) -> np.ndarray:
    """Sites × the positions of the window."""
    before, after = WINDOWS[kind]
    rows = [fetch(genome, contig, strand, at - before, at + after).bases for contig, strand, at in places]
    return np.array(rows, np.uint8).reshape(len(places), before + after)


def base_counts(bases: np.ndarray) -> np.ndarray:
    """Positions × LETTERS."""
    return (bases[:, :, None] == np.arange(UNKNOWN)).sum(axis=0)


def information(counts: np.ndarray) -> np.ndarray:
    """Each position's bits, less what so few sequences would show by chance (Schneider et al. 1986)."""
    total = np.maximum(counts.sum(axis=1), 1)
    entropy = special.entr(counts / total[:, None]).sum(axis=1) / np.log(2)
    return np.maximum(2 - entropy - 3 / (2 * np.log(2) * total), 0)


def strengths(bases: np.ndarray, training: np.ndarray) -> np.ndarray:
    """Each site's individual information in bits (Schneider 1997). NaN if the genome lacks one of its bases."""
    counts = base_counts(training) + PSEUDOCOUNT
    weights = np.column_stack([2 + np.log2(counts / counts.sum(axis=1, keepdims=True)), np.full(len(counts), np.nan)])
    return weights[np.arange(len(weights)), bases].sum(axis=1)


def training_sites(genome: Genome, junctions: pd.DataFrame, kind: str) -> np.ndarray:
    """The bases of the distinct donors or acceptors of these junctions, evenly thinned to TRAINING_SITES."""
    minus = junctions["strand"] == "-"
    at = zero_based(junctions["start"]).where(minus == (kind == "acceptor"), junctions["end"])
    sites = junctions[["contig", "strand"]].assign(at=at.mask(minus, -at)).drop_duplicates()
    sites = sites.iloc[:: len(sites) // TRAINING_SITES + 1]
    return site_bases(genome, list(sites.itertuples(index=False, name=None)), kind)


def describe_sites(
    genome: Genome, loci: Sequence[Locus], sets: Mapping[str, np.ndarray], layout: Layout, junctions: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Each event's size and strengths, the logos of each set, and the tests of each set against the background."""
    training = {kind: training_sites(genome, junctions, kind) for kind in WINDOWS}
    measures = {"size": np.array([locus.bounds[END] - locus.bounds[START] for locus in loci], int)}
    logos, tests = [], _tests("size", measures["size"], np.arange(len(loci)), sets)
    for name, site in layout.sites.items():
        places = [(locus.contig, locus.strand, locus.bounds[site.bound]) for locus in loci]
        bases, identity = site_bases(genome, places, site.kind), pd.factorize(pd.Series(places, dtype=object))[0]
        measures[f"{name}_strength"] = scores = strengths(bases, training[site.kind]).round(2)
        tests += _tests(f"{name}_strength", scores, identity, sets)
        before, after = WINDOWS[site.kind]
        for label, own in product(sets, (*REGULATED, "background")):
            if len(rows := _distinct(sets[label] == own, identity)):
                counts = base_counts(bases[rows])
                shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
                cells = label, own, name, len(rows), np.r_[-before:0, 1 : after + 1], *shares.T, information(counts)
                logos.append(pd.DataFrame(dict(zip(LOGO_COLUMNS, cells, strict=True))))
    logo_table = pd.concat(logos or [pd.DataFrame(columns=LOGO_COLUMNS)], ignore_index=True)
    return pd.DataFrame(measures), logo_table, pd.DataFrame(tests, columns=TEST_COLUMNS)


def _distinct(chosen: np.ndarray, identity: np.ndarray) -> np.ndarray:
    """The chosen rows, with each splice site once: several events may share one."""
    rows = np.flatnonzero(chosen)
    return rows[np.unique(identity[rows], return_index=True)[1]]


def _tests(measure: str, values: np.ndarray, identity: np.ndarray, sets: Mapping[str, np.ndarray]) -> list[tuple]:
    rows = []
    for label, name in product(sets, REGULATED):
        own, background = (
            values[_distinct((sets[label] == which) & np.isfinite(values), identity)] for which in (name, "background")
        )
        if min(len(own), len(background)) >= FEWEST_EVENTS:
            test = mannwhitneyu(own, background)
            p = np.nan_to_num(test.pvalue, nan=1)
            z = np.sign(2 * test.statistic - len(own) * len(background)) * abs(special.ndtri(max(p, 1e-300) / 2))
            rows.append((label, name, measure, len(own), len(background), np.median(own), np.median(background), z, p))
    return rows
