"""The two ways into `network`: a study, or plain files. Each gives a cohort and, if asked, a design."""

import logging
from dataclasses import replace
from pathlib import Path

from lrsplice.interpret.network.cohort import Cohort, plain_cohort, study_cohort
from lrsplice.io.sheet import read_covariates
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples
from lrsplice.stats.design import Design, build_design
from lrsplice.stats.variables import Question
from lrsplice.store.comparisons import open_comparisons
from lrsplice.store.results import Result
from lrsplice.store.study import Study

log = logging.getLogger(__name__)

KINDS = ("classic", "lsv", "bunch", "path", "isoform")
CARRIED = ["delta_psi", "q_value", "changing", "isoforms_up", "isoforms_down"]


def from_files(psi: Path, expression: Path, samples: Path | None, question: Question) -> tuple[Cohort, Design | None]:
    cohort = plain_cohort(psi, expression)
    if not samples:
        if question.compare:
            raise InputError("--compare needs --samples, a table with the columns 'sample' and that one.")
        return cohort, None
    sheet = read_covariates(samples)
    if absent := [name for name in cohort.psi if name not in sheet.index]:
        raise InputError(
            f"{samples} lacks the samples {examples(absent)} of {psi}. It has {examples(sheet.index)}. Name them alike."
        )
    if unused := [name for name in sheet.index if name not in cohort.psi]:
        log.warning("%s: left out %s, which the matrices lack.", samples, examples(unused))
    if not question.compare:
        if sheet.shape[1] != 1:
            raise InputError(f"Say which column of {samples} to --compare. It has: {examples(sheet, 20) or 'none'}.")
        question = replace(question, compare=sheet.columns[0])
    return cohort, build_design(sheet.drop(unused), question)


def from_study(
    study: Study,
    result: Path | str | Result | None,
    question: Question,
    kind: str | None,
    platform: str | None,
    annotation: Path | None,
) -> tuple[Cohort, Design | None]:
    """A result gives the design, the platform and the kind of event, unless they are given."""
    comparison = open_comparisons(study, [result])[0] if result else None
    platform = study.platform(platform or (comparison.platform if comparison else None))
    measured = study.libraries(platform).index
    design = comparison.design if comparison else None
    if question.compare or (design and (question != Question("") or not set(design.samples) <= set(measured))):
        inherited = Question(design.compare, design.covariates) if design else question
        question = replace(
            question,
            compare=question.compare or inherited.compare,
            covariates=question.covariates or (() if question.compare else inherited.covariates),
            exclude=study.samples.index.difference(measured).tolist(),
        )
        design = build_design(study.samples, question)
    tested = comparison.result.info["kind"] if comparison else None
    kind = kind or (tested if tested in KINDS else KINDS[0])
    cohort = study_cohort(study, platform, kind, design.samples if design else list(measured), annotation)
    if comparison and kind == tested:
        calls = comparison.result.table.drop_duplicates("event_id").set_index("event_id")[CARRIED]
        cohort = replace(cohort, events=cohort.events.join(calls))
    return cohort, design
