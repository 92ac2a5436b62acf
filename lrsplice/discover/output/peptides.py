"""The peptides that the catalog's proteins hold and no annotated protein does."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from lrsplice.discover.output.catalog import NamedCatalog, write_rows
from lrsplice.discover.output.entries import Entry, protein_of
from lrsplice.graph.orf import reads_in_frame
from lrsplice.io.annotation.lookup import GeneLookup
from lrsplice.io.genome import Genome
from lrsplice.model.coordinates import span_text
from lrsplice.model.transcript import Interval, Transcript, merge_intervals, shared_bases
from lrsplice.runtime.executor import Executor
from lrsplice.store.discovery import PEPTIDES

TRYPTIC_LENGTHS = range(7, 41)  # what search engines usually look for
EPITOPE = 9  # residues: the commonest length of an MHC class I ligand
PROTEINS_AT_ONCE = 5000
_TRYPTIC = re.compile(r".*?(?:[KR](?!P)|$)")  # trypsin cuts after K and R, but not before P


def write_novel_peptides(
    catalog: NamedCatalog, folder: Path, reference: GeneLookup, genome: Genome, executor: Executor
) -> None:
    """Nothing is written if the annotation has no CDS to compare with."""
    lengths = genome.lengths
    contigs = executor.map(
        partial(_annotated_proteins, reference, genome), [c for c in reference.contigs() if c in lengths]
    )
    annotated = set().union(*contigs)
    if annotated:
        novel = [entry for entry in catalog.entries.values() if entry.protein and entry.protein not in annotated]
        write_rows(folder, PEPTIDES, _rows(novel, annotated, reference))


def _annotated_proteins(reference: GeneLookup, genome: Genome, contig: str) -> set[str]:
    with reference.open() as fetch:
        transcripts = fetch(contig, 0, genome.lengths[contig])
    # Transcripts that differ only outside their CDS are translated once.
    coding = {(t.strand, tuple(t.blocks(*t.cds_offsets()))): t for t in transcripts if t.cds}
    trimmed = (replace(t, exons=exons) for (_, exons), t in coding.items() if exons)
    return {protein_of(t, genome.spliced(t)) for t in trimmed}


def _rows(entries: Sequence[Entry], annotated: set[str], reference: GeneLookup) -> Iterator[dict[str, Any]]:
    proteins = [entry.protein for entry in entries]
    containing = defaultdict(list)
    for kind, search in ("tryptic", tryptic_peptides), ("epitopes", epitope_stretches):
        for entry, stretches in zip(entries, search(proteins, annotated) if entries else (), strict=True):
            for start, end in stretches:
                containing[entry.transcript.gene_id, kind, entry.protein[start:end]].append((entry, start))
    by_gene = defaultdict(list)
    for (gene, kind, peptide), found in containing.items():
        by_gene[gene].append((kind, peptide, found))
    with reference.open() as fetch:
        for gene, peptides in by_gene.items():
            isoforms = [entry.transcript for _, _, found in peptides for entry, _ in found]
            near = fetch(isoforms[0].contig, min(t.start for t in isoforms), max(t.end for t in isoforms))
            known = [t for t in near if t.strand == isoforms[0].strand]
            introns = {intron for t in known for intron in t.introns}
            coding = merge_intervals(block for t in known for block in t.blocks(*t.cds_offsets()))
            for kind, peptide, found in peptides:
                t, start = found[0][0].transcript, found[0][1]
                first = t.cds_offsets()[0] + 3 * start
                blocks = t.blocks(first, first + 3 * len(peptide))
                yield {
                    "peptide": peptide,
                    "kind": kind,
                    "cause": _cause(blocks, t.strand, known, introns, coding),
                    "gene_id": gene,
                    "gene_name": t.gene_name,
                    "transcript_ids": ",".join(dict.fromkeys(entry.transcript.id for entry, _ in found)),
                    "nmd": str(all(entry.cells["nmd"] == "true" for entry, _ in found)).lower(),
                    "contig": t.contig,
                    "strand": t.strand,
                    "blocks": ",".join(span_text(*block) for block in blocks),
                }


def tryptic_peptides(proteins: Sequence[str], annotated: Iterable[str]) -> list[list[Interval]]:
    """Per protein, where its tryptic peptides lie that no annotated protein gives. I and L weigh the same."""
    digests = [
        [match for match in _TRYPTIC.finditer(protein.replace("I", "L")) if len(match[0]) in TRYPTIC_LENGTHS]
        for protein in proteins
    ]
    unseen = {match[0] for digest in digests for match in digest if "X" not in match[0]}
    for protein in annotated:
        unseen.difference_update(_TRYPTIC.findall(protein.replace("I", "L")))
    return [[match.span() for match in digest if match[0] in unseen] for digest in digests]


def epitope_stretches(proteins: Sequence[str], annotated: Iterable[str]) -> list[list[Interval]]:
    """Per protein, the longest stretches in which every 9-mer is absent from the annotated proteins."""
    own = [_kmers(protein) for protein in proteins]
    wanted = np.unique(np.concatenate(own))
    seen = np.zeros(len(wanted) + 1, bool)
    others = list(annotated)
    for first in range(0, len(others), PROTEINS_AT_ONCE):
        kmers = np.unique(_kmers("*".join(others[first : first + PROTEINS_AT_ONCE])))
        at = wanted.searchsorted(kmers)
        seen[at[np.append(wanted, -1)[at] == kmers]] = True
    stretches = []
    for protein, kmers in zip(proteins, own, strict=True):
        novel = ~seen[wanted.searchsorted(kmers)]
        for unknown in re.finditer("X", protein):
            novel[max(0, unknown.end() - EPITOPE) : unknown.end()] = False
        runs = np.flatnonzero(np.diff(novel, prepend=False, append=False)).reshape(-1, 2).tolist()
        stretches.append([(start, stop + EPITOPE - 1) for start, stop in runs])
    return stretches


def _kmers(protein: str) -> np.ndarray:
    """Each 9-mer as one number, with seven bits for a residue."""
    letters = np.frombuffer(protein.encode(), np.uint8).astype(np.int64)
    kmers = np.zeros(max(0, len(letters) - EPITOPE + 1), np.int64)
    for i in range(EPITOPE):
        kmers = kmers << 7 | letters[i : i + len(kmers)]
    return kmers


def _cause(
    blocks: list[Interval], strand: str, known: Sequence[Transcript], introns: set[Interval], coding: list[Interval]
) -> str:
    if any((left[1], right[0]) not in introns for left, right in pairwise(blocks)):
        return "novel_junction"
    if shared_bases(blocks, coding) < sum(end - start for start, end in blocks):
        return "noncoding_sequence"
    first_base = blocks[-1][1] - 1 if strand == "-" else blocks[0][0]
    return "novel_combination" if any(reads_in_frame(t, first_base) for t in known) else "other_frame"
