"""Starts for EM: k-means on a spectral embedding, then annealed leave-one-out sweeps.

With many features, EM hardly moves a row, because the row's own ones are part of its cluster's
rates. The sweeps judge each row by the other rows alone, with the rates integrated out. All rows
move at once, so this is a search and not an exact sampler. It begins with half as many clusters
again and closes the weakest, since k-means tends to split large groups and join small ones.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy.linalg import solve_triangular
from jaxtyping import Array, Bool, Float, Int

from .._kernels.bits import matmul
from .._kernels.matrices import first_maximum
from ._data import Block, Counts, Data, over_clusters, spread
from ._em import MOST_RATE, State, maximize
from ._prior import empirical_prior

_EXTRA_AXES = 3
_N_POWER_STEPS = 6
_RIDGE = 1e-4
_N_LLOYD_STEPS = 6
_TEMPERATURES = np.linspace(1.3, 0.3, 20, dtype=np.float32)
# The share of the spare clusters still open after each sweep.
_SPARE_SHARES = np.interp(np.arange(20), [3, 10], [1, 0]).astype(np.float32)
_PSEUDO_COUNT = 0.1


@partial(jax.jit, static_argnames="n_clusters")
def init(key: Array, data: Data, n_clusters: int, *, feature_prior: Any = None) -> State:
    """A start for EM. Map it over keys for several starts.

    `feature_prior` is (a, b), both at least 1, or None for the constrained empirical Bayes prior
    of this start. Objectives can be compared only under one prior. Of a very large table only
    one block of rows is searched, so the rows should come in random order.
    """
    if n_clusters < 1:
        raise ValueError(f"n_clusters must be at least 1, not {n_clusters}.")
    is_cluster = jnp.ones(n_clusters, bool)
    embedding_key, search_key = jax.random.split(key)
    points = embed(embedding_key, data, is_cluster)
    counts, _ = search(search_key[None], data, points, is_cluster)
    counts = jax.tree.map(lambda leaf: leaf[0], counts)
    if feature_prior is None:
        mean_size = data._blocks.weights.sum() / n_clusters
        feature_prior = empirical_prior(counts, data._is_feature, mean_size)
    return first_state(counts, jnp.asarray(feature_prior, jnp.float32), is_cluster)


def first_state(counts: Counts, prior: Array, is_cluster: Bool[Array, " clusters"]) -> State:
    """Parameters from a partition's counts, kept off 0 and 1, which EM could never leave."""
    sizes = counts.sizes + _PSEUDO_COUNT * spread(is_cluster, counts.sizes)
    pooled = (counts.ones.sum(axis=-2, keepdims=True) + _PSEUDO_COUNT) / (
        counts.trials.sum(axis=-2, keepdims=True) + 2 * _PSEUDO_COUNT
    )
    smoothed = Counts(sizes=sizes, ones=counts.ones + pooled, trials=counts.trials + 1)
    return maximize(smoothed, prior, spread(is_cluster, sizes))


@jax.jit
def embed(
    key: Array, data: Data, is_cluster: Bool[Array, " clusters"]
) -> Float[Array, "axes rows"]:
    """Latent semantic analysis: unit TF-IDF rows on the leading axes, by subspace iteration."""
    block = _first_block(data)
    totals = block.count(jnp.ones((1, len(block.weights)), jnp.float32))
    idf = 1 + jnp.log((1 + totals.trials) / (1 + totals.ones))
    rates = totals.ones / jnp.maximum(totals.trials, 1e-30)

    def times(table: Array) -> Array:
        # Missing cells stand at their column's rate, so that rows do not group by their gaps.
        both = jnp.hstack([table, table * rates]) if block.has_missing else table
        return block.bits.times(both)

    inverse_squares = 1 / jnp.maximum(times(idf**2), 1)

    def improve(_: Array, axes: Array) -> Array:
        sums = block.count(times(axes * idf) * inverse_squares)
        filled = sums.ones
        if block.has_missing:
            filled += rates * (sums.sizes[:, None] - sums.trials)
        return _orthonormal(filled * idf)

    n_axes = min(_with_spares(len(is_cluster)) + _EXTRA_AXES, idf.shape[1])
    axes = jax.random.uniform(key, (n_axes, idf.shape[1]), jnp.float32, -1, 1)
    axes = lax.fori_loop(0, _N_POWER_STEPS, improve, axes)
    is_axis = jnp.arange(n_axes) < _with_spares(is_cluster.sum()) + _EXTRA_AXES
    return _unit(times(axes * idf) * is_axis[:, None], axis=0)


