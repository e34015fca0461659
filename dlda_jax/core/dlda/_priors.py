"""One form of prior for gamma-DLDA, alpha-DLDA and LDA."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from numbers import Integral
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from .._kernels.gamma import gamma_quantiles
from .._kernels.tables import namespace, padded_width, plain_block_totals
from .._layout.sharding import on_any_mesh
from ._corpus import Corpus, without_padding

# Outside this range, float32 cannot hold a count plus a prior well enough.
SMALLEST_PRIOR, LARGEST_PRIOR = 1e-5, 1e5
MAX_TOPICS = 4096


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Priors:
    """Topic numbers and priors. Made by `gamma_priors`, `alpha_priors` or `lda_priors`.

    Target topics come first, then the `n_auxiliary_topics` auxiliary ones.
    """

    # Corpora and blocks run (target, auxiliary). A "block" is the set of topics of one kind.
    # These two have a row for each corpus, or for each document.
    _doc_topic: Float[Array, "rows width"]
    _doc_topic_totals: Float[Array, "rows block"]
    # None if each document's totals serve as its switch.
    _switch: Float[Array, "corpus block"] | None
    _topic_word: Float[Array, "#words width"]
    # A prior that varies within a block has no tables.
    _doc_topic_quantiles: Float[Array, "4 quantiles"] | None
    _switch_quantiles: Float[Array, "4 quantiles"] | None
    _topic_word_quantiles: Float[Array, "2 quantiles"] | None
    # 0, or NaN if a traced prior was out of range. It is added to every result.
    _flaw: Float[Array, ""]
    # What covariates multiply each document's switch by.
    _switch_factors: Float[Array, "documents block"] | None = None
    _is_by_document: bool = field(default=False, metadata={"static": True})
    n_topics: int = field(metadata={"static": True})
    n_auxiliary_topics: int = field(metadata={"static": True})


@on_any_mesh
def gamma_priors(
    n_topics: int,
    *,
    n_auxiliary_topics: int,
    doc_topic_prior: Any = 0.1,
    topic_word_prior: Any = 0.05,
    switch_prior: Any = (0.5, 0.2),
) -> Priors:
    """Priors of gamma-DLDA, where each document has its own share of auxiliary topics.

    `doc_topic_prior` is a number, (target topics, auxiliary topics), one number for each topic,
    or a (documents, topics) array in which zeros bar topics.
    `topic_word_prior` is a number, such a pair, or an array that broadcasts to (topics, words).
    `switch_prior` is a number, (own domain, other domain), or such a pair for each corpus.
    """
    sizes = _block_sizes(n_topics, n_auxiliary_topics)
    switch = read_switch(switch_prior)
    if _n_axes(doc_topic_prior) == 2:
        others = {"topic_word_prior": topic_word_prior, "switch_prior": switch_prior}
        shared = gamma_priors(n_topics, n_auxiliary_topics=n_auxiliary_topics, **others)
        return by_document(shared, doc_topic_prior, has_switch=True)
    form = f"a number, a pair, {n_topics} numbers, or a row of them for each document"
    doc_topic = read_prior("doc_topic_prior", doc_topic_prior, form, (2,), (n_topics,))
    return _assemble(
        sizes,
        doc_topic[None].repeat(2, axis=0),
        by_corpus_and_block(switch),
        _read_topic_word(topic_word_prior, n_topics),
    )


@on_any_mesh
def alpha_priors(
    n_topics: int, *, n_auxiliary_topics: int, doc_topic_prior: Any, topic_word_prior: Any = 0.05
) -> Priors:
    """Priors of alpha-DLDA, where each corpus has its own Dirichlet over all topics.

    `doc_topic_prior[c][x]` is the prior of corpus c for each topic of kind x, with 0 for target and
    1 for auxiliary; or x runs over all the topics. Zeros bar a corpus from a kind of topic.
    An array of any other number of rows than two is (documents, topics).
    """
    sizes = _block_sizes(n_topics, n_auxiliary_topics)
    if _n_axes(doc_topic_prior) == 2 and len(doc_topic_prior) != 2:
        others = {"doc_topic_prior": 1, "topic_word_prior": topic_word_prior}
        shared = alpha_priors(n_topics, n_auxiliary_topics=n_auxiliary_topics, **others)
        return by_document(shared, doc_topic_prior, has_switch=False)
    form, shapes = f"a number, two pairs, or two rows of {n_topics}", [(2, 2), (2, n_topics)]
    doc_topic = read_prior("doc_topic_prior", doc_topic_prior, form, *shapes, zeros=True)
    if not is_traced(doc_topic) and doc_topic.shape[1] > 2:
        for block in np.split(doc_topic == 0, sizes[:1], axis=1):
            if (block.any(axis=1) & ~block.all(axis=1)).any():
                raise ValueError("doc_topic_prior must be 0 for all topics of a kind, or for none.")
    return _assemble(sizes, doc_topic, None, _read_topic_word(topic_word_prior, n_topics))


@on_any_mesh
def lda_priors(
    n_topics: int, *, doc_topic_prior: Any = 0.1, topic_word_prior: Any = 0.05
) -> Priors:
    """Priors of plain LDA, which treats both corpora alike.

    `doc_topic_prior` is a number, one for each topic, or a (documents, topics) array in which zeros
    bar topics. `topic_word_prior` is a number, or an array that broadcasts to (topics, words).
    """
    sizes = _block_sizes(n_topics, 0)
    if _n_axes(doc_topic_prior) == 2:
        shared = lda_priors(n_topics, topic_word_prior=topic_word_prior)
        return by_document(shared, doc_topic_prior, has_switch=False)
    form = f"a number or {n_topics} numbers, or a row of them for each document"
    doc_topic = read_prior("doc_topic_prior", doc_topic_prior, form, (), (n_topics,))
    return _assemble(
        sizes,
        doc_topic.reshape(1, -1).repeat(2, axis=0),
        None,
        _read_topic_word(topic_word_prior, n_topics, pair=()),
        takes_pairs=False,
    )


def read_switch(value: Any) -> Any:
    form = "a number, a pair, or a pair for each corpus"
    return read_prior("switch_prior", value, form, (2,), (2, 2), zeros=True)


def by_corpus_and_block(switch: Any) -> Any:
    """From (own domain, other domain), for both corpora or for each."""
    return switch.reshape(-1, 2)[np.array([[0], [-1]]), np.array([[0, 1], [1, 0]])]


def by_document(shared: Priors, value: Any, *, has_switch: bool) -> Priors:
    """`shared` with a (documents, topics) array as its `doc_topic_prior`."""
    form, n_topics = f"(documents, {shared.n_topics} topics)", shared.n_topics
    if _n_axes(value) != 2:
        raise ValueError(f"doc_topic_prior must be {form}, not of shape {np.shape(value)}.")
    shape = (len(value), n_topics)
    table = read_prior("doc_topic_prior", value, form, shape, zeros=True)
    flaw, is_open, xp = shared._flaw, table.any(axis=1), namespace(table)
    if is_traced(table):
        flaw += jax.lax.stop_gradient(0 * table.sum() / is_open.all())
        table = _without_nan(table)
    elif not is_open.all():
        raise ValueError(f"Row {is_open.argmin()} of doc_topic_prior is 0 for every topic.")
    if has_switch and not is_traced(shared._switch) and not np.all(jax.device_get(shared._switch)):
        raise ValueError(
            "With a prior for each document, its zeros bar topics, not switch_prior's."
        )
    sizes = n_topics - shared.n_auxiliary_topics, shared.n_auxiliary_topics
    priors = replace(
        shared,
        _doc_topic=xp.pad(table, ((0, 0), (0, padded_width(n_topics) - n_topics))),
        _doc_topic_totals=plain_block_totals(table, sizes),
        _switch=shared._switch if has_switch else None,
        _doc_topic_quantiles=None,
        _switch_quantiles=None,
        _flaw=flaw,
        _is_by_document=True,
    )
    return jax.device_put(priors)


@on_any_mesh
def prior_tables(priors: Priors, corpus: Corpus) -> tuple[Array, Array, Array]:
    """α as (documents, topics), γ as (documents, 2 blocks), and β as (topics, words).

    Without a switch of its own, a model has the γ that leaves it unchanged: α summed by block.
    """
    check_sizes(priors, corpus.n_documents, corpus.n_words)
    alpha, _, gamma = document_priors(priors, corpus.is_auxiliary)
    gamma = jnp.pad(gamma, ((0, 0), (0, 2 - gamma.shape[1])))
    beta, topics = without_padding(word_priors(priors, corpus)[0], corpus), slice(priors.n_topics)
    return alpha[:, topics] + priors._flaw, gamma + priors._flaw, beta.T[topics] + priors._flaw


def block_sizes(priors: Priors) -> tuple[int, ...]:
    """The numbers of target and auxiliary topics; just one number if no topic is auxiliary."""
    sizes = (priors.n_topics - priors.n_auxiliary_topics, priors.n_auxiliary_topics)
    return sizes if sizes[1] else sizes[:1]


def per_topic(per_block: Array, priors: Priors, width: int) -> Array:
    """Spreads a last axis of blocks over `width` topics; those past the last topic get 0."""
    xp = namespace(per_block)
    topic = xp.arange(width).reshape((1,) * (per_block.ndim - 1) + (width,))
    is_target = topic < block_sizes(priors)[0]
    spread = xp.where(is_target, per_block[..., :1], per_block[..., -1:])
    return xp.where(topic < priors.n_topics, spread, 0)


def document_priors(
    priors: Priors, is_auxiliary: Array, documents: Any = None
) -> tuple[Array, Array, Array]:
    """Each document's alpha by topic, that alpha summed over each block, and gamma by block.

    `documents` says which they are, unless they are all.
    """
    used, xp = slice(len(block_sizes(priors))), namespace(is_auxiliary, priors._doc_topic)

    def of_corpus(table: Array) -> Array:
        return xp.where(is_auxiliary[:, None], table[1:], table[:1])

    tables = priors._doc_topic, priors._doc_topic_totals[:, used]
    if priors._is_by_document:
        alpha, total = (table if documents is None else table[documents] for table in tables)
    else:
        alpha, total = map(of_corpus, tables)
    if priors._switch is None:
        return alpha, total, total
    gamma = of_corpus(priors._switch[:, used])
    if (factors := priors._switch_factors) is not None:
        gamma = gamma * (factors if documents is None else factors[documents])
    return alpha, total, xp.where(total > 0, gamma, 0)


def word_priors(priors: Priors, corpus: Corpus) -> tuple[Float[Array, "#words width"], Array]:
    """beta by word and topic, and its sum over the words."""
    beta = priors._topic_word
    if len(beta) == 1:
        return beta, corpus._n_real_words * beta
    return jnp.pad(beta, ((0, corpus.n_words - len(beta)), (0, 0))), beta.sum(axis=0, keepdims=True)


def check_sizes(priors: Priors, n_documents: int, n_words: int) -> None:
    if priors._is_by_document and len(priors._doc_topic) != n_documents:
        raise ValueError(
            f"doc_topic_prior has {len(priors._doc_topic)} rows, but there are {n_documents} "
            "documents, target and auxiliary together."
        )
    if len(priors._topic_word) not in (1, n_words):
        raise ValueError(
            f"topic_word_prior is for {len(priors._topic_word)} words, but the corpus has "
            f"{n_words}. A prior for each topic needs the shape ({priors.n_topics}, 1)."
        )


def is_traced(tree: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))


def _assemble(
    sizes: tuple[int, int], doc_topic: Any, switch: Any, topic_word: Any, takes_pairs: bool = True
) -> Priors:
    """`doc_topic` is (corpus, 1, 2 or topics), and `topic_word` (blocks,) or (#topics, #words)."""
    n_topics, block = sum(sizes), np.repeat([0, 1], sizes)
    flaw = sum(0 * array.sum() for array in (doc_topic, switch, topic_word) if array is not None)
    # Sweeps go on under a valid prior, so that every topic stays in range.
    doc_topic, switch, topic_word = jax.tree.map(_without_nan, (doc_topic, switch, topic_word))
    doc_topic_quantiles = topic_word_quantiles = None
    if doc_topic.shape[1] == 1 + takes_pairs:
        by_block = doc_topic[:, np.array([0, -1])]
        doc_topic, totals = by_block[:, block], by_block * np.array([sizes], np.float32)
        doc_topic_quantiles = _quantiles(by_block)
    else:
        totals = (doc_topic[:, None] * (block == np.arange(2)[:, None])[None]).sum(axis=2)
    if topic_word.ndim < 2:
        by_block = topic_word.reshape(-1)[np.array([0, -1])]
        topic_word, topic_word_quantiles = by_block[block][:, None], _quantiles(by_block)
    # A Dirichlet over all topics is a Beta over the two blocks times a Dirichlet within each.
    switch = totals if switch is None else switch
    usable = (switch * np.array([sizes], np.float32)).any(axis=1)
    if is_traced(usable):
        flaw += jnp.where(usable.all(), 0, jnp.float32(jnp.nan))
    elif not usable.all():
        corpus = "auxiliary" if usable[0] else "target"
        raise ValueError(f"The priors are 0 for every topic of the {corpus} documents.")

    def padded(table: Any) -> Any:
        xp = jnp if is_traced(table) else np
        table = xp.broadcast_to(table, (len(table), n_topics))
        return xp.pad(table, ((0, 0), (0, padded_width(n_topics) - n_topics)))

    priors = Priors(
        _doc_topic=padded(doc_topic),
        _doc_topic_totals=totals,
        _switch=switch,
        _topic_word=padded(topic_word.T),
        _doc_topic_quantiles=doc_topic_quantiles,
        _switch_quantiles=_quantiles(switch),
        _topic_word_quantiles=topic_word_quantiles,
        _flaw=jax.lax.stop_gradient(flaw) if is_traced(flaw) else np.float32(0),  # type: ignore[arg-type]
        n_topics=n_topics,
        n_auxiliary_topics=sizes[1],
    )
    return jax.device_put(priors)


def _n_axes(value: Any) -> int:
    """Of an array, or of nested lists, which may hold traced numbers."""
    if isinstance(value, list | tuple):
        return 1 + _n_axes(value[0]) if value else 1
    return np.ndim(value)


def _without_nan(array: Any) -> Any:
    return jnp.where(jnp.isnan(array), 1, array) if is_traced(array) else array


def _quantiles(shapes: Any) -> Any:
    if is_traced(shapes):
        return _traced_quantiles(jax.lax.stop_gradient(shapes.ravel()))
    return np.stack([*map(_known_quantiles, shapes.ravel().tolist())])


@jax.jit
def _traced_quantiles(shapes: Array) -> Array:
    return jax.vmap(lambda shape: gamma_quantiles(shape, jnp))(shapes)


@lru_cache(maxsize=32)
def _known_quantiles(shape: float) -> Any:
    return gamma_quantiles(shape, np)


def _block_sizes(n_topics: int, n_auxiliary: int) -> tuple[int, int]:
    if not isinstance(n_topics, Integral) or not 1 <= n_topics <= MAX_TOPICS:
        raise ValueError(f"n_topics must be a whole number from 1 to {MAX_TOPICS}: {n_topics!r}.")
    if not isinstance(n_auxiliary, Integral) or not 0 <= n_auxiliary < n_topics:
        raise ValueError(
            f"n_auxiliary_topics must be a whole number from 0 to {n_topics - 1}, since "
            f"n_topics={n_topics} is the total and one topic must be a target: {n_auxiliary!r}."
        )
    return int(n_topics - n_auxiliary), int(n_auxiliary)


def _read_topic_word(value: Any, n_topics: int, pair: tuple[int, ...] = (2,)) -> Any:
    form = f"a number{', a pair' if pair else ''} or an array that fits ({n_topics} topics, words)"
    array = read_prior("topic_word_prior", value, form, pair, (-1,), (1, -1), (n_topics, -1))
    return array[None] if array.ndim == 1 and array.shape != pair else array


def read_prior(
    name: str, value: Any, form: str, *shapes: tuple[int, ...], zeros: bool = False
) -> Any:
    """`value` in one of `shapes`, where -1 is any size; a number is spread over the first.

    A value out of range is refused, or made NaN if it is traced. Others stay on the host.
    """
    xp = jnp if is_traced(value) else np
    try:
        array = xp.asarray(value, np.float32)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be {form}, not {value!r:.80}.") from None
    if array.ndim == 0:
        array = xp.broadcast_to(array, shapes[0])
    if not array.size or not {array.shape, (*array.shape[:-1], -1)} & set(shapes):
        raise ValueError(f"{name} must be {form}, not of shape {array.shape}.")
    in_range = (array >= np.float32(SMALLEST_PRIOR)) & (array <= LARGEST_PRIOR)
    is_valid = in_range | (zeros & (array == 0))
    if xp is jnp:
        return array * jnp.where(is_valid, 1, jnp.float32(jnp.nan))
    if not is_valid.all():
        span = f"{'be 0 or ' if zeros else ''}lie from {SMALLEST_PRIOR:g} to {LARGEST_PRIOR:g}"
        raise ValueError(f"{name} must {span}, not {array[~is_valid][0]:g}.")
    return array
