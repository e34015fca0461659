"""Draws from p(k) ∝ α_k φ_kw, in a time that grows with the logarithm of the topics.

Topics are cut into lines. A search in a word's running totals finds a line, and only that line of
φ is then read.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from .._kernels.draws import Span, pick
from .._kernels.staging import apart
from .._kernels.tables import VECTOR, search, take
from ._priors import Priors, block_sizes
from ._weights import Weights

# Rounding must not take all weight from a block that is open.
_LEAST_MASS = 1e-25


class PriorTable(NamedTuple):
    """A line that holds topics of both blocks counts once in each."""

    word: Float[Array, "words width"]
    # α times the topic's scale, and 0 outside the block.
    factors: Float[Array, "blocks width"]
    # Running totals within each block.
    totals: Float[Array, "words lines"]
    sizes: tuple[int, ...]


class OwnCell(NamedTuple):
    """A token's topic, and by how much the table overstates its word's weight there."""

    topic: Array
    weight: Array
    surplus: Array


def prior_table(weights: Weights, priors: Priors) -> PriorTable:
    assert weights.line_totals is not None
    factors = _factors(weights, priors)
    return PriorTable(weights.word, factors, weights.line_totals, block_sizes(priors))


def with_line_totals(weights: Weights, priors: Priors) -> Weights:
    """Added where the weights are made, since that program may use every core."""
    if all(rows is not None for rows in weights.rows):
        return weights
    factors, by_line = (
        _factors(weights, priors),
        weights.word.reshape(len(weights.word), -1, VECTOR),
    )

    def running_totals(block: int, lines: range) -> Array:
        own = slice(lines.start, lines.stop)
        cells = by_line[:, own] * factors[block].reshape(1, -1, VECTOR)[:, own]
        sums = reduce(lax.add, (cells[..., at] for at in range(VECTOR)))
        # On a CPU, `cumsum` takes several times as long as a product with a triangle.
        triangle = np.triu(np.ones((len(lines), len(lines)), np.float32))
        return jnp.matmul(sums, triangle, precision=lax.Precision.HIGHEST)

    totals = [running_totals(*block) for block in enumerate(_lines(block_sizes(priors)))]
    return weights._replace(line_totals=jnp.concatenate(totals, axis=1))


def _factors(weights: Weights, priors: Priors) -> Array:
    sizes, width = block_sizes(priors), weights.word.shape[1]
    in_block = np.arange(len(sizes))[:, None] == (np.arange(width) >= sizes[0])[None]
    return jnp.where(in_block, priors._doc_topic[:1] * weights.scale, 0)


def draw_prior_term(
    table: PriorTable,
    word: Array,
    switches: list[Any],
    own: OwnCell,
    uniform: Callable[[int], Array],
) -> tuple[Array, Array]:
    """The term's mass and a topic, with each block's weights times its switch.

    `uniform` is asked for its draws 0 to 2.
    """
    mass, first, block = apart(lambda: _draw_line(table, word, switches, own, uniform))
    topics = Span(first, VECTOR)

    def weigh() -> Array:
        is_own = topics.numbers() == own.topic[:, None]
        cells = jnp.where(is_own, own.weight[:, None], topics.of(table.word, word))
        return cells * topics.of(table.factors, block)

    return mass, jnp.maximum(first + pick(apart(weigh), uniform(2)), block * table.sizes[0])


def _draw_line(
    table: PriorTable,
    word: Array,
    switches: list[Any],
    own: OwnCell,
    uniform: Callable[[int], Array],
) -> tuple[Array, Array, Array]:
    """The term's mass, and the first topic and the block of a line drawn from it."""
    sizes, lines, totals = table.sizes, _lines(table.sizes), table.totals.ravel()
    start, n_first = word * table.totals.shape[1], len(lines[0])
    # A second block's lines follow the first's in the table.
    shift, ends = n_first - lines[-1].start, [n_first - 1, table.totals.shape[1] - 1]
    own_block = (own.topic >= sizes[0]).astype(jnp.int32)
    own_line = lax.div(own.topic, np.int32(VECTOR)) + own_block * shift
    places: list[int | Array] = [*ends[: len(sizes)], own_line]
    *tops, own_top = [take(totals, start + at) for at in places]

    def aim() -> tuple[Array, Array, Array]:
        masses = [
            jnp.maximum(top - (own_block == x) * own.surplus, _LEAST_MASS * (top > 0))
            for x, top in enumerate(tops)
        ]
        total, block = reduce(jnp.add, map(jnp.multiply, masses, switches)), jnp.zeros_like(word)
        if len(sizes) == 2:
            block += uniform(0) * total < masses[1] * switches[1]
        point = uniform(1) * jnp.where(block, masses[-1], masses[0])
        is_past_own = (block == own_block) & (point > own_top - own.surplus)
        return total, block, point + is_past_own * own.surplus

    total, block, point = apart(aim)

    def first_topic() -> Array:
        bounds = start + block * n_first, start + ends[0] + block * (ends[1] - ends[0])
        found = search(totals, point, *bounds, max(map(len, lines)))
        return (found - start - block * shift) * VECTOR

    return total, apart(first_topic), block


def _lines(sizes: tuple[int, ...]) -> list[range]:
    """Those that hold each block's topics."""
    ends = np.cumsum([0, *sizes]).tolist()
    return [range(ends[x] // VECTOR, -(-ends[x + 1] // VECTOR)) for x in range(len(sizes))]
