from functools import partial

import numpy as np
import pytest
from scipy import sparse, special
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import normalized_mutual_info_score

from dlda_jax import SelfTaughtClustering
from dlda_jax.core._baselines import coclustering as _coclustering
from dlda_jax.core._kernels import matrices as _padded
from dlda_jax.datasets import make_corpus

B = np.array([[2, 1, 0, 0], [1, 1, 0, 0], [1, 2, 0, 0], [0, 0, 1, 1], [0, 0, 2, 1]])


def approximation(joint, rows, words):
    """p(row cluster, word cluster) p(row | its cluster) p(word | its cluster)."""
    table = np.eye(rows.max() + 1)[rows].T @ joint @ np.eye(words.max() + 1)[words]
    row_shares = joint.sum(axis=1) / table.sum(axis=1)[rows]
    word_shares = joint.sum(axis=0) / table.sum(axis=0)[words]
    return table, table[rows][:, words] * np.outer(row_shares, word_shares)


def row_divergences(joint, rows, words):
    """p(row) KL(p(words | row) || approximate p(words | cluster)), as (rows, clusters)."""
    table, _ = approximation(joint, rows, words)
    word_shares = joint.sum(axis=0) / table.sum(axis=0)[words]
    prototypes = table[:, words] / table.sum(axis=1, keepdims=True) * word_shares
    expected = joint.sum(axis=1)[:, None, None] * prototypes[None]
    return special.rel_entr(joint[:, None], expected).sum(axis=2)


def reference_step(joints, rows, words):
    rows = [row_divergences(*pair, words).argmin(axis=1) for pair in zip(joints, rows, strict=True)]
    costs = [row_divergences(joint.T, words, new) for joint, new in zip(joints, rows, strict=True)]
    return rows, sum(costs).argmin(axis=1)


def reference_objective(joints, rows, words):
    pairs = zip(joints, rows, strict=True)
    return sum(special.rel_entr(p, approximation(p, labels, words)[1]).sum() for p, labels in pairs)


@pytest.fixture(scope="module")
def corpus():
    return make_corpus(
        300,
        n_auxiliary_documents=200,
        n_topics=4,
        document_length=3,
        doc_topic_prior=0.02,
        topic_word_prior=0.5,
        random_state=0,
    )


@pytest.mark.parametrize("weight", [0.3, 2.0])
def test_equals_a_plain_float64_reference(weight):
    rng = np.random.default_rng(0)
    tables = [rng.random((n, 40)) ** 3 * (rng.random((n, 40)) < 0.6) for n in (50, 35)]
    joints = [tables[0] / tables[0].sum(), weight * tables[1] / tables[1].sum()]
    rows, words = [np.arange(50) % 3, np.arange(35) % 4], np.arange(40) % 5
    found = _coclustering.fit_coclusters(
        [sparse.csr_array(joint) for joint in joints], rows, words, max_iter=3
    )
    objectives = [reference_objective(joints, rows, words)]
    for _ in range(3):
        rows, words = reference_step(joints, rows, words)
        objectives.append(reference_objective(joints, rows, words))
    np.testing.assert_allclose(found.objectives, objectives, atol=1e-5)
    np.testing.assert_array_equal(np.concatenate(found.row_labels), np.concatenate(rows))
    np.testing.assert_array_equal(found.word_labels, words)


@pytest.mark.parametrize("seed", range(4))
def test_the_objective_never_rises_from_random_starts(corpus, seed):
    rng = np.random.default_rng(seed)
    joints = [corpus.X / corpus.X.sum(), corpus.auxiliary / corpus.auxiliary.sum()]
    rows = [rng.integers(3 + 8 * seed, size=joint.shape[0]) for joint in joints]
    found = _coclustering.fit_coclusters(joints, rows, rng.integers(9, size=1000), max_iter=50)
    assert np.diff(found.objectives).max() < 1e-6
    assert found.objectives[-1] < found.objectives[0] - 0.1


@pytest.mark.slow
def test_auxiliary_rows_help_short_ones(corpus):
    helped = SelfTaughtClustering(4, random_state=0).fit(corpus.X, auxiliary=corpus.auxiliary)
    alone = SelfTaughtClustering(4, random_state=0).fit(corpus.X)
    score = partial(normalized_mutual_info_score, corpus.labels)
    assert score(helped.labels_) > score(alone.labels_) + 0.15
    np.testing.assert_array_equal(helped.predict(corpus.X[::-1]), helped.labels_[::-1])
    assert (np.diff(np.bincount(helped.labels_)) <= 0).all()
    assert len(helped.history_["objective"]) == helped.n_iter_ + 1


@pytest.mark.parametrize("auxiliary", [None, np.zeros((2, 7)), np.ones((1, 7)), np.eye(7)[4:6]])
def test_useless_auxiliary_rows_empty_rows_and_unknown_words_do_no_harm(auxiliary):
    X = np.pad(B, ((0, 1), (0, 3)))
    model = SelfTaughtClustering(2, random_state=0).fit(X, auxiliary=auxiliary)
    assert model.labels_.tolist() == [0, 0, 0, 1, 1, 0]
    assert np.isfinite(model.history_["objective"]).all()


def test_a_word_seen_only_in_auxiliary_rows_predicts():
    auxiliary = [[3, 3, 0, 0, 0, 0], [0, 0, 3, 3, 3, 0]]
    model = SelfTaughtClustering(2, n_word_clusters=2, random_state=0)
    model.fit(np.pad(B, ((0, 0), (0, 2))), auxiliary=auxiliary)
    assert model.predict([[0, 0, 0, 0, 1, 9]]).tolist() == [1]
    assert model.word_labels_[5] == -1


def test_too_few_patterns_give_a_warning():
    with pytest.warns(ConvergenceWarning, match="only 1 distinct"):
        SelfTaughtClustering(2, random_state=0).fit(np.ones((4, 3)))


@pytest.mark.parametrize(
    ("X", "auxiliary", "message"),
    [
        (-B, None, "Negative values.* X"),
        (B, -B, "Negative values.* auxiliary"),
        (B, B[:, :3], "3 columns but X has 4"),
        (B[:1], None, "n_clusters=2 is more than the 1 row"),
        (0 * B, B, "only zeros"),
    ],
)
def test_bad_input_is_named(X, auxiliary, message):
    with pytest.raises(ValueError, match=message):
        SelfTaughtClustering(2).fit(X, auxiliary=auxiliary)


def test_the_step_lowers_for_cuda(assert_lowers_for_cuda):
    joint = _padded.pad_sparse(sparse.csr_array(B), 8, B.size)
    rows, words = np.zeros(8, np.int32), np.zeros(joint.shape[1], np.int32)
    assert_lowers_for_cuda(partial(_coclustering.step, width=32), [joint] * 2, [rows] * 2, words)
