"""The record that lies with every output: what made it from what, and which files belong to it."""

import json
import os
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from lrsplice.version import VERSION

FORMAT = 1
SMALL_BYTES = 1 << 20


@dataclass
class Record:
    """Holds no thread count and no time of its own, so that equal runs give equal records."""

    command: str = ""
    version: str = VERSION
    format: int = FORMAT
    options: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)  # path -> fingerprint
    warnings: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)  # name -> checksum

    @classmethod
    def read(cls, path: Path) -> "Record | None":
        """None if there is none, or if the file is something else."""
        try:
            record = cls(**json.loads(path.read_bytes()))
            inside = all(not Path(name).is_absolute() and ".." not in Path(name).parts for name in record.files)
            shaped = all(isinstance(part, dict) for part in (record.options, record.inputs, record.files))
            return record if record.command and inside and shaped else None
        except (OSError, ValueError, TypeError):
            return None

    def write(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=2) + "\n")


def folder_record(command: str) -> str:
    return f"lrsplice-{command}.json"


def file_record(name: str) -> str:
    return f".{name}.lrsplice.json"


def records_in(folder: Path) -> Iterator[Record]:
    """Those of the commands that wrote this folder."""
    return filter(None, map(Record.read, sorted(folder.glob(folder_record("*")))))


def checksum(path: Path) -> str:
    if path.is_symlink():
        return f"link to {os.readlink(path)}"
    size = (status := path.stat()).st_size
    # A small file may be rewritten within one tick of the clock.
    crc = file_crc(path) if size <= SMALL_BYTES else _remembered_crc(path.absolute(), size, status.st_ctime_ns)
    return f"{size} bytes, CRC {crc:08x}"


def fingerprint(path: Path, out: Path) -> str:
    """Text that changes when an input does. Our own outputs and small files go by content, the others by date."""
    path = path.resolve()
    if path.is_file():
        return checksum(path) if path.stat().st_size <= SMALL_BYTES or _is_ours(path) else _dated(path)
    if not path.is_dir():
        return "absent"
    if not (files := {name: crc for record in records_in(path) for name, crc in record.files.items()}):
        files = {str(file.relative_to(path)): _dated(file) for file in _visible_files(path, out.resolve())}
    return f"{len(files)} files, CRC {zlib.crc32(json.dumps(sorted(files.items())).encode()):08x}"


def place(path: Path, folder: Path) -> str:
    """A path as the record in `folder` holds it: relative if it lies nearby, so that both can move together."""
    path, folder = path.resolve(), folder.resolve()
    return os.path.relpath(path, folder) if path.is_relative_to(folder.parent) else str(path)


def plain(value: Any) -> Any:
    """An option as JSON would give it back."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(item) for item in (value if isinstance(value, list | tuple) else sorted(value))]
    if isinstance(value, Path):
        return str(value)
    if hasattr(value, "to_csv"):  # a DataFrame, such as a sample sheet
        return f"a table, CRC {zlib.crc32(value.to_csv().encode()):08x}"
    return value if isinstance(value, str | int | float | None) else f"a {type(value).__name__}"


def file_crc(path: Path) -> int:
    crc = 0
    with path.open("rb") as file:
        while piece := file.read(1 << 20):
            crc = zlib.crc32(piece, crc)
    return crc


@lru_cache(maxsize=4096)
def _remembered_crc(path: Path, _size: int, _changed: int) -> int:
    return file_crc(path)


def _dated(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} bytes, modified {status.st_mtime_ns}"


def _is_ours(path: Path) -> bool:
    own = path.with_name(file_record(path.name))
    return os.path.exists(own) or path.name in _recorded(path.parent, path.parent.stat().st_mtime_ns)


@lru_cache(maxsize=64)
def _recorded(folder: Path, _modified: int) -> frozenset[str]:
    """Remembered, or a folder of a thousand inputs would be listed a thousand times."""
    return frozenset(name for record in records_in(folder) for name in record.files)


def _visible_files(folder: Path, out: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if name[0] != "." and Path(parent, name) != out]
        yield from filter(Path.is_file, (Path(parent, name) for name in names if name[0] != "."))
