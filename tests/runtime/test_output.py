"""What every command's output is promised: whole, recorded, and at nobody's cost."""

import json
import logging
import os
from pathlib import Path

import pandas as pd
import pytest
from processes import forked, wait_for

from lrsplice.runtime import output_lock
from lrsplice.runtime.errors import InputError, LrspliceError
from lrsplice.runtime.locks import sweep, temporary_folder
from lrsplice.runtime.output import current_path, lock_of, staged_file, staged_folder, writes


@writes("copy", "source", "a.txt")
def copy(source, out, *, names=("a.txt", "sub/b.txt"), threads=1):
    logging.getLogger("lrsplice.copy").warning("beware")
    with staged_folder(out) as folder:
        for name in names:
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(source.read_text())
        if source.read_text() == "fail":
            raise InputError("failed")


@writes("copy", "source", single=True)
def copy_file(source, out):
    with staged_file(out) as staged:
        staged.write_text(source.read_text())


@pytest.fixture
def source(tmp_path):
    (tmp_path / "in.txt").write_text("one")
    return tmp_path / "in.txt"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "deep" / "out"


def listing(folder):
    return {str(p.relative_to(folder)): p.is_file() and p.read_text() for p in folder.rglob("*") if p.suffix != ".json"}


def test_the_record_tells_when_the_work_is_done(source, out, caplog):
    assert not lock_of(copy, source, out).is_done()
    copy(source, out, threads=3)
    record = json.loads((out / "lrsplice-copy.json").read_text())
    assert record["version"] and list(record["inputs"]) == [str(source)] and "threads" not in record["options"]
    caplog.clear()
    assert lock_of(copy, source, out).reuse() and caplog.messages == ["beware"]
    assert not lock_of(copy, source, out, names=["a.txt"]).is_done()
    source.write_text("two")
    assert not lock_of(copy, source, out).is_done()
    copy(source, out)
    (out / "sub/b.txt").unlink()
    assert not lock_of(copy, source, out).is_done()


def test_stale_files_go_and_the_users_stay(source, out):
    copy(source, out)
    (out / "notes.txt").write_text("mine")
    (out / "a.txt").write_text("annotated")
    copy(source, out, names=["a.txt"])
    assert listing(out) == {"a.txt": "one", "notes.txt": "mine", "edited-a.txt": "annotated"}


@pytest.mark.parametrize("name", ["a.txt", "sub/b.txt", "sub", "lrsplice-copy.json"])
def test_a_foreign_file_is_not_overwritten(source, out, name):
    (out / name).parent.mkdir(parents=True)
    (out / name).write_text("mine")
    before = set(out.rglob("*"))
    with pytest.raises(InputError, match="is not from lrsplice copy"):
        copy(source, out)
    assert set(out.rglob("*")) == before and (out / name).read_text() == "mine"


def test_an_input_is_not_overwritten_even_if_we_wrote_it(source, out, tmp_path):
    copy(source, out)
    (tmp_path / "link").symlink_to(out / "sub/b.txt")
    with pytest.raises(InputError, match="overwrite the input"):
        copy(tmp_path / "link", out, names=["a.txt"])
    with pytest.raises(InputError, match="overwrite the input"):
        copy_file(source, source)
    with pytest.raises(InputError, match="is a result of lrsplice copy"):
        copy_file(source, out / "a.txt")
    for _ in range(2):
        copy_file(source, out / "c.txt")


def test_a_failure_changes_nothing(source, out, tmp_path):
    (bad := tmp_path / "bad").write_text("fail")
    with pytest.raises(InputError):
        copy(bad, out)
    assert not out.parent.exists()
    copy(source, out)
    before = listing(out)
    with pytest.raises(InputError):
        copy(bad, out)
    assert listing(out) == before and lock_of(copy, source, out).is_done()


@pytest.mark.parametrize("moved", range(3))
def test_a_kill_while_files_move_is_made_good(source, out, moved):
    copy(source, out, names=["a.txt", "sub/b.txt", "old.txt"])
    source.write_text("two")

    def killed():
        move, turns = Path.replace, iter(range(moved, -1, -1))
        Path.replace = lambda *paths: move(*paths) if next(turns) else os._exit(9)
        copy(source, out)

    with forked(killed) as process:
        process.join()
    assert process.exitcode == 9 and not lock_of(copy, source, out).is_done()
    assert {current_path(out, name).read_text() for name in ("a.txt", "sub/b.txt")} == {"two"}
    copy(source, out)
    assert listing(out) == {"a.txt": "two", "sub": False, "sub/b.txt": "two"}


def test_two_runs_cannot_share_a_folder_and_a_dead_one_blocks_nothing(source, out, tmp_path, monkeypatch):
    def occupy():
        with lock_of(copy, source, out).hold(), temporary_folder(out):
            (tmp_path / "ready").touch()
            wait_for(lambda: False)

    monkeypatch.setattr(output_lock, "PATIENCE", 0)
    with forked(occupy):
        wait_for((tmp_path / "ready").exists)
        with pytest.raises(LrspliceError, match="Another run is writing"):
            copy(source, out)
        sweep(out)
        assert len(list(out.iterdir())) == 2
    sweep(out)
    copy(source, out)
    assert listing(out) == {"a.txt": "one", "sub": False, "sub/b.txt": "one"}


def test_a_misspelt_input_fails_at_import():
    with pytest.raises(TypeError, match="no parameter sorce"):
        writes("copy", "sorce")(lambda source, out: None)


def test_a_table_in_memory_is_recorded_by_its_content(out):
    keep = writes("keep", "sheet")(lambda sheet, out: None)
    first, again, other = (lock_of(keep, pd.DataFrame({"sample": [name]}), out).options for name in "aab")
    assert first == again != other
