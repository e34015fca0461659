import csv
import io
import json
import os
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import io as scipy_io
from scipy import sparse

import dlda_jax
from dlda_jax._cli import build_parser, flags, mixtures, text_settings


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_text())


@pytest.mark.slow
def test_cluster_writes_results_that_agree_with_each_other(dlda, files, column):
    output = dlda("cluster tickets.csv --auxiliary articles --label-column label --out out")
    assert "NMI 1.000" in output.out
    assert len(output.err.splitlines()) == 1
    assert column("out/clusters.csv", "cluster", int) == files.clusters
    assert column("out/clusters.csv", "text") == files.texts
    assert column("out/summary.csv", "size", int) == [14, 10]
    assert column("out/auxiliary.csv", "file") == [f"articles/{i}.md" for i in range(6)]
    model, found = dlda_jax.load("out/model.npz"), summary("out")
    assert column("out/topics.csv", "topic", int) == [*range(len(model.topic_model_.topic_word_))]
    assert not set(files.teams) & set(model.vocabulary_)
    assert found["files"] == sorted(contents("out"))
    assert (found["n_rows"], found["n_clusters"], found["scores"]["accuracy"]) == (24, 2, 1)
    assert [row["name"] for row in found["clusters"]] == list(model.cluster_names_)

    dlda("predict out tickets.csv --out again.csv")
    assert Path("again.csv").read_bytes() == Path("out/clusters.csv").read_bytes()

    Path("out/mine.txt").write_text("kept")
    dlda("cluster tickets.csv -k 2 --method direct --out out")
    assert sorted(contents("out")) == sorted([*summary("out")["files"], "mine.txt"])
    assert "topics.csv" not in contents("out")


@pytest.mark.slow
def test_texts_in_every_form_give_the_same_model(dlda, files, column):
    words = sorted({word for text in files.texts for word in text.split()}, reverse=True)
    counts = [Counter(words.index(word) + 1 for word in text.split()) for text in files.texts]
    entries = [f"{row + 1} {w} {n}" for row, found in enumerate(counts) for w, n in found.items()]
    rows = [" ".join(f"{w} {n}" for w, n in found.items()) for found in counts]
    forms = {
        "a.dat": ["24", *files.texts],
        "a.jsonl": [json.dumps({"body": text}) for text in files.texts],
        "a.mat": [f"24 12 {len(entries)}", *rows],
        "docword.a.txt": ["24", "12", str(len(entries)), *entries],
    }
    for name, lines in {**forms, "a.clabel": words, "vocab.a.txt": words}.items():
        Path(name).write_text("\n".join(lines))
    found = set()
    for name in ["tickets.csv", "tickets.xlsx --text-column description", *forms]:
        dlda(f"cluster {name} --auxiliary articles -k 2 --n-iter 10 --out out")
        assert column("out/clusters.csv", "cluster", int) == files.clusters
        found.add(Path("out/topics.csv").read_text())
    assert len(found) == 1


def test_predict_keeps_every_text_and_warns_in_one_plain_line(dlda):
    dlda("cluster tickets.csv -k 2 --method direct --out out")
    output = dlda("predict out/model.npz new-tickets.txt")
    rows = list(csv.DictReader(io.StringIO(output.out)))
    assert [row["cluster"] for row in rows] == ["0", "-1", "-1", "1"]
    assert [row["confidence"] == "0" for row in rows] == [False, True, True, False]
    assert re.fullmatch(r"dlda: note: .*blank.*\ndlda: warning: 2 of 4 texts .*\n", output.err)


def test_predict_remembers_the_text_column(dlda, files, column):
    dlda("cluster tickets.xlsx --text-column description -k 2 --method direct --compact --out out")
    frame = pd.DataFrame({"text": files.texts[::-1], "description": files.texts})
    frame.to_csv("new.csv", index=False)
    dlda("predict out/model.npz new.csv --out again.csv")
    assert column("again.csv", "cluster", int) == files.clusters
    assert len(dlda_jax.load("out/model.npz").embedding_) == 0


def test_hostile_cells_stay_text(dlda, files, column):
    texts = [f"=SUM(A1) <script>alert(1)</script> {text}" for text in files.texts]
    pd.DataFrame({"cluster": "@mine", "text": texts}).to_csv("odd.csv", index=False)
    assert "before 48 cells" in dlda("cluster odd.csv -k 2 --method direct --out out").err
    assert "before 48 cells" in summary("out")["input_notes"][-1]
    assert column("out/clusters.csv", "text") == ["'" + text for text in texts]
    assert column("out/clusters.csv", "input_cluster") == ["'@mine"] * 24
    assert "<script>alert" not in Path("out/report.html").read_text("utf-8")


