"""What a change among a gene's poly(A) sites does to the length of its 3' UTR."""

import numpy as np

from lrsplice.differential.job import Findings, Job
from lrsplice.graph.orf import utr3_length
from lrsplice.store.study import Block


def utr3_changes(job: Job, findings: Findings) -> np.ndarray:
    """Per event, the change of the mean 3' UTR length in nt. NaN but for poly(A) sites of coding isoforms.

    A site's length is the mean over its coding isoforms, weighted by their reads in all samples. The sites are then
    weighted by their shares in each group.
    """
    (lengths,) = job.gather(_site_lengths, "Measuring 3' UTRs")
    weights = np.where(np.isnan(lengths)[:, None], 0, findings.means)
    firsts = findings.offsets[:-1]
    with np.errstate(invalid="ignore", divide="ignore"):
        means = np.add.reduceat(weights * np.nan_to_num(lengths)[:, None], firsts) / np.add.reduceat(weights, firsts)
    changes = (means @ job.design.effects.T)[np.arange(len(firsts)), findings.leaders()[1]]
    return np.where(np.add.reduceat(np.isfinite(lengths).astype(int), firsts) > 1, changes.round(1), np.nan)


def _site_lengths(job: Job, block: Block) -> tuple[np.ndarray]:
    reads = np.nan_to_num(job.stored(block, "isoform_counts")).sum(axis=1) + 1e-6
    graphs = {
        graph.gene_id: (graph, first)
        for graph, first in zip(block.graphs(), block.gene_offsets("isoforms"), strict=False)
    }
    lengths = []
    for event in block.event_records():
        graph, first = graphs[event.gene_id]
        for site in event.alternatives:
            coding = [i for i in site.isoforms if graph.isoforms[i].cds and event.type == "alternative_polya"]
            utrs = np.array([utr3_length(graph.isoforms[i]) for i in coding], float)
            lengths.append(np.average(utrs, weights=reads[first + np.array(coding)]) if coding else np.nan)
    return (np.array(lengths, float),)
