"""The rows that a fit learns from. Repeats count once, and a large corpus is sampled."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..repeats import Repeats

# Topics are dear and need few texts. Word vectors are cheap, and gain from more.
_SHORT_ROWS, _SHORT_ROWS_PER_CLUSTER, _FURTHER_ROWS = 50_000, 500, 250_000
_MOST_TOKENS, _FEWEST_AUXILIARY_TOKENS = 2_500_000, 100_000
_ROWS_PER_RARE_WORD = 2


class Sample(NamedTuple):
    """Rows of a corpus: the distinct ones, and those of them that the topic model sees.

    `stand_ins` has, for every row of the corpus, the place of its equal in `rows`, or -1.
    """

    distinct: np.ndarray
    rows: np.ndarray
    stand_ins: np.ndarray

    @property
    def is_part(self) -> bool:
        return len(self.rows) < len(self.distinct)


def every_row(order: np.ndarray) -> Sample:
    return Sample(order, order, np.argsort(order))


def sample_corpora(
    corpora: Sequence[sparse.csr_array],
    repeats: Sequence[Repeats],
    n_clusters: int | None,
    limits: tuple[int, int] | None = None,
) -> list[Sample]:
    """Each distinct short and auxiliary text once, and of a large corpus a random part.

    The auxiliary texts are thinned as much as the short ones, or they would take over the topics.
    `limits` instead gives each corpus's most rows and tokens.
    """
    rows, tokens = limits or (_SHORT_ROWS, _MOST_TOKENS)
    rows = max(rows, _SHORT_ROWS_PER_CLUSTER * (n_clusters or 0))
    short = _sample(corpora[0], repeats[0], rows, tokens)
    if short.is_part and limits is None:
        thinned = corpora[1].sum() * len(short.rows) / len(short.distinct)
        tokens = min(tokens, max(thinned, _FEWEST_AUXILIARY_TOKENS))
    return [short, _sample(corpora[1], repeats[1], rows, tokens)]


def _sample(counts: sparse.csr_array, repeats: Repeats, most_rows: int, most_tokens: int) -> Sample:
    first, kind = repeats
    chosen = _random_part(counts.sum(axis=1)[first], most_rows, most_tokens)
    places = np.full(len(first), -1)
    places[chosen] = np.arange(len(chosen))
    return Sample(first, first[chosen], places[kind])


def further_rows(counts: sparse.csr_array, sample: Sample, seen: np.ndarray) -> np.ndarray:
    """More rows for the word vectors: a random part, and a few for each word that is not `seen`."""
    outside = sample.distinct[sample.stand_ins[sample.distinct] < 0]
    by_word = counts[outside][:, np.flatnonzero(~seen)].tocsc()
    rank = np.arange(by_word.nnz) - np.repeat(by_word.indptr[:-1], np.diff(by_word.indptr))
    some = _random_part(counts.sum(axis=1)[outside], _FURTHER_ROWS, _MOST_TOKENS)
    return outside[np.union1d(by_word.indices[rank < _ROWS_PER_RARE_WORD], some)]


def _random_part(lengths: np.ndarray, most_rows: int, most_tokens: int) -> np.ndarray:
    # A fixed seed, since a resumed fit must choose the same.
    order = np.random.default_rng(0).permutation(len(lengths))[:most_rows]
    return np.sort(order[np.cumsum(lengths[order]) - lengths[order] < most_tokens])
