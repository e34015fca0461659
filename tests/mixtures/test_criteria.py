import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from scipy.special import betaln, gammaln
from sklearn.exceptions import DataConversionWarning

from dlda_jax import HBBMM, SphericalKMeans, select_n_clusters
from dlda_jax._fitting.mixtures.names import describe_clusters
from dlda_jax._selection import _first_as_good
from dlda_jax.datasets import make_binary

TABLE = make_binary(
    240, n_features=30, n_clusters=3, density=0.25, defining_share=0.25, contrast=9, random_state=0
)
X = TABLE.X.toarray()


@pytest.fixture(scope="module")
def model():
    return HBBMM(3, random_state=0).fit(X)


def test_penalised_criteria(model):
    deviance, n_parameters = -2 * model.score_samples(X).sum(), 3 * 30 + 2
    for criterion, charge in [("aic", 2), ("bic", np.log(240)), ("hqc", 2 * np.log(np.log(240)))]:
        expected = deviance + n_parameters * charge
        assert model.information_criterion(X, criterion=criterion) == pytest.approx(expected)


def test_icl_integrates_out_rates_and_weights(model):
    table = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)
    members = np.eye(3)[model.predict(table)].T
    ones, zeros, sizes = members @ (table == 1), members @ (table == 0), members.sum(axis=1)

    def loss(log_prior):
        a, b = np.exp(log_prior)
        return (betaln(a, b) - betaln(a + ones, b + zeros)).sum()

    of_cells = -optimize.minimize(loss, [0, 0], method="Nelder-Mead").fun
    orderings = gammaln(241) - gammaln(sizes + 1).sum()
    of_labels = stats.dirichlet_multinomial.logpmf(sizes, [0.5] * 3, 240) - orderings
    assert model.information_criterion(table) == pytest.approx(-2 * (of_cells + of_labels))


@pytest.mark.parametrize("criterion", ["bayes_factor", "aic", "bic", "hqc"])
def test_defining_features_follow_their_formulas(model, criterion):
    shares = model.predict_proba(X)
    a, b = model.feature_prior_
    charges = {"aic": 2, "bic": np.log(240), "hqc": 2 * np.log(np.log(240))}

    def fit(ones, rows):
        if criterion == "bayes_factor":
            return betaln(a + ones, b + rows - ones) - betaln(a, b)
        return -2 * rows * stats.bernoulli.entropy(ones / rows)

    expected = []
    for cluster, share in enumerate(shares.T):
        inside, outside = (share @ X, share.sum()), ((1 - share) @ X, (1 - share).sum())
        evidence = fit(*inside) + fit(*outside) - fit(X.sum(0), 240) - charges.get(criterion, 0)
        for feature in np.argsort(-evidence)[: (evidence > 0).sum()]:
            rates = inside[0][feature] / inside[1], outside[0][feature] / outside[1]
            direction = "higher" if rates[0] > rates[1] else "lower"
            expected.append((cluster, f"x{feature}", *rates, direction, evidence[feature]))
    if criterion == "bayes_factor":
        expected = [row for row in expected if row[-1] > np.log(3 * 30) / 2]
    found = model.defining_features(criterion=criterion).to_frame()
    pd.testing.assert_frame_equal(
        found, pd.DataFrame(expected, columns=found.columns), check_dtype=False
    )


def test_the_planted_features_define_and_name_the_clusters():
    model = HBBMM(3, random_state=0).fit(TABLE.X)
    model.feature_names_in_ = np.array([f"item {i}" for i in range(30)], dtype=object)
    for cluster, row in enumerate(model.summary().table):
        planted = np.bincount(TABLE.labels[model.labels_ == cluster]).argmax()
        expected = set(model.feature_names_in_[TABLE.is_defining[planted]])
        assert set(row["features"][:5]) <= expected
        assert row["name"] == model.cluster_names_[cluster] == ", ".join(row["features"][:3])


def test_clusters_that_share_their_strongest_features_are_named_by_what_separates_them():
    names = ["tax", "aid", "arms", "crime", "a", "b"]
    defining = {
        "cluster": np.repeat([0, 1, 2], 3),
        "feature": np.array([0, 1, 2, 2, 1, 0, 3, 4, 5]),
        "is_higher": np.full(9, True),
        "is_absence": np.full(9, False),
        "evidence": np.tile([9, 8, 7], 3),
    }
    probs = np.array([[1, 1, 1, 0.9, 0.5, 0], [1, 1, 1, 0.1, 0.2, 0], [0, 0, 0, 1, 1, 1]])
    arguments = (np.ones(3), np.arange(6), lambda at, has: ("" if has else "not ") + names[at])
    expected = ["tax, aid, crime", "arms, aid, not crime", "crime, a, b"]
    assert describe_clusters(defining, 0, probs, *arguments)[0] == expected
    same = describe_clusters(defining, 0, probs[[0, 0, 2]], *arguments)[0]
    assert same[:2] == ["tax, aid, arms (0)", "arms, aid, tax (1)"]


