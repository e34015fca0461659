"""Gamma draws without a loop: from a table where many cells share a shape, or else directly."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from . import random
from .staging import apart
from .tables import take

_QUANTILE_BITS = 14
N_QUANTILES = 2**_QUANTILE_BITS
# Each proposal is accepted 95 times in 100 or more, so all fail in under one draw of 100,000.
_PROPOSALS = 4


def tabulated_gamma(
    seed: random.HashKey,
    quantiles: Float[Array, "tables quantiles"],
    table: Array,
    row: Array,
    column: Array,
) -> Array:
    """For each (row, column), a draw from the `gamma_quantiles` that `table` names."""

    def index() -> Array:
        drawn = quantile_index(seed, row, column)
        return (drawn + table.astype(jnp.uint32) * N_QUANTILES).astype(jnp.uint16)

    return take(quantiles.ravel(), apart(index).astype(jnp.int32))


def quantile_index(seed: random.HashKey, row: Array, column: Array) -> Array:
    """Indices into `gamma_quantiles`, with i drawn in proportion to 2i + 1.

    Low indices are rare and hold the upper tail, which is all that counts when the shape is small.
    """
    bits = random.bits(seed, row, column)
    return jnp.maximum(bits >> (32 - _QUANTILE_BITS), bits & (N_QUANTILES - 1))


def gamma_quantiles(shape: Any, xp: Any) -> Float[Array, " quantiles"]:
    """The value of Gamma(shape) at the middle of each index's share of the probability.

    `xp` is `jax.numpy` for a traced shape, and otherwise `numpy`, which has nothing to compile.
    """
    a = xp.where(shape > 0, shape, 1)
    # Integrate the density of t = log(x / a) downwards. Below x = e^-40, x counts as zero.
    highest = xp.log1p(7 / xp.sqrt(a) + 24 / a)
    lowest = -xp.minimum(6 / xp.sqrt(a) + 16 / a, 40 + xp.log(a))
    spacing = (highest - lowest) / N_QUANTILES
    edges = highest - spacing * xp.arange(N_QUANTILES + 1, dtype=a.dtype)
    middles = edges[1:] + spacing / 2
    above = xp.pad(xp.cumsum(xp.exp(a * (middles - xp.expm1(middles))) * spacing), (1, 0))
    below = xp.exp(a * (lowest - xp.expm1(lowest))) / a
    index = xp.arange(N_QUANTILES, dtype=a.dtype)
    tail = (index * (index + 1) + 0.5) / N_QUANTILES**2
    t = xp.interp(tail * (above[-1] + below), above, edges, right=np.float32(-np.inf))
    return (shape * xp.exp(t)).astype(np.float32)


def log_gamma_draws(seed: random.HashKey, shape: Array, row: Array, column: Array) -> Array:
    """For each (row, column), the logarithm of a Gamma draw of its own shape, which may be 0.

    Gamma(a) is Gamma(a + 1) U^(1/a), and Gamma(a + 1) comes by Marsaglia and Tsang's rejection.
    """

    def uniform(use: int) -> Array:
        return random.uniform(seed, row, column * (2 * _PROPOSALS + 1) + use)

    def draw() -> Array:
        mode = shape + 2 / 3
        log_factor = jnp.zeros(())
        for proposal in range(_PROPOSALS):
            normal = 2**0.5 * lax.erf_inv(2 * uniform(2 * proposal) - 1)
            step = normal * lax.rsqrt(9 * mode)
            log_cube = 3 * jnp.log1p(step)
            bound = normal**2 / 2 + mode * (log_cube - step * (3 + step * (3 + step)))
            is_accepted = (step > -1) & (jnp.log(uniform(2 * proposal + 1)) < bound)
            log_factor = jnp.where(is_accepted, log_cube, log_factor.astype(jnp.float32))
        return jnp.log(mode) + log_factor + jnp.log(uniform(2 * _PROPOSALS)) / shape

    return apart(draw)
