from pathlib import Path

import numpy as np
import pytest
from scipy.cluster.hierarchy import is_valid_linkage
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score

from dlda_jax import TextClusterer, load, save

RELEASED = Path(__file__).parents[1] / "project" / "saved" / "v1"
RELEASED_TEXTS = [
    *("kiwi plums fig", "plum fig pear", "bus tram ferry", "tram ferry taxi", "pear kiwi fig")
]
KINDS = [
    {},
    {"method": "direct"},
    pytest.param({"method": "hbbmm"}, marks=pytest.mark.slow),
    pytest.param({"method": "self-taught"}, marks=pytest.mark.slow),
    pytest.param({"features": "paper"}, marks=pytest.mark.slow),
]


def test_a_name_shows_everywhere_and_may_be_swapped(fitted, corpus):
    model = fitted()
    before = model.cluster_names_.tolist()
    assert model.rename({0: " Billing ", before[2]: "Login"}) is model
    model.rename({"Billing": "Login", "Login": "Billing"})
    expected = ["Login", before[1], "Billing", before[3]]
    assert model.cluster_names_.tolist() == model.summary().table["name"].tolist() == expected
    assert model.breakdown(["x"] * len(corpus[0]))["name"].tolist() == expected


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_a_merge_keeps_the_lowest_number_and_a_split_undoes_it(
    kind, fitted, corpus, assert_consistent
):
    model, texts = fitted(**kind).rename({2: "Login"}), corpus[0]
    labels, names = model.labels_, model.cluster_names_
    assert model.merge(texts, [2, 1]) is model
    np.testing.assert_array_equal(model.labels_, np.array([0, 1, 1, 2])[labels])
    assert model.cluster_names_.tolist() == [names[0], "Login", names[3]]
    assert_consistent(model, texts)

    merged = model.labels_
    assert model.split(texts, "Login") is model
    np.testing.assert_array_equal(model.labels_[merged != 1], merged[merged != 1])
    assert set(model.labels_[merged == 1]) == {1, 3}
    assert adjusted_rand_score(labels, model.labels_) > 0.85
    assert model.cluster_names_[:3].tolist() == [names[0], "Login", names[3]]
    assert_consistent(model, texts)


def test_a_split_finds_the_subjects_in_a_mixed_cluster(fitted, corpus, make_texts):
    model, (texts, truth) = fitted(n_clusters=1), corpus
    model.split(texts, 0, n_parts=4)
    assert adjusted_rand_score(truth, model.labels_) == 1
    assert model.summary().table["size"].tolist() == [45, 35, 25, 15]
    assert [name[0] for name in model.cluster_names_] == list("abcd")
    assert model.predict(make_texts({"c": 5}, seed=9)[0]).tolist() == [2] * 5


def test_a_merge_adds_up_probabilities_and_is_described_by_both_parts(fitted, corpus):
    model, texts = fitted(), corpus[0]
    shares = model.predict_proba(texts)
    model.merge(texts, [0, 1])
    np.testing.assert_allclose(model.predict_proba(texts)[:, 0], shares[:, :2].sum(1), atol=1e-5)
    members = model.embedding_[model.labels_ == 0].sum(axis=0)
    assert model.cluster_centers_[0] @ members / np.linalg.norm(members) > 0.999
    assert {word[0] for word in model.summary().table["words"][0]} == {"a", "b"}


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda m, t: m.rename({0: "A", 4: "B"}), "no cluster 4; .* from 0 to 3"),
        (lambda m, t: m.rename({-1: "A"}), "no cluster -1"),
        (lambda m, t: m.rename({0: "A", 1: "A"}), "Two clusters would be named 'A'"),
        (lambda m, t: m.rename({0: m.cluster_names_[1]}), "Two clusters"),
        (lambda m, t: m.rename({0: " "}), "not blank"),
        (lambda m, t: m.rename(["A"]), "names must be like"),
        (lambda m, t: m.merge(t, [1]), "at least two"),
        (lambda m, t: m.merge(t, 1), "at least two"),
        (lambda m, t: m.merge(t, [1, 1]), "given twice"),
        (lambda m, t: m.merge(t, [1, "Billing"]), "No cluster is named 'Billing'"),
        (lambda m, t: m.merge(["aw1 aw2"], [1, 2]), "None of the texts"),
        (lambda m, t: m.merge([], [1, 2]), "None of the texts"),
        (lambda m, t: m.split(t, 1.5), "no cluster 1.5"),
        (lambda m, t: m.split(t, 0, n_parts=1), "at least 2"),
        (lambda m, t: m.split(t, 3, n_parts=16), "it has 15 texts"),
        (lambda m, t: m.split(["aw1 aw2"] * 9, 0), "too few of them differ"),
        (lambda m, t: m.split(t, 0, embeddings=np.ones((120, 2))), "takes none"),
    ],
)
def test_an_edit_that_fails_changes_nothing(edit, message, fitted, corpus, tmp_path):
    model = fitted()
    save(model, tmp_path / "before.npz")
    with pytest.raises(ValueError, match=message):
        edit(model, corpus[0])
    save(model, tmp_path / "after.npz")
    with np.load(tmp_path / "before.npz") as before, np.load(tmp_path / "after.npz") as after:
        # The header has a checksum of every array.
        assert before["header"].tobytes() == after["header"].tobytes()


