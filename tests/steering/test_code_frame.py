import pickle

import numpy as np
import pandas as pd
import pytest

from dlda_jax import TextClusterer


@pytest.fixture(scope="module")
def nested():
    """Six subjects in three pairs, each of which shares some words."""
    rng = np.random.default_rng(0)
    labels = np.arange(120) % 6
    own = [[f"s{label}w{at}" for at in rng.integers(6, size=4)] for label in labels]
    shared = [f"t{label // 2}w{rng.integers(3)}" for label in labels]
    return [" ".join([*words, word]) for words, word in zip(own, shared, strict=True)], labels


@pytest.mark.parametrize("n_themes", [3, "auto"])
def test_themes_gather_clusters_that_belong_together(n_themes, nested, make_texts):
    texts, labels = nested
    model = TextClusterer(6, n_themes=n_themes, random_state=0).fit(texts)
    themes = model.themes_[model.labels_]
    assert len({*zip(themes, labels // 2, strict=True)}) == len(model.theme_names_) == 3
    assert model.theme_names_[themes[0]].startswith("t0w")
    assert model.assess(texts).to_frame()["theme"].tolist() == model.theme_names_[themes].tolist()

    model.split(texts, 0)
    assert model.themes_[6] == model.themes_[0]
    model.partial_fit(make_texts({"x": 30})[0])
    assert model.themes_[7] == 3
    assert model.theme_names_[3].startswith("xw")
    model.merge(texts, [0, 7])
    assert len(model.theme_names_) == 3
    assert model.summary().table["theme"].tolist() == model.theme_names_[model.themes_].tolist()


def test_a_split_can_choose_its_parts(nested):
    texts, labels = nested
    model = TextClusterer(6, random_state=0).fit(texts)
    model.merge(texts, model.labels_[[0, 2, 4]].tolist())
    model.split(texts, int(model.labels_[0]), "auto")
    assert len({*zip(model.labels_, labels, strict=True)}) == model.n_clusters_ == 6


def test_ids_outlast_numbers_and_are_never_used_again(fitted, corpus, make_texts):
    model = fitted().merge(corpus[0], [1, 2])
    assert model.cluster_ids_.tolist() == [0, 1, 3]
    model.split(corpus[0], 0).merge(corpus[0], [2, 3])
    model.partial_fit(make_texts({"b": 10, "x": 30}, seed=1)[0])
    assert model.cluster_ids_.tolist() == [0, 1, 3, 5]
    assert model.cluster_sizes_[[1, 3]].tolist() == [70, 30]
    assert model.summary().table["total"].sum() == 160


def test_a_fresh_fit_takes_over_the_ids_and_names_that_match(fitted, corpus, make_texts):
    older = fitted().rename({0: "Billing", 3: "Delivery"})
    texts = make_texts({"d": 50, "x": 40, "a": 30}, seed=1)[0]
    model = TextClusterer(3, random_state=0).fit(texts).inherit(older, texts)
    assert model.cluster_ids_.tolist() == [3, 4, 0]
    assert model.cluster_names_[[0, 2]].tolist() == ["Delivery", "Billing"]
    assert model.cluster_names_[1].startswith("xw")
    assert model.split(texts, 0).cluster_ids_[3] == 5


def test_each_subject_of_a_text_is_shown_by_its_clause(fitted):
    texts = ["aw1 aw2 aw3 aw4, but bw1 bw2 bw3", "aw1 aw2. Aw3 aw4!", "aw1 aw2, qwerty", ""]
    found = fitted().assess(texts)
    assert found.subjects.astype(int).tolist() == [[1, 1, 0, 0], *[[1, 0, 0, 0]] * 2, [0] * 4]
    shown = {row["cluster"]: row["passage"] for row in found.passages}
    assert shown == {0: "aw1 aw2 aw3 aw4,", 1: "but bw1 bw2 bw3"}
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(found)).subjects, found.subjects)


def test_the_frame_keeps_the_users_index(fitted):
    texts = pd.Series(["bw1 bw2 bw3", "qwerty", "aw1 aw2 aw3. cw1 cw2"], index=["t7", "t3", "t5"])
    model = fitted().rename({0: "A", 1: "B", 2: "C"})
    frame = model.assess(texts).to_frame()
    assert frame.index.tolist() == ["t7", "t3", "t5"]
    assert frame["name"].tolist() == ["B", "(no cluster)", "A"]
    assert frame["cluster_id"].tolist() == [1, -1, 0]
    assert frame["is_outlier"].tolist()[:2] == [False, True]
    assert frame["also"].tolist() == [(), (), ("C",)]


def test_a_function_names_clusters_from_their_words_and_texts(fitted, corpus):
    def name(words, texts):
        assert set(texts) <= set(corpus[0])
        return {"a": " First\nletter ", "b": "Later", "c": "Later"}.get(words[0][0])

    model = fitted()
    last = model.cluster_names_[3]
    assert model.rename(name).cluster_names_.tolist() == [
        "First letter",
        "Later",
        "Later (2)",
        last,
    ]
    with pytest.raises(ValueError, match="must be a string"):
        model.rename(lambda words, texts: 7)


def test_trends_and_outcomes_are_of_the_latest_texts(fitted, corpus):
    model, truth = fitted(), corpus[1]
    dates = np.where(truth == "b", "2025-06-20", np.resize(["2025-01-05", "2025-03-05"], 120))
    assert model.trends(dates)["verdict"][1] == "rising"
    means = model.outcomes([" abcd".index(label) for label in truth])
    assert means["mean"].tolist() == [1, 2, 3, 4]
