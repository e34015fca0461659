"""Covariates with their standard errors, the bootstrap, and the likelihood-ratio test."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize
from scipy.special import log_softmax, logsumexp
from sklearn.exceptions import ConvergenceWarning
from surveys import make_survey

from dlda_jax import HBBMM, CategoricalMixture, select_n_clusters
from dlda_jax._fitting.mixtures import fitted, information, replicates
from dlda_jax._fitting.mixtures.resampling import Design

CODES, _, COVARIATE = make_survey(240, n_clusters=2, lean=0.4, slope=1.5, gaps=0.05)
BINARY = np.where(np.isnan(CODES), np.nan, CODES % 2)
WEIGHTS = 1 + np.arange(240) % 3
COVARIATES = pd.DataFrame({"income": 5e4 + 1e4 * COVARIATE, "site": ["north", "south"] * 120})


def log_likelihood(values, X, weights=WEIGHTS):
    """Of two classes, from three coefficients and the logits of all answers but the first."""
    terms = np.column_stack([np.ones(len(X)), COVARIATE, np.arange(len(X)) % 2])
    joint = log_softmax(np.column_stack([np.zeros(len(X)), terms @ values[:3]]), axis=1)
    sizes = np.nanmax(X, axis=0).astype(int)
    items = np.hsplit(values[3:].reshape(2, -1), sizes.cumsum()[:-1])
    for column, logits in zip(X.T, items, strict=True):
        logs = log_softmax(np.pad(logits, ((0, 0), (1, 0))), axis=1)
        joint += (column[:, None] == np.arange(logs.shape[1])) @ logs.T
    return weights @ logsumexp(joint, axis=1)


@pytest.mark.parametrize(
    ("model", "X"),
    [(HBBMM(feature_prior=(1, 1)), BINARY), (CategoricalMixture(feature_prior=1), CODES[:, :5])],
)
def test_coefficients_and_errors_are_those_of_the_likelihood(model, X):
    model.set_params(random_state=0).fit(X, sample_weight=WEIGHTS, covariates=COVARIATES)
    table, probs = model.coefficients(), model.feature_probs_
    assert table["covariate"].tolist() == ["intercept", "income", "site=south"]
    assert model.covariate_names_.tolist() == ["income", "site"]
    if isinstance(model, HBBMM):
        logits = np.log(probs / (1 - probs))
    else:
        items = np.hsplit(probs, np.cumsum(list(map(len, model.categories_)))[:-1])
        logits = np.hstack([np.log(item[:, 1:] / item[:, :1]) for item in items])
    to_standard = np.array([[1, 5e4, 0], [0, 1e4, 0], [0, 0, 1]])
    found = np.append(to_standard @ table["coefficient"], logits)
    score = model.score(X, sample_weight=WEIGHTS, covariates=COVARIATES)
    assert score * WEIGHTS.sum() == pytest.approx(log_likelihood(found, X))
    best = optimize.minimize(lambda values: -log_likelihood(values, X), found)
    np.testing.assert_allclose(found[:3], best.x[:3], atol=0.01)

    def gradient(values):
        return optimize.approx_fprime(values, log_likelihood, 1e-4, X)

    covariance = np.linalg.inv(-optimize.approx_fprime(found, gradient, 1e-4))[:3, :3]
    back = np.linalg.inv(to_standard)
    errors = np.sqrt(np.diag(back @ covariance @ back.T))
    np.testing.assert_allclose(table["standard_error"], errors, rtol=0.01)
    assert table["p_value"][1] < 1e-3
    assert "<0.001" in str(table)
    np.testing.assert_allclose(
        np.log(table["odds_ratio_high"]), table["coefficient"] + 1.96 * errors, 0.01
    )
    np.testing.assert_allclose(model.covariate_tests()["p_value"], table["p_value"][1:])

    # The same weights as sampling weights: the sandwich of each respondent's score.
    bread = np.linalg.inv(optimize.approx_fprime(found, gradient, 1e-4))
    scores = optimize.approx_fprime(found, log_likelihood, 1e-6, X, np.diag(WEIGHTS))
    sandwich = (bread @ scores.T @ scores @ bread.T)[:3, :3]
    model.set_params(weighting="sampling").fit(X, sample_weight=WEIGHTS, covariates=COVARIATES)
    errors = np.sqrt(np.diag(back @ sandwich @ back.T))
    np.testing.assert_allclose(model.coefficients()["standard_error"], errors, rtol=0.02)


def test_with_too_many_rates_there_are_no_errors(monkeypatch):
    monkeypatch.setattr(information, "MOST_RATES", 9)
    with pytest.warns(ConvergenceWarning, match="no standard errors"):
        model = CategoricalMixture(random_state=0).fit(CODES, covariates=COVARIATES)
    for table in (model.coefficients(), model.covariate_tests()):
        assert np.isnan(table["p_value"]).all()
        assert set(table["note"]) == {"too many rates"}


def test_any_cluster_can_be_the_reference():
    codes, _, covariate = make_survey(240, slope=1)
    sites = np.array(["a", "b", "c"])[np.arange(240) % 3]
    model = CategoricalMixture(3, random_state=0).fit(
        codes, covariates={"z": covariate, "site": sites}
    )
    first, last = (model.coefficients(reference=k).to_frame().set_index("cluster") for k in (0, 2))
    np.testing.assert_allclose(last.loc[0, "odds_ratio_low"], 1 / first.loc[2, "odds_ratio_high"])
    between = first.loc[1, "coefficient"].to_numpy() - first.loc[2, "coefficient"].to_numpy()
    np.testing.assert_allclose(last.loc[1, "coefficient"], between)
    tests = model.covariate_tests()
    assert tests["df"].tolist() == [2, 4]
    assert tests["p_value"][0] < 1e-6 < 0.01 < tests["p_value"][1]
    shares = model.membership({"z": covariate, "site": sites})
    np.testing.assert_allclose(shares.mean(axis=0), model.weights_, atol=1e-3)
    with pytest.raises(ValueError, match="reference must be at most 2"):
        model.coefficients(reference=3)


@pytest.mark.parametrize("weights", [None, WEIGHTS / 7])
def test_a_value_that_rules_a_cluster_out_is_named_as_separation(weights):
    codes, labels, _ = make_survey(240, n_clusters=2, lean=0.9)
    site = np.where((labels == 0) & (np.arange(240) < 80), "c", ["a", "b"] * 120)
    model = CategoricalMixture(random_state=0)
    with pytest.warns(ConvergenceWarning, match="separation by 'site=c'"):
        table = model.fit(codes, sample_weight=weights, covariates={"site": site}).coefficients()
    assert table["note"].tolist() == ["", "", "separation"]
    assert np.isnan(table["p_value"]).tolist() == [False, False, True]
    assert model.covariate_tests()["note"].tolist() == ["separation"]


@pytest.mark.parametrize(
    ("covariates", "message"),
    [
        (COVARIATES[:9], "9 rows, but X has 240"),
        (COVARIATES.assign(age=[None, *range(239)]), "'age' is missing in 1 row"),
        (COVARIATES.assign(age=["n/a", *range(239)]), "'age' has 'n/a' among numbers"),
        (COVARIATES.assign(age=[np.inf, *range(239)]), "'age' must hold finite"),
        (COVARIATES.assign(year=2019.7), "'year' is constant"),
        (COVARIATES.assign(wave="first"), "'wave' is constant"),
        (COVARIATES.assign(euros=COVARIATES["income"] * 0.9), "'euros' is constant, or follows"),
        (COVARIATES.assign(id=[f"r{i}" for i in range(240)]), "'id' looks like ids"),
    ],
)
def test_bad_covariates_are_refused_by_name(covariates, message):
    with pytest.raises(ValueError, match=message):
        HBBMM().fit(BINARY, covariates=covariates)


def test_codes_of_a_categorical_type_are_fitted_as_words_are():
    codes = pd.Series(np.arange(240) % 3, name="site")
    as_codes, as_words = (
        CategoricalMixture(random_state=0).fit(CODES, covariates=column).coefficients()
        for column in (codes.astype("category"), codes.map("abc".__getitem__))
    )
    assert list(as_codes["covariate"])[-2:] == ["site=1", "site=2"]
    np.testing.assert_allclose(as_codes["coefficient"], as_words["coefficient"])


def test_prediction_needs_the_covariates_of_the_fit():
    model = CategoricalMixture(random_state=0).fit(CODES, covariates=COVARIATES)
    alone = model.predict_proba(CODES[1:2], covariates=COVARIATES.iloc[1:2, ::-1])
    np.testing.assert_array_equal(alone[0], model.predict_proba(CODES, covariates=COVARIATES)[1])
    with pytest.raises(ValueError, match="pass covariates="):
        model.predict(CODES)
    with pytest.raises(ValueError, match="'east', unseen"):
        model.predict(CODES, covariates=COVARIATES.assign(site="east"))
    with pytest.raises(ValueError, match="had no covariates"):
        model.fit(CODES).predict(CODES, covariates=COVARIATES)
    assert len(model.coefficients()) == 0
    assert len(model.set_params(n_clusters=1).fit(CODES, covariates=COVARIATES).coefficients()) == 0


@pytest.mark.filterwarnings("ignore:There is separation")
def test_a_covariate_that_one_fold_lacks_does_no_harm():
    def held_out(covariates):
        model = CategoricalMixture(random_state=0)
        found = select_n_clusters(model, CODES, [2], criterion="heldout", covariates=covariates)
        return found.table["heldout"][0]

    rare = COVARIATES.assign(is_adult=np.arange(240) > 0)
    assert held_out(rare) == pytest.approx(held_out(COVARIATES), abs=10)


def test_intervals_of_distinct_classes_are_binomial():
    codes, _, _ = make_survey(240, n_clusters=2, lean=0.8, gaps=0.05)
    model = CategoricalMixture(feature_prior=1, random_state=0).fit(codes, sample_weight=WEIGHTS)
    model.bootstrap(codes, sample_weight=WEIGHTS, level=0.9)
    assert model.interval_level_ == 0.9
    profiles, shares = model.profiles(), model.shares()
    for table, rates, n_rows in [
        (profiles, profiles["rate"], profiles["answered"]),
        (shares, shares["share"], WEIGHTS.sum()),
    ]:
        margins = 1.645 * np.sqrt(rates * (1 - rates) / n_rows)
        np.testing.assert_allclose(table["low"], rates - margins, atol=0.012)
        np.testing.assert_allclose(table["high"], rates + margins, atol=0.012)


def test_each_replicate_equals_a_fit_to_its_own_weights():
    model = HBBMM(feature_prior=(2, 2), random_state=0).fit(BINARY, covariates=COVARIATES)
    rows, fitter = model._read(BINARY, None, COVARIATES), model._fitter()
    bootstrap = replicates.Bootstrap(rows, Design(), [])
    (found,) = bootstrap.refit(fitter, model._parameters(), 3)
    for probs, weights in zip(found.parameters.items[0], found.row_weights, strict=True):
        assert weights.sum() == 240
        (alone,) = next(fitter.fit(bootstrap.rows._replace(weights=weights), [2])).parameters.items
        assert min(np.abs(probs - order).max() for order in (alone, alone[::-1])) < 0.005
    assert found.converged.all()


@pytest.mark.parametrize(
    ("earlier", "given", "message"),
    [
        ({}, {"sample_weight": WEIGHTS}, "rows, weights and covariates of the fit"),
        ({}, {"level": 95}, "between 0 and 1"),
        ({}, {"n_replicates": 1}, "at least 2"),
        ({"sample_weight": WEIGHTS / 480}, {"sample_weight": WEIGHTS / 480}, "For survey weights"),
        ({}, {"strata": [0] + [1] * 239}, "strata 0 have only one sampling unit"),
        ({}, {"units": ["a"] * 240}, "only one sampling unit"),
        ({}, {"units": [None, *range(239)]}, "units is missing in 1 row"),
        ({}, {"strata": [0, 1]}, "but X has 240"),
    ],
)
def test_the_bootstrap_refuses(earlier, given, message):
    model = HBBMM(1, weighting="frequency").fit(BINARY, **earlier)
    with pytest.raises(ValueError, match=message):
        model.bootstrap(BINARY, **given)


@pytest.mark.parametrize(("kind", "X"), [(HBBMM, BINARY), (CategoricalMixture, CODES)])
def test_the_likelihood_ratio_test_stops_at_the_planted_number(kind, X):
    found = select_n_clusters(
        kind(random_state=0), X, range(1, 5), criterion="blrt", n_replicates=19
    )
    p_values = found.table["blrt"]
    assert found.n_clusters == found.model.n_clusters == 2
    assert p_values[1] == 0.05 < p_values[2]
    assert np.isnan(p_values[[0, 3]]).all()
    assert "first that the next does not beat" in str(found)


@pytest.mark.parametrize(("kind", "X"), [(HBBMM, BINARY), (CategoricalMixture, CODES)])
def test_simulated_tables_keep_the_gaps_and_follow_the_covariates(kind, X):
    model = kind(random_state=0).fit(X, covariates=COVARIATES)
    rows, parameters = model._read(X, None, COVARIATES), model._parameters()
    rich = rows.take(np.flatnonzero(COVARIATE > 1).repeat(200))
    table = replicates.simulate(parameters, rich, np.random.default_rng(0))
    everyone = np.zeros(len(rich.weights), int)
    ((ones, trials),) = fitted.count_labels(table, everyone, 1)
    np.testing.assert_array_equal(trials, fitted.count_labels(rich, everyone, 1)[0].trials)
    expected = fitted.membership(parameters, rich.covariates).mean(axis=0) @ model.feature_probs_
    np.testing.assert_allclose((ones / trials)[0], expected, atol=0.025)
