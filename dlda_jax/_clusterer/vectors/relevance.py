"""How much each auxiliary text has to say about the short texts, judged without labels.

A long text helps by showing which words belong together. It is relevant if it uses the short
texts' words (coverage), and if the words that it joins are also joined in short texts more often
than by chance (lift). Shared words alone are not enough: any English text has many.
"""

import numpy as np
from scipy import sparse

from ..._threads import by_batch
from .. import recipe
from ..repeats import find_repeats
from .embedding import embed, inverse_document_frequency, tf_idf, word_vectors_from_svd

MIN_RELEVANCE = 0.1
# Chance lifts a few texts of an unrelated corpus over the threshold, but not far.
_MIN_MEAN_RELEVANCE = 0.15
# Another field can pass on common phrases alone. It then forms a group of its own, whose mean is
# below this score, and below this share of the others' mean.
_FOREIGN_RELEVANCE, _FOREIGN_SHARE = 0.25, 0.4

# Samples of these sizes make the cost linear in the auxiliary texts.
_MAX_SHORT = 4_000
_MAX_NEIGHBOR_POOL = 4_000
_NEIGHBORS = 15
_NEIGHBOR_DIMENSIONS = 40
_BATCH_ROWS = 1_024
# The weight, in expected pairs, that pulls a lift with little evidence to its corpus's lift.
_PRIOR_PAIRS = 0.002


def auxiliary_relevance(
    short: sparse.csr_array, auxiliary: sparse.csr_array, *, keeps_order: bool = False
) -> np.ndarray:
    """Coverage × (1 - 1 / lift) for each auxiliary row, from 0 to 1.

    Unless it `keeps_order`, the samples that it takes do not depend on the order of the rows.
    """
    if keeps_order:
        return _relevance(short, auxiliary)
    short_order, order = (find_repeats(part).every_row() for part in (short, auxiliary))
    return _relevance(short[short_order], auxiliary[order])[np.argsort(order)]


def _relevance(short: sparse.csr_array, auxiliary: sparse.csr_array) -> np.ndarray:
    has_words = np.diff(auxiliary.indptr) > 0
    relevance = np.zeros(len(has_words))
    if not has_words.any():
        return relevance
    long = tf_idf(auxiliary[has_words], inverse_document_frequency(auxiliary))
    present = short[_sample(np.flatnonzero(np.diff(short.indptr)), _MAX_SHORT)].sign()
    coverage = _coverage(present, long)
    observed, expected = _shared_pairs(tf_idf(present, inverse_document_frequency(present)), long)

    # One text shares only a few pairs with the short texts, so similar texts pool their evidence.
    neighbors = _similar_rows(long)
    pooled_coverage = np.minimum((coverage + coverage[neighbors].mean(axis=1)) / 2, 1)
    agreement = 1.0
    if expected.sum() > _PRIOR_PAIRS:
        seen = observed[neighbors].mean(axis=1) + _PRIOR_PAIRS * observed.sum() / expected.sum()
        by_chance = expected[neighbors].mean(axis=1) + _PRIOR_PAIRS
        agreement = 1 - by_chance / np.maximum(seen, by_chance)
    relevance[has_words] = pooled_coverage * agreement * (coverage > 0)
    return relevance


def is_worth_using(relevance: np.ndarray) -> np.ndarray:
    """The texts over the threshold, unless they pass so narrowly that chance explains it."""
    passes = relevance >= MIN_RELEVANCE
    return passes & (passes.any() and relevance[passes].mean() >= _MIN_MEAN_RELEVANCE)


def is_foreign(relevance: np.ndarray) -> np.ndarray:
    """The weaker of two groups among the texts that pass, cut by Otsu's rule, if it is far off."""
    scores = np.sort(relevance[relevance >= MIN_RELEVANCE])
    if len(scores) < 2:
        return np.zeros(len(relevance), bool)
    n_below = np.arange(1, len(scores))
    below, above = scores.cumsum()[:-1] / n_below, scores[::-1].cumsum()[-2::-1] / n_below[::-1]
    cut = (n_below * n_below[::-1] * (above - below) ** 2).argmax()
    is_far_off = below[cut] < min(_FOREIGN_RELEVANCE, _FOREIGN_SHARE * above[cut])
    return is_far_off & (relevance <= scores[cut])


def switch_weights(short_share: np.ndarray, long_share: np.ndarray) -> np.ndarray:
    """Each long text's weight, from every text's share of auxiliary topics.

    Topics that the short texts shun are those of another field, and so are the texts on them.
    """
    short, long = (np.column_stack([1 - share, share]) for share in (short_share, long_share))
    use = short.mean(axis=0) / np.maximum(long.mean(axis=0), 1e-6)
    return long @ np.minimum(use / recipe.FULL_USE, 1) ** 2


def _coverage(present: sparse.csr_array, long: sparse.csr_array) -> np.ndarray:
    """The share of each long row that is in short texts' words, relative to a new short text."""
    n_texts = present.sum(axis=0)
    # Good and Turing's estimate of how many of a new short text's words have been seen.
    seen_before = 1 - np.count_nonzero(n_texts == 1) / (n_texts.sum() + 1)
    return long.power(2) @ (n_texts > 0).astype(np.float64) / seen_before


def _shared_pairs(short: sparse.csr_array, long: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """The weight of each long row's word pairs that lie within one short text, and its
    expectation if the short texts' words were shuffled.

    A squared dot product sums over pairs of shared words, from which the pairs of a word with
    itself are taken off.
    """
    short, long = short.astype(np.float64), long.astype(np.float64)
    by_word = short.T.tocsr()
    totals, squares = short.sum(axis=0), short.power(2).sum(axis=0)

    def squared_products(batch: slice) -> np.ndarray:
        products = long[batch] @ by_word
        products.data **= 2
        return products @ np.ones(products.shape[1])

    observed = np.concatenate(by_batch(squared_products, long.shape[0], _BATCH_ROWS))
    observed -= long.power(2) @ squares
    pairs_within_texts = (short.sum(axis=1) ** 2).sum() - squares.sum()
    all_pairs = totals.sum() ** 2 - (totals**2).sum()
    expected = (long @ totals) ** 2 - long.power(2) @ totals**2
    expected *= pairs_within_texts / max(all_pairs, 1)
    return np.maximum(observed, 0), np.maximum(expected, 0)


def _similar_rows(long: sparse.csr_array) -> np.ndarray:
    """For each row, itself and its nearest neighbours."""
    rows = np.arange(long.shape[0])
    n_neighbors = min(_NEIGHBORS, len(rows) // 20)
    if not n_neighbors:
        return rows[:, None]
    pool = _sample(rows, _MAX_NEIGHBOR_POOL)
    points = embed(long, word_vectors_from_svd(long[pool], _NEIGHBOR_DIMENSIONS))
    opposites = -points[pool].T

    def nearest(batch: slice) -> np.ndarray:
        return pool[np.argpartition(points[batch] @ opposites, n_neighbors)[:, :n_neighbors]]

    return np.column_stack([rows, np.concatenate(by_batch(nearest, len(rows), _BATCH_ROWS))])


def _sample(rows: np.ndarray, size: int) -> np.ndarray:
    # A fixed seed: relevance is a property of the texts, and a resumed fit must choose the same.
    return np.sort(np.random.default_rng(0).permutation(rows)[:size])
