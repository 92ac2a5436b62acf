"""The switch table: per changing gene, the isoform that falls, the one that rises, and what follows from that."""

import logging
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lrsplice.differential.consequences import (
    Product,
    annotated_product,
    differing_events,
    domain_changes,
    long_read_verdict,
    nmd_effect,
    orf_effect,
    plainest,
    read_domains,
)
from lrsplice.differential.job import Job
from lrsplice.differential.sentences import differences, is_fragment, sentence
from lrsplice.graph.orf import predict_orf, start_codon, utr3_length, with_orf
from lrsplice.io.contigs import match_contigs
from lrsplice.io.genome import Genome
from lrsplice.io.reference import placed_on_genome
from lrsplice.model.graph import Event, SpliceGraph
from lrsplice.model.intervals import IntervalIndex
from lrsplice.model.transcript import Transcript
from lrsplice.stats.design import Design
from lrsplice.store.study import Block, Study

log = logging.getLogger(__name__)

COLUMNS = (
    "gene_id gene_name event_id q_value contrast isoform_down isoform_up delta_down delta_up event_types events "
    "orf_effect protein_length_down protein_length_up nmd domains_lost domains_gained long_reads "
    "long_reads_down long_reads_up note name_down name_up category_down category_up differences utr3_change fragment"
).split()
UNKNOWN = "unknown"


class Proteins:
    """What is known of the isoforms' proteins: annotated ORFs, and those that a genome and a domain file add."""

    def __init__(self, study: Study, genome: Genome | None, domains: Path | None) -> None:
        self.genome = genome
        self.domains: IntervalIndex[Transcript] | None = None
        catalog = study.file("isoforms.gtf")
        on_genome = placed_on_genome(study.whole().transcripts(), catalog, genome)[0] if genome else []
        contigs = study.genes["contig"].to_dict()
        self._contigs = {contigs[t.gene_id]: t.contig for t in on_genome}  # the study's names -> the genome's
        if domains:
            records = read_domains(domains)
            names = match_contigs([own.contig for own in records], study.genes["contig"].unique(), domains, study.path)
            self.domains = IntervalIndex((names.get(own.contig, ""), own.start, own.end, own) for own in records)

    def product(self, isoform: Transcript, graph: SpliceGraph) -> Product | None:
        if isoform.cds:
            return annotated_product(isoform)
        if not self.genome or isoform.contig not in self._contigs:
            return None
        starts = [start for other in graph.isoforms if (start := start_codon(other)) is not None]
        sequence = self.genome.spliced(replace(isoform, contig=self._contigs[isoform.contig]))
        return Product(isoform, predict_orf(isoform, sequence, starts, graph.isoforms))

    def domains_of(self, graph: SpliceGraph) -> list[Transcript]:
        span = min(own.start for own in graph.isoforms), max(own.end for own in graph.isoforms)
        found = self.domains.overlapping(graph.contig, *span) if self.domains else []
        return sorted(found, key=lambda domain: (domain.start, domain.id))


def switch_table(
    job: Job, table: pd.DataFrame, changes: pd.DataFrame, shares: pd.DataFrame, proteins: Proteins
) -> pd.DataFrame:
    """A row for each changing gene's best event. `changes` is isoforms × effects, and `shares` isoforms × levels."""
    best = table[table["changing"]].drop_duplicates("gene_id")
    best = best.drop(columns="utr3_change", errors="ignore")  # the event's mean, where a switch has its pair's
    rows = {row["gene_id"]: {"contrast": job.design.effect_names[0]} | row for row in best.to_dict("records")}
    for block in job.study.batches(platform=job.platform):
        if not (genes := rows.keys() & block.genes.index.tolist()):
            continue
        events, long_reads = defaultdict(list), _long_reads(job, block)
        for event in block.event_records(genes):
            events[event.gene_id].append(event)
        for graph in block.graphs(genes):
            row = rows[graph.gene_id]
            if pair := _name_isoforms(row, graph, changes):
                down, up = (graph.isoforms[i] for i in pair)
                row |= _differences(events[graph.gene_id], pair)
                if down.is_assembled or up.is_assembled:
                    name = (up if up.is_assembled else down).label
                    row["note"] = f"{name} is assembled from short reads, and its ends and protein are unknown"
                else:
                    row |= long_reads(row)
                    row |= protein_columns(graph, down, up, proteins) | _structure_columns(graph, down, up)
            row |= _isoform_columns(row, graph, shares)
            row["sentence"] = sentence(row, *_compared_levels(job.design, row["contrast"]))
    levels = job.design.levels[:: len(job.design.levels) - 1] if job.design.numeric else job.design.levels
    columns = [*COLUMNS, *(f"share_{side}_{level}" for side in ("down", "up") for level in levels), "sentence"]
    switches = pd.DataFrame(list(rows.values()), columns=columns).replace("", None)
    if not proteins.genome and (unknown := (switches["orf_effect"] == UNKNOWN).sum()):
        log.info("Switches with an isoform that has no annotated ORF: %d. Give --genome to predict theirs.", unknown)
    return switches.astype({"protein_length_down": "Int64", "protein_length_up": "Int64", "utr3_change": "Int64"})


