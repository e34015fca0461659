"""Topics of new documents, and how well the topics predict them.

A document is padded to a length, and batched to a size, that depend on it alone. So its result
does not depend on its neighbours, and a few compilations serve all batches.
"""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from scipy import sparse

from .._kernels.tables import padded_width
from .._layout.backends import backend
from .._layout.padding import padded_size
from ._averages import shares_given
from ._inference import expected_counts
from ._priors import Priors

_SHORTEST, _LENGTH_STEP = 8, 4
_SCORED_AT_ONCE, _CELLS_AT_ONCE = 2**14, 2**17


def fold_in(
    topic_word: np.ndarray,
    priors: Sequence[Priors],
    counts: sparse.csr_array,
    *,
    is_auxiliary: bool = False,
) -> np.ndarray:
    """Expected counts, (chains, documents, topics), under each chain's topics and priors."""
    n_chains, n_topics, n_words = topic_word.shape
    tables = np.zeros((n_chains, padded_size(n_words, 96), n_topics), np.float32)
    tables[:, :n_words] = topic_word.transpose(0, 2, 1)
    chains = [*zip(map(jax.device_put, tables), priors, strict=True)]
    result = np.empty((n_chains, counts.shape[0], n_topics), np.float32)
    distinct = np.diff(counts.indptr)
    cells = backend().fold_in_cells
    length, done = _SHORTEST, np.zeros(len(distinct), bool)
    while not done.all():
        rows = np.flatnonzero(~done & (distinct <= length))
        size = max(1, cells // (length * padded_width(n_topics)))
        for start in range(0, len(rows), size):
            batch = rows[start : start + size]
            padded = _pad(counts[batch], size, length)
            found = [_infer_batch(*chain, *padded, is_auxiliary) for chain in chains]
            result[:, batch] = np.stack(found)[:, : len(batch)]
        done[rows] = True
        length *= _LENGTH_STEP
    return result


def shares(
    expected: np.ndarray,
    priors: Priors,
    *,
    is_auxiliary: Any = False,
    summed: Sequence[np.ndarray] = (),
) -> list[np.ndarray]:
    """Documents' topic shares, their shares within each block, and their switch shares.

    With one block, the first two are one array.
    """
    priors, flags = jax.device_get(priors), np.broadcast_to(is_auxiliary, len(expected))
    whole = np.empty(expected.shape, np.float32)
    within_block = np.empty_like(whole) if priors.n_auxiliary_topics else whole
    tables = [whole, within_block, np.empty(len(whole), np.float32)]
    size = _CELLS_AT_ONCE // expected.shape[1]
    for start in range(0, len(expected), size):
        rows = slice(start, start + size)
        given: Any = expected[rows], flags[rows], priors, rows, [t[rows] for t in summed] or None
        for table, part in zip(tables, shares_given(*given), strict=True):
            table[rows] = part
    return tables


def completion_log_likelihood(
    topic_word: np.ndarray, priors: Priors, counts: sparse.csr_array
) -> float:
    """The mean log probability of every second token of each document, given the others."""
    ends = np.cumsum(counts.data, dtype=np.int64)
    row = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    position = ends - counts.data - np.concatenate([[0], ends])[counts.indptr[row]]
    held_out = (counts.data + (position % 2 == 0)) // 2
    if not held_out.any():
        raise ValueError("X has no tokens to score.")
    seen = sparse.csr_array((counts.data - held_out, (row, counts.indices)), counts.shape)
    seen.eliminate_zeros()
    doc_topic = shares(fold_in(topic_word[None], [priors], seen)[0], priors)[0]
    word_topic, total = np.ascontiguousarray(topic_word.T), 0.0
    for start in range(0, len(row), _SCORED_AT_ONCE):
        cells = slice(start, start + _SCORED_AT_ONCE)
        probability = (doc_topic[row[cells]] * word_topic[counts.indices[cells]]).sum(axis=1)
        total += (held_out[cells] * np.log(probability, dtype=np.float64)).sum()
    return float(total / held_out.sum())


def _pad(batch: sparse.csr_array, size: int, length: int) -> tuple[np.ndarray, np.ndarray]:
    words, counts = np.zeros((2, size, length), np.int32)
    is_word = np.arange(length) < np.diff(batch.indptr)[:, None]
    words[: len(is_word)][is_word], counts[: len(is_word)][is_word] = batch.indices, batch.data
    return words, counts


@jax.jit
def _infer_batch(
    word_topic: jax.Array, priors: Priors, words: jax.Array, counts: jax.Array, corpus: jax.Array
) -> jax.Array:
    return jax.vmap(expected_counts, (0, 0, None, None))(word_topic[words], counts, corpus, priors)
