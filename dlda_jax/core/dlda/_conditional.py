"""The weights of each token's collapsed conditional, given all the other tokens as they stand.

    p(k) ∝ (n_kw + β)/(n_k + Σβ) · (n_dk + α) · (m_dx + γ)/(m_dx + Σα)

Drawing all tokens from them at once is not an exact kernel, but it mixes about as fast as collapsed
Gibbs, so it warms a chain up. Each token's marginal is exact when the chain is stationary, so it
also gives unbiased counts to average, with far less autocorrelation than the chain's own.
"""

from dataclasses import replace

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from .._kernels.staging import apart
from .._kernels.tables import plain_block_totals, ratio
from .._kernels.tabulation import Entry
from ._corpus import Corpus, Part, Topics, without_padding
from ._counts import Tokens, tabulate_parts, topic_totals
from ._prior_term import with_line_totals
from ._priors import SMALLEST_PRIOR, Priors, block_sizes, document_priors, word_priors
from ._turn import Turn
from ._weights import RowWeights, Weights

# The warm-up extrapolates counts by this much of their last change, in sixteenths of a token.
_MOMENTUM, _STEPS_PER_TOKEN = 0.875, 16
# A rare word barely moves under a small prior, so the prior first has a floor, which falls.
_FIRST_WORD_PRIOR, _WORD_PRIOR_FALL = 0.1, 0.25
# A long document would commit to its first topics too soon, so α starts this many times as large.
_FIRST_TOPIC_PRIOR = 3
# The rest of the warm-up settles under the true priors, without momentum.
_ANNEALED_SHARE = 0.85


def count_weights(
    turn: Turn, topic: Topics, last_topic: Topics, corpus: Corpus, priors: Priors
) -> Weights:
    """With momentum and annealing while the turn's progress is low."""
    progress = turn.progress / _ANNEALED_SHARE
    # Very large counts leave no bits for fractions.
    one = jnp.where(corpus._unit * _STEPS_PER_TOKEN < 1, _STEPS_PER_TOKEN, 1).astype(jnp.int32)
    extra = jnp.where(progress < 1, _MOMENTUM * one, 0).astype(jnp.int32)
    step = 1 / one.astype(jnp.float32)

    def entries(_: int, row: Array, tokens: Tokens) -> list[Entry]:
        return [Entry(row, tokens.topics[0], one + extra), Entry(row, tokens.topics[1], -extra)]

    by_word, by_row = tabulate_parts(entries, [topic, last_topic], corpus, priors)
    # A prior that outweighed the counts would leave most topics without words of their own.
    floor = jnp.minimum(_FIRST_WORD_PRIOR, corpus._tokens_per_word / priors.n_topics)
    floor = jnp.where(progress < 1, floor * _WORD_PRIOR_FALL**progress, 0)
    raised = jnp.where(priors._topic_word > 0, jnp.maximum(priors._topic_word, floor), 0)
    beta, beta_total = word_priors(replace(priors, _topic_word=raised), corpus)
    word = without_padding(jnp.maximum(by_word, 0) * step + beta, corpus)
    total = topic_totals(word)
    heat = jnp.maximum(1 - progress, 0)
    rows = tuple(
        row_weights(jnp.maximum(tables[0], 0), part, corpus, priors, step=step, n_own=1, heat=heat)
        if tables
        else None
        for part, tables in zip(corpus._parts, by_row, strict=True)
    )
    weights = Weights(
        word=word,
        scale=ratio(1.0, total),
        rows=rows,
        own=jnp.stack([one, one + extra]) * step,
        least=jnp.stack([_least(priors._doc_topic), _least(raised)]),
        own_scale=ratio(1.0, jnp.maximum(total - 1, beta_total)),
        scratch=(by_word, *(tables[0] for tables in by_row if tables)),
    )
    return with_line_totals(weights, priors)


def row_weights(
    counts: Array,
    part: Part,
    corpus: Corpus,
    priors: Priors,
    *,
    step: Array | float = 1,
    n_own: int = 0,
    heat: Array | float = 0,
) -> RowWeights:
    """From counts in units of `step`. The switch leaves `n_own` tokens out of their block.

    With a `heat` of 1, α is raised in full, though not past the document's tokens.
    """
    is_auxiliary, sizes = part.document >= corpus._n_targets, block_sizes(priors)
    alpha, alpha_total, gamma = document_priors(priors, is_auxiliary, part.document)
    most = jnp.clip(ratio(part.length, alpha_total.sum(axis=1)), 1, _FIRST_TOPIC_PRIOR)
    factor = apart(lambda: (most**heat)[:, None])
    alpha, alpha_total = alpha * factor, alpha_total * factor
    if len(sizes) == 1:
        return RowWeights(counts * step + alpha, None)
    m_dx = (plain_block_totals(counts, sizes) * step).astype(jnp.float32)
    others = jnp.maximum(m_dx[:, None] - n_own * np.eye(2, dtype=np.float32)[None], 0)
    switch = ratio(others + gamma[:, None], others + alpha_total[:, None])
    return RowWeights(counts * step + alpha, switch)


def _least(prior: Array) -> Array:
    return jnp.maximum(jnp.where(prior > 0, prior, jnp.inf).min(), SMALLEST_PRIOR)
