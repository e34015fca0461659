"""Starts for EM: k-means on a spectral embedding, then annealed leave-one-out sweeps.

With many features, EM hardly moves a row, because the row's own ones are part of its cluster's
rates. The sweeps judge each row by the other rows alone, with the rates integrated out. All rows
move at once, so this is a search and not an exact sampler. It begins with half as many clusters
again and closes the weakest, since k-means tends to split large groups and join small ones.

The table is one block of discrete items. Each stage takes its uniform draws as an array, so that a
fit compiles no random generator.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy.linalg import solve_triangular
from jaxtyping import Array, Bool, Float, Int

from .._kernels.matrices import first_maximum, matmul
from .._kernels.namespaces import by_halves, lifted
from .._kernels.staging import varying
from ._data import Data, RowBlock, first_block
from ._em import count
from ._families import Discrete, ItemCounts
from ._families.discrete import MOST_RATE, PSEUDO_COUNT

_EXTRA_AXES = 3
_N_POWER_STEPS = 6
_RIDGE = 1e-4
_N_LLOYD_STEPS = 6
_TEMPERATURES = np.linspace(1.3, 0.3, 20, dtype=np.float32)
# The share of the spare clusters still open after each sweep.
_SPARE_SHARES = np.interp(np.arange(20), [3, 10], [1, 0]).astype(np.float32)
# The k-means of a start sees at most this many rows for each cluster.
_ROWS_PER_SLOT = 512

# Uniform float32 numbers in [0, 1), of the given shape.
Draw = Callable[[tuple[int, ...]], Any]


def embed(draw: Draw, data: Data, is_cluster: Any) -> Float[Array, "axes rows"]:
    """Latent semantic analysis: unit TF-IDF rows on the leading axes, by subspace iteration."""
    width = data._families[0].width
    n_axes = min(_with_spares(len(is_cluster)) + _EXTRA_AXES, width)
    return _embed(draw((n_axes, width)), data, is_cluster)


def split(
    draw: Draw, n_starts: int, data: Data, points: Float[Array, "axes rows"], is_cluster: Any
) -> tuple[Float[Array, "starts slots axes"], Float[Array, " starts"]]:
    """For each start, the centres of a spherical k-means and the sum of its rows' cosines."""
    return _split(draw((n_starts, _with_spares(len(is_cluster)))), data, points, is_cluster)


def anneal(
    draw: Draw, data: Data, points: Float[Array, "axes rows"], centers: Any, is_cluster: Any
) -> tuple[Float[Array, "starts clusters"], ItemCounts, Float[Array, " starts"]]:
    """For each start, a good partition's sizes, counts and leave-one-out log-likelihood."""
    draws = draw((len(_TEMPERATURES), len(centers), points.shape[1]))
    return _anneal(draws, data, points, centers, is_cluster)


@jax.jit
def _embed(
    draws: Float[Array, "axes features"], data: Data, is_cluster: Bool[Array, " clusters"]
) -> Float[Array, "axes rows"]:
    block, family = first_block(data), data._families[0]
    totals = _count(family, block, jnp.ones((1, len(block.weights)), jnp.float32))[1]
    idf = 1 + jnp.log((1 + totals.trials) / (1 + totals.sums))
    rates = totals.sums / jnp.maximum(totals.trials, 1e-30)

    def times(table: Array) -> Array:
        return block.items[0].times(family.imputing(table, rates))

    inverse_squares = 1 / jnp.maximum(times(idf**2), 1)

    def improve(_: Array, axes: Array) -> Array:
        sizes, counts = _count(family, block, times(axes * idf) * inverse_squares)
        return _orthonormal(family.imputed(counts, sizes, rates) * idf)

    axes = lax.fori_loop(0, _N_POWER_STEPS, improve, varying(2 * draws - 1, data))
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
    points, weights = points[:, :n_rows], first_block(data).weights[:n_rows]
    return lax.map(lambda draws: _k_means(draws, points, weights, is_open), draws)


@jax.jit
def _anneal(
    draws: Float[Array, "sweeps starts rows"],
    data: Data,
    points: Float[Array, "axes rows"],
    centers: Float[Array, "starts slots axes"],
    is_cluster: Bool[Array, " clusters"],
) -> tuple[Float[Array, "starts clusters"], ItemCounts, Float[Array, " starts"]]:
    block, family = first_block(data), data._families[0]
    n_clusters = is_cluster.sum()
    # A sweep takes one whole row out of its cluster, so light rows are scaled up.
    scale = jnp.maximum((block.weights > 0).sum() / block.weights.sum(), 1)
    block = block._replace(weights=block.weights * scale)
    slots = jnp.arange(_with_spares(len(is_cluster)))
    is_open = slots < _with_spares(n_clusters)
    labels = jax.vmap(lambda centers: _nearest(centers, points, is_open)[1])(centers)

    def sweep(carry: tuple[Array, Array], plan: tuple[Any, ...]) -> tuple[Any, Array]:
        labels, is_open = carry
        temperature, spare_share, draws = plan
        is_member = labels[:, None] == slots[None, :, None]
        scores = _leave_one_out(family, block, is_member)
        n_kept = n_clusters + (spare_share * (_with_spares(n_clusters) - n_clusters)).astype(int)
        is_open = lax.fori_loop(
            n_kept,
            is_open[0].sum(),
            lambda _, is_open: _close_weakest(scores, block.weights, is_open),
            is_open,
        )
        scores = jnp.where(is_open[..., None], scores, -jnp.inf)
        highest = by_halves(jnp.maximum, scores)
        labels = _choose(jnp.exp((scores - highest) / temperature), draws)
        return (labels, is_open), matmul(highest[:, 0], block.weights)

    start = varying((labels, jnp.tile(is_open, (len(centers), 1))), labels, draws, data)
    (labels, is_open), fits = lax.scan(sweep, start, (_TEMPERATURES, _SPARE_SHARES, draws))
    numbers = jnp.take_along_axis(jnp.cumsum(is_open, axis=1) - 1, labels, axis=1)
    is_member = numbers[:, None] == slots[None, : len(is_cluster), None]
    return *_count(family, block, is_member.astype(jnp.float32)), fits[-1]


