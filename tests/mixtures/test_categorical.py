import itertools
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import optimize, stats
from scipy.special import gammaln
from sklearn.utils.estimator_checks import check_estimator
from surveys import make_survey

from dlda_jax import HBBMM, CategoricalMixture, load, save, select_n_clusters
from dlda_jax.metrics import accuracy

CODES, LABELS, _ = make_survey(240, gaps=0.05)
WORDS = pd.DataFrame(CODES).add_prefix("q").replace(dict(enumerate(["a", "b", "c", "d"])))


def fit(X, n_clusters=3, **settings):
    return CategoricalMixture(n_clusters, random_state=0, **settings).fit(X)


@pytest.fixture(scope="module")
def model():
    return fit(WORDS)


def test_the_fit_is_a_fixed_point_of_textbook_em(model):
    assert accuracy(LABELS, model.labels_) > 0.9
    shares, a = model.predict_proba(WORDS), model.feature_prior_
    expected, joint, log_prior = [], np.tile(np.log(model.weights_), (len(CODES), 1)), 0
    for column, answers in zip(CODES.T, model.categories_, strict=True):
        given = column[:, None] == np.arange(len(answers))
        counts = shares.T @ given + a - 1
        expected.append(counts / counts.sum(axis=1, keepdims=True))
        joint += given @ np.log(expected[-1]).T
        log_prior += stats.dirichlet.logpdf(expected[-1].T, [a] * len(answers)).sum()
    np.testing.assert_allclose(model.feature_probs_, np.hstack(expected), atol=1e-3)
    log_likelihoods = np.log(np.exp(joint).sum(axis=1))
    np.testing.assert_allclose(model.score_samples(WORDS), log_likelihoods, atol=0.01)
    assert model.history_["objective"][-1] == pytest.approx(
        log_likelihoods.sum() + log_prior, abs=0.01
    )
    entropy = stats.entropy(shares, axis=1).mean()
    assert model.relative_entropy_ == pytest.approx(1 - entropy / np.log(3))


def test_the_criteria_count_one_rate_less_than_answers(model):
    deviance = -2 * model.score_samples(WORDS).sum()
    n_parameters = 3 * sum(len(answers) - 1 for answers in model.categories_) + 2
    for criterion, charge in [("bic", np.log(240)), ("abic", np.log(242 / 24))]:
        found = model.information_criterion(WORDS, criterion=criterion)
        assert found == pytest.approx(deviance + n_parameters * charge)

    def log_marginal(counts, a):
        orderings = gammaln(counts.sum() + 1) - gammaln(counts + 1).sum()
        return (
            stats.dirichlet_multinomial.logpmf(counts, [a] * len(counts), counts.sum()) - orderings
        )

    tables = [pd.crosstab(model.labels_, WORDS[name]).to_numpy() for name in WORDS]
    best = optimize.minimize_scalar(
        lambda a: -sum(log_marginal(row, a) for table in tables for row in table), bounds=(0.01, 9)
    )
    expected = 2 * best.fun - 2 * log_marginal(np.bincount(model.labels_), 0.5)
    assert model.information_criterion(WORDS) == pytest.approx(expected)


@pytest.mark.parametrize("a", [1, 2.5])
def test_two_answers_give_the_result_of_hbbmm(a):
    X = np.where(np.isnan(CODES), np.nan, CODES > 0)
    binary = HBBMM(2, feature_prior=(a, a), random_state=0).fit(X)
    items = fit(X, 2, feature_prior=a)
    np.testing.assert_allclose(items.feature_probs_[:, 1::2], binary.feature_probs_, atol=2e-3)
    np.testing.assert_array_equal(items.labels_, binary.labels_)
    assert items.history_["objective"][-1] == pytest.approx(binary.history_["objective"][-1], 1e-5)
    assert items.information_criterion(X, criterion="bic") == pytest.approx(
        binary.information_criterion(X, criterion="bic"), abs=0.05
    )


def as_lists(frame, gap=None):
    return {name: [gap if pd.isna(cell) else cell for cell in frame[name]] for name in frame}


