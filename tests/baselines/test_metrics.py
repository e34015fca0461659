import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import davies_bouldin_score

from dlda_jax import metrics

label_measures = pytest.mark.parametrize(
    "measure", [metrics.purity, metrics.entropy, metrics.accuracy]
)


def test_a_cluster_of_104_4_3_1_among_13_classes():
    true = np.r_[np.repeat(range(4), [104, 4, 3, 1]), range(4, 13)]
    predicted = np.r_[np.zeros(112), range(1, 10)]
    assert metrics.entropy(true, predicted) * 121 / 112 == pytest.approx(0.127, abs=5e-4)
    assert metrics.purity(true[:112], predicted[:112]) == pytest.approx(0.929, abs=5e-4)


def test_best_and_worst_scores():
    true = ["a", "a", "b", "b"]
    assert metrics.entropy(true, [1, 1, -1, -1]) == metrics.entropy([0, 0], [0, 1]) == 0
    assert metrics.entropy(true, [0, 1, 0, 1]) == pytest.approx(1)
    assert metrics.purity(true, range(4)) == metrics.accuracy(true, [7, 7, 3, 3]) == 1
    assert metrics.accuracy(true, range(4)) == metrics.accuracy(true, [0] * 4) == 0.5


def test_accuracy_takes_the_best_match_and_not_the_greedy_one():
    assert metrics.accuracy(list("aaaaabb"), [0, 0, 0, 1, 1, 0, 0]) == pytest.approx(4 / 7)


@label_measures
def test_labels_of_any_kind_and_index(measure):
    true = pd.Series(["x", None, float("nan"), 3, "x"], index=[9, 2, 4, 1, 0], dtype=object)
    assert measure(true, iter("ppqqq")) == measure([0, 1, 1, 2, 0], [0, 0, 1, 1, 1])


@label_measures
@pytest.mark.parametrize(
    ("true", "message"),
    [([0], "1 labels and labels_pred 2"), ("ab", "one-dim"), ([[0], [1]], "one")],
)
def test_bad_labels_are_named(measure, true, message):
    with pytest.raises(ValueError, match=message):
        measure(true, [0, 1])


def test_the_hashtag_index_equals_scikit_learns_on_the_tagged_texts():
    rng = np.random.default_rng(0)
    vectors, labels = rng.random((80, 6)) < 0.2, rng.integers(4, size=80)
    texts = [
        "C# x.org " + " ".join(f"#Tag{j} #tag{j}," for j in row.nonzero()[0]) for row in vectors
    ]
    tagged = vectors.any(axis=1)
    expected = davies_bouldin_score(vectors[tagged].astype(float), labels[tagged])
    assert metrics.hashtag_davies_bouldin(texts, labels) == pytest.approx(expected)


def test_the_hashtag_index_needs_two_tagged_clusters():
    with pytest.raises(ValueError, match="at least 2 clusters, but they are in 1"):
        metrics.hashtag_davies_bouldin(["#kiwi", None, "https://x.org/#top"], [0, 1, 2])


@pytest.mark.parametrize("form", [np.array, sparse.coo_array])
def test_coherence_by_hand(form):
    X = form(
        [
            [5, 1, 0, 1, 1, 1, 0],
            [1, 2, 0, 0, 1, 1, 0],
            [0, 0, 1, 1, 1, 1, 0],
            [1] + [0] * 3 + [1, 1, 0],
        ]
    )
    pairs = [(0, 1), (0, 2), (1, 3), (4, 5), (0, 6)]
    topics = [np.isin(range(7), pair) for pair in pairs]
    expected = [np.log(0.5 / (0.75 * 0.5)) / np.log(2), -1, 0, 1, -1]
    np.testing.assert_allclose(metrics.topic_coherence(topics, X, n_words=2), expected)
    with pytest.raises(ValueError, match="3 words but X has 7"):
        metrics.topic_coherence(np.eye(3), X)


def test_diversity_by_hand():
    topics = [[3, 2, 1, 0], [0, 3, 2, 1]]
    assert metrics.topic_diversity(topics, n_words=2) == 0.75
    assert metrics.topic_diversity(topics) == 0.5