def _count(family: Discrete, block: RowBlock, shares: Array) -> tuple[Array, ItemCounts]:
    sizes, (counts,) = count((family,), block, shares)
    return sizes, counts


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

    _, seeds = lax.scan(add_seed, varying(jnp.full_like(weights, 2), points, draws), draws)
    centers, sums = lax.scan(improve, seeds, length=_N_LLOYD_STEPS)
    return centers, sums[-1]


def _nearest(
    centers: Float[Array, "slots axes"],
    points: Float[Array, "axes rows"],
    is_open: Bool[Array, " slots"],
) -> tuple[Float[Array, " rows"], Int[Array, " rows"]]:
    return first_maximum(jnp.where(is_open[:, None], matmul(centers, points), -2).T)


def _leave_one_out(
    family: Discrete, block: RowBlock, is_member: Bool[Array, "starts slots rows"]
) -> Float[Array, "starts slots rows"]:
    """The log of each cluster's size and of its predictive probability, without the row itself."""
    sizes, counts = _count(family, block, is_member.astype(jnp.float32))
    trials = jnp.where(lifted(family.is_column, counts.sums), counts.trials, 0)
    a, b = family.column_prior(_moment_prior(counts.sums[None], trials[None]))
    own = jnp.arange(2, dtype=jnp.float32)[:, None, None, None]
    total = a + b + jnp.maximum(counts.trials[None] - own, 0)
    if_one = jnp.log((a + jnp.maximum(counts.sums[None] - own, 0)) / total)
    if_zero = jnp.log((b + jnp.maximum((trials - counts.sums)[None] - own, 0)) / total)
    outside, inside = family.log_probability(family.weigh(if_one, if_zero), block.items[0])
    return jnp.where(is_member, inside, outside) + jnp.log1p(sizes)[..., None]


def _moment_prior(ones: Array, trials: Array) -> tuple[Array, Array]:
    """The Beta prior with the mean and, within limits, the variance of the clusters' rates."""

    def total(values: Array) -> Array:
        return values.sum(axis=(-2, -1), keepdims=True)

    mean = jnp.minimum((total(ones) + 1) / (total(trials) + 2), MOST_RATE)
    square = total(ones * (ones - 1)) / jnp.maximum(total(trials * (trials - 1)), 1)
    variance = jnp.maximum(square - mean**2, 1e-30)
    a = jnp.clip(mean * (mean * (1 - mean) / variance - 1), PSEUDO_COUNT, 1)
    return a, a * (1 - mean) / mean


def _close_weakest(
    scores: Float[Array, "starts slots rows"],
    weights: Float[Array, " rows"],
    is_open: Bool[Array, "starts slots"],
) -> Bool[Array, "starts slots"]:
    """Close the cluster whose rows lose least by going to their next best."""
    scores = jnp.where(is_open[..., None], scores, -jnp.inf)
    is_best = scores == by_halves(jnp.maximum, scores)
    second = by_halves(jnp.maximum, jnp.where(is_best, -jnp.inf, scores))
    is_alone = is_best & (by_halves(jnp.add, is_best.astype(jnp.int32)) == 1)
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

    start = (draws * by_halves(jnp.add, odds)[:, 0], jnp.zeros_like(draws, jnp.int32))
    numbers, start = jnp.arange(odds.shape[1], dtype=jnp.int32), varying(start, odds, draws)
    return lax.scan(consider, start, (numbers, odds.swapaxes(0, 1)))[0][1]


def _orthonormal(vectors: Float[Array, "axes features"]) -> Float[Array, "axes features"]:
    """Gram-Schmidt by Cholesky, which is far faster than QR. The ridge damps dependent vectors."""
    vectors = _unit(vectors, axis=1)
    identity = jnp.eye(len(vectors), dtype=vectors.dtype)
    lower = jnp.linalg.cholesky(matmul(vectors, vectors.T) + _RIDGE * identity)
    return matmul(solve_triangular(lower, identity, lower=True), vectors)


def _unit(vectors: Array, axis: int) -> Array:
    return vectors * lax.rsqrt((vectors**2).sum(axis=axis, keepdims=True) + 1e-12)
