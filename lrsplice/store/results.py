"""Result tables: the one writer and the one reader. docs/test.md describes the columns.

`FILE.tsv` has a row per event. Beside it lie `FILE.json`, which says what was compared, and `FILE.<part>.tsv` for
each of PARTS that the method gives.
"""

import copy
import json
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lrsplice.io.files import require_file
from lrsplice.io.tables import numbers, read_table, write_table
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import contents_repr, examples
from lrsplice.runtime.output import current_path, staged_file
from lrsplice.runtime.record import file_crc
from lrsplice.stats.design import Design, build_design
from lrsplice.stats.variables import Question
from lrsplice.store.study import Study
from lrsplice.version import VERSION

FORMAT = 1
COLUMNS = (
    "gene_id event_id event_type contig start end strand delta_psi p_value q_value changing isoforms_up "
    "isoforms_down status"
).split()
PARTS = ("alternatives", "pairs", "adjusted", "switches", "samples", "posteriors")

KEY = ["event_id", "alternative"]
VALUES_AT_ONCE = 2_000_000

_KNOWN_TYPES = dict.fromkeys(COLUMNS, "text") | {"start": "integer", "end": "integer", "changing": "flag"}
_KNOWN_TYPES |= dict.fromkeys(("delta_psi", "p_value", "q_value"), "number")
_DTYPES = {"text": "str", "integer": "Int64", "number": "float64", "flag": "boolean"}
_ABSENT = ["NA", ""]
_FLAGS = {"true": True, "false": False, "1": True, "0": False, "yes": True, "no": False}


@dataclass
class Result:
    """One comparison. Coordinates are 1-based and closed, and isoform lists are text with commas.

    table: COLUMNS, then the method's own; best first.
    info: method; kind (lsv, bunch, path, classic, intron or isoform); study (its folder) and platform; compare
        (the sheet's column), levels, reference, groups (sample -> level; empty for a numeric predictor), samples,
        contrast (as text, such as "treated - control"), covariates, formula, types and options. A table that came
        without its JSON has none of these.
    alternatives: a row per alternative: event_id, alternative, its place and isoforms, delta_psi, psi_<level>...
    pairs: with three groups or more, a row per event and pair of groups.
    adjusted: event_id and alternative, then each sample's covariate-adjusted PSI or count.
    switches: a row per changing gene, with its falling and rising isoform.
    samples: of an imported result, as `adjusted`, but each sample's own PSI or count.
    posteriors: of dpsi, a row per alternative and group: the Beta posterior of its PSI.
    path: the file that it was read from, if any.
    """

    table: pd.DataFrame
    info: dict[str, Any] = field(default_factory=dict)
    alternatives: pd.DataFrame | None = None
    pairs: pd.DataFrame | None = None
    adjusted: pd.DataFrame | None = None
    switches: pd.DataFrame | None = None
    samples: pd.DataFrame | None = None
    path: Path | None = None
    posteriors: pd.DataFrame | None = None

    def __repr__(self) -> str:
        return contents_repr(self)

    def __str__(self) -> str:
        """What messages call it."""
        return str(self.path or f"the {self.info.get('method', 'given')} result")

    @property
    def name(self) -> str:
        """Its file's name without the ending, or else its method."""
        return companion(self.path, "json").stem if self.path else self.info.get("method", "result")

    @property
    def imported(self) -> bool:
        return "imported_from" in self.info

    @property
    def kind(self) -> str:
        """What the rows are. Of a table that has lost its JSON, only isoforms and introns are recognised."""
        types = set(self.table["event_type"].head(1))
        return self.info.get("kind") or next(iter(types & {"isoform", "intron"}), "")

    def part(self, name: str) -> pd.DataFrame | None:
        """One of PARTS, read from beside the file if it has not been yet."""
        if self.path and getattr(self, name) is None:
            setattr(self, name, _read_part(self.path, name, _read_info(self.path).get("files", {})))
        return getattr(self, name)

    def require_all_rows(self) -> None:
        """Refuse a table from which rows were removed, for analyses that count the events that did not change."""
        alternatives = None if self.imported else self.part("alternatives")
        if alternatives is not None and not alternatives["event_id"].isin(self.table["event_id"]).all():
            raise InputError(
                f"Rows were removed from {self}, and this analysis needs every event that was tested. Give the whole "
                "table; to narrow its calls, set 'changing' to false."
            )

    def groups(self) -> pd.Series:
        """Each compared sample's group, with the reference level first. Empty for a numeric predictor."""
        levels = pd.CategoricalDtype(self.info.get("levels") if self.info.get("groups") else [])
        return pd.Series(self.info.get("groups") or {}, name=self.info.get("compare"), dtype=levels)

    def with_study(self, study: Study) -> "Result":
        """The same result, with the study that the user names in place of the one that it remembers."""
        result = copy.copy(self)
        vars(result).pop("study", None)
        vars(result).pop("design", None)
        result._found_study = study
        return result

    @cached_property
    def _found_study(self) -> Study | None:
        remembered = self.info.get("study")
        return Study(remembered) if remembered and current_path(Path(remembered), "study.json").is_file() else None

    @property
    def has_study(self) -> bool:
        """Whether its study was named, or is still where it was."""
        return self._found_study is not None

    @cached_property
    def study(self) -> Study:
        """The study that was tested. Raises InputError if it is not found, or lacks the result's samples or genes."""
        study = self._found_study
        if study is None:
            where = f"is no longer at {self.info['study']}" if self.info.get("study") else "is not known"
            raise InputError(f"The study of {self} {where}. Name it with --study.")
        if self.info and not self.imported:
            measured, genes = study.libraries(self.info.get("platform")).index, self.table["gene_id"]
            foreign = [sample for sample in self.info["samples"] if sample not in measured]
            foreign += genes[~genes.isin(study.genes.index)].tolist()
            if foreign:
                raise InputError(
                    f"{self} was not made from {study.path}, which lacks {examples(foreign)}. Give its study."
                )
        return study

    @cached_property
    def design(self) -> Design:
        """The design that was tested, built again from the study's sample sheet."""
        info = self.info
        if "sample" in self.table and "method" in info:
            raise InputError(
                f"{self} is about single samples, and this needs a comparison of groups. See test --compare."
            )
        if "effects" not in info:
            raise InputError(
                f"{self} does not say what was compared. Give a table of lrsplice test, "
                f"with its {self.name}.json beside it."
            )
        sheet = self.study.samples
        question = Question(
            info["compare"],
            formula=info["formula"],
            exclude=sheet.index.difference(info["samples"]).tolist(),
            categorical=[column for column, kind in info["types"].items() if kind == "categorical"],
            numeric=[column for column, kind in info["types"].items() if kind == "numeric"],
        )
        design = build_design(sheet, question)
        if design.record()["groups"] != info["groups"]:
            raise InputError(
                f"The samples of {self.study.path} were in other groups when {self} was made. Test them again."
            )
        effects = np.array([[weights[level] for level in design.levels] for weights in info["effects"].values()])
        return replace(design, effects=effects, effect_names=list(info["effects"]))


