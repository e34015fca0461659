"""Momentum and annealing, which bring the warm-up to good topics in fewer sweeps."""

from dataclasses import replace

import jax.numpy as jnp
from jaxtyping import Array

from ._averages import Sums
from ._corpus import Corpus
from ._counts import Counts, topic_totals
from ._priors import Priors

_MOMENTUM = 0.9
# A rare word barely moves under a small prior, so the prior first has a floor, which falls.
_FIRST_WORD_PRIOR, _WORD_PRIOR_FALL = 0.2, 0.25
# The rest of the warm-up settles under the true priors, without momentum.
_HASTENED_SHARE = 0.85


def hasten(
    counts: Counts, corpus: Corpus, priors: Priors, sums: Sums, iteration: Array, warm_up: Array
) -> tuple[Counts, Priors]:
    """The counts and priors that this sweep draws from: the true ones, unless it is hastened."""
    progress = (iteration / (_HASTENED_SHARE * jnp.maximum(warm_up, 1))).astype(jnp.float32)
    is_hastened = (iteration < warm_up) & (progress < 1)
    momentum = jnp.where(is_hastened & (iteration > 0), jnp.float32(_MOMENTUM), 0)

    def extrapolate(now: Array, before: Array) -> Array:
        # A token must still be able to take itself out of its own cell.
        return jnp.where(now > 1, jnp.maximum(now + momentum * (now - before), 1), now)

    guide = Counts(
        extrapolate(counts.by_document, sums.doc_counts),
        extrapolate(counts.by_word, sums.word_topic),
    )
    # A prior that outweighed the counts would leave most topics without words of their own.
    mean_count = topic_totals(counts.by_word).sum() / corpus._n_real_words / priors.n_topics
    floor = jnp.minimum(_FIRST_WORD_PRIOR, mean_count) * _WORD_PRIOR_FALL**progress
    word_prior = jnp.maximum(priors._topic_word, jnp.where(is_hastened, floor, 0))
    return guide, replace(priors, _topic_word=word_prior)


def remember(counts: Counts, sums: Sums) -> Sums:
    """Keeps a warm-up sweep's counts for the next one, in sums that hold no sample yet."""
    by_document, by_word = (table.astype(jnp.float32) for table in counts)
    return replace(sums, doc_counts=by_document, word_topic=by_word)
