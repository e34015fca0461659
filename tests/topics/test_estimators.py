from types import MappingProxyType

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from sklearn.utils.estimator_checks import check_estimator

import dlda_jax
from dlda_jax import DLDA, LDA
from dlda_jax._fitting.topics import chains as sampling
from dlda_jax._storage.archive import read_archive
from dlda_jax.core.dlda._placement import Placement
from dlda_jax.datasets import make_corpus


def fit(corpus, **settings):
    model = DLDA(4, **{"n_iter": 40, "random_state": 0, **settings})
    return model.fit(corpus.X, auxiliary=corpus.auxiliary)


@pytest.fixture(scope="module")
def model(planted):
    return fit(planted(), n_chains=3)


def test_attributes_have_the_documented_shapes_and_sums(model, planted):
    assert model.is_auxiliary_topic_.tolist() == [False, True, True, True]
    for name, shape in [("topic_word_", (4, 60)), ("doc_topic_", (60, 4))]:
        assert getattr(model, name).shape == shape
        np.testing.assert_allclose(getattr(model, name).sum(axis=1), 1, rtol=1e-6)
    assert model.auxiliary_switch_share_.mean() > model.switch_share_.mean()
    np.testing.assert_allclose(model.switch_share_, model.doc_topic_[:, 1:].sum(axis=1), atol=0.05)
    assert model.history_["iteration"].tolist() == [10, 20, 30, 40]
    assert model.word_counts_.sum() == planted().X.sum() + planted().auxiliary.sum()


def test_the_chain_with_the_best_log_joint_is_kept(planted, tmp_path):
    winners = set()
    for seed in range(6):
        model, path = DLDA(4, n_iter=10, n_chains=3, random_state=seed), tmp_path / f"{seed}.npz"
        model.fit(planted().X, auxiliary=planted().auxiliary, checkpoint=path)
        log_joints = read_archive(path, "checkpoint")["log_joint"][-1]
        winners.add(best := np.argmax(log_joints))
        assert len(set(log_joints)) == 3
        assert model.history_["log_joint"][-1] == log_joints[best]
        np.testing.assert_array_equal(model.topic_word_, model._chain_topic_word[best])
    assert len(winners) > 1


def test_paper_features_are_block_shares_over_their_column_totals(model, planted):
    features = model.paper_features()
    np.testing.assert_allclose(features.sum(axis=0), 1)
    np.testing.assert_allclose(features[:, 0], 1 / 60, rtol=1e-6)  # a block of one topic
    shares = features[:, 1:] * model._within_block[:, 1:].sum(axis=0)
    np.testing.assert_allclose(shares.sum(axis=1), 1, rtol=1e-5)
    assert np.corrcoef(features.ravel(), model.paper_features(planted().X).ravel())[0, 1] > 0.9


@pytest.mark.slow
def test_planted_topics_and_their_kinds_are_recovered():
    truth = make_corpus(
        1500,
        n_auxiliary_documents=150,
        n_words=300,
        n_topics=8,
        n_auxiliary_topics=4,
        random_state=0,
    )
    model = DLDA(8, n_auxiliary_topics=4, n_chains=4, random_state=0)
    model.fit(truth.X, auxiliary=truth.auxiliary)
    distance = np.abs(truth.topic_word[:, None] - model.topic_word_[None]).sum(axis=2) / 2
    rows, columns = linear_sum_assignment(distance)
    assert distance[rows, columns].max() < 0.12
    np.testing.assert_array_equal(model.is_auxiliary_topic_[columns], truth.is_auxiliary_topic)


