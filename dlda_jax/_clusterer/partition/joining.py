"""Joining small pieces of a corpus into clusters, the cheapest pair first."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._fitting.labels import membership

_LEAST_DISTANCE = 1e-3


class Pieces(NamedTuple):
    """The sizes of groups of texts, and the dot products of their sums."""

    sizes: np.ndarray
    by_vector: np.ndarray
    by_word: np.ndarray


def describe_pieces(rows: np.ndarray, weighted: sparse.csr_array, labels: np.ndarray) -> Pieces:
    members = membership(labels).T
    vectors, words = members @ rows, members @ weighted
    return Pieces(members.sum(axis=1), vectors @ vectors.T, (words @ words.T).toarray())


def join(pieces: Pieces, word_power: float, size_power: float) -> Iterator[np.ndarray]:
    """Each piece's group, named by one of its pieces: first all apart, then one fewer each time.

    Two groups cost d(vectors) · d(words)^word_power · (n1 n2 / (n1 + n2))^size_power, where each
    d is a cosine distance between their sums. Powers of 0 and 1 are nearly Ward's rule.
    """
    sizes, *products = (np.array(part, np.float64) for part in pieces)
    groups, is_open = np.arange(len(sizes)), np.ones(len(sizes), bool)

    def costs_from(at: int) -> np.ndarray:
        vectors, words = (
            1 - table[at] / np.sqrt(np.maximum(table[at, at] * table.diagonal(), 1e-20))
            for table in products
        )
        balance = sizes[at] * sizes / (sizes[at] + sizes)
        costs = vectors * np.maximum(words, _LEAST_DISTANCE) ** word_power
        return np.where(is_open & (groups != at), costs * balance**size_power, np.inf)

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
