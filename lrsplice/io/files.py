"""What every binary reader does first."""

import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pysam

from lrsplice.runtime.errors import InputError

GZIP = b"\x1f\x8b"
BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


def require_file(path: Path) -> None:
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if not path.is_file():
        raise InputError(f"{path} is a folder or a pipe. Give a regular file.")


def or_inside(path: Path, name: str) -> str:
    """The end of a remedy, for a folder that was given in place of the file or folder `name` within it."""
    return f", such as {path / name}" if os.path.exists(path / name) else ""


def first_bytes(path: Path) -> bytes:
    """The start of a file that is whole at first sight: decompressed, without byte-order mark or leading space."""
    require_file(path)
    try:
        with path.open("rb") as file:
            raw = file.peek(16)[:16]
            start = (gzip.GzipFile(fileobj=file) if raw[:2] == GZIP else file).read(4096)
    except PermissionError as error:
        raise InputError(f"{path} cannot be read. Check its permissions.") from error
    except (OSError, EOFError, zlib.error) as error:
        raise damaged(path, error) from error
    if raw[:2] == GZIP and raw[12:14] == b"BC" and last_bytes(path, len(BGZF_END)) != BGZF_END:
        raise damaged(path, "no end-of-file block")
    start = start.removeprefix(b"\xef\xbb\xbf").lstrip()
    if start.startswith((b">", b"@")) and b"\r" in start and b"\n" not in start:
        raise InputError(f"{path} ends its lines with carriage returns alone. Save it with Unix line endings.")
    return start


def last_bytes(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - size))
        return file.read()


@contextmanager
def quiet_htslib() -> Iterator[None]:
    """Keep htslib off stderr, where we turn its failures into messages of our own."""
    previous = pysam.set_verbosity(0)
    try:
        yield
    finally:
        pysam.set_verbosity(previous)


def damaged(path: Path, cause: object) -> InputError:
    return InputError(f"{path} is truncated or damaged ({cause}). Copy or download it again.")
