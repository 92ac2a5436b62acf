"""Check, plan, and take each step that is not already done."""

import inspect
import logging
import textwrap
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from lrsplice.differential.options import FDR, HET_TESTS, MIN_DELTA, MIN_READS, STATISTIC, EventKind, Names, Statistic
from lrsplice.discover.options import MIN_CONFIDENCE
from lrsplice.io.annotation.read import parsed_once
from lrsplice.io.genome import Genome, open_genome
from lrsplice.io.sheet import read_sheet
from lrsplice.longreads.align.options import ALIGNER, MAX_INTRON, AlignerName
from lrsplice.longreads.label_schemes import checked_choices
from lrsplice.pipeline.comparisons import Comparisons, choose
from lrsplice.pipeline.inputs import RunFolder, RunInputs, check_files, check_needs
from lrsplice.pipeline.steps import FOLDERS, LABEL_OPTIONS, Planner, Step, result_path
from lrsplice.report.page import write_report
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.locks import sweep
from lrsplice.runtime.messages import contents_repr, only_warnings, overheard
from lrsplice.runtime.options import Flag, checked, one_or_many
from lrsplice.runtime.output import described, scratch_folder
from lrsplice.runtime.output_lock import OutputLock
from lrsplice.runtime.record import place
from lrsplice.shortreads.options import JUNCTION_FORMAT, JunctionFormat
from lrsplice.store.catalog import catalog_file
from lrsplice.store.discovery import DiscoveryFolder
from lrsplice.store.results import Result, read_result

log = logging.getLogger(__name__)

File = Path | str

DISCOVERY_OPTIONS = ["min_confidence", "aligner", "max_intron", *LABEL_OPTIONS]
TEST_OPTIONS = """method covariates pairs formula reference groups contrast categorical numeric exclude events min_reads
fdr min_delta statistic zero_inflated tests""".split()
# Of these packages, only the warnings are passed on during a step. The plan or another step says the rest.
SAID_ELSEWHERE = {"discover": "lrsplice.shortreads", "validate": "lrsplice", "test": "lrsplice.differential.testing"}


class Analysis(NamedTuple):
    plan: pd.DataFrame  # step, output, description, and status: planned, done, reused or skipped
    results: dict[str, Result]  # by file name, the main one first
    report: Path | None

    def __repr__(self) -> str:
        return contents_repr(self)


