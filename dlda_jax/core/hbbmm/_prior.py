"""The constrained empirical Bayes fit of the Beta prior, on the device."""

import jax.numpy as jnp
from jax import lax
from jax.scipy.special import digamma
from jaxtyping import Array, Bool, Float

from ._data import ClusterCounts

LEAST = 1.01
# Neither a - 1 nor b - 1 outweighs this share of an average cluster, or this many rows. A
# heavier prior hides small clusters' rates, and the largest cluster takes their rows.
MOST_SHARE = 0.1
MOST_ROWS = 1e4

_N_STEPS = 150
_N_BINS = 256
_TICKS_PER_BIN = 128


def empirical_prior(
    counts: ClusterCounts, is_feature: Bool[Array, " features"], mean_size: Float[Array, ""]
) -> Float[Array, " 2"]:
    """Maximise the sum of ln B(a + ones, b + zeros) - ln B(a, b) over clusters and features.

    The gradient needs the ones, the zeros and the trials only one at a time, so it is taken from
    a fine histogram of each, at a cost that does not grow with the table.
    """
    import optax  # Here, since it takes a while to import and most fits do without.

    trials = jnp.broadcast_to(counts.trials, counts.ones.shape)
    is_used = is_feature[None] & (trials > 0)
    cells = jnp.stack([counts.ones, jnp.maximum(trials - counts.ones, 0), trials])
    values, shares = _histograms(cells, is_used)
    lowest = jnp.log(jnp.float32(LEAST))
    highest = jnp.log(1 + jnp.clip(MOST_SHARE * mean_size, LEAST - 1, MOST_ROWS))

    def loss_gradient(log_prior: Array) -> Array:
        prior = jnp.exp(log_prior)
        offsets = jnp.append(prior, prior.sum())[:, None]
        slopes = (shares * (digamma(offsets + values) - digamma(offsets))).sum(axis=1)
        return prior * (slopes[2] - slopes[:2])

    optimizer = optax.adam(optax.cosine_decay_schedule(0.4, _N_STEPS), b1=0.8, b2=0.9)

    def improve(_: Array, carry: tuple[Array, optax.OptState]) -> tuple[Array, optax.OptState]:
        log_prior, optimizer_state = carry
        updates, optimizer_state = optimizer.update(loss_gradient(log_prior), optimizer_state)
        moved = optax.apply_updates(log_prior, updates)
        return optax.projections.projection_box(moved, lowest, highest), optimizer_state

    start = jnp.full(2, lowest)
    return jnp.exp(lax.fori_loop(0, _N_STEPS, improve, (start, optimizer.init(start)))[0])


def _histograms(
    cells: Float[Array, "3 clusters features"], is_used: Bool[Array, "clusters features"]
) -> tuple[Float[Array, "3 bins"], Float[Array, "3 bins"]]:
    """The mean value and the share of the used cells in each bin of a logarithmic scale."""
    step = jnp.log1p(jnp.maximum(cells.max(), 1)) / (_N_BINS - 1)
    positions = jnp.log1p(cells) / step
    bins = jnp.where(is_used[None], jnp.round(positions).astype(jnp.int32), _N_BINS)
    where = (jnp.arange(3)[:, None, None], jnp.arange(cells.shape[1])[None, :, None], bins)
    # Whole numbers add up alike in any order, which a card's scattered floats do not.
    ticks = jnp.round((positions - bins) * _TICKS_PER_BIN).astype(jnp.int32)
    empty = jnp.zeros((3, cells.shape[1], _N_BINS), jnp.int32)
    sizes, offsets = (
        empty.at[where].add(values, mode="drop").sum(axis=1, dtype=jnp.float32)
        for values in (1, ticks)
    )
    means = jnp.arange(_N_BINS)[None] + offsets / (_TICKS_PER_BIN * jnp.maximum(sizes, 1))
    return jnp.expm1(means * step), sizes / jnp.maximum(is_used.sum(), 1)
