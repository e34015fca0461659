"""The log probability of the words and their topics, with every Dirichlet integrated out."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from .._kernels.tables import padded_width, plain_block_totals
from .._kernels.tabulation import Entry, tabulate
from ._corpus import Corpus, Part, Strips, Topics, sum_over_devices
from ._counts import topic_totals
from ._priors import Priors, block_sizes, document_priors, word_priors
from ._weights import is_collapsed


class Statistics(NamedTuple):
    """All that the log joint reads. The lists have a table for each part of the corpus."""

    by_word: Int[Array, "words width"]
    # n_dk; or if the part is collapsed, in row r the documents with more than r tokens in a topic.
    by_topic: list[Int[Array, "rows width"]]
    by_block: list[Int[Array, "rows blocks"]]


def log_joint_of(topic: Topics, corpus: Corpus, priors: Priors) -> Float[Array, ""]:
    found = statistics(topic, corpus, priors)
    documents = sum_over_devices(corpus, log_topics(found, corpus, priors))
    return documents + log_words(found.by_word, corpus, priors) + priors._flaw


def statistics(topic: Topics, corpus: Corpus, priors: Priors) -> Statistics:
    width, sizes = padded_width(priors.n_topics), block_sizes(priors)
    zeros = partial(jnp.zeros, dtype=jnp.int32)
    by_word, by_topic, by_block = zeros((corpus.n_words, width)), [], []

    def entries(tokens: tuple[Array, ...]) -> list[list[Entry]]:
        z, *rows = tokens
        return [[Entry(*cell)] for cell in zip(rows, (z, z, z >= sizes[0]), strict=False)]

    for part, z in zip(corpus._parts, topic, strict=True):
        n_rows = len(part.document)
        if part.strips is not None and is_collapsed(part, priors):
            tables = [by_word, zeros((part.strips.longest, width)), zeros((n_rows, len(sizes)))]
            rows = part.word, _repeats_so_far(z, part.strips), part.row
            by_word, table, blocks = tabulate(tables, entries, (z, *rows))
        else:
            tables = [by_word, zeros((n_rows, width))]
            by_word, table = tabulate(tables, entries, (z, part.word, part.row))
            blocks = plain_block_totals(table, sizes)
        by_topic.append(table)
        by_block.append(blocks)
    return Statistics(sum_over_devices(corpus, by_word), by_topic, by_block)


def _repeats_so_far(topic: Array, strips: Strips) -> Array:
    """How many earlier tokens of its document share each token's topic. Padding gets too many."""

    def add(back: Array, n: Array) -> Array:
        earlier = jax.lax.dynamic_slice_in_dim(shifted, strips.longest - back, len(topic))
        return n + ((earlier == topic) & (strips.position[:, None] >= back))

    shifted = jnp.pad(topic, ((strips.longest, 0), (0, 0)))
    first = jnp.where(strips.length > 0, jnp.zeros_like(topic), strips.longest)
    return jax.lax.fori_loop(1, strips.longest, add, first).astype(jnp.int32)


def log_words(n_wk: Array, corpus: Corpus, priors: Priors) -> Float[Array, ""]:
    """ln p(words | topics)."""
    beta, beta_total = word_priors(priors, corpus)
    by_topic = topic_totals(_log_rising(beta, n_wk)) - _log_rising(beta_total, topic_totals(n_wk))
    return by_topic.sum()


def log_topics(found: Statistics, corpus: Corpus, priors: Priors) -> Float[Array, ""]:
    """ln p(topics) of this device's documents."""
    parts = zip(corpus._parts, found.by_topic, found.by_block, strict=True)
    return jnp.asarray(sum(_log_topics_of(*part, corpus, priors) for part in parts))


def _log_topics_of(
    part: Part, by_topic: Array, m_dx: Array, corpus: Corpus, priors: Priors
) -> Float[Array, ""]:
    is_auxiliary = part.document >= corpus._n_targets
    alpha, alpha_total, gamma = document_priors(priors, is_auxiliary, part.document)
    terms = [(-1, alpha_total[:, x], m_dx[:, x]) for x in range(m_dx.shape[1])]
    if priors.n_auxiliary_topics:
        terms += [(1, gamma[:, x], m_dx[:, x]) for x in range(2)]
        terms += [(-1, gamma[:, 0] + gamma[:, 1], m_dx[:, 0] + m_dx[:, 1])]
    # Stacked, these small terms compile once and not five times.
    signs, small_priors, small_counts = map(jnp.array, zip(*terms, strict=True))
    totals = (signs[:, None] * _log_rising(small_priors, small_counts)).sum()
    if not is_collapsed(part, priors):
        return _log_rising(alpha, by_topic).sum(axis=1).sum() + totals
    factors = priors._doc_topic[:1] + jnp.arange(len(by_topic), dtype=jnp.float32)[:, None]
    return (by_topic * jnp.log(jnp.where(by_topic > 0, factors, 1))).sum() + totals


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
