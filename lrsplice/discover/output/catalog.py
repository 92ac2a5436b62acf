"""The files that describe the whole catalog, written once every isoform is known and named."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add
from pathlib import Path
from typing import Any

import numpy as np

from lrsplice.discover.output.earlier import EarlierCatalog
from lrsplice.discover.output.entries import Entry, IsoformReads, place
from lrsplice.discover.output.identifiers import identified, with_names
from lrsplice.graph.ends import SITE_KINDS, end_sites
from lrsplice.io.annotation import write_bed12, write_fasta, write_gtf
from lrsplice.io.annotation.lookup import GeneLookup
from lrsplice.io.annotation.write import write_gene_row
from lrsplice.model.coordinates import one_based
from lrsplice.model.transcript import Transcript, by_gene
from lrsplice.store.catalog import GUIDED, guides_header, keyed_guides
from lrsplice.store.discovery import CHANGES, COUNTS, GENE_COUNTS, ISOFORMS, SITES, TAILS, TPM, Table

FILES = "isoforms.gtf", "isoforms.bed", "proteins.fa", *(t.file for t in (ISOFORMS, COUNTS, GENE_COUNTS, TPM, SITES))
Row = tuple[dict[str, Any], Iterable[float]]


@dataclass(frozen=True)
class NamedCatalog:
    """`entries` and `reads` are by final identifier. `final` leads there from the identifiers that workers gave."""

    entries: dict[str, Entry]
    reads: dict[str, IsoformReads]
    final: dict[str, Transcript]

    @classmethod
    def of(
        cls,
        found: Mapping[str, Entry],
        reads: Mapping[str, IsoformReads],
        samples: int,
        earlier: EarlierCatalog | None,
        known_only: bool,
    ) -> "NamedCatalog":
        entries = list(found.values())
        own = [reads.get(name) or IsoformReads.none(samples) for name in found]
        totals = [round(one.total, 2) for one in own]
        if known_only:
            transcripts = with_names(entries, [replace(e.transcript, name="") for e in entries], totals)
        else:
            transcripts = identified(entries, totals, earlier)
        final = dict(zip(found, transcripts, strict=True))
        named = {}
        for entry, transcript in zip(entries, transcripts, strict=True):
            if parent := entry.cells.get("compared_with"):
                entry.cells["compared_with"] = final[parent].id
            named[transcript.id] = entry._replace(transcript=transcript)
        return cls(named, dict(zip(named, own, strict=True)), final)

    @property
    def transcripts(self) -> list[Transcript]:
        return list(self.final.values())

    @cached_property
    def genes(self) -> dict[str, list[Transcript]]:
        return by_gene(self.transcripts)

    def summary(self) -> dict[str, Any]:
        categories = Counter(entry.match.category for entry in self.entries.values() if entry.match.category)
        return {
            "genes": len(self.genes),
            "isoforms": len(self.entries),
            "mono_exon_isoforms": sum(len(t.exons) == 1 for t in self.transcripts),
            "categories": dict(sorted(categories.items())),
        }


def write_catalog(catalog: NamedCatalog, folder: Path, samples: Sequence[str], guides: Sequence[str]) -> None:
    """`guides` are the fingerprints of the short reads that helped to discover it."""
    _write_gtf(catalog, folder / "isoforms.gtf", guides)
    with (folder / "isoforms.bed").open("w", encoding="utf-8") as stream:
        write_bed12(stream, catalog.transcripts)
    with (folder / "proteins.fa").open("w", encoding="utf-8") as stream:
        write_fasta(stream, ((name, e.protein.encode()) for name, e in catalog.entries.items() if e.protein))
    write_rows(folder, ISOFORMS, (_isoform_row(entry, catalog.reads[name]) for name, entry in catalog.entries.items()))
    counts = {name: reads.counts for name, reads in catalog.reads.items()}
    # A long read is one molecule, so there is no correction for length.
    per_million = 1e6 / np.maximum(sum(counts.values()), 1e-9)
    tables: list[tuple[Table, Iterable[Row]]] = [
        (COUNTS, (({"transcript_id": name}, own) for name, own in counts.items())),
        (TPM, (({"transcript_id": name}, own * per_million) for name, own in counts.items())),
        (GENE_COUNTS, _gene_rows(catalog)),
        (SITES, _site_rows(catalog)),
    ]
    for table, rows in tables:
        with (folder / table.file).open("w", encoding="utf-8") as stream:
            stream.write(table.header(samples))
            stream.writelines(table.line(cells, np.asarray(values).tolist()) for cells, values in rows)
    if any(reads.tails for reads in catalog.reads.values()):
        write_rows(folder, TAILS, _tail_rows(catalog, samples))


def write_changes(catalog: NamedCatalog, folder: Path, earlier: EarlierCatalog) -> None:
    write_rows(folder, CHANGES, earlier.changes(catalog.transcripts))


def write_extended(catalog: NamedCatalog, folder: Path, reference: GeneLookup) -> None:
    """The annotation with the isoforms that it lacks, gene by gene."""
    annotated = {entry.match.gene_id for entry in catalog.entries.values()}
    novel = sorted((own for gene, own in catalog.genes.items() if gene not in annotated), key=_gene_place)
    with (folder / "extended.gtf").open("w", encoding="utf-8") as stream:
        for gene in heapq.merge(reference.genes(), novel, key=_gene_place):
            own = catalog.genes.get(gene[0].gene_id, [])
            known = [] if gene is own else gene
            ids = {t.id for t in known}
            added = [t for t in own if t.id not in ids and (gene is own or t.gene_id in annotated)]
            write_gene_row(stream, known + added, "annotation" if known else "lrsplice")
            write_gtf(stream, known, source="annotation", stop_in_cds=False)
            write_gtf(stream, added, {t.id: _attributes(catalog, t.id) for t in added}, stop_in_cds=False)


def write_rows(folder: Path, table: Table, rows: Iterable[dict[str, Any]]) -> None:
    with (folder / table.file).open("w", encoding="utf-8") as stream:
        stream.write(table.header(()))
        stream.writelines(map(table.line, rows))


def _gene_place(gene: list[Transcript]) -> tuple[str, int]:
    return gene[0].contig, min(t.start for t in gene)


def _write_gtf(catalog: NamedCatalog, path: Path, guides: Sequence[str]) -> None:
    keyed = keyed_guides(guides)
    mark = {GUIDED: min(keyed)} if keyed else {}
    with path.open("w", encoding="utf-8") as stream:
        stream.write(guides_header(keyed))
        for gene in catalog.genes.values():
            write_gene_row(stream, gene)
            write_gtf(stream, gene, {t.id: _attributes(catalog, t.id) | mark for t in gene})


def _attributes(catalog: NamedCatalog, name: str) -> dict[str, object]:
    entry = catalog.entries[name]
    cells, match = entry.cells, entry.match
    attributes = {
        "chain_id": entry.transcript.chain_id,
        "reads": f"{catalog.reads[name].total:.2f}",
        "full_chain_reads": cells.get("full_chain_reads"),
        "confidence": f"{cells['confidence']:.3f}" if "confidence" in cells else None,
        "flags": cells.get("flags"),
        "category": match.category,
        "ref_gene_id": match.gene_id,
        "ref_transcript_id": match.transcript_id,
    }
    return {key: value for key, value in attributes.items() if value not in (None, "")}


def _isoform_row(entry: Entry, reads: IsoformReads) -> dict[str, Any]:
    transcript, match = entry.transcript, entry.match
    return {
        **place(transcript),
        "gene_id": transcript.gene_id,
        "exons": len(transcript.exons),
        "length": transcript.length,
        "reads": reads.total,
        "unique_reads": reads.unique,
        "gene_name": transcript.gene_name,
        "category": match.category,
        "reference_gene": match.gene_id,
        "reference_transcript": match.transcript_id,
        "name": transcript.name,
        "chain_id": transcript.chain_id,
        **entry.cells,
    }


def _gene_rows(catalog: NamedCatalog) -> Iterator[Row]:
    for gene, isoforms in catalog.genes.items():
        reads = [catalog.reads[t.id] for t in isoforms]
        yield {"gene_id": gene}, reduce(add, [own.counts + own.gene_only for own in reads])


def _site_rows(catalog: NamedCatalog) -> Iterator[Row]:
    for gene, isoforms in catalog.genes.items():
        for kind in SITE_KINDS:
            for position, members in end_sites(isoforms, kind):
                where = {"contig": isoforms[0].contig, "position": one_based(position), "strand": isoforms[0].strand}
                reads = reduce(add, [catalog.reads[isoforms[i].id].counts for i in members])
                yield {"gene_id": gene, "kind": kind, **where}, reads


def _tail_rows(catalog: NamedCatalog, samples: Sequence[str]) -> Iterator[dict[str, Any]]:
    for name, reads in catalog.reads.items():
        if not reads.tails:
            continue
        sample, lengths = np.concatenate(reads.tails).T
        for number in np.unique(sample).tolist():
            own = lengths[sample == number].astype(float)
            logs = np.log2(own)
            row = {"transcript_id": name, "sample": samples[number], "reads": len(own), "median": np.median(own)}
            yield row | {"mean_log2": logs.mean(), "sd_log2": logs.std(ddof=1) if len(own) > 1 else None}
