"""Sampling weights, a survey's design, and rows with no answer."""

import numpy as np
import pandas as pd
import pytest
from surveys import make_survey

from dlda_jax import HBBMM, CategoricalMixture, select_n_clusters
from dlda_jax._fitting.mixtures import replicates
from dlda_jax._fitting.mixtures.resampling import Design, Resampler

CODES, _, COVARIATE = make_survey(240, n_clusters=2, slope=1, gaps=0.05)
POPULATION = np.random.default_rng(0).integers(8000, 40_000, 240)


def test_the_scale_of_sampling_weights_changes_nothing():
    def results(weights, weighting):
        given = {"sample_weight": weights, "covariates": COVARIATE}
        estimator = CategoricalMixture(weighting=weighting, random_state=0)
        found = select_n_clusters(estimator, CODES, range(1, 5), **given)
        model = found.model
        assert (found.n_clusters, model.weighting_) == (2, "sampling")
        assert model.shares()["expected_rows"].sum() == pytest.approx(240)
        outcomes = model.outcomes(CODES, COVARIATE, n_replicates=10, **given)
        fit = model.goodness_of_fit(CODES, **given)
        tables = (found.table, model.profiles(), model.coefficients(), outcomes, fit.table)
        return [table.to_frame() for table in tables]

    expected = results(POPULATION, "sampling")
    for factor in (1e-20, np.pi):
        for found, same in zip(results(factor * POPULATION, "auto"), expected, strict=True):
            pd.testing.assert_frame_equal(found, same, rtol=1e-6)


def test_whole_numbers_are_counts_only_where_they_can_be_little_else():
    def weighting(X, weights):
        return CategoricalMixture(1).fit(X, sample_weight=weights).weighting_

    assert weighting(CODES, None) is None
    assert weighting(CODES, 1 + np.arange(240) % 3) == "frequency"
    patterns, counts = np.unique(make_survey(5000)[0][:, :3], axis=0, return_counts=True)
    assert weighting(patterns, counts) == "frequency"
    for X in (CODES, CODES[:, :3]):
        with pytest.raises(ValueError, match='weighting="sampling" if'):
            weighting(X, POPULATION)
    with pytest.raises(ValueError, match="weighting must be"):
        CategoricalMixture(weighting="survey").fit(CODES)


@pytest.mark.parametrize("criterion", ["heldout", "blrt"])
def test_further_fits_take_a_respondent_as_one_row(criterion):
    estimator = CategoricalMixture(random_state=0)
    given = {"sample_weight": POPULATION + 0.5, "criterion": criterion, "n_replicates": 19}
    assert select_n_clusters(estimator, CODES, [2, 4], **given).n_clusters == 2


def test_units_are_redrawn_whole_within_their_strata():
    rows = CategoricalMixture(1).fit(CODES)._read(CODES, POPULATION + 0.5, None)
    strata, units = np.arange(240) // 120, np.arange(240) // 40 % 3
    sampler = Resampler(rows, Design(strata, units), np.arange(240))
    draws = (sampler.draw(4000, np.random.default_rng(0)) / rows.weights).reshape(-1, 2, 3, 40)
    assert np.ptp(draws, axis=3).max() < 1e-9
    np.testing.assert_allclose(draws[..., 0].sum(axis=2), 3)
    # A total's variance is the textbook's for units drawn with replacement.
    totals = np.array([[1, 5, 9], [2, 2, 8]])
    variance = (draws[..., 0] * totals).sum(axis=(1, 2)).var()
    assert variance == pytest.approx(3 * totals.var(axis=1, ddof=1).sum(), rel=0.05)


def test_copies_within_a_unit_add_no_certainty():
    def widths(copies, **design):
        X, z = CODES.repeat(copies, axis=0), COVARIATE.repeat(copies)
        model = CategoricalMixture(random_state=0).fit(X, covariates=z)
        shares = model.bootstrap(X, covariates=z, n_replicates=200, **design).shares()
        return shares["high"][0] - shares["low"][0], model.coefficients()["standard_error"][1]

    np.testing.assert_allclose(widths(9, units=np.arange(240).repeat(9)), widths(1), rtol=0.25)


@pytest.mark.parametrize("kind", [HBBMM, CategoricalMixture])
def test_rows_with_no_answer_have_no_cluster_and_no_part(kind):
    X = np.where(np.isnan(CODES), np.nan, CODES % 2)
    padded = np.vstack([X, np.full((120, X.shape[1]), np.nan)])
    plain, found = (select_n_clusters(kind(random_state=0), one, [1, 2, 3]) for one in (X, padded))
    assert found.table == plain.table
    model = found.model
    np.testing.assert_array_equal(model.labels_, [*plain.model.labels_, *[-1] * 120])
    np.testing.assert_array_equal(model.predict(padded), model.labels_)
    assert model.cluster_names_[model.labels_][-1] not in model.cluster_names_.tolist()
    assert model.score(padded) == pytest.approx(plain.model.score(X))
    assert model.summary().title == plain.model.summary().title
    assert any("120 rows" in note for note in model.summary().notes)
    with pytest.raises(ValueError, match="no row with an answer"):
        model.score(padded[-5:])


@pytest.mark.slow
def test_the_bootstraps_memory_check_counts_the_programs_scratch(monkeypatch):
    from dlda_jax.core._layout import backends
    from dlda_jax.core.hbbmm import _momentum

    X = np.random.default_rng(0).random((400, 3000)) < 0.05
    model = HBBMM(1, n_init=1).fit(X)
    charged, used = [], []

    def measure(*arguments):
        sizes = climb.lower(*arguments).compile().memory_analysis()
        used.append(sizes.temp_size_in_bytes + sizes.argument_size_in_bytes)
        raise KeyboardInterrupt

    climb = _momentum.climb
    monkeypatch.setattr(backends, "CPU", backends.ACCELERATOR)
    monkeypatch.setattr(
        replicates, "check_memory", lambda n_bytes, *_, **__: charged.append(n_bytes)
    )
    monkeypatch.setattr(_momentum, "climb", measure)
    with pytest.raises(KeyboardInterrupt):
        model.bootstrap(X)
    assert used[0] < charged[0] < 4 * used[0]
