"""Outputs that appear whole or not at all."""

import fcntl
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lrsplice.runtime.errors import InputError, LrspliceError

COMMITTED = ".committed"


def keep_inputs(inputs: Iterable[Path | str | None], outputs: Iterable[Path]) -> None:
    """Refuse, before any work is done, to write a file or folder that is or holds an input."""
    targets = {path.resolve() for path in outputs}
    for path in (Path(path) for path in inputs if path):
        if not targets.isdisjoint((path.resolve(), *path.resolve().parents)):
            raise InputError(f"The results would overwrite the input {path}. Choose another output folder.")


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


@contextmanager
def replaced_together(out: Path) -> Iterator[Path]:
    """A hidden folder whose entries replace those of `out` as one, for readers that use `current_path`.

    One rename commits them. If the process is killed while they then move into place, readers still find them,
    and the next writer finishes the move. Only one process at a time may write.
    """
    out.mkdir(parents=True, exist_ok=True)
    with (out / ".lock").open("w") as lock:
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError) as error:
            raise LrspliceError(f"Another run is writing to {out}. Wait for it, or choose another folder.") from error
        _finish_move(out)
        draft = out / ".draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            yield draft
            draft.rename(out / COMMITTED)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        _finish_move(out)


def current_path(out: Path, name: str) -> Path:
    """The latest committed version of an entry that `replaced_together` wrote."""
    return committed if (committed := out / COMMITTED / name).exists() else out / name


def _finish_move(out: Path) -> None:
    if (out / COMMITTED).exists():
        for entry in sorted((out / COMMITTED).iterdir()):
            if entry.is_dir():
                shutil.rmtree(out / entry.name, ignore_errors=True)
            entry.replace(out / entry.name)
        (out / COMMITTED).rmdir()
