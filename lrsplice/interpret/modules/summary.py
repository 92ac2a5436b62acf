"""`modules`: from a study and its results to typed modules, their isoforms and their coupling."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from lrsplice.differential.options import MIN_DELTA
from lrsplice.draw.options import PLOT_FORMAT, PlotFormat
from lrsplice.draw.sets import upset_plot
from lrsplice.draw.style import save_figure
from lrsplice.draw.words import spoken
from lrsplice.interpret.modules.calls import heatmap_table, joined, junction_table, summary_table
from lrsplice.interpret.modules.event_types import TYPES
from lrsplice.interpret.modules.molecules import coupling_table
from lrsplice.interpret.modules.options import MIN_COMPARISONS, MIN_PSI, MIN_READS, SIMPLIFY_DELTA, STEADY_DELTA
from lrsplice.interpret.modules.survey import GeneBoundaries, ModuleSettings, survey_block
from lrsplice.interpret.modules.usage import Grouping
from lrsplice.io.tables import write_table
from lrsplice.longreads.run_folder import Inputs
from lrsplice.model.platforms import PlatformName
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.messages import contents_repr, counted
from lrsplice.runtime.options import checked
from lrsplice.runtime.output import staged_folder, writes
from lrsplice.runtime.progress import track
from lrsplice.stats.variables import find_name
from lrsplice.store.comparisons import Results, open_comparisons
from lrsplice.store.results import Result
from lrsplice.store.study import Study

log = logging.getLogger(__name__)

BLOCK_VALUES = 400_000
TABLES = ("summary", "junctions", "heatmap", "ways", "coupling")


@dataclass(frozen=True)
class Modules:
    """The tables that `modules` writes. `junctions` holds the events of all types."""

    summary: pd.DataFrame
    junctions: pd.DataFrame
    heatmap: pd.DataFrame
    ways: pd.DataFrame
    comparisons: list[str]  # as the columns name them
    coupling: pd.DataFrame | None = None

    def __repr__(self) -> str:
        return contents_repr(self)

    def events(self, kind: str) -> pd.DataFrame:
        return self.junctions[self.junctions["event_type"] == kind].reset_index(drop=True)


@checked(MIN_PSI, MIN_READS, SIMPLIFY_DELTA, MIN_DELTA, STEADY_DELTA, MIN_COMPARISONS, PLOT_FORMAT)
@writes("modules", "study results long_reads genome", "summary.tsv junctions.tsv")
def modules(
    study: Path | str,
    results: Results | Path | str | Result = (),
    out: Path | str | None = None,
    *,
    by: str | None = None,
    platform: PlatformName | None = None,
    min_psi: float = MIN_PSI.default,
    min_reads: float = MIN_READS.default,
    simplify_delta: float = SIMPLIFY_DELTA.default,
    min_delta: float = MIN_DELTA.default,
    steady_delta: float = STEADY_DELTA.default,
    min_comparisons: int = MIN_COMPARISONS.default,
    only_changing: bool = False,
    long_reads: Inputs | None = None,
    genome: Path | str | None = None,
    coupling: bool = True,
    plot_format: PlotFormat = PLOT_FORMAT.default,
    threads: int = 1,
) -> Modules:
    """Cut a study's splice graphs into modules, type their events, and call them in each result's comparison.

    `results` are tables of `test`, by any method: files or `Result`s, in a list or by name. With none, `by` (a
    column of the sheet) and `platform` say whose PSI counts. `long_reads` are files, or a mapping from samples to
    files, for the coupling test; by default they are those that the study counted. A change counts only if it
    goes the same way in `min_comparisons` of the comparisons.
    """
    opened, executor = Study(study), Executor(threads)
    settings = ModuleSettings(min_psi, min_reads, simplify_delta, min_delta, steady_delta, min_comparisons)
    results = [results] if isinstance(results, Path | str | Result) else results
    if results and (by or platform):
        raise InputError("A result table brings its own groups and platform. Leave out --by and --platform.")
    if not results and (only_changing or simplify_delta):
        raise InputError("--only-changing and --simplify-delta need a result table. Give one after the study.")
    groupings = compared_groups(opened, results) or [_plain_groups(opened, by, opened.platform(platform))]
    check_comparisons(groupings, min_comparisons)
    found, boundaries = find_modules(opened, groupings, settings, executor)
    if found.summary.empty:
        log.warning("No gene has a module. Lower --min-reads or --min-psi to keep weaker junctions.")
    if coupling:
        pairs = coupling_table(opened, boundaries, long_reads, genome, executor)
        found = replace(found, coupling=pairs)
    if only_changing:
        kept = found.summary["module_id"][found.summary["changing"]]
        for name in ("summary", "junctions", "heatmap", "ways"):
            table = getattr(found, name)
            found = replace(found, **{name: table[table["module_id"].isin(kept)].reset_index(drop=True)})
    if out:
        _write(found, Path(out), plot_format)
    return found


def compared_groups(study: Study, results: Results) -> list[Grouping]:
    if not study.genes["isoforms"].any():
        raise InputError(f"{study.path} has junctions but no exons. Run lrsplice quantify with --isoforms.")
    return [Grouping.of(study, comparison) for comparison in open_comparisons(study, results)]


def check_comparisons(groupings: Sequence[Grouping], needed: int) -> None:
    if needed > max(1, given := sum(len(grouping.labels) for grouping in groupings)):
        raise InputError(
            f"--min-comparisons is {needed}, but the results hold {counted(given, 'comparison')}. Give more results."
        )


def find_modules(
    study: Study, groupings: Sequence[Grouping], settings: ModuleSettings, executor: Executor
) -> tuple[Modules, list[GeneBoundaries]]:
    if lacking := [own.platform for own in groupings if not study.has("edge_counts", own.platform)]:
        raise InputError(f"Modules need reads on junctions, which the {lacking[0]} signal lacks. Use another platform.")
    blocks = list(study.batches(None, groupings[0].platform, BLOCK_VALUES))
    work = partial(survey_block, groupings, settings)
    executor = executor if len(blocks) > 1 else Executor()
    surveys = list(track(executor.map(work, blocks), "Finding modules", len(blocks)))
    labels = [label for grouping in groupings for label in grouping.labels]
    junctions = junction_table(surveys, groupings, settings)
    summary, paths = summary_table(surveys, junctions, labels), joined([survey.paths for survey in surveys])
    found = Modules(summary, junctions, heatmap_table(junctions, summary, labels), paths, labels)
    return found, [gene for survey in surveys for gene in survey.boundaries]


def _plain_groups(study: Study, column: str | None, platform: str) -> Grouping:
    samples = list(study.libraries(platform).index)
    if not column:
        return Grouping("", platform, samples, [""], np.ones((len(samples), 1)))
    cells = study.samples.loc[samples, find_name(column, study.samples.columns, "column")].fillna("NA")
    levels = cells.unique().tolist()
    return Grouping("", platform, samples, levels, 1.0 * (cells.to_numpy(object)[:, None] == np.array(levels, object)))


def _write(found: Modules, out: Path, suffix: str) -> None:
    tables = {name: getattr(found, name) for name in TABLES} | {kind: found.events(kind) for kind in TYPES}
    plots = {"upset": ("Event types of all modules", found.summary)}
    if found.comparisons:
        plots["upset_changing"] = "Event types of changing modules", found.summary[found.summary["changing"]]
    with staged_folder(out) as folder:
        for name, table in tables.items():
            if table is not None:
                write_table(table, folder / f"{name}.tsv")
        for name, (title, own) in plots.items():
            sets = {spoken(kind): own["module_id"][own[kind] > 0] for kind in TYPES if own[kind].any()}
            save_figure(upset_plot(sets, "Modules", title), folder / f"{name}.{suffix}")
