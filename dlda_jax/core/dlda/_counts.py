"""The counts n_dk and n_kw, on which everything else depends."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from .._kernels.tables import padded_width
from .._kernels.tabulation import Entry, tabulate
from ._corpus import Corpus, Topics, blocks_of, sum_over_devices
from ._priors import Priors


class TopicCounts(NamedTuple):
    by_document: Int[Array, "documents width"]
    by_word: Int[Array, "words width"]


def count(topic: Topics, corpus: Corpus, priors: Priors) -> TopicCounts:
    width = padded_width(priors.n_topics)
    by_document, by_word = tabulate(
        [(corpus.n_documents, width), (corpus.n_words, width)],
        lambda block: [Entry(block.document, block.topic), Entry(block.word, block.topic)],
        blocks_of(corpus, topic),
    )
    return TopicCounts(by_document, sum_over_devices(corpus, by_word))


def topic_totals(word_table: Array) -> Float[Array, "1 width"]:
    """Column sums in float32, since a topic's tokens over many hosts can outnumber int32."""
    return word_table.astype(jnp.float32).sum(axis=0, keepdims=True)