def test_a_report_holds_no_other_column_unless_it_is_named(dlda, files):
    emails = [f"p{row}@example.com" for row in range(24)]
    pd.DataFrame({"id": emails, "text": files.texts}).to_csv("mail.csv", index=False)
    Path("mail.csv").chmod(0o600)
    for flag in ("", "--id-column id"):
        dlda(f"cluster mail.csv -k 2 --method direct --out out {flag}")
        dlda(f"predict out mail.csv --report new.html {flag}")
        for page in (Path("out/report.html"), Path("new.html")):
            assert ("example.com" in page.read_text("utf-8")) == bool(flag)
    assert os.name != "posix" or not any(p.stat().st_mode & 0o077 for p in Path("out").iterdir())


def test_an_edited_model_gives_way_only_to_one_that_has_its_edits(dlda, column):
    fit = "cluster tickets.csv -k 2 --method direct --out"
    dlda(f"{fit} out")
    for _ in range(2):
        dlda("edit out tickets.csv --rename 0=Billing --out out/edited")
    assert "'--rename 0=Billing'" in dlda(f"{fit} out/edited", status=2).err
    assert "of a fit" in dlda("predict out tickets.csv --out out/edited/clusters.csv", status=2).err
    dlda("predict out/edited tickets.csv --subjects --out new.csv")
    assert (column("new.csv", "name")[0], column("new.csv", "also")[0]) == ("Billing", "")


def test_settings_reach_the_model(dlda):
    Path("stop.txt").write_text("invoice\nlogin\n")
    options = "--stop-words stop.txt --no-stem --hashtags keep --no-filter-auxiliary --seed 7"
    options += " --extra-stop-words refund,card more.txt"
    Path("more.txt").write_text("email")
    dlda(f"cluster tickets.csv -k 2:3 --method direct {options} --out out")
    assert [row["n_clusters"] for row in summary("out")["selection"]] == [2, 3]
    model = dlda_jax.load("out/model.npz")
    assert (model.stem, model.hashtags, model.filter_auxiliary) == (False, "keep", False)
    assert model.random_state == 7
    assert not {"invoice", "login", "refund", "card", "email"} & set(model.vocabulary_)


def test_flags_and_choices_follow_the_estimators():
    from dlda_jax._clusterer import methods as text_methods
    from dlda_jax._fitting.mixtures.criteria import CRITERIA

    arguments = build_parser().parse_args(["cluster", "a", "--out", "b"])
    assert text_settings.from_arguments(arguments) == {}
    without_flag = set(dlda_jax.TextClusterer().get_params()) - set(vars(arguments))
    assert without_flag == {"tokenizer", "random_state", "verbose", "n_themes"}
    assert set(flags.METHODS) == set(text_methods.METHODS)
    assert set(mixtures.CRITERIA) == {"auto", *CRITERIA, "heldout", "blrt"}


@pytest.mark.slow
def test_tables_in_every_form_give_the_same_clusters(dlda, files, column):
    frame = pd.DataFrame(files.X, columns=files.names)
    frame.assign(label=np.arange(24) % 2).to_csv("labelled.csv")
    frame.astype(bool).to_parquet("a.parquet")
    scipy_io.mmwrite("a.mtx", sparse.coo_array(files.X))
    sparse.save_npz("a.npz", sparse.csr_array(files.X))
    pairs = [f"{row},{files.names[j]}" for row, j in zip(*files.X.nonzero(), strict=True)]
    Path("pairs.csv").write_text("\n".join(pairs))
    coded = "survey.csv --yes-value 2 --ignore-column age"
    for name in ["baskets.csv", "labelled.csv", "a.parquet", "a.mtx", "a.npz", "pairs.csv", coded]:
        dlda(f"binary {name} -k 2 --out out")
        assert column("out/clusters.csv", "cluster", int) == files.clusters
        assert dlda_jax.load("out/model.npz").n_features_in_ == 6
        dlda(f"predict out {name.split()[0]} --out again.csv")
        assert Path("again.csv").read_bytes() == Path("out/clusters.csv").read_bytes()


