import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from surveys import make_survey

from dlda_jax import CategoricalMixture

# Few items, so that many rows are assigned wrongly, and at most 256 patterns.
CODES, LABELS, _ = make_survey(4000, n_clusters=2, lean=0.4)
CODES = CODES[:, :4]
Y = np.random.default_rng(1).normal(2 * LABELS, 1 + LABELS / 2)


@pytest.fixture(scope="module")
def model():
    return CategoricalMixture(random_state=0).fit(CODES)


def errors_of(model):
    joint = model.predict_proba(CODES).T @ np.eye(2)[model.labels_]
    return joint / joint.sum(axis=1, keepdims=True)


def test_bch_weighs_each_row_by_the_inverse_of_the_classification_errors(model):
    y = np.where(np.arange(4000) % 10, Y, np.nan)
    table, is_given = model.outcomes(CODES, y, n_replicates=50), ~np.isnan(y)
    weights = np.linalg.inv(errors_of(model))[model.labels_[is_given]]
    np.testing.assert_allclose(table["mean"], y[is_given] @ weights / weights.sum(axis=0))
    assert table.columns == ("cluster", "mean", "standard_error", "low", "high", "p_value")


def test_ml_maximises_the_likelihood_of_assignments_and_outcomes(model):
    errors = errors_of(model)[:, model.labels_].T

    def loss(values):
        densities = stats.norm.pdf(Y[:, None], values[:2], np.exp(values[2:4]))
        return -np.log((errors * densities) @ [values[4], 1 - values[4]]).sum()

    bounds = [(None, None)] * 4 + [(0.1, 0.9)]
    best = optimize.minimize(loss, [1, 1, 0, 0, 0.5], bounds=bounds, tol=1e-12).x
    np.testing.assert_allclose(
        model.outcomes(CODES, Y, "ml", n_replicates=50)["mean"], best[:2], atol=1e-3
    )


@pytest.mark.parametrize("method", ["bch", "ml"])
def test_both_methods_undo_the_pull_of_wrong_assignments(model, method):
    planted = np.array([np.bincount(LABELS[model.labels_ == k]).argmax() for k in (0, 1)])
    assert np.ptp(pd.Series(Y).groupby(model.labels_).mean()) < 1.5
    rng = np.random.default_rng(2)
    is_high = rng.random(4000) < 0.2 + 0.6 * LABELS
    y = {
        "y": Y,
        "word": np.where(is_high, "high", "low"),
        "tick": is_high,
        "noise": rng.random(4000),
    }
    table = model.outcomes(CODES, y, method, n_replicates=100).to_frame().set_index("outcome")
    shares = 0.2 + 0.6 * planted
    truths = {"y": 2 * planted, "tick": shares, "noise": 0.5}
    for name, truth in truths.items():
        own = table.loc[name]
        assert (np.abs(own["mean"] - truth) < 3 * own["standard_error"]).all()
        assert (own["p_value"] < 1e-6).all() == (name != "noise")
    high = table.loc["word"].query("answer == 'high'").drop(columns="answer")
    np.testing.assert_allclose(high, table.loc["tick"].drop(columns="answer"), atol=1e-6)


def test_outcomes_leave_earlier_intervals_alone(model):
    before = model.bootstrap(CODES, n_replicates=50, level=0.8).profiles()
    model.outcomes(CODES, Y, n_replicates=50)
    assert model.profiles() == before


@pytest.mark.parametrize(
    ("y", "method", "message"),
    [
        (Y[:9], "bch", "but X has 4,000"),
        (Y, "naive", "method must be"),
        (np.ones(4000), "bch", "constant or empty"),
        (["n/a", *Y[1:]], "bch", "'n/a' among numbers"),
        ([np.inf, *Y[1:]], "bch", "finite"),
        ([f"r{row}" for row in range(4000)], "bch", "looks like ids"),
    ],
)
def test_bad_outcomes_are_refused_by_name(model, y, method, message):
    with pytest.raises(ValueError, match=message):
        model.outcomes(CODES, y, method)
