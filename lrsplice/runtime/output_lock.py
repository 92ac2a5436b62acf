"""One command's hold on its output: nobody else writes there, and nothing of anyone else's is lost."""

import errno
import logging
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from lrsplice.runtime.errors import InputError, LrspliceError
from lrsplice.runtime.locks import Busy, locked
from lrsplice.runtime.messages import Message, overheard, repeat
from lrsplice.runtime.record import Record, checksum, file_record, fingerprint, folder_record, place, records_in

log = logging.getLogger(__name__)

WORK, COMMITTED = ".lrsplice-work", "committed"
_EDITED = "Kept the edited"
PATIENCE = 2  # seconds, for the workers of a run that was just killed to end

held: ContextVar[tuple["OutputLock", ...]] = ContextVar("held", default=())


@dataclass
class OutputLock:
    """`out` is a folder or, with `single`, a file and any companions beside it.

    `names` are patterns of what will be written, to refuse before the work rather than after it. With `adds`, the
    files of an earlier run on the same inputs stay. A `movable` output names no other file, so it stays valid when
    its inputs move.
    """

    command: str
    out: Path
    single: bool = False
    options: dict[str, Any] = field(default_factory=dict)
    inputs: Sequence[Path] = ()
    names: Sequence[str] = ()
    adds: bool = False
    movable: bool = False
    _fingerprints: dict[str, str] = field(default_factory=dict)
    _warnings: list[Message] = field(default_factory=list)

    @property
    def folder(self) -> Path:
        return self.out.parent if self.single else self.out

    @property
    def work(self) -> Path:
        return self.folder / (f".{self.out.name}{WORK}" if self.single else WORK)

    @property
    def record_path(self) -> Path:
        return self.folder / (file_record(self.out.name) if self.single else folder_record(self.command))

    def earlier(self) -> Record:
        return Record.read(self.record_path) or Record()

    def is_done(self) -> bool:
        """Whether the output is there, unchanged, as these options and the inputs as they are now would make it."""
        earlier = self.earlier()
        return (
            replace(earlier, inputs={}, warnings=[], files={}) == Record(self.command, options=self.options)
            and not self.work.exists()
            and self._has_same_inputs(earlier)
            and all(self._is_unchanged(name, earlier) for name in earlier.files)
        )

    def reuse(self) -> bool:
        """As `is_done`. If it is, the warnings that came with the output are given again."""
        if done := self.is_done():
            repeat((logging.WARNING, text) for text in self.earlier().warnings)
        return done

    def check(self) -> None:
        """Refuse an output that would take the place of an input, or of a file that this command did not write."""
        if self.out.exists() and self.out.is_dir() == self.single:
            kinds = ("folder", "file") if self.single else ("file", "folder")
            raise InputError(f"{self.out} is a {kinds[0]}. Name a {kinds[1]} for the output.")
        if (self.work / COMMITTED).exists():
            return  # `hold` finishes that move, and then asks again
        expected = [str(path.relative_to(self.folder)) for name in self.names for path in self.folder.glob(name)]
        self._refuse_loss([*expected, *([self.out.name] if self.single else []), *self.earlier().files])

    @contextmanager
    def hold(self) -> Iterator["OutputLock"]:
        self.check()
        with ExitStack() as stack:
            for folder in list(takewhile(lambda path: not path.exists(), (self.folder, *self.folder.parents)))[::-1]:
                stack.callback(_remove_if_empty, folder)
            try:
                stack.enter_context(locked(self.work, PATIENCE, keep=COMMITTED))
                _move_into_place(self.work / COMMITTED, self.folder)
                given, self.inputs = self.inputs, ()
                self.add_inputs(given)
                self._warnings = stack.enter_context(overheard())
                stack.callback(held.reset, held.set((*held.get(), self)))
                yield self
            except Busy as error:
                message = f"Another run is writing to {self.out}. Wait for it, or choose another output."
                raise LrspliceError(message) from error
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                    raise
                raise LrspliceError(
                    f"There is no room to write {self.out} ({os.strerror(error.errno)}). Make room, and run the "
                    "same command again."
                ) from error

    def add_inputs(self, paths: Iterable[Path]) -> None:
        """Their fingerprints are taken now, so that one which changes during the work is not taken as done."""
        paths = list(paths)
        self.inputs = [*self.inputs, *paths]
        self._fingerprints |= {place(path, self.folder): fingerprint(path, self.folder) for path in paths}
        self.check()

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """A folder whose files, on success, replace those of the earlier run. One rename commits them."""
        staging = self.work / "staging"
        staging.mkdir()
        yield staging
        files = {str(path.relative_to(staging)): checksum(path) for path in staging.rglob("*") if path.is_file()}
        earlier = self.earlier()
        kept = earlier.files if self.adds and self._fingerprints.items() >= earlier.inputs.items() else {}
        replaced = files.keys() | (earlier.files.keys() - kept.keys())
        self._refuse_loss(replaced)
        self._set_aside_edits(replaced, earlier)
        warnings = list(dict.fromkeys(text for _, text in self._warnings if not text.startswith(_EDITED)))
        record = Record(self.command, options=self.options, warnings=warnings)
        record.inputs, record.files = dict(sorted(self._fingerprints.items())), dict(sorted((kept | files).items()))
        record.write(staging / self.record_path.name)
        staging.rename(self.work / COMMITTED)
        _move_into_place(self.work / COMMITTED, self.folder)

    def withdraw(self) -> None:
        """Remove what an earlier run wrote here."""
        if self.earlier().command == self.command or self.work.exists():
            with self.hold():
                earlier = self.earlier()
                self._set_aside_edits(earlier.files, earlier)
                _remove(earlier.files, self.folder)
                self.record_path.unlink(missing_ok=True)
            _remove_if_empty(self.folder)

    def _refuse_loss(self, names: Iterable[str]) -> None:
        earlier, inputs = self.earlier(), {path.resolve(): path for path in self.inputs}
        own = {*earlier.files, *([self.record_path.name] if earlier.command else [])}
        remedy = f"Choose another output {'name' if self.single else 'folder'}"
        for name in sorted({*names, self.record_path.name}):
            path = self.folder / name
            if not os.path.lexists(path):
                blocked = [up for up in Path(name).parents if (self.folder / up).is_file()]
                if not blocked:
                    continue
                path = self.folder / blocked[0]
            elif not path.is_symlink() and path.resolve() in inputs:
                raise InputError(f"The results would overwrite the input {inputs[path.resolve()]}. {remedy}.")
            elif name in own and not path.is_dir():
                continue
            others = [record.command for record in records_in(self.folder) if name in record.files]
            origin = f"is a result of lrsplice {others[0]}" if others else f"is not from lrsplice {self.command}"
            raise InputError(f"{path} {origin}, and would be overwritten. {remedy}, or move it away.")

    def _has_same_inputs(self, earlier: Record) -> bool:
        if self.movable:
            now = {path.resolve(): fingerprint(path, self.folder) for path in self.inputs}
            return sorted(now.values()) == sorted(earlier.inputs.values())
        return all(place(path, self.folder) in earlier.inputs for path in self.inputs) and all(
            fingerprint(self.folder / name, self.folder) == then for name, then in earlier.inputs.items()
        )

    def _is_unchanged(self, name: str, earlier: Record) -> bool:
        return (self.folder / name).is_file() and checksum(self.folder / name) == earlier.files[name]

    def _set_aside_edits(self, names: Iterable[str], earlier: Record) -> None:
        for name in sorted(earlier.files.keys() & set(names)):
            if (path := self.folder / name).is_file() and not self._is_unchanged(name, earlier):
                spare = (path.with_name(f"edited{number or ''}-{path.name}") for number in count())
                log.warning("%s %s as %s.", _EDITED, path, path.rename(next(p for p in spare if not p.exists())).name)


def single_outputs(folder: Path) -> list[Path]:
    """The files in a folder that a command has written, or had begun to."""
    names = (
        path.name[1:].rpartition(".lrsplice")[0] for end in (file_record("*"), f".*{WORK}") for path in folder.glob(end)
    )
    return [folder / name for name in sorted(set(names)) if name]


def is_output(folder: Path) -> bool:
    """Whether a command has written this folder, or had begun to."""
    return (folder / WORK).exists() or any(records_in(folder))


def _move_into_place(committed: Path, folder: Path) -> None:
    """The record goes last, so that the next run can finish a move that was cut short."""
    for path in (path for name in (folder_record("*"), file_record("*")) for path in committed.glob(name)):
        new, old = (Record.read(file) or Record() for file in (path, folder / path.name))
        _remove(old.files.keys() - new.files.keys(), folder)
        for name in new.files:
            if os.path.lexists(committed / name):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (committed / name).replace(folder / name)
        path.replace(folder / path.name)
    shutil.rmtree(committed, ignore_errors=True)


def _remove(names: Iterable[str], folder: Path) -> None:
    for name in names:
        (folder / name).unlink(missing_ok=True)
        for parent in Path(name).parents[:-1]:
            _remove_if_empty(folder / parent)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
