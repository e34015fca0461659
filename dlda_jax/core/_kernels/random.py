"""Random draws addressed by (row, column), so that they do not depend on layout or device count.

Each use has a seed of its own, and a keyed integer hash spreads it over the cells. That fuses with
the arithmetic around it, which `jax.random.uniform` and `jax.random.gamma` do not.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, UInt32

HashKey = UInt32[Array, "4"]
HashKeys = UInt32[Array, "uses 4"]

_GOLDEN_RATIO = np.uint32(0x9E3779B9)


@jax.jit
def uniform(seed: HashKey, row: Array, column: Array) -> Array:
    """Uniform draws that are never exactly 0 or 1."""
    return ((bits(seed, row, column) >> 9).astype(jnp.int32).astype(jnp.float32) + 0.5) * 2.0**-23


def exponential(seed: HashKey, row: Array, column: Array) -> Array:
    return -lax.log(uniform(seed, row, column))


def keyed_hash(seed: Any, row: Any, column: Any) -> Any:
    """32 random bits for each cell, from NumPy's arrays or JAX's."""
    first, second, third, fourth = seed
    start = _scramble(row.astype(np.uint32) + first)
    cell = _scramble(start + column.astype(np.uint32) * _GOLDEN_RATIO + second)
    return _scramble(cell ^ (start * (third | np.uint32(1)) + fourth))


bits = jax.jit(keyed_hash)


def _scramble(word: Any) -> Any:
    """MurmurHash3's finaliser: a bijection in which each input bit affects every output bit."""
    word = (word ^ (word >> np.uint32(16))) * np.uint32(0x85EBCA6B)
    word = (word ^ (word >> np.uint32(13))) * np.uint32(0xC2B2AE35)
    return word ^ (word >> np.uint32(16))
