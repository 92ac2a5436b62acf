"""An annotation on disk, from which workers fetch only the genes of the place that they work on."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from operator import attrgetter
from pathlib import Path

import pysam
from xopen import xopen

from lrsplice.model.transcript import Transcript, by_gene

_FIELDS = attrgetter(*(field.name for field in fields(Transcript)))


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

    def contigs(self) -> list[str]:
        with pysam.TabixFile(str(self.path), index=f"{self.path}.csi") as table:
            return list(table.contigs)

    def genes(self) -> Iterator[list[Transcript]]:
        """The transcripts of every gene, by contig name and start."""
        with xopen(self.path, "rt", threads=0) as rows:
            for row in rows:
                contig, _, _, packed = row.split("\t", 3)
                yield list(_unpacked(contig, packed))


def _packed(gene: list[Transcript]) -> str:
    return json.dumps(list(map(_FIELDS, gene)))


def _unpacked(contig: str, text: str) -> Iterator[Transcript]:
    for id_, gene_id, _, strand, exons, gene_name, cds, name, has_start, has_stop, attributes in json.loads(text):
        exons, cds, attributes = tuple(map(tuple, exons)), cds and tuple(cds), tuple(map(tuple, attributes))
        yield Transcript(id_, gene_id, contig, strand, exons, gene_name, cds, name, has_start, has_stop, attributes)
