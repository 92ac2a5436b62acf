"""An earlier catalog: which of its isoforms and genes survive in the new one, and what changed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from lrsplice.graph.ends import SAME_SITE
from lrsplice.model.coordinates import one_based
from lrsplice.model.intervals import IntervalIndex
from lrsplice.model.transcript import Transcript, by_gene, merge_intervals, shared_bases

New = TypeVar("New")
SAME_EXON = 0.5  # of the longer of two single-exon isoforms, which the other must cover


class EarlierCatalog:
    def __init__(self, transcripts: Sequence[Transcript]) -> None:
        self.transcripts, self.genes = transcripts, by_gene(transcripts)
        self._by_id = {t.id: t for t in transcripts}
        self._index = IntervalIndex((t.contig, t.start, t.end, t) for t in transcripts)

    def same_isoforms(self, transcripts: Sequence[Transcript]) -> dict[int, Transcript]:
        """By index, the earlier isoform with the same intron chain. Where a chain has several, the ends decide."""
        pairs = []
        for i, new in enumerate(transcripts):
            introns = new.introns
            for old in self._overlapping(new):
                if len(old.exons) != len(new.exons) or old.introns != introns:
                    continue
                shared = shared_bases(old.exons, new.exons)
                if introns or old.id == new.id or shared >= SAME_EXON * max(old.length, new.length):
                    pairs.append(((abs(old.start - new.start) + abs(old.end - new.end),), i, old.id))
        return {i: self._by_id[name] for i, name in _one_to_one(pairs).items()}

    def same_genes(
        self, transcripts: Sequence[Transcript], same: Mapping[int, Transcript], annotated: set[str]
    ) -> dict[str, str]:
        """The earlier ID of each gene that survives: of the one with which it shares most isoforms, or else exons."""
        survivors = Counter((transcripts[i].gene_id, old.gene_id) for i, old in same.items())
        pairs = []
        for gene, isoforms in by_gene(transcripts).items():
            if gene in annotated and gene in self.genes:
                pairs.append(((0, 0, 0), gene, gene))
            for old, bases in self._shared_exons(isoforms).items():
                # Overlap alone does not hand an annotated gene's ID to another gene.
                if survivors[gene, old] or old.startswith("LRG"):
                    pairs.append(((1, -survivors[gene, old], -bases), gene, old))
        return _one_to_one(pairs)

    def changes(self, transcripts: Sequence[Transcript]) -> Iterator[dict[str, Any]]:
        """The rows of changes.tsv, for a catalog that has taken the earlier identifiers."""
        genes, ids = by_gene(transcripts), {t.id for t in transcripts}
        heirs = defaultdict(list)
        for gene, isoforms in genes.items():
            shared = self._shared_exons(isoforms)
            for old, bases in shared.items():
                heirs[old].append((bases, gene))
            if gene in self.genes:
                yield _row("gene", isoforms, "kept")
            else:
                source = max(shared, key=shared.__getitem__, default=None)
                yield _row("gene", isoforms, "new", source and f"overlaps {source}")
        for gene, isoforms in self.genes.items():
            if gene not in genes:
                yield _row("gene", isoforms, "lost", f"merged into {max(heirs[gene])[1]}" if heirs[gene] else None)
        for new in transcripts:
            differences = _differences(self._by_id[new.id], new) if new.id in self._by_id else None
            change = "new" if differences is None else "changed" if differences else "kept"
            yield _row("isoform", [new], change, "; ".join(differences or ()))
        yield from (_row("isoform", [old], "lost") for old in self.transcripts if old.id not in ids)

    def _overlapping(self, new: Transcript) -> list[Transcript]:
        return [old for old in self._index.overlapping(new.contig, new.start, new.end) if old.strand == new.strand]

    def _shared_exons(self, gene: Sequence[Transcript]) -> dict[str, int]:
        """The exonic bases that a gene has in common with each earlier one."""
        exons = merge_intervals(exon for t in gene for exon in t.exons)
        near = self._index.overlapping(gene[0].contig, exons[0][0], exons[-1][1])
        shared = {
            name: shared_bases(exons, merge_intervals(exon for t in old for exon in t.exons))
            for name, old in by_gene(t for t in near if t.strand == gene[0].strand).items()
        }
        return {name: bases for name, bases in shared.items() if bases}


def _one_to_one(pairs: Iterable[tuple[tuple[int, ...], New, str]]) -> dict[New, str]:
    """Match new things to earlier IDs, the pairs of lowest cost first."""
    matched: dict[New, str] = {}
    used = set()
    for _, new, old in sorted(pairs):
        if new not in matched and old not in used:
            matched[new] = old
            used.add(old)
    return matched


def _differences(old: Transcript, new: Transcript) -> list[str]:
    ends = ("TSS", old.tss, new.tss), ("poly(A) site", old.polya_site, new.polya_site)
    found = [f"{end} was at {one_based(before)}" for end, before, now in ends if abs(now - before) > SAME_SITE]
    return found + [f"was in gene {old.gene_id}"] * (old.gene_id != new.gene_id)


def _row(feature: str, isoforms: Sequence[Transcript], change: str, detail: str | None = None) -> dict[str, Any]:
    first = isoforms[0]
    id_, name = (first.gene_id, first.gene_name) if feature == "gene" else (first.id, first.name)
    start, end = one_based(min(t.start for t in isoforms)), max(t.end for t in isoforms)
    place = {"contig": first.contig, "start": start, "end": end, "strand": first.strand}
    return {"feature": feature, "id": id_, "name": name, "change": change, "detail": detail, **place}
