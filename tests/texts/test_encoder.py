import copy
import os
import sys
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from dlda_jax import TextClusterer, load, save, write_report
from dlda_jax._cli import main
from dlda_jax._clusterer.vectors import encoder as encoders

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
RNG = np.random.default_rng(0)
LABELS = np.repeat([0, 1, 2], [50, 40, 30])
# Subjects 1 and 2 use the same words, and only their last character tells them apart.
TEXTS = [
    " ".join(f"s{min(label, 1)}w{word}" for word in RNG.integers(20, size=5)) + ".!?"[label]
    for label in LABELS
]


def by_ending(texts):
    return np.array([[text.endswith(mark) for mark in ".!?"] for text in texts], float)


@pytest.fixture(scope="module")
def model():
    return TextClusterer(3, encoder=by_ending, random_state=0).fit(TEXTS)


@pytest.fixture
def library(monkeypatch):
    """Stands in for sentence-transformers, with an empty cache. It lists what it fetched."""
    fetched = []

    def load_model(name, local_files_only):
        if local_files_only or name == "absent":
            raise OSError("no connection")
        fetched.append(name)
        return SimpleNamespace(
            encode=lambda texts: by_ending(texts)[:, :: -1 if name == "other" else 1]
        )

    fake = SimpleNamespace(SentenceTransformer=load_model)
    monkeypatch.setitem(sys.modules, "sentence_transformers", fake)
    encoders._load.cache_clear()
    yield fetched
    encoders._load.cache_clear()


def test_an_encoder_tells_apart_what_the_words_cannot(model):
    np.testing.assert_array_equal(model.labels_, LABELS)
    assert len(set(model.cluster_names_)) == 3
    alone = TextClusterer(3, random_state=0).fit(TEXTS)
    assert adjusted_rand_score(LABELS, alone.labels_) < 0.8


def test_ready_vectors_give_the_same_model(model):
    column = pd.Series(list(by_ending(TEXTS)))
    ready = TextClusterer(3, random_state=0).fit(TEXTS, embeddings=column)
    np.testing.assert_array_equal(ready.embedding_, model.embedding_)
    assert ready.predict(["s1w1?"], embeddings=[[0, 0, 1]]) == [2]
    with pytest.raises(ValueError, match="pass embeddings="):
        ready.predict(["s1w1?"])


def test_a_text_without_a_known_word_gets_a_cluster_but_a_blank_one_does_not(model):
    with pytest.warns(UserWarning, match="1 of 3 texts"):
        assert model.predict(["zebra!", "zebra?", " "]).tolist() == [1, 2, -1]


def test_a_vector_ignores_its_batch(model):
    np.testing.assert_array_equal(model.transform(TEXTS[7::-1]), model.embedding_[7::-1])


@pytest.mark.slow
def test_auto_counts_the_encoders_subjects_too():
    assert TextClusterer(encoder=by_ending, random_state=0).fit(TEXTS).n_clusters_ == 3


def test_a_function_is_asked_for_again_after_loading(model, tmp_path):
    save(model, tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    with pytest.raises(ValueError, match="set_params"):
        loaded.predict(TEXTS)
    np.testing.assert_array_equal(loaded.set_params(encoder=by_ending).predict(TEXTS), LABELS)


def test_a_loaded_model_fetches_nothing_until_its_encoder_is_named(library, tmp_path):
    save(TextClusterer(3, encoder="tiny", random_state=0).fit(TEXTS), tmp_path / "model.npz")
    encoders._load.cache_clear()
    loaded = load(tmp_path / "model.npz")
    with pytest.raises(ValueError, match="fetches nothing by itself"):
        loaded.predict(TEXTS)
    assert library == ["tiny"]
    np.testing.assert_array_equal(loaded.set_params(encoder="tiny").predict(TEXTS), LABELS)


def test_another_encoder_of_the_same_width_is_refused(model, library):
    renamed = copy.deepcopy(model).set_params(encoder="tiny")
    np.testing.assert_array_equal(renamed.predict(TEXTS), LABELS)
    with pytest.raises(ValueError, match="'other' gives other vectors"):
        renamed.set_params(encoder="other").predict(TEXTS)


def test_a_failed_download_and_a_missing_extra_are_named(library, monkeypatch):
    with pytest.raises(ValueError, match=r"Cannot load the encoder 'absent'.*no connection"):
        TextClusterer(3, encoder="absent").fit(TEXTS)
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(ValueError, match='"encoder" extra'):
        TextClusterer(3, encoder="tiny").fit(TEXTS)


@pytest.mark.parametrize(
    ("options", "embeddings", "message"),
    [
        ({}, np.ones((119, 3)), r"shape \(120, dimensions\), not \(119, 3\)"),
        ({}, np.ones(120), "one row for each text"),
        ({}, np.ones((120, 0)), "one row for each text"),
        ({}, [["a"]] * 120, "table of numbers"),
        ({}, np.where(np.arange(120)[:, None] == 5, np.nan, 1), "NaN or infinity in row 5"),
        ({}, np.zeros((120, 3)), "all zeros"),
        ({"encoder": lambda texts: [[1.0]]}, None, "The encoder's result must have one row"),
        ({"encoder": np.ones((120, 3))}, None, "ready vectors as embeddings="),
        ({"encoder": by_ending, "method": "direct"}, None, "takes no encoder"),
    ],
)
def test_bad_vectors_name_their_fault(options, embeddings, message):
    with pytest.raises(ValueError, match=message):
        TextClusterer(3, **options).fit(TEXTS, embeddings=embeddings)


def test_new_vectors_must_be_as_wide_as_the_fits(model):
    with pytest.raises(ValueError, match=r"\(1, 3\), not \(1, 4\)"):
        model.predict(["s0w1."], embeddings=np.ones((1, 4)))


@pytest.mark.slow
def test_a_real_encoder_places_texts_that_share_no_word(tmp_path, capsys):
    if not find_spec("sentence_transformers"):
        (pytest.fail if os.environ.get("DLDA_NO_SKIPS") else pytest.skip)("no encoder extra")
    food = ["pizza", "lasagna", "ravioli", "risotto", "spaghetti", "gnocchi"]
    sport = ["football", "tennis", "hockey", "rugby", "baseball", "basketball"]
    (tmp_path / "texts.txt").write_text("\n".join(food + sport))
    flags = ["-k", "2", "--encoder", MINILM, "--out", str(tmp_path / "out")]
    assert main(["cluster", str(tmp_path / "texts.txt"), *flags]) == 0, capsys.readouterr().err

    model = load(tmp_path / "out" / "model.npz")
    assert adjusted_rand_score([0] * 6 + [1] * 6, model.labels_) == 1
    new = ["a plate of macaroni", "the volleyball match"]
    assert model.predict(new).tolist() == model.labels_[[0, -1]].tolist()
    write_report(model, tmp_path / "new.html", new, predict=True)
    with pytest.raises(ValueError, match="Cannot load the encoder"):
        TextClusterer(2, encoder=tmp_path / "no" / "folder").fit(food)
