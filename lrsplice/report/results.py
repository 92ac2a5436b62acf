"""The report on comparisons: their calls, and the isoforms that switch."""

from collections.abc import Mapping

import pandas as pd

from lrsplice.differential.planning import METHODS
from lrsplice.draw.report import Bars, Fold, Part, Report, Table, Text, shown
from lrsplice.draw.words import signed, spoken, spoken_alternative, spoken_list
from lrsplice.plots.source import Source, gene_labels
from lrsplice.report import pictures
from lrsplice.report.findings import lists_only_hits, subject
from lrsplice.runtime.messages import counted
from lrsplice.store.results import judged

TOP_ROWS, MOST_CHANGING, FEWEST_TO_JUDGE = 10, 0.5, 200


def add_results(report: Report, sources: Mapping[str, Source]) -> None:
    overview = pd.DataFrame([_overview(name, source) for name, source in sources.items()])
    note = "The q-values hold within each test."
    if "Depend on the correction" in overview:
        overview = overview.fillna("–")
        note += " The last column counts the calls that the correction of library bias adds or takes away."
    report.add("Comparisons", Table("The tests", overview, note, words=3))
    for number, (name, source) in enumerate(sources.items()):
        report.add("Comparisons", Fold(f"{name}: {subject(source)}", _details(source), opened=not number))
        if not lists_only_hits(source):
            _warn(report, name, source)
        info = source.info
        report.methods.append(_methods(name, info))
        report.options[name] = {key: info[key] for key in ("method", "kind", "platform") if key in info}
        report.options[name] = {**report.options[name], **info.get("options", {})}


def _overview(name: str, source: Source) -> dict[str, str]:
    table = source.table
    genes = table["gene_id"][table["changing"]]
    # Without a catalog, a bunch stands in for a gene.
    genes = genes[~genes.str.startswith("bunch_", na=True)]
    row = {"Result": name, "Of": subject(source), "Contrast": source.contrast or source.info.get("compare") or "–"}
    row |= {"Tested": "–" if lists_only_hits(source) else f"{judged(table).sum():,}"}
    row["Changing"] = f"{table['changing'].sum():,}"
    row["In genes"] = f"{genes.nunique():,}" if len(genes) or not table["changing"].any() else "–"
    if "depends_on_correction" in table:
        row["Depend on the correction"] = f"{table['depends_on_correction'].fillna(False).astype(bool).sum():,}"
    return row


def _warn(report: Report, name: str, source: Source) -> None:
    table, tested = source.table, judged(source.table).sum()
    # That no gene has two well-covered TSSs or poly(A) sites is common, and no fault.
    if not tested and source.kind != "end" and not report.warns_of("no replicates"):
        cause = f" The commonest reason: {table['status'].mode().iloc[0]}." if table["status"].notna().any() else ""
        report.warnings.append(f"Nothing could be tested in “{name}”.{cause}")
    elif tested >= FEWEST_TO_JUDGE and table["changing"].sum() > MOST_CHANGING * tested:
        report.warnings.append(f"Over half of the tested {source.noun}s change in “{name}”. Look for a batch effect.")


def _details(source: Source) -> list[Part]:
    table, switches = source.table, source.part("switches")
    tested, changing = judged(table), table[table["changing"]]
    parts: list[Part] = []
    if switches is not None and len(switches):
        parts.append(_switches(switches))
    if len(changing) and (not parts or source.kind != "isoform"):
        parts.append(_events(source, changing))
    if lists_only_hits(source):
        return parts or [Text("No sample stands out from the others.")]
    statuses = table["status"].str.replace(r"^overlaps .*", "overlaps another gene", regex=True)[~tested]
    counts = {"changing": len(changing), "not called": (tested & ~table["changing"]).sum()}
    counts |= statuses.value_counts().head(8).to_dict()
    colours = dict.fromkeys(counts, "faint") | {"changing": "vermilion", "not called": "grey"}
    note = "Pale ones were not tested." * bool(len(statuses))
    return [*parts, *pictures.volcano(source), Bars(f"All {source.noun}s", counts, note, colours, len(table))]


def _switch_genes(switches: pd.DataFrame) -> pd.Series:
    return switches["gene_name"].astype(object).fillna(switches["gene_id"])


def _switches(switches: pd.DataFrame) -> Table:
    top = switches.head(TOP_ROWS)
    cells = {
        "Gene": shown(_switch_genes(top)),
        "Falls": shown(top.get("name_down", top["isoform_down"])),
        "Rises": shown(top.get("name_up", top["isoform_up"])),
        "They differ by": shown(top["event_types"], spoken_list).mask(top["event_types"].isna(), shown(top["note"])),
        "Protein": shown(top["orf_effect"]),
        "Fall": shown(top["delta_down"], signed),
        "Rise": shown(top["delta_up"], signed),
        "q": shown(top["q_value"], "{:.2g}"),
    }
    note = f"{len(top)} of {counted(len(switches), 'gene')}. Fall and rise are changes in the share of the gene."
    return Table(
        "Top switches", pd.DataFrame(cells).drop(columns=["q"] * bool(top["q_value"].isna().all())), note, words=5
    )


def _events(source: Source, changing: pd.DataFrame) -> Table:
    top = changing.head(TOP_ROWS)
    cells = {
        "Gene": shown(gene_labels(top)),
        "Type": shown(top["event_type"], spoken),
        "Place": shown(top["contig"]) + ":" + shown(top["start"], "{:,}") + "–" + shown(top["end"], "{:,}"),
    }
    if "sample" in top:
        cells["Sample"] = shown(top["sample"])
    if "alternative" in top and source.noun == "event":
        cells["Alternative"] = shown(top["alternative"], spoken_alternative)
    words = len(cells)
    cells["ΔPSI" if source.effect == "delta_psi" else "log₂ fold change"] = shown(top[source.effect], signed)
    if source.by_probability:
        cells["P(change)"] = shown(top["probability_changing"], "{:.2f}")
    else:
        cells["q"] = shown(top["q_value"], "{:.2g}")
    return Table(f"Top {source.noun}s", pd.DataFrame(cells), f"{len(top)} of the {len(changing):,} that change.", words)


def _methods(name: str, info: dict) -> str:
    if info.get("method") not in METHODS or "formula" not in info:
        return f"The comparison “{name}” was read from a table of {info.get('imported_from', 'unknown method')}."
    rate = f", at a false discovery rate of {info['options']['fdr']}" if "fdr" in info["options"] else ""
    if rate and info["options"].get("min_delta"):
        rate += f" and for changes of at least {info['options']['min_delta']}"
    method = METHODS[info["method"]].description
    version = f"lrsplice {info['version']}, " if "version" in info else ""
    return (
        f"In “{name}”, {counted(len(info['samples']), 'sample')} were compared by {method} "
        f"({version}design {info['formula']}){rate}."
    )
