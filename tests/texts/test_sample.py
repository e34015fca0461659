import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from dlda_jax import TextClusterer
from dlda_jax._clusterer.repeats import find_repeats
from dlda_jax._clusterer.vectors import sample

RNG = np.random.default_rng(0)
LABELS = RNG.integers(3, size=300)
TEXTS = [" ".join(f"s{label}w{word}" for word in RNG.integers(20, size=5)) for label in LABELS]


@pytest.mark.parametrize("seed", range(5))
def test_rows_repeat_exactly_when_their_words_and_vectors_do(seed):
    rng = np.random.default_rng(seed)
    counts, vectors = rng.integers(3, size=(200, 3)), np.float32(rng.random((200, 8)) < 0.03)
    first, kind = find_repeats(sparse.csr_array(counts), vectors)
    rows = np.hstack([counts, vectors])
    np.testing.assert_array_equal(rows[first][kind], rows)
    assert len(first) == len(np.unique(rows, axis=0))
    backwards = find_repeats(sparse.csr_array(counts[::-1]), vectors[::-1]).first
    np.testing.assert_array_equal(rows[::-1][backwards], rows[first])


def test_copies_change_neither_the_topics_nor_the_vectors():
    once = TextClusterer(3, min_texts=1, random_state=0).fit(TEXTS)
    thrice = TextClusterer(3, min_texts=1, random_state=0).fit(TEXTS * 3)
    np.testing.assert_array_equal(thrice.embedding_, np.tile(once.embedding_, (3, 1)))
    shares = np.tile(once.topic_model_.doc_topic_, (3, 1))
    np.testing.assert_array_equal(thrice.topic_model_.doc_topic_, shares)


def test_texts_and_words_outside_the_sample_are_placed_too(monkeypatch):
    monkeypatch.setattr(sample, "_MOST_TOKENS", 600)
    texts = [f"{text} rare{row}" for row, text in enumerate(TEXTS)]
    model = TextClusterer(3, min_texts=1, random_state=0).fit(texts)
    assert model.topic_model_.word_counts_.sum() == 600
    assert adjusted_rand_score(LABELS, model.labels_) == 1
    np.testing.assert_array_equal(model.predict(f"rare{row}" for row in range(300)), model.labels_)
    np.testing.assert_allclose(model.topic_model_.doc_topic_.sum(axis=1), np.ones(300), 1e-5)


def test_long_texts_are_thinned_as_much_as_the_short_ones(monkeypatch):
    monkeypatch.setattr(sample, "_SHORT_ROWS", 100)
    monkeypatch.setattr(sample, "_FEWEST_AUXILIARY_TOKENS", 0)
    corpora = [
        sparse.eye_array(n, dtype=int, format="csr") * size for n, size in [(400, 3), (40, 50)]
    ]
    short, long = sample.sample_corpora(corpora, [*map(find_repeats, corpora)], None)
    assert (len(short.rows), len(long.rows)) == (100, 10)


@pytest.mark.slow
def test_a_few_canned_answers_each_get_a_cluster():
    answers = [f"a{at}x a{at}y a{at}z" for at in range(6)]
    assert TextClusterer(random_state=0).fit(answers * 100).n_clusters_ == 6
    with pytest.warns(ConvergenceWarning, match="only 6"):
        TextClusterer((8, 20), random_state=0).fit(answers * 100)
