"""The files of `export`. Each function writes one file, or a few that belong together, into a folder."""

import hashlib
import logging
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from lrsplice.exchange.exports.formats import (
    suppa_name,
    write_gff3,
    write_intron_bed,
    write_ioe,
    write_ioi,
    write_leafcutter,
    write_star_counts,
    write_star_list,
)
from lrsplice.exchange.exports.source import ExportedCatalog, sample_names
from lrsplice.graph.build import build_graph
from lrsplice.graph.bunches import intron_clusters
from lrsplice.graph.events import find_events
from lrsplice.graph.tables import distinct_ids, event_tables
from lrsplice.io.annotation import write_fasta, write_gtf
from lrsplice.io.tables import column_key, write_table
from lrsplice.io.tracks import sorted_gtf, write_indexed_gtf, write_junction_track
from lrsplice.model.transcript import Junction, by_gene
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples

log = logging.getLogger(__name__)

MOST_GROUPS_IN_PAIRS = 8  # with more, each is only paired with the first
DIGITS = "%.8g"
LONG_READ_LENGTH = 1000  # any length will do if all isoforms have it: tximport then corrects for none


@dataclass(frozen=True)
class ExportJob:
    source: ExportedCatalog
    folder: Path
    condition: str | None  # a column of source.samples

    def open(self, name: str) -> TextIO:
        (self.folder / name).parent.mkdir(exist_ok=True)
        return (self.folder / name).open("w", encoding="utf-8", newline="")

    def table(self, name: str, table: pd.DataFrame, header: bool = True) -> None:
        with self.open(name) as stream:
            write_table(table, stream, header=header, float_format=DIGITS)


def condition_column(source: ExportedCatalog, asked: str | None) -> str | None:
    """The covariate that holds the groups: the one asked for, or else one that is called `condition` or `group`."""
    columns = {column_key(column): column for column in source.samples.columns[1:]}
    if asked and column_key(asked) not in columns:
        remedy = f"Choose from: {', '.join(columns.values())}" if columns else "Give a study whose sheet has it"
        raise InputError(f"{source.path} has no column {asked}. {remedy}.")
    return columns[column_key(asked)] if asked else columns.get("condition", columns.get("group"))


def gtf(job: ExportJob) -> None:
    with job.open("transcripts.gtf") as stream:
        write_gtf(stream, job.source.transcripts)


def gff3(job: ExportJob) -> None:
    with job.open("majiq.gff3") as stream:
        write_gff3(stream, job.source.transcripts)


def fasta(job: ExportJob) -> None:
    first: dict[bytes, str] = {}
    copies = []
    with job.open("transcripts.fa") as stream:
        for transcript, bases in zip(job.source.transcripts, job.source.sequences(), strict=True):
            write_fasta(stream, [(transcript.id, bases)])
            if (original := first.setdefault(hashlib.blake2b(bases).digest(), transcript.id)) != transcript.id:
                copies.append((transcript.id, original))
    job.table("identical.tsv", pd.DataFrame(copies, columns=["transcript_id", "same_as"]))
    if copies:
        log.warning(
            "%d transcript(s) have the sequence of another (%s; all are in identical.tsv). No read tells them apart, "
            "and salmon drops them unless it indexes with --keepDuplicates.",
            *(len(copies), examples(f"{copy} = {original}" for copy, original in copies)),
        )


def gene_map(job: ExportJob) -> None:
    job.table("tx2gene.tsv", pd.DataFrame([(t.id, t.gene_id) for t in job.source.transcripts]), header=False)


def star_list(job: ExportJob) -> None:
    with job.open("star_junctions.tsv") as stream:
        write_star_list(stream, job.source.junctions)


def intron_bed(job: ExportJob) -> None:
    with job.open("minimap2_junctions.bed") as stream:
        write_intron_bed(stream, job.source.junctions)


def indexed_gtf(job: ExportJob) -> None:
    transcripts = job.source.transcripts
    write_indexed_gtf(job.folder / "igv.gtf.gz", [sorted_gtf(transcripts)], "isoforms", max(t.end for t in transcripts))


def junction_track(job: ExportJob) -> None:
    source = job.source
    with job.open("igv_junctions.bed") as stream:
        if source.has("junction counts"):
            reads = zip(source.junctions, np.nansum(source.junction_counts, axis=1, dtype=float), strict=True)
            write_junction_track(stream, {junction: n for junction, n in reads if n}, "reads per junction")
        elif source.has("counts"):
            totals: dict[Junction, float] = defaultdict(float)
            for transcript, n in zip(source.transcripts, source.counts.sum(axis=1), strict=True):
                for junction in transcript.junctions:
                    totals[junction] += n
            write_junction_track(stream, totals, "reads of the isoforms with each junction")
        else:
            write_junction_track(stream, source.held, "isoforms per junction")


def suppa_events(job: ExportJob) -> None:
    graphs = map(build_graph, by_gene(job.source.transcripts).values())
    genes = [(graph, events) for graph in graphs if (events := find_events(graph, ["classic"]))]
    pairs = [(graph, event) for graph, events in genes for event in events]
    with job.open("suppa.ioe") as ioe, job.open("suppa.ioi") as ioi:
        write_ioe(ioe, pairs)
        write_ioi(ioi, job.source.transcripts)
    ours = distinct_ids(*event_tables(genes), Counter())[0]["event_id"].to_pylist()
    job.table("suppa_events.tsv", pd.DataFrame({"suppa_id": [suppa_name(*pair) for pair in pairs], "event_id": ours}))


