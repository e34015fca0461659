"""Fit statistics, and models that cannot be identified."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.exceptions import ConvergenceWarning
from surveys import make_survey

from dlda_jax import HBBMM, CategoricalMixture, select_n_clusters
from dlda_jax._fitting.mixtures.identification import is_identified
from dlda_jax.core.hbbmm._families import Categorical, Ordinal

CODES, _, COVARIATE = make_survey(240, n_clusters=2, slope=1, gaps=0.05)


def test_the_statistics_are_those_of_the_whole_contingency_table():
    X = CODES[:, :4]
    model = CategoricalMixture(random_state=0).fit(X)
    found, complete = model.goodness_of_fit(X), X[~np.isnan(X).any(axis=1)]
    cells = np.array(list(itertools.product(*model.categories_)))
    observed = (complete[:, None] == cells).all(axis=2).sum(axis=0)
    expected = len(complete) * np.exp(model.score_samples(cells))
    g_test = stats.power_divergence(observed, expected, ddof=17, lambda_="log-likelihood")
    assert (found.n_parameters, found.df, found.n_complete) == (17, 72 - 1 - 17, len(complete))
    assert (found.g2, found.p_value) == pytest.approx(tuple(g_test))
    assert found.chi2 == pytest.approx(stats.chisquare(observed, expected).statistic)

    pair = pd.crosstab(X[:, 1], X[:, 2]).to_numpy()
    margin = pd.Series(expected).groupby([cells[:, 1], cells[:, 2]]).sum().to_numpy()
    pearson = stats.chisquare(pair.ravel(), margin * pair.sum() / margin.sum()).statistic
    residuals = found.bivariate_residuals.to_frame().set_index(["first", "second"])
    assert residuals.loc["x1", "x2"].tolist() == pytest.approx([pearson / 6, 6])

    means = pd.DataFrame(model.predict_proba(X)).groupby(model.labels_).mean()
    np.testing.assert_allclose(found.classification["cluster_1"], means[1])
    assert "Largest bivariate residuals" in repr(found)


def test_items_that_copy_each_other_lead_the_residuals():
    X = np.column_stack([CODES % 2, np.tile(np.arange(240) % 2, (2, 1)).T])
    largest = next(iter(HBBMM(random_state=0).fit(X).goodness_of_fit(X).bivariate_residuals))
    assert (largest["first"], largest["second"]) == ("x8", "x9")


@pytest.mark.parametrize(
    "model", [HBBMM(feature_prior=(1, 1)), CategoricalMixture(feature_prior=1)]
)
def test_the_statistics_of_values_are_polcas(data_dir, model):
    table = pd.read_csv(data_dir / "values" / "data.csv")
    found = model.set_params(random_state=0).fit(table).goodness_of_fit(table)
    assert (found.g2, found.chi2) == pytest.approx((2.720, 2.720), abs=1e-3)
    assert (found.df, found.n_parameters) == (6, 9)
    assert 1 < model.n_best_starts_ <= model.n_starts_


@pytest.mark.parametrize(
    ("kind", "n_answers", "most"),
    [
        (Categorical, [2, 2], 1),
        (Categorical, [5, 5], 1),  # with 7 degrees of freedom for two classes
        (Categorical, [2, 2, 2], 2),
        (Categorical, [2, 2, 2, 2], 2),  # Goodman's case: three leave 1 degree of freedom
        (Categorical, [2] * 5, 5),
        (Categorical, [3, 2, 2, 3], 4),
        (Categorical, [1, 2, 2, 1], 1),
        (Ordinal, [2, 2, 2], 2),
    ],
)
def test_the_most_classes_that_items_identify(kind, n_answers, most):
    found = [is_identified((kind.of(n_answers),), size) for size in range(1, most + 2)]
    assert found == [True] * most + [False]


def test_a_model_that_is_not_identified_says_so_and_gives_no_intervals():
    X = np.nan_to_num(CODES[:, :2]) % 2
    with pytest.warns(ConvergenceWarning, match="not identified: it has 5 parameters for 3"):
        model = HBBMM(2, random_state=0).fit(X, covariates=COVARIATE)
    assert not model.is_identified_
    assert "not identified" in model.summary().notes[0]
    assert np.isnan(model.coefficients()["standard_error"]).all()
    assert np.isnan(model.goodness_of_fit(X, covariates=COVARIATE).p_value)
    for resample in (model.bootstrap, lambda X, **more: model.outcomes(X, COVARIATE, **more)):
        with pytest.raises(ValueError, match="not identified"):
            resample(X, covariates=COVARIATE)


@pytest.mark.parametrize("criterion", ["auto", "aic"])
def test_the_search_stops_where_a_model_cannot_be_identified(criterion):
    X = make_survey(240, lean=0.95)[0][:, 1:5] > 0
    found = select_n_clusters(HBBMM(random_state=0), X, range(1, 9), criterion=criterion)
    assert found.table["identified"].tolist() == [True, True, False]
    assert (found.n_clusters, found.stopped_at) == (2, 4)
    assert found.reason.endswith("3 or more cannot be identified")
