"""What every binary reader does first."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pysam

from lrsplice.runtime.errors import InputError


def require_file(path: Path) -> None:
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if not path.is_file():
        raise InputError(f"{path} is a folder or a pipe. Give a regular file.")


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
