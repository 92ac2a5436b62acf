"""Events that another gene overlaps. Short reads on shared edges count for both genes, so a change in one would
pass for a change in the other. The isoforms' abundances, which are fitted jointly, tell whose change it is."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from lrsplice.differential.job import Findings, Job, per_event
from lrsplice.model.runs import run_numbers, run_sums
from lrsplice.stats.linear import fit_linear
from lrsplice.store.study import Block

READ_LENGTH = 100  # only weighs a path's junctions against its exons
NEGLIGIBLE = 0.01  # in PSI or TPM


def set_aside_borrowed_changes(job: Job, findings: Findings) -> None:
    """Leave untested the events whose change comes mostly from an overlapping gene."""
    if job.kind == "isoform" or job.platform != "short" or not job.study.has("isoform_tpm", job.platform):
        return
    study, edges, offsets = job.study, job.whole.edges, findings.offsets
    stranded = study.libraries(job.platform)["strandedness"].isin(["forward", "reverse"]).all()
    if not (overlaps := _overlaps(edges, stranded)).nnz:
        return
    event = run_numbers(offsets)
    genes = study.genes.index.get_indexer(findings.events["gene_id"])[event]
    coverage = _incidence(findings.alternatives["edges"], study.bounds["edges"][genes], len(edges))
    coverage = coverage * (READ_LENGTH + (edges["end"] - edges["start"]) * (edges["kind"] == "segment")).to_numpy()
    coverage = csr_array(coverage / np.maximum(coverage.sum(axis=1), 1)[:, None])
    (tpm,) = job.gather(isoform_levels, "Sorting out overlapping genes")
    first_isoform = study.bounds["isoforms"][:-1].repeat(study.genes["edges"])
    flow = _incidence(edges["holders"], first_isoform, len(tpm)) @ np.nan_to_num(tpm)
    own, foreign = coverage @ flow, coverage @ (overlaps @ flow)
    if job.kind == "intron":
        observed, borrowed = ((levels @ job.design.effects.T) for levels in (own + foreign, foreign))
    else:
        # What would be seen if the gene's expression changed as it does, but its splicing stayed the same.
        steady = _shares(own.sum(axis=1, keepdims=True), offsets) * run_sums(own, offsets)[event]
        observed, borrowed = findings.effects, _shares(steady + foreign, offsets) @ job.design.effects.T
    leading = findings.leaders()
    observed, borrowed = observed[leading], borrowed[leading]
    touched = per_event(np.logical_or, foreign > 0, offsets)
    lost = np.flatnonzero(touched & (borrowed * observed > observed**2 / 2) & (np.abs(borrowed) > NEGLIGIBLE))
    if not len(lost):
        return
    members = csr_array((np.ones(len(event)), np.arange(len(event)), offsets))[lost]
    sources = csr_array(members @ coverage @ overlaps * flow.max(axis=1)).argmax(axis=1)
    findings.status[lost] = [f"overlaps {gene}" for gene in edges["gene_id"].to_numpy()[sources]]
    findings.p[lost] = np.nan
    for calls in findings.decided, findings.columns.get("non_changing"):
        if calls is not None:
            calls[lost] = False


def isoform_levels(job: Job, block: Block) -> tuple[np.ndarray]:
    """Isoforms × levels: TPM, with the covariates averaged out."""
    fit = fit_linear(job.matrix(block, "isoform_tpm"), job.design.matrix, job.design.settings.mean(axis=1).T)
    return (np.maximum(fit.estimate, 0),)


def _shares(levels: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    return levels / np.maximum(run_sums(levels, offsets), 1e-9)[run_numbers(offsets)]


def _overlaps(edges: pd.DataFrame, stranded: bool) -> csr_array:
    """Edges × edges of other genes: 1 for the same junction, or the part of an exon or intron that the other covers."""
    junction, start, end = (edges["kind"] == "junction").to_numpy(), edges["start"].to_numpy(), edges["end"].to_numpy()
    keys = edges[["contig"]].assign(
        strand=edges["strand"].where(junction | stranded, ""), start=start * junction, end=end * junction
    )
    origin = keys.groupby(list(keys)).ngroup().to_numpy() * (end.max(initial=0) + 1)
    order = np.argsort(origin + start, kind="stable")
    later = np.searchsorted((origin + start)[order], (origin + end)[order], "right") - np.arange(len(order)) - 1
    first = np.arange(len(order)).repeat(later)
    a, b = order[first], order[first + 1 + np.arange(len(first)) - (np.cumsum(later) - later)[first]]
    genes = pd.factorize(edges["gene_id"])[0]
    a, b = (np.concatenate(pair)[np.tile(genes[a] != genes[b], 2)] for pair in ((a, b), (b, a)))
    covered = (np.minimum(end[a], end[b]) - np.maximum(start[a], start[b]) + 1) / (end[a] - start[a] + 1)
    return csr_array((covered, (a, b)), shape=(len(edges), len(edges)))


def _incidence(lists: pd.Series, origins: np.ndarray, width: int) -> csr_array:
    """From each row's column numbers, which count from its origin."""
    sizes = lists.map(len).to_numpy(int)
    columns = np.concatenate([np.zeros(0, int), *lists]) + origins.repeat(sizes)
    return csr_array((np.ones(len(columns)), columns, np.cumsum([0, *sizes])), shape=(len(lists), width))
