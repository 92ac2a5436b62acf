"""Aberrant splicing: each sample against the rest of its cohort, with a ranking of genes for each."""

import logging
from typing import NamedTuple

import numpy as np
import pandas as pd

from lrsplice.differential.aberrations import explained
from lrsplice.differential.job import Findings, Job, Method
from lrsplice.differential.methods.counts import event_reads
from lrsplice.differential.switches import Proteins
from lrsplice.model.runs import run_numbers
from lrsplice.runtime.errors import InputError
from lrsplice.stats import outliers, status
from lrsplice.stats.multiple import benjamini_hochberg
from lrsplice.store.results import COLUMNS, Result
from lrsplice.store.study import Block

log = logging.getLogger(__name__)

FEWEST_SAMPLES, ADVISED_SAMPLES = 6, 20  # with coverage
FACTOR_GENES, PILOT_VALUES = 5000, 500_000
FEWEST_GENES = 250  # a smaller panel counts as this many genes, or chance alone would pass for a call
LISTED_GENES, LISTED_P = 25, 0.05  # beyond its calls, a sample's best genes are listed this far


class _Counts(NamedTuple):
    """Alternatives or isoforms × samples."""

    reads: np.ndarray
    totals: np.ndarray
    inflation: np.ndarray  # the variance of the reads over Poisson's
    group: np.ndarray  # per row: its event, or an isoform's gene
    gene: np.ndarray  # per row, within the block
    covered: np.ndarray  # false throughout in rows that cannot be tested

    def effective(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.reads[rows] / self.inflation[rows], self.totals[rows] / self.inflation[rows]


def screen(job: Job, proteins: Proteins | None) -> Result:
    """A row for each sample's best genes, which shows the gene's most aberrant event."""
    samples, settings = job.design.samples, job.settings
    if len(samples) < FEWEST_SAMPLES:
        raise InputError(
            f"outlier needs a cohort of {FEWEST_SAMPLES} samples or more, and {job.study.path} has {len(samples)} "
            f"with {job.platform} signal. Add controls of the same tissue to the sheet."
        )
    if len(samples) < ADVISED_SAMPLES:
        log.warning("%d samples say little about normal variation, so only gross outliers are found.", len(samples))
    *leading, reads, totals = job.gather(_pilot_rows, "Learning the cohort's structure")
    if not len(leading[0]):
        raise InputError(
            f"No event of {job.study.path} has {settings.min_reads} reads in {FEWEST_SAMPLES} samples. "
            "Lower --min-reads, or sequence more deeply."
        )
    factors = outliers.latent_factors(leading[0], leading[1], job.design.matrix)
    cohort = outliers.learn_cohort(reads, totals, job.design.matrix, factors)
    log.info("Latent factors allowed for: %d.", factors.shape[1])
    hits, tested = job.gather(_screen_block, "Testing each sample", cohort=cohort)
    genes = dict(zip(samples, tested.sum(axis=0).tolist(), strict=True))
    if bare := [name for name, count in genes.items() if not count]:
        log.warning("Not tested, having too few reads in every gene: %s.", ", ".join(bare))
    table = explained(job, _ranked(job, pd.DataFrame(hits), tested.sum(axis=0)), proteins)
    table = table.assign(sample=np.array(samples, object)[table["sample"]], status=status.TESTED)
    info = {"compare": None, "groups": {}, "latent_factors": factors.shape[1], "genes_tested": genes}
    info["sample_noise"] = dict(zip(samples, cohort.noise.round(2).tolist(), strict=True))
    first = [*COLUMNS, "sample", "rank", "gene_name", "alternative", "psi", "expected_psi", "reads", "total_reads"]
    return Result(table[first + [name for name in table if name not in first]], info)


def _counts(job: Job, block: Block) -> _Counts:
    if job.kind == "isoform":
        share, totals, inflation = (job.matrix(block, f"isoform_{name}") for name in ("share", "depth", "inflation"))
        totals = np.nan_to_num(totals) * np.isfinite(share)
        reads, inflation = np.nan_to_num(share) * totals, np.fmax(inflation, 1)
        group = gene = run_numbers(block.gene_offsets("isoforms"))
    else:
        reads, totals, inflation, _ = event_reads(job, block)
        group = run_numbers(block.offsets)
        gene = block.genes.index.get_indexer(block.events["gene_id"])[group]
    covered = totals >= job.settings.min_reads - 1e-6
    used = reads.sum(axis=1) >= 1
    testable = used & (np.bincount(group, used)[group] > 1) & (covered.sum(axis=1) >= FEWEST_SAMPLES)
    return _Counts(reads, totals, inflation, group, gene, covered & testable[:, None])


def _pilot_rows(job: Job, block: Block) -> tuple[np.ndarray, ...]:
    """Reads and totals of the genes' most informative rows, for the factors, and then of a fair sample of all rows.

    One row stands for each gene, since the rows of one gene vary together and would pass for a factor.
    """
    counts = _counts(job, block)
    rows = np.flatnonzero(counts.covered.any(axis=1))
    reads, totals = counts.effective(rows)
    information = np.median(reads * (totals - reads) / np.maximum(totals, 1), axis=1)
    order = np.lexsort((-information, counts.gene[rows]))
    best = order[np.diff(counts.gene[rows][order], prepend=-1) > 0]
    best = best[:: 1 + len(job.study.genes) // (2 * FACTOR_GENES)]  # about half of all genes are expressed
    step = 1 + len(counts.gene) * len(job.study.genes) // len(block.genes) * reads.shape[1] // (4 * PILOT_VALUES)
    return reads[best], totals[best], reads[::step], totals[::step]


def _screen_block(job: Job, block: Block, cohort: outliers.Cohort) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's best value in each gene that stands out at all, and how many genes each sample has tested."""
    counts, least = _counts(job, block), job.settings.min_delta
    rows = np.flatnonzero(counts.covered.any(axis=1))
    prediction = outliers.predict(*counts.effective(rows), cohort)
    psi, expected = counts.reads[rows] / np.maximum(counts.totals[rows], 1e-9), prediction.psi
    gene, group, covered = counts.gene[rows], counts.group[rows], counts.covered[rows]
    # What one alternative loses another gains, so rises say all. A fall is tested too where it may spread over many.
    may_rise = covered & (expected <= 1 - least)
    may_fall = covered & (expected >= max(least, 0.5)) & (np.bincount(group)[group] > 2)[:, None]
    tests = np.zeros((len(block.genes), psi.shape[1]))
    np.add.at(tests, gene, 1 * may_rise + may_fall)
    moved = (may_rise & (psi - expected >= least)) | (may_fall & (expected - psi >= least))
    row, sample = np.nonzero(moved & outliers.beyond_sampling(prediction))
    p = outliers.tail_p(prediction, row, sample, psi[row, sample] > expected[row, sample])
    hits = pd.DataFrame({"gene": block.start + gene[row], "sample": sample, "row": rows[row], "p_value": p})
    hits = hits.assign(psi=psi[row, sample], expected_psi=expected[row, sample])
    hits = hits.assign(reads=counts.reads[rows[row], sample], total_reads=counts.totals[rows[row], sample])
    # Simes's rule, in which the tests that were not worth making count as p = 1.
    by_gene = ["gene", "sample"]
    place = hits.groupby(by_gene)["p_value"].rank(method="first")
    hits["gene_p_value"] = (p * tests[gene[row], sample] / place).groupby([hits["gene"], sample]).transform("min")
    # What rises is the aberration; its counterpart's fall leads only where no rise comes near it.
    lead = np.log(p) * np.where(hits["psi"] > hits["expected_psi"], 1, 0.4)
    hits = hits.iloc[np.argsort(lead, kind="stable")].drop_duplicates(by_gene)
    hits["row"] -= counts.gene.searchsorted(hits["gene"] - block.start)  # within its gene
    return hits[hits["gene_p_value"] < 1].to_records(index=False), (tests > 0).sum(axis=0)[None]


def _ranked(job: Job, hits: pd.DataFrame, genes_tested: np.ndarray) -> pd.DataFrame:
    """Multiple testing is corrected within each sample, so that one patient's list does not depend on another's."""
    settings = job.settings
    hits = hits.sort_values(["gene_p_value", "gene", "sample"], ignore_index=True)
    q = np.ones(len(hits))
    for sample, own in hits.groupby("sample").indices.items():
        p = hits["gene_p_value"].to_numpy()[own]
        q[own] = benjamini_hochberg(np.pad(p, (0, genes_tested[sample] - len(p)), constant_values=1))[: len(p)]
    by_chance = hits["gene_p_value"] * np.maximum(genes_tested[hits["sample"]], FEWEST_GENES)
    hits = hits.assign(delta_psi=hits["psi"] - hits["expected_psi"], q_value=q, expected_false_genes=by_chance)
    notable = hits["gene_p_value"] < LISTED_P
    hits["changing"] = (q < settings.fdr) | (by_chance < settings.false_genes)
    hits["rank"] = hits.groupby("sample").cumcount() + 1
    return hits[hits["changing"] | (notable & (hits["rank"] <= LISTED_GENES))].reset_index(drop=True)


def _no_groups(job: Job) -> Findings:
    raise InputError("outlier compares no groups. Run it by itself: lrsplice test STUDY --method outlier.")


OUTLIER = Method(
    "outlier",
    "a beta-binomial test of each sample against the rest, with latent factors, after FRASER",
    _no_groups,
    kinds=("lsv", "bunch", "isoform"),
    long_read_kind="isoform",
    options=("fdr", "min_delta", "false_genes"),
    screen=screen,
)
