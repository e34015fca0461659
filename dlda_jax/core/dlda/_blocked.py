"""The exact kernel: draw all Dirichlet parameters given the topics, then all topics given those.

A Dirichlet is normalised Gamma(count + prior) draws. Each is built as Gamma(prior) plus one
exponential for each of the cell's tokens. The exponentials are summed in fixed point, so that the
sums are the same on any device and on any number of them.
"""

from functools import partial

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from .._kernels import random
from .._kernels.draws import Span, draw
from .._kernels.gamma import log_gamma_draws, tabulated_gamma
from .._kernels.random import Seeds
from .._kernels.staging import apart
from .._kernels.tables import block_totals, padded_width, ratio
from .._kernels.tabulation import Entry, tabulate
from ._corpus import Corpus, TokenBlock, Topics, blocks_of, identify, sum_over_devices
from ._counts import topic_totals
from ._priors import Priors, block_sizes, per_topic, word_priors

N_SWEEP_SEEDS = 12


def exact_sweep(seeds: Seeds, topic: Topics, corpus: Corpus, priors: Priors) -> Topics:
    word_mass, *doc_masses = _sum_exponentials(seeds[:3], topic, corpus, priors)
    phi = _word_weights(seeds[3:6], sum_over_devices(corpus, word_mass), corpus, priors)
    pi_theta = jax.vmap(partial(_document_weights, seeds[6:10], corpus, priors))(
        identify(corpus, jnp.arange(corpus.n_documents)), *doc_masses
    )
    # Normalising the topics on the documents' side saves a pass over the word table.
    return draw_given(seeds[10:], pi_theta * ratio(1.0, topic_totals(phi)), phi, corpus, priors)


def draw_given(seeds: Seeds, pi_theta: Array, phi: Array, corpus: Corpus, priors: Priors) -> Topics:
    """Every token on its own, from p(k) ∝ π_dx θ_dk φ_kw."""

    def draw_block(block: TokenBlock) -> Array:
        def weigh(topics: Span) -> Array:
            return topics.of(pi_theta, block.document) * topics.of(phi, block.word)

        return draw(seeds, weigh, priors.n_topics, identify(corpus, block.document), block.position)

    return lax.map(draw_block, blocks_of(corpus, None))


def _sum_exponentials(seeds: Seeds, topic: Topics, corpus: Corpus, priors: Priors) -> list[Array]:
    """Gamma(count) in whole units: by word and topic, by document and topic, and by switch."""
    width, sizes = padded_width(priors.n_topics), block_sizes(priors)
    shapes = [(corpus.n_words, width), (corpus.n_documents, width), (corpus.n_documents, 2)]

    def entries(block: TokenBlock) -> list[Entry]:
        owner = identify(corpus, block.document)

        def units(seed: Array) -> Array:
            draws = random.exponential(seed, owner, block.position)
            return jnp.maximum((draws * (1 / corpus._unit) + 0.5).astype(jnp.int32), 1)

        return [
            Entry(block.word, block.topic, units(seeds[0])),
            Entry(block.document, block.topic, units(seeds[1])),
            Entry(block.document, block.topic >= sizes[0], units(seeds[2])),
        ]

    return tabulate(shapes[: 1 + len(sizes)], entries, blocks_of(corpus, topic))


def _word_weights(
    seeds: Seeds, mass: Array, corpus: Corpus, priors: Priors
) -> Float[Array, "words width"]:
    """Gamma draws whose columns, once normalised, are the topics."""
    word, column = jnp.arange(corpus.n_words)[:, None], jnp.arange(mass.shape[1])[None]
    is_real = (word < corpus._n_real_words) & (column < priors.n_topics)
    is_empty = mass.max(axis=0, keepdims=True) == 0
    weights = mass * corpus._unit
    if priors._topic_word_quantiles is None:
        beta = jnp.where(is_real, word_priors(priors, corpus)[0], 0)
        logs = log_gamma_draws(seeds[0], beta, word, column)
        return weights + _exp_in_range(logs, is_empty, logs.max(axis=0, keepdims=True))
    block = column >= block_sizes(priors)[0]
    weights += tabulated_gamma(seeds[0], priors._topic_word_quantiles, block, word, column)
    weights += _phantom(seeds[1:], column, is_empty, corpus._n_real_words, word)
    return jnp.where(is_real, weights, 0)


def _document_weights(
    seeds: Seeds,
    corpus: Corpus,
    priors: Priors,
    identity: Array,
    mass: Array,
    switch_mass: Array | None = None,
) -> Float[Array, " width"]:
    """One document's switch probability times its topic shares, up to a constant."""
    sizes, column = block_sizes(priors), jnp.arange(len(mass))
    is_auxiliary, is_second = (identity & 1).astype(jnp.int32), column >= sizes[0]
    shares = mass * corpus._unit
    if priors._doc_topic_quantiles is None:
        alpha = jnp.where(is_auxiliary, priors._doc_topic[1], priors._doc_topic[0])
        logs = log_gamma_draws(seeds[0], alpha, identity, column)
        if switch_mass is None:
            return shares + jnp.exp(logs)
        peak = jnp.where(is_second, logs[sizes[0] :].max(), logs[: sizes[0]].max())
        is_empty = jnp.where(is_second, switch_mass[1], switch_mass[0]) == 0
        shares += _exp_in_range(logs, is_empty, peak)
    else:
        table = 2 * is_auxiliary + is_second
        shares += tabulated_gamma(seeds[0], priors._doc_topic_quantiles, table, identity, column)
        if switch_mass is None:
            return shares
        # A document with tokens has at most one empty block.
        is_empty = switch_mass == 0
        size, start = jnp.where(is_empty[1], sizes[1], sizes[0]), is_empty[1] * sizes[0]
        shares += _phantom(seeds[2:], identity, is_empty[0] | is_empty[1], size, column - start)
    shares, block = apart(lambda: shares), jnp.arange(2)
    switch = switch_mass * corpus._unit + tabulated_gamma(
        seeds[1], priors._switch_quantiles, 2 * is_auxiliary + block, identity, block
    )
    return shares * per_topic(ratio(switch, block_totals(shares, sizes)), priors, len(column))


def _phantom(seeds: Seeds, owner: Array, is_empty: Array, size: Array, cell: Array) -> Array:
    """One more count's worth of weight in a random cell of each Dirichlet that has no counts.

    With a small prior, all of its Gamma draws could underflow. This changes no distribution:
    a symmetric Dirichlet(a) is an even mixture over j of Dirichlet(a + one count in cell j).
    """
    zero = jnp.zeros_like(owner)
    chosen = (random.uniform(seeds[0], owner, zero) * size).astype(jnp.int32)
    weight = jnp.where(is_empty, random.exponential(seeds[1], owner, zero), 0)
    return jnp.where(cell == chosen, weight, 0)


def _exp_in_range(logs: Array, is_empty: Array, peak: Array) -> Array:
    """Against the same underflow, a Dirichlet with no counts is scaled to a largest draw of 1."""
    return jnp.exp(logs - jnp.where(is_empty & (peak > -jnp.inf), peak, 0))
