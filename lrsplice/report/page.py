"""`write_report`: one offline page on whichever steps have run."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from lrsplice.catalog.validate.report import add_validation
from lrsplice.discover.report import add_discovery, discovery_pca
from lrsplice.draw.report import Report
from lrsplice.interpret.modules.report import add_modules
from lrsplice.plots.source import Source
from lrsplice.plots.switch import genome_for_orfs
from lrsplice.report.corrections import add_corrections
from lrsplice.report.results import add_result
from lrsplice.report.study import add_study
from lrsplice.runtime.output import staged_file, writes
from lrsplice.store.comparisons import Results, open_results
from lrsplice.store.discovery import DiscoveryFolder
from lrsplice.store.study import Study
from lrsplice.store.validation import Validation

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
    report = Report(warnings=list(warnings))
    opened = Study(study) if study else None
    named = open_results(results, opened)
    report.options["run"] = options or {}
    if discovery:
        add_discovery(report, DiscoveryFolder(discovery))
    if validation:
        add_validation(report, Validation(validation).summary)
    if opened:
        compared = next((r.info["compare"] for r in named.values() if "compare" in r.info), None)
        add_study(report, opened, compared)
        add_corrections(report, opened, compared, named)
    elif discovery and (pca := discovery_pca(DiscoveryFolder(discovery))):
        report.sections["Samples"] = pca
    with genome_for_orfs(opened.genome if named and opened else None) as genome:
        for name, result in named.items():
            drawn = min(SWITCHES_EACH, max(1, SWITCHES_IN_ALL // len(named)))
            add_result(report, name, Source(result), genome, drawn if opened else 0)
    if modules:
        add_modules(report, Path(modules))
    report.warnings = list(dict.fromkeys(report.warnings))
    with staged_file(Path(out_file)) as staged:
        staged.write_text(report.html(), encoding="utf-8")
    return Path(out_file)
