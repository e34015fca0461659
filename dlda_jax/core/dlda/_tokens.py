"""A new topic for every token, by the form of the sweep that suits its document."""

from collections.abc import Callable
from functools import cache

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array

from .._kernels.draws import Span, draw
from .._kernels.staging import apart
from .._kernels.tables import take
from ._collapsed import draw_in_turn
from ._corpus import Corpus, Part, Topics
from ._priors import Priors, block_sizes
from ._turn import Turn
from ._weights import RowWeights, Weights


@cache
def part_drawer(at: int) -> Callable[..., Array]:
    """The draw of a corpus's part number `at`, as a function that can be compiled alone."""

    def draw_part(
        turn: Turn, topic: Topics, last: Topics, weights: Weights, corpus: Corpus, priors: Priors
    ) -> Array:
        given, rows = (turn, corpus._parts[at], topic[at], last[at], weights), weights.rows[at]
        return draw_in_turn(*given, priors) if rows is None else _draw_at_once(*given, rows, priors)

    return draw_part


def _draw_at_once(
    turn: Turn,
    part: Part,
    topic: Array,
    last_topic: Array,
    weights: Weights,
    rows: RowWeights,
    priors: Priors,
) -> Array:
    """Every token on its own, from its document's row of weights times its word's."""
    boundary = block_sizes(priors)[0]

    def draw_block(block: tuple[Array, ...]) -> Array:
        word, row, identity, topic, last_topic = block
        added = weights.added_by(topic != last_topic)[:, None]
        if rows.switch is not None:
            switch, cell = rows.switch.ravel(), 4 * row + 2 * (topic >= boundary)
            switches = apart(lambda: [take(switch, cell + x) for x in range(2)])

        def weigh(topics: Span) -> Array:
            factors = topics.of(rows.shares, row), topics.of(weights.word, word)
            left = [jnp.maximum(one - added, weights.least[at]) for at, one in enumerate(factors)]
            found = jnp.where(
                topics.numbers() == topic[:, None],
                left[0] * left[1] * topics.of(weights.own_scale),
                factors[0] * factors[1] * topics.of(weights.scale),
            )
            return found if rows.switch is None else found * topics.split(boundary, *switches)

        return draw(turn.seeds[-2:], weigh, priors.n_topics, identity, word)

    return lax.map(draw_block, (part.word, part.row, part.identity, topic, last_topic))
