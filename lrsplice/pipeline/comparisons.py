"""What a run compares, on which platforms and by which methods, and why."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lrsplice.differential.options import METHOD
from lrsplice.differential.planning import METHOD_OPTIONS, METHODS, NO_REPLICATES, check_design, listed, split_options
from lrsplice.io.sheet import Sheet
from lrsplice.io.tables import column_key
from lrsplice.model.platforms import PLATFORMS
from lrsplice.runtime.errors import InputError
from lrsplice.stats.design import Design, build_design
from lrsplice.stats.variables import Question

log = logging.getLogger(__name__)

CONDITIONS = "condition conditions group groups treatment".split()
NUISANCES = """batch lane run flowcell plate date operator replicate rep barcode sex gender age rin pmi patient donor
subject individual pair litter note notes comment comments description""".split()
LARGE_GROUP = 30
REASONS = {
    "isoform": "it tests each isoform's share of its gene",
    "dsr": "it also sees junctions that the catalog lacks",
    "paths": "arrays measure paths, not reads",
    "het": f"groups of {LARGE_GROUP} or more may hold outliers and subgroups",
}


class Test(NamedTuple):
    platform: str
    method: str
    reason: str
    options: dict[str, Any]
    design: Design
    of_ends: bool = False  # the test of TSSs and poly(A) sites that long reads get by default

    @property
    def name(self) -> str:
        return f"{self.platform}_{'ends' if self.of_ends else self.method}"


@dataclass
class Comparisons:
    compare: str | None = None
    tests: list[Test] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def platform_samples(sheet: Sheet) -> dict[str, list[str]]:
    """The platforms that the sheet has, the largest first."""
    samples = {name: list(files) for name, platform in PLATFORMS.items() if (files := sheet.files[platform.column])}
    return dict(sorted(samples.items(), key=lambda item: -len(item[1])))


def choose(sheet: Sheet, compare: str | None, catalog: bool, options: Mapping[str, Any]) -> Comparisons:
    """`options` are those of `test`, but `method` may list several."""
    options, chosen = dict(options), Comparisons(compare)
    methods = [METHOD.check(name) for name in listed(options.pop("method", ()))]
    if not compare:
        chosen.compare = _obvious_column(sheet, options)
        if not chosen.compare:
            if options or methods:
                raise InputError(f"{sheet.path} has no condition to test. Name its column with --compare.")
            return Comparisons(notes=["Nothing is tested: no column of the sheet gives conditions. See --compare."])
        chosen.notes.append(f"The column '{chosen.compare}' is taken as the condition. --compare names another.")
    question = split_options(str(chosen.compare), **options)[0]
    designs = _designs(sheet, question, chosen.notes)
    for platform, design in designs.items():
        asked = {name: "as --method asks" for name in methods if METHODS[name].reads(platform, catalog)}
        for method, reason in (asked if methods else _suited(platform, design, catalog)).items():
            check_design(method, design)
            chosen.tests.append(Test(platform, method, reason, _options_of(method, options), design))
        if platform == "long" and catalog and design.replicated and not methods and not options.get("events"):
            reason = "it tests the use of TSSs and poly(A) sites"
            chosen.tests.append(
                Test(platform, "dsr", reason, _options_of("dsr", options) | {"events": "end"}, design, True)
            )
        if methods and not asked:
            chosen.notes.append(
                f"The {PLATFORMS[platform].words} are not tested: --method names none that can read them."
            )
    for name in (name for name in methods if all(test.method != name for test in chosen.tests)):
        lack = "these samples' platform" if catalog else "short reads without a catalog of isoforms"
        raise InputError(f"{name} cannot test {lack}. Leave out --method, and one that can is chosen.")
    _describe(sheet, chosen.tests[0].design, chosen.notes)
    return chosen


def _options_of(method: str, options: Mapping[str, Any]) -> dict[str, Any]:
    foreign = {*METHOD_OPTIONS} - {*METHODS[method].options}
    return {name: value for name, value in options.items() if name not in foreign}


def _obvious_column(sheet: Sheet, options: Mapping[str, Any]) -> str | None:
    """A column is obvious by its name, or as the only one that could hold conditions and sorts samples into groups."""
    table = sheet.covariates
    adjusted = [column_key(name) for key in ("covariates", "pairs") for name in listed(options.get(key, ()))]
    varied = [name for name in table if table[name].nunique() > 1 and column_key(name) not in (*NUISANCES, *adjusted)]
    named = [name for name in table if column_key(name) in CONDITIONS and column_key(name) not in adjusted]
    if len(both := [name for name in named if name in varied]) == 1:
        return both[0]
    varied = [name for name in varied if name in named or not _are_identifiers(table[name].dropna())]
    if not varied:
        return None
    cells = table[varied[0]].dropna()
    if len(varied) == 1 and not named and (cells.nunique() == 2 or not _are_numbers(cells)):
        return varied[0]
    raise InputError(
        f"{sheet.path} does not show what to compare: {' or '.join(map(repr, both or varied))}? "
        "Name the column with --compare, and any to adjust for with --covariates; or give --no-test."
    )


def _are_numbers(cells: pd.Series) -> bool:
    return bool(pd.to_numeric(cells, errors="coerce").notna().all())


def _are_identifiers(cells: pd.Series) -> bool:
    return len(cells) > 2 and cells.is_unique and not _are_numbers(cells)


def _designs(sheet: Sheet, question: Question, notes: list[str]) -> dict[str, Design]:
    """The largest platform must be able to answer. A smaller one is tested if it can."""
    table, designs, failures = sheet.covariates, dict[str, Design](), dict[str, InputError]()
    compared = question.compared(table)
    for platform, samples in platform_samples(sheet).items():
        try:
            others = table.index.difference(samples)
            designs[platform] = build_design(table, replace(question, exclude=[*question.exclude, *others]))
        except InputError as error:
            if table.loc[samples, compared].nunique().min() < 2:
                failures[platform] = error
            elif not designs:
                raise
            elif not table.loc[samples, compared].duplicated().any():
                notes.append(f"The {PLATFORMS[platform].words} are not tested: they have no replicates.")
            else:
                # Only the cause is passed on. The advice to change the model would spoil the other platforms' tests.
                cause = str(error).split(". ")[0].removesuffix(".")
                log.warning(
                    "The %s are not tested. %s. The other tests are not affected.", PLATFORMS[platform].words, cause
                )
    if not designs:
        raise InputError(
            f"{sheet.path}: '{question.compare}' does not vary among the samples of any one platform, and platforms "
            "cannot be compared with each other. Choose another column, or give --no-test."
        ) from next(iter(failures.values()))
    notes += [
        f"The {PLATFORMS[name].words} are not tested: they are all of one {question.compare}." for name in failures
    ]
    if not (replicated := {name: design for name, design in designs.items() if design.replicated}):
        log.warning(NO_REPLICATES)
        return designs
    notes += [
        f"The {PLATFORMS[name].words} are not tested: they have no replicates."
        for name in designs
        if name not in replicated
    ]
    return replicated


def _suited(platform: str, design: Design, catalog: bool) -> dict[str, str]:
    methods: Sequence[str] = {"array": ["paths"], "short": ["isoform", "dsr"]}.get(platform, ["isoform"])
    reasons = {name: REASONS[name] for name in methods} if catalog else {"dsr": "it needs no catalog of isoforms"}
    if (
        platform != "array"
        and design.pairs
        and not design.covariates
        and np.bincount(design.groups).min() >= LARGE_GROUP
    ):
        reasons["het"] = REASONS["het"]
    return reasons


def _describe(sheet: Sheet, design: Design, notes: list[str]) -> None:
    effects = "; ".join(design.effect_names[:6]) + "; ..." * (len(design.effect_names) > 6)
    reference = "" if design.numeric else f" The reference is {design.levels[0]}; --reference changes it."
    notes.append(f"The model is {design.formula}, and effects are {effects}.{reference}")
    table, used = sheet.covariates.loc[design.samples], design.types
    unused = [name for name in table if name not in used and table[name].nunique() > 1]
    if unused:
        notes.append(f"Not adjusted for: {', '.join(unused)}. See --covariates and --pairs.")
    for name in unused if design.replicated and not design.numeric else ():
        cells = table[name]
        nested = pd.Series(design.groups, table.index).groupby(cells).nunique().max() == 1
        if nested and column_key(name) in NUISANCES and cells.notna().all() and 2 * cells.nunique() <= len(cells):
            log.warning("'%s' is confounded with '%s': any difference may be due to either.", name, design.compare)
