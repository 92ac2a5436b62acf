"""The methods of `test`, what each needs of a study and a design, and the job that follows."""

from dataclasses import fields, replace
from typing import Any

from lrsplice.differential.donors import donor_design
from lrsplice.differential.job import DECIMALS, ComparisonSettings, Findings, Job, Method
from lrsplice.differential.methods import dpsi, dsa, dsr, het, isoform, outlier, paths, tail
from lrsplice.differential.options import METHOD
from lrsplice.differential.overlaps import set_aside_borrowed_changes
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.stats.design import Design, build_design, cohort_design
from lrsplice.stats.het import TESTS
from lrsplice.stats.variables import Question
from lrsplice.store.study import Study

METHODS = {
    method.name: method
    for method in (isoform.ISOFORM, dsr.DSR, dsa.DSA, paths.PATHS, dpsi.DPSI, het.HET, outlier.OUTLIER, tail.TAIL)
}
METHOD_OPTIONS = sorted({name for method in METHODS.values() for name in method.options})
NO_REPLICATES = "The design has no replicates, so effects are described but not tested."
_LISTS = "covariates", "groups", "categorical", "numeric", "exclude", "tests"


def split_options(compare: str | None, **options: Any) -> tuple[Question, ComparisonSettings]:
    """The keywords of `test` that shape the comparison, as two records. A list may be given as text with commas."""
    given: dict[str, Any]
    given = {name: listed(value) if name in _LISTS else value for name, value in options.items() if value is not None}
    method = METHODS[METHOD.check(given.pop("method", METHOD.default))]
    of_design = {own.name: given.pop(own.name) for own in fields(Question) if own.name in given}
    question, settings = Question(compare or "", **of_design), ComparisonSettings(method, **given)
    for name in settings.tests or [""]:
        if name not in TESTS:
            raise InputError(f"There is no test '{name}'. Choose from: {', '.join(TESTS)}.")
    for name in METHOD_OPTIONS:
        if name not in method.options and getattr(settings, name) != getattr(ComparisonSettings, name):
            users = ", ".join(other.name for other in METHODS.values() if name in other.options)
            raise InputError(f"{method.name} does not use --{name.replace('_', '-')}, which is for {users}.")
    return question, settings


def plan(study: Study, question: Question, settings: ComparisonSettings, executor: Executor) -> Job:
    """Check that the method can answer the question on this study."""
    name = settings.method.name
    if name == "tail" and not study.info.get("tails"):
        raise InputError(
            f"The long reads of {study.path} have no poly(A) tail lengths. "
            "Basecall with dorado --estimate-poly-a, and keep the pt tag."
        )
    if name != "tail" and settings.events == "end" and not study.info["events"].get("end"):
        raise InputError(
            f"{study.path} has no TSS or poly(A) events. They need long reads, and a gene with several sites."
        )
    platform = study.platform(settings.platform or ("long" if name == "tail" or settings.events == "end" else None))
    usable = {other: kinds for other in METHODS if (kinds := _kinds(study, platform, METHODS[other]))}
    if name not in usable:
        lack = f"{platform} signal" if study.genes["isoforms"].any() else "junctions without a catalog of isoforms"
        remedy = f"Use --method {' or '.join(usable)}." if usable else "Check the inputs of lrsplice quantify."
        raise InputError(f"{name} finds nothing to test in {study.path}, which holds {lack}. {remedy}")
    if settings.events and settings.events not in usable[name]:
        taken = " or ".join(usable[name])
        raise InputError(f"In {study.path}, the method {name} takes --events {taken}, not {settings.events}.")
    measured = study.samples.index.isin(study.libraries(platform).index)
    question = replace(question, exclude=[*question.exclude, *study.samples.index[~measured]])
    if settings.method.screen:
        design = cohort_design(study.samples, question)
    elif not question.compare:
        raise InputError(f"{name} needs --compare. Choose from: {', '.join(study.samples.columns) or 'no column'}.")
    else:
        of_cells = "pseudobulk" in study.info
        design = donor_design(study, question, settings.method) if of_cells else build_design(study.samples, question)
        check_design(name, design)
    preferred = settings.method.long_read_kind if platform in ("long", "abundance") else None
    return Job(study, design, settings, settings.events or preferred or usable[name][0], platform, executor)


def check_design(name: str, design: Design) -> None:
    if METHODS[name].screen:
        raise InputError(f"{name} compares no groups. Run it by itself: lrsplice test STUDY --method {name}.")
    if not METHODS[name].adjusts and (design.covariates or not design.pairs):
        what = "adjust for covariates or pairs" if design.covariates else "test anything but pairs of groups"
        raise InputError(f"{name} cannot {what}. Use --method dsr or isoform, which can.")


def find(job: Job) -> Findings:
    findings = job.settings.method.run(job)
    findings.effects = findings.effects.round(DECIMALS) + 0
    set_aside_borrowed_changes(job, findings)
    return findings


def _kinds(study: Study, platform: str, method: Method) -> list[str]:
    """The kinds of row that the method can test in this study."""
    stored = study.reader("events").table()["kind"].unique().to_pylist()
    stored += [kind for kind, table in (("isoform", "isoforms"), ("intron", "edges")) if study.genes[table].any()]
    stored += ["tail"] * bool(study.info.get("tails"))
    if platform != "long":
        stored = [kind for kind in stored if kind not in ("end", "tail")]
    readable = method.array_kinds if platform == "array" else method.kinds if study.has(method.matrix, platform) else ()
    return [kind for kind in readable if kind in stored]


def listed(value: Any) -> tuple[str, ...]:
    parts = value.split(",") if isinstance(value, str) else value
    return tuple(part.strip() for part in parts if part.strip())
