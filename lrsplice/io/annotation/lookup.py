"""An annotation on disk, from which workers fetch only the genes of the place that they work on."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pysam

from lrsplice.model.transcript import Transcript, by_gene


@dataclass(frozen=True)
class GeneLookup:
    path: Path

    @classmethod
    def store(cls, transcripts: Iterable[Transcript], folder: Path) -> "GeneLookup":
        genes = sorted(
            (gene[0].contig, min(t.start for t in gene), max(t.end for t in gene), _packed(gene))
            for gene in by_gene(transcripts).values()
        )
        plain = folder / "genes.bed"
        plain.write_text("".join("\t".join(map(str, gene)) + "\n" for gene in genes))
        return cls(Path(pysam.tabix_index(str(plain), preset="bed", csi=True)))

    @contextmanager
    def open(self) -> Iterator[Callable[[str, int, int], list[Transcript]]]:
        """A function from contig, start and end to all transcripts of the genes that reach in there."""
        with pysam.TabixFile(str(self.path), index=f"{self.path}.csi") as table:
            contigs = set(table.contigs)

            def fetch(contig: str, start: int, end: int) -> list[Transcript]:
                rows = table.fetch(contig, max(0, start), end) if contig in contigs else ()
                return [t for row in rows for t in _unpacked(contig, row.split("\t", 3)[3])]

            yield fetch


def _packed(gene: list[Transcript]) -> str:
    return json.dumps([(t.id, t.gene_id, t.strand, t.exons, t.gene_name, t.cds) for t in gene])


def _unpacked(contig: str, text: str) -> Iterator[Transcript]:
    for name, gene_id, strand, exons, gene_name, cds in json.loads(text):
        yield Transcript(name, gene_id, contig, strand, tuple(map(tuple, exons)), gene_name, cds and tuple(cds))
