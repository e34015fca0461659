"""The rows that a fit learns from. Its work follows the information, not the number of rows."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

# Topics are dear and need few texts. Word vectors are cheap, and gain from more.
_SHORT_ROWS, _SHORT_ROWS_PER_CLUSTER, _FURTHER_ROWS = 50_000, 500, 150_000
_MOST_TOKENS = 2_000_000
_ROWS_PER_RARE_WORD = 2
_FEW_TEXTS = 12


class Repeats(NamedTuple):
    """The first row of each kind, in order, and for every row the place of its kind there."""

    first: np.ndarray
    kind: np.ndarray


class Sample(NamedTuple):
    """Rows of a corpus: the distinct ones, and those of them that the topic model sees.

    `stand_ins` has, for every row of the corpus, the place of its equal in `rows`, or -1.
    """

    distinct: np.ndarray
    rows: np.ndarray
    stand_ins: np.ndarray


def find_repeats(
    counts: sparse.csr_array, vectors: np.ndarray | None = None, *, among: np.ndarray | None = None
) -> Repeats:
    """Rows repeat if their words and `vectors` are the same. Rows are numbered within `among`."""
    rng = np.random.default_rng(0)
    # Two kinds share a sum of random 64-bit numbers too rarely to matter.
    keys = counts.astype(np.uint64) @ rng.integers(2**64, size=counts.shape[1], dtype=np.uint64)
    if vectors is not None:
        bits = np.ascontiguousarray(vectors, np.float32).view(np.uint32)
        factors = rng.integers(2**64, size=bits.shape[1], dtype=np.uint64)
        # Unlike @, this makes no 64-bit copy of the table.
        keys += np.einsum("ij,j->i", bits, factors)
    keys = keys if among is None else keys[among]
    _, first, kind = np.unique(keys, return_index=True, return_inverse=True)
    return Repeats(np.sort(first), np.argsort(np.argsort(first))[kind])


def every_row(counts: sparse.csr_array) -> Sample:
    return Sample(*[np.arange(counts.shape[0])] * 3)


def sample_corpus(counts: sparse.csr_array, n_clusters: int | None) -> Sample:
    """Each distinct row once, and of a large corpus a random part."""
    first, kind = find_repeats(counts)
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


def sample_to_partition(repeats: Repeats, size: int, seed: int) -> np.ndarray:
    """At most `size` rows, in which a text weighs the square root of its copies.

    So a flood of one text can have a cluster to itself, but cannot shape the others.
    """
    copies = np.bincount(repeats.kind)
    weights = np.maximum(np.sqrt(copies / np.median(copies)).round(), 1).astype(int)
    if len(copies) <= _FEW_TEXTS:
        # So few cannot show subjects, and each that recurs may be one.
        weights = np.maximum(weights, np.minimum(copies, 2))
    rows = np.repeat(repeats.first, weights)
    if len(rows) <= size:
        return rows
    return rows[np.sort(np.random.default_rng(seed).choice(len(rows), size, replace=False))]
