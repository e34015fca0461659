import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait

import jax
import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.pipeline import make_pipeline

from dlda_jax import TextClusterer, load, save
from dlda_jax._clusterer.methods import METHODS

TINY = ["kiwi plum fig", "plum fig pear", "bus tram ferry", "tram ferry taxi"]


def make_texts(sizes, length, seed, prefix="s"):
    """Texts on one subject each, a fifth of whose words are common to all subjects."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    texts = [
        " ".join(
            [f"{prefix}{label}w{word}" for word in rng.integers(20, size=length - length // 5)]
            + [f"any{word}" for word in rng.integers(10, size=length // 5)]
        )
        for label in labels
    ]
    return texts, labels


SHORT, LABELS = make_texts([60, 40, 20], 5, seed=0)
# Each long text also has a word for its subject that no short text has.
LONG = [f"{text} synonym{text[1]}" for text in make_texts([10, 10, 10], 40, seed=1)[0]]
UNRELATED, _ = make_texts([10, 10, 10], 40, seed=2, prefix="other")


@pytest.fixture(scope="module")
def model():
    return TextClusterer(3, random_state=0).fit(SHORT, auxiliary=LONG)


@pytest.mark.parametrize("seed", range(5))
def test_four_texts_cluster_on_defaults(seed):
    labels = TextClusterer(2, random_state=seed).fit_predict(TINY)
    assert labels[0] == labels[1] != labels[2] == labels[3]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "features"),
    [(method, "auto") for method in METHODS]
    + [(method, "paper") for method in ("gamma-dlda", "lda-long", "direct")],
)
def test_every_method_finds_planted_subjects_and_survives_saving(method, features, tmp_path):
    model = TextClusterer(3, method=method, features=features, random_state=1)
    model.fit(SHORT, auxiliary=LONG)
    assert adjusted_rand_score(LABELS, model.labels_) > (0.9 if features == "auto" else 0.2)
    assert (np.diff(np.bincount(model.labels_)) <= 0).all()
    save(model, tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    probabilities = loaded.predict_proba(SHORT)
    np.testing.assert_array_equal(loaded.predict(SHORT), model.labels_)
    np.testing.assert_array_equal(probabilities.argmax(axis=1), model.labels_)
    np.testing.assert_allclose(probabilities.max(axis=1), model.confidence_)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-6)
    np.testing.assert_array_equal(loaded.transform(SHORT), model.embedding_)
    assert loaded.summary().to_dict() == model.summary().to_dict()


def test_summary_describes_each_cluster(model):
    summary = model.summary()
    assert summary.table["size"].tolist() == [60, 40, 20]
    for row in summary.table:
        assert all(word.startswith(f"s{row['cluster']}") for word in row["words"])
        assert row["name"] == ", ".join(row["words"][:3]) == model.cluster_names_[row["cluster"]]
        assert {LABELS[SHORT.index(text)] for text in row["typical"]} == {row["cluster"]}
    assert "used the 30 auxiliary texts, which looked related" in summary.notes[0]
    assert "coherence" in summary.notes[1]


def test_a_mixed_text_gets_less_confidence(model):
    pure, mixed = model.predict_proba(["s0w1 s0w2", "s0w1 s1w1"]).max(axis=1)
    assert pure > 0.9
    assert mixed < pure - 0.05


def test_texts_without_words_get_minus_one_and_one_warning():
    texts = ["", *TINY, "!!!", None, float("nan")]
    with pytest.warns(UserWarning, match="4 of 8 texts") as caught:
        model = TextClusterer(2, method="direct", random_state=0).fit(texts)
    assert len(caught) == 1
    assert (model.labels_ == -1).tolist() == [True] + [False] * 4 + [True] * 3
    assert model.confidence_[0] == 0
    assert "nan" not in model.vocabulary_
    with pytest.warns(UserWarning, match="1 of 2 texts"):
        assert model.predict(["zebra", "kiwi"]).tolist() == [-1, model.labels_[1]]
    assert not model.transform(["zebra"]).any()
    assert model.predict_proba(["zebra"]).tolist() == [[0.5, 0.5]]
    assert model.predict([]).shape == (0,)


@pytest.mark.parametrize(
    "container",
    [
        tuple,
        iter,
        np.array,
        lambda texts: [text.split() for text in texts],
        lambda texts: pd.Series(texts, index=range(len(texts), 0, -1)),
        lambda texts: pd.DataFrame({"text": texts}),
    ],
)
def test_any_container_gives_the_same_result(model, container):
    other = clone(model).fit(container(SHORT), auxiliary=container(LONG))
    np.testing.assert_array_equal(other.embedding_, model.embedding_)
    np.testing.assert_array_equal(other.labels_, model.labels_)


def test_a_prediction_ignores_its_batch_and_compiles_nothing(model, caplog):
    with jax.log_compiles():
        for size in range(1, 51):
            batch = SHORT[:size][::-1]
            np.testing.assert_array_equal(model.transform(batch), model.embedding_[:size][::-1])
            np.testing.assert_array_equal(model.predict(batch), model.labels_[:size][::-1])
    assert "Compiling" not in caplog.text


@pytest.mark.slow
def test_a_saved_model_predicts_the_same_in_a_new_process(model, tmp_path):
    save(model, tmp_path / "model.npz")
    script = "import sys, dlda_jax; print(*dlda_jax.load(sys.argv[1]).predict(sys.argv[2:]))"
    command = [sys.executable, "-c", script, tmp_path / "model.npz", *SHORT]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert list(map(int, printed.split())) == model.labels_.tolist()


def test_a_tokenizer_function_is_asked_for_again_after_loading(tmp_path):
    def split(text):
        return text.split("|")

    texts = [text.replace(" ", "-x|") + "-x" for text in TINY]
    model = TextClusterer(2, tokenizer=split, random_state=0).fit(texts)
    assert "kiwi-x" in model.vocabulary_
    save(model, tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    with pytest.raises(ValueError, match="set_params"):
        loaded.predict(texts)
    np.testing.assert_array_equal(loaded.set_params(tokenizer=split).predict(texts), model.labels_)


@pytest.mark.slow
def test_chinese_clusters_without_a_tokenizer():
    texts = ["我喜欢苹果香蕉", "苹果香蕉很甜", "火车飞机很快", "他坐火车飞机"]
    labels = TextClusterer(2, random_state=0).fit_predict(texts)
    assert labels[0] == labels[1] != labels[2] == labels[3]


@pytest.mark.slow
def test_unrelated_auxiliary_texts_leave_no_trace(model):
    mixed = clone(model).fit(SHORT, auxiliary=[*LONG, *UNRELATED, ""])
    assert mixed.auxiliary_used_.tolist() == [True] * 30 + [False] * 31
    assert mixed.auxiliary_relevance_[:30].min() > mixed.auxiliary_relevance_[30:].max()
    np.testing.assert_array_equal(mixed.embedding_, model.embedding_)
    assert "used 30 of the 61 auxiliary texts" in mixed.summary().notes[0]

    alone, harmed = clone(model).fit(SHORT), clone(model).fit(SHORT, auxiliary=UNRELATED)
    np.testing.assert_array_equal(harmed.embedding_, alone.embedding_)
    assert "none was used" in harmed.summary().notes[0]


def test_the_filter_can_be_turned_off():
    model = TextClusterer(3, method="self-taught", filter_auxiliary=False, random_state=0)
    model.fit(SHORT, auxiliary=UNRELATED)
    assert model.auxiliary_used_.all()
    assert "other0w0" in model.vocabulary_
    assert "may do harm" in model.summary().notes[0]


def test_auxiliary_texts_teach_words_that_no_short_text_has(model):
    assert model.predict(["synonym0", "synonym1", "synonym2"]).tolist() == [0, 1, 2]


@pytest.mark.slow
def test_auto_finds_the_planted_number():
    model = TextClusterer("auto", random_state=0).fit(SHORT, auxiliary=LONG)
    table = model.selection_table_
    assert model.n_clusters_ == 3 == table["n_clusters"][table["score"].argmax()]


def test_a_checkpoint_resumes_to_the_same_clusters(model, tmp_path):
    path = tmp_path / "checkpoint.npz"
    # Without a seed of its own, the second fit can only have these vectors from the file.
    for random_state in (0, None):
        resumed = TextClusterer(3, random_state=random_state)
        resumed.fit(SHORT, auxiliary=LONG, checkpoint=path)
        np.testing.assert_array_equal(resumed.embedding_, model.embedding_)
    with pytest.raises(ValueError, match="data"):
        clone(model).fit(SHORT[1:], auxiliary=LONG, checkpoint=path)
    with pytest.raises(ValueError, match="no checkpoint"):
        TextClusterer(2, method="direct").fit(TINY, checkpoint=path)


@pytest.mark.slow
def test_identical_texts_make_one_cluster():
    with pytest.warns(ConvergenceWarning, match="only 1"):
        model = TextClusterer(2, random_state=0).fit(["kiwi plum"] * 4)
    assert model.summary().table["size"].tolist() == [4, 0]
    assert model.confidence_.tolist() == [1] * 4
    assert TextClusterer("auto", random_state=0).fit(["kiwi plum"] * 4).n_clusters_ == 1


def test_a_compact_file_predicts_the_same_without_its_rows(model, tmp_path):
    save(model, tmp_path / "model.npz", compact=True)
    compact = load(tmp_path / "model.npz")
    assert len(compact.embedding_) == len(compact.topic_model_.doc_topic_) == 0
    np.testing.assert_array_equal(compact.predict_proba(SHORT), model.predict_proba(SHORT))
    assert compact.cluster_names_.tolist() == model.cluster_names_.tolist()
    assert compact.summary().table["size"].tolist() == model.summary().table["size"].tolist()
    assert "share" not in compact.topic_model_.summary().table.columns


def test_devices_and_jax_seeds_survive_cloning_and_pickling(model):
    other = TextClusterer(3, devices=jax.devices()[:1], random_state=jax.numpy.int32(0))
    other = pickle.loads(pickle.dumps(clone(other)))
    assert other.devices == jax.devices()[:1]
    np.testing.assert_array_equal(other.fit_predict(SHORT, auxiliary=LONG), model.labels_)


def test_it_works_in_a_pipeline(model):
    pipeline = make_pipeline(clone(model)).fit(SHORT, textclusterer__auxiliary=LONG)
    np.testing.assert_array_equal(pipeline.predict(SHORT), model.labels_)


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        ("kiwi plum", {}, "not a single str"),
        ([], {}, "no texts"),
        (["", "!!!"], {}, "vocabulary is empty"),
        (TINY, {"n_clusters": 5}, "5 is more than the 4 texts"),
        ([*TINY, ""], {"n_clusters": 5}, "the 4 texts that have a known word"),
        (TINY, {"n_clusters": "many"}, "n_clusters"),
        (TINY, {"method": "lda"}, "method"),
        (TINY, {"method": "lda-long"}, "there are none"),
        (TINY, {"features": "topics"}, "features"),
        (TINY, {"language": "elvish"}, "language"),
        (TINY, {"stop_words": "english"}, "set language"),
        (TINY, {"stem": "no"}, "stem"),
        (TINY, {"min_texts": 0.5}, "min_texts"),
        (TINY, {"tokenizer": "jieba"}, "tokenizer"),
        (TINY, {"n_iter": 0}, "n_iter"),
    ],
)
def test_bad_input_names_its_cause(texts, options, message):
    with pytest.raises(ValueError, match=message):
        TextClusterer(**{"n_clusters": 2, **options}).fit(texts)


def test_an_unfitted_model_says_so():
    for call in (TextClusterer.summary, lambda model: model.predict(TINY)):
        with pytest.raises(NotFittedError):
            call(TextClusterer(2))


@pytest.mark.slow
def test_memory_follows_tokens_not_the_longest_text():
    texts = make_texts([5_000, 5_000], 3, seed=4)[0] + make_texts([1], 100_000, seed=5)[0]
    model = TextClusterer(2, n_topics=4, n_iter=4, n_chains=1, random_state=0)
    # The process's own size, since tracemalloc cannot see XLA's buffers.
    sizes = [psutil.Process().memory_info().rss]
    with ThreadPoolExecutor(1) as pool:
        fit = pool.submit(model.fit, texts)
        while wait([fit], timeout=0.005).not_done:
            sizes.append(psutil.Process().memory_info().rss)
    assert len(fit.result().labels_) == len(texts)
    assert max(sizes) - sizes[0] < len(texts) * 100_000 * 0.8


@pytest.mark.slow
def test_real_titles_cluster_well_despite_unrelated_text(data_dir):
    def read(path):
        rows = (data_dir / path).read_text("utf-8").rstrip("\n").split("\n")[1:]
        return zip(*(row.split("\t", 1) for row in rows), strict=True)

    labels, titles = read("arxiv/short.tsv")
    (_, abstracts), (_, unrelated) = read("arxiv/long.tsv"), read("unrelated/long.tsv")
    with pytest.warns(UserWarning, match="no known word"):
        model = TextClusterer(6, random_state=0).fit(titles, auxiliary=abstracts + unrelated)
    assert normalized_mutual_info_score(labels, model.labels_) > 0.45
    assert model.auxiliary_used_[: len(abstracts)].mean() > 0.95
    assert model.auxiliary_used_[len(abstracts) :].mean() < 0.05
