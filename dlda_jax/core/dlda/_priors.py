"""One form of prior for gamma-DLDA, alpha-DLDA and LDA."""

from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from .._kernels.random import gamma_quantiles

# Outside this range, float32 cannot hold a count plus a prior well enough.
SMALLEST_PRIOR, LARGEST_PRIOR = 1e-5, 1e5
MAX_TOPICS = 4096


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Priors:
    """Topic numbers and priors. Made by `gamma_priors`, `alpha_priors` or `lda_priors`.

    Target topics come first, then the `n_auxiliary_topics` auxiliary ones.
    """

    # Both axes run (target, auxiliary). A "block" is the set of topics of one kind.
    _doc_topic: Float[Array, "corpus block"]
    _switch: Float[Array, "corpus block"]
    _topic_word: Float[Array, " block"]
    _doc_topic_quantiles: Float[Array, "4 quantiles"]
    _switch_quantiles: Float[Array, "4 quantiles"]
    _topic_word_quantiles: Float[Array, "2 quantiles"]
    n_topics: int = field(metadata={"static": True})
    n_auxiliary_topics: int = field(metadata={"static": True})


def gamma_priors(
    n_topics: int,
    *,
    n_auxiliary_topics: int,
    doc_topic_prior: Any = 0.1,
    topic_word_prior: Any = 0.05,
    switch_prior: Any = (0.5, 0.2),
) -> Priors:
    """Priors of gamma-DLDA, where each document has its own share of auxiliary topics.

    `doc_topic_prior` and `topic_word_prior` are a number or (target topics, auxiliary topics).
    `switch_prior` is a number or (own domain, other domain).
    """
    sizes = _block_sizes(n_topics, n_auxiliary_topics)
    switch = _prior("switch_prior", switch_prior, (2,), zeros=True)
    doc_topic = _prior("doc_topic_prior", doc_topic_prior, (2,))
    return _priors(
        sizes, jnp.stack([doc_topic] * 2), jnp.stack([switch, switch[::-1]]), topic_word_prior
    )


def alpha_priors(
    n_topics: int, *, n_auxiliary_topics: int, doc_topic_prior: Any, topic_word_prior: Any = 0.05
) -> Priors:
    """Priors of alpha-DLDA, where each corpus has its own Dirichlet over all topics.

    `doc_topic_prior[c][x]` is the prior of corpus c for each topic of kind x, with 0 for target and
    1 for auxiliary. A zero bars that corpus from those topics.
    """
    sizes = _block_sizes(n_topics, n_auxiliary_topics)
    doc_topic = _prior("doc_topic_prior", doc_topic_prior, (2, 2), zeros=True)
    # A Dirichlet over all topics is a Beta over the two blocks times a Dirichlet within each.
    return _priors(sizes, doc_topic, doc_topic * np.array([sizes], np.float32), topic_word_prior)


def lda_priors(
    n_topics: int, *, doc_topic_prior: Any = 0.1, topic_word_prior: Any = 0.05
) -> Priors:
    """Symmetric priors of plain LDA, which treats both corpora alike."""
    return alpha_priors(
        n_topics,
        n_auxiliary_topics=0,
        doc_topic_prior=_prior("doc_topic_prior", doc_topic_prior, ()),
        topic_word_prior=_prior("topic_word_prior", topic_word_prior, ()),
    )


def block_sizes(priors: Priors) -> tuple[int, ...]:
    """The numbers of target and auxiliary topics; just one number if no topic is auxiliary."""
    sizes = (priors.n_topics - priors.n_auxiliary_topics, priors.n_auxiliary_topics)
    return sizes if sizes[1] else sizes[:1]


def per_topic(per_block: Array, priors: Priors, width: int) -> Array:
    """Spreads a last axis of blocks over `width` topics; those past the last topic get 0."""
    topic = jnp.arange(width).reshape((1,) * (per_block.ndim - 1) + (width,))
    is_target = topic < block_sizes(priors)[0]
    spread = jnp.where(is_target, per_block[..., :1], per_block[..., -1:])
    return jnp.where(topic < priors.n_topics, spread, 0)


def per_document(per_corpus: Array, is_auxiliary: Array, priors: Priors) -> Array:
    """Each document's row of a (corpus, block) prior."""
    used = per_corpus[:, : len(block_sizes(priors))]
    return jnp.where(is_auxiliary[:, None], used[1:], used[:1])


def _priors(sizes: tuple[int, int], doc_topic: Array, switch: Array, topic_word: Any) -> Priors:
    if not isinstance(switch, jax.core.Tracer):
        usable = (np.asarray(switch) * sizes).any(axis=1)
        if not usable.all():
            corpus = "auxiliary" if usable[0] else "target"
            raise ValueError(f"The priors are 0 for every topic of the {corpus} documents.")
    topic_word = _prior("topic_word_prior", topic_word, (2,))
    quantiles = _quantiles(doc_topic, switch, topic_word)
    return Priors(
        _doc_topic=doc_topic,
        _switch=switch,
        _topic_word=topic_word,
        _doc_topic_quantiles=quantiles[0],
        _switch_quantiles=quantiles[1],
        _topic_word_quantiles=quantiles[2],
        n_topics=sum(sizes),
        n_auxiliary_topics=sizes[1],
    )


@jax.jit
def _quantiles(doc_topic: Array, switch: Array, topic_word: Array) -> list[Array]:
    shapes = jnp.concatenate([doc_topic.ravel(), switch.ravel(), topic_word])
    return jnp.split(jax.vmap(gamma_quantiles)(shapes), [4, 8])


def _block_sizes(n_topics: int, n_auxiliary: int) -> tuple[int, int]:
    if not isinstance(n_topics, Integral) or not 1 <= n_topics <= MAX_TOPICS:
        raise ValueError(f"n_topics must be a whole number from 1 to {MAX_TOPICS}: {n_topics!r}.")
    if not isinstance(n_auxiliary, Integral) or not 0 <= n_auxiliary < n_topics:
        raise ValueError(
            f"n_auxiliary_topics must be a whole number from 0 to {n_topics - 1}, since "
            f"n_topics={n_topics} is the total and one topic must be a target: {n_auxiliary!r}."
        )
    return int(n_topics - n_auxiliary), int(n_auxiliary)


def _prior(name: str, value: Any, shape: tuple[int, ...], *, zeros: bool = False) -> Array:
    """`value` in the given shape. Its range is checked unless it is being traced."""
    form = {(): "a number", (2,): "a number or a pair", (2, 2): "a number or two pairs"}[shape]
    is_traced = any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(value))
    try:
        array = (jnp if is_traced else np).asarray(value, np.float32)
    except (TypeError, ValueError):
        array = None
    if array is None or array.shape not in ((), shape):
        raise ValueError(f"{name} must be {form}, not {value!r}.")
    if not is_traced:
        in_range = (array >= np.float32(SMALLEST_PRIOR)) & (array <= LARGEST_PRIOR)
        if not (in_range | (zeros & (array == 0))).all():
            span = f"{'be 0 or ' if zeros else ''}lie from {SMALLEST_PRIOR:g} to {LARGEST_PRIOR:g}"
            raise ValueError(f"{name} must {span}, not {value!r}.")
    return jnp.broadcast_to(array, shape)
