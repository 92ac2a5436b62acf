"""Tests on pseudobulk samples. Donors are the replicates: cells, and cell types, of one donor are not."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from lrsplice.differential.job import Findings, Job, Method
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples
from lrsplice.stats import status
from lrsplice.stats.design import Design, build_design
from lrsplice.stats.variables import Question
from lrsplice.store.study import Study

log = logging.getLogger(__name__)

DONOR = "donor"  # the column of a pseudobulk study
ONE_DONOR = "describes one donor, not tested"
STANDARD_ERRORS = 2


def donor_design(study: Study, question: Question, method: Method) -> Design:
    """The design of a pseudobulk study, with its groups paired within donors wherever donors are in several."""
    design = build_design(study.samples, question)
    used = pd.DataFrame({DONOR: study.samples.loc[design.samples, DONOR], "group": design.groups})
    if len(repeated := used[used.duplicated(keep=False)]):
        alike = repeated.index[(repeated == repeated.iloc[0]).all(axis=1)]
        raise InputError(
            f"{examples(alike)} are of one donor and in one group, so they are no replicates. Keep one cell type "
            "with pseudobulk --only, or leave the others out with --exclude."
        )
    several = used[DONOR].nunique() > 1 and used[DONOR].duplicated().any()
    if several and method.adjusts and not (question.formula or question.pairs or DONOR in design.types):
        try:
            return build_design(study.samples, replace(question, pairs=DONOR))
        except InputError:  # a factor between donors, such as their disease, cannot be told from the donors
            log.warning("The samples are not paired, since the design holds a difference between donors.")
    return design


def rank_within_donor(job: Job, findings: Findings) -> None:
    """Without replicates, add `least_change`: the size of the difference less its error of counting molecules."""
    design = job.design
    if "pseudobulk" not in job.study.info or design.replicated or job.kind == "intron":
        return
    sd = job.matrix(job.whole, "isoform_share_sd" if job.kind == "isoform" else "psi_sd")
    weights = design.effects @ (design.membership / design.membership.sum(axis=0).clip(1)).T
    error = np.sqrt(np.nan_to_num(sd, nan=1) ** 2 @ weights.T**2)
    findings.priority = np.abs(findings.effects) - STANDARD_ERRORS * error + 2  # ranks must not be negative
    findings.details["least_change"] = findings.priority - 2
    donors = job.study.samples.loc[design.samples, DONOR].unique()
    if len(donors) == 1:
        findings.status[findings.status == status.UNREPLICATED] = ONE_DONOR
        log.warning(
            "All cells are of one donor, %s. The differences are ranked by least_change and describe that donor "
            "alone: they say nothing about other people.",
            donors[0],
        )
