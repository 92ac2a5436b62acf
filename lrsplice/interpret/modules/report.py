"""The report on splicing modules."""

from pathlib import Path

import pandas as pd

from lrsplice.draw.report import Bars, Fold, Part, Report, Text
from lrsplice.draw.words import spoken
from lrsplice.interpret.modules.event_types import TYPES
from lrsplice.runtime.messages import counted


def add_modules(report: Report, folder: Path) -> None:
    table = pd.read_table(folder / "summary.tsv", dtype=str, keep_default_na=False)
    if table.empty:
        return
    changing = table[table["changing"] == "true"] if "changing" in table else table[:0]
    parts: list[Part] = []
    for title, own in {"All modules": table, "Changing modules": changing}.items():
        counts = {spoken(kind): n for kind in TYPES if (n := (own[kind] != "0").sum())}
        if counts:
            note = "Modules that hold an event of each type. One module may hold several types."
            parts.append(Bars(title, dict(sorted(counts.items(), key=lambda item: -item[1])), note, whole=len(own)))
    finding = (
        f"The splice graphs hold {counted(len(table), 'module')} of alternative splicing, "
        f"{(table['complex'] == 'true').sum():,} of them complex"
        + (f" and {len(changing):,} changing." if "changing" in table else ".")
    )
    section = "Comparisons" if "Comparisons" in report.sections else "Event types"
    report.add(section, Text(finding), Fold("Modules by the types of their events", parts))
    report.methods.append("Splice graphs were cut into typed modules after MAJIQ's Modulizer.")
