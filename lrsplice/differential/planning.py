"""The methods of `test`, what each needs of a study and a design, and the job that follows."""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, NamedTuple

from lrsplice.differential.job import ComparisonSettings, Findings, Job
from lrsplice.differential.methods.counts import run_dsa, run_dsr, run_isoform
from lrsplice.differential.methods.majiq import run_dpsi, run_het
from lrsplice.differential.methods.paths import run_paths
from lrsplice.differential.overlaps import set_aside_borrowed_changes
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.stats.design import Design, build_design
from lrsplice.stats.het import TESTS
from lrsplice.stats.paths import STATISTICS
from lrsplice.stats.variables import Question
from lrsplice.store.study import Study


class Method(NamedTuple):
    run: Callable[[Job], Findings]
    kinds: tuple[str, ...]  # what its rows can be; the first that the study has is the default
    options: tuple[str, ...]  # the Settings that only some methods heed
    adjusts: bool = True


METHODS = {
    "isoform": Method(run_isoform, ("isoform",), ("fdr", "min_delta")),
    "dsr": Method(run_dsr, ("bunch", "lsv"), ("fdr", "min_delta")),
    "dsa": Method(run_dsa, ("intron",), ("fdr", "zero_inflated")),
    "paths": Method(run_paths, ("path", "classic"), ("fdr", "min_delta", "statistic")),
    "dpsi": Method(run_dpsi, ("lsv", "bunch"), (), adjusts=False),
    "het": Method(run_het, ("lsv", "bunch"), ("fdr", "tests"), adjusts=False),
}


def split_options(compare: str, options: dict[str, Any]) -> tuple[Question, ComparisonSettings]:
    """Keyword arguments as the two records, checked. A list may be given as text with commas."""
    lists = ("covariates", "groups", "categorical", "numeric", "exclude", "tests")
    options = {name: listed(value) if name in lists else value for name, value in options.items() if value is not None}
    question = Question(compare, **{f.name: options.pop(f.name) for f in fields(Question) if f.name in options})
    settings = ComparisonSettings(**options)
    choices = [("method", settings.method, METHODS), ("statistic", settings.statistic, STATISTICS)]
    for what, name, known in choices + [("test", name, TESTS) for name in settings.tests or [""]]:
        if name not in known:
            raise InputError(f"There is no {what} '{name}'. Choose from: {', '.join(known)}.")
    for name in {name for method in METHODS.values() for name in method.options} - {*METHODS[settings.method].options}:
        if getattr(settings, name) != getattr(ComparisonSettings, name):
            users = ", ".join(other for other, method in METHODS.items() if name in method.options)
            raise InputError(f"{settings.method} does not use --{name.replace('_', '-')}, which is for {users}.")
    return question, settings


def plan(study: Study, question: Question, settings: ComparisonSettings, executor: Executor) -> Job:
    """Check that the method can answer the question on this study."""
    name, platform = settings.method, study.platform(settings.platform)
    usable = {other: kinds for other in METHODS if (kinds := _kinds(study, platform, other))}
    if name not in usable:
        lack = f"{platform} signal" if study.genes["isoforms"].any() else "junctions without a catalog of isoforms"
        remedy = f"Use --method {' or '.join(usable)}." if usable else "Check the inputs of lrsplice quantify."
        raise InputError(f"{name} finds nothing to test in {study.path}, which holds {lack}. {remedy}")
    if settings.events and settings.events not in usable[name]:
        taken = " or ".join(usable[name])
        raise InputError(f"In {study.path}, the method {name} takes --events {taken}, not {settings.events}.")
    measured = study.samples.index.isin(study.libraries(platform).index)
    design = build_design(
        study.samples, replace(question, exclude=[*question.exclude, *study.samples.index[~measured]])
    )
    check_design(name, design)
    return Job(study, design, settings, settings.events or usable[name][0], platform, executor)


def check_design(name: str, design: Design) -> None:
    if not METHODS[name].adjusts and (design.covariates or not design.pairs):
        what = "adjust for covariates or pairs" if design.covariates else "test anything but pairs of groups"
        raise InputError(f"{name} cannot {what}. Use --method dsr or isoform, which can.")


def find(job: Job) -> Findings:
    findings = METHODS[job.settings.method].run(job)
    set_aside_borrowed_changes(job, findings)
    return findings


def _kinds(study: Study, platform: str, method: str) -> list[str]:
    if method == "isoform":
        return ["isoform"] if study.has("isoform_depth", platform) and study.genes["isoforms"].any() else []
    if method == "dsa":
        return ["intron"] if study.has("edge_counts", platform) and study.genes["edges"].any() else []
    if not study.has("counts", platform) and (method, platform) != ("paths", "array"):
        return []
    stored = study.reader("events").table()["kind"].unique().to_pylist()
    return [kind for kind in METHODS[method].kinds if kind in stored and (platform != "array" or kind == "path")]


def listed(value: Any) -> tuple[str, ...]:
    parts = value.split(",") if isinstance(value, str) else value
    return tuple(part.strip() for part in parts if part.strip())
