"""Random draws addressed by (row, column), so that they do not depend on layout or device count.

`jax.random` derives a seed for each use, and a keyed integer hash spreads it over the cells. That
fuses with the arithmetic around it, which `jax.random.uniform` and `jax.random.gamma` do not.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt32

Seed = UInt32[Array, "4"]

_GOLDEN_RATIO = np.uint32(0x9E3779B9)
_QUANTILE_BITS = 14
N_QUANTILES = 2**_QUANTILE_BITS


def seeds(key: Array, n: int) -> UInt32[Array, "n 4"]:
    return jax.random.bits(key, (n, 4), jnp.uint32)


def uniform(seed: Seed, row: Array, column: Array) -> Array:
    """Uniform draws that are never exactly 0 or 1."""
    return ((_bits(seed, row, column) >> 9).astype(jnp.int32).astype(jnp.float32) + 0.5) * 2.0**-23


def exponential(seed: Seed, row: Array, column: Array) -> Array:
    return -jnp.log(uniform(seed, row, column))


def quantile_index(seed: Seed, row: Array, column: Array) -> Array:
    """Indices into `gamma_quantiles`, with i drawn in proportion to 2i + 1.

    Low indices are rare and hold the upper tail, which is all that counts when the shape is small.
    """
    bits = _bits(seed, row, column)
    return jnp.maximum(bits >> (32 - _QUANTILE_BITS), bits & (N_QUANTILES - 1))


def gamma_quantiles(shape: Float[Array, ""]) -> Float[Array, " quantiles"]:
    """The value of Gamma(shape) at the middle of each index's share of the probability."""
    a = jnp.where(shape > 0, shape, 1)
    # Integrate the density of t = log(x / a) downwards. Below x = e^-40, x counts as zero.
    highest = jnp.log1p(7 / jnp.sqrt(a) + 24 / a)
    lowest = -jnp.minimum(6 / jnp.sqrt(a) + 16 / a, 40 + jnp.log(a))
    spacing = (highest - lowest) / N_QUANTILES
    edges = highest - spacing * jnp.arange(N_QUANTILES + 1, dtype=jnp.float32)
    middles = edges[1:] + spacing / 2
    above = jnp.pad(jnp.cumsum(jnp.exp(a * (middles - jnp.expm1(middles))) * spacing), (1, 0))
    below = jnp.exp(a * (lowest - jnp.expm1(lowest))) / a
    index = jnp.arange(N_QUANTILES, dtype=jnp.float32)
    tail = (index * (index + 1) + 0.5) / N_QUANTILES**2
    t = jnp.interp(tail * (above[-1] + below), above, edges, right=np.float32(-np.inf))
    return shape * jnp.exp(t)


def _bits(seed: Seed, row: Array, column: Array) -> Array:
    start = _scramble(row.astype(jnp.uint32) + seed[0])
    cell = _scramble(start + column.astype(jnp.uint32) * _GOLDEN_RATIO + seed[1])
    return _scramble(cell ^ (start * (seed[2] | 1) + seed[3]))


def _scramble(bits: Array) -> Array:
    """MurmurHash3's finaliser: a bijection in which each input bit affects every output bit."""
    bits = (bits ^ (bits >> 16)) * np.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)
