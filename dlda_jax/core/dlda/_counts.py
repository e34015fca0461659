"""Sums over tokens, by word and by document."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from .._kernels.tables import padded_width
from .._kernels.tabulation import Entry, tabulate
from ._corpus import Corpus, Part, Topics, documents_of, sum_over_devices
from ._priors import Priors
from ._weights import is_collapsed


class Tokens(NamedTuple):
    """One block of them, with their topic in each of some states."""

    word: Array
    row: Array
    identity: Array
    topics: Sequence[Array]


def tokens_of(corpus: Corpus, states: Sequence[Topics]) -> list[tuple[Part, Tokens]]:
    by_part = zip(corpus._parts, zip(*states, strict=True), strict=True)
    return [(part, Tokens(part.word, part.row, part.identity, topics)) for part, topics in by_part]


def tabulate_parts(
    entries: Callable[[int, Array, Tokens], list[Entry]],
    states: Sequence[Topics],
    corpus: Corpus,
    priors: Priors,
    *,
    by_block: bool = False,
) -> tuple[Array, list[list[Array]]]:
    """Table 0, by word and topic, over all devices; and for each part that is not collapsed,
    table 1, by row and topic, and if wanted table 2, by row and block.

    `entries` is given a table's number, the tokens' rows in it, and the tokens.
    """
    width = padded_width(priors.n_topics)
    by_word, by_row = jnp.zeros((corpus.n_words, width), jnp.int32), []

    def all_entries(n_tables: int, tokens: Tokens) -> list[list[Entry]]:
        return [entries(at, tokens.row if at else tokens.word, tokens) for at in range(n_tables)]

    for part, tokens in tokens_of(corpus, states):
        widths = () if is_collapsed(part, priors) else (width, 2)[: 1 + by_block]
        tables = [by_word, *(jnp.zeros((len(part.document), n), jnp.int32) for n in widths)]
        by_word, *own = tabulate(tables, partial(all_entries, len(tables)), tokens)
        by_row.append(own)
    return sum_over_devices(corpus, by_word), by_row


def tabulate_corpus(
    tables: Sequence[Array],
    entries: Callable[..., list[Entry]],
    states: Sequence[Topics],
    corpus: Corpus,
) -> list[Array]:
    """Adds to each of this device's tables its one of `entries(document, word, *topics)`."""

    def of_block(part: Part, tokens: Tokens) -> list[list[Entry]]:
        document = documents_of(part, tokens.row, corpus)
        return [[entry] for entry in entries(document, tokens.word, *tokens.topics)]

    for part, tokens in tokens_of(corpus, states):
        tables = tabulate(tables, partial(of_block, part), tokens)
    return list(tables)


def count(topic: Topics, corpus: Corpus, priors: Priors) -> list[Array]:
    """n_dk and n_wk, of the padded width."""
    width = padded_width(priors.n_topics)
    empty = [jnp.zeros((rows, width), jnp.int32) for rows in (corpus.n_documents, corpus.n_words)]
    tables = tabulate_corpus(empty, lambda d, w, z: [Entry(d, z), Entry(w, z)], [topic], corpus)
    return [tables[0], sum_over_devices(corpus, tables[1])]


def topic_totals(word_table: Array) -> Float[Array, "1 width"]:
    """Column sums in float32, since a topic's tokens over many hosts can outnumber int32."""
    return word_table.astype(jnp.float32).sum(axis=0, keepdims=True)
