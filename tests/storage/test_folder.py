import itertools
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from dlda_jax._storage.folder import check_folder, read_record, write_folder

FIRST, SECOND = ["model.npz", "a.csv", "b.csv"], ["model.npz", "a.csv", "c.csv"]


def run(folder, mark, names, edits=()):
    writers = dict.fromkeys(names, partial(Path.write_text, data=mark))
    write_folder(folder, writers, lambda: {"mark": mark}, edits)


def contents(folder):
    return {path.name: path.is_file() and path.read_text() for path in folder.iterdir()}


def assert_whole(folder):
    """The mark of the one run that the folder holds, beside the user's file."""
    record = read_record(folder)
    found = contents(folder)
    assert sorted(found) == sorted([*record["files"], "mine.csv"])
    assert found.pop("mine.csv") == "mine"
    assert {found[name] for name in found if name != "summary.json"} == {record["mark"]}
    return record["mark"]


@pytest.fixture
def folder(tmp_path):
    run(tmp_path / "out", "old", FIRST)
    (tmp_path / "out/mine.csv").write_text("mine")
    return tmp_path / "out"


def test_a_run_replaces_the_last_one_whatever_its_tables(folder):
    (folder / "a.csv").chmod(0o600)
    (folder / "model.npz").unlink()
    run(folder, "new", SECOND)
    assert assert_whole(folder) == "new"
    assert os.name != "posix" or (folder / "a.csv").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("a.csv", "'a.csv' .* changed"),
        ("b.csv", "'b.csv' .* changed"),
        ("c.csv", "holds 'c.csv'"),
        ("summary.json", "not written by a run"),
    ],
)
def test_the_users_files_and_changes_are_never_replaced(folder, name, cause):
    path = folder / name
    path.write_text(path.read_text().replace("old", "my") if path.exists() else "my")
    before = contents(folder)
    with pytest.raises(FileExistsError, match=cause):
        check_folder(folder, SECOND, [])
    with pytest.raises(FileExistsError, match=cause):
        run(folder, "new", SECOND)
    assert contents(folder) == before


def test_an_edited_model_gives_way_only_to_one_that_has_its_edits(folder):
    run(folder, "edited", FIRST, ["--split 1"])
    for edits in ([], ["--split 2"]):
        with pytest.raises(FileExistsError, match="'--split 1'"):
            run(folder, "new", FIRST, edits)
    run(folder, "new", FIRST, ["--split 1", "--split 2"])


def test_a_kill_at_any_step_mixes_no_runs_and_the_next_command_leaves_one_whole(
    folder, monkeypatch
):
    snapshots = []

    def with_snapshot(step, *arguments, **options):
        snapshots.append(shutil.copytree(folder, folder.with_name(str(len(snapshots)))))
        step(*arguments, **options)

    with monkeypatch.context() as patch:
        for name in ("rename", "replace", "unlink", "rmdir"):
            patch.setattr(os, name, partial(with_snapshot, getattr(os, name)))
        run(folder, "new", SECOND)
    assert not any({"old", "new"} <= set(contents(left).values()) for left in snapshots)
    marks = list(map(assert_whole, snapshots))
    assert [mark for mark, _ in itertools.groupby(marks)] == ["old", "new"]


@pytest.mark.parametrize(("step", "name"), [("rename", "a.csv"), ("replace", "summary.json")])
def test_a_file_that_a_spreadsheet_holds_open_leaves_the_old_run(folder, monkeypatch, step, name):
    move = getattr(os, step)

    def refuse(*paths):
        if folder / name in paths:
            raise PermissionError(13, "in use by another process", name)
        move(*paths)

    monkeypatch.setattr(os, step, refuse)
    before = contents(folder)
    with pytest.raises(PermissionError):
        run(folder, "new", SECOND)
    assert contents(folder) == before


def test_runs_at_the_same_time_take_turns(folder):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(partial(run, folder), "abcdefgh", [FIRST, SECOND] * 4))
    assert assert_whole(folder) in "abcdefgh"
