"""One gene's isoforms, with their ORFs, and the data of its switch."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from lrsplice.catalog.orf import predict_orf, start_codon
from lrsplice.io.contigs import match_contigs
from lrsplice.io.genome import Genome, open_genome
from lrsplice.model.transcript import Transcript
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.output import scratch_folder
from lrsplice.view.switch import Switch
from lrsplice.view.words import spoken_list, with_minus
from lrsplice.workflow.plot.source import Source, find_gene
from lrsplice.workflow.plot.values import isoform_values

NOTABLE_SHARE = 0.02
_NMD = {"gained": "the rising isoform invites NMD", "lost": "the falling isoform invites NMD"}
_LONG_READS = {"agree": "long reads agree", "disagree": "long reads disagree"}


@contextmanager
def genome_for_orfs(path: Path | str | None) -> Iterator[Genome | None]:
    with scratch_folder() as scratch:
        yield open_genome(Path(path), scratch) if path else None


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
    if (gene_id := find_gene(study.genes, gene)) is None:
        raise InputError(f"{study.path} has no gene {gene}. Give a gene_id or gene_name of {source.name}.")
    block = study.gene(gene_id, platform=source.platform)
    isoforms = {own.id: own for own in with_orfs(block.graphs()[0].isoforms, genome)}
    if not isoforms:
        raise InputError(f"{study.path} has no isoforms. Run lrsplice quantify with --isoforms, and test again.")
    rows = table[table["gene_id"] == gene_id]
    row = switch_row(source, gene_id)
    down, up = (name if (name := row.get(f"isoform_{side}")) in isoforms else None for side in ("down", "up"))
    changes = {}
    if source.kind == "isoform":
        same = rows[rows["contrast"] == row.get("contrast")] if "contrast" in rows else rows
        changes = dict(zip(same["event_id"], same["delta_psi"], strict=True))
    changes |= {row[f"isoform_{side}"]: row[f"delta_{side}"] for side in ("down", "up") if f"delta_{side}" in row}

    shares = isoform_values(block).droplevel(1)
    shares = shares[[name for name in source.samples if name in shares and study.has("isoform_share", source.platform)]]
    used = shares.mean(axis=1).sort_values(ascending=False, kind="stable").index
    pair = [name for name in (down, up) if name]
    shown = list(dict.fromkeys([*pair, *used]))[: max(most, len(pair))]
    caption = _caption(row, source.info.get("contrast"))
    if (unlisted := 1 - shares.sum(min_count=1).mean()) >= NOTABLE_SHARE:
        caption += f" An estimated {unlisted:.0%} of the gene is in isoforms that the catalog lacks."
    if len(shown) < len(isoforms):
        caption += f" Isoforms shown: {len(shown)} of {len(isoforms)}."
    title = study.genes.at[gene_id, "gene_name"] or gene_id
    return Switch(
        title, caption, [isoforms[name] for name in shown], shares.loc[shown], source.groups(), down, up, changes
    )


def switch_row(source: Source, gene_id: str) -> dict[str, Any]:
    """The gene's row of the switch table or, where it has none, as much of that as its best event tells."""
    if (rows := source.table[source.table["gene_id"] == gene_id]).empty:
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
        types = spoken_list(row.get("event_types", ""))
        orf = row.get("orf_effect", "").replace("unknown", "")
        facts += [types, orf, _NMD.get(row.get("nmd", ""), ""), _LONG_READS.get(row.get("long_reads", ""), "")]
        facts.append(row.get("note", ""))
    contrast = row.get("contrast", contrast)
    return (f"{with_minus(contrast)}: " if contrast else "") + "; ".join(filter(None, facts)) + "."
