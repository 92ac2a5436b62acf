"""Fitting all loci of a catalog to a study's short reads: the libraries' profiles first, and then each locus."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lrsplice.io.genome import Genome
from lrsplice.model.runs import label_sums, run_sums
from lrsplice.model.transcript import merge_intervals
from lrsplice.quantify.disk import DiskMatrix
from lrsplice.quantify.isoform_signal import Abundances
from lrsplice.quantify.short.catalog import Batch, Layout
from lrsplice.quantify.short.counting import JUNCTION, SEGMENT, Library, PairLengths, Stretches
from lrsplice.quantify.short.edges import edge_corrections
from lrsplice.quantify.short.gc_content import with_gc_content
from lrsplice.quantify.short.isoforms import Estimate, PooledFit
from lrsplice.quantify.short.joined import JoinedLoci, Located
from lrsplice.quantify.short.loci import IsoformGroup
from lrsplice.quantify.short.profiles import Profiles
from lrsplice.quantify.short.profiling import PilotLocus, estimate_profiles
from lrsplice.quantify.short.windows import SHORTEST_STRETCH, FragmentShape
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.progress import track
from lrsplice.stats.usage import read_worth

PILOT_LOCI, PILOT_ISOFORMS, PILOT_FEATURES = 1000, 60, 3


class GeneEvidence(NamedTuple):
    edges: Sequence[np.ndarray]  # per gene of the catalog, a table as `Stretches` has
    depth: np.ndarray  # per gene, the reads of its strongest junction in all samples
    long_reads: np.ndarray  # per isoform of the catalog


@dataclass(frozen=True)
class Corrections:
    """What the libraries' profiles do to the edges, and the isoforms' shares without them."""

    exposure: DiskMatrix
    background: DiskMatrix
    place: np.ndarray  # for each edge of the study, its row in those two
    level: np.ndarray  # per sample, the exposure of its usual junction
    uncorrected_shares: DiskMatrix  # with the rows of the abundances
    worth: DiskMatrix  # likewise: the binomial trials that a read of the gene is worth
    size: np.ndarray  # per sample, about how far the corrections move a share on average

    def of_edges(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.exposure.read(self.place[rows]) / self.level, self.background.read(self.place[rows])


class Fitted(NamedTuple):
    profiles: Profiles
    abundances: Abundances
    corrections: Corrections | None  # None if the libraries are alike, or are not to be corrected


def fit_catalog(
    layout: Layout,
    libraries: Sequence[Library],
    evidence: GeneEvidence,
    genome: Genome | None,
    correct: bool,
    scratch: Path,
    executor: Executor,
) -> Fitted:
    samples, long_reads = len(libraries), np.zeros(len(layout.listed))
    long_reads[layout.listed] = evidence.long_reads
    if correct:
        layout.loci = with_gc_content(layout.loci, libraries, genome, executor)
    pilot = _pilot(layout, evidence.depth, long_reads)
    stretches = Stretches.of((locus.contig, locus.stretches) for locus in layout.loci)
    exons = Stretches.of((own.locus.contig, _long_exons(own.locus)) for own in pilot)
    reads = DiskMatrix.create(scratch / "features", len(stretches.table), samples)
    counting = executor.map(partial(_count, stretches, exons, reads), enumerate(libraries))
    profiles = Profiles.unbiased(tuple(track(counting, "Counting for isoforms", samples)))
    profiles, spread = estimate_profiles(pilot, profiles, reads, correct, scratch, executor)

    batches, correct = layout.batches(samples), correct and profiles.differ
    tasks = (
        (batch, [(long_reads[x.isoforms], np.concatenate([evidence.edges[g] for g in x.genes])) for x in batch.loci])
        for batch in batches
    )
    results = executor.map(partial(_fit_batch, profiles, reads, spread, correct), tasks)
    abundances = Abundances.create(scratch, "short", layout.place, samples, int((~layout.listed).sum()))
    collector = _Collector(layout, evidence.edges, samples, scratch) if correct else None
    for (estimate, corrections), batch in zip(
        track(results, "Estimating isoforms", len(batches)), batches, strict=True
    ):
        abundances.write_rows(int(batch.isoforms[0]), estimate)
        if collector:
            collector.add(int(batch.isoforms[0]), estimate, corrections)
    return Fitted(profiles, abundances, collector.finish() if collector else None)


def _pilot(layout: Layout, depth: np.ndarray, long_reads: np.ndarray) -> list[PilotLocus]:
    """The best covered loci, but for the most tangled."""
    loci, rows = layout.loci, np.cumsum([0, *(locus.stretch_count for locus in layout.loci)])
    simple = [i for i, x in enumerate(loci) if len(x.isoforms) <= PILOT_ISOFORMS and len(x.features) >= PILOT_FEATURES]
    chosen = sorted(sorted(simple, key=lambda i: -depth[loci[i].genes].max())[:PILOT_LOCI])
    return [PilotLocus(loci[i], int(rows[i]), long_reads[loci[i].isoforms]) for i in chosen]


def _long_exons(locus: IsoformGroup) -> np.ndarray:
    """The stretches without a splice site that are long enough to hold a fragment."""
    bins = merge_intervals(map(tuple, locus.features[locus.features[:, 3] == SEGMENT, :2].tolist()))
    return np.array([(a, b, 0, SEGMENT) for a, b in bins if b - a >= SHORTEST_STRETCH], np.int64).reshape(-1, 4)


def _count(stretches: Stretches, exons: Stretches, stored: DiskMatrix, task: tuple[int, Library]) -> FragmentShape:
    sample, library = task
    pairs = PairLengths(exons)
    stored.write_sample(sample, library.count(stretches, pairs).reads)
    return pairs.measured(library.shape)


class _Corrected(NamedTuple):
    """The corrections of some loci. The last three are sums over their junctions, weighted by how well covered."""

    exposure: np.ndarray
    background: np.ndarray
    uncorrected_shares: np.ndarray
    worth: np.ndarray
    weight: np.ndarray
    log_exposure: np.ndarray
    unevenness: np.ndarray  # how far a log exposure lies from the mean of its locus


def _fit_batch(
    profiles: Profiles,
    reads: DiskMatrix,
    spread: Sequence[float],
    correct: bool,
    task: tuple[Batch, list[tuple[np.ndarray, np.ndarray]]],
) -> tuple[Estimate, _Corrected]:
    batch, evidence = task
    counted, estimates, corrected = reads.read(batch.features), [], []
    for run, stretches, _ in batch.parts(reads.samples):
        loci, (long_reads, edges) = JoinedLoci(batch.loci[run]), zip(*evidence[run], strict=True)
        fit = PooledFit(loci, profiles, loci.in_order(counted[stretches]), np.concatenate(long_reads), spread)
        estimates.append(fit.estimate())
        if correct:
            corrected.append(_corrections(fit, estimates[-1], Located.of(edges)))
    nothing = np.zeros((0, reads.samples))
    columns = zip(*corrected, strict=True) if corrected else [[nothing]] * len(_Corrected._fields)
    return Estimate(*map(np.concatenate, zip(*estimates, strict=True))), _Corrected(*map(np.concatenate, columns))


def _corrections(fit: PooledFit, estimate: Estimate, edges: Located) -> _Corrected:
    loci, (exposure, background) = fit.loci, edge_corrections(fit, edges)
    # In a locus where no gene has two isoforms, every share is 1.
    choice = (run_sums(np.diff(loci.gene_bounds)[loci.gene] > 1, loci.isoform_bounds) > 0)[loci.locus, None]
    shares, measured = estimate.share, np.isfinite(estimate.share)
    if fit.profiles.differ_in_bias:
        shares = np.where(choice & measured, fit.uncorrected_shares(), shares)
    # Over all samples, reads are worth what the samples' own errors say.
    depth, information = np.nan_to_num(estimate.depth), fit.read_information()
    usual = (depth.sum(axis=1) + 1e-9) / ((depth / information).sum(axis=1) + 1e-9)
    pooled = read_worth(np.nan_to_num(estimate.share), estimate.share_sd, depth * measured)
    worth = np.where(choice, np.minimum(1, information * (pooled / usual)[:, None]), 1)

    junctions = edges.table[:, 3] == JUNCTION
    logs, locus = np.log(exposure[junctions]), edges.locus[junctions]
    weight = np.log1p(run_sums(fit.pooled, loci.isoform_bounds))[locus]
    mean = label_sums(logs, locus, len(loci))[locus] / np.bincount(locus)[locus, None]
    sums = (weight[None] @ values for values in (np.ones(logs.shape), logs, abs(logs - mean)))
    return _Corrected(exposure, background, shares, worth, *sums)


class _Collector:
    """Stores the corrections of one batch after another."""

    def __init__(self, layout: Layout, edges: Sequence[np.ndarray], samples: int, scratch: Path) -> None:
        bounds = np.cumsum([0, *map(len, edges)])
        order = [np.arange(bounds[gene], bounds[gene + 1]) for locus in layout.loci for gene in locus.genes]
        self._place, self._row, self._sums = np.concatenate(order).argsort(), 0, np.zeros((5, samples))
        self._edges = [DiskMatrix.create(scratch / name, bounds[-1], samples) for name in ("exposure", "background")]
        self._shares, self._worth = (
            DiskMatrix.create(scratch / name, len(layout.listed), samples) for name in ("uncorrected", "worth")
        )

    def add(self, first_isoform: int, estimate: Estimate, found: _Corrected) -> None:
        for matrix, values in zip(self._edges, (found.exposure, found.background), strict=True):
            matrix.write_rows(self._row, values)
        self._row += len(found.exposure)
        self._shares.write_rows(first_isoform, found.uncorrected_shares)
        self._worth.write_rows(first_isoform, found.worth)
        contested = np.log1p(np.nan_to_num(estimate.depth)) * (estimate.share < 1)
        moved = contested * np.nan_to_num(abs(estimate.share - found.uncorrected_shares))
        parts = found.weight, found.log_exposure, found.unevenness, contested, moved
        self._sums += [values.sum(axis=0) for values in parts]

    def finish(self) -> Corrections:
        weight, log_exposure, unevenness, contested, moved = self._sums
        # Between two even alternatives, a small change of log odds moves each share by a quarter of it.
        size = np.maximum(moved / (contested + 1e-9), unevenness / (weight + 1e-9) / 4)
        level = np.exp(log_exposure / (weight + 1e-9))
        return Corrections(self._edges[0], self._edges[1], self._place, level, self._shares, self._worth, size)
