"""Joining small pieces of a corpus into clusters, and judging clusters by their words."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._fitting.labels import membership

# The words of an imagined background text in each cluster, per word of the vocabulary.
_SMOOTHING = 0.1
_LEAST_DISTANCE = 1e-3


class Linkage(NamedTuple):
    """Joining two groups costs d(vectors) · d(words)^words · (n1 n2 / (n1 + n2))^size.

    Each d is a cosine distance between the groups' sums. (0, 1) is nearly Ward's rule, which
    favours equal sizes; a lower `size` lets the pieces of one large subject join first.
    """

    words: float
    size: float


WARD = Linkage(0, 1)


class Score(NamedTuple):
    """Mean log probabilities of a text's cluster, and of its words given that cluster."""

    cluster: float
    words: float


class Pieces(NamedTuple):
    """The sizes of groups of texts, and the dot products of their sums."""

    sizes: np.ndarray
    by_vector: np.ndarray
    by_word: np.ndarray


def describe_pieces(rows: np.ndarray, weighted: sparse.csr_array, labels: np.ndarray) -> Pieces:
    members = membership(labels).T
    vectors, words = members @ rows, members @ weighted
    return Pieces(members.sum(axis=1), vectors @ vectors.T, (words @ words.T).toarray())


def join(pieces: Pieces, linkage: Linkage) -> Iterator[np.ndarray]:
    """Each piece's group, named by one of its pieces: first all apart, then one fewer each time."""
    sizes, *products = (np.array(part, np.float64) for part in pieces)
    groups, is_open = np.arange(len(sizes)), np.ones(len(sizes), bool)

    def costs_from(at: int) -> np.ndarray:
        vectors, words = (
            1 - table[at] / np.sqrt(np.maximum(table[at, at] * table.diagonal(), 1e-20))
            for table in products
        )
        balance = sizes[at] * sizes / (sizes[at] + sizes)
        costs = vectors * np.maximum(words, _LEAST_DISTANCE) ** linkage.words
        return np.where(is_open & (groups != at), costs * balance**linkage.size, np.inf)

    costs = np.array([costs_from(at) for at in range(len(sizes))])
    nearest = costs.argmin(axis=1)
    yield groups.copy()
    for _ in range(len(sizes) - 1):
        kept = int(np.take_along_axis(costs, nearest[:, None], axis=1).argmin())
        gone = nearest[kept]
        for table in products:
            table[kept] += table[gone]
            table[:, kept] += table[:, gone]
        sizes[kept] += sizes[gone]
        groups[groups == gone], is_open[gone] = kept, False
        costs[gone] = costs[:, gone] = np.inf
        costs[kept] = costs[:, kept] = costs_from(kept)
        # The cheapest pair is found from either side, so only these rows need another look.
        stale = np.flatnonzero(is_open & ((nearest == kept) | (nearest == gone) | (groups == kept)))
        nearest[stale] = costs[stale].argmin(axis=1)
        yield groups.copy()


class WordScore:
    """Scores a partition by how well each text is predicted from all the others.

    The cost of naming the cluster is what favours unequal sizes: a large subject is cut up only
    where its parts predict their words better by more than that.
    """

    def __init__(self, counts: sparse.csr_array) -> None:
        self._rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
        _, self._words, n_texts = np.unique(counts.indices, return_inverse=True, return_counts=True)
        self._n_words, self._background = len(n_texts), _SMOOTHING * len(n_texts)
        self._prior = self._background * (n_texts[self._words] - 0.5) / max(counts.nnz, 1)

    def __call__(self, labels: np.ndarray) -> Score:
        owners = labels[self._rows]
        cells = owners * self._n_words + self._words
        others, totals = np.bincount(cells)[cells] - 1, np.bincount(owners)[owners]
        words = np.log((others + self._prior) / (totals + self._background)).sum()
        return Score(np.log(np.bincount(labels)[labels] / len(labels)).mean(), words / len(labels))
