import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest

from dlda_jax import TextClusterer, load, save

KNOWN = dict.fromkeys("abcd", 15)


@pytest.fixture(scope="module")
def marked(corpus):
    """The corpus, in which 12 texts of its first subject also say "voucher"."""
    rows = np.flatnonzero(corpus[1] == "a")[:12]
    return [f"{text} voucher" if row in rows else text for row, text in enumerate(corpus[0])], rows


@pytest.fixture
def model(marked):
    return TextClusterer(4, random_state=0).fit(marked[0])


def test_corrected_texts_stay_and_texts_like_them_follow(model, marked, assert_consistent):
    (texts, rows), before = marked, model.labels_
    assert model.correct(texts, dict.fromkeys(rows[:6], 1)) is model
    moved = np.flatnonzero(model.labels_ != before)
    assert moved[:6].tolist() == rows[:6].tolist()
    assert set(model.labels_[moved]) == {1}
    assert np.isin(rows[6:], moved).sum() >= 4 > 2 >= np.isin(moved, rows, invert=True).sum()
    assert model.predict(["aw1 aw2 voucher", "aw1 aw2 aw3"]).tolist() == [1, 0]
    assert model.confidence_[rows[:6]].tolist() == [1] * 6
    assert model.cluster_sizes_.tolist() == [45 - len(moved), 35 + len(moved), 25, 15]
    assert model.changes_.table["row"].tolist() == moved.tolist()
    assert model.changes_.table["is_corrected"].tolist() == np.isin(moved, rows[:6]).tolist()
    assert model.changes_.notes == (f"{len(moved) - 6} other texts moved with them.",)
    assert_consistent(model, texts)


def test_a_new_name_opens_a_cluster(model, marked, assert_consistent):
    texts, rows = marked
    model.correct(texts, dict.fromkeys(rows[:6], "Vouchers"))
    assert (model.cluster_names_[4], model.cluster_ids_[4]) == ("Vouchers", 4)
    assert set(model.labels_[rows]) == {4}
    assert np.count_nonzero(model.labels_ == 4) <= len(rows) + 3
    assert_consistent(model, texts)


@pytest.mark.parametrize("kind", [{}, {"method": "direct"}], ids=["default", "direct"])
def test_a_correction_that_agrees_with_the_model_moves_nothing(kind, fitted, corpus):
    model = fitted(**kind).split(corpus[0], 0)
    before = model.labels_
    model.correct(corpus[0], {0: before[0]})
    assert np.count_nonzero(model.labels_ != before) <= 2
    assert model.labels_[0] == before[0]


def test_a_text_without_a_known_word_can_be_corrected(model, marked):
    texts = [*marked[0], "qwerty"]
    model.correct(texts, {120: 2})
    assert model.predict(["  QWERTY "]).tolist() == [2]
    assert not model.assess(["qwerty"]).is_outlier[0]


@pytest.mark.parametrize(
    ("corrections", "message"),
    [
        ({0: "billing"}, "nearly 'Billing'"),
        ({0: "Biling"}, "nearly 'Billing'"),
        ({0: "Billnig"}, "nearly 'Billing'"),
        ({0: "Refunds", 1: "Refund"}, "nearly 'Refunds'"),
        ({0: "2"}, "number as a number"),
        ({0: 9}, "no cluster 9"),
        ({0: " "}, "not blank"),
        ({122: 0}, "no row 122"),
        ({-1: 0}, "no row -1"),
        ({121: 0}, "without a text"),
        ({0: 1, 120: 2}, "the same text"),
        ({}, "not empty"),
    ],
)
def test_a_correction_that_fails_changes_nothing(corrections, message, fitted, corpus):
    model = fitted().rename({0: "Billing"})
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.correct([*corpus[0], corpus[0][0], ""], corrections)
    assert pickle.dumps(model) == before


def test_names_that_differ_on_purpose_are_not_taken_for_slips(fitted, corpus):
    model = fitted().rename({0: "Plan A", 1: "Error 404", 2: "Lights on"})
    model.correct(corpus[0], {0: "Plan B", 1: "Error 403", 2: "Lights off"})
    assert model.n_clusters_ == 7


def test_rows_are_the_labels_of_a_pandas_index(fitted, corpus):
    texts = pd.Series(corpus[0], index=np.arange(120)[::-1])
    model = fitted().correct(texts, pd.Series({119: "First"}))
    assert model.assess(texts).to_frame()["name"][119] == model.cluster_names_[model.labels_[0]]
    assert model.cluster_names_[model.labels_[0]] == "First"


def test_an_update_takes_its_labels_as_corrections(fitted, make_texts):
    texts, model = make_texts(KNOWN, seed=1)[0], fitted()
    model.partial_fit(texts, ["Urgent", 3.0, *[None] * 57, np.nan])
    assert model.cluster_names_[model.labels_[0]] == "Urgent"
    assert model.labels_[1] == 3
    assert model.cluster_sizes_.sum() == 180
    with pytest.raises(ValueError, match="for each of 60"):
        model.partial_fit(texts, [0])
    with pytest.raises(ValueError, match="none before the first fit"):
        TextClusterer(2).partial_fit(texts, [0] * 60)


def test_enough_corrections_make_confidence_a_probability(fitted, corpus, make_texts):
    """A third of the user's labels contradict the words, so no text can be more than 2/3 sure."""
    model, rng = fitted(), np.random.default_rng(0)
    texts = make_texts(dict.fromkeys("abcd", 60), seed=1)[0]
    labels = model.predict(texts)
    noisy = np.where(rng.random(240) < 1 / 3, (labels + rng.integers(1, 4, 240)) % 4, labels)
    assert not fitted().correct(texts, dict(enumerate(noisy[:20]))).is_calibrated_
    assert not fitted().correct(texts, dict(enumerate((labels + 1) % 4))).is_calibrated_
    assert model.predict_proba(corpus[0]).max(axis=1).mean() > 0.85
    assert model.correct(texts, dict(enumerate(noisy))).is_calibrated_
    assert 0.45 < model.predict_proba(corpus[0]).max(axis=1).mean() < 0.75


def test_a_compact_file_holds_no_text(corpus, make_texts, tmp_path):
    texts = [
        f"{text} secret{row}" for row, text in enumerate(corpus[0] + make_texts({"a": 300})[0])
    ]
    vectors = np.eye(4)[["abcd".index(text[0]) for text in texts]]
    model = TextClusterer(4, min_texts=2, random_state=0).fit(texts, embeddings=vectors)
    model.correct(texts, {0: "Odd"}, embeddings=vectors)
    for compact in (False, True):
        save(model, tmp_path / "model.npz", compact=compact)
        with zipfile.ZipFile(tmp_path / "model.npz") as archive:
            assert (b"secret" in archive.read("header.npy")) != compact
    found = load(tmp_path / "model.npz").predict(texts, embeddings=vectors)
    np.testing.assert_array_equal(found, model.labels_)
