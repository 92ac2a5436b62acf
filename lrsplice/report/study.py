"""The report on a study's samples."""

import pandas as pd

from lrsplice.draw.report import SHALLOW, Report, Table, Text, shallow, shown
from lrsplice.model.platforms import PLATFORMS
from lrsplice.plots.source import Source
from lrsplice.report import pictures
from lrsplice.runtime.messages import counted, examples
from lrsplice.store.study import Study

_LIBRARY_COLUMNS = {
    "strandedness": ("Strandedness", "{}"),
    "library_size": ("Library size", "{:,.0f}"),
    "junction_reads": ("Junction reads", "{:,.0f}"),
    "read_length": ("Read length", "{:,.0f}"),
}


def add_study(report: Report, study: Study, compared: str | None) -> None:
    """`compared` is the sheet's column that tells the groups apart, if a result names one."""
    compared = compared if compared in study.samples else None
    events, parts = study.info["events"], pictures.study_pca(Source(study), compared)
    measured = " and ".join(
        f"the {PLATFORMS[name].words} of {counted(len(study.libraries(name)), 'sample')}" for name in study.platforms
    )
    platforms = " and ".join(PLATFORMS[platform].words for platform in study.platforms)
    kinds = {
        "lsv": "LSV",
        "path": "path event",
        "bunch": "bunch",
        "classic": "classic event",
        "end": "TSS or poly(A) event",
    }
    listed = ", ".join(counted(events[kind], noun) for kind, noun in kinds.items() if kind in events)
    report.numbers.append((f"{len(study.samples):,}", f"sample{'s' * (len(study.samples) != 1)} quantified"))
    if "Long reads" not in report.sections and study.genes["isoforms"].any():
        genes = counted(len(study.genes), "gene")
        report.numbers.append((f"{study.genes['isoforms'].sum():,}", f"isoforms in {genes} of the catalog"))
    finding = f"The study holds {listed or 'no splicing events'}, measured in {measured}."
    for platform in study.platforms:
        if platform != "long" or "Long reads" not in report.sections:
            parts.append(_libraries(study, platform, compared))
        report.warnings += _warnings(report, study.libraries(platform), PLATFORMS[platform].words)
    report.add("Samples", *[Text(finding)] * bool(report.headline), *parts)
    report.headline = report.headline or finding
    report.methods.append(
        f"Splicing was quantified in {counted(len(study.samples), 'sample')}, by {platforms}, with lrsplice "
        f"{study.info['version']}."
    )
    report.options["quantify"] = {name: value for name, value in study.info["options"].items() if value is not None}


def _libraries(study: Study, platform: str, compared: str | None) -> Table:
    libraries = study.libraries(platform).sort_values("library_size", kind="stable")
    table = pd.DataFrame({"Sample": libraries.index}, libraries.index)
    if compared:
        table["Group"] = shown(study.samples[compared])
    for name, (title, pattern) in _LIBRARY_COLUMNS.items():
        if name in libraries and libraries[name].notna().any():
            table[title] = shown(libraries[name], pattern)
    words = len(table.columns.intersection(["Sample", "Group", "Strandedness"]))
    return Table(f"Measured by {PLATFORMS[platform].words}, the smallest first", table, words=words)


def _warnings(report: Report, libraries: pd.DataFrame, platform: str) -> list[str]:
    small, found = libraries.index[shallow(pd.to_numeric(libraries["library_size"]))], []
    if len(small) and not report.warns_of(f"Libraries of {platform}"):
        found.append(f"Libraries of {platform} under {SHALLOW:.0%} of the median size: {examples(small, 8)}.")
    kinds = sorted(libraries["strandedness"].dropna().unique()) if "strandedness" in libraries else []
    if len(kinds) > 1 and not report.warns_of("differ in strandedness"):
        found.append(
            f"The libraries differ in strandedness ({', '.join(kinds)}). If that follows your groups, a difference "
            "between them may be due to the protocol."
        )
    return found