def judged(table: pd.DataFrame) -> pd.Series:
    """The rows of a result that could have been called."""
    return table["changing"] | table.filter(["p_value", "probability_changing"]).notna().any(axis=1)


def companion(path: Path, ending: str) -> Path:
    """The file beside a result table whose name ends so, such as `switches.tsv` or `json`."""
    stem = path.name.removesuffix(".gz")
    stem = Path(stem).stem if Path(stem).suffix.lower() in (".tsv", ".txt", ".csv", ".xlsx") else stem
    return path.with_name(f"{stem}.{ending}")


def check_target(path: Path) -> None:
    """Refuse, before any work is done, a name under which a result would overwrite something else."""
    if path.is_dir() or path.suffix.lower() in (".json", ".xlsx", ".csv"):
        raise InputError(f"{path} cannot hold a result table. Give a file name that ends in .tsv.")
    _read_info(path)


def write_result(result: Result, path: Path | str) -> None:
    """Write the table, its parts and its JSON, and remove the parts of an earlier result of that name."""
    path = Path(path)
    others = [column for column in result.table if column not in COLUMNS]
    tables = {"table": result.table[COLUMNS + others]}
    tables |= {part: table for part in PARTS if (table := getattr(result, part)) is not None}
    info: dict[str, Any] = result.info | {"format": FORMAT, "version": VERSION, "files": {}}
    if info.get("study"):
        info["study"] = os.path.relpath(Path(info["study"]).resolve(), path.resolve().parent)
    earlier = _read_info(path).get("files", {})
    with staged_file(path) as staged:
        for part, table in tables.items():
            file = _file(staged, part)
            write_table(table, file)
            info["files"][part] = {
                "crc": file_crc(file),
                "types": {name: _type(cells) for name, cells in table.items()},
            }
        companion(staged, "json").write_text(json.dumps(info, indent=1) + "\n")
    for part in PARTS:
        if part in earlier and part not in tables:
            _file(path, part).unlink(missing_ok=True)


def read_result(path: Path | str, parts: Collection[str] = PARTS) -> Result:
    """Read a result table and those of `parts` that lie beside it. It may have been filtered in a spreadsheet."""
    path = Path(path)
    require_file(path)
    info = _read_info(path)
    files = info.pop("files", {})
    if info.get("study"):
        info["study"] = str((path.resolve().parent / info["study"]).resolve())
    table = _read(path, files.get("table", {}))
    if absent := [column for column in COLUMNS if column not in table]:
        raise InputError(
            f"{path} is not a result table: it lacks the columns {', '.join(absent)}. "
            "Give a table that lrsplice test or lrsplice import wrote."
        )
    table["changing"] = table["changing"].fillna(False).astype(bool)
    return Result(table, info, path=path, **{part: _read_part(path, part, files) for part in parts})