@checked(
    Flag("guide", False), MIN_CONFIDENCE, ALIGNER, MAX_INTRON, JUNCTION_FORMAT, MIN_READS, FDR, MIN_DELTA, STATISTIC
)
@one_or_many
def run(
    sheet: File | pd.DataFrame,
    out: File,
    *,
    genome: File | None = None,
    annotation: File | None = None,
    isoforms: File | None = None,
    previous: File | None = None,
    tss_peaks: File | None = None,
    polya_peaks: File | None = None,
    probes: Sequence[File] = (),
    guide: bool | None = None,
    min_confidence: float = MIN_CONFIDENCE.default,
    correct_bias: bool = True,
    test: bool = True,
    compare: str | None = None,
    method: Names = None,
    covariates: Names = None,
    pairs: str | None = None,
    formula: str | None = None,
    reference: str | None = None,
    groups: Names = None,
    contrast: str | None = None,
    categorical: Names = None,
    numeric: Names = None,
    exclude: Names = None,
    events: EventKind | None = None,
    min_reads: int = MIN_READS.default,
    fdr: float = FDR.default,
    min_delta: float = MIN_DELTA.default,
    statistic: Statistic = STATISTIC.default,
    zero_inflated: bool = False,
    tests: Names = HET_TESTS,
    domains: File | None = None,
    junction_format: JunctionFormat | None = None,
    aligner: AlignerName = ALIGNER.default,
    max_intron: int | None = MAX_INTRON.default,
    index: File | None = None,
    cell_tag: str | None = None,
    umi_tag: str | None = None,
    name_pattern: str | None = None,
    scans: File | None = None,
    dry_run: bool = False,
    threads: int = 1,
) -> Analysis:
    """Take every step that the sheet allows, in the folder `out`. Steps that are up to date there are reused.

    The catalog is `isoforms`, else what the long reads show, else `annotation`. The short reads of half the samples
    guide discovery and the others validate it; `guide` makes that all or none. `previous` is an earlier run or
    discovery, whose genes and isoforms keep their identifiers.
    `tss_peaks`, `polya_peaks`, `cell_tag`, `umi_tag` and `name_pattern` are those of `discover`.
    `compare` is the column to test, by default the obvious one. The keywords from `method` to
    `domains` are those of `test`, but `method` may list several. `dry_run` checks and plans, and writes nothing.
    """
    changed = {name: value for name, value in locals().items() if not _is_default(name, value)}
    design = {name: changed[name] for name in TEST_OPTIONS if name in changed}
    discovery = {name: changed[name] for name in DISCOVERY_OPTIONS if name in changed}
    if not test and (compare or design):
        raise InputError("--no-test leaves nothing to compare. Leave out either it or the options of the comparison.")
    out, source = Path(out), sheet if isinstance(sheet, pd.DataFrame) else Path(sheet)
    files = {"genome": genome, "annotation": annotation, "isoforms": isoforms, "domains": domains}
    files |= {"tss_peaks": tss_peaks, "polya_peaks": polya_peaks}
    files["previous"] = previous and catalog_file(previous)
    given = {name: _path(file) for name, file in files.items()}
    options = dict(compare=compare, test=test, guide=guide, junction_format=junction_format, **discovery, **design)
    options["correct_bias"] = correct_bias
    named = given | {"sheet": source, "probes": probes}
    lock = described(OutputLock("run", out), named | options, named)
    lock.check()
    with nullcontext() if dry_run else lock.hold(), parsed_once():
        log.info("Checking the inputs.")
        with scratch_folder() as scratch:
            with only_warnings(), overheard() as heard:
                inputs = RunInputs(
                    read_sheet(sheet),
                    source,
                    **given,
                    probes=list(map(Path, probes)),
                    index=_path(index),
                    junction_format=junction_format,
                )
                check_needs(inputs)
                checked_choices(cell_tag, umi_tag, name_pattern)
                if (cell_tag or umi_tag or name_pattern) and not inputs.discovers:
                    raise InputError(
                        "--cell-tag, --umi-tag and --name-pattern are for discovery, and this run discovers nothing. "
                        "To count a catalog with them, use discover --known-only and then quantify --long-counts."
                    )
                comparisons = choose(inputs.sheet, compare, inputs.has_catalog, design) if test else Comparisons()
                ready, cache = RunGenome(Path(genome), out, scratch) if genome else None, Path(scans or out / "scans")
                long_files = check_files(inputs, ready.opened if ready else None, cache, scratch, Executor(threads))
            planner = Planner(
                inputs, out, ready.path if ready else None, long_files, cache, guide, discovery, correct_bias, threads
            )
            steps, warnings = planner.steps(comparisons), [text for _, text in heard]
            settings = {name: value for name, value in options.items() if value is not None}
            settings |= {"compare": comparisons.compare} if comparisons.compare else {}
            report = _report(inputs, out, steps, warnings, settings)
            folder = RunFolder(lock, [step.lock for step in (*steps, report)], inputs)
            plan = _plan(steps, partial(_report, inputs, out, warnings=warnings, options=settings), comparisons)
            if dry_run:
                return Analysis(plan, {}, None)
            if (plan["status"] == "planned").any():
                report.lock.withdraw()
            folder.take_over()
            if ready:
                ready.keep()
        sweep(cache)
        statuses = [_take(step, number, steps[number:]) for number, step in enumerate(steps, 1)]
        taken = [step for step, status in zip(steps, statuses, strict=True) if status != "skipped"]
        plan["status"] = [*statuses, _take(_report(inputs, out, taken, warnings, settings), len(plan), [])]
    files_made = [step.lock.out for step in taken if step.lock.command == "test"]
    results = {path.stem: read_result(result_path(out, path.stem)) for path in files_made}
    return Analysis(plan, results, out / "report.html")


def _is_default(name: str, value: Any) -> bool:
    default = inspect.signature(run).parameters[name].default
    return isinstance(value, str | float | int | None) and value == default


