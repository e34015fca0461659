"""Operations on (rows, topics) tables, in the forms that XLA compiles well."""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array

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


def check_table_size(rows: int, columns: int) -> None:
    if (rows + 2) * columns >= 2**31:
        raise ValueError(
            f"A table of {rows:,} x {columns} counts is too large for int32 indices. Use fewer "
            "topics or words, or spread the documents over more devices."
        )


def take(values: Array, index: Array) -> Array:
    """`values[index]`, where an index past the end gets the last value."""
    numbers = lax.GatherDimensionNumbers((), (0,), (0,))
    return lax.gather(values, index[..., None], numbers, (1,), mode="clip")


def take_columns(table: Array, rows: Array, columns: slice) -> Array:
    """`table[rows, columns]`, where a row past the end gets the last row."""
    starts = jnp.stack([rows, jnp.full_like(rows, columns.start)], axis=1)
    numbers = lax.GatherDimensionNumbers((1,), (0,), (0, 1))
    return lax.gather(table, starts, numbers, (1, columns.stop - columns.start), mode="clip")


def block_totals(table: Array, sizes: tuple[int, ...]) -> Array:
    """Sums the last axis over consecutive blocks of the given sizes.

    The order of the additions is fixed, so a row's sums do not depend on how many rows there are.
    """
    lanes, _ = lanes_and_groups(sum(sizes))

    def total(low: int, size: int) -> Array:
        whole = low + size // lanes * lanes
        terms = [table[..., topic] for topic in range(whole, low + size)]
        if whole > low:
            folded = reduce(add, (table[..., at : at + lanes] for at in range(low, whole, lanes)))
            terms += [folded[..., lane] for lane in range(lanes)]
        return reduce(add, terms)

    return jnp.stack([total(sum(sizes[:at]), size) for at, size in enumerate(sizes)], axis=-1)


def ratio(numerator: Array | float, denominator: Array) -> Array:
    """Barred and padding topics have 0 / 0, which must stay a weight of 0."""
    return jnp.where(denominator > 0, numerator / denominator, 0)


def apart(always: Array, compute: Callable[[], Any]) -> Any:
    """Keeps `compute` in a loop of its own on the CPU. `always` is any true value made from data.

    XLA would fuse neighbouring stages into one scalar, single-threaded loop, and on the CPU it
    drops optimisation barriers before fusing. It cannot fuse across a branch.
    """

    compute = jax.jit(compute)  # traced once for its three uses

    def never() -> Any:
        return jax.tree.map(jnp.zeros_like, jax.eval_shape(compute))

    return lax.platform_dependent(cpu=lambda: lax.cond(always, compute, never), default=compute)
