"""The large files, which each batch writes a part of. The parts are joined under the catalog's final identifiers."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from xopen import xopen

from lrsplice.io.annotation.write import fasta_name
from lrsplice.runtime.executor import Executor
from lrsplice.store.discovery import ASSIGNMENTS, INTRONS, REJECTED, TABLES

SEQUENCES = "isoforms.fa"
PARTS = SEQUENCES, ASSIGNMENTS.file, REJECTED.file, INTRONS.file
_NAMING = (ASSIGNMENTS, "transcript_id"), (REJECTED, "compared_with")  # the columns that name a reported isoform


@contextmanager
def open_parts(scratch: Path, number: int) -> Iterator[dict[str, IO[str]]]:
    with ExitStack() as stack:
        streams: dict[str, IO[str]] = {}
        for name in PARTS:
            streams[name] = stack.enter_context(xopen(scratch / f"{number}.{name}", "wt", threads=0))
            if number == 0 and name in TABLES:
                streams[name].write(TABLES[name].header(()))
        yield streams


def join_parts(
    scratch: Path, isoforms: Sequence[Sequence[str]], final: Mapping[str, str], folder: Path, executor: Executor
) -> None:
    """`isoforms` lists, for each part, the identifiers that it uses, and `final` gives what they have become."""
    tasks, written = [], set[str]()
    for number, names in enumerate(isoforms):
        renamed = {name: final[name] for name in names if final[name] != name}
        # Two batches find the same isoform if an annotated intron leads from one's reads to the other's.
        repeated = written.intersection(names)
        written.update(names)
        if renamed or repeated:
            tasks.append((scratch, number, renamed, repeated))
    list(executor.map(_rename, tasks))
    for name in PARTS:
        with open(folder / name, "wb") as whole:
            for number in range(len(isoforms)):
                with open(scratch / f"{number}.{name}", "rb") as part:
                    shutil.copyfileobj(part, whole)


def _rename(task: tuple[Path, int, dict[str, str], set[str]]) -> None:
    scratch, number, renamed, repeated = task
    for table, column in _NAMING:
        index = list(table.columns).index(column)
        cells = {old: table.line({column: new}).rstrip("\n").split("\t")[index] for old, new in renamed.items()}
        with _rewritten(scratch / f"{number}.{table.file}") as (lines, out):
            while batch := lines.readlines(1 << 20):
                rows = [line.split("\t", index + 1) for line in batch]
                for row in rows:
                    row[index] = cells.get(row[index], row[index])
                out.write("".join(map("\t".join, rows)))
    with _rewritten(scratch / f"{number}.{SEQUENCES}") as (lines, out):
        for record in lines.read().split(">")[1:]:
            name, _, bases = record.partition("\n")
            if name not in repeated:
                out.write(f">{fasta_name(renamed.get(name, name))}\n{bases}")


@contextmanager
def _rewritten(path: Path) -> Iterator[tuple[IO[str], IO[str]]]:
    new = path.with_name(f"renamed.{path.name}")
    with xopen(path, "rt", threads=0) as lines, xopen(new, "wt", threads=0) as out:
        yield lines, out
    new.replace(path)
