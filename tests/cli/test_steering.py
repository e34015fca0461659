import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dlda_jax

FIT = "cluster tickets.xlsx --text-column description -k 2 --method direct"


@pytest.fixture
def fitted(dlda):
    dlda(f"{FIT} --out old")
    return Path("old/model.npz").read_bytes()


def test_seeds_name_their_clusters(dlda, files, column):
    dlda(f"{FIT} --seeds seeds.txt --out out")
    is_seeded = [name == "Sign-in" for name in column("out/clusters.csv", "name")]
    assert is_seeded == [team == "access" for team in files.teams]


def test_ambiguous_dates_are_refused_until_their_order_is_given(dlda):
    assert "--date-order" in dlda(f"{FIT} --by opened --out out", status=2).err
    dlda(f"{FIT} --by opened --date-order day-first --out out")
    found = pd.read_csv("out/breakdown.csv").set_index(["group", "cluster"])["size"]
    days = ("2025-03-01", "2025-03-02")
    assert found.to_dict() == {(day, k): (7, 5)[k] for day in days for k in (0, 1)}


def test_days_that_lost_their_format_are_pointed_out(dlda):
    pd.read_excel("tickets.xlsx").assign(opened=45724).to_csv("serial.csv", index=False)
    command = FIT.replace("tickets.xlsx", "serial.csv")
    assert "pass --date-order day-first" in dlda(f"{command} --by opened --out out").err


def test_a_model_with_a_set_of_stop_words_can_be_edited(dlda, fitted):
    model = dlda_jax.load("old/model.npz").set_params(stop_words={"the", "a"})
    dlda_jax.save(model, "set.npz")
    dlda("edit set.npz tickets.xlsx --text-column description --rename 0=Billing --out new")
    assert json.loads(Path("new/summary.json").read_text())["settings"]["stop_words"] == [
        "a",
        "the",
    ]


def test_predict_flags_outliers_and_writes_a_report(dlda, fitted, column):
    dlda("predict old new-tickets.txt --out new.csv --report new.html --probabilities p.csv")
    assert column("new.csv", "outlier")[1:3] == ["true", "true"]
    assert column("old/clusters.csv", "outlier").count("false") > 20
    assert "locked password" in Path("new.html").read_text("utf-8")
    assert column("p.csv", "cluster_0", float)[0] == column("new.csv", "confidence", float)[0]


def test_edits_go_by_the_old_numbers_and_leave_the_old_model(dlda, fitted, files, column):
    dlda("edit old tickets.xlsx --rename 1=Access --split 0:3 --out split")
    clusters = np.array(column("split/clusters.csv", "cluster", int))
    assert (set(clusters[:14]), set(clusters[14:])) == ({0, 2, 3}, {1})
    output = dlda("edit split tickets.xlsx --merge 0,2 --merge 2 3 --rename 0=Billing --out merged")
    assert "2 is now 0, 3 is now 0" in output.out
    assert column("merged/clusters.csv", "cluster", int) == files.clusters
    assert column("merged/summary.csv", "name") == ["Billing", "Access"]
    assert Path("old/model.npz").read_bytes() == fitted


def test_a_renaming_describes_the_file_that_it_is_given(dlda, fitted, column):
    dlda("edit old new-tickets.txt --rename 0=Billing --out out")
    assert column("out/clusters.csv", "name")[0] == "Billing"
    assert column("out/summary.csv", "size", int) == [1, 1]
    assert "of 24 texts with" in dlda("edit old tickets.xlsx --rename 0=Billing --out out").out
    assert "took the texts" not in dlda("predict out tickets.xlsx").err


def test_an_update_opens_a_cluster_for_a_new_subject(dlda, fitted, files, column):
    rng = np.random.default_rng(0)
    words = ["parcel", "courier", "customs", "tracking", "delivery", "warehouse"]
    parcels = [" ".join(rng.choice(words, 4, replace=False)) for _ in range(24)]
    pd.DataFrame({"description": files.texts + parcels}).to_csv("week.csv", index=False)
    output = dlda("update old week.csv --out new")
    assert column("new/clusters.csv", "cluster", int) == files.clusters + [2] * 24
    assert column("new/changes.csv", "is_new") == ["false", "false", "true"]
    assert str(dlda_jax.load("new/model.npz").changes_) in output.out
    assert json.loads(Path("new/summary.json").read_text())["n_clusters"] == 3
    assert Path("old/model.npz").read_bytes() == fitted


