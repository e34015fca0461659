"""Information-theoretic co-clustering of corpora that share their word clusters.

Each corpus is a joint distribution of rows and words, scaled by its weight. The objective is
the weighted sum of the mutual information that the clusters lose, I(rows; words) minus
I(row clusters; word clusters). Each half-step is the best assignment given the current tables,
and the tables are refreshed after each, so the objective never rises.
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import sparse, special

from .._kernels.matrices import Sparse, first_maximum, matmul, pad_sparse
from .._layout.padding import pad, padded_size

# Stands for a probability of zero, whose logarithm would turn 0 * -inf into NaN.
SMALLEST_PROBABILITY = 1e-30

_TOLERANCE = 1e-5


class Coclustering(NamedTuple):
    """Row labels and a (row clusters, word clusters) table per corpus, and the word labels."""

    row_labels: list[np.ndarray]
    word_labels: np.ndarray
    tables: list[np.ndarray]
    objectives: np.ndarray


def fit_coclusters(
    joints: Sequence[sparse.csr_array],
    row_labels: Sequence[np.ndarray],
    word_labels: np.ndarray,
    *,
    max_iter: int,
) -> Coclustering:
    """Improve the given labels. `objectives` has the start's value, then one per iteration."""
    n_word_clusters = int(word_labels.max()) + 1
    sizes = [int(labels.max()) + 1 for labels in row_labels]
    width = padded_size(max(n_word_clusters, *sizes), 32)
    padded = [pad_sparse(joint, padded_size(joint.shape[0], 2048), joint.nnz) for joint in joints]
    rows = [pad(old, (x.shape[0],), np.int32) for old, x in zip(row_labels, padded, strict=True)]
    words = pad(word_labels, (padded[0].shape[1],), np.int32)
    whole = sum(map(_information, joints))
    objectives: list[float] = []
    while True:
        tables, next_rows, next_words = jax.device_get(step(padded, rows, words, width=width))
        objectives.append(whole - sum(map(_information, tables)))
        has_settled = len(objectives) > 1 and objectives[-2] - objectives[-1] <= _TOLERANCE
        if has_settled or len(objectives) > max_iter:
            break
        rows, words = next_rows, next_words
    return Coclustering(
        [labels[: joint.shape[0]] for labels, joint in zip(rows, joints, strict=True)],
        words[: len(word_labels)],
        [table[:size, :n_word_clusters] for table, size in zip(tables, sizes, strict=True)],
        np.array(objectives),
    )


def _step(
    joints: list[Sparse], rows: list[Array], words: Array, *, width: int
) -> tuple[list[Array], list[Array], Array]:
    """The tables of the given labels, then new labels for the rows and for the words."""
    tables, new_rows = [], []
    word_scores = jnp.zeros((len(words), width), jnp.float32)
    word_cluster_mass = jnp.zeros(width, jnp.float32)
    members = jax.nn.one_hot(words, width, dtype=jnp.float32)
    for joint, labels in zip(joints, rows, strict=True):
        table = matmul(joint.sum_rows(labels, width).T, members)
        labels = _best(joint.times(_log_conditional(table).T[words]), table.sum(axis=1))
        by_word = joint.sum_rows(labels, width)
        refreshed = matmul(members.T, by_word)
        word_scores += matmul(by_word, _log_conditional(refreshed).T)
        word_cluster_mass += refreshed.sum(axis=1)
        tables.append(table)
        new_rows.append(labels)
    return tables, new_rows, _best(word_scores, word_cluster_mass)


step = jax.jit(_step, static_argnames="width")


def _log_conditional(table: Array) -> Array:
    totals = jnp.maximum(table.sum(axis=1, keepdims=True), SMALLEST_PROBABILITY)
    return jnp.log(jnp.maximum(table / totals, SMALLEST_PROBABILITY))


def _best(scores: Array, cluster_mass: Array) -> Array:
    return first_maximum(jnp.where(cluster_mass[None] > 0, scores, -jnp.inf))[1]


def _information(joint: sparse.csr_array | np.ndarray) -> float:
    """The mutual information of a joint distribution, times its total weight."""
    cells = sparse.coo_array(joint, dtype=np.float64)
    margins = special.entr(cells.sum(axis=0)).sum() + special.entr(cells.sum(axis=1)).sum()
    return float(margins - special.entr(cells.data).sum() - special.entr(cells.sum()))