def collapsed_log_joints(exact, counts, settings, n_sweeps):
    """A plain float64 collapsed sampler of gamma-DLDA with two topics of each kind."""
    rng = np.random.default_rng(0)
    cells = np.nonzero(counts)
    document, word = (np.repeat(axis, counts[cells]) for axis in cells)
    is_auxiliary = np.arange(len(counts)) >= len(counts) // 2
    oracle = exact([(0, 0)], counts.shape[1], is_auxiliary, settings)
    oracle.document, oracle.word = document, word
    alpha, beta = settings["doc_topic_prior"], settings["topic_word_prior"]
    topic = rng.integers(4, size=len(word))
    n_dk, n_kw = np.zeros((len(counts), 4)), np.zeros((4, counts.shape[1]))
    np.add.at(n_dk, (document, topic), 1)
    np.add.at(n_kw, (topic, word), 1)
    for _ in range(n_sweeps):
        for i, (d, w) in enumerate(zip(document, word, strict=True)):
            n_dk[d, topic[i]] -= 1
            n_kw[topic[i], w] -= 1
            m = n_dk[d].reshape(2, 2).sum(axis=1)
            gamma = np.roll(settings["switch_prior"], int(is_auxiliary[d]))
            p = (n_kw[:, w] + beta) / (n_kw.sum(axis=1) + counts.shape[1] * beta)
            p = np.cumsum(p * (n_dk[d] + alpha) * np.repeat((m + gamma) / (m + 2 * alpha), 2))
            topic[i] = np.searchsorted(p, rng.random() * p[-1])
            n_dk[d, topic[i]] += 1
            n_kw[topic[i], w] += 1
        yield oracle.given(topic)["log_joint"]


@pytest.mark.slow
def test_log_joint_settles_where_a_collapsed_sampler_does(exact):
    counts = np.random.default_rng(0).poisson(0.8, (12, 10))
    settings = {"n_topics": 4, "n_auxiliary_topics": 2, "switch_prior": (2.0, 1.0)}
    settings |= {"doc_topic_prior": 0.7, "topic_word_prior": 0.5}
    expected = np.array([*collapsed_log_joints(exact, counts, settings, 600)])[50:]
    found = [
        DLDA(**settings, n_iter=100, burn_in=0, random_state=seed)
        .fit(counts[:6], auxiliary=counts[6:])
        .history_["log_joint"][4:]
        for seed in range(40)
    ]
    assert abs(np.mean(found) - expected.mean()) < 0.4 * expected.std()
    assert np.std(found) == pytest.approx(expected.std(), rel=0.25)


def test_short_documents_fit_as_well_with_their_shares_collapsed(
    model, planted, all_short_collapse
):
    collapsed = fit(planted(), n_chains=3)
    lengths = sparse.vstack([planted().X, planted().auxiliary]).sum(axis=1)
    np.testing.assert_allclose(collapsed._chain_doc_counts.sum(axis=2), [lengths] * 3, rtol=1e-5)
    assert collapsed.score(planted().X) == pytest.approx(model.score(planted().X), rel=0.03)


@pytest.mark.parametrize(
    ("n_documents", "length", "n_topics", "are_short"),
    [(50_000, 5, 50, True), (50_000, 5, 20, False), (500, 5, 500, False), (9000, 40, 999, False)],
)
def test_the_collapsed_sweep_is_taken_where_it_pays(n_documents, length, n_topics, are_short):
    counts = sparse.csr_array(np.full((n_documents, 1), length, np.int32))
    (part,) = Placement(counts, n_documents, n_topics, None).parts
    assert (part.longest > 0) == are_short


def test_a_zero_prior_bars_its_topics(planted):
    model = fit(planted(), variant="alpha", doc_topic_prior=((0.1, 0), (0.05, 0.1)))
    assert not model.doc_topic_[:, 1:].any()
    assert not model.transform(planted().X)[:, 1:].any()
    assert model.auxiliary_doc_topic_.all()
    assert np.isfinite(model.paper_features()).all()


def test_dlda_without_auxiliary_documents_is_lda(planted):
    settings = {"n_iter": 20, "random_state": 0}
    lda, dual = LDA(4, **settings).fit(planted().X), DLDA(4, **settings).fit(planted().X)
    np.testing.assert_array_equal(lda.topic_word_, dual.topic_word_)
    assert not dual.is_auxiliary_topic_.any()


