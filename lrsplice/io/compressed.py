"""Opening a file that may be compressed."""

import lzma
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import IO

from xopen import xopen

from lrsplice.io.files import damaged
from lrsplice.runtime.errors import InputError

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
