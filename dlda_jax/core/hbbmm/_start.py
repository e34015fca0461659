"""Starts for EM: k-means on a spectral embedding, then annealed leave-one-out sweeps.

With many features, EM hardly moves a row, because the row's own ones are part of its cluster's
rates. The sweeps judge each row by the other rows alone, with the rates integrated out. All rows
move at once, so this is a search and not an exact sampler. It begins with half as many clusters
again and closes the weakest, since k-means tends to split large groups and join small ones.

Each stage takes its uniform draws as an array, so that a fit compiles no random generator.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy.linalg import solve_triangular
from jaxtyping import Array, Bool, Float, Int

from .._checks import checked_by
from .._kernels.matrices import first_maximum, matmul
from ._data import ClusterCounts, Data, RowBlock, is_concrete, over_clusters, spread
from ._em import MOST_RATE, State, mode
from ._prior import empirical_prior

_EXTRA_AXES = 3
_N_POWER_STEPS = 6
_RIDGE = 1e-4
_N_LLOYD_STEPS = 6
_TEMPERATURES = np.linspace(1.3, 0.3, 20, dtype=np.float32)
# The share of the spare clusters still open after each sweep.
_SPARE_SHARES = np.interp(np.arange(20), [3, 10], [1, 0]).astype(np.float32)
_PSEUDO_COUNT = 0.1
# The k-means of a start sees at most this many rows for each cluster.
_ROWS_PER_SLOT = 512

# Uniform float32 numbers in [0, 1), of the given shape.
Draw = Callable[[tuple[int, ...]], Any]


def _check_settings(key: Any, data: Any, n_clusters: int, *, feature_prior: Any = None) -> None:
    if n_clusters < 1:
        raise ValueError(f"n_clusters must be at least 1, not {n_clusters}.")
    if feature_prior is not None and is_concrete(feature_prior):
        prior = np.asarray(feature_prior, np.float64)
        if prior.shape != (2,) or not (np.isfinite(prior) & (prior >= 1)).all():
            raise ValueError(f"feature_prior must be two numbers from 1, not {feature_prior!r}.")


@checked_by(_check_settings)
@partial(jax.jit, static_argnames="n_clusters")
def init(key: Array, data: Data, n_clusters: int, *, feature_prior: Any = None) -> State:
    """A start for EM. Map it over keys for several starts.

    `feature_prior` is (a, b), both at least 1, or None for the constrained empirical Bayes prior
    of this start. Objectives can be compared only under one prior. Of a very large table only
    one block of rows is searched, so the rows should come in random order.
    """
    keys, is_cluster = iter(jax.random.split(key, 3)), jnp.ones(n_clusters, bool)

    def draw(shape: tuple[int, ...]) -> Array:
        return jax.random.uniform(next(keys), shape, jnp.float32)

    points = embed(draw, data, is_cluster)
    centers, _ = split(draw, 1, data, points, is_cluster)
    counts, _ = anneal(draw, data, points, centers, is_cluster)
    counts = jax.tree.map(lambda leaf: leaf[0], counts)
    if (prior := feature_prior) is None:
        prior = empirical_prior(counts, data._is_feature, data._blocks.weights.sum() / n_clusters)
    # Keep the rates off 0 and 1, which EM could never leave.
    return mode(smooth(counts), jnp.asarray(prior, jnp.float32), is_cluster, data)


def smooth(counts: ClusterCounts, n_answers: Any = 2) -> ClusterCounts:
    """The counts with one average row more in each cluster, be they JAX's or NumPy's."""
    pooled = (counts.ones.sum(axis=-2, keepdims=True) + _PSEUDO_COUNT) / (
        counts.trials.sum(axis=-2, keepdims=True) + n_answers * _PSEUDO_COUNT
    )
    return ClusterCounts(
        sizes=counts.sizes + _PSEUDO_COUNT, ones=counts.ones + pooled, trials=counts.trials + 1
    )


def embed(draw: Draw, data: Data, is_cluster: Any) -> Float[Array, "axes rows"]:
    """Latent semantic analysis: unit TF-IDF rows on the leading axes, by subspace iteration."""
    width = len(data._is_feature)
    n_axes = min(_with_spares(len(is_cluster)) + _EXTRA_AXES, width)
    return _embed(draw((n_axes, width)), data, is_cluster)


def split(
    draw: Draw, n_starts: int, data: Data, points: Float[Array, "axes rows"], is_cluster: Any
) -> tuple[Float[Array, "starts slots axes"], Float[Array, " starts"]]:
    """For each start, the centres of a spherical k-means and the sum of its rows' cosines."""
    return _split(draw((n_starts, _with_spares(len(is_cluster)))), data, points, is_cluster)


def anneal(
    draw: Draw, data: Data, points: Float[Array, "axes rows"], centers: Any, is_cluster: Any
) -> tuple[ClusterCounts, Float[Array, " starts"]]:
    """For each start, the counts of a good partition and its leave-one-out log-likelihood."""
    draws = draw((len(_TEMPERATURES), len(centers), points.shape[1]))
    return _anneal(draws, data, points, centers, is_cluster)


