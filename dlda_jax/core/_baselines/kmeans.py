"""Spherical k-means: maximise the summed lengths of the clusters' sums of unit rows.

The kernels see padded sizes only; true sizes and limits are array arguments. Their few random
numbers are drawn on the host, which keeps results free of the padding and compilation short.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from scipy import sparse

from .._kernels.matrices import (
    Dense,
    Sparse,
    first_maximum,
    pad_dense,
    pad_sparse,
)
from .._layout.padding import pad, padded_size

_FEWEST_ROWS = 512
_SEED_CANDIDATES = 4
_TOLERANCE = 1e-5
# Cosine distances below this are float32 rounding.
_SAME_DIRECTION = 1e-6


class Splits(NamedTuple):
    """Split j moves the rows of cluster `parents[j]` with `row @ normals[j] > 0` to j + 1."""

    parents: np.ndarray
    normals: np.ndarray
    n_iter: int


class _Split(NamedTuple):
    gain: float
    normal: np.ndarray
    moved: np.ndarray
    n_iter: int


def fit_lloyd(
    rng: np.random.Generator, X: Any, n_clusters: int, *, n_init: int, max_iter: int
) -> tuple[np.ndarray, int]:
    """Centres and iterations of the best start. `X` is dense or CSR, with rows of length 1."""
    rows = _pad_rows(X, padded_size(X.shape[0], _FEWEST_ROWS, coarse_until=2**15), X)
    shape = padded_size(n_clusters, 32), _SEED_CANDIDATES
    limits = np.array([X.shape[0], n_clusters, max_iter], np.int32)
    draws = (rng.random((n_clusters, _SEED_CANDIDATES)) for _ in range(n_init))
    starts = (jax.device_get(lloyd(rows, pad(one, shape, np.float32), limits)) for one in draws)
    centers, _, n_iter = min(starts, key=lambda start: start[1])
    return centers[: X.shape[1], :n_clusters].T, int(n_iter)


@jax.jit
def lloyd(rows: Dense | Sparse, draws: Array, limits: Array) -> tuple[Array, Array, Array]:
    """One start: centres as columns, the summed cosine distance, and the iterations run."""
    n_rows, n_clusters, max_iter = limits
    width = draws.shape[0]
    positions = jnp.arange(rows.shape[0])
    is_row = positions < n_rows
    is_cluster = jnp.arange(width) < n_clusters

    def improving(state: tuple[Array, ...]) -> Array:
        _, inertia, previous, iteration = state
        return (iteration < max_iter) & ((iteration < 2) | (inertia < previous * (1 - _TOLERANCE)))

    def iterate(state: tuple[Array, ...]) -> tuple[Array, ...]:
        centers, previous, _, iteration = state
        best, labels = first_maximum(jnp.where(is_cluster[None], rows.times(centers), -2))
        distances = jnp.where(is_row, 1 - best, 0)
        # Most sparse rows share nothing with any seed, and must not all join the first.
        labels = jnp.where((iteration == 0) & (best == 0), width, labels)
        # An empty cluster takes the row that fits worst.
        is_empty = is_cluster & ~centers.any(axis=0)
        moves = is_empty.any() & (distances.max() > _SAME_DIRECTION)
        labels = jnp.where(moves & (positions == distances.argmax()), is_empty.argmax(), labels)
        sums = rows.sum_rows(labels, width)
        return _unit_columns(sums), distances.sum(), previous, iteration + 1

    unknown = jnp.float32(jnp.inf)
    start: tuple[Array, ...] = (
        _seed(rows, draws, is_row, n_clusters),
        unknown,
        unknown,
        jnp.int32(0),
    )
    centers, inertia, _, n_iter = lax.while_loop(improving, iterate, start)
    return centers, inertia, n_iter


def _seed(rows: Dense | Sparse, draws: Array, is_row: Array, n_clusters: Array) -> Array:
    """Greedy k-means++: of a few rows drawn by distance, take the one that helps most."""
    positions = jnp.arange(rows.shape[0])[:, None]

    def add_seed(cluster: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        centers, distances = state
        cumulative = jnp.cumsum(distances)
        drawn = (cumulative[:, None] < ((1 - draws[cluster]) * cumulative[-1])[None]).sum(axis=0)
        candidates = rows.transposed_times((positions == drawn[None]).astype(jnp.float32))
        shortened = jnp.clip(1 - rows.times(candidates), 0, distances[:, None])
        # The first seed is simply drawn, so that starts differ.
        choice = jnp.where(cluster == 0, 0, shortened.sum(axis=0).argmin())
        return centers.at[:, cluster].set(candidates[:, choice]), shortened[:, choice]

    start = jnp.zeros((rows.shape[1], len(draws)), jnp.float32), 2 * is_row.astype(jnp.float32)
    return lax.fori_loop(np.int32(0), n_clusters, add_seed, start)[0]


def fit_bisections(
    rng: np.random.Generator, X: Any, n_clusters: int, *, n_init: int, max_iter: int
) -> Splits:
    """Split the cluster whose best trial gains most, until there are enough or none gains."""
    members = [np.arange(X.shape[0])]
    pending: dict[int, _Split] = {}
    parents, normals, n_iter = [], [], 1
    while len(members) < n_clusters:
        for cluster, rows in enumerate(members):
            if cluster not in pending:
                pending[cluster] = _best_split(rng, X, rows, n_init, max_iter)
        parent = max(pending, key=lambda cluster: pending[cluster].gain)
        split = pending.pop(parent)
        if split.gain <= 0:
            break
        members.append(members[parent][split.moved])
        members[parent] = members[parent][~split.moved]
        parents.append(parent)
        normals.append(split.normal)
        n_iter = max(n_iter, split.n_iter)
    return Splits(np.array(parents, np.int64), np.reshape(normals, (-1, X.shape[1])), n_iter)


def _best_split(
    rng: np.random.Generator, X: Any, members: np.ndarray, n_trials: int, max_iter: int
) -> _Split:
    subset, n_rows = X[members], len(members)
    room = padded_size(X.shape[0], _FEWEST_ROWS)
    # A few sizes serve all the clusters of one fit.
    while room // 4 >= max(n_rows, _FEWEST_ROWS):
        room //= 4
    sides = pad(rng.random((n_rows, n_trials)) < 0.5, (room, n_trials), bool)
    coins = pad(rng.integers(2**32, size=n_rows), (room,), np.uint32)
    seeds = rng.integers(max(n_rows, 1), size=(2, 1, n_trials), dtype=np.int32)
    rows, limits = _pad_rows(subset, room, X), np.array([n_rows, max_iter], np.int32)
    normal, n_iter = jax.device_get(bisect(rows, seeds, sides, coins, *limits))
    normal = normal[: X.shape[1]].astype(np.float64)
    moved = subset @ normal > 0
    first, second = (subset.T @ np.stack([~moved, moved], axis=1).astype(np.float64)).T
    gain = np.linalg.norm(first) + np.linalg.norm(second) - np.linalg.norm(first + second)
    return _Split(float(gain) - _SAME_DIRECTION, normal, moved, int(n_iter))


@jax.jit
def bisect(
    rows: Dense | Sparse, seeds: Array, sides: Array, coins: Array, n_rows: Array, max_iter: Array
) -> tuple[Array, Array]:
    """Refine several trial splits at once, and give the normal of the best one's hyperplane.

    A row starts with the nearer of a trial's two seed rows, or in a tie as `sides` says.
    As in CLUTO, a row changes sides when that raises the objective, reckoned without the row's
    own share in its cluster; Lloyd's rule barely moves short texts, which resemble their cluster
    mainly through themselves. CLUTO moves one row at a time. Here a random half of the rows
    may move at once, since similar rows that all moved would swap sides for ever.
    """
    positions = jnp.arange(rows.shape[0])[:, None]
    is_row = positions < n_rows
    first_seeds, second_seeds = (positions[None] == seeds).astype(jnp.float32)
    leaning = rows.times(rows.transposed_times(second_seeds - first_seeds))
    sides = jnp.where(leaning == 0, sides, leaning > 0)
    total = rows.transposed_times(is_row.astype(jnp.float32))
    total_dots = rows.times(total)
    least_gain = _TOLERANCE * jnp.maximum(n_rows - _lengths(total)[0, 0], 0)

    def improving(state: tuple[Array, ...]) -> Array:
        _, _, open_gain, iteration = state
        return (iteration < max_iter) & (open_gain > least_gain)

    def iterate(state: tuple[Array, ...]) -> tuple[Array, ...]:
        sides, second, _, iteration = state
        dots = rows.times(second)
        lengths = _lengths(total - second), _lengths(second)
        sign = jnp.where(sides, jnp.float32(-1), jnp.float32(1))
        gains = _growth(lengths[0], -sign * (total_dots - dots)) + _growth(lengths[1], sign * dots)
        gains = jnp.where(is_row & (gains > _SAME_DIRECTION), gains, 0)
        may_move = (coins >> (iteration % 32).astype(jnp.uint32)) & 1 == 1
        sides ^= (gains > 0) & may_move[:, None]
        second = rows.transposed_times(sides.astype(jnp.float32))
        return sides, second, gains.sum(axis=0).mean(), iteration + 1

    second = rows.transposed_times(sides.astype(jnp.float32))
    start: tuple[Array, ...] = (sides, second, jnp.float32(jnp.inf), jnp.int32(0))
    _, second, _, n_iter = lax.while_loop(improving, iterate, start)
    best = (_lengths(total - second) + _lengths(second)).argmax()
    return (_unit_columns(second) - _unit_columns(total - second))[:, best], n_iter


def _growth(length: Array, dots: Array) -> Array:
    """|s + x| - |s| for a unit x, from |s| and s . x, without cancellation."""
    change = 2 * dots + 1
    return change / (jnp.sqrt(jnp.maximum(length**2 + change, 0)) + length)


def _lengths(columns: Array) -> Array:
    return jnp.sqrt((columns**2).sum(axis=0, keepdims=True))


def _unit_columns(columns: Array) -> Array:
    return columns / jnp.maximum(_lengths(columns), 1e-20)


def _pad_rows(subset: Any, n_rows: int, whole: Any) -> Dense | Sparse:
    if sparse.issparse(subset):
        return pad_sparse(subset, n_rows, whole.nnz)
    return pad_dense(subset, n_rows)