def suppa_expression(job: ExportJob) -> None:
    with job.open("suppa_tpm.tsv") as stream:
        job.source.tpm.to_csv(stream, sep="\t", index_label=False, na_rep="nan", float_format=DIGITS)


def sample_table(job: ExportJob) -> None:
    samples = job.source.samples
    job.table("samples.tsv", samples.reset_index(allow_duplicates=True))
    if len(changed := samples["sample"][samples["sample"] != samples.index]):
        shown = examples(f"{old} is {new}" for new, old in changed.items())
        log.info("Gave samples names that are valid in R; see samples.tsv (%s).", shown)


def leafcutter(job: ExportJob) -> None:
    source = job.source
    reads = source.junction_counts
    seen, unmeasured = np.nansum(reads, axis=1) > 0, np.isnan(reads).any(axis=1)
    if partly := int((seen & unmeasured).sum()):
        log.warning(
            "Left %d junction(s) out of LeafCutter's tables, because some sample does not measure them.", partly
        )
    rows = np.flatnonzero(seen & ~unmeasured)
    clusters = (
        ([source.junctions[i] for i in rows[members]], reads[rows[members]].astype(int))
        for members in intron_clusters([source.junctions[i] for i in rows])
    )
    counts, ratios = (job.folder / f"leafcutter_{name}.counts.gz" for name in ("perind_numers", "perind"))
    write_leafcutter(counts, ratios, list(source.samples.index), clusters)
    if job.condition:
        _leafcutter_groups(job)


def _leafcutter_groups(job: ExportJob) -> None:
    """leafcutter_ds.R compares two groups, takes the first in the file as the baseline, and splits lines at spaces."""
    table = _groups(job, "sample", "group").dropna()
    table["group"] = table["group"].map(sample_names(table["group"].unique()))
    levels = table["group"].unique()
    pairs = list(combinations(levels, 2))
    for pair in pairs if len(levels) <= MOST_GROUPS_IN_PAIRS else pairs[: len(levels) - 1]:
        name = "leafcutter_groups.tsv" if len(levels) == 2 else f"leafcutter_groups.{pair[1]}_vs_{pair[0]}.tsv"
        job.table(name, pd.concat([table[table["group"] == level] for level in pair]), header=False)


def sqanti_counts(job: ExportJob) -> None:
    """SQANTI3 tells its two layouts apart by their headers, whatever the file's name."""
    counts = job.source.counts.round().astype("Int64")
    if counts.shape[1] == 1:
        job.table("sqanti3_counts.csv", counts.set_axis(["count_fl"], axis=1).reset_index(names="pbid"))
    else:
        with job.open("sqanti3_counts.csv") as stream:
            counts.to_csv(stream, index_label="id", na_rep="NA")


def sqanti_junctions(job: ExportJob) -> None:
    """SQANTI3 takes these for independent evidence, so only short reads may give them."""
    source, genome = job.source, job.source.genome
    if source.platform != "short":
        return
    motifs = [
        genome.fetch(c, a, a + 2) + genome.fetch(c, b - 2, b) if genome else b"" for c, a, b, _ in source.junctions
    ]
    known = [junction in source.held for junction in source.junctions]
    for sample, reads in zip(source.samples.index, source.junction_counts.T, strict=True):
        rows = ((source.junctions[i], motifs[i], known[i], int(reads[i])) for i in np.flatnonzero(reads > 0).tolist())
        with job.open(f"sqanti3_junctions/{sample}.SJ.out.tab") as stream:
            write_star_counts(stream, rows)


def drimseq(job: ExportJob) -> None:
    table = job.source.counts.reset_index(names="feature_id")
    table.insert(0, "gene_id", [t.gene_id for t in job.source.transcripts])
    job.table("drimseq_counts.tsv", table)


def tximport(job: ExportJob) -> None:
    source = job.source
    lengths = LONG_READ_LENGTH if source.platform == "long" else [t.length for t in source.transcripts]
    for sample, counts in source.counts.items():
        table = pd.DataFrame({"counts": counts, "abundance": source.tpm[sample], "length": lengths})
        job.table(f"tximport/{sample}.tsv", table.reset_index(names="transcript_id"))


def switch_tables(job: ExportJob) -> None:
    job.table("switch_counts.tsv", job.source.counts.reset_index(names="isoform_id"))
    job.table("switch_abundance.tsv", job.source.tpm.reset_index(names="isoform_id"))
    job.table("switch_design.tsv", _groups(job, "sampleID", "condition"))
    if not job.condition:
        log.info("No groups are known: fill in switch_design.tsv, or give a study and its --compare column.")


def _groups(job: ExportJob, name: str, group: str) -> pd.DataFrame:
    samples = job.source.samples
    return pd.DataFrame({name: samples.index, group: samples[job.condition].to_numpy() if job.condition else None})
