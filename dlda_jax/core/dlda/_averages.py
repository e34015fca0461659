"""Posterior means, averaged over exact samples with Rao-Blackwellised counts.

A parameter's mean given a sample is (count + prior) times a factor of the count's total. In the
count, each token is replaced by a redraw from its conditional. A token that the redraw moves into
the total is weighted by the factor of the total plus one, which keeps the average unbiased.
"""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from .._kernels.tables import block_totals, padded_width, ratio
from ._corpus import Block, Corpus, Topics, sum_over_devices
from ._counts import Counts, Entry, tabulate, topic_totals
from ._priors import Priors, block_sizes, per_document, per_topic


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Sums:
    """Sums over samples. Until the first sample, the warm-up keeps its last counts here."""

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


def no_samples(corpus: Corpus, priors: Priors) -> Sums:
    width = padded_width(priors.n_topics)
    by_block = (corpus.n_documents, width if priors.n_auxiliary_topics else 0)
    return Sums(
        n_samples=jnp.zeros((), jnp.int32),
        word_topic=jnp.zeros((corpus.n_words, width), jnp.float32),
        doc_counts=jnp.zeros((corpus.n_documents, width), jnp.float32),
        doc_topic=jnp.zeros(by_block, jnp.float32),
        within_block=jnp.zeros(by_block, jnp.float32),
    )


def add_sample(
    sums: Sums, topic: Topics, counts: Counts, redrawn: Topics, corpus: Corpus, priors: Priors
) -> Sums:
    width, sizes = padded_width(priors.n_topics), block_sizes(priors)

    def entries(block: Block) -> list[Entry]:
        old, new = block.topic
        row = block.document
        if len(sizes) == 2:
            row = 2 * row + ((old >= sizes[0]) != (new >= sizes[0]))
        return [(2 * block.word + (old != new), new, 1), (row, new, 1)]

    shapes = [(2 * corpus.n_words, width), (len(sizes) * corpus.n_documents, width)]
    by_word, by_document = tabulate(corpus, (topic, redrawn), shapes, entries)
    by_word = sum_over_devices(corpus, by_word).reshape(-1, 2, width)
    by_document = by_document.reshape(-1, len(sizes), width)

    word_prior = per_topic(priors._topic_word[None], priors, width)
    total = topic_totals(counts.by_word)[None] + corpus._n_real_words * word_prior
    word_topic = (by_word[:, 0] + word_prior) * ratio(1.0, total) + by_word[:, 1] / (total + 1)
    doc_counts, doc_topic, within_block = by_document[:, 0], sums.doc_topic, sums.within_block
    if len(sizes) == 2:
        stayed, moved = by_document[:, 0], by_document[:, 1]
        doc_counts = stayed + moved
        in_block = block_totals(counts.by_document, sizes)
        prior = per_document(priors._doc_topic, corpus.is_auxiliary, priors)
        switch = in_block + per_document(priors._switch, corpus.is_auxiliary, priors)
        total = in_block + prior * np.array([sizes], np.float32)

        def weigh(of_stayed: Array, of_moved: Array) -> Array:
            kept = (stayed + per_topic(prior, priors, width)) * per_topic(of_stayed, priors, width)
            return kept + moved * per_topic(of_moved, priors, width)

        doc_topic += weigh(ratio(switch, total), (switch + 1) / (total + 1))
        within_block += weigh(ratio(1.0, total), 1 / (total + 1))
    has_samples = sums.n_samples > 0
    return Sums(
        n_samples=sums.n_samples + 1,
        word_topic=jnp.where(has_samples, sums.word_topic, 0) + word_topic,
        doc_counts=jnp.where(has_samples, sums.doc_counts, 0) + doc_counts,
        doc_topic=doc_topic,
        within_block=within_block,
    )


def average(sums: Sums, corpus: Corpus, priors: Priors) -> Estimate:
    n_topics = priors.n_topics
    is_word = jnp.arange(corpus.n_words)[:, None] < corpus._n_real_words
    word_topic = jnp.where(is_word, sums.word_topic[:, :n_topics], 0)
    doc_counts = sums.doc_counts[:, :n_topics] / sums.n_samples
    doc_topic, within_block, switch_share = shares_given(doc_counts, corpus.is_auxiliary, priors)
    if priors.n_auxiliary_topics:
        doc_topic = ratio(sums.doc_topic[:, :n_topics], sums.doc_topic.sum(axis=1, keepdims=True))
        within_block = _normalise_blocks(sums.within_block[:, :n_topics], priors)
    return Estimate(
        topic_word=(word_topic / topic_totals(word_topic)[None]).T,
        doc_topic=doc_topic,
        doc_topic_within_block=within_block,
        doc_topic_counts=doc_counts,
        switch_share=switch_share,
    )


def shares_given(
    counts: Float[Array, "documents topics"], is_auxiliary: Array, priors: Priors
) -> tuple[Array, Array, Array]:
    """The means of topic shares, shares within blocks and switch shares, given the counts."""
    prior = per_document(priors._doc_topic, is_auxiliary, priors)
    within_block = _normalise_blocks(counts + per_topic(prior, priors, priors.n_topics), priors)
    if not priors.n_auxiliary_topics:
        return within_block, within_block, jnp.zeros(len(counts), jnp.float32)
    switch = block_totals(counts, block_sizes(priors))
    switch += per_document(priors._switch, is_auxiliary, priors)
    switch /= switch.sum(axis=1, keepdims=True)
    return within_block * per_topic(switch, priors, priors.n_topics), within_block, switch[:, 1]


def _normalise_blocks(table: Array, priors: Priors) -> Array:
    totals = block_totals(table, block_sizes(priors))
    return table * per_topic(ratio(1.0, totals), priors, priors.n_topics)
