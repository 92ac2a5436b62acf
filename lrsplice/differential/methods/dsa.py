"""Differential splicing abundance: does an intron's count change?"""

import numpy as np

from lrsplice.differential.job import Findings, Job, Method
from lrsplice.differential.methods.counts import count_findings
from lrsplice.model.runs import run_numbers
from lrsplice.stats.abundance import fit_abundance, size_factors
from lrsplice.stats.dispersion import moderated_test
from lrsplice.stats.ratios import CountFit
from lrsplice.store.study import Block

NORMALISING_VALUES = 5_000_000
_SAME_EDGE = ["contig", "start", "end", "strand", "kind"]


def run_dsa(job: Job) -> Findings:
    edges, isoforms = job.whole.edges, job.whole.isoforms["transcript_id"].tolist()
    first_isoform = np.repeat(job.whole.gene_offsets("isoforms")[:-1], job.study.genes["edges"])
    first_edge = np.repeat(job.whole.gene_offsets("edges")[:-1], job.study.genes["edges"])
    chosen = _intron_rows(job)
    rows = edges[chosen].reset_index(drop=True)
    names = rows["contig"] + ":" + rows["start"].astype(str) + "-" + rows["end"].astype(str) + ":" + rows["strand"]
    repeat = names.groupby(names).cumcount()  # overlapping genes may share an intron
    containing = zip(first_isoform[chosen].tolist(), rows["holders"], strict=True)
    rows = rows.assign(
        event_id=names.where(repeat == 0, names + "_" + (repeat + 1).astype(str)),
        event_type="intron",
        alternative=names,
        edges=list((np.flatnonzero(chosen) - first_edge[chosen])[:, None]),
        isoforms=[",".join([isoforms[first + i] for i in own.tolist()]) for first, own in containing],
    )
    sizes = effective_sizes(job)
    fit = job.gather(_fit_introns, "Fitting introns", chosen=chosen, sizes=sizes)
    findings = count_findings(rows, rows, np.arange(len(rows) + 1), fit)
    # A change of expression moves all of a gene's introns a little, which shows best in their sum.
    totals = job.gather(_fit_genes, "Fitting genes", chosen=chosen & ~_shared_introns(job), sizes=sizes)
    findings.gene_p = moderated_test(totals.profile).p[job.study.genes.index.get_indexer(rows["gene_id"])]
    findings.info["size_factors"] = dict(zip(job.design.samples, sizes.round(4).tolist(), strict=True))
    return findings


def effective_sizes(job: Job) -> np.ndarray:
    """Size factors from the junctions' counts, or from an even selection of them in a large study."""
    chosen = _intron_rows(job)
    step = 1 + chosen.sum() * len(job.columns) // NORMALISING_VALUES
    counts, exposure = job.gather(_intron_counts, "Normalising", chosen=chosen & (np.cumsum(chosen) % step == 0))
    return size_factors(counts / exposure, job.library_sizes)


def _intron_rows(job: Job) -> np.ndarray:
    """Which edges are junctions. Without a catalog, one that lies in two bunches counts once."""
    edges = job.whole.edges
    repeated = edges.duplicated(_SAME_EDGE) & job.whole.isoforms.empty
    return ((edges["kind"] == "junction") & ~repeated).to_numpy()


def _intron_counts(job: Job, block: Block, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The junctions' reads, and how well each sample's library captures them."""
    start, stop = job.study.bounds["edges"][[block.start, block.stop]]
    counts, exposure = (job.matrix(block, name)[chosen[start:stop]] for name in ("edge_counts", "edge_exposure"))
    return counts, np.nan_to_num(exposure, nan=1)


def _fit_introns(job: Job, block: Block, chosen: np.ndarray, sizes: np.ndarray) -> CountFit:
    counts, exposure = _intron_counts(job, block, chosen)
    return fit_abundance(counts, sizes * exposure, job.design, job.settings.min_reads, job.settings.zero_inflated)


def _shared_introns(job: Job) -> np.ndarray:
    return job.whole.edges.duplicated(_SAME_EDGE, keep=False).to_numpy()


def _fit_genes(job: Job, block: Block, chosen: np.ndarray, sizes: np.ndarray) -> CountFit:
    counts, exposure = _intron_counts(job, block, chosen)
    start, stop = job.study.bounds["edges"][[block.start, block.stop]]
    usual = ((np.nansum(counts, axis=1) + 0.5) / (exposure @ sizes))[:, None]
    totals, expected, unbiased = sums = np.zeros((3, len(block.genes), len(sizes)))
    gene = run_numbers(block.gene_offsets("edges"))[chosen[start:stop]]
    for whole, values in zip(sums, (counts, usual * exposure, usual), strict=True):
        np.add.at(whole, gene, values)
    sizes = sizes * np.divide(expected, unbiased, out=np.ones(totals.shape), where=unbiased > 0)
    return fit_abundance(totals, sizes, job.design, job.settings.min_reads, job.settings.zero_inflated)


DSA = Method(
    "dsa",
    "a negative binomial test of intron abundance, after MntJULiP",
    run_dsa,
    kinds=("intron",),
    matrix="edge_counts",
    options=("fdr", "zero_inflated"),
    effect="log2_fold_change",
    level="mean",
    switches=False,
)