def test_steering_needs_a_fit():
    model = TextClusterer()
    for call in (model.hierarchy, lambda: model.rename({}), lambda: model.merge(["a"], [0, 1])):
        with pytest.raises(NotFittedError):
            call()


def test_the_hierarchy_joins_the_parts_of_one_subject_first(fitted, corpus):
    tree = fitted().split(corpus[0], 1).hierarchy()
    assert is_valid_linkage(tree)
    assert tree[0, :2].tolist() == [1, 4]
    assert fitted(n_clusters=1).hierarchy().shape == (0, 4)


def test_a_compact_model_can_be_edited(fitted, corpus, tmp_path, assert_consistent):
    whole, texts = fitted(), corpus[0]
    save(whole, tmp_path / "model.npz", compact=True)
    compact = load(tmp_path / "model.npz")
    assert compact.summary().table["typical"].tolist() == [()] * 4
    with pytest.raises(ValueError, match="compact"):
        compact.breakdown(texts)
    for model in (whole, compact):
        model.split(texts, 0).merge(texts, [1, 2])
    assert compact.summary().to_dict() == whole.summary().to_dict()
    assert_consistent(compact, texts)


@pytest.mark.parametrize("name", ["gamma-dlda", "direct", "paper"])
def test_a_model_of_the_first_release_can_be_steered(name, assert_consistent):
    model, texts = load(RELEASED / f"model-texts-{name}.npz"), RELEASED_TEXTS
    assert model.scores_ is model.outlier_threshold_ is None
    usual, odd = model.score_samples(["kiwi fig pear", "kiwi cancer cell biology"])
    assert usual > odd
    model.merge(texts, [0, 1]).split(texts, 0)
    assert model.outlier_threshold_ > 0
    assert_consistent(model, texts)


def test_a_split_on_some_of_the_texts_keeps_the_clusters_history(corpus, fitted):
    whole, split = fitted()._records, fitted().split(corpus[0][:40], 0)._records
    assert split.sizes[[0, 4]].sum() == whole.sizes[0] == 45
    np.testing.assert_array_equal(
        split.word_texts[[0, 4]].sum(axis=0), whole.word_texts[[0]].sum(axis=0)
    )


def test_a_split_of_many_centres_takes_no_more_from_the_other_clusters(corpus, fitted):
    texts, truth = corpus
    before = fitted().confidence_[truth == "d"]
    model = fitted().merge(texts, [0, 1, 2]).split(texts, 0, 3)
    np.testing.assert_allclose(1 - model.confidence_[truth == "d"], 1 - before, rtol=0.1)


def test_one_cluster_has_few_outliers_and_its_parts_a_graded_confidence(corpus, fitted):
    model = fitted(n_clusters=1)
    assert np.mean(model.scores_ < model.outlier_threshold_) <= 0.06
    assert 0.4 < model.split(corpus[0], 0, 4).predict_proba(["aw1 bw1"]).max() < 0.99
