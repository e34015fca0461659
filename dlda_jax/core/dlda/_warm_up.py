"""Momentum and annealing, which bring the warm-up to good topics in fewer sweeps."""

from dataclasses import replace
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array

from .._kernels.random import Seeds
from ._conditional import redraw
from ._corpus import Corpus, Topics
from ._counts import TopicCounts
from ._priors import Priors

_MOMENTUM = 0.9
# A rare word barely moves under a small prior, so the prior first has a floor, which falls.
_FIRST_WORD_PRIOR, _WORD_PRIOR_FALL = 0.2, 0.25
# The rest of the warm-up settles under the true priors, without momentum.
_HASTENED_SHARE = 0.85


def warm_up_sweep(
    seeds: Seeds,
    topic: Topics,
    counts: TopicCounts,
    last_counts: TopicCounts,
    progress: Any,
    corpus: Corpus,
    priors: Priors,
) -> Topics:
    """A `redraw` that is hastened while `progress`, the share of the warm-up done, is low."""
    progress = jnp.float32(progress) / _HASTENED_SHARE
    is_hastened = progress < 1
    momentum = jnp.where(is_hastened & (progress > 0), jnp.float32(_MOMENTUM), 0)

    def extrapolate(now: Array, before: Array) -> Array:
        # A token must still be able to take itself out of its own cell.
        return jnp.where(now > 1, jnp.maximum(now + momentum * (now - before), 1), now)

    # A prior that outweighed the counts would leave most topics without words of their own.
    mean_count = corpus._tokens_per_word / priors.n_topics
    floor = jnp.minimum(_FIRST_WORD_PRIOR, mean_count) * _WORD_PRIOR_FALL**progress
    beta = jnp.maximum(priors._topic_word, jnp.where(is_hastened, floor, 0))
    guide = TopicCounts(*map(extrapolate, counts, last_counts))
    return redraw(seeds, topic, guide, corpus, replace(priors, _topic_word=beta))
