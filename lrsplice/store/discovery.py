"""The folder that `discover` writes: the schema of each table, and its reader."""

from __future__ import annotations

import csv
import json
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from xopen import xopen

from lrsplice.io.annotation import read_transcripts
from lrsplice.io.annotation.names import listable
from lrsplice.io.files import damaged, or_inside
from lrsplice.io.formulas import original_text, spreadsheet_text
from lrsplice.model.coordinates import parse_span, zero_based
from lrsplice.model.transcript import Transcript, exons_of
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import counted
from lrsplice.store._rows import MISSING, TEXT, WHOLE, row_text, rows_text

if TYPE_CHECKING:
    import pandas as pd

FATES = {
    "umi_duplicate": "further copies of a molecule, by their UMI",
    "assigned": "assigned to an isoform",
    "no_isoform": "spliced, but fit no reported isoform",
    "unresolved_junction": "have a junction that could not be placed",
    "unspliced": "unspliced, and fit no reported isoform",
}


@dataclass(frozen=True)
class Table:
    """A table's file and its columns, in order, each with its format. To add a column, add it here."""

    file: str
    columns: dict[str, str]
    required: tuple[str, ...] = ()  # the reader refuses a file without these
    per_sample: str = ""  # if given, each sample has a further column of this format

    def header(self, samples: Sequence[str]) -> str:
        return "\t".join([*self.columns, *map(spreadsheet_text, samples if self.per_sample else ())]) + "\n"

    def line(self, cells: Mapping[str, Any], by_sample: Iterable[float] = ()) -> str:
        """One row. A cell that is absent, None or empty is written as NA."""
        if not cells.keys() <= self.columns.keys():
            raise KeyError(f"{self.file} has no column {min(cells.keys() - self.columns.keys())}.")
        return row_text(self.columns, cells, by_sample, self.per_sample)

    def lines(self, rows: Iterable[tuple]) -> str:
        """The same for many rows, each of which has its cells in the order of the columns."""
        return rows_text(tuple(self.columns.values()), rows)


