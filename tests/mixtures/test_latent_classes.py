import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from scipy.special import log_softmax, logsumexp
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from surveys import make_survey

from dlda_jax import CategoricalMixture, LatentClasses, load, save, select_n_clusters
from dlda_jax.metrics import accuracy

SCALE = ["never", "rarely", "often", "always"]
FAMILIES = {"use": "ordinal", "visits": "poisson"}


def make_table():
    rng = np.random.default_rng(0)
    z = rng.normal(size=250)
    labels = (rng.logistic(size=250) < z).astype(int)
    table = pd.DataFrame(
        {
            "income": 5e4 + 1e4 * rng.normal(2 * labels, 1 + labels / 2),
            "use": np.array(SCALE)[rng.binomial(3, 0.3 + 0.4 * labels)],
            "visits": rng.poisson(1 + 3 * labels),
            "pet": np.where(rng.random(250) < 0.2 + 0.6 * labels, "cat", "dog"),
        }
    )
    return table.mask(rng.random(table.shape) < 0.05), labels, z


TABLE, LABELS, Z = make_table()


def fit(X, n_clusters=2, **settings):
    return LatentClasses(n_clusters, random_state=0, **settings).fit(X)


@pytest.fixture(scope="module")
def model():
    model = LatentClasses(families=FAMILIES, feature_prior=1, random_state=0)
    return model.fit(TABLE, covariates=Z)


def log_likelihood(values):
    odds, means, log_sds, log_rates, cats, shape, (shift,) = np.split(values, [2, 4, 6, 8, 10, 13])
    income, visits = TABLE[["income"]].to_numpy(), TABLE[["visits"]].to_numpy()
    uses = log_softmax(np.append(0, shape) + np.outer([0, shift], range(4)), axis=1)
    pets = log_softmax(np.column_stack([cats, [0, 0]]), axis=1)
    joint = log_softmax(np.outer(odds[0] + odds[1] * Z, [0, 1]), axis=1)
    joint += np.nan_to_num(stats.norm.logpdf(income, 1e4 * means, 1e4 * np.exp(log_sds)))
    joint += np.nan_to_num(stats.poisson.logpmf(visits, np.exp(log_rates)))
    joint += (TABLE[["use"]].to_numpy() == SCALE) @ uses.T
    joint += (TABLE[["pet"]].to_numpy() == ["cat", "dog"]) @ pets.T
    return logsumexp(joint, axis=1).sum()


def test_the_fit_and_its_errors_are_those_of_the_likelihood(model):
    assert accuracy(LABELS, model.labels_) > 0.9
    assert model.families_ == {"income": "gaussian", **FAMILIES, "pet": "categorical"}
    wide = model.profile_table().to_frame().set_index(["feature", "answer"])
    assert wide.loc["use"].index.tolist() == SCALE
    means, sds = wide.loc["income"].to_numpy() / 1e4
    uses, pets = (np.log(wide.loc[name].to_numpy()) for name in ("use", "pet"))
    uses -= uses[0]
    found = np.hstack(
        [
            *(model.coefficients()["coefficient"], means, np.log(sds)),
            *(np.log(wide.loc["visits", "mean"]), pets[0] - pets[1]),
            *(uses[1:, 0], uses[1, 1] - uses[1, 0]),
        ]
    )
    goodness = model.goodness_of_fit(TABLE, covariates=Z)
    assert goodness.n_parameters == len(found)
    assert goodness.log_likelihood == pytest.approx(log_likelihood(found))
    assert model.history_["objective"][-1] == pytest.approx(log_likelihood(found), abs=0.8)
    assert np.isnan(goodness.g2)
    assert goodness.bivariate_residuals["residual"].max() < 4

    def gradient(values):
        return optimize.approx_fprime(values, log_likelihood, 1e-5)

    covariance = np.linalg.inv(-optimize.approx_fprime(found, gradient, 1e-4))
    assert gradient(found) @ covariance @ gradient(found) < 0.01
    errors = model.coefficients()["standard_error"]
    np.testing.assert_allclose(errors, np.sqrt(np.diag(covariance))[:2], rtol=0.01)


def test_clusters_are_named_by_their_amounts_too(model):
    rich = model.means().to_frame().query("feature == 'income'")["mean"].argmax()
    features = model.summary().table["features"]
    assert {"high income", "high visits", "pet=cat"} <= set(features[rich])
    assert {"low income", "low visits"} <= set(features[1 - rich])
    np.testing.assert_array_equal(model.profiles()["rate"], model.feature_probs_.ravel())


def test_samples_follow_the_model(model):
    drawn, labels = model.sample(20_000)
    drawn = pd.DataFrame(drawn[labels == 1], columns=TABLE.columns)
    own = model.profile_table().to_frame().set_index(["feature", "answer"])["cluster_1"]
    for name in ("income", "visits"):
        np.testing.assert_allclose(
            drawn[name].astype(float).agg(["mean", "std"]), own[name], rtol=0.04
        )
    np.testing.assert_allclose(
        drawn["use"].value_counts(normalize=True)[SCALE], own["use"], atol=0.02
    )


