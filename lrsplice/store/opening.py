"""The one way to open an output of ours, whose kind is told by its files."""

from pathlib import Path
from typing import Literal

from lrsplice.io.files import first_bytes
from lrsplice.runtime.output import current_path
from lrsplice.store.discovery import DiscoveryFolder
from lrsplice.store.results import Result, read_result
from lrsplice.store.study import Study
from lrsplice.store.validation import Validation

Output = DiscoveryFolder | Validation | Study | Result
Kind = Literal["discovery", "validation", "study"]

# `run` keeps each of these folders under the name of its kind. A study comes first, since it may hold counts too.
_FOLDERS: dict[Kind, tuple[str, type[DiscoveryFolder | Validation | Study]]] = {
    "study": ("study.json", Study),
    "validation": ("short_only.tsv", Validation),
    "discovery": ("summary.json", DiscoveryFolder),
}


def open_output(given: Path | str | Output, study: Path | str | Study | None = None) -> Output | None:
    """The discovery, validation, study or result at a path, or None if it is something else, such as a GTF.

    What is open already is passed through. `study` replaces the one that a result remembers.
    """
    if isinstance(given, Result):
        return open_result(given, study)
    if isinstance(given, Output):
        return given
    path = Path(given)
    if path.is_dir():
        kind = _folder_kind(path)
        return _FOLDERS[kind][1](path) if kind else None
    is_result = path.suffix.lower() == ".xlsx" or b"delta_psi" in first_bytes(path).lower()
    return open_result(path, study) if is_result else None


def open_result(given: Path | str | Result, study: Path | str | Study | None = None) -> Result:
    """For where only a result will do. The tables beside a file are read when `Result.part` asks for them."""
    result = given if isinstance(given, Result) else read_result(given, parts=())
    return result if study is None else result.with_study(study if isinstance(study, Study) else Study(study))


def find_folder(path: Path, kind: Kind) -> Path | None:
    """The folder of this kind within one that `run` wrote, or else `path` itself if it is of this kind."""
    return next((folder for folder in (path / kind, path) if _folder_kind(folder) == kind), None)


def _folder_kind(path: Path) -> Kind | None:
    return next((kind for kind, (file, _) in _FOLDERS.items() if current_path(path, file).is_file()), None)
