"""Check, plan, and take each step that is not already done."""

import logging
import textwrap
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from lrsplice.io.genome import Genome, open_genome
from lrsplice.io.sheet import read_sheet
from lrsplice.pipeline.comparisons import Comparisons, choose
from lrsplice.pipeline.folder import RunFolder
from lrsplice.pipeline.inputs import RunInputs, check_files, check_needs
from lrsplice.pipeline.steps import FOLDERS, Planner, Step, result_path
from lrsplice.report.page import write_report
from lrsplice.runtime.arguments import one_or_many
from lrsplice.runtime.claim import Claim
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.locks import sweep
from lrsplice.runtime.messages import contents_repr, only_warnings, overheard
from lrsplice.runtime.output import described, scratch_folder
from lrsplice.runtime.record import place
from lrsplice.store.discovery import DiscoveryFolder
from lrsplice.store.results import Result, read_result

log = logging.getLogger(__name__)


File = Path | str


class Analysis(NamedTuple):
    plan: pd.DataFrame  # step, output, description, and status: planned, done or reused
    results: dict[str, Result]  # by file name, the main one first
    report: Path | None

    def __repr__(self) -> str:
        return contents_repr(self)


@one_or_many
def run(
    sheet: File,
    out: File,
    *,
    genome: File | None = None,
    annotation: File | None = None,
    isoforms: File | None = None,
    probes: Sequence[File] = (),
    compare: str | None = None,
    test: bool = True,
    guide: bool = True,
    min_confidence: float | None = None,
    domains: File | None = None,
    junction_format: str | None = None,
    index: File | None = None,
    scans: File | None = None,
    dry_run: bool = False,
    threads: int = 1,
    **design: Any,
) -> Analysis:
    """Take every step that the sheet allows, in the folder `out`. Steps that are up to date there are reused.

    The catalog is `isoforms`, else what the long reads show, else `annotation`. Short reads guide discovery unless
    `guide` is false. `compare` is the column to test, by default the obvious one, and `design` are options of `test`,
    such as `covariates`; `method` may list several. `dry_run` checks the inputs and plans, and writes nothing.
    """
    out, design = Path(out), {name: value for name, value in design.items() if value is not None}
    if not test and (compare or design):
        raise InputError("--no-test leaves nothing to compare. Leave out either it or the options of the comparison.")
    discovery = {} if min_confidence is None else {"min_confidence": min_confidence}
    files = {"sheet": sheet, "genome": genome, "annotation": annotation, "isoforms": isoforms}
    given = {name: _path(file) for name, file in (files | {"domains": domains}).items()}
    options = dict(compare=compare, test=test, guide=guide, junction_format=junction_format, **discovery, **design)
    claim = described(Claim("run", out), given | options | {"probes": probes}, [*given, "probes"])
    claim.check()
    with nullcontext() if dry_run else claim.hold():
        log.info("Checking the inputs.")
        with scratch_folder() as scratch:
            with only_warnings(), overheard() as heard:
                inputs = RunInputs(
                    read_sheet(sheet),
                    **{name: path for name, path in given.items() if name != "sheet"},
                    probes=list(map(Path, probes)),
                    index=_path(index),
                    junction_format=junction_format,
                )
                check_needs(inputs)
                comparisons = choose(inputs.sheet, compare, inputs.has_catalog, design) if test else Comparisons()
                ready, cache = RunGenome(Path(genome), out, scratch) if genome else None, Path(scans or out / "scans")
                long_files = check_files(inputs, ready.opened if ready else None, cache, scratch, Executor(threads))
            planner = Planner(inputs, out, ready.path if ready else None, long_files, cache, guide, discovery, threads)
            steps, warnings = planner.steps(comparisons), [text for _, text in heard]
            settings = {name: value for name, value in options.items() if value is not None}
            settings |= {"compare": comparisons.compare} if comparisons.compare else {}
            report = _report(out, steps, warnings, settings)
            folder = RunFolder(claim, [step.claim for step in (*steps, report)], inputs)
            plan = _plan([*steps, report], comparisons)
            if dry_run:
                return Analysis(plan, {}, None)
            if (plan["status"] != "reused").any():
                report.claim.withdraw()
            folder.take_over()
            if ready:
                ready.keep()
        sweep(cache)
        statuses = [_take(step, steps[number + 1 :]) for number, step in enumerate(steps)]
        plan["status"] = [*statuses, _take(_report(out, steps, warnings, settings), [])]
    results = {own.name: read_result(result_path(out, own.name)) for own in comparisons.tests}
    return Analysis(plan, results, out / "report.html")