@pytest.mark.slow
def test_binary_chooses_from_a_range_and_names_the_features(dlda, files, column):
    output = dlda("binary baskets.csv -k 1:3 --out out")
    assert "n_clusters=2" in output.out
    assert [row["n_clusters"] for row in summary("out")["selection"]] == [1, 2, 3]
    assert column("out/clusters.csv", "id") == [f"b{row}" for row in range(24)]
    assert set(column("out/defining_features.csv", "feature")) == set(files.names)
    assert set(column("out/summary.csv", "name")[0].split(", ")) == set(files.names[:3])
    assert "largest tried" in dlda("binary baskets.csv -k 1:2 --out out").err


@pytest.mark.slow
def test_predict_matches_columns_by_name_and_remembers_the_threshold(dlda, files, column):
    dlda("binary survey.csv -k 2 --threshold 1 --ignore-column age --out out")
    frame = pd.read_csv("survey.csv").assign(team=files.teams)
    frame.iloc[:, ::-1].to_csv("reversed.csv", index=False)
    output = dlda("predict out reversed.csv --label-column team --out again.csv")
    assert column("again.csv", "cluster", int) == files.clusters
    assert "accuracy 1.000" in output.out
    frame.drop(columns="tea").to_csv("narrow.csv", index=False)
    assert "'tea'" in dlda("predict out narrow.csv", status=2).err


@pytest.mark.slow
def test_weights_stand_for_repeated_rows(dlda, files, column):
    patterns, counts = np.unique(files.X, axis=0, return_counts=True)
    pd.DataFrame(patterns, columns=files.names).assign(freq=counts).to_csv("w.csv", index=False)
    dlda("binary baskets.csv -k 2 --out rows")
    dlda("binary w.csv -k 2 --weight-column freq --out out")
    assert column("out/summary.csv", "size", int) == [14, 10]
    expected = column("rows/profiles.csv", "rate", float)
    assert column("out/profiles.csv", "rate", float) == pytest.approx(expected, abs=1e-3)


@pytest.mark.slow
def test_baskets_are_remembered(dlda, files, column):
    lines = [",".join(np.array(files.names)[row > 0]) for row in files.X]
    Path("lines.txt").write_text("\n".join(lines))
    dlda("binary lines.txt --format baskets -k 2 --out out")
    Path("new.txt").write_text("tea,toast,kiwi\nbeer,chips\n")
    assert "'kiwi'" in dlda("predict out new.txt --out again.csv").err
    assert column("out/clusters.csv", "cluster", int) == files.clusters
    assert column("again.csv", "cluster", int) == [1, 0]


@pytest.mark.slow
def test_categorical_writes_the_whole_model_and_predicts_alike(dlda, files, column):
    options = "--missing-value 999 --covariate age --bootstrap 20"
    output = dlda(f"categorical answers.csv -k 2 {options} --out out")
    assert "1 row for want" in output.err
    assert column("out/clusters.csv", "cluster", int) == [-1, *files.clusters[1:]]
    profiles = pd.read_csv("out/profiles.csv")
    assert set(profiles["answer"]) == {"never", "sometimes", "often"}
    assert np.allclose(profiles.groupby(["cluster", "feature"])["rate"].sum(), 1, atol=1e-4)
    assert (profiles["low"] <= profiles["high"]).all()
    assert column("out/coefficients.csv", "covariate") == ["intercept", "age"]
    shares = pd.read_csv("out/probabilities.csv", index_col="row")
    assert shares.loc[1].isna().all()
    assert shares[1:].to_numpy().argmax(axis=1).tolist() == files.clusters[1:]

    pd.read_csv("answers.csv").iloc[:, ::-1].replace("often", "Often ").to_csv("new.csv")
    dlda("predict out new.csv --out again.csv --probabilities shares.csv")
    assert Path("shares.csv").read_bytes() == Path("out/probabilities.csv").read_bytes()
    assert column("again.csv", "cluster") == column("out/clusters.csv", "cluster")


@pytest.mark.slow
def test_predict_reads_amounts_and_gives_no_cluster_to_a_row_without_a_known_answer(dlda, column):
    dlda("categorical answers.csv -k 2 --missing-value 999 --family age=gaussian --out out")
    Path("new.csv").write_text(Path("answers.csv").read_text() + ",999,,,,,\n,daily,,,,,\n")
    dlda("predict out new.csv --out again.csv")
    assert column("again.csv", "name") == [*column("out/clusters.csv", "name"), "", ""]
    assert column("again.csv", "cluster", int)[-2:] == [-1, -1]


