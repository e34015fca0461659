"""The rows that a fit learns from. Repeats count once, and a large corpus is sampled."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..repeats import Repeats

# Topics are dear and need few texts. Word vectors are cheap, and gain from more.
_SHORT_ROWS, _SHORT_ROWS_PER_CLUSTER, _FURTHER_ROWS = 50_000, 500, 150_000
_MOST_TOKENS = 2_000_000
_ROWS_PER_RARE_WORD = 2


class Sample(NamedTuple):
    """Rows of a corpus: the distinct ones, and those of them that the topic model sees.

    `stand_ins` has, for every row of the corpus, the place of its equal in `rows`, or -1.
    """

    distinct: np.ndarray
    rows: np.ndarray
    stand_ins: np.ndarray


def every_row(order: np.ndarray) -> Sample:
    return Sample(order, order, np.argsort(order))


def sample_corpus(counts: sparse.csr_array, repeats: Repeats, n_clusters: int | None) -> Sample:
    """Each distinct row once, and of a large corpus a random part."""
    first, kind = repeats
    chosen = _random_part(
        counts.sum(axis=1)[first], max(_SHORT_ROWS, _SHORT_ROWS_PER_CLUSTER * (n_clusters or 0))
    )
    places = np.full(len(first), -1)
    places[chosen] = np.arange(len(chosen))
    return Sample(first, first[chosen], places[kind])


def further_rows(counts: sparse.csr_array, sample: Sample, seen: np.ndarray) -> np.ndarray:
    """More rows for the word vectors: a random part, and a few for each word that is not `seen`."""
    outside = sample.distinct[sample.stand_ins[sample.distinct] < 0]
    by_word = counts[outside][:, np.flatnonzero(~seen)].tocsc()
    rank = np.arange(by_word.nnz) - np.repeat(by_word.indptr[:-1], np.diff(by_word.indptr))
    some = _random_part(counts.sum(axis=1)[outside], _FURTHER_ROWS)
    return outside[np.union1d(by_word.indices[rank < _ROWS_PER_RARE_WORD], some)]


def _random_part(lengths: np.ndarray, most_rows: int) -> np.ndarray:
    # A fixed seed, since a resumed fit must choose the same.
    order = np.random.default_rng(0).permutation(len(lengths))[:most_rows]
    return np.sort(order[np.cumsum(lengths[order]) - lengths[order] < _MOST_TOKENS])
