"""Operations on (rows, topics) tables, in the forms that XLA compiles well."""

from functools import partial, reduce
from operator import add

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array

from .staging import by_backend

MAX_GROUPS = 8
_VECTOR = 8


def lanes_and_groups(n_topics: int) -> tuple[int, int]:
    """Topics are cut into a few groups of equal width; a lane is one position across them."""
    lanes = _VECTOR * -(-n_topics // (_VECTOR * MAX_GROUPS))
    return lanes, -(-n_topics // lanes)


def padded_width(n_topics: int) -> int:
    """The width of every table of counts or weights."""
    lanes, groups = lanes_and_groups(n_topics)
    return lanes * groups


def take(values: Array, index: Array) -> Array:
    """`values[index]`, where an index past the end gets the last value."""
    numbers = lax.GatherDimensionNumbers((), (0,), (0,))
    return lax.gather(values, index[..., None], numbers, (1,), mode="clip")


@partial(jax.jit, static_argnums=1)
def block_totals(table: Array, sizes: tuple[int, ...]) -> Array:
    """Sums the last axis over consecutive blocks of the given sizes."""
    lanes, _ = lanes_and_groups(sum(sizes))
    bounds = [(sum(sizes[:at]), sum(sizes[: at + 1])) for at in range(len(sizes))]
    columns = partial(lax.slice_in_dim, axis=-1)

    def fused() -> Array:
        sums = [columns(table, *bound).sum(axis=-1, dtype=table.dtype) for bound in bounds]
        return jnp.stack(sums, axis=-1)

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

    return by_backend(lanes=by_lanes, fused=fused)


@jax.jit
def ratio(numerator: Array | float, denominator: Array) -> Array:
    """Barred and padding topics have 0 / 0, which must stay a weight of 0."""
    return jnp.where(denominator > 0, numerator / denominator, 0)
