"""The one reader of the folder that `discover` writes."""

from __future__ import annotations

import csv
import json
import zlib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from xopen import xopen

from lrsplice.io.annotation import read_transcripts
from lrsplice.io.files import damaged, or_inside
from lrsplice.model.transcript import Transcript, exons_of
from lrsplice.runtime.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

FATES = {
    "assigned": "assigned to an isoform",
    "no_isoform": "spliced, but fit no reported isoform",
    "unresolved_junction": "have a junction that could not be placed",
    "unspliced": "unspliced, and fit no reported isoform",
}
_TEXT = """transcript_id gene_id gene_name reference_gene reference_transcript contig strand introns flags compared_with
difference motif""".split()
_PLACE = "contig", "start", "end"


class ReadAssignment(NamedTuple):
    read: str
    sample: str
    transcript_id: str  # empty if it has none
    probability: float | None
    status: str


def read_assignments(path: Path) -> Iterator[ReadAssignment]:
    """Stream the rows of assignments.tsv.gz."""
    try:
        with xopen(path, "rt", threads=0) as lines:
            header = next(lines, "").rstrip("\n").split("\t")
            read, sample, isoform, probability, status = map(header.index, ReadAssignment._fields)
            for line in lines:
                row = line.rstrip("\n").split("\t")
                name, chance = (row[isoform], float(row[probability])) if row[status] == "assigned" else ("", None)
                yield ReadAssignment(row[read], row[sample], name, chance, row[status])
    except (OSError, EOFError, ValueError, IndexError, zlib.error) as error:
        raise damaged(path, error) from error


class DiscoveryFolder:
    """Files are read on first use. Tables are as users see them, 1-based and closed; transcripts are 0-based."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        summary = self._file("summary.json")
        try:
            self.summary: dict[str, Any] = json.loads(summary.read_bytes())
        except ValueError as error:
            raise damaged(summary, error) from error

    def __fspath__(self) -> str:
        return str(self.path)

    @cached_property
    def isoforms(self) -> pd.DataFrame:
        return self._table("isoforms.tsv", "transcript_id", "gene_id", *_PLACE, "strand", "reads")

    @cached_property
    def rejected(self) -> pd.DataFrame:
        return self._table("rejected.tsv.gz", "transcript_id", *_PLACE, "strand", "introns", "reason")

    @cached_property
    def introns(self) -> pd.DataFrame:
        return self._table("introns.tsv.gz", *_PLACE, "aligned_reads", "verdict")

    @cached_property
    def counts(self) -> pd.DataFrame:
        """Reads, isoforms by samples."""
        return self._table("counts.tsv", "transcript_id").set_index("transcript_id")

    @cached_property
    def transcripts(self) -> list[Transcript]:
        """The reported isoforms, in the order of `isoforms`."""
        ids = self.isoforms.transcript_id.tolist()
        found = {t.id: t for t in read_transcripts(self._file("isoforms.gtf"))} if ids else {}
        if missing := [name for name in ids if name not in found]:
            raise InputError(f"{self.path}: isoforms.gtf lacks {missing[0]} of isoforms.tsv. Run discover again.")
        return [found[name] for name in ids]

    @cached_property
    def rejected_transcripts(self) -> list[Transcript]:
        """The rejected candidates, in the order of `rejected`."""
        table, transcripts = self.rejected[["transcript_id", *_PLACE, "strand", "introns"]].fillna(""), []
        for name, contig, start, end, strand, introns in table.itertuples(index=False):
            spans = (intron.split("-") for intron in introns.split(",") if intron)
            chain = tuple((int(first) - 1, int(last)) for first, last in spans)
            transcripts.append(Transcript(name, "", contig, strand, exons_of(start - 1, chain, end)))
        return transcripts

    def assignments(self) -> Iterator[ReadAssignment]:
        return read_assignments(self._file("assignments.tsv.gz"))

    def _file(self, name: str) -> Path:
        if not (self.path / name).is_file():
            remedy = f"Give a folder that `lrsplice discover` wrote{or_inside(self.path, 'discovery')}."
            raise InputError(f"{self.path} holds no {name}. {remedy}")
        return self.path / name

    def _table(self, name: str, *needed: str) -> pd.DataFrame:
        import pandas as pd  # slow to import, and `discover --no-report` reads no table

        path = self._file(name)
        try:
            table = pd.read_table(
                path, dtype=dict.fromkeys(_TEXT, str), na_values="NA", keep_default_na=False, quoting=csv.QUOTE_NONE
            )
        except (OSError, EOFError, ValueError, zlib.error) as error:
            raise damaged(path, error) from error
        if missing := [column for column in needed if column not in table]:
            raise InputError(f"{path} has no column {missing[0]}. If it was edited, run discover again.")
        return table