BAD_COMMANDS = {
    "update old tickets.xlsx --out old": "would overwrite the input",
    "edit old/model.npz tickets.xlsx --rename 0=A --out old": "would overwrite the input",
    "edit old tickets.xlsx --out new": "nothing to do",
    "edit old tickets.xlsx --rename Billing --out new": "0=Billing",
    "edit old tickets.xlsx --merge 0 7 --out new": "no cluster '7'",
    "edit old tickets.xlsx --merge 0 --out new": "two clusters",
    "edit old tickets.xlsx --split 0:99 --out new": "99",
    "edit old tickets.xlsx --split 0 --by day --out new": "no column 'day' for --by",
    "predict old tickets.xlsx --encoder any": "without an encoder",
    "predict old tickets.xlsx --by team": "--report",
    "predict old tickets.xlsx --report old/model.npz": "would overwrite the input",
}


def test_a_bad_edit_gets_one_line_and_changes_nothing(dlda, fitted):
    for command, cause in BAD_COMMANDS.items():
        assert re.fullmatch(f"dlda: error: .*{cause}.*\n", dlda(command, status=2).err)
    assert Path("old/model.npz").read_bytes() == fitted
    assert not Path("new").exists()


def rewrite(change):
    """The user's copy of old/clusters.csv, sorted and saved as a German spreadsheet does."""
    rows = pd.read_csv("old/clusters.csv", keep_default_na=False)
    change(rows)
    rows.sort_values("name").to_csv("fixed.csv", sep=";", index=False, encoding="utf-8-sig")


def setting(at, **cells):
    def change(rows):
        for name, value in cells.items():
            rows.loc[at, name] = value

    return change


def test_changed_names_are_corrections(dlda, fitted, files, column):
    names = column("old/summary.csv", "name")
    rewrite(setting([0, 20], name=[names[1], "Urgent"]))
    output = dlda("edit old tickets.xlsx --corrections fixed.csv --out new")
    found = column("new/clusters.csv", "name")
    assert (found[0], found[20]) == (names[1], "Urgent")
    assert column("new/clusters.csv", "cluster_id", int)[20] == 2
    changes = pd.read_csv("new/changes.csv")
    assert {1, 21} <= set(changes["row"][changes["is_corrected"]])
    assert set(changes["row"] - 1) == {
        row for row, old in enumerate(files.clusters) if found[row] != names[old]
    }
    assert "1 new cluster: 'Urgent'" in output.out


def test_a_name_replaced_in_every_row_renames_its_cluster(dlda, fitted, files, column):
    rewrite(setting(slice(14, None), name="=Access"))
    dlda("edit old tickets.xlsx --corrections fixed.csv --out new")
    assert column("new/clusters.csv", "cluster", int) == files.clusters
    assert dlda_jax.load("new/model.npz").cluster_names_[1] == "=Access"
    refused = dlda("edit new tickets.xlsx --corrections new/clusters.csv --out again", status=2)
    assert "nothing to correct" in refused.err


def test_corrections_that_cannot_be_trusted_change_nothing(dlda, fitted, column):
    name = column("old/summary.csv", "name")[0]
    for change, cause in [
        (setting(3, name=name.upper()), "is nearly"),
        (setting(3, name="Other", Description="another text"), "but row 4 of the texts is"),
        (setting(3, name="Other", row=99), "none of the 24"),
        (setting(3, row=5), "comes twice"),
        (setting(3, name=""), "has no name"),
        (setting(3, name="Other", cluster=1), "written with this model"),
    ]:
        rewrite(change)
        assert (
            cause in dlda("edit old tickets.xlsx --corrections fixed.csv --out new", status=2).err
        )
    assert not Path("new").exists()


def test_a_fit_answers_what_it_is_asked(dlda, fitted, files, column):
    dlda("edit old tickets.xlsx --rename 1=Access --out named")
    texts = [
        *files.texts[14:],
        "invoice refund payment card charge. Password login reset",
        *files.texts[:6],
    ]
    rows = {
        "text": texts,
        "stars": [5] * 10 + [""] + [1] * 6,
        "day": ["2025-03-01", "2025-04-01"] * 8 + [""],
    }
    pd.DataFrame(rows).to_csv("rated.csv", index=False)
    flags = "--themes 1 --outcome stars --by day --subjects --inherit named"
    dlda(f"cluster rated.csv -k 2 --method direct {flags} --out out")
    assert (
        column("out/summary.csv", "name")[0] == column("out/clusters.csv", "also")[10] == "Access"
    )
    assert column("out/clusters.csv", "cluster_id", int) == [1] * 10 + [0] * 7
    assert len(set(column("out/clusters.csv", "theme"))) == 1
    assert column("out/outcomes.csv", "mean", float) == [5, 1]
    assert column("out/trends.csv", "verdict") == ["steady"] * 2
    assert column("out/subjects.csv", "passage")[1] == "Password login reset"
    assert "holds numbers" in dlda(f"{FIT} --outcome team --out other", status=2).err
