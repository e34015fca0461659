"""The weights of an exact sweep: Dirichlet parameters, drawn given the topics.

A Dirichlet is normalised Gamma(count + prior) draws. Each is built as Gamma(prior) plus one
exponential for each of the cell's tokens. The exponentials are summed in fixed point, so that the
sums are the same on any device and on any number of them.
"""

import jax.numpy as jnp
from jaxtyping import Array, Float

from .._kernels import random
from .._kernels.gamma import log_gamma_draws, tabulated_gamma
from .._kernels.random import HashKeys
from .._kernels.staging import apart
from .._kernels.tables import block_totals, ratio
from .._kernels.tabulation import Entry
from ._corpus import Corpus, Part, Topics, identify
from ._counts import Tokens, tabulate_parts, topic_totals
from ._prior_term import with_line_totals
from ._priors import Priors, block_sizes, document_priors, word_priors
from ._turn import Turn
from ._weights import RowWeights, Weights, parameters


def draw_weights(turn: Turn, topic: Topics, corpus: Corpus, priors: Priors) -> Weights:
    seeds, sizes = turn.seeds, block_sizes(priors)

    def entries(table: int, row: Array, tokens: Tokens) -> list[Entry]:
        """Gamma(count) in whole units."""
        draws = random.exponential(seeds[table], tokens.identity, tokens.word)
        units = jnp.maximum((draws * (1 / corpus._unit) + 0.5).astype(jnp.int32), 1)
        return [Entry(row, tokens.topics[0] >= sizes[0] if table == 2 else tokens.topics[0], units)]

    by_word, by_row = tabulate_parts(entries, [topic], corpus, priors, by_block=len(sizes) == 2)
    phi = _word_weights(seeds[3:6], by_word, corpus, priors)
    rows = tuple(
        _row_weights(seeds[6:10], part, corpus, priors, *masses) if masses else None
        for part, masses in zip(corpus._parts, by_row, strict=True)
    )
    scratch = by_word, *(masses[0] for masses in by_row if masses)
    weights = parameters(phi, ratio(1.0, topic_totals(phi)), rows)
    return with_line_totals(weights._replace(scratch=scratch), priors)


def _word_weights(
    seeds: HashKeys, mass: Array, corpus: Corpus, priors: Priors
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


def _row_weights(
    seeds: HashKeys,
    part: Part,
    corpus: Corpus,
    priors: Priors,
    mass: Array,
    switch_mass: Array | None = None,
) -> RowWeights:
    """Documents' topic shares and switch probabilities, each up to a constant."""
    sizes, column = block_sizes(priors), jnp.arange(mass.shape[1])[None]
    identity, is_second = identify(corpus, part.document)[:, None], column >= sizes[0]
    is_auxiliary, shares = (identity & 1).astype(jnp.int32), mass * corpus._unit
    alpha, _, gamma = document_priors(priors, is_auxiliary[:, 0], part.document)
    if priors._doc_topic_quantiles is None:
        logs = log_gamma_draws(seeds[0], alpha, identity, column)
        if switch_mass is None:
            return RowWeights(shares + jnp.exp(logs), None)
        peaks = [half.max(axis=1, keepdims=True) for half in jnp.split(logs, sizes[:1], axis=1)]
        is_empty = jnp.where(is_second, switch_mass[:, 1:], switch_mass[:, :1]) == 0
        shares += _exp_in_range(logs, is_empty, jnp.where(is_second, peaks[1], peaks[0]))
    else:
        table = 2 * is_auxiliary + is_second
        shares += tabulated_gamma(seeds[0], priors._doc_topic_quantiles, table, identity, column)
        if switch_mass is None:
            return RowWeights(shares, None)
        # A document with tokens has at most one empty block.
        no_first, no_second = switch_mass[:, :1] == 0, switch_mass[:, 1:] == 0
        size, start = jnp.where(no_second, sizes[1], sizes[0]), no_second * sizes[0]
        shares += _phantom(seeds[2:], identity, no_first | no_second, size, column - start)
    block = jnp.arange(2)[None]
    if priors._switch_quantiles is None:
        of_prior = jnp.exp(log_gamma_draws(seeds[1], gamma, identity, block))
    else:
        table = 2 * is_auxiliary + block
        of_prior = tabulated_gamma(seeds[1], priors._switch_quantiles, table, identity, block)
    drawn = apart(lambda: shares)
    switch = ratio(switch_mass * corpus._unit + of_prior, block_totals(drawn, sizes))
    return RowWeights(drawn, jnp.stack([switch, switch], axis=1))


def _phantom(seeds: HashKeys, owner: Array, is_empty: Array, size: Array, cell: Array) -> Array:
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
