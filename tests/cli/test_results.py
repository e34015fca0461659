import csv
import os
import signal
import sys

import numpy as np
import pandas as pd
import pytest

from dlda_jax._cli import results
from dlda_jax._cli.checks import check_file, check_writable
from dlda_jax._cli.privacy import as_private_as
from dlda_jax._files.records import Records
from dlda_jax._table import Table


@pytest.fixture(autouse=True)
def own_receipts(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


def rows_of(path):
    with open(path, encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def write_assignments(path, **columns):
    n_rows = len(next(iter(columns.values())))
    clusters = np.arange(n_rows) % 2 - 1
    records = Records(columns, range(n_rows))
    results.write_csv(path, results.assignments(records, clusters, ["kiwi"], clusters + 1.0, {}))


@pytest.mark.parametrize("word", ["cafe", "café"])
def test_the_file_reads_plainly_and_is_marked_only_where_excel_needs_it(tmp_path, word):
    texts = [f'a "{word}",\nb', "c\rd"]
    write_assignments(tmp_path / "a.csv", ID=["007", "8"], text=texts)
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbf") == (word == "café")
    rows = rows_of(tmp_path / "a.csv")
    assert [(row["ID"], row["cluster"], row["name"]) for row in rows] == [
        ("007", "-1", ""),
        ("8", "0", "kiwi"),
    ]
    frame = pd.read_csv(tmp_path / "a.csv")
    assert list(frame.columns) == ["row", "cluster", "name", "confidence", "ID", "text"]
    assert frame["text"].tolist() == [row["text"] for row in rows] == texts


def test_clashing_columns_are_kept(tmp_path):
    write_assignments(tmp_path / "a.csv", name=["Ann"], cluster=["x"], input_cluster=["y"])
    [row] = rows_of(tmp_path / "a.csv")
    assert row["cluster"] == "-1"
    assert (row["input_name"], row["input_input_cluster"], row["input_cluster"]) == (
        "Ann",
        "x",
        "y",
    )


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    formulas = ["=SUM(A1)", "+1+1", "-2+3", "@bob hi", " =1", "\tx", "＝1", "-1+A1"]
    harmless = ["-1", "-2.5e-3", "-", "a=b", "<script>", "-12%", "-$5.00", "-1 234,50 €", "+3 kg"]
    notes = results.write_csv(tmp_path / "a.csv", {"n": range(17), "=name": formulas + harmless})
    assert "8 cells" in notes[0]
    cells = [row["'=name"] for row in rows_of(tmp_path / "a.csv")]
    assert cells == ["'" + cell for cell in formulas] + harmless


def test_a_table_is_spelled_for_people(tmp_path):
    table = Table({"words": [("=a", "b"), ()], "rate": [1 / 3, np.nan], "used": [True, False]})
    results.write_csv(tmp_path / "a.csv", table)
    assert (tmp_path / "a.csv").read_text() == 'words,rate,used\n"\'=a, b",0.333333,true\n,,false\n'


@pytest.mark.parametrize("character", ["a", "😀"])
def test_a_cell_too_long_for_a_spreadsheet_is_cut_with_a_warning(tmp_path, character):
    with pytest.warns(UserWarning, match="cut 1 cell"):
        write_assignments(tmp_path / "a.csv", text=[character * 200_000, "b"])
    long, short = (row["text"] for row in rows_of(tmp_path / "a.csv"))
    assert (len(long.encode("utf-16-le")) // 2, short) == (results.MAX_CELL_LENGTH, "b")


@pytest.mark.parametrize("failure", [OSError(28, "No space left"), KeyboardInterrupt()])
def test_a_failure_leaves_all_old_results(tmp_path, failure):
    def fail(path):
        path.write_text("half")
        raise failure

    old = {tmp_path / name: "old" for name in "abc"}
    for path in old:
        path.write_text("old")
    writers = {tmp_path / "a": lambda path: path.write_text("new"), tmp_path / "b": fail}
    with pytest.raises(type(failure)):
        results.write_together(writers)
    assert {path: path.read_text() for path in tmp_path.iterdir()} == old


def test_ctrl_c_cannot_split_the_replacement(tmp_path, monkeypatch):
    replace = os.replace

    def interrupted_replace(*paths):
        replace(*paths)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(os, "replace", interrupted_replace)
    results.write_together({tmp_path / name: lambda path: path.write_text("new") for name in "ab"})
    assert [path.read_text() for path in tmp_path.iterdir()] == ["new", "new"]


def test_outputs_are_checked_without_a_trace(tmp_path):
    source = tmp_path / "clusters.csv"
    source.write_text("text")
    (tmp_path / "link").symlink_to(source)
    check_writable([tmp_path / "new" / "deep" / "a.csv"], [source, "-", None])
    with pytest.raises(ValueError, match="would overwrite the input"):
        check_writable([source], [tmp_path / "link"])
    with pytest.raises(ValueError, match="lies in the input folder"):
        check_writable([tmp_path / "out" / "a.csv"], [tmp_path])
    with pytest.raises(OSError, match="is a file, not a folder"):
        check_writable([source / "a.csv"], [])
    with pytest.raises(OSError, match="it is a folder"):
        check_writable([tmp_path], [])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["clusters.csv", "link"]


def test_escape_codes_reach_no_file_or_terminal(capsys):
    texts = ["a\x1b[2Jb", "a\x1b]0;title\x07b", "a\x9b\x08b", "\x1b[1m=1"]
    results.print_csv(sys.stdout, {"te\x1bxt": texts})
    assert capsys.readouterr().out.split() == ["text", "ab", "ab", "ab", "'=1"]


def test_a_single_result_replaces_only_an_unchanged_one_of_ours(tmp_path):
    path = tmp_path / "a.csv"
    results.write_together({path: lambda aside: write_assignments(aside, text=[*"abcé"])})
    check_file(path, [])
    path.write_bytes(path.read_bytes().replace(b"kiwi", b"plum"))
    with pytest.raises(FileExistsError, match="has changed"):
        check_file(path, [])
    path.write_text("my,own\n")
    with pytest.raises(FileExistsError, match="not a result of dlda"):
        check_file(path, [])


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
@pytest.mark.parametrize("given", ["in", "in/a.txt"])
def test_results_are_no_more_open_than_the_input(tmp_path, mode, given):
    usual = os.umask(0o022)
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.txt").touch(mode)
    (tmp_path / "old.csv").touch()
    paths = [tmp_path / "old.csv", tmp_path / "new.csv"]
    with as_private_as([str(tmp_path / given)]):
        results.write_together(dict.fromkeys(paths, lambda path: path.write_text("new")))
    assert os.umask(usual) == 0o022
    assert [path.stat().st_mode & 0o777 for path in paths] == [mode, mode]
