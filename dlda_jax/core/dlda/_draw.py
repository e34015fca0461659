"""Draws one topic for every token, from weights that never exist for all tokens at once.

One vectorised pass picks a group for every lane, and a short second pass picks the lane.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Int, UInt32

from .._kernels import random as _random
from .._kernels.tables import MAX_GROUPS, apart, lanes_and_groups
from ._corpus import Block, Corpus, Topics, blocks_of, identify

# Given a block of tokens: their weights for any range of topics.
Weigh = Callable[[Block], Callable[[slice], Array]]


def draw_topics(
    seeds: UInt32[Array, "2 4"],
    corpus: Corpus,
    topic: Topics,
    n_topics: int,
    weigh: Weigh,
) -> Topics:
    lanes, groups = lanes_and_groups(n_topics)
    ranges = [slice(group * lanes, (group + 1) * lanes) for group in range(groups)]

    def draw_block(block: Block) -> Array:
        def uniform(seed: Array) -> Array:
            return _random.uniform(seed, identify(corpus, block.document), block.position)

        stage = partial(apart, block.word[0] >= 0)
        weights = weigh(block)
        packed = stage(lambda: _pick_groups([*map(weights, ranges)], uniform(seeds[0])))
        return stage(lambda: _pick_lane(packed, uniform(seeds[1])).astype(jnp.int16))

    return lax.map(draw_block, blocks_of(corpus, topic))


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
    return topic
