"""Several results of one study, each under a name of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lrsplice.runtime.errors import InputError
from lrsplice.stats.design import Design
from lrsplice.store.opening import open_result
from lrsplice.store.results import Result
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
    named = open_results(results, study)
    if tails := [result for result in named.values() if result.kind == "tail"]:
        raise InputError(f"{tails[0]} tests tail lengths, not splicing. Give a result of another method.")
    return [Comparison(name, result, result.design, result.info["platform"]) for name, result in named.items()]


def open_results(results: Results, study: Study | None = None) -> dict[str, Result]:
    """Each is named by its key in a mapping, or else by its own name."""
    if isinstance(results, Mapping):
        return {name: open_result(given, study) for name, given in results.items()}
    named: dict[str, Result] = {}
    for result in (open_result(given, study) for given in ([results] if isinstance(results, Result) else results)):
        if result.name in named:
            raise InputError(f"Two result tables are called {result.name}. Give each once, under a name of its own.")
        named[result.name] = result
    return named
