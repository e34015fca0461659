"""Deterministic topic shares for a new document, with the topics held fixed."""

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Int

from .._kernels.staging import varying
from .._kernels.tables import ratio
from .._layout.sharding import on_any_mesh
from ._averages import shares_given
from ._priors import Priors, block_sizes, document_priors, per_topic

_ITERATIONS = 20


@jax.jit
@on_any_mesh
def infer(
    topic_word: Float[Array, "topics words"],
    priors: Priors,
    words: Int[Array, " length"],
    counts: Int[Array, " length"],
    *,
    is_auxiliary: ArrayLike = False,
) -> Float[Array, " topics"]:
    """One document's topic shares; `vmap` it over documents.

    `words` are vocabulary indices and `counts` say how often each occurs. Pad with counts of 0.
    A word outside the vocabulary gives NaN, since nothing can be raised under `jit`.
    """
    if priors._is_by_document:
        raise ValueError("infer takes one document's priors. Build them inside what you vmap.")
    likelihood = topic_word.T.at[words].get(mode="fill", wrap_negative_indices=False)
    likelihood = jnp.where(counts[:, None] == 0, 1, likelihood)
    corpus = jnp.asarray(is_auxiliary)
    expected = expected_counts(likelihood, counts, corpus, priors)
    shares = shares_given(expected[None], corpus[None], priors)[0][0]
    return jnp.where(jnp.isnan(likelihood).any(), jnp.nan, shares + priors._flaw)


def expected_counts(
    likelihood: Float[Array, "length topics"], counts: Array, is_auxiliary: Array, priors: Priors
) -> Float[Array, " topics"]:
    """Tokens by topic, from zero-order collapsed variational Bayes (Asuncion et al. 2009)."""
    sizes, counts = block_sizes(priors), counts.astype(jnp.float32)[:, None]
    alpha, alpha_total, gamma = document_priors(priors, is_auxiliary[None])

    def others(share: Array) -> Array:
        return jnp.maximum((counts * share).sum(axis=0, keepdims=True) - share, 0)

    def update(_: int, share: Array) -> Array:
        weight = likelihood * (others(share) + alpha[:, : priors.n_topics])
        if len(sizes) == 2:
            target = share[:, : sizes[0]].sum(axis=1, keepdims=True)
            auxiliary = share[:, sizes[0] :].sum(axis=1, keepdims=True)
            in_block = others(jnp.concatenate([target, auxiliary], axis=1))
            switch = ratio(in_block + gamma, in_block + alpha_total)
            weight *= per_topic(switch, priors, priors.n_topics)
        return weight * ratio(1.0, weight.sum(axis=1, keepdims=True))

    start = varying(jnp.zeros(likelihood.shape, jnp.float32), likelihood, counts, alpha, gamma)
    share = lax.fori_loop(0, _ITERATIONS, update, start)
    return (counts * share).sum(axis=0)
