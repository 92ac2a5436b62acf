"""Identifiers and readable names for a whole catalog.

Workers name an isoform by a hash of its structure, and a gene after its strongest isoform. Here they take the
annotation's identifiers, or those of an earlier catalog. All lists run parallel to the entries, which are sorted.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count

from lrsplice.discover.output.earlier import EarlierCatalog
from lrsplice.discover.output.entries import Entry
from lrsplice.graph.classify import FULL, FUSION, GENIC, IN_CATALOG, INCOMPLETE, NOT_IN_CATALOG
from lrsplice.model.coordinates import one_based
from lrsplice.model.transcript import Transcript, shared_bases

OF_ONE_GENE = FULL, INCOMPLETE, IN_CATALOG, NOT_IN_CATALOG, GENIC  # the classes of an annotated gene's isoforms


def identified(entries: Sequence[Entry], reads: Sequence[float], earlier: EarlierCatalog | None) -> list[Transcript]:
    """The entries' transcripts under their final identifiers and names."""
    transcripts = _with_reference_ids(entries, _with_genes(entries, reads), reads)
    if earlier:
        transcripts = _with_earlier_ids(entries, transcripts, earlier)
    return with_names(entries, transcripts, reads, [t.name for t in earlier.transcripts] if earlier else ())


def with_names(
    entries: Sequence[Entry], transcripts: Sequence[Transcript], reads: Sequence[float], reserved: Iterable[str] = ()
) -> list[Transcript]:
    """Give each transcript that has none a name of its own: GPX4-201, GPX4-201-end2, GPX4-novel1 or chr1_250k-iso1."""
    named, taken = list(transcripts), set(reserved)
    stems = _gene_stems(transcripts, {e.match.gene_id for e in entries})
    # Those that bear the reference's ID choose first, then the most used.
    order = sorted(range(len(named)), key=lambda i: (named[i].id != entries[i].match.transcript_id, -reads[i], i))
    numbers: dict[str, Iterator[int]] = defaultdict(lambda: count(1))
    for i in order:
        entry, transcript = entries[i], named[i]
        if transcript.name:
            continue
        if known := entry.reference_name:
            word = "_" if transcript.id == entry.match.transcript_id else "-end"  # annotations repeat names
            choices: Iterable[str] = chain([known], (f"{known}{word}{n}" for n in count(2)))
        else:
            stem = f"{stems[transcript.gene_id]}-{'novel' if entry.match.category else 'iso'}"
            choices = (f"{stem}{n}" for n in numbers[stem])
        named[i] = replace(transcript, name=_first_free(choices, taken))
    return named


def _with_genes(entries: Sequence[Entry], reads: Sequence[float]) -> list[Transcript]:
    """An isoform of an annotated gene joins that gene, and so does a novel one that shares an exon with it.

    The isoforms that read through several annotated genes form a gene of their own, such as SPECC1L-ADORA2A.
    """
    annotated = defaultdict(list)  # by the gene that discovery gave them
    for entry in entries:
        if entry.match.category in OF_ONE_GENE:
            annotated[entry.transcript.gene_id].append(entry)
    mixed = {entry.transcript.gene_id for entry in entries if entry.match.category in (*OF_ONE_GENE, FUSION)}
    genes: dict[int, tuple[str, str]] = {}
    novel: dict[str, str] = {}
    taken = {entry.transcript.gene_id for entry in entries} - mixed
    for i in sorted(range(len(entries)), key=lambda i: -reads[i]):
        transcript, match = entries[i].transcript, entries[i].match
        if match.category not in (*OF_ONE_GENE, FUSION):
            overlaps = [(shared_bases(transcript.exons, e.transcript.exons), e) for e in annotated[transcript.gene_id]]
            bases, host = max(overlaps, key=lambda overlap: overlap[0], default=(0, entries[i]))
            match = host.match if bases else match
        if match.category in OF_ONE_GENE:
            genes[i] = match.gene_id, match.gene_name or match.gene_id
        elif transcript.gene_id not in mixed:
            genes[i] = transcript.gene_id, ""
        else:
            is_fusion = match.category == FUSION
            group = match.gene_id if is_fusion else transcript.gene_id
            if group not in novel:
                novel[group] = _first_free(_gene_ids(transcript), taken)
            genes[i] = novel[group], (match.gene_name or match.gene_id).replace(",", "-") if is_fusion else ""
    return [replace(entry.transcript, gene_id=genes[i][0], gene_name=genes[i][1]) for i, entry in enumerate(entries)]


def _with_reference_ids(
    entries: Sequence[Entry], transcripts: Sequence[Transcript], reads: Sequence[float]
) -> list[Transcript]:
    """Of the full matches to one annotated transcript, that with the nearest ends takes its ID as it is."""
    renamed = list(transcripts)
    matches = [i for i, entry in enumerate(entries) if entry.match.category == FULL]
    taken = {entry.transcript.id for entry in entries if entry.match.category != FULL}
    for i in sorted(matches, key=lambda i: (entries[i].end_distance, -reads[i])):
        renamed[i] = replace(renamed[i], id=_first_free(_ids(entries[i].match.transcript_id, renamed[i]), taken))
    return renamed


def _with_earlier_ids(
    entries: Sequence[Entry], transcripts: Sequence[Transcript], earlier: EarlierCatalog
) -> list[Transcript]:
    """What survives keeps its identifier and name, and nothing else is given one of the earlier catalog's."""
    same = earlier.same_isoforms(transcripts)
    genes = earlier.same_genes(transcripts, same, {entry.match.gene_id for entry in entries})
    taken, taken_genes = {t.id for t in earlier.transcripts}, set(earlier.genes)
    renamed = []
    for i, t in enumerate(transcripts):
        if t.gene_id not in genes:
            genes[t.gene_id] = _first_free(chain([t.gene_id], _gene_ids(t)), taken_genes)
        id_, name = (same[i].id, same[i].name) if i in same else (_first_free(_ids(t.id, t), taken), "")
        renamed.append(replace(t, id=id_, name=name, gene_id=genes[t.gene_id]))
    return renamed


def _gene_stems(transcripts: Sequence[Transcript], annotated: set[str]) -> dict[str, str]:
    """What the names of each gene's isoforms begin with: its name, or for a novel gene its place in kilobases."""
    stems: dict[str, str] = {}
    taken: set[str] = set()
    for t in transcripts:
        if t.gene_id not in stems:
            stem = t.gene_name or (t.gene_id if t.gene_id in annotated else f"{t.contig}_{t.start // 1000}k")
            stems[t.gene_id] = _first_free(_numbered(stem), taken)
    return stems


def _ids(stem: str, transcript: Transcript) -> Iterator[str]:
    """The stem, and then the stem with the position of the 3' end, and of both ends."""
    yield stem
    yield f"{stem}_{one_based(transcript.polya_site)}"
    yield from _numbered(f"{stem}_{one_based(transcript.tss)}_{one_based(transcript.polya_site)}")


def _gene_ids(transcript: Transcript) -> Iterator[str]:
    return _numbered("LRG" + transcript.chain_id.removeprefix("LRT"))


def _numbered(stem: str) -> Iterator[str]:
    return chain([stem], (f"{stem}_{n}" for n in count(2)))


def _first_free(choices: Iterable[str], taken: set[str]) -> str:
    name = next(choice for choice in choices if choice not in taken)
    taken.add(name)
    return name