@pytest.mark.parametrize(
    "table",
    [
        CODES,
        CODES.tolist(),
        np.where(np.isnan(CODES), "", np.nan_to_num(CODES).astype(int).astype(str)),
        pd.DataFrame(CODES).astype("Int64"),
        WORDS.astype("string"),
        WORDS.astype("string").to_numpy(),
        WORDS.astype("category"),
        as_lists(WORDS, " "),
        dict(WORDS.items()),
        pl.DataFrame(as_lists(WORDS)),
        pl.DataFrame(as_lists(WORDS)).to_arrow(),
    ],
)
def test_every_form_gives_the_same_model(model, table):
    np.testing.assert_array_equal(fit(table).feature_probs_, model.feature_probs_)


def test_answers_keep_their_meaning_and_order():
    scale = pd.Categorical(["never", "often", "rarely"] * 2, ["never", "rarely", "often"], True)
    frame = pd.DataFrame({"scale": scale, "code": ["10", "2", 2.0] * 2, "tick": [True, False] * 3})
    model = fit(frame, 1)
    expected = [["never", "rarely", "often"], [2, 10], [False, True]]
    assert [answers.tolist() for answers in model.categories_] == expected
    assert model.profiles()["answer"].tolist()[3:] == ["2", "10", "False", "True"]


def test_new_tables_are_matched_by_name_and_unseen_answers_are_gaps(model):
    shuffled = WORDS.iloc[:, ::-1].assign(extra=range(len(WORDS)))
    np.testing.assert_array_equal(model.predict(shuffled), model.labels_)
    with pytest.warns(UserWarning, match="count as missing: 'q1=maybe'") as caught:
        unseen = model.predict_proba(WORDS.assign(q1="maybe"))
    assert caught[0].filename == __file__
    np.testing.assert_array_equal(unseen, model.predict_proba(WORDS.assign(q1=None)))
    with pytest.raises(ValueError, match="'q0' in X"):
        model.predict(WORDS.drop(columns="q0"))
    with pytest.raises(ValueError, match="X has 2 features"):
        model.predict(CODES[:, :2])


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        (WORDS.assign(id=[f"r{i}" for i in range(240)]), {}, "'id' looks like ids"),
        (WORDS.assign(age=18 + np.arange(240) % 70), {}, "'age' looks like ids or measurements"),
        (WORDS.assign(kg=np.arange(240) % 30 / 4), {}, "'kg' looks like ids or measurements"),
        (WORDS.assign(blank=None), {}, "'blank' has no answers"),
        (WORDS.assign(tags=[["a"]] * 240), {}, "'tags' must hold words or numbers"),
        (WORDS[:0], {}, "rows"),
        ({"a": [1, 2], "b": [1]}, {}, "equally many rows"),
        ([[1, 2], [1]], {}, "2D array"),
        (WORDS, {"feature_prior": 0.5}, "no mode"),
        (WORDS, {"feature_prior": (2, 2)}, "feature_prior must be"),
    ],
)
def test_bad_input_is_refused_by_name(table, settings, message):
    with pytest.raises(ValueError, match=message):
        fit(table, **settings)


def test_a_fit_that_fails_leaves_the_last_one_whole(model):
    other = fit(WORDS)
    with pytest.raises(ValueError, match="more than the 2 row"):
        other.fit([["x"], ["y"]])
    assert other.profiles() == model.profiles()


def test_probabilities_of_all_rows_sum_to_one_and_samples_follow_them():
    model = fit(WORDS[["q0", "q1", "q2"]], 2)
    rows = list(itertools.product(*model.categories_))
    probabilities = np.exp(model.score_samples(rows))
    assert probabilities.sum() == pytest.approx(1)
    drawn = pd.DataFrame(model.sample(20_000)[0]).value_counts(normalize=True)
    np.testing.assert_allclose(drawn.reindex(rows, fill_value=0), probabilities, atol=0.01)


def test_profiles_and_names_spell_items_with_their_answers(model):
    profiles = model.profiles().to_frame().set_index(["cluster", "feature", "answer"])
    np.testing.assert_array_equal(profiles["rate"], model.feature_probs_.ravel())
    shares, row = model.predict_proba(WORDS)[:, 1], profiles.loc[1, "q2", "b"]
    assert row["answered"] == pytest.approx(shares @ WORDS["q2"].notna())
    assert row["observed_rate"] == pytest.approx(shares @ (WORDS["q2"] == "b") / row["answered"])
    assert model.shares()["expected_rows"][1] == pytest.approx(shares.sum())
    defining = model.defining_features().to_frame().query("direction == 'higher'")
    for cluster, name in enumerate(model.cluster_names_):
        strongest = defining[defining["cluster"] == cluster].iloc[0]
        assert name.startswith(f"{strongest['feature']}={strongest['answer']}, ")