def _path(file: File | None) -> Path | None:
    return Path(file) if file else None


def _report(out: Path, steps: Sequence[Step], warnings: list[str], options: dict[str, Any]) -> Step:
    """With the warnings that the steps have recorded, so that those of reused ones are not lost."""
    claims = [step.claim for step in steps]
    shown = {FOLDERS[claim.command]: claim.out for claim in claims if claim.command not in ("test", "project")}
    shown |= {"results": [claim.out for claim in claims if claim.command == "test"]}  # type: ignore[dict-item]
    warnings = list(dict.fromkeys([*warnings, *(text for claim in claims for text in claim.earlier().warnings)]))
    arguments = {"out_file": out / "report.html", "warnings": warnings, "options": options, **shown}
    return Step(write_report, arguments, "Sum it all up.")


def _plan(steps: Sequence[Step], comparisons: Comparisons) -> pd.DataFrame:
    rows, outdated = [], list[Path]()
    for step in steps:
        claim = step.claim
        if any(file.is_relative_to(made) for file in claim.inputs for made in outdated) or not claim.is_done():
            outdated.append(claim.out)
        rows.append((claim.command, str(claim.out), step.description, "planned" if claim.out in outdated else "reused"))
    lines = ["Plan:"]
    for number, (command, output, description, status) in enumerate(rows, 1):
        lines.append(f"{number:>3}. {command:<9} {output}{' (up to date)' * (status == 'reused')}")
        lines += textwrap.wrap(description, 100, initial_indent=" " * 15, subsequent_indent=" " * 15)
    log.info("%s", "\n".join([*lines, *comparisons.notes]))
    return pd.DataFrame(rows, columns=["step", "output", "description", "status"])


def _take(step: Step, later: Sequence[Step]) -> str:
    claim = step.claim
    if not (reused := claim.reuse()):
        log.info("\n== %s: %s", claim.command, claim.out)
        step.function(**step.arguments)
        # If the run ends here, nothing that was made from the earlier version may lie beside the new one.
        for other in (other.claim for other in later):
            if not other.is_done():
                other.withdraw()
    if claim.command == "discover" and not DiscoveryFolder(claim.out).summary["isoforms"]:
        raise InputError(
            f"The long reads show no isoform: {claim.out / 'summary.json'} says what became of them. "
            "Add reads, or give a catalog with --isoforms."
        )
    return "reused" if reused else "done"


class RunGenome:
    def __init__(self, source: Path, out: Path, scratch: Path) -> None:
        """Writes to `scratch` alone. `path` is what the steps are to read, once `keep` has been called."""
        self._claim = claim = Claim("genome", out / "genome", inputs=[source])
        claim.options = {"genome": place(source, claim.folder)}
        self._kept = claim.is_done()
        opened = open_genome(claim.out / min(claim.earlier().files, key=len) if self._kept else source, scratch)
        self.opened = Genome(opened.path, opened.index, source)
        self._ready = opened.path == source
        self.path = source if self._ready else claim.out / opened.path.name

    def keep(self) -> None:
        if self._ready:
            self._claim.withdraw()
        elif not self._kept:
            with self._claim.hold(), self._claim.draft() as draft:
                for file in (Path(f"{self.opened.path}{suffix}") for suffix in ("", ".fai", ".gzi")):
                    if file.exists():
                        file.rename(draft / file.name)