@jax.jit
def search(
    keys: Array, data: Data, points: Float[Array, "axes rows"], is_cluster: Bool[Array, " clusters"]
) -> tuple[Counts, Float[Array, " starts"]]:
    """For each key, the counts of a good partition and its leave-one-out log-likelihood."""
    block = _first_block(data)
    n_clusters = is_cluster.sum()
    # A sweep takes one whole row out of its cluster, so light rows are scaled up.
    scale = jnp.maximum((block.weights > 0).sum() / block.weights.sum(), 1)
    block = replace(block, weights=block.weights * scale)
    slots = jnp.arange(_with_spares(len(is_cluster)))
    is_open = slots < _with_spares(n_clusters)
    seed_keys, sweep_keys = jax.vmap(jax.random.split, out_axes=1)(keys)
    labels = jax.vmap(lambda key: _k_means(key, points, block.weights, is_open))(seed_keys)

    def sweep(carry: tuple[Array, Array], plan: tuple[Any, ...]) -> tuple[Any, Array]:
        labels, is_open = carry
        temperature, spare_share, draws = plan
        is_member = labels[:, None] == slots[None, :, None]
        scores = _leave_one_out(block, is_member, data._is_feature)
        n_kept = n_clusters + (spare_share * (_with_spares(n_clusters) - n_clusters)).astype(int)
        is_open = lax.fori_loop(
            n_kept,
            is_open[0].sum(),
            lambda _, is_open: _close_weakest(scores, block.weights, is_open),
            is_open,
        )
        scores = jnp.where(is_open[..., None], scores, -jnp.inf)
        highest = over_clusters(jnp.maximum, scores)
        labels = _choose(jnp.exp((scores - highest) / temperature), draws)
        return (labels, is_open), matmul(highest[:, 0], block.weights)

    shape = (len(_TEMPERATURES), len(block.weights))
    draws = jax.vmap(lambda key: jax.random.uniform(key, shape, jnp.float32), out_axes=1)(
        sweep_keys
    )
    start = (labels, jnp.tile(is_open, (len(keys), 1)))
    (labels, is_open), fits = lax.scan(sweep, start, (_TEMPERATURES, _SPARE_SHARES, draws))
    numbers = jnp.take_along_axis(jnp.cumsum(is_open, axis=1) - 1, labels, axis=1)
    is_member = numbers[:, None] == slots[None, : len(is_cluster), None]
    return block.count(is_member.astype(jnp.float32)), fits[-1]


def _with_spares(n_clusters: Any) -> Any:
    return n_clusters + n_clusters // 2