def test_all_survives_a_file_and_a_pickle(tmp_path):
    covariates = {"site": ["north", "south"] * 120, "age": np.arange(240)}
    model = CategoricalMixture(2, random_state=0).fit(WORDS, covariates=covariates)
    save(model.bootstrap(WORDS, covariates=covariates, n_replicates=10), tmp_path / "model.npz")
    for copy in (load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))):
        for table in ("summary", "profiles", "shares", "coefficients"):
            assert getattr(copy, table)() == getattr(model, table)()
        np.testing.assert_array_equal(copy.predict(WORDS, covariates=covariates), model.labels_)
    assert "low" not in model.fit(WORDS).profiles()


@pytest.mark.parametrize("probs", [[1 / 3] * 3, [0.7, 0.2, 0.1]])
def test_pure_noise_is_one_class(probs):
    noise = np.random.default_rng(0).choice(3, (250, 8), p=probs)
    assert select_n_clusters(CategoricalMixture(random_state=0), noise, range(1, 7)).n_clusters == 1


@pytest.mark.parametrize("criterion", ["icl", "bic", "heldout"])
def test_selection_finds_the_planted_number(criterion):
    found = select_n_clusters(
        CategoricalMixture(random_state=0), WORDS, [2, 3, 6], criterion=criterion
    )
    assert found.n_clusters == 3
    np.testing.assert_array_equal(found.model.predict(WORDS), found.model.labels_)


@pytest.mark.parametrize(
    ("kind", "name", "n_classes"),
    [
        (HBBMM, "carcinoma", 3),
        (CategoricalMixture, "carcinoma", 3),
        (HBBMM, "values", 2),
        (CategoricalMixture, "gss82", 3),
        (CategoricalMixture, "cheating", 2),
    ],
)
def test_the_defaults_choose_what_polca_does(data_dir, kind, name, n_classes):
    table = pd.read_csv(data_dir / name / "data.csv").dropna()
    covariates = table.pop("GPA") if "GPA" in table else None
    found = select_n_clusters(kind(random_state=0), table, range(1, 9), covariates=covariates)
    assert found.n_clusters == n_classes


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "n_items", "covariate", "published"),
    [
        ("gss82", 4, None, {2: -2783.268, 3: -2754.545, 4: -2746.621}),
        ("election", 12, None, {1: -18647.31, 2: -17344.92, 3: -16714.66}),
        ("election", 12, "PARTY", {3: -16222.32}),
        ("cheating", 4, None, {2: -440.0271}),
        ("cheating", 4, "GPA", {2: -429.6384}),
    ],
)
def test_meets_what_polca_publishes(data_dir, name, n_items, covariate, published):
    table = pd.read_csv(data_dir / name / "data.csv")
    items = list(table.columns[:n_items])
    table = table.dropna(subset=[*items, covariate] if covariate else items)
    estimator = CategoricalMixture(feature_prior=1, random_state=0)
    found = select_n_clusters(estimator, table[items], published, covariates=table.get(covariate))
    np.testing.assert_allclose(found.table["log_likelihood"], list(published.values()), atol=0.02)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scikit_learn_checks():
    expected = {"check_sample_weight_equivalence_on_dense_data": "Its columns are measurements."}
    check_estimator(CategoricalMixture(2), on_skip=None, expected_failed_checks=expected)


def test_a_column_that_may_be_counts_is_pointed_out():
    table = {"pet": ["cat", "dog"] * 18, "visits": [*range(9)] * 4}
    with pytest.warns(UserWarning, match="'visits' has 9 different numbers"):
        CategoricalMixture(1).fit(table)


def test_a_scale_in_words_keeps_its_order_and_codes_their_spelling():
    scale = ["Strongly disagree", "Disagree", "Agree"]
    model = fit({"view": scale[::-1], "code": ["1.1", "1.10", "2"]}, 1)
    assert [answers.tolist() for answers in model.categories_] == [scale, ["1.1", "1.10", 2]]
    assert model.score({"view": ["Agree"], "code": ["1.10"]}) == pytest.approx(np.log(1 / 9))
