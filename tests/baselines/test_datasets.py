import numpy as np
import pytest

from dlda_jax import datasets


def assert_within_noise(counts, means, variances):
    """The squared standard scores of the cells with enough data average 1."""
    enough = variances > 5
    scores = (counts - means)[enough] ** 2 / variances[enough]
    assert scores.mean() == pytest.approx(1, abs=5 * np.sqrt(2 / len(scores)))


def test_scipy_docs_give_short_and_long_texts_of_different_functions():
    docs = datasets.load_scipy_docs()
    assert len(set(docs.texts)) == len(docs.labels) > 300
    assert len(set(docs.labels)) == 8
    assert np.median([len(text.split()) for text in docs.texts]) < 15
    assert np.median([len(text.split()) for text in docs.auxiliary]) > 150
    assert not any("out=None" in text or "\n" in text for text in docs.texts)
    openings = "\n".join(text[:300] for text in docs.auxiliary)
    assert np.mean([text in openings for text in docs.texts]) < 0.05


def test_a_corpus_follows_its_topics_across_chunks(monkeypatch):
    monkeypatch.setattr(datasets, "_CHUNK_SIZE", 5000)
    corpus = datasets.make_corpus(2000, n_words=200, n_topics=4, document_length=40, random_state=0)
    lengths = corpus.X.sum(axis=1)
    assert lengths.mean() == pytest.approx(40, rel=0.02)
    assert corpus.X.has_canonical_format
    assert corpus.auxiliary is None
    groups = np.eye(4)[corpus.labels].T
    means = groups @ (lengths[:, None] * corpus.doc_topic) @ corpus.topic_word
    assert_within_noise(groups @ corpus.X, means, means)


def test_each_corpus_prefers_its_own_topics():
    corpus = datasets.make_corpus(n_auxiliary_documents=500, n_auxiliary_topics=4, random_state=0)
    assert corpus.is_auxiliary_topic.tolist() == [False] * 6 + [True] * 4
    np.testing.assert_allclose(corpus.doc_topic.sum(axis=1), 1)
    assert corpus.doc_topic[:, 6:].sum(axis=1).mean() == pytest.approx(0.2, abs=0.03)
    words = corpus.auxiliary.sum(axis=0) / corpus.auxiliary.sum()
    shares = np.linalg.lstsq(corpus.topic_word.T, words)[0]
    assert shares[6:].sum() == pytest.approx(0.8, abs=0.04)


@pytest.mark.parametrize("make", [datasets.make_binary, datasets.make_advertiser_keywords])
def test_a_table_follows_its_mixture(make):
    data = make(8000, random_state=0)
    assert set(data.X.data) == {1}
    sizes = np.bincount(data.labels)
    np.testing.assert_allclose(sizes / 8000, data.weights, atol=0.02)
    means = sizes[:, None] * data.feature_probs
    counts = np.eye(len(sizes))[data.labels].T @ data.X
    assert_within_noise(counts, means, means * (1 - data.feature_probs))
    rates = data.feature_probs
    assert rates[data.is_defining].mean() > 9 * rates[~data.is_defining].mean()


def test_the_density_is_as_asked_at_a_size_too_large_to_be_dense():
    X = datasets.make_binary(100_000, n_features=100_000, density=3e-5, random_state=0).X
    assert X.nnz == pytest.approx(300_000, rel=0.01)


@pytest.mark.parametrize(
    "make", [datasets.make_corpus, datasets.make_binary, datasets.make_advertiser_keywords]
)
def test_the_seed_decides(make):
    first, same, other = (make(50, random_state=seed).X for seed in (0, 0, 1))
    assert (first != same).nnz == 0 < (first != other).nnz


@pytest.mark.parametrize(
    ("make", "settings", "message"),
    [
        (datasets.make_corpus, {"n_auxiliary_topics": 10}, "at most 9"),
        (datasets.make_corpus, {"document_length": 0.5}, "at least 1"),
        (datasets.make_corpus, {"document_length": 1e9}, "too many tokens"),
        (datasets.make_binary, {"density": 0.5}, "above 1; lower one"),
    ],
)
def test_impossible_settings_are_named(make, settings, message):
    with pytest.raises(ValueError, match=message):
        make(**settings)