def messy(dense):
    """Unsorted indices, repeated cells and stored zeros."""
    n_rows, n_columns = dense.shape
    data = np.hstack([dense[:, ::-1] // 2, dense - dense // 2]).ravel()
    indices = np.tile(np.r_[np.arange(n_columns)[::-1], np.arange(n_columns)], n_rows)
    return sparse.csr_matrix((data, indices, np.arange(n_rows + 1) * 2 * n_columns), dense.shape)


@pytest.mark.parametrize(
    "form",
    [sparse.csc_array, sparse.coo_matrix, np.float64, jnp.asarray, pd.DataFrame, messy, list],
)
def test_every_form_of_matrix_gives_the_same_fit_and_stays_untouched(model, planted, form):
    X = form(planted().X.toarray())
    before = X.data.copy() if sparse.issparse(X) else None
    again = DLDA(4, n_iter=40, random_state=0).fit(X, auxiliary=planted().auxiliary)
    np.testing.assert_array_equal(again.topic_word_, model._chain_topic_word[0])
    if before is not None:
        np.testing.assert_array_equal(X.data, before)


def test_a_row_transforms_alike_alone_in_a_batch_and_after_loading(model, planted, tmp_path):
    X = np.vstack([planted().X.toarray(), planted().auxiliary.toarray(), np.zeros((1, 60))])
    together = model.transform(X)
    np.testing.assert_allclose(together.sum(axis=1), 1, rtol=1e-6)
    np.testing.assert_array_equal(model.transform(X[::-1]), together[::-1])
    for row in (0, 31, 70, 80):
        np.testing.assert_array_equal(model.transform(X[[row]])[0], together[row])
    dlda_jax.save(model, tmp_path / "model.npz")
    loaded = dlda_jax.load(tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.transform(X), together)
    assert str(loaded.summary()) == str(model.summary())
    assert np.abs(together[:60] - model.doc_topic_).mean() < 0.03


def test_score_is_per_word_and_prefers_the_corpus_that_was_learned(model, planted):
    X = planted().X
    assert model.score(sparse.vstack([X] * 10)) == pytest.approx(model.score(X))
    assert model.perplexity(X) < model.perplexity(planted(1).X)
    one_token = np.eye(60)[[7]]
    expected = model.transform(np.zeros((1, 60))) @ model.topic_word_[:, 7]
    assert model.score(one_token) == pytest.approx(np.log(expected[0]), rel=1e-5)


def test_new_seeds_priors_lengths_and_batch_sizes_compile_nothing(model, planted, caplog):
    X = sparse.vstack([planted().X, planted().auxiliary], format="csr")
    model.transform(X)
    with jax.log_compiles():
        fit(planted(1), n_iter=7, random_state=5, doc_topic_prior=0.3, variant="alpha", n_chains=2)
        for size in range(1, 51):
            model.transform(X[-size:])
    assert not [line for line in caplog.messages if "XLA compilation" in line]


def test_small_corpora_of_about_one_size_share_their_padded_sizes():
    def sizes(n_documents, n_words):
        counts = sparse.eye_array(n_documents, n_words, dtype=np.int32, format="csr") * 38
        placement = Placement(counts, n_documents, 40, None)
        return placement.shape, placement.parts

    assert sizes(1550, 3000) == sizes(1600, 3200)


@pytest.mark.slow
@pytest.mark.parametrize(("n_topics", "n_words"), [(1, 3), (3, 1)])
def test_one_topic_or_one_word_gives_the_obvious_topics(n_topics, n_words):
    X = np.arange(1, 2 * n_words + 1).reshape(2, n_words)
    model = LDA(n_topics, topic_word_prior=0.5, n_iter=8, random_state=0).fit(X)
    expected = (X.sum(axis=0) + 0.5) / (X.sum() + 0.5 * n_words)
    np.testing.assert_allclose(model.topic_word_, np.tile(expected, (n_topics, 1)), rtol=1e-5)
    np.testing.assert_allclose(model.transform(X).sum(axis=1), 1, rtol=1e-5)


@pytest.mark.slow
def test_jax_in_64_bits_gives_the_same_fit(model, planted, in_64_bits):
    other = fit(planted(), n_chains=3)
    np.testing.assert_allclose(other.topic_word_, model.topic_word_, atol=1e-6)
    np.testing.assert_allclose(other.transform(planted().X).sum(axis=1), 1, rtol=1e-5)


def test_top_words_use_the_vocabulary(model):
    vocabulary = {f"w{column}": column for column in reversed(range(60))}
    best = [[f"w{column}"] for column in model.topic_word_.argmax(axis=1)]
    assert model.top_words(vocabulary, n_words=1) == best
    by_column = {column: word for word, column in vocabulary.items()}
    assert model.top_words(by_column, n_words=1) == best
    # Like gensim's Dictionary: no dict, and with words that the fitted documents lack.
    assert model.top_words(MappingProxyType(by_column | {60: "rare"}), n_words=1) == best
    with pytest.raises(ValueError, match="2 words, but the model has 60"):
        model.top_words(["a", "b"])
    with pytest.raises(ValueError, match="no word for column 0"):
        model.top_words({word: column + 1 for word, column in vocabulary.items()})


def test_bags_of_words_give_the_fit_of_their_matrix(model, planted):
    def bags(X):
        return [[(word, n) for word, n in enumerate(row) if n] for row in X.toarray()]

    short, long = bags(planted().X), bags(planted().auxiliary)
    again = DLDA(4, n_iter=40, random_state=0).fit(iter(short), auxiliary=long)
    n_words = again.n_features_in_
    assert n_words == 1 + np.flatnonzero(model.word_counts_).max()
    np.testing.assert_array_equal(again.word_counts_, model.word_counts_[:n_words])
    found = model.transform([[], [*short[0], (99, 1)]])
    np.testing.assert_array_equal(found[1:], model.transform(planted().X[:1]))
    for bad, message in [([[(-1, 2)]], "word numbers"), ([[(0, 0.5)]], "whole counts")]:
        with pytest.raises(ValueError, match=message):
            model.transform(bad)


def test_a_compact_file_keeps_the_scale_of_the_papers_features(model, planted, tmp_path):
    dlda_jax.save(model, tmp_path / "model.npz", compact=True)
    found = dlda_jax.load(tmp_path / "model.npz").paper_features(planted().X)
    np.testing.assert_array_equal(found, model.paper_features(planted().X))


def test_progress_goes_to_stderr_and_to_the_callback(planted, capsys, monkeypatch):
    monkeypatch.setattr(sampling, "_PROGRESS_DELAY_SECONDS", 0)
    seen = []
    model = DLDA(4, n_iter=25, verbose=True)
    model.fit(planted().X, auxiliary=planted().auxiliary, callback=seen.append)
    printed = capsys.readouterr()
    assert "25/25" in printed.err
    assert not printed.out
    assert [(one.iteration, one.n_iter) for one in seen] == [(10, 25), (20, 25), (25, 25)]
    assert seen[-1].log_joint == model.history_["log_joint"][-1]


@pytest.mark.parametrize(
    ("settings", "X", "message"),
    [
        ({}, [[1, -3]], "column 1 is -3"),
        ({}, [[1, 0.5]], "column 1 is 0.5"),
        ({}, [[np.nan]], "NaN"),
        ({}, [1, 2], "2D array"),
        ({}, [[0, 0]], "no tokens"),
        ({}, [[2**30, 2**30]], "int32"),
        ({}, sparse.csr_array(([1], [5], [0, 1]), shape=(1, 2)), "not a valid sparse"),
        ({"n_topics": 4096}, sparse.eye_array(300_000), "too large for int32"),
        ({"n_chains": 10**9}, [[1]], "GiB of memory"),
        ({"n_topics": 2.5}, [[1]], "n_topics must be a whole number"),
        ({"variant": "beta"}, [[1]], "variant must be one of"),
        ({"variant": "alpha", "switch_prior": 1}, [[1]], "has no switch"),
        ({"doc_topic_prior": "big"}, [[1]], "doc_topic_prior must be"),
        ({"topic_word_prior": -1}, [[1]], "topic_word_prior must lie"),
        ({"topic_word_prior": [1, 2, 3, 4]}, [[1]], "is for 4 words, but the corpus has 1"),
        ({"switch_prior": "junk"}, [[1]], '"learn" or numbers'),
        ({"doc_topic_prior": "learn", "burn_in": 0}, [[1]], "learned during the burn-in"),
        ({"n_iter": 5, "burn_in": 5}, [[1]], "no sample"),
        ({"devices": 99}, [[1]], "devices=99"),
    ],
)
def test_bad_input_names_its_cause(settings, X, message):
    with pytest.raises(ValueError, match=message):
        DLDA(**{"n_topics": 4, **settings}).fit(X)


def test_auxiliary_and_new_documents_need_the_same_columns(model):
    with pytest.raises(ValueError, match="2 columns but auxiliary has 3"):
        DLDA(4).fit([[1, 2]], auxiliary=[[1, 2, 3]])
    with pytest.raises(ValueError, match="same column names"):
        DLDA(4).fit(pd.DataFrame({"a": [1], "b": 1}), auxiliary=pd.DataFrame({"b": [1], "a": 1}))
    with pytest.raises(ValueError, match="has 2 features"):
        model.transform([[1, 2]])


@pytest.mark.slow
@pytest.mark.parametrize("kind", [DLDA, LDA])
def test_scikit_learn_checks(kind):
    results = check_estimator(kind(4, n_iter=4), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 30
