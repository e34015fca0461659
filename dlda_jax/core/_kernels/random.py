"""Random draws addressed by (row, column), so that they do not depend on layout or device count.

Each use has a seed of its own, and a keyed integer hash spreads it over the cells. That fuses with
the arithmetic around it, which `jax.random.uniform` and `jax.random.gamma` do not.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, UInt32

Seed = UInt32[Array, "4"]
Seeds = UInt32[Array, "uses 4"]

_GOLDEN_RATIO = np.uint32(0x9E3779B9)


def seeds(key: Array, n: int) -> Seeds:
    return jax.random.bits(key, (n, 4), jnp.uint32)


@jax.jit
def uniform(seed: Seed, row: Array, column: Array) -> Array:
    """Uniform draws that are never exactly 0 or 1."""
    return ((bits(seed, row, column) >> 9).astype(jnp.int32).astype(jnp.float32) + 0.5) * 2.0**-23


def exponential(seed: Seed, row: Array, column: Array) -> Array:
    return -lax.log(uniform(seed, row, column))


@jax.jit
def bits(seed: Seed, row: Array, column: Array) -> Array:
    first, second, third, fourth = seed
    start = _scramble(row.astype(jnp.uint32) + first)
    cell = _scramble(start + column.astype(jnp.uint32) * _GOLDEN_RATIO + second)
    return _scramble(cell ^ (start * (third | 1) + fourth))


def _scramble(word: Array) -> Array:
    """MurmurHash3's finaliser: a bijection in which each input bit affects every output bit."""

    def fold(word: Array, shift: int) -> Array:
        return lax.bitwise_xor(word, lax.shift_right_logical(word, np.uint32(shift)))

    word = lax.mul(fold(word, 16), np.uint32(0x85EBCA6B))
    return fold(lax.mul(fold(word, 13), np.uint32(0xC2B2AE35)), 16)
