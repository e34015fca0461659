"""Priors that raise the log joint of the present counts: the M step of stochastic EM."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from .._kernels.tables import block_totals, padded_width
from ._corpus import Corpus, Topics, sum_over_devices
from ._log_joint import log_topics, log_words, statistics
from ._priors import Priors, block_sizes, by_corpus_and_block, per_topic

# Rprop reads only the gradient's signs, so one step size suits a corpus of any size.
_STEPS, _FIRST_STEP = 8, 0.05
# Of the normal prior on each effect, which keeps it finite where a group never has a topic.
EFFECT_VARIANCE = 9.0


class Regression(NamedTuple):
    """The logarithm of each document's α holds `design @ effects` (Mimno and McCallum 2008)."""

    design: Float[Array, "documents terms"]
    effects: Float[Array, "terms topics"]


def learn_priors(
    log_factors: dict[str, Array],
    regression: Regression | None,
    topic: Topics,
    corpus: Corpus,
    priors: Priors,
) -> dict[str, Array]:
    """Improves the logarithms of factors on the priors that `log_factors` names.

    "doc_topic_prior" is (topics,), or (corpus, topics) for alpha-DLDA. "topic_word_prior" is one
    number, or one for each block. "switch_prior" is a pair for each corpus, and "effects" adds to
    those of the `regression`.
    """
    import optax  # Only here, since importing it would slow every start.

    width, counts = padded_width(priors.n_topics), statistics(topic, corpus, priors)

    def of_documents(at: dict[str, Array]) -> Array:
        varied = priors
        if "doc_topic_prior" in at:
            varied = _scaled(varied, jnp.atleast_2d(at["doc_topic_prior"]))
            if at["doc_topic_prior"].ndim == 2:
                varied = replace(varied, _switch=varied._doc_topic_totals)
        if "switch_prior" in at and priors._switch is not None:
            factors = jnp.exp(by_corpus_and_block(at["switch_prior"]))
            varied = replace(varied, _switch=priors._switch * factors)
        if regression is not None:
            moved = jnp.matmul(regression.design, at["effects"], precision=lax.Precision.HIGHEST)
            varied = _scaled(varied, moved)
        return -log_topics(counts, corpus, varied)

    def of_all(at: dict[str, Array]) -> Array:
        """The terms that every device has whole."""
        total = jnp.zeros((), jnp.float32)
        if "topic_word_prior" in at:
            factors = per_topic(jnp.exp(at["topic_word_prior"]).reshape(1, -1), priors, width)
            varied = replace(priors, _topic_word=priors._topic_word * factors)
            total -= log_words(counts.by_word, corpus, varied)
        if regression is not None:
            total += jnp.square(regression.effects + at["effects"]).sum() / (2 * EFFECT_VARIANCE)
        return total

    optimizer = optax.rprop(_FIRST_STEP)

    def improve(_: int, carry: tuple[Any, Any]) -> tuple[Any, Any]:
        factors, memory = carry
        parts = sum_over_devices(corpus, jax.grad(of_documents)(factors)), jax.grad(of_all)(factors)
        updates, memory = optimizer.update(jax.tree.map(jnp.add, *parts), memory)
        return optax.apply_updates(factors, updates), memory

    return lax.fori_loop(0, _STEPS, improve, (log_factors, optimizer.init(log_factors)))[0]


def prior_scores(topic: Topics, corpus: Corpus, priors: Priors) -> Float[Array, "documents topics"]:
    """The log joint's derivative in the logarithm of each document's own α."""
    counts = statistics(topic, corpus, priors)
    at = jnp.zeros((corpus.n_documents, priors.n_topics), jnp.float32)
    return jax.grad(lambda at: log_topics(counts, corpus, _scaled(priors, at)))(at)


def _scaled(priors: Priors, log_factor: Float[Array, "#rows topics"]) -> Priors:
    spare = ((0, 0), (0, padded_width(priors.n_topics) - priors.n_topics))
    alpha = priors._doc_topic * jnp.pad(jnp.exp(log_factor), spare)
    totals = block_totals(alpha, block_sizes(priors))
    factors = priors._switch_factors
    if factors is not None:
        factors *= totals / jnp.where(priors._doc_topic_totals > 0, priors._doc_topic_totals, 1)
    return replace(priors, _doc_topic=alpha, _doc_topic_totals=totals, _switch_factors=factors)
