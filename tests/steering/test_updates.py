import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from dlda_jax import TextClusterer, load, save

KNOWN = dict.fromkeys("abcd", 15)


def encoder(texts):
    """Counts of first letters, with some noise that depends on the text alone."""
    letters = [[sum(word[0] == c for word in text.split()) for c in "abcdxyz"] for text in texts]
    return np.column_stack([np.reshape(letters, (-1, 7)), [len(text) % 3 for text in texts]])


KINDS = [
    {},
    {"encoder": encoder},
    {"method": "direct"},
    pytest.param({"method": "hbbmm"}, marks=pytest.mark.slow),
    pytest.param({"method": "self-taught"}, marks=pytest.mark.slow),
    pytest.param({"features": "paper"}, marks=pytest.mark.slow),
]


def kind_name(kind):
    return "-".join(getattr(value, "__name__", value) for value in kind.values()) or "default"


@pytest.mark.parametrize("kind", KINDS, ids=kind_name)
def test_new_subjects_open_clusters_and_the_rest_stays(
    kind, fitted, corpus, make_texts, assert_consistent
):
    model = fitted(**kind).rename({0: "Billing"}).merge(corpus[0], [2, 3])
    labels, names, words = model.labels_, model.cluster_names_, model.vocabulary_
    texts, truth = make_texts(KNOWN | {"x": 20, "y": 30}, seed=1)
    assert model.partial_fit(texts) is model
    assert model.n_clusters_ == 5
    assert set(model.labels_[truth == "y"]) == {3}
    assert set(model.labels_[truth == "x"]) == {4}
    assert model.labels_[truth < "x"].max() == 2
    assert model.cluster_names_[:3].tolist() == names.tolist()
    assert [name[0] for name in model.cluster_names_[3:]] == ["y", "x"]
    assert model.vocabulary_[: len(words)].tolist() == words.tolist()
    np.testing.assert_array_equal(model.predict(corpus[0]), labels)
    assert model.predict(["xw1 xw2", "yw3"]).tolist() == [4, 3]
    assert model.score_samples(["xw1 xw2 xw3"])[0] > model.outlier_threshold_
    assert_consistent(model, texts)


@pytest.mark.parametrize("subjects", [KNOWN, {"d": 100}, {"a": 1}, KNOWN | {"x": 3}], ids=str)
def test_known_subjects_and_a_few_strays_open_no_cluster(subjects, fitted, corpus, make_texts):
    model = fitted()
    labels = model.labels_
    model.partial_fit(make_texts(subjects, seed=2)[0])
    assert model.n_clusters_ == 4
    assert "no cluster was opened" in model.changes_.notes[0]
    np.testing.assert_array_equal(model.predict(corpus[0]), labels)


def test_a_subject_opens_one_cluster_once(fitted, make_texts):
    model = fitted()
    for seed, subject, cluster in ((1, "x", 4), (2, "x", 4), (3, "y", 5), (4, "x", 4)):
        model.partial_fit(make_texts({subject: 40}, seed)[0])
        assert set(model.labels_) == {cluster}
    assert model.n_clusters_ == 6


def test_a_new_word_joins_the_cluster_of_its_texts(fitted, make_texts):
    model = fitted()
    texts = make_texts(KNOWN, seed=3)[0] + [f"bw{at} bw7 voucher" for at in range(4)]
    model.partial_fit(texts)
    assert model.n_clusters_ == 4
    assert model.predict(["voucher"]).tolist() == [1]


def test_changes_say_what_was_new(fitted, corpus, make_texts):
    model = fitted()
    assert model.changes_ is None
    with pytest.warns(UserWarning, match="1 of 81 texts had no known word"):
        model.partial_fit([*make_texts(KNOWN | {"x": 20}, seed=1)[0], "?"])
    changes = model.rename({4: "Vouchers"}).changes_
    assert changes.notes == (
        "1 new cluster: 'Vouchers'.",
        "Learned 12 new words.",
        "1 of 81 texts fit no cluster.",
    )
    assert changes.table["is_new"].tolist() == [False] * 4 + [True]
    np.testing.assert_allclose(changes.table["share"] * 80, [15, 15, 15, 15, 20])
    np.testing.assert_allclose(changes.table["share_before"] * 120, [45, 35, 25, 15, 0])
    assert model.merge(corpus[0], [0, 1]).changes_ is None


def test_the_first_partial_fit_is_a_fit(fitted, corpus):
    model = TextClusterer(4, random_state=0).partial_fit(corpus[0])
    np.testing.assert_array_equal(model.labels_, fitted().labels_)
    with pytest.raises(ValueError, match="no texts"):
        model.partial_fit([])
    with pytest.warns(UserWarning, match="no known word"):
        assert model.partial_fit(["", "?"]).labels_.tolist() == [-1, -1]


def test_ready_vectors_go_through_edits_and_updates(corpus, make_texts, assert_consistent):
    old, (new, truth) = corpus[0], make_texts(KNOWN | {"x": 20}, seed=1)
    model = TextClusterer(4, random_state=0).fit(old, embeddings=encoder(old))
    with pytest.raises(ValueError, match="pass embeddings="):
        model.partial_fit(new)
    model.partial_fit(new, embeddings=encoder(new))
    assert adjusted_rand_score(truth, model.labels_) == 1
    model.merge(new, [0, 4], embeddings=encoder(new)).split(new, 0, embeddings=encoder(new))
    assert adjusted_rand_score(truth, model.labels_) == 1
    assert_consistent(model, new, embeddings=encoder(new))


