"""Draws every token from its collapsed conditional, given all the other tokens as they stand.

Doing so for all tokens at once is not an exact kernel, but it mixes about as fast as collapsed
Gibbs, so it warms a chain up. Each token's marginal is exact when the chain is stationary, so it
also gives unbiased counts to average, with far less autocorrelation than the chain's own.
"""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from .._kernels import random as _random
from .._kernels.tables import apart, block_totals, ratio, take, take_columns
from ._corpus import Block, Corpus, Topics
from ._counts import Counts, topic_totals
from ._draw import draw_topics
from ._priors import Priors, block_sizes, per_document, per_topic


def conditional_draw(
    key: Array, topic: Topics, counts: Counts, corpus: Corpus, priors: Priors
) -> Topics:
    doc_counts, word_counts = counts
    width, sizes = word_counts.shape[1], block_sizes(priors)
    word_prior = per_topic(priors._topic_word[None], priors, width)
    doc_prior = per_document(priors._doc_topic, corpus.is_auxiliary, priors)
    doc_weights = doc_counts + per_topic(doc_prior, priors, width)
    word_weights = word_counts + word_prior
    in_topic, topic_prior = topic_totals(word_counts)[None], corpus._n_real_words * word_prior
    scale = ratio(1.0, in_topic + topic_prior)
    own_scale = ratio(1.0, jnp.maximum(in_topic - 1, 0) + topic_prior)
    block_scale = _block_scale(doc_counts, doc_prior, corpus, priors) if len(sizes) == 2 else None

    def weigh(block: Block) -> Callable[[slice], Array]:
        document, word, _, current = block
        if block_scale is not None:
            cell = 4 * document + 2 * (current >= sizes[0])
            target, auxiliary = apart(
                word[0] >= 0, lambda: [take(block_scale.ravel(), cell + x) for x in range(2)]
            )

        def weights(topics: slice) -> Array:
            column = topics.start + jnp.arange(topics.stop - topics.start)[None]
            is_own = column == current[:, None]
            own = is_own.astype(jnp.float32)
            product = (
                (take_columns(doc_weights, document, topics) - own)
                * (take_columns(word_weights, word, topics) - own)
                * jnp.where(is_own, own_scale[:, topics], scale[:, topics])
            )
            if block_scale is None:
                return product
            if topics.stop <= sizes[0] or topics.start >= sizes[0]:
                return product * (target if topics.stop <= sizes[0] else auxiliary)[:, None]
            return product * jnp.where(column < sizes[0], target[:, None], auxiliary[:, None])

        return weights

    return draw_topics(_random.seeds(key, 2), corpus, topic, priors.n_topics, weigh)


def _block_scale(doc_counts: Array, doc_prior: Array, corpus: Corpus, priors: Priors) -> Array:
    """The switch's factor, by document, block of the token left out, and block drawn."""
    sizes = block_sizes(priors)
    others = jnp.maximum(block_totals(doc_counts, sizes)[:, None] - np.eye(2, dtype="i4")[None], 0)
    switch_prior = per_document(priors._switch, corpus.is_auxiliary, priors)
    return ratio(
        others + switch_prior[:, None],
        others + (doc_prior * np.array([sizes], np.float32))[:, None],
    )
