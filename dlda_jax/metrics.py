"""Measures of clusters and topics that scikit-learn lacks.

For NMI and ARI use `sklearn.metrics`. A predicted label of -1 counts as one more cluster.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import optimize, sparse, special
from sklearn import metrics, preprocessing, utils

from ._text.texts import as_texts
from ._text.tokenizer import Tokenizer

__all__ = [
    "accuracy",
    "entropy",
    "hashtag_davies_bouldin",
    "purity",
    "topic_coherence",
    "topic_diversity",
]


def purity(labels_true: Any, labels_pred: Any) -> float:
    """The share of rows that belong to the largest class of their cluster; 1 is best.

    >>> purity(["a", "a", "b", "b"], [0, 0, 0, 1])
    0.75
    """
    counts = _contingency(labels_true, labels_pred)
    return float(counts.max(axis=0).sum() / counts.sum())


def entropy(labels_true: Any, labels_pred: Any) -> float:
    """The entropy of the classes within a cluster, weighted by size; 0 is best.

    It is divided by the logarithm of the number of classes, so that 1 is worst.
    """
    counts = _contingency(labels_true, labels_pred).tocoo()
    if counts.shape[0] == 1:
        return 0.0
    sizes = counts.sum(axis=0)[counts.col]
    nats = (counts.data * np.log(sizes / counts.data)).sum() / counts.sum()
    return float(nats / np.log(counts.shape[0]))


def accuracy(labels_true: Any, labels_pred: Any) -> float:
    """The share of rows labelled rightly by the best one-to-one match of clusters to classes."""
    counts = _contingency(labels_true, labels_pred).toarray()
    return float(counts[optimize.linear_sum_assignment(-counts)].sum() / counts.sum())


def hashtag_davies_bouldin(texts: Iterable[Any], labels_pred: Any) -> float:
    """The Euclidean Davies-Bouldin index of the texts' 0/1 hashtag vectors; lower is better.

    Only texts with a hashtag count, and they must lie in at least two clusters. For a fair
    score, the clusters must come from the texts with their hashtags removed. As in scikit-learn,
    two clusters with the same centroid are not compared with each other.
    """
    tags = _hashtags(texts)
    labels = _codes("labels_pred", labels_pred)
    if len(tags) != len(labels):
        raise ValueError(f"There are {len(tags)} texts but {len(labels)} labels.")
    tagged = [row for row, found in enumerate(tags) if found]
    clusters, labels = np.unique(labels[tagged], return_inverse=True)
    if len(clusters) < 2:
        raise ValueError(
            f"The index needs hashtags in at least 2 clusters, but they are in {len(clusters)}."
        )
    # scikit-learn's index takes dense input only, which here would be texts x distinct hashtags.
    binarizer = preprocessing.MultiLabelBinarizer(sparse_output=True)
    vectors = sparse.csr_array(binarizer.fit_transform([tags[row] for row in tagged]), dtype=float)
    rows = np.arange(len(labels))
    means = sparse.csr_array((1 / np.bincount(labels)[labels], (labels, rows)))
    centroids = (means @ vectors).toarray()
    to_own = metrics.euclidean_distances(vectors, centroids)[rows, labels]
    scatter = means @ to_own
    apart = metrics.euclidean_distances(centroids)
    ratios = (scatter[:, None] + scatter[None]) / np.where(apart > 1e-7, apart, np.inf)
    return float(ratios.max(axis=1).mean())


def topic_coherence(topic_word: Any, X: Any, *, n_words: int = 10) -> np.ndarray:
    """Each topic's mean NPMI over the pairs of its top words, from -1 to 1; higher is better.

    `topic_word` is (topics, words). `X` is a (documents, words) count matrix, dense or sparse;
    two words occur together when one document holds both. A pair that never does scores -1.
    """
    top, n_columns = _top_words(topic_word, n_words, fewest=2)
    X = utils.check_array(X, accept_sparse="csc", input_name="X")
    if X.shape[1] != n_columns:
        raise ValueError(f"topic_word has {n_columns} words but X has {X.shape[1]}.")
    present = sparse.csc_array(X > 0, dtype=float)
    first, second = np.triu_indices(top.shape[1], 1)
    scores = np.empty(len(top))
    for topic, words in enumerate(top):
        columns = present[:, words]
        shares = (columns.T @ columns).toarray() / X.shape[0]
        joint, alone = shares[first, second], shares.diagonal()
        npmi = np.where(joint > 0, 1.0, -1.0)
        np.divide(
            special.rel_entr(joint, alone[first] * alone[second]),
            special.entr(joint),
            out=npmi,
            where=(joint > 0) & (joint < 1),
        )
        scores[topic] = npmi.mean()
    return scores


def topic_diversity(topic_word: Any, *, n_words: int = 25) -> float:
    """The share of distinct words among the top words of all topics; 1 means no overlap."""
    top, _ = _top_words(topic_word, n_words, fewest=1)
    return len(np.unique(top)) / top.size


def _top_words(topic_word: Any, n_words: int, *, fewest: int) -> tuple[np.ndarray, int]:
    weights = utils.check_array(
        topic_word, dtype=float, input_name="topic_word", ensure_min_features=fewest
    )
    if not isinstance(n_words, int | np.integer) or n_words < fewest:
        raise ValueError(f"n_words must be a whole number from {fewest} up, not {n_words!r}.")
    return np.argsort(-weights, axis=1, kind="stable")[:, :n_words], weights.shape[1]


def _hashtags(texts: Any) -> list[set[str]]:
    tokenize = Tokenizer(hashtags="keep")
    return [{word for word in tokenize(text) if word[:1] == "#"} for text in as_texts(texts)]


def _codes(name: str, labels: Any) -> np.ndarray:
    """Labels of any hashable kind as 0, 1, ... All missing values are one label."""
    if isinstance(labels, str) or getattr(labels, "ndim", 1) != 1 or not np.iterable(labels):
        raise ValueError(f"{name} must be a one-dimensional sequence of labels.")
    if isinstance(labels, np.ndarray) and labels.dtype.kind in "iu":
        return np.unique(labels, return_inverse=True)[1]
    seen: dict[Any, int] = {}
    values = labels.tolist() if hasattr(labels, "tolist") else labels
    known = (None if isinstance(value, float) and np.isnan(value) else value for value in values)
    try:
        return np.array([seen.setdefault(value, len(seen)) for value in known], np.int64)
    except TypeError as error:
        raise ValueError(f"{name} must hold one label per row: {error}.") from error


def _contingency(labels_true: Any, labels_pred: Any) -> sparse.csr_array:
    """Counts as (classes, clusters)."""
    true, predicted = _codes("labels_true", labels_true), _codes("labels_pred", labels_pred)
    if len(true) != len(predicted) or not len(true):
        raise ValueError(
            f"labels_true has {len(true)} labels and labels_pred {len(predicted)}; "
            "they need the same number, and at least one."
        )
    return sparse.csr_array(metrics.cluster.contingency_matrix(true, predicted, sparse=True))
