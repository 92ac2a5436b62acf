"""MAJIQ's deltapsi or heterogen, as `voila tsv` writes them. A junction is named by the bases that flank it."""

import re
from pathlib import Path

import numpy as np

from lrsplice.exchange.imports import record
from lrsplice.exchange.imports.record import EventPath, ImportedResult
from lrsplice.io.tables import read_table
from lrsplice.model.coordinates import parse_span, zero_based
from lrsplice.runtime.errors import InputError
from lrsplice.stats.status import TESTED

COLUMNS = ("gene_id", "lsv_id", "seqid", "strand", "junctions_coords")
CONFIDENCE = 0.95
_OPTIONAL = "gene_name chr ir_coords mean_dpsi_per_lsv_junction probability_changing changing wilcoxon ttest".split()
_OLD_TITLES = {
    r"chr": "seqid",
    r"E\(dPSI\) per LSV junction": "mean_dpsi_per_lsv_junction",
    r"P\(\|dPSI\|>=?[\d.]+\) per LSV junction": "probability_changing",
}


def read(path: Path) -> ImportedResult:
    table = read_table(path, (*COLUMNS, *_OPTIONAL))
    table = table.rename(columns={t: new for t in table for old, new in _OLD_TITLES.items() if re.fullmatch(old, t)})
    levels = record.level_columns(table, r"(.+?)(?:_mean_psi|_median_psi| E\(PSI\))")
    if len(levels) != 2 or "seqid" not in table:
        raise InputError(
            f"{path} does not give contigs and the PSI of two groups. Give the table that voila tsv --show-all makes "
            "of one deltapsi or heterogen comparison."
        )
    record.require(table, COLUMNS, path)
    record.distinct(table["lsv_id"], path)
    retained = record.names(table["ir_coords"]).fillna("") if "ir_coords" in table else [""] * len(table)
    alternatives = [
        _alternatives(*own, path) for own in zip(table["junctions_coords"], retained, table.index, strict=True)
    ]
    sizes = [len(own) for own in alternatives]
    starts = np.cumsum([0, *sizes[:-1]])

    def listed(column: str) -> np.ndarray:
        return record.number_lists(table[column], ";", sizes, path)

    events = table[["gene_id"]].assign(
        event_id=table["lsv_id"],
        gene_name=record.names(table["gene_name"]) if "gene_name" in table else None,
        event_type=np.where(table["lsv_id"].str.contains(":s:"), "source_lsv", "target_lsv"),
        contig=table["seqid"],
        strand=record.strands(table["strand"]),
        p_value=np.nan,
        q_value=np.nan,
    )
    found = ImportedResult(
        "MAJIQ", "dpsi", "lsv", list(levels), events, alternatives, np.column_stack([*map(listed, levels.values())])
    )
    if "probability_changing" in table:
        record.require(table, ["mean_dpsi_per_lsv_junction"], path)
        found.effects, probability = listed("mean_dpsi_per_lsv_junction"), listed("probability_changing")
        if np.nansum(found.effects * (found.means[:, 1] - found.means[:, 0])) < 0:  # the columns were reordered
            found.effects = -found.effects
        found.details["probability_changing"] = probability
        events["changing"] = np.fmax.reduceat(probability, starts) >= CONFIDENCE
        events["status"] = "probabilities, not a p-value"
    else:
        test = "wilcoxon" if "wilcoxon" in table else "ttest"
        record.require(table, [test, "changing"], path)
        found.method, found.details["p_value"] = "het", listed(test)
        events["changing"], events["status"] = table["changing"].str.contains("true", case=False), TESTED
    return found


def _alternatives(junctions: str, intron: str, line: int, path: Path) -> list[EventPath]:
    """A retained intron comes last. It is given by its own first and last base, and may be among the junctions."""
    spans = [own.strip() for own in junctions.split(";") if own.strip()]
    if intron and spans[-1:] == [intron]:
        spans.pop()
    if not all(re.fullmatch(r"\d{1,10}-\d{1,10}", span) for span in [*spans, intron or "1-2"]) or not spans:
        raise InputError(f"{path}, line {line}: '{junctions[:40]}' is not like 100-200;100-300. Correct the row.")
    alternatives = [
        EventPath(((int(left), zero_based(int(right))),)) for left, right in (span.split("-") for span in spans)
    ]
    if intron:
        start, end = parse_span(intron)
        alternatives.append(EventPath((), (start - 1, end + 1)))
    return alternatives
