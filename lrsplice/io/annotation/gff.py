"""Rows of GTF and GFF3. The dialect is judged row by row, since users concatenate files."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from sys import intern
from typing import NamedTuple
from urllib.parse import unquote

from lrsplice.io.annotation._parts import EXONS, PARTS, Parts
from lrsplice.io.annotation.repair import BadRow, Draft, Notes, checked_strand
from lrsplice.io.places import LIMIT, whole_number
from lrsplice.model.coordinates import zero_based
from lrsplice.model.transcript import Attributes, Interval

_TRANSCRIPTS = {"transcript", "mrna"}


def _attribute(key: str) -> re.Pattern[str]:
    # The look-behind follows the key because a pattern that starts with a literal is searched much faster.
    return re.compile(rf'{key}(?<![^\s;]{key})(?:\s*=\s*|\s+)(?:"([^"]*)"(?=[\s;]|$)|([^;\t\n]*))')


_TRANSCRIPT_ID, _GENE_ID, _GFFREAD_GENE_ID = map(_attribute, ("transcript_id", "gene_id", "geneID"))
_GENE_NAME, _TRANSCRIPT_NAME = map(_attribute, ("gene_name", "transcript_name"))
_CARRIED = {
    key: _attribute(key) for key in ("gene_type", "gene_biotype", "transcript_type", "transcript_biotype", "category")
}
_ID, _PARENT, _NAME, _GENE = (
    re.compile(rf"{key}(?:(?<![^;]{key})|(?<=; {key}))=([^;\t\n]*)") for key in ("ID", "Parent", "Name", "gene")
)
_REFSEQ_GENE = re.compile(r'; gene "([^"]*)"')
_CONTROL = re.compile(r"[\x00-\x1f]")


class _Feature(NamedTuple):
    """A GFF3 row that others may name as their parent."""

    span: Interval
    strand: str
    kind: str
    parent: str
    transcript_id: str
    gene_id: str
    gene_name: str
    name: str
    transcript_name: str
    attributes: Attributes


class GffRows:
    """Collects rows in any order, then links exons to transcripts and transcripts to genes."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._by_transcript_id: dict[tuple[str, str, str, str], Draft] = {}
        self.parts = Parts()
        self._by_parent: dict[tuple[str, str, str], Draft] = {}
        self._features: defaultdict[tuple[str, str], list[_Feature]] = defaultdict(list)

    def add(self, fields: list[str]) -> None:
        contig, _, kind, first, last, _, strand, phase, text = fields
        kind = kind.strip().lower()
        if text.startswith('"'):  # as a spreadsheet saves it
            text = text.strip()[1:-1].replace('""', '"')
        if kind not in PARTS and kind not in _TRANSCRIPTS and "ID=" not in text:
            return
        if not text.endswith("\n") and '_id "' in text and text.count('"') % 2:
            raise BadRow("a quote is never closed, as in a truncated file")
        contig, strand, span = intern(contig.strip()), checked_strand(strand), _span(first, last)
        if kind in PARTS:
            for draft in self._owners(contig, strand, text, kind):
                self.parts.add(draft, kind, span, phase, text)
        elif "ID=" in text and (identifier := _value(text, _ID)):
            names = _value(text, _TRANSCRIPT_ID), _value(text, _GENE_ID, _GFFREAD_GENE_ID)
            labels = _value(text, _GENE_NAME, _GENE), _value(text, _NAME), _value(text, _TRANSCRIPT_NAME)
            parent = _value(text, _PARENT).split(",")[0]
            self._features[contig, identifier].append(
                _Feature(span, strand, kind, parent, *names, *labels, _carried(text))
            )
        elif kind in _TRANSCRIPTS and (owner := self._gtf_owner(contig, strand, text)):
            owner.spans.append(span)
            owner.gene_name = _value(text, _GENE_NAME, _REFSEQ_GENE) or owner.gene_name
            if not owner.name:
                _describe(owner, text)

    def drafts(self) -> Iterator[Draft]:
        yield from self._by_transcript_id.values()
        used = {(contig, name) for name, contig, _ in self._by_parent}
        used |= {(contig, name) for name, _, contig, _ in self._by_transcript_id}
        unversioned = {}
        for (contig, name), features in self._features.items():
            if (contig, name) not in used and any(feature.kind in _TRANSCRIPTS for feature in features):
                self._notes["skipped for having no exons"].append(name)
                unversioned[_unversioned(name)] = name
        for draft in self._by_parent.values():
            if parents := self._features.get((draft.contig, draft.id)):
                self._link(draft, parents)
            elif other := unversioned.get(_unversioned(draft.id)):
                self._notes["named with another version by their exons"].append(f"{other} as {draft.id}")
            yield draft

    def _owners(self, contig: str, strand: str, text: str, kind: str) -> list[Draft]:
        if "Parent=" in text and (parents := _PARENT.search(text)):
            owners = []
            for parent in parents[1].split(","):
                key = _decoded(parent), contig, strand
                if key not in self._by_parent:
                    self._by_parent[key] = Draft(*key, _value(text, _GENE_ID), _value(text, _GENE_NAME, _GENE))
                owners.append(self._by_parent[key])
            return owners
        if owner := self._gtf_owner(contig, strand, text):
            return [owner]
        if kind in EXONS and 'transcript_id ""' not in text and not _value(text, _ID):
            raise BadRow("the exon names no transcript: it needs a transcript_id or Parent attribute")
        self._notes["skipped for rows that name no transcript"].append(_value(text, _ID, _GENE_ID) or contig)
        return []

    def _gtf_owner(self, contig: str, strand: str, text: str) -> Draft | None:
        if not (name := _value(text, _TRANSCRIPT_ID)):
            return None
        key = name, _value(text, _GENE_ID), contig, strand
        if (draft := self._by_transcript_id.get(key)) is None:
            draft = self._by_transcript_id[key] = Draft(name, contig, strand, key[1])
            _describe(draft, text)
        self.parts.remember(draft, text)
        if not draft.gene_name and "gene_name" in text:
            draft.gene_name = _value(text, _GENE_NAME)
        return draft

    def _link(self, draft: Draft, features: list[_Feature]) -> None:
        # A gene may have the same ID as its transcript.
        own = [feature for feature in features if not feature.kind.endswith("gene")] or features
        row = min([feature for feature in own if feature.strand == draft.strand] or own)
        draft.has_parent_row = True
        draft.spans = [feature.span for feature in own if feature.strand == draft.strand]
        gene_id = row.parent or row.gene_id or draft.gene_id or (draft.id if row.kind.endswith("gene") else "")
        genes = [gene for gene in self._features.get((draft.contig, gene_id), ()) if gene.kind.endswith("gene")]
        gene = min(genes, default=None)
        draft.id = _unprefixed(draft.id, row.transcript_id)
        draft.gene_id = _unprefixed(gene_id, gene.gene_id if gene else row.gene_id)
        draft.gene_name = row.gene_name or (gene and (gene.gene_name or gene.name)) or draft.gene_name
        # Ensembl's GFF3 has GPX4-201 as the Name, where others repeat the transcript's ID or the gene's name.
        named = draft.gene_name and row.name.startswith(f"{draft.gene_name}-")
        draft.name, draft.attributes = row.transcript_name or (row.name if named else ""), row.attributes


