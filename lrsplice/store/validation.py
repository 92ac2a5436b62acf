"""The folder that `validate` writes: the columns of its tables, and its reader."""

import json
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from lrsplice.io.files import damaged, or_inside
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.output import current_path


def _typed(dtype: str, names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), dtype)


_PLACE = {"contig": "str", "start": "int64", "end": "int64", "strand": "str"}
_EVIDENCE = _typed("Int64", "reads anchored_reads multimapped_reads local_depth")
_EVIDENCE |= {"motif": "str", "long_reads": "float64", "annotated": "boolean", "class": "str"}
SCHEMAS: dict[str, dict[str, str]] = {
    "junctions": {
        **_PLACE,
        "verdict": "str",
        **_EVIDENCE,
        "reason": "str",
        "expected_reads": "float64",
        **_typed("Int64", "near_start near_end near_reads"),
        "independent": "bool",
        **_typed("str", "gene_id isoforms"),
    },
    "isoforms": {
        **_typed("str", "transcript_id gene_id"),
        **_PLACE,
        "verdict": "str",
        **_typed("int64", "junctions supported contradicted untestable"),
        "all_within_10nt": "boolean",
        **_typed("Int64", "weakest_start weakest_end"),
        "weakest_verdict": "str",
        "weakest_reads": "Int64",
        "weakest_expected_reads": "float64",
        "independent": "bool",
    },
    "short_only": {**_PLACE, **_EVIDENCE, "known_sites": "int64", "gene_id": "str"},
}


def validation_table(name: str, rows: Iterable[dict[str, Any]]) -> pd.DataFrame:
    """One of the tables, from rows that give their cells by column. A cell that a row leaves out is missing."""
    return pd.DataFrame(list(rows), columns=list(SCHEMAS[name])).astype(SCHEMAS[name])


class Validation:
    """A folder that `validate` wrote. Its tables are read on first use, and are 1-based and closed."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self._file("short_only.tsv")  # a discovery folder has a summary too
        try:
            self.summary: dict[str, Any] = json.loads(self._file("summary.json").read_bytes())
        except ValueError as error:
            raise damaged(self.path / "summary.json", error) from error

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        sizes = (f"{sum(self.summary[name].values()):,} {name}" for name in ("junctions", "isoforms"))
        return f"Validation({str(self.path)!r}: {', '.join(sizes)})"

    @cached_property
    def junctions(self) -> pd.DataFrame:
        return self._table("junctions")

    @cached_property
    def isoforms(self) -> pd.DataFrame:
        return self._table("isoforms")

    @cached_property
    def short_only(self) -> pd.DataFrame:
        """The junctions that short reads show and no isoform contains."""
        return self._table("short_only")

    def _file(self, name: str) -> Path:
        if not (path := current_path(self.path, name)).is_file():
            remedy = f"Give a folder that `lrsplice validate` wrote{or_inside(self.path, 'validation')}."
            raise InputError(f"{self.path} holds no {name}. {remedy}")
        return path

    def _table(self, name: str) -> pd.DataFrame:
        path, schema = self._file(f"{name}.tsv"), SCHEMAS[name]
        try:
            table = pd.read_table(path, dtype=schema, keep_default_na=False, na_values="NA")[list(schema)]
        except (OSError, ValueError, KeyError) as error:
            raise damaged(path, error) from error
        for column in (column for column, dtype in schema.items() if dtype == "str"):
            table[column] = table[column].str.replace(r"^'([=+@-].)", r"\1", regex=True)  # write_table's guard
        return table
