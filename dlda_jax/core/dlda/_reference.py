"""The two exact sweeps, as plainly as they can be written: to read, to test, and to copy.

They hold tokens x topics numbers, and use only what `dlda_jax.core.dlda` exports.
"""

from dataclasses import replace

import jax
import jax.numpy as jnp
from jaxtyping import Array

from ._chain import Info, init_from_tokens, log_joint, token_indices, token_topics, topic_counts
from ._corpus import Corpus
from ._priors import Priors, prior_tables
from ._state import State


def reference_step(key: Array, state: State, corpus: Corpus, priors: Priors) -> tuple[State, Info]:
    """One blocked Gibbs sweep: every parameter given the topics, then every topic given those."""
    keys = iter(jax.random.split(jax.random.fold_in(key, state.iteration), 5))
    document, word = token_indices(corpus)
    n_dk, n_kw = topic_counts(state, corpus, priors)
    alpha, gamma, beta = prior_tables(priors, corpus)
    block = jnp.int32(jnp.arange(priors.n_topics) >= priors.n_topics - priors.n_auxiliary_topics)

    def dirichlet(concentration: Array) -> Array:
        """One draw for each row. Cells of 0 are barred, and stay 0."""
        logs = jax.random.loggamma(next(keys), concentration, dtype=jnp.float32)
        return jax.nn.softmax(logs, where=concentration > 0)

    in_block = [(block == x)[None] for x in range(2)]
    pi = dirichlet(jnp.stack([(n_dk * mask).sum(axis=1) for mask in in_block], axis=1) + gamma)
    theta = sum(dirichlet((n_dk + alpha) * mask) for mask in in_block)
    phi = dirichlet(n_kw + beta)

    weights = (pi[:, block] * theta)[document] * phi.T[word]
    topics = jax.random.categorical(next(keys), jnp.log(weights))
    state = replace(init_from_tokens(topics, corpus, priors), iteration=state.iteration + 1)
    return state, Info(iteration=state.iteration, log_joint=log_joint(state, corpus, priors))


def reference_collapsed_step(key: Array, state: State, corpus: Corpus, priors: Priors) -> State:
    """The sweep of short documents: draw φ alone, and then move the tokens in turn.

    Given φ, documents are independent, which is why the tuned form can move many side by side.
    """
    for_words, for_tokens = jax.random.split(jax.random.fold_in(key, state.iteration))
    document, word = token_indices(corpus)
    n_dk, n_kw = topic_counts(state, corpus, priors)
    alpha, gamma, beta = prior_tables(priors, corpus)
    block = jnp.int32(jnp.arange(priors.n_topics) >= priors.n_topics - priors.n_auxiliary_topics)
    phi = jax.random.dirichlet(for_words, n_kw + beta, dtype=jnp.float32)

    def by_block(row: Array) -> Array:
        return jnp.stack([(row * (block == x)).sum() for x in range(2)])[block]

    def move(n_dk: Array, token: tuple[Array, ...]) -> tuple[Array, Array]:
        key, d, w, old = token
        others = n_dk[d].at[old].add(-1)
        switch = (by_block(others) + gamma[d, block]) / by_block(others + alpha[d])
        weights = jnp.where(alpha[d] > 0, switch * (others + alpha[d]) * phi[:, w], 0)
        new = jax.random.categorical(key, jnp.log(weights))
        return n_dk.at[d].set(others.at[new].add(1), mode="drop"), new

    tokens = jax.random.split(for_tokens, len(word)), document, word, token_topics(state, corpus)
    topics = jax.lax.scan(move, n_dk, tokens)[1]
    return replace(init_from_tokens(topics, corpus, priors), iteration=state.iteration + 1)