def _compared_levels(design: Design, contrast: str) -> tuple[tuple[str, str] | None, tuple[str, str] | None]:
    """The two levels of an effect, and how a sentence says them. None if it weighs more than two."""
    if design.numeric:
        first, last = design.levels[0], design.levels[-1]
        return (first, last), (f"at {design.compare} {first}", f"at {last}")
    if not design.pairs:
        return None, None
    first, second = (design.levels[i] for i in design.pairs[design.effect_names.index(contrast)])
    return (first, second), (f"in {first}", f"in {second}")


def _isoform_columns(row: dict[str, Any], graph: SpliceGraph, shares: pd.DataFrame) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for side in "down", "up":
        for isoform in (t for t in graph.isoforms if t.id == row.get(f"isoform_{side}")):
            columns |= {f"name_{side}": isoform.label, f"category_{side}": isoform.category}
            columns |= {f"share_{side}_{level}": share for level, share in shares.loc[isoform.id].items()}
    return columns


def _structure_columns(graph: SpliceGraph, down: Transcript, up: Transcript) -> dict[str, Any]:
    down_is, up_is = is_fragment(down, graph.isoforms), is_fragment(up, graph.isoforms)
    fragment = "both" if down_is and up_is else "down" if down_is else "up" if up_is else "neither"
    return {"differences": "; ".join(differences(down, up)), "fragment": fragment}


def _differences(events: list[Event], pair: tuple[int, int]) -> dict[str, str]:
    shown = plainest(differing_events(events, *pair))
    return {"events": ",".join(own.id for own in shown), "event_types": ",".join(own.type for own in shown)}


def _name_isoforms(row: dict[str, Any], graph: SpliceGraph, changes: pd.DataFrame) -> tuple[int, int] | None:
    """Fill in the falling and the rising isoform, and return their numbers in the gene if it has both."""
    numbers = {isoform.id: i for i, isoform in enumerate(graph.isoforms)}
    for side, sign, verb in ("down", -1, "falls"), ("up", 1, "rises"):
        if isinstance(names := row[f"isoforms_{side}"], str):
            change = changes.at[name := names.split(",")[0], row["contrast"]]
            if sign * change < 0:  # it holds the alternative, but moves the other way
                row["note"] = f"no isoform {verb} with the junction that {verb}"
            else:
                row[f"isoform_{side}"], row[f"delta_{side}"] = name, change
    if "isoform_down" in row and "isoform_up" in row:
        return numbers[row["isoform_down"]], numbers[row["isoform_up"]]
    return None


def protein_columns(graph: SpliceGraph, down: Transcript, up: Transcript, proteins: Proteins) -> dict[str, Any]:
    falling, rising = proteins.product(down, graph), proteins.product(up, graph)
    if not falling or not rising:
        return {"orf_effect": UNKNOWN, "nmd": UNKNOWN}
    found: dict[str, Any] = {"orf_effect": orf_effect(falling, rising), "nmd": nmd_effect(falling, rising)}
    for side, product in ("down", falling), ("up", rising):
        found[f"protein_length_{side}"] = product.orf.protein_length if product.orf else 0
    if falling.orf and rising.orf:
        before, after = (utr3_length(with_orf(own.transcript, own.orf)) for own in (falling, rising))
        found["utr3_change"] = (after or 0) - (before or 0)
    if proteins.domains:
        lost, gained = domain_changes(falling, rising, proteins.domains_of(graph))
        found |= {"domains_lost": ",".join(lost) or "none", "domains_gained": ",".join(gained) or "none"}
    return found


def _long_reads(job: Job, block: Block) -> Callable[[dict[str, Any]], dict[str, Any]]:
    """What gives a switch's long-read columns. Long reads are no check on a test of those same reads."""
    if job.platform == "long" or "long" not in job.study.platforms:
        return lambda _: {}
    design, long = job.design, block.on("long")
    counts = pd.DataFrame(np.nan_to_num(long.matrix("isoform_counts")), block.isoforms["transcript_id"], long.samples)
    sides = design.sides(job.study.samples.loc[long.samples])

    def columns(row: dict[str, Any]) -> dict[str, Any]:
        own = sides[design.effect_names.index(row["contrast"])]
        if not own.any(axis=0).all():
            return {"long_reads": "not in both groups"}
        reads = counts.loc[[row["isoform_down"], row["isoform_up"]]].to_numpy() @ own
        down, up = (f"{first:.0f} -> {second:.0f}" for first, second in reads)
        return {"long_reads": long_read_verdict(reads), "long_reads_down": down, "long_reads_up": up}

    return columns
