"""Result tables, joined again to the study and the design that they came from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples
from lrsplice.stats.design import Design, build_design
from lrsplice.stats.variables import Question
from lrsplice.store.results import Result, companion, read_result
from lrsplice.store.study import Study

Results = Sequence[Path | str | Result] | Mapping[str, Path | str | Result]


@dataclass(frozen=True)
class Comparison:
    name: str
    result: Result
    design: Design
    platform: str

    @property
    def effect_labels(self) -> list[str]:
        """For column names and for lists with commas."""
        names = self.design.effect_names
        labels = [self.name] if len(names) == 1 else [f"{self.name}:{name.replace(' ', '')}" for name in names]
        return [label.replace(",", "_") for label in labels]


def open_comparisons(study: Study, results: Results) -> list[Comparison]:
    return [_open(study, name, given) for name, given in _named(results).items()]


def read_results(results: Results, parts: Collection[str]) -> dict[str, Result]:
    """The results by name, whatever study or program they came from."""
    return {name: r if isinstance(r, Result) else read_result(r, parts) for name, r in _named(results).items()}


def _named(results: Results) -> dict[str, Path | str | Result]:
    """Each is named by its key in a mapping, or else after its file, or its method if it has no file."""
    named = list(results.items()) if isinstance(results, Mapping) else [(_name(given), given) for given in results]
    names = [name for name, _ in named]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two result tables are called {repeated[0]}. Give each once, under a name of its own.")
    return dict(named)


def _name(given: Path | str | Result) -> str:
    return given.info.get("method", "result") if isinstance(given, Result) else companion(Path(given), "json").stem


def _open(study: Study, name: str, given: Path | str | Result) -> Comparison:
    result, source = (given, name) if isinstance(given, Result) else (read_result(given, ()), given)
    info, sheet = result.info, study.samples
    if "effects" not in info:
        raise InputError(
            f"{source} does not say what was compared. Give a table of lrsplice test, with its {name}.json beside it."
        )
    platform = study.platform(info["platform"])
    foreign = [sample for sample in info["samples"] if sample not in study.libraries(platform).index]
    foreign += result.table["gene_id"][~result.table["gene_id"].isin(study.genes.index)].tolist()
    if foreign:
        raise InputError(f"{source} was not made from {study.path}, which lacks {examples(foreign)}. Give its study.")
    typed = {kind: [c for c, own in info["types"].items() if own == kind] for kind in ("categorical", "numeric")}
    others = sheet.index.difference(info["samples"]).tolist()
    question = Question(info["compare"], formula=info["formula"], exclude=others)
    design = build_design(sheet, replace(question, categorical=typed["categorical"], numeric=typed["numeric"]))
    if design.record()["groups"] != info["groups"]:
        raise InputError(f"The samples of {study.path} were in other groups when {source} was made. Test them again.")
    effects = np.array([[weights[level] for level in design.levels] for weights in info["effects"].values()])
    return Comparison(name, result, replace(design, effects=effects, effect_names=list(info["effects"])), platform)
