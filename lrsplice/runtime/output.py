"""Outputs that appear whole or not at all, overwrite nothing of the user's, and say how they were made.

A command's function is marked with `@writes`, and writes through `staged_folder(out)` or `staged_file(out)`.
"""

import inspect
import os
import tempfile
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from lrsplice.runtime.executor import no_workers_left, on_cluster, one_blas_thread
from lrsplice.runtime.locks import temporary_folder
from lrsplice.runtime.memory import rare_collection
from lrsplice.runtime.options import one_or_many
from lrsplice.runtime.output_lock import COMMITTED, WORK, OutputLock, held
from lrsplice.runtime.record import place, plain

P = ParamSpec("P")
R = TypeVar("R")

NO_BEARING = "threads", "scans", "index"  # on the results


def writes(
    command: str, inputs: str, names: str = "", *, single: bool = False, adds: bool = False, out: str = "out"
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Hold an `OutputLock` on the function's argument `out`, if it is given, while the function runs.

    `inputs` are the arguments that name files, and `names` the main files that it writes, both between spaces.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        signature = inspect.signature(function)
        takes_any = any(own.kind == own.VAR_KEYWORD for own in signature.parameters.values())
        if not takes_any and (absent := {out, *inputs.split()} - signature.parameters.keys()):
            raise TypeError(f"{function.__name__} has no parameter {min(absent)}.")

        def lock(*args: Any, **kwargs: Any) -> OutputLock | None:
            bound = signature.bind(*args, **kwargs)
            bound.apply_defaults()
            given = dict(bound.arguments)
            for name in (name for name, own in signature.parameters.items() if own.kind == own.VAR_KEYWORD):
                given |= given.pop(name)
            target = given.pop(out)
            if not target or any(Path(target).is_relative_to(lock.work) for lock in held.get()):
                return None  # a part of another command's output is that command's
            return described(
                OutputLock(command, Path(target), single, names=names.split(), adds=adds), given, inputs.split()
            )

        @wraps(function)
        def guarded(*args: P.args, **kwargs: P.kwargs) -> R:
            wanted = lock(*args, **kwargs)
            with wanted.hold() if wanted else no_workers_left(), one_blas_thread(), rare_collection():
                return function(*args, **kwargs)

        guarded.lock = lock  # type: ignore[attr-defined]
        return one_or_many(guarded)

    return decorate


def described(lock: OutputLock, arguments: Mapping[str, Any], inputs: Container[str]) -> OutputLock:
    """The lock, with its options and inputs filled in. `inputs` are the arguments that name files."""
    files: list[Path] = []
    options = {
        name: plain(_placed(arguments[name], lock.folder, files) if name in inputs else arguments[name])
        for name in sorted(arguments.keys() - NO_BEARING)
    }
    return replace(lock, options=options, inputs=files)


def lock_of(function: Callable[..., Any], *args: Any, **kwargs: Any) -> OutputLock:
    """The lock that this call of a function marked with `@writes` would hold."""
    return function.lock(*args, **kwargs)  # type: ignore[attr-defined]


def note_inputs(paths: Iterable[Path]) -> None:
    """Add to the running command's inputs, such as the files that its sheet names."""
    for lock in held.get()[-1:]:
        lock.add_inputs(paths)


@contextmanager
def staged_folder(out: Path) -> Iterator[Path]:
    """A hidden folder to write into. On success its files replace those of the command's last run in `out`."""
    with _locked_staging(out) or _unlocked_staging(out) as staging:
        yield staging


@contextmanager
def staged_file(out: Path) -> Iterator[Path]:
    """A path to write to, which becomes `out` on success. Files written beside it move with it."""
    with _locked_staging(out) or _unlocked_staging(out.parent) as staging:
        yield staging / out.name


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder that workers can reach: with the running command's output, if it has one."""
    if locks := held.get():
        with temporary_folder(locks[-1].work) as folder:
            yield folder
    else:
        with tempfile.TemporaryDirectory(prefix=".lrsplice-", dir="." if on_cluster() else None) as name:
            yield Path(name)


def current_path(out: Path, name: str) -> Path:
    """The latest committed version of a file of the folder `out`, even if its writer was killed while moving it."""
    return committed if (committed := out / WORK / COMMITTED / name).exists() else out / name


def _locked_staging(out: Path) -> Any:
    return next((lock.staging() for lock in held.get() if lock.out.resolve() == out.resolve()), None)


@contextmanager
def _unlocked_staging(out: Path) -> Iterator[Path]:
    """For caches, and for parts of a staging folder."""
    with temporary_folder(out) as staging:
        yield staging
        for file in sorted(path for path in staging.rglob("*") if path.is_file()):
            target = out / file.relative_to(staging)
            target.parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)


def _placed(value: Any, folder: Path, files: list[Path]) -> Any:
    """An argument with its files as a record names them. They are added to `files`."""
    if isinstance(value, Mapping):
        return {name: _placed(value[name], folder, files) for name in sorted(value)}
    if isinstance(value, list | tuple):
        return sorted((_placed(item, folder, files) for item in value), key=str)
    if not (isinstance(value, Path) or (isinstance(value, str) and value and os.path.exists(value))):
        return value  # such as a result in memory, or the name of a gene
    files.append(Path(value))
    return place(Path(value), folder)
