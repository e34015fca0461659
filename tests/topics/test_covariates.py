import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

import dlda_jax
from dlda_jax import DLDA, LDA

EFFECTS = np.array([[0.05, -0.04], [1.0, 0.0]])


@pytest.fixture(scope="module")
def survey():
    """Two topics that share no word, so that every token's topic is known."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.normal(40, 12, 300), "shop": rng.choice(["a", "b"], 300)})
    design = np.column_stack([table.age - 40, table.shop == "b"])
    counts = np.array([rng.multinomial(12, rng.dirichlet(np.exp(x @ EFFECTS) / 2)) for x in design])
    X = np.hstack([rng.multinomial(counts[:, k], np.full(5, 0.2)) for k in range(2)])
    return X, table, design, counts


@pytest.fixture(scope="module")
def model(survey):
    return LDA(2, random_state=0).fit(survey[0], covariates=survey[1])


def test_effects_and_errors_are_those_of_a_dirichlet_multinomial_regression(model, survey):
    design, counts = np.column_stack([np.ones(300), survey[2]]), survey[3]

    def loss(flat):
        alpha = np.exp(design @ flat.reshape(3, 2))
        total = special.gammaln(alpha.sum(axis=1)) - special.gammaln(alpha.sum(axis=1) + 12)
        return -(special.gammaln(alpha + counts) - special.gammaln(alpha)).sum() - total.sum()

    best = optimize.minimize(loss, np.zeros(6), method="Nelder-Mead", options={"maxfev": 9999}).x
    best = optimize.minimize(loss, best).x
    hessian = optimize.approx_fprime(best, lambda at: optimize.approx_fprime(at, loss, 1e-5), 1e-4)
    errors = np.sqrt(np.diag(np.linalg.inv(hessian))).reshape(3, 2)[1:]
    table, order = model.coefficients(), np.argsort(-model.topic_word_[:, 0])
    found = {name: table[name].reshape(2, 2)[order].T for name in table.columns}
    assert found["covariate"][:, 0].tolist() == ["age", "shop=b"]
    assert (abs(found["coefficient"] - best.reshape(3, 2)[1:]) < 0.3 * errors).all()
    np.testing.assert_allclose(found["standard_error"], errors, rtol=0.25)
    assert ((found["low"] < EFFECTS) & (found["high"] > EFFECTS)).all()
    assert (found["p_value"] < 0.01).tolist() == [[True, True], [True, False]]
    assert (model.coefficients(level=0.5)["low"] > table["low"]).all()
    at_mean = np.exp(design.mean(axis=0) @ best.reshape(3, 2))
    np.testing.assert_allclose(model.doc_topic_prior_[order], at_mean, rtol=0.15)


def test_a_resumed_or_saved_model_has_the_same_effects(model, survey, tmp_path):
    (X, table, *_), path = survey, tmp_path / "run.npz"
    again = LDA(2, random_state=0)
    with pytest.raises(ZeroDivisionError):
        again.fit(X, covariates=table, checkpoint=path, callback=lambda at: 1 / (at.iteration - 60))
    with pytest.raises(ValueError, match="was made with"):
        again.fit(X, covariates=table[::-1], checkpoint=path)
    dlda_jax.save(again.fit(X, covariates=table, checkpoint=path), tmp_path / "model.npz")
    assert dlda_jax.load(tmp_path / "model.npz").coefficients() == model.coefficients()


@pytest.mark.slow
def test_covariates_go_with_long_texts_and_barred_topics(planted):
    corpus, allowed = planted(), np.full((80, 4), 0.1)
    allowed[:10, 1] = 0
    given = {"auxiliary": corpus.auxiliary, "covariates": np.arange(60) % 7}
    model = DLDA(4, n_iter=40, random_state=0).fit(corpus.X, doc_topic_prior=allowed, **given)
    assert not model.doc_topic_[:10, 1].any()
    assert np.isfinite(model.coefficients()["high"]).all()
    np.testing.assert_allclose(model.transform(corpus.X).sum(axis=1), 1, rtol=1e-5)


@pytest.mark.slow
def test_an_effect_between_the_two_kinds_of_topic_is_found(survey):
    X, table, *_ = survey
    long = np.tile(np.repeat([0, 8], 5), (20, 1))
    model = DLDA(2, n_auxiliary_topics=1, random_state=0).fit(X, auxiliary=long, covariates=table)
    found = model.coefficients()
    low, high = (found[name].reshape(2, 2).T for name in ("low", "high"))
    assert ((low < EFFECTS) & (high > EFFECTS)).all()
    assert low[0, 0] > 0 > high[0, 1]
    np.testing.assert_allclose(model.switch_prior_[0], [0.5 * np.e**0.5, 0.5], rtol=0.3)


@pytest.mark.parametrize(
    ("covariates", "cause"),
    [
        (np.arange(299), "299 rows, but X has 300"),
        (np.ones(300), "constant"),
        (np.r_[np.nan, np.arange(299)], "missing in 1 row"),
        (np.random.default_rng(0).random((300, 2048)), "the limit is 4,096"),
    ],
)
def test_bad_covariates_are_refused(survey, covariates, cause):
    with pytest.raises(ValueError, match=cause):
        LDA(2).fit(survey[0], covariates=covariates)


def test_what_covariates_rule_out_is_refused(model, survey):
    with pytest.raises(ValueError, match="no doc_topic_prior to"):
        LDA(2, doc_topic_prior="learn").fit(survey[0], covariates=survey[1])
    with pytest.raises(ValueError, match="no further batch"):
        model.partial_fit(survey[0])
    with pytest.raises(ValueError, match="without covariates"):
        LDA(2, n_iter=2).fit(survey[0][:9]).coefficients()
