"""What `dlda categorical` adds for a survey analyst."""

import numpy as np
import pandas as pd
import pytest
from surveys import make_survey

from dlda_jax import load
from dlda_jax._cli import categorical, main
from dlda_jax._fitting.mixtures.codebook import FAMILIES


@pytest.fixture
def dlda(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    codes, labels, covariate = make_survey(240, n_clusters=2, slope=1)
    rng, rows = np.random.default_rng(0), np.arange(240)
    table = pd.DataFrame(codes[:, :4]).astype(int).add_prefix("q")
    table = table.assign(visits=rng.poisson(1 + 4 * labels), age=covariate, pay=rng.normal(labels))
    table.assign(people=8000 + 99 * rows, region=rows % 2, town=rows % 40).to_csv(
        "t.csv", index=False
    )

    def run(command, status=0):
        assert main(command.split()) == status
        return capsys.readouterr()

    return run


def test_a_survey_gets_all_its_tables_and_predicts(dlda):
    out = dlda(
        "categorical t.csv -k 1:3 --out o --family visits=poisson --covariate age --reference 1 "
        "--outcome pay --weight-column people --weighting sampling --strata-column region "
        "--unit-column town --bootstrap 40"
    ).out
    assert "against cluster 1" in out
    assert "<0.001" in out

    def read(name):
        return pd.read_csv(f"o/{name}.csv")

    assert read("selection")["n_clusters"].tolist() == [1, 2, 3]
    assert read("coefficients")["cluster"].tolist() == [0, 0]
    assert read("covariate_tests")["p_value"][0] < 0.001
    assert np.ptp(read("outcomes")["mean"]) == pytest.approx(1, abs=0.4)
    assert read("means").eval("low < mean < high").all()
    assert read("profile_table").columns.tolist() == ["feature", "answer", "cluster_0", "cluster_1"]
    assert read("fit_statistics")["n_rows"][0] == 240
    assert (len(read("bivariate_residuals")), len(read("classification"))) == (10, 2)
    assert load("o/model.npz").families_["visits"] == "poisson"
    dlda("predict o t.csv --out again.csv")
    assert pd.read_csv("again.csv")["cluster"].equals(read("clusters")["cluster"])


def test_a_model_that_is_not_identified_gets_no_intervals(dlda):
    ignored = " ".join(
        f"--ignore-column {name}" for name in ("q2", "q3", "visits", "region", "town")
    )
    assert "not identified" in dlda(f"categorical t.csv -k 2 --out o --bootstrap 9 {ignored}").err
    assert "low" not in pd.read_csv("o/shares.csv")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--weight-column people", "--weighting sampling if"),
        ("--weighting sampling", "needs --weight-column"),
        ("--family visits", "must be COLUMN=FAMILY"),
        ("--family visits=poisson --family visits=ordinal", "two families"),
        ("--covariate age --reference 2", "--reference must be below 2"),
    ],
)
def test_doubtful_flags_are_refused(dlda, flags, message):
    assert message in dlda(f"categorical t.csv -k 2 --out o {flags}", 2).err


def test_the_flag_knows_every_family():
    assert tuple(FAMILIES) == categorical.FAMILIES