@jax.jit
def _embed(
    draws: Float[Array, "axes features"], data: Data, is_cluster: Bool[Array, " clusters"]
) -> Float[Array, "axes rows"]:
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

    axes = lax.fori_loop(0, _N_POWER_STEPS, improve, 2 * draws - 1)
    is_axis = jnp.arange(len(axes)) < _with_spares(is_cluster.sum()) + _EXTRA_AXES
    return _unit(times(axes * idf) * is_axis[:, None], axis=0)


@jax.jit
def _split(
    draws: Float[Array, "starts slots"],
    data: Data,
    points: Float[Array, "axes rows"],
    is_cluster: Bool[Array, " clusters"],
) -> tuple[Float[Array, "starts slots axes"], Float[Array, " starts"]]:
    n_slots = draws.shape[1]
    n_rows = _ROWS_PER_SLOT * n_slots
    is_open = jnp.arange(n_slots) < _with_spares(is_cluster.sum())
    points, weights = points[:, :n_rows], _first_block(data).weights[:n_rows]
    return lax.map(lambda draws: _k_means(draws, points, weights, is_open), draws)


@jax.jit
def _anneal(
    draws: Float[Array, "sweeps starts rows"],
    data: Data,
    points: Float[Array, "axes rows"],
    centers: Float[Array, "starts slots axes"],
    is_cluster: Bool[Array, " clusters"],
) -> tuple[ClusterCounts, Float[Array, " starts"]]:
    block = _first_block(data)
    n_clusters = is_cluster.sum()
    # A sweep takes one whole row out of its cluster, so light rows are scaled up.
    scale = jnp.maximum((block.weights > 0).sum() / block.weights.sum(), 1)
    block = replace(block, weights=block.weights * scale)
    slots = jnp.arange(_with_spares(len(is_cluster)))
    is_open = slots < _with_spares(n_clusters)
    labels = jax.vmap(lambda centers: _nearest(centers, points, is_open)[1])(centers)

    def sweep(carry: tuple[Array, Array], plan: tuple[Any, ...]) -> tuple[Any, Array]:
        labels, is_open = carry
        temperature, spare_share, draws = plan
        is_member = labels[:, None] == slots[None, :, None]
        scores = _leave_one_out(block, is_member, data)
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

    start = (labels, jnp.tile(is_open, (len(centers), 1)))
    (labels, is_open), fits = lax.scan(sweep, start, (_TEMPERATURES, _SPARE_SHARES, draws))
    numbers = jnp.take_along_axis(jnp.cumsum(is_open, axis=1) - 1, labels, axis=1)
    is_member = numbers[:, None] == slots[None, : len(is_cluster), None]
    return data._by_item(block.count(is_member.astype(jnp.float32))), fits[-1]


def _with_spares(n_clusters: Any) -> Any:
    return n_clusters + n_clusters // 2


def _k_means(
    draws: Float[Array, " slots"],
    points: Float[Array, "axes rows"],
    weights: Float[Array, " rows"],
    is_open: Bool[Array, " slots"],
) -> tuple[Float[Array, "slots axes"], Float[Array, ""]]:
    """Lloyd's steps from seeds drawn by their squared distance to the earlier ones."""

    def add_seed(distances: Array, draw: Array) -> tuple[Array, Array]:
        cumulative = jnp.cumsum(weights * distances**2)
        seed = points[:, (cumulative < (1 - draw) * cumulative[-1]).sum()]
        return jnp.clip(1 - matmul(seed, points), 0, distances), seed

    def improve(centers: Array, _: None) -> tuple[Array, Array]:
        cosines, labels = _nearest(centers, points, is_open)
        shares = (labels[None] == jnp.arange(len(is_open))[:, None]) * weights[None]
        return _unit(matmul(shares, points.T), axis=1), matmul(cosines, weights)

    _, seeds = lax.scan(add_seed, jnp.full_like(weights, 2), draws)
    centers, sums = lax.scan(improve, seeds, length=_N_LLOYD_STEPS)
    return centers, sums[-1]


def _nearest(
    centers: Float[Array, "slots axes"],
    points: Float[Array, "axes rows"],
    is_open: Bool[Array, " slots"],
) -> tuple[Float[Array, " rows"], Int[Array, " rows"]]:
    return first_maximum(jnp.where(is_open[:, None], matmul(centers, points), -2).T)


def _leave_one_out(
    block: RowBlock, is_member: Bool[Array, "starts slots rows"], data: Data
) -> Float[Array, "starts slots rows"]:
    """The log of each cluster's size and of its predictive probability, without the row itself."""
    counts = data._by_item(block.count(is_member.astype(jnp.float32)))
    trials = jnp.where(spread(data._is_feature, counts.ones), counts.trials, 0)
    a, b = _moment_prior(counts.ones[None], trials[None])
    if data._siblings is not None:
        b = a * spread(data._n_answers() - 1, a)
    own = jnp.arange(2, dtype=jnp.float32)[:, None, None, None]
    total = a + b + jnp.maximum(counts.trials[None] - own, 0)
    if_one = jnp.log((a + jnp.maximum(counts.ones[None] - own, 0)) / total)
    if_zero = jnp.log((b + jnp.maximum((trials - counts.ones)[None] - own, 0)) / total)
    outside, inside = block.score(if_one, data._where_zeros_count(if_zero))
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


def _first_block(data: Data) -> RowBlock:
    return jax.tree.map(lambda leaf: leaf[0], data._blocks)