def _k_means(
    key: Array,
    points: Float[Array, "axes rows"],
    weights: Float[Array, " rows"],
    is_open: Bool[Array, " slots"],
) -> Int[Array, " rows"]:
    """Lloyd's steps from seeds drawn by their squared distance to the earlier ones."""

    def add_seed(distances: Array, draw: Array) -> tuple[Array, Array]:
        cumulative = jnp.cumsum(weights * distances**2)
        seed = points[:, (cumulative < (1 - draw) * cumulative[-1]).sum()]
        return jnp.clip(1 - matmul(seed, points), 0, distances), seed

    def improve(_: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        cosines = jnp.where(is_open[:, None], matmul(carry[0], points), -2)
        labels = first_maximum(cosines.T)[1]
        shares = (labels[None] == jnp.arange(len(is_open))[:, None]) * weights[None]
        return _unit(matmul(shares, points.T), axis=1), labels

    draws = jax.random.uniform(key, is_open.shape, jnp.float32)
    _, seeds = lax.scan(add_seed, jnp.full_like(weights, 2), draws)
    return lax.fori_loop(0, _N_LLOYD_STEPS, improve, (seeds, jnp.zeros_like(weights, jnp.int32)))[1]


def _leave_one_out(
    block: Block, is_member: Bool[Array, "starts slots rows"], is_feature: Bool[Array, " features"]
) -> Float[Array, "starts slots rows"]:
    """The log of each cluster's size and of its predictive probability, without the row itself."""
    counts = block.count(is_member.astype(jnp.float32))
    trials = jnp.where(spread(is_feature, counts.ones), counts.trials, 0)
    a, b = _moment_prior(counts.ones[None], trials[None])
    own = jnp.arange(2, dtype=jnp.float32)[:, None, None, None]
    total = a + b + jnp.maximum(counts.trials[None] - own, 0)
    if_one = jnp.log((a + jnp.maximum(counts.ones[None] - own, 0)) / total)
    if_zero = jnp.log((b + jnp.maximum((trials - counts.ones)[None] - own, 0)) / total)
    outside, inside = block.score(if_one, jnp.where(spread(is_feature, if_zero), if_zero, 0))
    return jnp.where(is_member, inside, outside) + jnp.log1p(counts.sizes)[..., None]


def _moment_prior(ones: Array, trials: Array) -> tuple[Array, Array]:
    """The Beta prior with the mean and, within limits, the variance of the clusters' rates."""

    def total(values: Array) -> Array:
        return values.sum(axis=(-2, -1), keepdims=True)

    mean = jnp.minimum((total(ones) + 1) / (total(trials) + 2), MOST_RATE)
    square = total(ones * (ones - 1)) / jnp.maximum(total(trials * (trials - 1)), 1)
    variance = jnp.maximum(square - mean**2, 1e-30)
    a = jnp.clip(mean * (mean * (1 - mean) / variance - 1), _PSEUDO_COUNT, 1)
    return a, a * (1 - mean) / mean


def _close_weakest(
    scores: Float[Array, "starts slots rows"],
    weights: Float[Array, " rows"],
    is_open: Bool[Array, "starts slots"],
) -> Bool[Array, "starts slots"]:
    """Close the cluster whose rows lose least by going to their next best."""
    scores = jnp.where(is_open[..., None], scores, -jnp.inf)
    is_best = scores == over_clusters(jnp.maximum, scores)
    second = over_clusters(jnp.maximum, jnp.where(is_best, -jnp.inf, scores))
    is_alone = is_best & (over_clusters(jnp.add, is_best.astype(jnp.int32)) == 1)
    losses = matmul(jnp.where(is_alone, scores - second, 0), weights)
    weakest = jnp.where(is_open, losses, jnp.inf).argmin(axis=1)
    return is_open & (jnp.arange(is_open.shape[1])[None] != weakest[:, None])


def _choose(
    odds: Float[Array, "starts slots rows"], draws: Float[Array, "starts rows"]
) -> Int[Array, "starts rows"]:
    """For each row, a slot in proportion to its odds. One whose odds are 0 is never chosen."""

    def consider(carry: tuple[Array, Array], slot: tuple[Array, Array]) -> tuple[Any, None]:
        (left, labels), (number, odds) = carry, slot
        return (left - odds, jnp.where((left >= 0) & (odds > 0), number, labels)), None

    start = (draws * over_clusters(jnp.add, odds)[:, 0], jnp.zeros_like(draws, jnp.int32))
    numbers = jnp.arange(odds.shape[1], dtype=jnp.int32)
    return lax.scan(consider, start, (numbers, odds.swapaxes(0, 1)))[0][1]


def _orthonormal(vectors: Float[Array, "axes features"]) -> Float[Array, "axes features"]:
    """Gram-Schmidt by Cholesky, which is far faster than QR. The ridge damps dependent vectors."""
    vectors = _unit(vectors, axis=1)
    identity = jnp.eye(len(vectors), dtype=vectors.dtype)
    lower = jnp.linalg.cholesky(matmul(vectors, vectors.T) + _RIDGE * identity)
    return matmul(solve_triangular(lower, identity, lower=True), vectors)


def _unit(vectors: Array, axis: int) -> Array:
    return vectors * lax.rsqrt((vectors**2).sum(axis=axis, keepdims=True) + 1e-12)


def _first_block(data: Data) -> Block:
    return jax.tree.map(lambda leaf: leaf[0], data._blocks)
