"""Integer sums over tokens, which no order of addition and no number of devices can change."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array

Shapes = Sequence[tuple[int, int]]


class Entry(NamedTuple):
    """Each token's cell in a table, and what it adds there. A row past the end drops out."""

    row: Array
    column: Array
    value: Array | int = 1


def reference_tabulate(
    shapes: Shapes, entries: Callable[[Any], Sequence[Entry]], tokens: Any
) -> list[Array]:
    """One table of each shape, in which every token has added its entry."""
    return [
        jnp.zeros(shape, jnp.int32).at[row, column].add(value, mode="drop")
        for shape, (row, column, value) in zip(shapes, entries(tokens), strict=True)
    ]


def tabulate(shapes: Shapes, entries: Callable[[Any], Sequence[Entry]], tokens: Any) -> list[Array]:
    """The same tables in one pass over the blocks, the first axis of `tokens`, by flat indices."""
    for shape in shapes:
        check_table_size(*shape)
    numbers = lax.ScatterDimensionNumbers((), (0,), (0,))

    def add(table: Array, shape: tuple[int, int], entry: Entry) -> Array:
        values = jnp.broadcast_to(jnp.asarray(entry.value, jnp.int32), entry.row.shape)
        cells = (entry.row * shape[1] + entry.column)[:, None]
        return lax.scatter_add(table, cells, values, numbers, mode="drop")

    def add_block(tables: list[Array], block: Any) -> tuple[list[Array], None]:
        return [*map(add, tables, shapes, entries(block))], None

    empty = [jnp.zeros(rows * columns, jnp.int32) for rows, columns in shapes]
    tables, _ = lax.scan(add_block, empty, tokens)
    return [table.reshape(shape) for table, shape in zip(tables, shapes, strict=True)]


def check_table_size(rows: int, columns: int) -> None:
    if (rows + 2) * columns >= 2**31:
        raise ValueError(
            f"A table of {rows:,} x {columns} counts is too large for int32 indices. Use fewer "
            "topics or words, or spread the documents over more devices."
        )
