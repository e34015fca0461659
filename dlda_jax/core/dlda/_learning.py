"""Priors that raise the log joint of the present counts: the M step of stochastic EM."""

from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array

from .._kernels.tables import block_totals, padded_width
from ._corpus import Corpus, Topics, sum_over_devices
from ._log_joint import log_topics, log_words, statistics
from ._priors import Priors, block_sizes, per_topic

# Rprop reads only the gradient's signs, so one step size suits a corpus of any size.
_STEPS, _FIRST_STEP = 8, 0.05


def learn_priors(
    log_factors: dict[str, Array], topic: Topics, corpus: Corpus, priors: Priors
) -> dict[str, Array]:
    """Improves the logarithms of factors on the priors that `log_factors` names.

    "doc_topic_prior" is (topics,), or (corpus, topics) for alpha-DLDA. "topic_word_prior" is one
    number, or one for each block.
    """
    import optax  # Only here, since importing it would slow every start.

    width, counts = padded_width(priors.n_topics), statistics(topic, corpus, priors)

    def of_documents(log_factor: Array) -> Array:
        spare = ((0, 0), (0, width - priors.n_topics))
        alpha = priors._doc_topic * jnp.pad(jnp.exp(jnp.atleast_2d(log_factor)), spare)
        totals = block_totals(alpha, block_sizes(priors))
        switch = totals if log_factor.ndim == 2 else priors._switch
        varied = replace(priors, _doc_topic=alpha, _doc_topic_totals=totals, _switch=switch)
        return -log_topics(counts, corpus, varied)

    def of_words(log_factor: Array) -> Array:
        beta = priors._topic_word * per_topic(jnp.exp(log_factor).reshape(1, -1), priors, width)
        return -log_words(counts.by_word, corpus, replace(priors, _topic_word=beta))

    gradients = {
        "doc_topic_prior": lambda at: sum_over_devices(corpus, jax.grad(of_documents)(at)),
        "topic_word_prior": jax.grad(of_words),
    }
    optimizer = optax.rprop(_FIRST_STEP)

    def improve(_: int, carry: tuple[Any, Any]) -> tuple[Any, Any]:
        factors, memory = carry
        found = {name: gradients[name](factor) for name, factor in factors.items()}
        updates, memory = optimizer.update(found, memory)
        return optax.apply_updates(factors, updates), memory

    return lax.fori_loop(0, _STEPS, improve, (log_factors, optimizer.init(log_factors)))[0]