def _read_part(path: Path, part: str, files: dict[str, Any]) -> pd.DataFrame | None:
    return _read(_file(path, part), files[part]) if part in files and _file(path, part).exists() else None


def _file(path: Path, part: str) -> Path:
    return path if part == "table" else companion(path, f"{part}.tsv")


def _type(cells: pd.Series) -> str:
    kinds = {"boolean": "flag", "integer": "integer", "floating": "number"}
    return _KNOWN_TYPES.get(str(cells.name)) or kinds.get(pd.api.types.infer_dtype(cells), "text")


def _read_info(path: Path) -> dict[str, Any]:
    file = companion(path, "json")
    if not file.exists():
        return {}
    try:
        info = json.loads(file.read_text())
        newer, _ = info["format"] > FORMAT, info["files"]["table"]
        if not newer and not all(map(_is_record, info["files"].values())):
            raise ValueError("a part lacks its checksum or its types")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{file} does not describe a result table. Move it, or give {path} another name.") from error
    if newer:
        raise InputError(f"{path} was written by lrsplice {info.get('version')}. Upgrade to read it.")
    return info


def _is_record(record: dict[str, Any]) -> bool:
    return "crc" in record and set(record["types"].values()) <= _DTYPES.keys()


def _read(path: Path, record: dict[str, Any]) -> pd.DataFrame:
    types = _KNOWN_TYPES | record.get("types", {})
    if record and record["crc"] == file_crc(path):  # still as we wrote it, so the quick parser is safe
        dtypes = {name: _DTYPES[kind] for name, kind in record["types"].items()}
        try:
            table = pd.read_csv(
                path, sep="\t", header=0, names=list(dtypes), dtype=dtypes, keep_default_na=False, na_values=_ABSENT
            )
        except (ValueError, TypeError) as error:
            raise InputError(f"{path} does not fit the JSON beside it ({error}). Make the result again.") from error
        for name in (name for name, dtype in dtypes.items() if dtype == "str"):
            table[name] = table[name].str.replace(r"^'([=+@-].)", r"\1", regex=True)
        return table
    text = read_table(path, record.get("types", COLUMNS))
    if "event_id" in text and len(stray := text.index[text["event_id"] == ""]):
        raise InputError(f"{path}, line {stray[0]}: the row has no event_id. Remove totals and remarks from the table.")
    return pd.DataFrame({name: _parse(text, name, types.get(name), path) for name in text}).reset_index(drop=True)


def _parse(text: pd.DataFrame, name: str, kind: str | None, path: Path) -> pd.Series:
    cells = text[name].mask(text[name].isin(_ABSENT))
    given = cells.dropna()
    if kind is None and len(given):
        if given.str.casefold().isin(["true", "false"]).all():
            kind = "flag"
        elif pd.to_numeric(given.str.replace(",", "."), errors="coerce").notna().all():
            kind = "number"
    if kind == "flag":
        if len(bad := given[~given.str.casefold().isin(_FLAGS)]):
            raise InputError(f"{path}, line {bad.index[0]}: write true or false for '{bad.iloc[0]}' in '{name}'.")
        return cells.str.casefold().map(_FLAGS).astype("boolean")
    if kind in ("number", "integer"):
        values = numbers(text, name, path)
        if kind == "integer" and len(bad := cells[(values % 1 > 0) | (values.abs() > 2**53)]):
            raise InputError(f"{path}, line {bad.index[0]}: '{bad.iloc[0]}' in '{name}' must be a whole number.")
        return values.astype(_DTYPES[kind])
    return cells


def read_sample_values(path: Path, samples: list[str]) -> Iterator[pd.DataFrame]:
    """Pieces of rows × samples, indexed by KEY."""
    types = dict.fromkeys(KEY, "str") | dict.fromkeys(samples, "float64")
    rows = max(1, VALUES_AT_ONCE // len(types))
    try:
        with pd.read_table(path, dtype=types, keep_default_na=False, na_values=["NA", ""], chunksize=rows) as pieces:
            for piece in pieces:
                # write_table guards names that a spreadsheet would run.
                piece.columns = piece.columns.str.replace(r"^'([=+@-].)", r"\1", regex=True)
                yield piece.set_index(KEY)[samples].astype(float)
    except (ValueError, KeyError) as error:
        raise InputError(f"{path} is no longer as lrsplice wrote it ({error}). Make the result again.") from error
