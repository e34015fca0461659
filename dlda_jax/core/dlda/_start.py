"""The topics that a chain's tokens start in."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from .._kernels import random
from .._kernels.random import Seeds
from .._kernels.tables import padded_width
from ._averages import shares_given
from ._blocked import draw_given
from ._corpus import Corpus, Topics, identify
from ._counts import count
from ._priors import Priors, block_sizes, is_traced

# Rounds in which the documents settle under given topics. Each takes two seeds.
_ROUNDS = 10
N_START_SEEDS = 2 * _ROUNDS
# A word that no given topic has follows its document.
_LEAST_PROBABILITY = 1e-20


def random_topics(seeds: Seeds, corpus: Corpus, priors: Priors) -> Topics:
    """Any that the priors allow."""
    sizes, identity = block_sizes(priors), identify(corpus, corpus._document)
    for_topic = random.uniform(seeds[1], identity, corpus._position)
    if len(sizes) == 1:
        return (for_topic * sizes[0]).astype(jnp.int16)
    share = priors._switch[:, 1] / (priors._switch[:, 0] + priors._switch[:, 1])
    for_block = random.uniform(seeds[0], identity, corpus._position)
    is_auxiliary = for_block < jnp.where(identity & 1, share[1], share[0])
    size, first = jnp.where(is_auxiliary, sizes[1], sizes[0]), is_auxiliary * sizes[0]
    return ((for_topic * size).astype(jnp.int32) + first).astype(jnp.int16)


def topics_given(
    seeds: Seeds, topic_word: Float[Array, "topics words"], corpus: Corpus, priors: Priors
) -> Topics:
    """Draws tokens from `topic_word` and their documents' shares, and updates those, in turns."""
    spare = (0, padded_width(priors.n_topics) - priors.n_topics)
    phi = topic_word / topic_word.sum(axis=1, keepdims=True) + _LEAST_PROBABILITY
    phi = jnp.pad(phi.T, ((0, corpus.n_words - phi.shape[1]), spare))

    def settle(carry: tuple[Array, Topics], seeds: Seeds) -> tuple[tuple[Array, Topics], None]:
        shares = shares_given(carry[0][:, : priors.n_topics], corpus.is_auxiliary, priors)[0]
        topic = draw_given(seeds, jnp.pad(shares, ((0, 0), spare)), phi, corpus, priors)
        return (count(topic, corpus, priors).by_document, topic), None

    no_counts = jnp.zeros((corpus.n_documents, phi.shape[1]), jnp.int32)
    start = no_counts, jnp.zeros_like(corpus._word, jnp.int16)
    return lax.scan(settle, start, seeds.reshape(_ROUNDS, 2, -1))[0][1]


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
