"""Hidden working folders. Each is locked while in use, so one that a killed process left is known as such."""

import errno
import fcntl
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lrsplice.runtime.executor import no_workers_left

LOCK, TEMPORARY = "lock", ".lrsplice-temporary-"
_NO_LOCKS = errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP  # some clusters' file systems have none


class Busy(Exception):
    """Another process holds the folder."""


@contextmanager
def locked(folder: Path, patience: float = 0, keep: str = "") -> Iterator[None]:
    """Make the folder and hold it. It is emptied before and removed after, but for its entry `keep`."""
    deadline = time.monotonic() + patience
    while (lock := _acquire(folder / LOCK)) is None:
        if time.monotonic() >= deadline:
            raise Busy
        time.sleep(0.05)
    try:
        _empty(folder, keep)
        with no_workers_left():
            yield
    finally:
        _empty(folder, keep)
        (folder / LOCK).unlink(missing_ok=True)
        os.close(lock)
        with suppress(OSError):
            folder.rmdir()


@contextmanager
def temporary_folder(parent: Path) -> Iterator[Path]:
    folder = parent / f"{TEMPORARY}{uuid.uuid4().hex}"
    with locked(folder, patience=10):
        (folder / "files").mkdir()
        yield folder / "files"


def sweep(parent: Path) -> None:
    """Remove the temporary folders of processes that were killed."""
    for folder in parent.glob(f"{TEMPORARY}*"):
        with suppress(Busy, OSError), locked(folder):
            pass


def _acquire(path: Path) -> int | None:
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = None
    try:
        lock = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(lock), path.stat()):  # or else its last holder has just removed it
            return lock
    except (BlockingIOError, FileNotFoundError):
        pass
    except OSError as error:
        if lock is None or error.errno not in _NO_LOCKS:
            raise
        return lock
    if lock is not None:
        os.close(lock)
    return None


def _empty(folder: Path, keep: str) -> None:
    for entry in folder.glob("*"):
        if entry.name not in (LOCK, keep):
            shutil.rmtree(entry, ignore_errors=True)
