"""The sweep of short documents, whose cost follows their length and not the topics.

With a document's shares integrated out, and with counts that leave the token itself out,

    p(k) ∝ s_x · (n_dk φ_kw + α_k φ_kw)        s_x = (m_dx + γ_x) / (m_dx + Σα)

The first term reads φ only at the topics of the document's other tokens. The second is the same for
every document (`_prior_term.py`). A document's tokens must move in turn, so a step takes one token
of each of many documents.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array

from .._kernels import random
from .._kernels.staging import apart, loop, varying
from .._kernels.tables import ratio, take
from ._corpus import Part
from ._prior_term import OwnCell, draw_prior_term, prior_table
from ._priors import Priors, block_sizes
from ._turn import Turn
from ._weights import Weights


class _Strip(NamedTuple):
    """One token of each of many documents."""

    word: Array
    topic: Array
    has_moved: Array
    n_neighbours: Array
    # Random bits, from which each token's draws follow.
    bits: Array


def draw_in_turn(
    turn: Turn, part: Part, topic: Array, last_topic: Array, weights: Weights, priors: Priors
) -> Array:
    """For a sample, each token instead sees its neighbours as they stood."""
    assert part.strips is not None
    assert priors._switch is not None
    strips, sizes, (n_words, width) = part.strips, block_sizes(priors), weights.word.shape
    scale, by_word, table = weights.scale[0], weights.word.ravel(), prior_table(weights, priors)
    gamma, alpha_total = priors._switch[0], priors._doc_topic_totals[0]
    # Leaving a token out of its topic's total is put into its word's weight.
    own_factor, factor = ratio(weights.own_scale[0], scale), table.factors.sum(axis=0)

    def read(at: Array) -> _Strip:
        return _Strip(
            word=jnp.minimum(part.word[at], n_words - 1),
            topic=topic[at].astype(jnp.int32),
            has_moved=topic[at] != last_topic[at],
            n_neighbours=strips.length[at].astype(jnp.int32) - 1,
            bits=random.bits(turn.seeds[-2], part.identity[at], part.word[at]),
        )

    def own_cell(strip: _Strip) -> OwnCell:
        whole = take(by_word, strip.word * width + strip.topic)
        left = jnp.maximum(whole - weights.added_by(strip.has_moved), weights.least[1])
        left, weight = left * take(own_factor, strip.topic), take(factor, strip.topic)
        return OwnCell(strip.topic, left, (whole - left) * weight)

    def draw(at: Array, drawn: Array) -> Array:
        strip, position = apart(lambda: read(at)), strips.position[at]
        own, passes = apart(lambda: own_cell(strip)), (strip.n_neighbours[0], strips.longest - 1)

        own_scale = take(scale, strip.topic)

        def uniform(use: Array | int) -> Array:
            return random.uniform(turn.seeds[-1], strip.bits, jnp.int32(use))

        def neighbour(j: Array) -> Array:
            """The topic of each token's j-th one, or -1."""
            row = (at.astype(jnp.int32) - position + j + (j >= position)).astype(jnp.uint32)
            other = jnp.where(turn.is_sample, topic[row], drawn[row]).astype(jnp.int32)
            return jnp.where(j < strip.n_neighbours, other, -1)

        def switch_factors() -> list[Array]:
            none = varying(jnp.zeros_like(strip.topic), drawn)
            in_second = loop(*passes, lambda j, n: n + (neighbour(j) >= sizes[0]), none)
            by_block = enumerate([strip.n_neighbours - in_second, in_second])
            return [ratio(m + gamma[x], m + alpha_total[x]) for x, m in by_block]

        switches = apart(switch_factors) if len(sizes) == 2 else [1.0]

        def offer(j: Array, held: tuple[Array, Array]) -> tuple[Array, Array]:
            """Weighted reservoir sampling, which needs no second pass."""
            other = neighbour(j)

            def phi() -> Array:
                return take(by_word, strip.word * width + other) * take(scale, other)

            weight = jnp.where(other == strip.topic, own.weight * own_scale, apart(phi))
            weight = jnp.where(other < 0, 0, weight)
            weight *= jnp.where(other < sizes[0], switches[0], switches[-1])
            total = held[0] + weight
            return total, jnp.where(uniform(j + 3) * total < weight, other, held[1])

        first = apart(lambda: draw_prior_term(table, strip.word, switches, own, uniform))
        return loop(*passes, offer, varying(first, drawn))[1]

    def draw_strip(at: Array, drawn: Array) -> Array:
        new = apart(lambda: draw(at.astype(jnp.uint32), drawn))
        return lax.dynamic_update_index_in_dim(drawn, new.astype(drawn.dtype), at, 0)

    n_strips = (strips.length[:, 0] > 0).sum(dtype=jnp.int32)
    start = varying(topic, turn, part, last_topic, weights, priors)
    return loop(n_strips, len(topic), draw_strip, start, unroll=False)
