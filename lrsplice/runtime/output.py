"""Outputs that appear whole or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def staged_folder(out: Path) -> Iterator[Path]:
    """A hidden folder to write into. On success its files move into `out`; on failure nothing is left."""
    created = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=".staging-", dir=out) as staging:
            yield Path(staging)
            for file in sorted(path for path in Path(staging).rglob("*") if path.is_file()):
                target = out / file.relative_to(staging)
                target.parent.mkdir(parents=True, exist_ok=True)
                file.replace(target)
    except BaseException:
        if created:
            with suppress(OSError):
                out.rmdir()
        raise


@contextmanager
def staged_file(out: Path) -> Iterator[Path]:
    """A path to write to, which becomes `out` on success. Files written beside it move with it."""
    with staged_folder(out.parent) as staging:
        yield staging / out.name