def test_a_model_of_the_first_release_can_be_updated(make_texts, assert_consistent):
    model = load(Path(__file__).parents[1] / "project/saved/v1/model-texts-gamma-dlda.npz")
    old = ["kiwi plums fig", "bus tram ferry"]
    labels, texts = model.predict(old), old * 5 + ["violin cello oboe", "cello harp violin"] * 20
    model.partial_fit(texts)
    assert model.predict([*old, "harp"]).tolist() == [*labels, 2]
    assert_consistent(model, texts)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", [KINDS[0], KINDS[2], KINDS[3]], ids=kind_name)
def test_any_sequence_of_changes_keeps_ids_and_survives_saving(
    kind, seed, fitted, corpus, make_texts, assert_consistent, tmp_path
):
    """One model is never saved. Its twin goes through a file or a pickle after every step."""
    rng, path = np.random.default_rng(seed), tmp_path / "model.npz"
    model, twin = fitted(n_themes=2, **kind), fitted(n_themes=2, **kind)
    seen, last, pinned, retired = corpus[0], corpus[0], {}, set()
    for step in range(8):
        before, n_clusters, ids = model.predict(seen), model.n_clusters_, model.cluster_ids_
        first, second = rng.choice(n_clusters, 2, replace=False).tolist()
        action = rng.choice(
            ["rename", "split", "partial_fit", "correct", "merge"][: 4 + (n_clusters > 2)]
        )
        if action == "split":
            first = int(np.bincount(before).argmax())
        batch = make_texts({"a": 10, "c": 10, rng.choice(list("bxyz")): 25}, step)[0]
        arguments = {
            "rename": ({first: f"Name {step}"},),
            "merge": (seen, [first, second]),
            "split": (seen, first, int(rng.integers(2, 4))),
            "partial_fit": (batch,),
            "correct": (seen, {step: first, 20 + step: f"Opened {step}"}),
        }[action]
        for one in (model, twin):
            getattr(one, action)(*arguments)
        if step % 3 == 2:
            twin = pickle.loads(pickle.dumps(twin))
        else:
            save(twin, path, compact=step % 3 == 1)
            twin = load(path)

        after = model.predict(seen)
        touched = {"merge": [first, second], "split": [first], "correct": before}.get(action, [])
        is_untouched, now = ~np.isin(before, touched), model.cluster_ids_
        np.testing.assert_array_equal(now[after][is_untouched], ids[before][is_untouched])
        kept = np.delete(ids, max(first, second)) if action == "merge" else ids
        assert now[: len(kept)].tolist() == kept.tolist()
        assert retired.isdisjoint(now)
        assert len(set(now)) == len(now) == len(model.themes_)
        retired |= set(ids) - set(now)
        pinned = {row: at for row, at in pinned.items() if action == "correct" or is_untouched[row]}
        if action == "correct":
            pinned |= {step: now[first], 20 + step: now[-1]}
        assert {row: now[after[row]] for row in pinned} == pinned
        last = last if action == "rename" else arguments[0]
        seen = seen + batch if action == "partial_fit" else seen
        assert_consistent(model, last)
        for ours, theirs in zip(model.assess(seen), twin.assess(seen), strict=True):
            np.testing.assert_array_equal(ours, theirs)
        ours, theirs = (one.summary().table for one in (model, twin))
        for column in set(ours.columns) - {"typical"}:
            assert ours[column].tolist() == theirs[column].tolist()
        assert str(twin.changes_) == str(model.changes_)
        assert twin.outlier_threshold_ == model.outlier_threshold_
        np.testing.assert_array_equal(twin.hierarchy(), model.hierarchy())


def test_a_subject_that_trickles_in_stays_flagged_until_it_opens_a_cluster(fitted, make_texts):
    model, probes = fitted(), [f"{text} aw1" for text in make_texts({"x": 10}, seed=99)[0]]
    model.partial_fit(make_texts(dict.fromkeys("abcd", 400), seed=9)[0])
    for batch in range(8):
        texts, truth = make_texts(KNOWN | {"x": 4}, batch)
        model.partial_fit(
            [text + " aw1" * (label == "x") for text, label in zip(texts, truth, strict=True)]
        )
        if model.n_clusters_ == 5:
            break
        assert model.assess(probes).is_outlier.all()
    assert model.n_clusters_ == 5
    assert np.count_nonzero(model.predict(probes) == 4) >= 8


def test_stray_words_of_known_subjects_never_add_up_to_a_cluster(fitted, make_texts):
    model, rng = fitted(), np.random.default_rng(0)
    for batch in range(25):
        texts = make_texts(KNOWN, batch)[0]
        strays = [f"{text} rare{rng.integers(4000)}x" for text in texts]
        model.partial_fit(strays)
    assert model.n_clusters_ == 4


def test_an_updates_typical_texts_are_its_own(fitted, make_texts):
    texts = make_texts({"a": 10, "b": 10}, seed=5)[0]
    typical = fitted().partial_fit(texts).summary().table["typical"]
    assert [len(own) for own in typical] == [3, 3, 0, 0]
    assert {text for own in typical for text in own} <= set(texts)
