"""Events that overlapping genes share. They rest on the same reads, so only one gene may claim a change."""

import numpy as np
import pandas as pd

from lrsplice.measure.study import Block
from lrsplice.stats.linear import fit_linear
from lrsplice.workflow.differential.job import Findings, Job, event_numbers

_REPEAT = r"(_[0-9a-f]{14}|:[-+.])_\d+$"  # the number after an identifier that an earlier gene has too


def keep_in_one_gene(job: Job, findings: Findings) -> None:
    """Leave each shared event to the gene whose isoforms change it most, and name that gene in the others."""
    if job.kind == "isoform" or job.platform != "short" or not job.study.has("isoform_tpm", job.platform):
        return
    structures = findings.events["event_id"].str.replace(_REPEAT, r"\1", regex=True)
    if not (shared := structures.duplicated(keep=False).to_numpy()).any():
        return
    (changes,) = job.gather(abundance_changes, "Sorting out overlapping genes")
    tpm = dict(zip(job.whole.isoforms["transcript_id"], np.nan_to_num(changes), strict=True))
    event = event_numbers(findings.offsets)
    holders = findings.alternatives["isoforms"][shared[event]]
    molecules = [np.abs(sum(tpm[name] for name in names.split(",") if name)).max() for names in holders]
    claims = pd.Series(np.bincount(event[shared[event]], molecules, len(shared)))[shared]
    owners = claims.groupby(structures[shared]).transform("idxmax")
    owners = owners[owners != owners.index]
    lost = owners.index.to_numpy()
    findings.status[lost] = [f"shared with {gene}" for gene in findings.events["gene_id"][owners]]
    findings.p[lost] = np.nan
    if findings.decided is not None:
        findings.decided[lost] = False


def abundance_changes(job: Job, block: Block) -> tuple[np.ndarray]:
    """Isoforms × effects, in TPM."""
    return (fit_linear(job.matrix(block, "isoform_tpm"), job.design.matrix, job.design.contrasts).estimate,)
