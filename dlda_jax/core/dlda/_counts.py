"""Integer sums over tokens, which no order of addition and no number of devices can change."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Int

from .._kernels.tables import check_table_size, padded_width
from ._corpus import Block, Corpus, Topics, blocks_of, sum_over_devices

# A token's row and column in a table, and what it adds there.
Entry = tuple[Array, Array, Array | int]


def tabulate(
    corpus: Corpus,
    topic: Topics | tuple[Topics, Topics],
    shapes: Sequence[tuple[int, int]],
    entries: Callable[[Block], Sequence[Entry]],
) -> list[Array]:
    """Fills several tables in one pass over this device's tokens. Padding tokens drop out."""
    for shape in shapes:
        check_table_size(*shape)
    numbers = lax.ScatterDimensionNumbers((), (0,), (0,))

    def add(table: Array, shape: tuple[int, int], entry: Entry) -> Array:
        row, column, value = entry
        values = jnp.broadcast_to(jnp.asarray(value, jnp.int32), row.shape)
        cells = (row * shape[1] + column)[:, None]
        return lax.scatter_add(table, cells, values, numbers, mode="drop")

    def add_block(tables: list[Array], block: Block) -> tuple[list[Array], None]:
        return [*map(add, tables, shapes, entries(block))], None

    empty = [jnp.zeros(rows * columns, jnp.int32) for rows, columns in shapes]
    tables, _ = lax.scan(add_block, empty, blocks_of(corpus, topic))
    return [table.reshape(shape) for table, shape in zip(tables, shapes, strict=True)]


class Counts(NamedTuple):
    by_document: Int[Array, "documents width"]
    by_word: Int[Array, "words width"]


def count(corpus: Corpus, topic: Topics, n_topics: int) -> Counts:
    width = padded_width(n_topics)
    by_document, by_word = tabulate(
        corpus,
        topic,
        [(corpus.n_documents, width), (corpus.n_words, width)],
        lambda block: [(block.document, block.topic, 1), (block.word, block.topic, 1)],
    )
    return Counts(by_document, sum_over_devices(corpus, by_word))


def topic_totals(word_table: Array) -> Array:
    """Column sums in float32, since a topic's tokens over many hosts can outnumber int32."""
    return word_table.astype(jnp.float32).sum(axis=0)
