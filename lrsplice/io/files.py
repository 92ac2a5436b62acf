"""Opening users' files, which may be missing, damaged or compressed."""

import gzip
import lzma
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import IO

import pysam
from xopen import xopen

from lrsplice.runtime.errors import InputError

GZIP = b"\x1f\x8b"
BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")

# xopen imports whichever of these are installed, and each has an error class of its own.
_BACKENDS = {
    "isal.isal_zlib": "error",
    "zlib_ng.zlib_ng": "error",
    "compression.zstd": "ZstdError",
    "backports.zstd": "ZstdError",
    "zstandard": "ZstdError",
}
_FAILURES: tuple[type[Exception], ...] = (
    *(OSError, EOFError, zlib.error, lzma.LZMAError),
    *(getattr(sys.modules[module], name) for module, name in _BACKENDS.items() if module in sys.modules),
)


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


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """A failure to read or decompress, within the block, becomes an InputError."""
    try:
        # Opened without its name, so that the content decides: browsers unpack a .gz and keep the suffix.
        with open(path, "rb") as raw, xopen(open(raw.fileno(), "rb", closefd=False), "rb", threads=0) as file:
            yield file
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot open {path}: {error.strerror}. Check the path.") from error
    except _FAILURES as error:
        raise damaged(path, error) from error


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    with open_bytes(path) as file, TextIOWrapper(file, "utf-8-sig", "replace") as text:
        yield text
