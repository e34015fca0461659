"""Integer sums over tokens, which no order of addition and no number of devices can change."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array

from .staging import varying


class Entry(NamedTuple):
    """Each token's cell in a table, and what it adds there. A row past the end drops out."""

    row: Array
    column: Array
    value: Array | int = 1


def tabulate(
    tables: Sequence[Array], entries: Callable[[Any], Sequence[Sequence[Entry]]], tokens: Any
) -> list[Array]:
    """Adds each table's `entries` to it, block by block along the first axis of `tokens`."""
    shapes, numbers = [table.shape for table in tables], lax.ScatterDimensionNumbers((), (0,), (0,))
    for shape in shapes:
        check_table_size(*shape)

    def add(table: Array, shape: tuple[int, ...], own: Sequence[Entry]) -> Array:
        for row, column, value in own:
            values = jnp.broadcast_to(jnp.asarray(value, jnp.int32), row.shape)
            cells = (row * shape[1] + column)[:, None]
            table = lax.scatter_add(table, cells, values, numbers, mode="drop")
        return table

    def add_block(tables: list[Array], block: Any) -> tuple[list[Array], None]:
        return [*map(add, tables, shapes, entries(block))], None

    flat, _ = lax.scan(add_block, varying([table.ravel() for table in tables], tokens), tokens)
    return [table.reshape(shape) for table, shape in zip(flat, shapes, strict=True)]


def check_table_size(rows: int, columns: int) -> None:
    if (rows + 2) * columns >= 2**31:
        raise ValueError(
            f"A table of {rows:,} x {columns} counts is too large for int32 indices. Use fewer "
            "topics or words, or spread the documents over more devices."
        )
