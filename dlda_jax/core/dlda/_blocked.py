"""The exact kernel: draw all Dirichlet parameters given the topics, then all topics given those.

A Dirichlet is normalised Gamma(count + prior) draws. Each is built as Gamma(prior), read from a
table of quantiles, plus one exponential for each of the cell's tokens. The exponentials are summed
in fixed point, so that the sums are the same on any device and on any number of them.
"""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from .._kernels import random as _random
from .._kernels.tables import apart, block_totals, padded_width, ratio, take, take_columns
from ._corpus import Block, Corpus, Topics, identify, sum_over_devices
from ._counts import Entry, tabulate, topic_totals
from ._draw import draw_topics
from ._priors import Priors, block_sizes, per_topic


def blocked_draw(key: Array, topic: Topics, corpus: Corpus, priors: Priors) -> Topics:
    seeds = _random.seeds(key, 12)
    word_mass, *doc_masses = _sum_exponentials(seeds[:3], topic, corpus, priors)
    word_weights = _word_weights(seeds[3:6], sum_over_devices(corpus, word_mass), corpus, priors)
    doc_weights = jax.vmap(partial(_document_weights, seeds[6:10], corpus, priors))(
        identify(corpus, jnp.arange(corpus.n_documents)), *doc_masses
    )
    # Normalising the topics on the documents' side saves a pass over the word table.
    doc_weights *= ratio(1.0, topic_totals(word_weights))[None]

    def weigh(block: Block) -> Callable[[slice], Array]:
        return lambda topics: (
            take_columns(doc_weights, block.document, topics)
            * take_columns(word_weights, block.word, topics)
        )

    return draw_topics(seeds[10:], corpus, topic, priors.n_topics, weigh)


def _sum_exponentials(seeds: Array, topic: Topics, corpus: Corpus, priors: Priors) -> list[Array]:
    """Gamma(count) in whole units: by word and topic, by document and topic, and by switch."""
    width, sizes = padded_width(priors.n_topics), block_sizes(priors)
    shapes = [(corpus.n_words, width), (corpus.n_documents, width), (corpus.n_documents, 2)]

    def entries(block: Block) -> list[Entry]:
        def units(seed: Array) -> Array:
            draws = _random.exponential(seed, identify(corpus, block.document), block.position)
            return jnp.maximum((draws * (1 / corpus._unit) + 0.5).astype(jnp.int32), 1)

        return [
            (block.word, block.topic, units(seeds[0])),
            (block.document, block.topic, units(seeds[1])),
            (block.document, block.topic >= sizes[0], units(seeds[2])),
        ]

    return tabulate(corpus, topic, shapes[: 1 + len(sizes)], entries)


def _word_weights(
    seeds: Array, mass: Array, corpus: Corpus, priors: Priors
) -> Float[Array, "words width"]:
    """Gamma draws whose columns, once normalised, are the topics."""
    word, column = jnp.arange(corpus.n_words)[:, None], jnp.arange(mass.shape[1])[None]
    block = (column >= block_sizes(priors)[0]).astype(jnp.int32)
    weights = mass * corpus._unit + _prior_draws(
        seeds[0], corpus, priors._topic_word_quantiles, block, word, column
    )
    is_empty = mass.max(axis=0, keepdims=True) == 0
    weights += _phantom(seeds[1:], column, is_empty, corpus._n_real_words, word)
    return jnp.where((word < corpus._n_real_words) & (column < priors.n_topics), weights, 0)


def _document_weights(
    seeds: Array,
    corpus: Corpus,
    priors: Priors,
    identity: Array,
    mass: Array,
    switch_mass: Array | None = None,
) -> Float[Array, " width"]:
    """One document's switch probability times its topic shares, up to a constant."""
    sizes, column = block_sizes(priors), jnp.arange(len(mass))
    first_table = 2 * (identity & 1).astype(jnp.int32)
    table = first_table + (column >= sizes[0])
    shares = mass * corpus._unit + _prior_draws(
        seeds[0], corpus, priors._doc_topic_quantiles, table, identity, column
    )
    if switch_mass is None:
        return shares
    block = jnp.arange(2)
    switch = switch_mass * corpus._unit + _prior_draws(
        seeds[1], corpus, priors._switch_quantiles, first_table + block, identity, block
    )
    # A document with tokens has at most one empty block.
    is_empty = switch_mass == 0
    size, start = jnp.where(is_empty[1], sizes[1], sizes[0]), is_empty[1] * sizes[0]
    phantom = _phantom(seeds[2:], identity, is_empty[0] | is_empty[1], size, column - start)
    shares = apart(corpus._unit > 0, lambda: shares + phantom)
    return shares * per_topic(ratio(switch, block_totals(shares, sizes)), priors, len(column))


def _prior_draws(
    seed: Array, corpus: Corpus, quantiles: Array, table: Array, row: Array, column: Array
) -> Array:
    def index() -> Array:
        drawn = _random.quantile_index(seed, row, column)
        return (drawn + table.astype(jnp.uint32) * _random.N_QUANTILES).astype(jnp.uint16)

    return take(quantiles.ravel(), apart(corpus._unit > 0, index).astype(jnp.int32))


def _phantom(seeds: Array, owner: Array, is_empty: Array, size: Array, cell: Array) -> Array:
    """One more count's worth of weight in a random cell of each Dirichlet that has no counts.

    With a small prior, all of its Gamma draws could underflow. This changes no distribution:
    Dirichlet(a) is an even mixture over j of Dirichlet(a + one count in cell j).
    """
    zero = jnp.zeros_like(owner)
    chosen = (_random.uniform(seeds[0], owner, zero) * size).astype(jnp.int32)
    weight = jnp.where(is_empty, _random.exponential(seeds[1], owner, zero), 0)
    return jnp.where(cell == chosen, weight, 0)