def test_intervals_and_all_else_survive_a_file_and_a_pickle(model, tmp_path):
    means = model.bootstrap(TABLE, covariates=Z, n_replicates=200).means()
    margins = 1.96 * means["sd"] / np.sqrt(means["answered"])
    np.testing.assert_allclose((means["high"] - means["low"]) / 2, 1.2 * margins, rtol=0.3)
    by_position = pickle.loads(pickle.dumps(model)).set_params(
        families={1: "ordinal", 2: "poisson"}
    )
    save(by_position, tmp_path / "model.npz")
    copy = load(tmp_path / "model.npz")
    assert copy.families == FAMILIES
    for table in ("summary", "profiles", "means", "shares", "coefficients"):
        assert getattr(copy, table)() == getattr(model, table)()
    alone = copy.predict_proba(TABLE[7:8], covariates=Z[7:8])
    np.testing.assert_array_equal(alone[0], model.predict_proba(TABLE, covariates=Z)[7])


@pytest.mark.parametrize("criterion", ["auto", "icl", "heldout", "blrt"])
def test_selection_finds_the_planted_number(criterion):
    estimator, given = LatentClasses(families=FAMILIES, random_state=0), {"covariates": Z}
    found = select_n_clusters(
        estimator, TABLE, [1, 2, 4], criterion=criterion, n_replicates=19, **given
    )
    assert found.n_clusters == 2


def test_a_checkpoint_resumes_only_under_the_same_families(tmp_path):
    model, given = LatentClasses(families=FAMILIES, random_state=0), {"covariates": Z}
    given["checkpoint"] = tmp_path / "run.npz"
    first = model.fit(TABLE, **given).profile_table()
    assert model.fit(TABLE, **given).profile_table() == first
    with pytest.raises(ValueError, match="other data"):
        model.set_params(families={"use": "ordinal", "visits": "gaussian"}).fit(TABLE, **given)


def test_with_categorical_items_alone_it_is_the_categorical_mixture():
    codes = make_survey(240)[0]
    same = CategoricalMixture(3, random_state=0).fit(codes)
    assert fit(codes, 3).profiles() == same.profiles()


@pytest.mark.parametrize(("apart", "offset"), [(1.5, 0), (4, 1e9), (300, 0)])
def test_gaussian_items_reach_the_likelihood_of_scikit_learn(apart, offset):
    rng = np.random.default_rng(0)
    X = rng.normal(apart * rng.normal(size=(4, 3)), rng.uniform(0.5, 2, (4, 3)), (60, 4, 3))
    X = X.reshape(-1, 3)
    peer = GaussianMixture(
        4, covariance_type="diag", n_init=5, tol=1e-7, max_iter=999, random_state=0
    )
    assert fit(X + offset, 4).score(X + offset) >= peer.fit(X).score(X) - 1e-5


def test_a_cluster_that_collapses_onto_one_value_is_named():
    X = np.random.default_rng(0).normal(10, 2, (240, 3))
    X[:100, 1] = 0
    with pytest.warns(ConvergenceWarning, match="collapsed onto one value: cluster 1 in 'x1'"):
        model = fit(X)
    np.testing.assert_array_equal(model.labels_, X[:, 1] == 0)
    assert model.converged_
    assert np.isfinite(model.score_samples(X)).all()


@pytest.mark.parametrize(
    ("changes", "families", "message"),
    [
        ({"income": 7.5}, {"income": "gaussian"}, "'income' is constant"),
        ({"income": None}, {"income": "gaussian"}, "'income' has no answers"),
        ({"income": ["n/a", *range(249)]}, {"income": "gaussian"}, "finite numbers, not 'n/a'"),
        ({"income": [np.inf, *range(249)]}, {"income": "gaussian"}, "finite numbers, not inf"),
        ({"income": [1e30, *range(249)]}, {"income": "gaussian"}, "holds 1e.30, far beyond"),
        ({"income": range(250)}, {}, "'income' looks like ids or measurements"),
        ({"visits": [-1, 0.5] * 125}, {}, "whole numbers from 0 .* not -1, 0.5"),
        ({"use": ["red", "green"] * 124 + ["blue"] * 2}, {}, "order of .* is not known"),
        ({"use": [*SCALE, "Don't know"] * 50}, {}, "no place on its scale"),
        ({}, {"age": "gaussian"}, "families names 'age'"),
        ({}, {"pet": "normal"}, "family of 'pet' must be one of"),
    ],
)
def test_bad_input_is_refused_by_name(changes, families, message):
    with pytest.raises(ValueError, match=message):
        fit(TABLE.assign(**changes), families=FAMILIES | families)
