"""Posterior means, averaged over exact samples with Rao-Blackwellised counts.

A parameter's mean given a sample is (count + prior) times a factor of the count's total. In the
count, each token is replaced by a redraw from its conditional. A token that the redraw moves into
the total is weighted by the factor of the total plus one, which keeps the average unbiased.
"""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from .._kernels.tables import namespace, padded_width, plain_block_totals, ratio
from .._kernels.tabulation import Entry
from ._corpus import Corpus, Topics, sum_over_devices
from ._counts import tabulate_corpus
from ._priors import Priors, block_sizes, document_priors, per_topic, word_priors
from ._turn import Turn


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Sums:
    """Sums over samples."""

    n_samples: Int[Array, ""]
    word_topic: Float[Array, "words width"]
    doc_counts: Int[Array, "documents width"]
    # With one block, the counts say all, and these have no columns.
    doc_topic: Float[Array, "documents width"]
    within_block: Float[Array, "documents width"]


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Estimate:
    """Posterior means. Documents run from target to auxiliary, and so do topics.

    Attributes
    ----------
    topic_word : each topic's word probabilities.
    doc_topic : each document's topic shares, weighted by its switch; rows sum to 1.
    doc_topic_within_block : shares that sum to 1 over target topics, and over auxiliary ones.
    doc_topic_counts : each document's tokens in each topic.
    switch_share : each document's probability of drawing an auxiliary topic.
    """

    topic_word: Float[Array, "topics words"]
    doc_topic: Float[Array, "documents topics"]
    doc_topic_within_block: Float[Array, "documents topics"]
    doc_topic_counts: Float[Array, "documents topics"]
    switch_share: Float[Array, " documents"]


def no_samples(corpus: Corpus, priors: Priors, zeros: Any = jnp.zeros) -> Sums:
    width = padded_width(priors.n_topics)
    by_block = (corpus.n_documents, width if priors.n_auxiliary_topics else 0)
    return Sums(
        n_samples=zeros((), jnp.int32),
        word_topic=zeros((corpus.n_words, width), jnp.float32),
        doc_counts=zeros((corpus.n_documents, width), jnp.int32),
        doc_topic=zeros(by_block, jnp.float32),
        within_block=zeros(by_block, jnp.float32),
    )


def add_sample(
    _: Turn,
    sums: Sums,
    topic: Topics,
    redrawn: Topics,
    scale: Float[Array, "1 width"],
    corpus: Corpus,
    priors: Priors,
) -> Sums:
    """`redrawn` comes from the `count_weights` of the sample `topic`, and so does `scale`."""
    width, sizes = padded_width(priors.n_topics), block_sizes(priors)

    def entries(document: Array, word: Array, old: Array, new: Array) -> list[Entry]:
        by_word = Entry(2 * word + (old != new), new)
        if len(sizes) == 1:
            return [by_word, Entry(document, new)]
        was, now = old >= sizes[0], new >= sizes[0]
        return [by_word, Entry(2 * document + (was != now), new), Entry(document, was)]

    shapes = [(2 * corpus.n_words, width), (2 * corpus.n_documents, width), (corpus.n_documents, 2)]
    tables = [jnp.zeros(shape, jnp.int32) for shape in shapes]
    if len(sizes) == 1:
        # Added in place, a sample costs its tokens and not documents x topics.
        tables[1:] = [sums.doc_counts]
    by_word, doc_counts, *m_dx = tabulate_corpus(tables, entries, [topic, redrawn], corpus)
    by_word = sum_over_devices(corpus, by_word).reshape(-1, 2, width)
    beta, _total = word_priors(priors, corpus)
    word_topic = (by_word[:, 0] + beta) * scale + by_word[:, 1] * (scale / (1 + scale))
    doc_topic, within_block = sums.doc_topic, sums.within_block
    if len(sizes) == 2:
        stayed, moved = (doc_counts.reshape(-1, 2, width)[:, at] for at in range(2))
        doc_counts = sums.doc_counts + stayed + moved
        alpha, alpha_total, gamma = document_priors(priors, corpus.is_auxiliary)
        switch, total = m_dx[0] + gamma, m_dx[0] + alpha_total

        def weigh(of_stayed: Array, of_moved: Array) -> Array:
            kept = (stayed + alpha) * per_topic(of_stayed, priors, width)
            return kept + moved * per_topic(of_moved, priors, width)

        doc_topic += weigh(ratio(switch, total), (switch + 1) / (total + 1))
        within_block += weigh(ratio(1.0, total), 1 / (total + 1))
    return Sums(
        n_samples=sums.n_samples + 1,
        word_topic=sums.word_topic + word_topic,
        doc_counts=doc_counts,
        doc_topic=doc_topic,
        within_block=within_block,
    )


def most_samples(longest: Any) -> Any:
    """How many the integer sums hold, given the tokens of the longest document."""
    return (2**31 - 1) // (longest + (longest == 0))


def shares_given(
    counts: Float[Array, "documents topics"],
    is_auxiliary: Array,
    priors: Priors,
    documents: Any = None,
    summed: tuple[Array, Array] | None = None,
) -> tuple[Array, Array, Array]:
    """The means of topic shares, shares within blocks and switch shares, given mean counts.

    `summed` are the `doc_topic` and `within_block` of the samples, if there are any. It computes
    with NumPy if it is given NumPy's arrays.
    """
    xp, n_topics = namespace(counts), priors.n_topics
    alpha, _, gamma = document_priors(priors, is_auxiliary, documents)
    if not priors.n_auxiliary_topics:
        shares = _normalise_blocks(counts + alpha[:, :n_topics], priors)
        return shares, shares, xp.zeros(len(counts), counts.dtype)
    switch = plain_block_totals(counts, block_sizes(priors)) + gamma
    switch /= switch.sum(axis=1, keepdims=True)
    if summed is None:
        within_block = _normalise_blocks(counts + alpha[:, :n_topics], priors)
        return within_block * per_topic(switch, priors, n_topics), within_block, switch[:, 1]
    shares = ratio(summed[0][:, :n_topics], summed[0].sum(axis=1, keepdims=True))
    return shares, _normalise_blocks(summed[1][:, :n_topics], priors), switch[:, 1]


def _normalise_blocks(table: Array, priors: Priors) -> Array:
    totals = plain_block_totals(table, block_sizes(priors))
    return table * per_topic(ratio(1.0, totals), priors, priors.n_topics)