@pytest.mark.slow
def test_no_two_clusters_of_votes_are_named_alike(data_dir):
    table = pd.read_csv(data_dir / "votes" / "data.csv").drop(columns="label")
    for n_clusters in range(2, 9):
        names = HBBMM(n_clusters, random_state=0).fit(table).cluster_names_
        assert len({frozenset(name.split(", ")) for name in names}) == n_clusters
        assert not any(name.endswith(")") for name in names)


@pytest.mark.slow
def test_few_of_a_sparse_tables_defining_features_are_chance():
    table = make_binary(
        1000,
        n_features=500,
        n_clusters=4,
        density=0.02,
        defining_share=0.1,
        contrast=10,
        random_state=0,
    )
    model = HBBMM(4, random_state=0).fit(table.X)
    planted = [np.bincount(table.labels[model.labels_ == k]).argmax() for k in range(4)]
    listed = model.defining_features().to_frame().query("direction == 'higher'")
    pairs = zip(listed["cluster"], listed["feature"], strict=True)
    is_right = [table.is_defining[planted[cluster], int(name[1:])] for cluster, name in pairs]
    assert np.mean(is_right) >= 0.9
    assert sum(is_right) > 0.8 * table.is_defining.sum()


def test_one_cluster_has_no_defining_features():
    model = HBBMM(1).fit(X)
    assert len(model.defining_features()) == 0
    assert model.cluster_names_.tolist() == ["cluster 0"]


@pytest.mark.parametrize("criterion", ["icl", "bic", "hqc", "aic", "heldout"])
def test_selection_finds_the_planted_number(criterion):
    frame = pd.DataFrame(X).add_prefix("item ")
    estimator = HBBMM(random_state=0)
    found = select_n_clusters(estimator, frame, np.array([6, 2, 3, 2]), criterion=criterion)
    assert (found.n_clusters, found.criterion, found.model.n_clusters) == (3, criterion, 3)
    assert found.table["n_clusters"].tolist() == [2, 3, 6]
    assert found.table[criterion].argmin() == 1
    assert found.table["bic"][1] == pytest.approx(
        found.model.information_criterion(frame, criterion="bic")
    )
    assert f"n_clusters=3 has the lowest {criterion}" in str(found)
    assert not hasattr(estimator, "labels_")


def test_icl_takes_the_first_candidate_on_the_plateau():
    # The difference to the last candidate has a standard error of 2 * sqrt(100) = 20.
    rows = [np.zeros(100), np.zeros(100), np.tile([1.0, -1.0], 50)]
    assert _first_as_good(np.array([41, 39, 0]), rows, np.ones(100)) == 1
    assert _first_as_good(np.array([90, 41, 0]), rows, np.ones(100)) == 2


@pytest.mark.slow
def test_icl_finds_about_nine_clusters_in_cnae9(data_dir):
    table = pd.read_csv(data_dir / "cnae9" / "data.csv").drop(columns="label")
    found = select_n_clusters(HBBMM(random_state=0), table, [9, 10, 12, 15])
    assert found.n_clusters == found.model.n_clusters <= 10
    assert found.criterion == "icl"
    assert "standard errors" in str(found)


def test_selection_takes_weights_and_warns_once():
    weights = np.arange(len(X)) % 3
    weighted = select_n_clusters(HBBMM(random_state=0), X, [2, 3], sample_weight=weights)
    with pytest.warns(DataConversionWarning) as caught:
        repeated = select_n_clusters(HBBMM(random_state=0), 2 * X.repeat(weights, axis=0), [2, 3])
    assert len(caught) == 1
    pd.testing.assert_frame_equal(weighted.table.to_frame(), repeated.table.to_frame())


@pytest.mark.parametrize(
    ("estimator", "candidates", "criterion", "message"),
    [
        (HBBMM(), [], "icl", "empty"),
        (HBBMM(), 5, "icl", "must list"),
        (HBBMM(), [0, 1], "icl", "at least 1"),
        (HBBMM(), range(1, 10**9), "icl", "241 is more than the 240"),
        (HBBMM(), [2], "elbow", "criterion must be"),
        (SphericalKMeans(2), [2], "icl", "must be an HBBMM"),
    ],
)
def test_selection_refuses(estimator, candidates, criterion, message):
    with pytest.raises(ValueError, match=message):
        select_n_clusters(estimator, X, candidates, criterion=criterion)
