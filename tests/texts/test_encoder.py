import copy
import json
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
from dlda_jax._clusterer.vectors import pretrained
from dlda_jax._clusterer.vectors.encoder import check_vectors, encode, encode_for_fit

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
    """Stands in for sentence-transformers, with an empty cache. It lists what it was asked."""
    asked = SimpleNamespace(fetched=[], texts=[])

    class Model:
        default_prompt_name, max_seq_length = None, None

        def __init__(self, name, device, local_files_only, trust_remote_code):
            if local_files_only or name == "absent":
                raise OSError("no connection")
            self.name, self.prompts, self.device = name, {}, device
            self.tokenizer = SimpleNamespace(name_or_path=name)
            self.claim_memory("huge")
            asked.fetched.append(name)

        def claim_memory(self, size):
            if self.name == size and self.device != "cpu":
                raise RuntimeError("CUDA out of memory. Tried to allocate 20.00 MiB")

        def cpu(self):
            self.device = "cpu"

        def encode(self, texts, prompt, device):
            self.claim_memory("large")
            asked.texts += [(prompt or "") + text for text in texts]
            return by_ending(texts)[:, :: -1 if self.name == "other" else 1]

    fake = SimpleNamespace(SentenceTransformer=Model)
    monkeypatch.setitem(sys.modules, "sentence_transformers", fake)
    pretrained.load.cache_clear()
    yield asked
    pretrained.load.cache_clear()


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
    pretrained.load.cache_clear()
    loaded = load(tmp_path / "model.npz")
    with pytest.raises(ValueError, match="fetches nothing by itself"):
        loaded.predict(TEXTS)
    assert library.fetched == ["tiny"]
    np.testing.assert_array_equal(loaded.set_params(encoder="tiny").predict(TEXTS), LABELS)


def test_another_encoder_of_the_same_width_is_refused(model, library):
    renamed = copy.deepcopy(model).set_params(encoder="tiny")
    np.testing.assert_array_equal(renamed.predict(TEXTS), LABELS)
    with pytest.raises(ValueError, match="'other' gives other vectors"):
        renamed.set_params(encoder="other").predict(TEXTS)


def test_a_prompt_is_saved_and_the_probe_is_encoded_once(library, tmp_path):
    fitted = TextClusterer(3, encoder="intfloat/e5-small-v2", random_state=0).fit(TEXTS)
    assert all(text.startswith("query: ") for text in library.texts)
    save(fitted, tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz").set_params(encoder="a-copy")
    loaded.predict(TEXTS[:1])
    library.texts.clear()
    loaded.predict(TEXTS[:1])
    assert library.texts == ["query: " + TEXTS[0]]


@pytest.mark.parametrize(
    ("name", "start"),
    [("org/multilingual-e5-large-instruct", "Instruct"), ("e5_base", "query"), ("base5", "")],
)
def test_the_prompt_follows_the_family(library, name, start):
    prompt = encode_for_fit(TEXTS, name, None, verbose=False).probe["prompt"]
    assert prompt.partition(":")[0] == start


@pytest.mark.parametrize("name", ["huge", "large"])
def test_the_cpu_takes_over_from_a_full_gpu(library, name):
    with pytest.warns(UserWarning, match="the CPU runs it") as caught:
        vectors = encode_for_fit(TEXTS, name, None, verbose=False).vectors
    np.testing.assert_array_equal(vectors, by_ending(TEXTS))
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("custom.Module", {}),
        ("sentence_transformers.models.Dense", {"activation_function": "custom.Activation"}),
        ("sentence_transformers.models.Router", {"types": {"query": "custom.Module"}}),
    ],
)
def test_a_folder_with_code_of_its_own_is_refused(library, tmp_path, kind, settings):
    (tmp_path / "part").mkdir()
    (tmp_path / "modules.json").write_text(json.dumps([{"path": "part", "type": kind}]))
    (tmp_path / "part" / "config.json").write_text(json.dumps(settings))
    with pytest.raises(ValueError, match=r"code of its own \(custom"):
        TextClusterer(3, encoder=tmp_path).fit(TEXTS)
    assert not library.fetched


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


@pytest.fixture
def extra():
    if not find_spec("sentence_transformers"):
        (pytest.fail if os.environ.get("DLDA_NO_SKIPS") else pytest.skip)("no encoder extra")


@pytest.mark.slow
def test_tensors_of_any_kind_are_read(extra):
    import torch

    tensor = torch.eye(2, dtype=torch.bfloat16, requires_grad=True)
    for vectors in (tensor, list(tensor)):
        np.testing.assert_array_equal(check_vectors(vectors, 2, 2, "embeddings"), np.eye(2))


@pytest.mark.slow
def test_a_real_folder_loads_and_its_cut_texts_are_counted(extra):
    from huggingface_hub import snapshot_download

    texts = ["word " * 254, "word " * 255, "word " * 255, "short"]
    vectors, probe, notes = encode_for_fit(texts, MINILM, None, verbose=False)
    assert "first 256 tokens of 2 texts" in notes[0]
    folder = snapshot_download(MINILM, allow_patterns="modules.json", local_files_only=True)
    again = encode(texts, folder, probe, may_download=False, verbose=False)
    np.testing.assert_allclose(again, vectors, atol=1e-5)


@pytest.mark.slow
def test_a_real_encoder_places_texts_that_share_no_word(extra, tmp_path, capsys):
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