def _describe(draft: Draft, text: str) -> None:
    draft.name, draft.attributes = _value(text, _TRANSCRIPT_NAME), _carried(text)


def _carried(text: str) -> Attributes:
    return _shared(tuple([(key, _value(text, pattern)) for key, pattern in _CARRIED.items() if key in text]))


@lru_cache(maxsize=1000)
def _shared(attributes: Attributes) -> Attributes:
    """One object for the many transcripts that have the same attributes."""
    return tuple((key, value) for key, value in attributes if value)


def _span(first: str, last: str) -> Interval:
    try:
        start, end = zero_based(whole_number(first)), whole_number(last)
    except ValueError:
        raise BadRow(f"{first!r:.30} and {last!r:.30} must be whole numbers below {LIMIT:,}") from None
    if not 0 <= start < end:
        raise BadRow(f"the start ({first}) must be at least 1 and no greater than the end ({last})")
    return start, end


def _value(text: str, *attributes: re.Pattern[str]) -> str:
    for attribute in attributes:
        if match := attribute.search(text):
            return _decoded(match[match.lastindex or 1])
    return ""


def _decoded(value: str) -> str:
    return (_CONTROL.sub(" ", unquote(value)) if "%" in value else value).strip()


def _unprefixed(identifier: str, accession: str) -> str:
    """Ensembl's transcript:ENST1 and RefSeq's rna-NM_1 go by the names that their GTFs use."""
    return accession if accession and identifier.endswith((f":{accession}", f"-{accession}")) else identifier


def _unversioned(name: str) -> str:
    return re.sub(r"\.\d+$", "", name)