def _path(file: File | None) -> Path | None:
    return Path(file) if file else None


def _report(inputs: RunInputs, out: Path, steps: Sequence[Step], warnings: list[str], options: dict[str, Any]) -> Step:
    """With the warnings that the steps have recorded, so that those of reused ones are not lost."""
    locks = [step.lock for step in steps]
    shown = {FOLDERS[lock.command]: lock.out for lock in locks if lock.command not in ("test", "project")}
    shown |= {"results": [lock.out for lock in locks if lock.command == "test"]}  # type: ignore[dict-item]
    if inputs.isoforms and inputs.sheet.files["long_reads"]:
        shown["discovery"] = out / "study" / "long_reads"  # where quantify counted them
    warnings = list(dict.fromkeys([*warnings, *(text for lock in locks for text in lock.earlier().warnings)]))
    arguments = {"out_file": out / "report.html", "warnings": warnings, "options": options, **shown}
    return Step(write_report, arguments, "Write the report.")


def _plan(steps: Sequence[Step], report_on: Callable[[list[Step]], Step], comparisons: Comparisons) -> pd.DataFrame:
    rows, outdated = [], list[Path]()

    def add(step: Step) -> str:
        lock = step.lock
        if any(file.is_relative_to(made) for file in lock.inputs for made in outdated):
            status = "planned"
        else:
            status = "skipped" if step.is_skipped else "reused" if lock.is_done() else "planned"
        outdated.extend([lock.out] * (status == "planned"))
        rows.append((lock.command, str(lock.out), step.description, status))
        return status

    add(report_on([step for step in steps if add(step) != "skipped"]))
    remarks = {"planned": "", "reused": " (up to date)", "skipped": " (nothing to test)"}
    lines = ["Plan:"]
    for number, (command, output, description, status) in enumerate(rows, 1):
        lines.append(f"{number:>3}. {command:<9} {output}{remarks[status]}")
        lines += textwrap.wrap(description, 100, initial_indent=" " * 15, subsequent_indent=" " * 15)
    log.info("%s", "\n".join([*lines, *comparisons.notes, ""]))
    return pd.DataFrame(rows, columns=["step", "output", "description", "status"])


def _take(step: Step, number: int, later: Sequence[Step]) -> str:
    lock = step.lock
    if step.is_skipped:
        log.info("Step %d (test) is skipped: no gene has several TSSs or poly(A) sites.", number)
        return "skipped"
    if not (reused := lock.reuse()):
        with only_warnings(SAID_ELSEWHERE[lock.command]) if lock.command in SAID_ELSEWHERE else nullcontext():
            step.function(**step.arguments)
        log.info("Step %d (%s) wrote %s.", number, lock.command, lock.out)
        # If the run ends here, nothing that was made from the earlier version may lie beside the new one.
        for other in (other.lock for other in later):
            if not other.is_done():
                other.withdraw()
    if lock.command == "discover" and not DiscoveryFolder(lock.out).summary["isoforms"]:
        raise InputError(
            f"The long reads show no isoform: {lock.out / 'summary.json'} says what became of them. "
            "Add reads, or give a catalog with --isoforms."
        )
    return "reused" if reused else "done"


class RunGenome:
    def __init__(self, source: Path, out: Path, scratch: Path) -> None:
        """Writes to `scratch` alone. `path` is what the steps are to read, once `keep` has been called."""
        self._lock = lock = OutputLock("genome", out / "genome", inputs=[source])
        lock.options = {"genome": place(source, lock.folder)}
        self._kept = lock.is_done()
        opened = open_genome(lock.out / min(lock.earlier().files, key=len) if self._kept else source, scratch)
        self.opened = Genome(opened.path, opened.index, source)
        self._ready = opened.path == source
        self.path = source if self._ready else lock.out / opened.path.name

    def keep(self) -> None:
        if self._ready:
            self._lock.withdraw()
        elif not self._kept:
            with self._lock.hold(), self._lock.staging() as staging:
                for file in (Path(f"{self.opened.path}{suffix}") for suffix in ("", ".fai", ".gzi")):
                    if file.exists():
                        file.rename(staging / file.name)
