"""`write_report`: one offline page on whichever steps have run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lrsplice.catalog.validate.report import add_validation
from lrsplice.discover.report import add_discovery, discovery_pca
from lrsplice.draw.report import Report
from lrsplice.interpret.modules.report import add_modules
from lrsplice.plots.source import Source
from lrsplice.plots.switch import genome_for_orfs
from lrsplice.report.corrections import add_corrections
from lrsplice.report.findings import add_findings
from lrsplice.report.results import add_results
from lrsplice.report.study import add_study
from lrsplice.runtime.output import staged_file, writes
from lrsplice.store.comparisons import Results, open_results
from lrsplice.store.discovery import DiscoveryFolder
from lrsplice.store.study import Study
from lrsplice.store.validation import Validation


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
    if sources := {name: Source(result) for name, result in named.items()}:
        with genome_for_orfs(opened.genome if opened else None) as genome:
            add_findings(report, sources, genome, drawn=bool(opened))
        add_results(report, sources)
    if modules:
        add_modules(report, Path(modules))
    of_results, report.methods = report.methods, []  # the page leads with the results, but the methods end with them
    design = next((result.info for result in named.values() if "compare" in result.info), {})
    if discovery:
        add_discovery(report, DiscoveryFolder(discovery), _groups(design))
    if validation:
        add_validation(report, Validation(validation).summary)
    if opened:
        add_study(report, opened, design.get("compare"))
        add_corrections(report, opened, design.get("compare"))
    elif discovery and (pca := discovery_pca(DiscoveryFolder(discovery))):
        report.add("Samples", *pca)
    report.methods += of_results
    report.warnings = list(dict.fromkeys(report.warnings))
    with staged_file(Path(out_file)) as staged:
        staged.write_text(report.html(), encoding="utf-8")
    return Path(out_file)


def _groups(design: Mapping[str, Any]) -> dict[str, str]:
    """Each sample's group, the reference's samples first, so that groups have the colours that the plots give them."""
    groups = design.get("groups") or {}
    return {sample: level for level in design.get("levels", ()) for sample in groups if groups[sample] == level}
