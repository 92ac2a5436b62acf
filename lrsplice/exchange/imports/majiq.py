"""MAJIQ's deltapsi or heterogen, as `voila tsv` writes them. A junction is named by the bases that flank it."""

import re
from pathlib import Path

import numpy as np

from lrsplice.exchange.imports import record
from lrsplice.exchange.imports.record import EventPath, ImportedResult
from lrsplice.io.tables import read_table
from lrsplice.model.coordinates import zero_based
from lrsplice.model.transcript import Interval
from lrsplice.runtime.errors import InputError
from lrsplice.stats.status import TESTED

COLUMNS = ("gene_id", "lsv_id", "junctions_coords")
TESTS = ("wilcoxon", "ttest", "tnom", "infoscore")  # of heterogen; the first that a table has is used
CONFIDENCE = 0.95
_OPTIONAL = "gene_name seqid chr strand ir_coords mean_dpsi_per_lsv_junction probability_changing changing".split()
_OLD_TITLES = {
    r"chr": "seqid",
    r"E\(dPSI\) per LSV junction": "mean_dpsi_per_lsv_junction",
    r"P\(\|dPSI\|>=?[\d.]+\) per LSV junction": "probability_changing",
}

Spans = tuple[list[Interval], Interval | None]  # an LSV's junctions, and its retained intron


def read(path: Path) -> ImportedResult:
    table = read_table(path, (*COLUMNS, *_OPTIONAL, *TESTS))
    table = table.rename(
        columns={t: new for t in table for old, new in _OLD_TITLES.items() if re.fullmatch(old, t, re.I)}
    )
    levels = record.level_columns(table, r"(.+?)(?:_mean_psi|_median_psi| E\(PSI\))")
    if len(levels) != 2:
        raise InputError(
            f"{path} does not give the PSI of two groups. Give the table that voila tsv --show-all makes "
            "of one deltapsi or heterogen comparison."
        )
    record.require(table, COLUMNS, path)
    record.distinct(table["lsv_id"], path)
    retained = record.names(table["ir_coords"]).fillna("") if "ir_coords" in table else [""] * len(table)
    counts = table[next(iter(levels.values()))].str.count(";") + 1
    rows = zip(table["junctions_coords"], retained, counts, table.index, strict=True)
    listed_spans = [_spans(*row, path) for row in rows]
    flanking = _introns_are_flanked(listed_spans)
    alternatives = [_alternatives(junctions, intron, flanking) for junctions, intron in listed_spans]
    sizes = [len(own) for own in alternatives]
    starts = np.cumsum([0, *sizes[:-1]])

    def listed(column: str) -> np.ndarray:
        return record.number_lists(table[column], ";", sizes, path)

    events = table[["gene_id"]].assign(
        event_id=table["lsv_id"],
        gene_name=record.names(table["gene_name"]) if "gene_name" in table else None,
        event_type=np.where(table["lsv_id"].str.contains(":s:"), "source_lsv", "target_lsv"),
        contig=table.get("seqid"),  # the quantifier's own table has neither, and the catalog must give them
        strand=record.strands(table["strand"]) if "strand" in table else ".",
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
        test = next((name for name in TESTS if name in table), TESTS[0])
        record.require(table, [test, "changing"], path)
        found.method, found.details["p_value"] = "het", listed(test)
        events["changing"], events["status"] = table["changing"].str.contains("true", case=False), TESTED
    return found


def _spans(junctions: str, intron: str, count: int, line: int, path: Path) -> Spans:
    """The numbers as they are written. A retained intron comes last, and may be listed among the junctions too."""
    spans = [own.strip() for own in junctions.split(";") if own.strip()]
    if intron and spans[-1:] == [intron] and len(spans) == count:
        spans.pop()
    if not all(re.fullmatch(r"\d{1,10}-\d{1,10}", span) for span in [*spans, intron or "1-2"]) or not spans:
        raise InputError(f"{path}, line {line}: '{junctions[:40]}' is not like 100-200;100-300. Correct the row.")
    pairs = [(int(left), int(right)) for left, right in (span.split("-") for span in filter(None, [*spans, intron]))]
    return (pairs[:-1], pairs[-1]) if intron else (pairs, None)


def _introns_are_flanked(rows: list[Spans]) -> bool:
    """voila gives a retained intron by its own first and last base, and early MAJIQ 2 as it gives a junction."""
    with_intron = [(junctions, intron) for junctions, intron in rows if intron]
    return sum(intron in junctions for junctions, intron in with_intron) > sum(
        (first - 1, last + 1) in junctions for junctions, (first, last) in with_intron
    )


def _alternatives(junctions: list[Interval], intron: Interval | None, flanking: bool) -> list[EventPath]:
    paths = [EventPath(((left, zero_based(right)),)) for left, right in junctions]
    if intron:
        left, right = intron if flanking else (intron[0] - 1, intron[1] + 1)
        paths.append(EventPath((), (zero_based(left), right)))
    return paths