BAD_COMMANDS = {
    "": "COMMAND",
    "cluster tickets.csv": "--out",
    "cluster tickets.csv --out out --methd direct": "--methd",
    "cluster tickets.csv --out out -k 0": "whole number from 1",
    "cluster tickets.csv --out out -k 25": "25 clusters of only 24 rows",
    "cluster tickets.csv --out out --language klingon": "klingon",
    "cluster tickets.csv --out out --devices 99": "99",
    "cluster tickets.csv --out out --label-column team": "no column 'team'",
    "cluster tickets.csv --out out --auxiliary absent": "absent: no such file",
    "cluster tickets.csv --out out --auxiliary baskets.csv": "--auxiliary-text-column",
    "cluster tickets.csv --out out --auxiliary counts.mat": "words cannot be matched",
    "cluster tickets.csv --out out --checkpoint tickets.csv": "would overwrite the input",
    "cluster tickets.csv --out out --checkpoint out/model.npz": "where a result goes",
    "cluster tickets.csv --out tickets.xlsx": "is a file, not a folder",
    "cluster - --out out --auxiliary -": "only one input",
    "cluster clusters.csv --out .": "would overwrite the input",
    "cluster tickets.csv --out .": "holds 'clusters.csv'",
    "cluster tickets.csv --out out --id-column key": "no column 'key' for --id-column",
    "predict absent.npz tickets.csv --out baskets.csv": "not a result of dlda",
    "cluster articles --out articles/out": "input folder",
    "cluster noise.txt --out out": "vocabulary|word",
    "binary survey.csv --out out --ignore-column age": "never 0.*--yes-value",
    "cluster tickets.csv --out out --extra-stop-words absent.txt": "absent.txt: no such file",
    "categorical tickets.csv --out out --label-column 1": "no column holds answers",
    "categorical counts.mat --out out": "not a table of answers",
    "binary answers.csv --out out": "dlda categorical",
    "binary baskets.csv --out out --weight-column id": "'b0' under 'id'",
    "binary baskets.csv --out out --checkpoint state.npz": "one number",
    "binary tickets.csv --out out": "yes or no",
    "binary baskets.csv --out out -k 5:2": "range",
    "binary baskets.csv --out out -k 1:2000000000": "only 24 rows",
    "predict absent.npz tickets.csv": "absent.npz",
    "predict tickets.xlsx tickets.csv": "Cannot read tickets.xlsx",
    "predict absent.npz tickets.csv --out tickets.csv": "would overwrite the input",
    "predict absent.npz tickets.csv --out a.json": "written as CSV",
    "compare tickets.csv --label-column 1 --out a.xlsx": "written as CSV",
    "compare tickets.csv": "--label-column",
}


@pytest.mark.parametrize("command", BAD_COMMANDS)
def test_bad_input_gets_one_line_and_changes_nothing(dlda, command):
    Path("noise.txt").write_text("!!!\n???\n")
    Path("clusters.csv").write_text("text\nkiwi\nplum\n")
    Path("counts.mat").write_text("1 2 1\n1 1\n")
    before = {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
    output = dlda(command, status=2)
    assert re.fullmatch(f"dlda: error: .*({BAD_COMMANDS[command]}).*\n", output.err)
    assert output.out == ""
    assert {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")} == before


def test_predict_refuses_a_model_that_reads_no_files(dlda):
    dlda_jax.save(dlda_jax.SphericalKMeans(2, random_state=0).fit(np.eye(4)), "other.npz")
    assert "SphericalKMeans" in dlda("predict other.npz tickets.csv", status=2).err


@pytest.mark.parametrize(
    ("failure", "status"), [(OSError(28, "No space left on device"), 2), (KeyboardInterrupt(), 130)]
)
def test_a_failed_write_loses_neither_the_last_results_nor_the_fit(
    dlda, monkeypatch, failure, status
):
    def fail(*arguments, **options):
        raise failure

    dlda("cluster tickets.csv -k 2 --method direct --out out")
    before = contents("out")
    monkeypatch.setattr("tempfile.tempdir", str(Path.cwd()))
    monkeypatch.setattr("dlda_jax._report.write_report", fail)
    output = dlda("cluster tickets.csv -k 3 --method direct --out out", status=status)
    assert len(output.err.splitlines()) == 1
    assert contents("out") == before
    if status == 2:
        assert dlda_jax.load(re.search(r"kept in (\S+),", output.err)[1]).n_clusters_ == 3
