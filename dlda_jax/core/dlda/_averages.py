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

from .._kernels.tables import block_totals, padded_width, ratio
from .._kernels.tabulation import Entry, tabulate
from ._corpus import Corpus, TokenBlock, Topics, blocks_of, sum_over_devices, without_padding
from ._counts import TopicCounts, topic_totals
from ._priors import Priors, block_sizes, document_priors, per_topic, word_priors


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Sums:
    """Sums over samples."""

    n_samples: Int[Array, ""]
    word_topic: Float[Array, "words width"]
    doc_counts: Float[Array, "documents width"]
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
        doc_counts=zeros((corpus.n_documents, width), jnp.float32),
        doc_topic=zeros(by_block, jnp.float32),
        within_block=zeros(by_block, jnp.float32),
    )


def add_sample(
    sums: Sums, topic: Topics, counts: TopicCounts, redrawn: Topics, corpus: Corpus, priors: Priors
) -> Sums:
    """`counts` are those of the sample `topic`, and `redrawn` is a `redraw` of it."""
    width, sizes = padded_width(priors.n_topics), block_sizes(priors)

    def entries(block: TokenBlock) -> list[Entry]:
        old, new = block.topic
        row = block.document
        if len(sizes) == 2:
            row = 2 * row + ((old >= sizes[0]) != (new >= sizes[0]))
        return [Entry(2 * block.word + (old != new), new), Entry(row, new)]

    shapes = [(2 * corpus.n_words, width), (len(sizes) * corpus.n_documents, width)]
    by_word, by_document = tabulate(shapes, entries, blocks_of(corpus, (topic, redrawn)))
    by_word = sum_over_devices(corpus, by_word).reshape(-1, 2, width)
    by_document = by_document.reshape(-1, len(sizes), width)

    beta, beta_total = word_priors(priors, corpus)
    total = topic_totals(counts.by_word) + beta_total
    word_topic = (by_word[:, 0] + beta) * ratio(1.0, total) + by_word[:, 1] / (total + 1)
    doc_counts, doc_topic, within_block = by_document[:, 0], sums.doc_topic, sums.within_block
    if len(sizes) == 2:
        stayed, moved = by_document[:, 0], by_document[:, 1]
        doc_counts = stayed + moved
        alpha, alpha_total, gamma = document_priors(priors, corpus.is_auxiliary)
        m_dx = block_totals(counts.by_document, sizes)
        switch, total = m_dx + gamma, m_dx + alpha_total

        def weigh(of_stayed: Array, of_moved: Array) -> Array:
            kept = (stayed + alpha) * per_topic(of_stayed, priors, width)
            return kept + moved * per_topic(of_moved, priors, width)

        doc_topic += weigh(ratio(switch, total), (switch + 1) / (total + 1))
        within_block += weigh(ratio(1.0, total), 1 / (total + 1))
    return Sums(
        n_samples=sums.n_samples + 1,
        word_topic=sums.word_topic + word_topic,
        doc_counts=sums.doc_counts + doc_counts,
        doc_topic=doc_topic,
        within_block=within_block,
    )


def average(sums: Sums, corpus: Corpus, priors: Priors) -> Estimate:
    n_topics = priors.n_topics
    word_topic = without_padding(sums.word_topic[:, :n_topics], corpus)
    doc_counts = sums.doc_counts[:, :n_topics] / sums.n_samples
    doc_topic, within_block, switch_share = shares_given(doc_counts, corpus.is_auxiliary, priors)
    if priors.n_auxiliary_topics:
        doc_topic = ratio(sums.doc_topic[:, :n_topics], sums.doc_topic.sum(axis=1, keepdims=True))
        within_block = _normalise_blocks(sums.within_block[:, :n_topics], priors)
    return Estimate(
        topic_word=(word_topic / topic_totals(word_topic)).T,
        doc_topic=doc_topic,
        doc_topic_within_block=within_block,
        doc_topic_counts=doc_counts,
        switch_share=switch_share,
    )


def shares_given(
    counts: Float[Array, "documents topics"], is_auxiliary: Array, priors: Priors
) -> tuple[Array, Array, Array]:
    """The means of topic shares, shares within blocks and switch shares, given the counts."""
    alpha, _, gamma = document_priors(priors, is_auxiliary)
    within_block = _normalise_blocks(counts + alpha[:, : priors.n_topics], priors)
    if not priors.n_auxiliary_topics:
        return within_block, within_block, jnp.zeros(len(counts), jnp.float32)
    switch = block_totals(counts, block_sizes(priors)) + gamma
    switch /= switch.sum(axis=1, keepdims=True)
    return within_block * per_topic(switch, priors, priors.n_topics), within_block, switch[:, 1]


def _normalise_blocks(table: Array, priors: Priors) -> Array:
    totals = block_totals(table, block_sizes(priors))
    return table * per_topic(ratio(1.0, totals), priors, priors.n_topics)
