"""Draws every token from its collapsed conditional, given all the other tokens as they stand.

    p(k) ∝ (n_kw + β)/(n_k + Σβ) · (n_dk + α) · (m_dx + γ)/(m_dx + Σα)

Doing so for all tokens at once is not an exact kernel, but it mixes about as fast as collapsed
Gibbs, so it warms a chain up. Each token's marginal is exact when the chain is stationary, so it
also gives unbiased counts to average, with far less autocorrelation than the chain's own.
"""

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array

from .._kernels.draws import Span, draw
from .._kernels.random import Seeds
from .._kernels.staging import apart
from .._kernels.tables import block_totals, ratio, take
from ._corpus import Corpus, TokenBlock, Topics, blocks_of, identify, without_padding
from ._counts import TopicCounts, topic_totals
from ._priors import Priors, block_sizes, document_priors, word_priors

N_REDRAW_SEEDS = 2


def redraw(
    seeds: Seeds, topic: Topics, counts: TopicCounts, corpus: Corpus, priors: Priors
) -> Topics:
    sizes = block_sizes(priors)
    alpha, alpha_total, gamma = document_priors(priors, corpus.is_auxiliary)
    beta, beta_total = word_priors(priors, corpus)
    by_document, by_word = (
        counts.by_document + alpha,
        without_padding(counts.by_word + beta, corpus),
    )
    # The token is left out of each count that holds it: of its own topic, and of its own block.
    total = topic_totals(by_word)
    scale, own_scale = ratio(1.0, total), ratio(1.0, jnp.maximum(total - 1, beta_total))
    if len(sizes) == 2:
        m_dx = block_totals(counts.by_document, sizes)
        others = jnp.maximum(m_dx[:, None] - np.eye(2, dtype=np.int32)[None], 0)
        switch = ratio(others + gamma[:, None], others + alpha_total[:, None]).ravel()

    def draw_block(block: TokenBlock) -> Array:
        if len(sizes) == 2:
            cell = 4 * block.document + 2 * (block.topic >= sizes[0])
            switches = apart(lambda: [take(switch, cell + x) for x in range(2)])

        def weigh(topics: Span) -> Array:
            is_own = topics.numbers() == block.topic[:, None]
            own = is_own.astype(jnp.float32)
            weights = (
                (topics.of(by_document, block.document) - own)
                * (topics.of(by_word, block.word) - own)
                * jnp.where(is_own, topics.of(own_scale), topics.of(scale))
            )
            return weights * topics.split(sizes[0], *switches) if len(sizes) == 2 else weights

        return draw(seeds, weigh, priors.n_topics, identify(corpus, block.document), block.position)

    return lax.map(draw_block, blocks_of(corpus, topic))
