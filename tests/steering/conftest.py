import copy
from functools import cache

import numpy as np
import pytest

from dlda_jax import TextClusterer


def _make_texts(subjects, seed=0):
    """Texts of four words on their subject, a letter, and one word that all subjects use."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation([subject for subject, size in subjects.items() for _ in range(size)])
    texts = [
        " ".join([*(f"{label}w{at}" for at in rng.integers(12, size=4)), f"any{rng.integers(8)}"])
        for label in labels
    ]
    return texts, labels


@pytest.fixture(scope="session")
def make_texts():
    return _make_texts


@pytest.fixture(scope="session")
def corpus():
    return _make_texts({"a": 45, "b": 35, "c": 25, "d": 15})


@pytest.fixture(scope="session")
def fitted(corpus):
    """Gives a fresh copy of a model of `corpus`."""

    @cache
    def fit(**options):
        return TextClusterer(**{"n_clusters": 4, "random_state": 0} | options).fit(corpus[0])

    return lambda **options: copy.deepcopy(fit(**options))


@pytest.fixture(scope="session")
def assert_consistent():
    """Checks that all a model says of its last texts is what it predicts for them."""

    def check(model, texts, **given):
        labels, n_clusters = model.labels_, model.n_clusters_
        found, shares = model.assess(texts, **given), model.predict_proba(texts, **given)
        np.testing.assert_array_equal(found.labels, labels)
        np.testing.assert_allclose(found.confidence, model.confidence_, atol=1e-6)
        np.testing.assert_allclose(found.scores, model.scores_, atol=1e-6)
        np.testing.assert_allclose(found.embedding, model.embedding_, atol=1e-6)
        known = labels >= 0
        np.testing.assert_array_equal(shares.argmax(axis=1)[known], labels[known])
        np.testing.assert_allclose(shares.max(axis=1)[known], model.confidence_[known], atol=1e-6)
        np.testing.assert_allclose(shares.sum(axis=1), 1, atol=1e-5)
        table, members = model.summary().table, labels == np.arange(n_clusters)[:, None]
        assert table["size"].tolist() == members.sum(axis=1).tolist()
        assert table["name"].tolist() == model.cluster_names_.tolist()
        assert len(set(model.cluster_names_)) == n_clusters
        holders = members @ model.vectorize(texts).sign()
        np.testing.assert_array_equal(model.cluster_word_counts_.toarray(), holders)
        assert model.cluster_centers_.shape == (n_clusters, model.embedding_.shape[1])
        assert model.hierarchy().shape == (n_clusters - 1, 4)

    return check
