"""The report on comparisons: their calls, and the isoforms that switch."""

import pandas as pd

from lrsplice.differential.planning import METHODS
from lrsplice.draw.report import Bars, Part, Report, Table, Text, shown
from lrsplice.draw.words import signed, spoken, spoken_alternative, spoken_list
from lrsplice.io.genome import Genome
from lrsplice.plots.source import Source, gene_labels, judged
from lrsplice.report import pictures
from lrsplice.runtime.messages import counted

TOP_ROWS, MOST_CHANGING, FEWEST_TO_JUDGE = 10, 0.5, 200
TOLD_SWITCHES = 3


def add_result(report: Report, name: str, source: Source, genome: Genome | None, drawn: int) -> None:
    """`drawn` is how many switches get a picture."""
    table, info, switches = source.table, source.info, source.part("switches")
    noun, tested, changing = source.noun, judged(table), table[table["changing"]]
    contrast = source.contrast or info.get("compare") or ""
    # Without a catalog, a bunch stands in for a gene.
    genes = changing["gene_id"][~changing["gene_id"].str.startswith("bunch_", na=True)].nunique()
    finding = f"{len(changing):,} of {counted(tested.sum(), 'tested ' + noun)} change"
    finding += f", in {counted(genes, 'gene')}" * bool(genes) + f" ({contrast})" * bool(contrast) + "."
    figure, unit = (genes, "gene") if genes else (len(changing), noun)
    report.numbers.append((f"{figure:,}", f"changing {unit}{'s' * (figure != 1)} in “{name}”"))
    report.findings.append(f"In “{name}”, {finding}{_leader(switches)}")
    if not tested.any():
        cause = f" The commonest reason: {table['status'].mode().iloc[0]}." if table["status"].notna().any() else ""
        report.warnings.append(f"Nothing could be tested in “{name}”.{cause}")
    elif tested.sum() >= FEWEST_TO_JUDGE and len(changing) > MOST_CHANGING * tested.sum():
        report.warnings.append(f"Over half of the tested {noun}s change in “{name}”. Look for a batch effect.")
    parts: list[Part] = [Text(finding), *pictures.volcano(source)]
    if len(statuses := table["status"].str.replace(r"^overlaps .*", "overlaps another gene", regex=True)[~tested]):
        counts = {"changing": len(changing), "not called": (tested & ~table["changing"]).sum()}
        counts |= statuses.value_counts().head(8).to_dict()
        colours = dict.fromkeys(counts, "faint") | {"changing": "vermilion", "not called": "grey"}
        parts.append(Bars(f"All {noun}s", counts, "Pale ones were not tested.", colours, len(table)))
    if switches is not None and len(switches):
        sentences = map(Text, switches["sentence"].head(TOLD_SWITCHES)) if "sentence" in switches else ()
        parts += [_switches(switches), *sentences, *pictures.switches(source, genome, drawn)]
    elif len(changing):
        parts.append(_events(source, changing))
    report.sections[f"Comparison: {name}"] = parts
    report.methods.append(_methods(name, info))
    report.options[name] = {key: info[key] for key in ("method", "kind", "platform") if key in info}
    report.options[name] = {**report.options[name], **info.get("options", {})}


def _switch_genes(switches: pd.DataFrame) -> pd.Series:
    return switches["gene_name"].astype(object).fillna(switches["gene_id"])


def _leader(switches: pd.DataFrame | None) -> str:
    if switches is None or switches.empty:
        return ""
    return f" The clearest switch is in {_switch_genes(switches).iloc[0]}."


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
