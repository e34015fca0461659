"""Operations on (rows, topics) tables, in the forms that XLA compiles well."""

from functools import partial, reduce
from operator import add
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array

from .staging import by_backend, loop, varying

MAX_GROUPS = 8
VECTOR = 8


def namespace(*arrays: Any) -> Any:
    """NumPy, which has nothing to compile, unless one of the arrays is JAX's."""
    return jnp if any(isinstance(array, jax.Array) for array in arrays) else np


def lanes_and_groups(n_topics: int) -> tuple[int, int]:
    """Topics are cut into a few groups of equal width; a lane is one position across them."""
    lanes = VECTOR * -(-n_topics // (VECTOR * MAX_GROUPS))
    return lanes, -(-n_topics // lanes)


def padded_width(n_topics: int) -> int:
    """The width of every table of counts or weights."""
    lanes, groups = lanes_and_groups(n_topics)
    return lanes * groups


def take(values: Array, index: Array) -> Array:
    """`values[index]`, where an index past the end gets the last value."""
    numbers = lax.GatherDimensionNumbers((), (0,), (0,))
    return lax.gather(values, index[..., None], numbers, (1,), mode="clip")


def search(totals: Array, point: Array, low: Array, high: Array, most: int) -> Array:
    """The first index from `low` whose total reaches `point`, or else `high`.

    The totals rise within each such range, which has at most `most` indices.
    """
    n_steps = (most - 1).bit_length()

    def halve(step: Array, index: Array) -> Array:
        further = jnp.minimum(index + (jnp.int32(1) << (n_steps - 1 - step)), high)
        return jnp.where(take(totals, further - 1) < point, further, index)

    low = jnp.broadcast_to(low, point.shape)
    return loop(n_steps, n_steps, halve, varying(low, totals, point, high))


def plain_block_totals(table: Any, sizes: tuple[int, ...]) -> Any:
    """Sums the last axis over consecutive blocks of the given sizes."""
    blocks = table[..., : sizes[0]], table[..., sizes[0] : sum(sizes)]
    sums = [block.sum(axis=-1, dtype=table.dtype) for block in blocks[: len(sizes)]]
    return namespace(table).stack(sums, axis=-1)


@partial(jax.jit, static_argnums=1)
def block_totals(table: Array, sizes: tuple[int, ...]) -> Array:
    """The same sums of floats, rounded alike whatever the number of rows."""
    lanes, _ = lanes_and_groups(sum(sizes))
    bounds = [(sum(sizes[:at]), sum(sizes[: at + 1])) for at in range(len(sizes))]
    columns = partial(lax.slice_in_dim, axis=-1)

    # On a CPU, the order of a reduction's additions would depend on the number of rows.
    def in_fixed_order(low: int, high: int) -> Array:
        whole = high - (high - low) % lanes
        terms = [columns(table, topic, topic + 1) for topic in range(whole, high)]
        if whole > low:
            folded = reduce(
                add, (columns(table, at, at + lanes) for at in range(low, whole, lanes))
            )
            terms += [columns(folded, lane, lane + 1) for lane in range(lanes)]
        return reduce(lax.add, terms)

    def by_lanes() -> Array:
        return jnp.concatenate([in_fixed_order(*bound) for bound in bounds], axis=-1)

    return by_backend(lanes=by_lanes, fused=lambda: plain_block_totals(table, sizes))


def ratio(numerator: Array | float, denominator: Array) -> Array:
    """Barred and padding topics have 0 / 0, which must stay a weight of 0."""
    xp, is_open = namespace(numerator, denominator), denominator > 0
    return xp.where(is_open, numerator / xp.where(is_open, denominator, 1), 0)
