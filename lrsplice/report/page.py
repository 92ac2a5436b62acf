"""`write_report`: one offline page on whichever steps have run."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from lrsplice.catalog.validate.report import add_validation
from lrsplice.discover.report import add_discovery, discovery_pca
from lrsplice.draw.report import Report
from lrsplice.interpret.modules.report import add_modules
from lrsplice.io.files import require_file
from lrsplice.plots.switch import genome_for_orfs
from lrsplice.report.results import add_result
from lrsplice.report.study import add_study
from lrsplice.runtime.output import staged_file, writes
from lrsplice.store.comparisons import Results, read_results
from lrsplice.store.discovery import DiscoveryFolder
from lrsplice.store.source import Source
from lrsplice.store.study import Study

SWITCHES_EACH, SWITCHES_IN_ALL = 5, 12  # that are drawn


@writes("report", "discovery validation study results modules", single=True, out="out_file")
def write_report(
    out_file: Path | str,
    *,
    discovery: Path | str | None = None,
    validation: Path | str | None = None,
    study: Path | str | None = None,
    results: Results = (),
    modules: Path | str | None = None,
    warnings: Sequence[str] = (),
    options: Mapping[str, object] | None = None,
) -> Path:
    """Write one HTML file that needs no network, with the sections that its inputs allow, and return its path.

    `discovery`, `validation`, `study` and `modules` are the folders that those commands wrote. `results` are result
    tables: files or `Result`s, in a list or by name. `warnings` are listed before those that the report finds itself.
    `options` are the caller's own, for the methods; each step's are read from its folder.
    """
    report, named = Report(warnings=list(warnings)), read_results(results, ("switches",))
    report.options["run"] = options or {}
    if discovery:
        add_discovery(report, DiscoveryFolder(discovery))
    if validation:
        require_file(summary := Path(validation, "summary.json"))
        add_validation(report, json.loads(summary.read_bytes()))
    opened = Study(study) if study else None
    if opened:
        add_study(report, opened, next((r.info["compare"] for r in named.values() if "compare" in r.info), None))
    elif discovery and (pca := discovery_pca(DiscoveryFolder(discovery))):
        report.sections["Samples"] = pca
    with genome_for_orfs(opened.genome if named and opened else None) as genome:
        for name, result in named.items():
            drawn = min(SWITCHES_EACH, max(1, SWITCHES_IN_ALL // len(named)))
            add_result(report, Source(name, result, given_study=opened), genome, drawn)
    if modules:
        add_modules(report, Path(modules))
    report.warnings = list(dict.fromkeys(report.warnings))
    with staged_file(Path(out_file)) as staged:
        staged.write_text(report.html(), encoding="utf-8")
    return Path(out_file)
