"""Why discovery reported an isoform, or did not."""

import logging
import os
from collections import Counter
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path

import pandas as pd

from lrsplice.discover.explain.findings import Explainer, Finding, explain_read
from lrsplice.io.annotation import read_transcripts
from lrsplice.io.contigs import match_contigs
from lrsplice.io.places import parse_place
from lrsplice.io.tables import write_table
from lrsplice.model.coordinates import zero_based
from lrsplice.model.gene_names import name_key
from lrsplice.model.long_reads import Region
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples
from lrsplice.runtime.output import staged_file, writes
from lrsplice.runtime.progress import track
from lrsplice.store.discovery import DiscoveryFolder

log = logging.getLogger(__name__)

WHOLE_CONTIG = 1 << 40


@writes("explain", "folder query", single=True)
def explain(folder: Path | str, query: Path | str, out: Path | str | None = None) -> pd.DataFrame:
    """Say what the evidence in a discovery folder was, and which step kept or rejected each isoform.

    `query` is a GTF, GFF3 or BED12 file of expected isoforms, a region such as "chr1:1,000-2,000", or the name of an
    isoform, a gene, a contig or a read. The table has one row per isoform, intron or read, whose `explanation` holds
    one statement a line. With `out`, it is written to that file.
    """
    found = DiscoveryFolder(folder)
    if isinstance(query, Path) or os.path.isfile(query):
        findings = _expected(found, Path(query))
    else:
        findings = _named(found, query.strip())
    rows = [{**vars(finding), "explanation": "\n".join(finding.explanation)} for finding in findings]
    table = pd.DataFrame(rows, columns=[field.name for field in fields(Finding)])
    table = table.astype({"start": "Int64", "end": "Int64", "reads": float, "confidence": float})
    if out is not None:
        with staged_file(Path(out)) as staged:
            write_table(table, staged)
    return table


def _contigs(folder: DiscoveryFolder) -> list[str]:
    return sorted(
        {name for table in (folder.isoforms, folder.rejected, folder.introns) for name in table.contig.unique()}
    )


def _expected(folder: DiscoveryFolder, path: Path) -> list[Finding]:
    transcripts, explainer, known = read_transcripts(path, keep_unstranded=True), Explainer(folder), _contigs(folder)
    names = match_contigs(sorted({t.contig for t in transcripts}), known, path, folder.path) if known else {}
    if stray := Counter(t.contig for t in transcripts if t.contig not in names):
        message = "%s: %s isoform(s) lie where this run has no evidence at all: %s."
        log.warning(message, path, f"{stray.total():,}", examples(stray))
    placed = (replace(t, contig=names.get(t.contig, t.contig)) for t in transcripts)
    return [explainer.expected(t) for t in track(placed, "Explaining isoforms", len(transcripts))]


def _named(folder: DiscoveryFolder, query: str) -> list[Finding]:
    explainer = Explainer(folder)
    for table, at in ((folder.isoforms, explainer.kept_at), (folder.rejected, explainer.rejected_at)):
        if rows := list(
            _having(table, query, "transcript_id", "name", "chain_id", "reference_transcript").itertuples()
        ):
            places = {(row.contig, zero_based(row.start), row.end, row.transcript_id) for row in rows}
            return [
                explainer.candidate(t, row) for *place, name in sorted(places) for t, row in at(*place) if t.id == name
            ]
    if len(gene := _having(folder.isoforms, query, "gene_id", "gene_name", "reference_gene")):
        return [
            finding
            for (contig, strand), rows in gene.groupby(["contig", "strand"])
            for finding in explainer.region(Region(contig, zero_based(rows.start.min()), rows.end.max()), strand)
        ]
    if region := _region(folder, query):
        return list(explainer.region(region))
    if reads := [explain_read(read) for read in folder.assignments() if read.read == query]:
        return reads
    raise InputError(
        f"'{query}' is no file, and no isoform, gene, contig or read in {folder.path}. Give one of those, a region "
        "such as chr1:1000-2000, or a GTF of the isoforms that you expected."
    )


def _having(table: pd.DataFrame, name: str, *columns: str) -> pd.DataFrame:
    """The rows that have this name, in any of its spellings, in the first of the columns that has it at all."""
    for column in (column for column in columns if column in table):
        if len(rows := table[table[column].map(name_key, na_action="ignore") == name_key(name)]):
            return rows
    return table[:0]


def _region(folder: DiscoveryFolder, query: str) -> Region | None:
    known = _contigs(folder)
    with suppress(InputError):
        return Region(match_contigs([query], known, query)[query], 0, WHOLE_CONTIG)
    if not (typed := parse_place(query)):
        return None
    contig, start, end, _ = typed
    if end < start:
        raise InputError(f"The region {query} ends before it starts. Give the smaller position first.")
    try:
        return Region(match_contigs([contig], known, query)[contig], max(0, zero_based(start)), min(end, WHOLE_CONTIG))
    except InputError as error:
        raise InputError(
            f"{folder.path} has no spliced read and no candidate on '{contig}', only on {examples(known) or 'none'}. "
            "Check the contig's name."
        ) from error