_PLACE = {"contig": TEXT, "start": WHOLE, "end": WHOLE}
_EVIDENCE = (
    {"confidence": ".3f", "full_chain_reads": WHOLE}
    | {"start_reads": "", "start_passing": "", "start_expected": ".3g", "start_confidence": ".3f"}
    | {"end_reads": "", "end_passing": "", "end_expected": ".3g", "end_confidence": ".3f"}
    | {"junction_confidence": ".3f", "compared_with": TEXT, "difference": TEXT}
    | {"own_reads": "", "parent_reads": "", "expected_reads": ".3g", "variant_confidence": ".3f"}
)
ISOFORMS = Table(
    "isoforms.tsv",
    {"transcript_id": TEXT, "gene_id": TEXT, **_PLACE, "strand": TEXT}
    | {"exons": WHOLE, "length": WHOLE, "reads": ".2f", "unique_reads": WHOLE, "flags": TEXT}
    | {"gene_name": TEXT, "category": TEXT, "reference_gene": TEXT, "reference_transcript": TEXT}
    | {"protein_length": WHOLE, "nmd": ""}
    | _EVIDENCE
    | {"name": TEXT, "chain_id": TEXT},
    required=("transcript_id", "gene_id", *_PLACE, "strand", "reads"),
)
COUNTS = Table("counts.tsv", {"transcript_id": TEXT}, required=("transcript_id",), per_sample=".2f")
TPM = Table("tpm.tsv", {"transcript_id": TEXT}, required=("transcript_id",), per_sample=".3f")
# In whole numbers, since DESeq2 takes no others.
GENE_COUNTS = Table("gene_counts.tsv", {"gene_id": TEXT}, required=("gene_id",), per_sample=".0f")
SITES = Table(
    "sites.tsv", {"gene_id": TEXT, "kind": TEXT, "contig": TEXT, "position": WHOLE, "strand": TEXT}, per_sample=".2f"
)
TAILS = Table(
    "tails.tsv",
    {"transcript_id": TEXT, "sample": TEXT, "reads": WHOLE, "median": "g", "mean_log2": ".4f", "sd_log2": ".4f"},
    required=("transcript_id", "sample", "reads", "mean_log2", "sd_log2"),
)
READ_STATS = Table("read_stats.tsv", {"measure": TEXT, "at": WHOLE}, required=("measure", "at"), per_sample=WHOLE)
PEPTIDES = Table(
    "novel_peptides.tsv",
    dict.fromkeys("peptide kind cause gene_id gene_name transcript_ids nmd contig strand blocks".split(), TEXT),
)
CHANGES = Table(
    "changes.tsv", dict.fromkeys(("feature", "id", "name", "change", "detail"), TEXT) | _PLACE | {"strand": TEXT}
)
ASSIGNMENTS = Table(
    "assignments.tsv.gz",
    {"read": TEXT, "sample": TEXT, "transcript_id": TEXT, "probability": ".2f", "status": TEXT}
    | {"start": WHOLE, "end": WHOLE},
)
REJECTED = Table(
    "rejected.tsv.gz",
    {"transcript_id": TEXT, **_PLACE, "strand": TEXT, "introns": TEXT, "reason": TEXT} | _EVIDENCE,
    required=("transcript_id", *_PLACE, "strand", "introns", "reason"),
)
INTRONS = Table(
    "introns.tsv.gz",
    {**_PLACE, "motif": TEXT, "aligned_reads": "", "clean_reads": "", "preferring": "", "opposing": ""}
    | {"confidence": ".3f", "verdict": TEXT},
    required=(*_PLACE, "aligned_reads", "verdict"),
)
_BREAKPOINTS = {
    f"{name}_{end}": form
    for end in ("5p", "3p")
    for name, form in {"name": TEXT, "contig": TEXT, "position": WHOLE, "strand": TEXT}.items()
}
_PARTNERS = {"gene_5p": TEXT, "gene_3p": TEXT, "reads": WHOLE}
FUSIONS = Table(
    "fusions.tsv",
    {**_PARTNERS, "fusion_id": TEXT, **_BREAKPOINTS, "breakpoints": TEXT, "frame": TEXT}
    | {"normal_reads_5p": WHOLE, "normal_reads_3p": WHOLE, "exons_5p": TEXT, "exons_3p": TEXT},
    required=tuple(_PARTNERS),
    per_sample=WHOLE,
)
REJECTED_FUSIONS = Table("rejected_fusions.tsv", {**_PARTNERS, "reason": TEXT, **_BREAKPOINTS})
TABLES = {table.file: table for table in (ISOFORMS, COUNTS, ASSIGNMENTS, REJECTED, INTRONS)}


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
                if "'" in line:
                    row = list(map(original_text, row))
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

    def __repr__(self) -> str:
        sizes = {
            "isoform": self.summary["isoforms"],
            "gene": self.summary["genes"],
            "sample": len(self.summary["samples"]),
        }
        return f"DiscoveryFolder({str(self.path)!r}: {', '.join(counted(n, noun) for noun, n in sizes.items())})"

    @cached_property
    def isoforms(self) -> pd.DataFrame:
        return self._table(ISOFORMS)

    @cached_property
    def fusions(self) -> pd.DataFrame:
        """Those with most reads first."""
        return self._table(FUSIONS)

    @cached_property
    def rejected(self) -> pd.DataFrame:
        return self._table(REJECTED)

    @cached_property
    def introns(self) -> pd.DataFrame:
        return self._table(INTRONS)

    @cached_property
    def counts(self) -> pd.DataFrame:
        """Reads, isoforms by samples."""
        return self._table(COUNTS).set_index("transcript_id")

    @cached_property
    def gene_counts(self) -> pd.DataFrame:
        """Reads, genes by samples, with those that fit the gene but none of its isoforms."""
        return self._table(GENE_COUNTS).set_index("gene_id")

    @cached_property
    def tpm(self) -> pd.DataFrame:
        return self._table(TPM).set_index("transcript_id")

    @cached_property
    def sites(self) -> pd.DataFrame:
        """Each gene's TSSs and poly(A) sites, with their reads per sample."""
        return self._table(SITES)

    @cached_property
    def tails(self) -> pd.DataFrame | None:
        """Poly(A) tail lengths per isoform and sample. None if the reads had none."""
        return self._table(TAILS) if (self.path / TAILS.file).is_file() else None

    @cached_property
    def read_stats(self) -> pd.DataFrame | None:
        """Counts of reads by length and by the places that they cover, per sample. The first release kept none."""
        if not (self.path / READ_STATS.file).is_file():
            return None
        table = self._table(READ_STATS)
        # By position, since a sample may have the name of one of the first two columns.
        counts = table.iloc[:, 2:].set_axis(list(self.summary["samples"]), axis=1)
        return counts.set_index([table.iloc[:, 0], table.iloc[:, 1]])

    @cached_property
    def transcripts(self) -> list[Transcript]:
        """The reported isoforms, in the order of `isoforms`."""
        ids = [listable(name) for name in self.isoforms.transcript_id]
        found = {t.id: t for t in read_transcripts(self._file("isoforms.gtf"))} if ids else {}
        if missing := [name for name in ids if name not in found]:
            raise InputError(f"{self.path}: isoforms.gtf lacks {missing[0]} of isoforms.tsv. Run discover again.")
        return [found[name] for name in ids]

    @cached_property
    def rejected_transcripts(self) -> list[Transcript]:
        """The rejected candidates, in the order of `rejected`."""
        table, transcripts = self.rejected[["transcript_id", *_PLACE, "strand", "introns"]].fillna(""), []
        for name, contig, start, end, strand, introns in table.itertuples(index=False):
            chain = tuple(parse_span(intron) for intron in introns.split(",") if intron)
            transcripts.append(Transcript(name, "", contig, strand, exons_of(zero_based(start), chain, end)))
        return transcripts

    def assignments(self) -> Iterator[ReadAssignment]:
        return read_assignments(self._file(ASSIGNMENTS.file))

    def _file(self, name: str) -> Path:
        if not (self.path / name).is_file():
            if name != "summary.json":
                raise InputError(
                    f"{self.path} holds no {name}. It was removed, or the release that wrote the folder had no such "
                    "file. Run discover again."
                )
            remedy = f"Give a folder that `lrsplice discover` wrote{or_inside(self.path, 'discovery')}."
            raise InputError(f"{self.path} holds no {name}. {remedy}")
        return self.path / name

    def _table(self, schema: Table) -> pd.DataFrame:
        import pandas as pd  # slow to import, and `discover --no-report` reads no table

        path = self._file(schema.file)
        text = {name: str for name, form in schema.columns.items() if form == TEXT}
        try:
            table = pd.read_table(path, dtype=text, na_values=MISSING, keep_default_na=False, quoting=csv.QUOTE_NONE)
        except (OSError, EOFError, ValueError, zlib.error) as error:
            raise damaged(path, error) from error
        table = table.rename(columns=original_text)
        for name in text.keys() & set(table):
            if table[name].str.startswith("'").any():
                table[name] = table[name].map(original_text, na_action="ignore")
        if missing := [column for column in schema.required if column not in table]:
            raise InputError(f"{path} has no column {missing[0]}. If it was edited, run discover again.")
        return table
