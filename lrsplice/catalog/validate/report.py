"""The report on what short reads say of the catalog."""

from typing import Any

from lrsplice.draw.report import Bars, Part, Report, Text
from lrsplice.draw.words import spoken
from lrsplice.runtime.messages import counted

LEAST_SUPPORTED, MOST_UNTESTABLE = 0.8, 0.3
_COLOURS = {"shifted": "orange", "unsupported": "vermilion", "contradicted": "vermilion"}
_COLOURS |= {"untestable": "grey", "mono exon": "grey"}


def add_validation(report: Report, summary: dict[str, Any]) -> None:
    junctions, testable = summary["junctions"], summary["testable_junction_rate"]
    held_out, total = summary.get("held_out"), sum(junctions.values())
    if testable is not None:
        which = "short reads" if summary["independent"] else "the short reads that guided discovery"
        which = "held-out short reads" if held_out else which
        report.numbers.append((f"{testable:.1%}", f"of testable junctions are in {which}"))
    finding = (
        f"Short reads support {junctions['supported']:,} of {counted(total, 'junction')}, and every junction of "
        f"{counted(summary['isoforms']['supported'], 'isoform')}. They also show "
        f"{counted(summary['short_only_junctions'], 'junction')} that no isoform holds."
    )
    if not summary["independent"] and not report.warns_of("not independent"):
        report.warnings.append(
            "The validation is not independent: its short reads also guided discovery, so its rates are inflated."
        )
    if testable is not None and testable < LEAST_SUPPORTED:
        report.warnings.append(
            f"Short reads support only {testable:.0%} of the junctions that they could test. Check that they are of "
            "the same cells as the isoforms."
        )
    if junctions["untestable"] > MOST_UNTESTABLE * total:
        report.warnings.append(
            f"Short reads could not test {junctions['untestable'] / total:.0%} of the junctions, for lack of coverage. "
            "Those junctions are neither confirmed nor in doubt."
        )
    notes = {
        "junctions": "Shifted: short reads prefer a site within 10 nt. Unsupported: coverage was enough to see it.",
        "isoforms": "One shifted or unsupported junction contradicts an isoform.",
        "classes": "Long stands for the catalog, and short for the short reads.",
    }
    titles = {"junctions": "Junctions", "isoforms": "Isoforms", "classes": "Junctions by their evidence"}
    parts: list[Part] = [
        Bars(title, {spoken(name): n for name, n in summary[key].items()}, notes[key], _COLOURS)
        for key, title in titles.items()
    ]
    report.add("Validation", *[Text(finding)] * bool(report.headline), *parts)
    report.headline = report.headline or finding
    report.methods.append(
        f"Junctions were checked against {counted(len(summary['short_reads']), 'short-read file')}"
        f"{'' if summary['independent'] else ', of which some had guided discovery'}, with lrsplice "
        f"{summary['version']}."
    )
    if held_out:
        files = counted(len(held_out["files"]), "file")
        report.methods.append(f"The rates of validation rest on the {files} that played no part in discovery.")
