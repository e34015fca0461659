"""The topics that a chain's tokens start in."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from .._kernels import random
from .._kernels.staging import varying
from .._kernels.tables import padded_width
from .._kernels.tabulation import Entry
from ._conditional import row_weights
from ._corpus import Corpus, Part, Topics
from ._counts import Tokens, tabulate_parts
from ._prior_term import with_line_totals
from ._priors import Priors, block_sizes, is_traced
from ._tokens import part_drawer
from ._turn import START, Turn, make_turn
from ._weights import parameters

# Rounds in which the documents settle under given topics.
_ROUNDS = 10
# A word that no given topic has follows its document.
_LEAST_PROBABILITY = 1e-20


def random_topics(turn: Turn, corpus: Corpus, priors: Priors) -> Topics:
    """Any that the priors allow."""
    if priors._is_by_document:
        return _settle(turn, jnp.ones((priors.n_topics, 1), jnp.float32), 1, corpus, priors)
    return tuple(_uniform_topics(turn, part, priors) for part in corpus._parts)


def topics_given(
    turn: Turn, topic_word: Float[Array, "topics words"], corpus: Corpus, priors: Priors
) -> Topics:
    """Draws tokens from `topic_word` and their documents' shares, and updates those, in turns."""
    phi = topic_word / topic_word.sum(axis=1, keepdims=True) + _LEAST_PROBABILITY
    phi = jnp.pad(phi, ((0, 0), (0, corpus.n_words - phi.shape[1])))
    return _settle(turn, phi, _ROUNDS, corpus, priors)


def _uniform_topics(turn: Turn, part: Part, priors: Priors) -> Array:
    sizes, for_topic = block_sizes(priors), random.uniform(turn.seeds[1], part.identity, part.word)
    if len(sizes) == 1 or priors._switch is None:
        return (for_topic * sizes[0]).astype(jnp.int16)
    share = priors._switch[:, 1] / (priors._switch[:, 0] + priors._switch[:, 1])
    for_block = random.uniform(turn.seeds[0], part.identity, part.word)
    is_auxiliary = for_block < jnp.where(part.identity & 1, share[1], share[0])
    size, first = jnp.where(is_auxiliary, sizes[1], sizes[0]), is_auxiliary * sizes[0]
    return ((for_topic * size).astype(jnp.int32) + first).astype(jnp.int16)


def _settle(turn: Turn, phi: Array, n_rounds: int, corpus: Corpus, priors: Priors) -> Topics:
    width = padded_width(priors.n_topics)
    word = jnp.pad(phi.T, ((0, 0), (0, width - priors.n_topics)))
    word, scale = jnp.broadcast_to(word, (corpus.n_words, width)), jnp.ones((1, width), word.dtype)

    def draw(at: Array, topic: Topics) -> Topics:
        def entries(_: int, row: Array, tokens: Tokens) -> list[Entry]:
            # The first round sees the priors alone.
            return [Entry(row, tokens.topics[0], at > 0)]

        by_row = tabulate_parts(entries, [topic], corpus, priors)[1]
        rows = tuple(
            row_weights(tables[0], part, corpus, priors) if tables else None
            for part, tables in zip(corpus._parts, by_row, strict=True)
        )
        weights = with_line_totals(parameters(word, scale, rows), priors)
        given = make_turn(turn.seeds[2], at, START), topic, topic, weights
        return tuple(part_drawer(part)(*given, corpus, priors) for part in range(len(topic)))

    start = tuple(_uniform_topics(turn, part, priors) for part in corpus._parts)
    return lax.fori_loop(0, n_rounds, draw, varying(start, phi, corpus, priors))


def check_topic_word(topic_word: Any, n_topics: int, n_words: int) -> Any:
    array = (jnp if is_traced(topic_word) else np).asarray(topic_word, np.float32)
    if array.shape != (n_topics, n_words):
        raise ValueError(
            f"topic_word must be ({n_topics} topics, {n_words} words), not {array.shape}."
        )
    if not is_traced(array) and not (
        np.isfinite(array).all() and array.min() >= 0 and array.any(axis=1).all()
    ):
        raise ValueError("topic_word must hold finite weights of 0 or more, and no row of zeros.")
    return array
