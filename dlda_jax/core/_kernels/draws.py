"""Draws one topic for every token, in proportion to weights that a function gives.

`draw` never holds tokens x topics numbers. It has one form for vector units and one for GPUs.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from . import random
from .staging import apart, by_backend
from .tables import MAX_GROUPS, lanes_and_groups


class Span(NamedTuple):
    """`size` consecutive topics from `first`, which is one number or one for each token."""

    first: int | Int[Array, " tokens"]
    size: int

    def of(self, table: Array, rows: Array | None = None) -> Float[Array, "#tokens size"]:
        """These topics in each token's row, or in a table's one row. Padding gets the last row."""
        if rows is None:
            if isinstance(self.first, int):
                return lax.slice_in_dim(table, self.first, self.first + self.size, axis=1)
            rows = jnp.zeros_like(self.first)
        starts = jnp.stack([rows, jnp.full_like(rows, self.first)], axis=1)
        numbers = lax.GatherDimensionNumbers((1,), (0,), (0, 1))
        return lax.gather(table, starts, numbers, (1, self.size), mode="clip")

    def numbers(self) -> Int[Array, "#tokens size"]:
        first = self.first if isinstance(self.first, int) else self.first[:, None]
        return first + lax.broadcasted_iota(jnp.int32, (1, self.size), 1)

    def split(self, boundary: int, below: Array, above: Array) -> Float[Array, "tokens #size"]:
        """Each token's value `below` for the topics under `boundary`, and `above` for the rest."""
        if isinstance(self.first, int) and not self.first < boundary < self.first + self.size:
            return (below if self.first < boundary else above)[:, None]
        return jnp.where(self.numbers() < boundary, below[:, None], above[:, None])


Weigh = Callable[[Span], Float[Array, "tokens size"]]


def draw(
    seeds: random.HashKeys, weigh: Weigh, n_topics: int, row: Array, column: Array
) -> Int[Array, " tokens"]:
    """Topic k with probability weight_k / sum(weight), by two seeds and each token's (row, column).

    `weigh` must give 0 for the topics from `n_topics` up to the padded width.
    """
    arguments = (seeds, weigh, *lanes_and_groups(n_topics), row, column)
    return by_backend(lanes=lambda: _by_lanes(*arguments), fused=lambda: _by_races(*arguments))


def pick(weights: Float[Array, "tokens few"], uniform: Array) -> Int[Array, " tokens"]:
    """One of a few columns, in proportion to its weight."""
    *partial_sums, total = accumulate(weights[:, at] for at in range(weights.shape[1]))
    return sum(((one < uniform * total).astype(jnp.int32) for one in partial_sums), jnp.int32(0))


def _by_lanes(
    seeds: random.HashKeys, weigh: Weigh, lanes: int, groups: int, row: Array, column: Array
) -> Array:
    """One vectorised pass picks a group for every lane, and a short second pass picks the lane."""

    def first_pass() -> Array:
        weights = [weigh(Span(group * lanes, lanes)) for group in range(groups)]
        return _pick_groups(weights, random.uniform(seeds[0], row, column))

    packed = apart(first_pass)
    return apart(lambda: _pick_lane(packed, random.uniform(seeds[1], row, column)))


def _pick_groups(weights: Sequence[Array], uniform: Array) -> Int[Array, "tokens lanes"]:
    """Each lane's total weight as float32 bits, the last three replaced by the group it picks."""
    *partial_sums, total = accumulate(weights)
    threshold = uniform[:, None] * total
    group = sum((partial_sum < threshold).astype(jnp.int32) for partial_sum in partial_sums)
    return lax.bitcast_convert_type(total, jnp.int32) & -MAX_GROUPS | group


def _pick_lane(packed: Int[Array, "tokens lanes"], uniform: Array) -> Int[Array, " tokens"]:
    lanes = packed.shape[1]
    columns = [packed[:, lane] for lane in range(lanes)]
    # A lane of zero weight picked group 0, so its bits still read as zero.
    *partial_sums, total = accumulate(lax.bitcast_convert_type(c, jnp.float32) for c in columns)
    threshold = uniform * total
    topic = (columns[0] & (MAX_GROUPS - 1)) * lanes
    for lane, partial_sum in enumerate(partial_sums, start=1):
        later = (columns[lane] & (MAX_GROUPS - 1)) * lanes + lane
        topic = jnp.where(partial_sum < threshold, later, topic)
    return topic.astype(jnp.int16)


def _by_races(
    seeds: random.HashKeys, weigh: Weigh, lanes: int, groups: int, row: Array, column: Array
) -> Array:
    """Picks a group by its total, then a topic within it. Nothing is unrolled, and only the
    totals of the at most eight groups are stored."""

    def race(seed: random.HashKey, weights: Array) -> Array:
        token = random.bits(seed, row, column)[:, None]
        runner = lax.broadcasted_iota(jnp.int32, (1, weights.shape[1]), 1)
        return lax.argmax(weights / random.exponential(seed, token, runner), 1, jnp.int32)

    totals = weigh(Span(0, groups * lanes)).reshape(-1, groups, lanes).sum(axis=2)
    first = race(seeds[0], totals) * lanes
    return (first + race(seeds[1], weigh(Span(first, lanes)))).astype(jnp.int16)
