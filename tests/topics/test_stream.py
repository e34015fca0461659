import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import dlda_jax
from dlda_jax import DLDA, LDA
from dlda_jax._fitting.topics.stream import word_topic_counts

FRUIT, BUSES = [[6, 4, 0, 0]] * 10, [[0, 0, 5, 3]] * 10


def batches(corpus):
    return [(corpus.X[at::3], corpus.auxiliary[at::3]) for at in range(3)]


def stream(parts, model=None, **given):
    model = model or DLDA(4, random_state=0)
    for X, auxiliary in parts:
        model.partial_fit(X, auxiliary=auxiliary, **given)
    return model


@pytest.fixture(scope="module")
def streamed(planted):
    return stream(batches(planted()))


def test_a_stream_counts_every_token_once_and_predicts_like_one_fit(streamed, planted):
    corpus = planted()
    whole = DLDA(4, random_state=0).fit(corpus.X, auxiliary=corpus.auxiliary)
    np.testing.assert_array_equal(streamed.word_counts_, whole.word_counts_)
    assert streamed._topic_tokens.sum() == pytest.approx(whole.word_counts_.sum())
    first = stream(batches(corpus)[:1]).perplexity(corpus.auxiliary)
    assert streamed.perplexity(corpus.auxiliary) < min(
        first, 1.1 * whole.perplexity(corpus.auxiliary)
    )
    assert (streamed.n_batches_, whole.n_batches_, len(streamed.doc_topic_)) == (3, 1, 20)
    assert "the last of 3 batches" in streamed.summary().title


def test_an_early_subject_is_not_forgotten():
    model = LDA(2, random_state=0).fit(FRUIT + BUSES)
    fruit = model.topic_word_[:, 0].argmax()
    for _ in range(4):
        model.partial_fit(BUSES * 3)
    np.testing.assert_allclose(model.topic_word_[fruit], [0.6, 0.4, 0, 0], atol=0.02)
    assert model._topic_tokens[fruit] == pytest.approx(100, abs=3)


def test_counts_come_back_from_the_means():
    counts, prior = np.array([[7.0, 0, 2], [1, 0, 30]]), np.array([[0.05], [0.2]])
    means = (counts + prior) / (counts + prior).sum(axis=1, keepdims=True)
    found = word_topic_counts(np.float32(means), counts.sum(axis=1), prior, counts.sum(axis=0))
    np.testing.assert_allclose(found, counts, atol=1e-5)


def test_counts_may_outgrow_the_largest_prior():
    model = LDA(2, random_state=0).fit(FRUIT + BUSES)
    model.word_counts_, model._topic_tokens = model.word_counts_ * 10**6, model._topic_tokens * 1e6
    before = model.topic_word_
    model.partial_fit(BUSES)
    np.testing.assert_allclose(model.topic_word_, before, atol=1e-3)
    assert model.word_counts_.tolist() == [6e7, 4e7, 5e7 + 50, 3e7 + 30]


@pytest.mark.parametrize("n_done", [1, 2, 3])
def test_a_script_that_starts_again_ends_the_same(streamed, planted, tmp_path, n_done):
    parts, path = batches(planted()), tmp_path / "stream.npz"
    stream(parts[:n_done], checkpoint=path)
    loaded = dlda_jax.load(path)
    again = stream(parts, checkpoint=path)
    for model in (again, stream(parts[loaded.n_batches_ :], loaded), dlda_jax.load(path)):
        np.testing.assert_array_equal(model.topic_word_, streamed.topic_word_)
        assert model.n_batches_ == 3


def test_the_checkpoint_of_another_stream_is_refused_and_kept(planted, tmp_path):
    parts, path = batches(planted()), tmp_path / "stream.npz"
    stream(parts[:2], checkpoint=path)
    before = path.read_bytes()
    for given, model, cause in [
        (parts[1:], None, "other batches"),
        (parts[::2], None, "other batches"),
        (parts, stream(parts[2:]), "other data"),
        (parts, DLDA(4, random_state=1), "random_state=0, not 1"),
        (parts, LDA(4, random_state=0), "a DLDA"),
    ]:
        with pytest.raises(ValueError, match=cause):
            stream(given, model, checkpoint=path)
    assert path.read_bytes() == before


def test_bags_of_words_may_bring_new_words(tmp_path):
    parts = [([[(0, 6), (1, 4)]] * 10, None), ([[(2, 5), (3, 3)]] * 10, None), ([[(0, 1)]], None)]
    for _ in range(2):
        model = stream(parts, LDA(2, random_state=0), checkpoint=tmp_path / "stream.npz")
        assert model.word_counts_.tolist() == [61, 40, 50, 30]
        assert model.transform([[(3, 2)]]).shape == (1, 2)


def test_a_batch_that_does_not_fit_the_model_changes_nothing():
    table = pd.DataFrame(FRUIT + BUSES, columns=list("abcd"))
    model = LDA(2, random_state=0).partial_fit(table)
    before = model.topic_word_.copy()
    with pytest.raises(ValueError, match="same order"):
        model.partial_fit(table[list("dcba")])
    with pytest.raises(ValueError, match="no tokens"):
        model.partial_fit(table * 0)
    with pytest.raises(ValueError, match="start again with fit"):
        model.set_params(n_topics=3).partial_fit(table)
    np.testing.assert_array_equal(model.topic_word_, before)
    with pytest.raises(ValueError, match="5 features"):
        LDA(2).fit(FRUIT).partial_fit(sparse.eye_array(5))
    with pytest.raises(ValueError, match="settled topic_word_prior"):
        model.set_params(n_topics=2, topic_word_prior=9).partial_fit(table)
    for batch in ([[(4, 1)]], [(0, 1), (1, 2)]):
        with pytest.warns(UserWarning, match="names"), pytest.raises(ValueError, match="features"):
            model.set_params(topic_word_prior="auto").partial_fit(batch)


def test_batches_that_are_passed_over_get_their_own_shares_and_count_once(tmp_path):
    path, parts = tmp_path / "stream.npz", [FRUIT + BUSES, FRUIT, BUSES]
    model = LDA(2, n_chains=2, random_state=0)
    first = [model.partial_fit(X, auxiliary=[], checkpoint=path).doc_topic_ for X in parts]
    for again in (LDA(2, n_chains=2, random_state=0), dlda_jax.load(path)):
        for X, expected in zip(parts, first, strict=True):
            found = again.partial_fit(X, checkpoint=path).doc_topic_
            np.testing.assert_allclose(found, expected, atol=0.02)
        assert again.word_counts_.sum() == 360
    assert again.set_params(n_iter=20).partial_fit(FRUIT, checkpoint=path).n_batches_ == 4
    assert np.isnan(again.diagnostics().topic_agreement).all()
    assert "cannot show" in again.summary().notes[1]
