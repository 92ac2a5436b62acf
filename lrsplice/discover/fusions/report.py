"""The report's section on fusions."""

import pandas as pd

from lrsplice.draw.report import Finding, Report, Table
from lrsplice.draw.words import spoken
from lrsplice.runtime.messages import counted
from lrsplice.store.discovery import DiscoveryFolder


def add_fusions(report: Report, folder: DiscoveryFolder) -> None:
    if not folder.summary.get("fusions", {}).get("called"):
        return
    fusions = folder.fusions
    cells = {}
    for end, title in ("5p", "5′"), ("3p", "3′"):
        cells[f"{title} gene"] = fusions[f"name_{end}"].fillna(fusions[f"gene_{end}"])
        cells[f"{title} breakpoint"] = fusions[f"contig_{end}"] + ":" + fusions[f"position_{end}"].map("{:,}".format)
    cells["Joined"] = fusions["breakpoints"].map({"splice_sites": "at splice sites", "within_exons": "within exons"})
    cells["Frame"] = fusions["frame"].fillna("unknown").map(spoken)
    cells["Reads"] = fusions["reads"].map("{:,}".format)
    note = (
        "fusions.tsv has the reads of each sample, and fusions.fa the sequences. These reads count for neither "
        "gene. Confirm a fusion that is joined within exons, since PCR copies of a chimera can look the same."
    )
    report.sections["Fusions"] = [Table("Transcripts that join two genes", pd.DataFrame(cells), note, words=6)]
    partners = f"{cells['5′ gene'].iloc[0]} to {cells['3′ gene'].iloc[0]}"
    words = f"The long reads show {counted(len(fusions), 'fusion')}; the commonest joins {partners}."
    places = f"{cells['5′ breakpoint'].iloc[0]} and {cells['3′ breakpoint'].iloc[0]}"
    report.top.append(Finding(words, f"{places}, in {counted(fusions['reads'].iloc[0], 'read')}.", "fusions"))
