"""One gene's isoforms, with their ORFs, and the data of its switch."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from lrsplice.catalog.orf import predict_orf, start_codon
from lrsplice.io.contigs import examples, match_contigs
from lrsplice.io.genome import Genome
from lrsplice.measure.study import Study
from lrsplice.model.transcript import Transcript
from lrsplice.runtime.errors import InputError
from lrsplice.view.labels import with_minus
from lrsplice.view.switch import Switch
from lrsplice.workflow.plot.source import Source, of_genes
from lrsplice.workflow.plot.values import isoform_values

_NMD = {"gained": "the rising isoform invites NMD", "lost": "the falling isoform invites NMD"}
_LONG_READS = {"agree": "long reads agree", "disagree": "long reads disagree"}


def find_gene(study: Study, name: str) -> str | None:
    """The identifier of the gene that has this identifier or name."""
    if name in study.genes.index:
        return name
    found = study.genes.index[of_genes(study.genes.reset_index(), [name]).to_numpy()]
    if len(found) > 1:
        raise InputError(f"{study.path} has several genes called {name}. Choose one of {examples(found, 10)}.")
    return found[0] if len(found) else None


def with_orfs(isoforms: Sequence[Transcript], genome: Genome | None) -> list[Transcript]:
    """One gene's isoforms. Those without an annotated ORF get the one that the switch table would predict."""
    if not genome or not isoforms:
        return list(isoforms)
    contig = match_contigs([isoforms[0].contig], genome.lengths.keys(), isoforms[0].gene_id, genome)[isoforms[0].contig]
    starts = [start for own in isoforms if (start := start_codon(own)) is not None]
    found = (None if t.cds else predict_orf(t, genome.spliced(replace(t, contig=contig)), starts) for t in isoforms)
    return [replace(own, cds=orf.cds) if orf else own for own, orf in zip(isoforms, found, strict=True)]


def switch_of(source: Source, gene: str | None = None, genome: Genome | None = None, most: int = 6) -> Switch:
    """A gene's switch as the tables give it, by default the best. Its most used other isoforms fill up to `most`."""
    table, study = source.table, source.study
    if gene is None:
        named = table[table["changing"] & (table["isoforms_up"].notna() | table["isoforms_down"].notna())]
        if named.empty:
            raise InputError(f"{source.name} has no changing gene with isoforms. Name a gene to see it all the same.")
        gene = named["gene_id"].iloc[0]
    if (gene_id := find_gene(study, gene)) is None:
        raise InputError(f"{study.path} has no gene {gene}. Give a gene_id or gene_name of {source.name}.")
    block = study.gene(gene_id, platform=source.platform)
    isoforms = {own.id: own for own in with_orfs(block.graphs()[0].isoforms, genome)}
    if not isoforms:
        raise InputError(f"{study.path} has no isoforms. Run lrsplice quantify with --isoforms, and test again.")
    rows = table[table["gene_id"] == gene_id]
    row = _switch_row(source, gene_id, rows)
    down, up = (name if (name := row.get(f"isoform_{side}")) in isoforms else None for side in ("down", "up"))
    changes = {}
    if source.info.get("kind") == "isoform":
        same = rows[rows["contrast"] == row.get("contrast")] if "contrast" in rows else rows
        changes = dict(zip(same["event_id"], same["delta_psi"], strict=True))
    changes |= {row[f"isoform_{side}"]: row[f"delta_{side}"] for side in ("down", "up") if f"delta_{side}" in row}

    shares = isoform_values(block).droplevel(1)
    shares = shares[[name for name in source.samples if name in shares and study.has("isoform_share", source.platform)]]
    used = shares.mean(axis=1).sort_values(ascending=False, kind="stable").index
    pair = [name for name in (down, up) if name]
    shown = list(dict.fromkeys([*pair, *used]))[: max(most, len(pair))]
    caption = _caption(row, source.info.get("contrast"))
    if len(shown) < len(isoforms):
        caption += f" Isoforms shown: {len(shown)} of {len(isoforms)}."
    title = study.genes.at[gene_id, "gene_name"] or gene_id
    return Switch(
        title, caption, [isoforms[name] for name in shown], shares.loc[shown], source.groups(), down, up, changes
    )


def _switch_row(source: Source, gene_id: str, rows: pd.DataFrame) -> dict[str, Any]:
    """The gene's row of the switch table or, where it has none, as much of that as its best event tells."""
    if rows.empty:
        return {}
    best = rows.sort_values("changing", ascending=False, kind="stable").iloc[0].dropna().to_dict()
    switches = source.part("switches")
    if switches is not None and len(own := switches[switches["gene_id"] == gene_id]):
        return own.iloc[0].dropna().to_dict() | {"changing": True}
    sides = [side for side in ("down", "up") if best["changing"] and f"isoforms_{side}" in best]
    return best | {f"isoform_{side}": best[f"isoforms_{side}"].split(",")[0] for side in sides}


def _caption(row: dict[str, Any], contrast: str | None) -> str:
    facts = [f"q = {row['q_value']:.2g}"] if "q_value" in row else []
    if not row.get("changing"):
        facts.append("no change was called")
    else:
        types = ", ".join(dict.fromkeys(row.get("event_types", "").replace("_", " ").split(",")))
        orf = row.get("orf_effect", "").replace("unknown", "")
        facts += [types, orf, _NMD.get(row.get("nmd", ""), ""), _LONG_READS.get(row.get("long_reads", ""), "")]
        facts.append(row.get("note", ""))
    contrast = row.get("contrast", contrast)
    return (f"{with_minus(contrast)}: " if contrast else "") + "; ".join(filter(None, facts)) + "."
