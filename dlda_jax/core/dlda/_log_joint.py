"""The log probability of the words and their topics, with every Dirichlet integrated out."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from .._kernels.tables import block_totals
from ._corpus import Corpus, sum_over_devices
from ._counts import TopicCounts, topic_totals
from ._priors import Priors, block_sizes, document_priors, word_priors


def log_joint_of(counts: TopicCounts, corpus: Corpus, priors: Priors) -> Float[Array, ""]:
    documents = sum_over_devices(corpus, log_topics(counts.by_document, corpus, priors))
    return documents + log_words(counts.by_word, corpus, priors)


def log_words(n_wk: Array, corpus: Corpus, priors: Priors) -> Float[Array, ""]:
    """ln p(words | topics)."""
    beta, beta_total = word_priors(priors, corpus)
    by_topic = topic_totals(_log_rising(beta, n_wk)) - _log_rising(beta_total, topic_totals(n_wk))
    return by_topic.sum()


def log_topics(n_dk: Array, corpus: Corpus, priors: Priors) -> Float[Array, ""]:
    """ln p(topics) of this device's documents."""
    alpha, alpha_total, gamma = document_priors(priors, corpus.is_auxiliary)
    m_dx = block_totals(n_dk, block_sizes(priors))
    terms = [(-1, alpha_total[:, x], m_dx[:, x]) for x in range(m_dx.shape[1])]
    if priors.n_auxiliary_topics:
        terms += [(1, gamma[:, x], m_dx[:, x]) for x in range(2)]
        terms += [(-1, gamma[:, 0] + gamma[:, 1], m_dx[:, 0] + m_dx[:, 1])]
    # Stacked, these small terms compile once and not five times.
    signs, small_priors, small_counts = map(jnp.array, zip(*terms, strict=True))
    totals = signs[:, None] * _log_rising(small_priors, small_counts)
    return _log_rising(alpha, n_dk).sum(axis=1).sum() + totals.sum()


def _log_rising(prior: Array, count: Array) -> Array:
    """ln Gamma(prior + count) - ln Gamma(prior)."""
    # Barred and padding cells have neither, and must not reach the gradient.
    safe = jnp.where(prior > 0, prior, 1)
    return jnp.where(count > 0, _log_gamma(safe + count) - _log_gamma(safe), 0)


@jax.jit
def _log_gamma(x: Array) -> Array:
    """ln Gamma(x) less a constant, by Stirling's series at x + 4: far cheaper than `gammaln`."""
    y = x + 4
    series = (1 / 12 - 1 / (360 * y * y)) / y
    return (y - 2.5) * jnp.log(y) - y + series - jnp.log(x * (x + 1) / y * ((x + 2) * (x + 3) / y))
