"""Where a chain stands, and what keeps it from being used with the wrong corpus or priors."""

from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int, UInt32

from .._checks import checked_by
from .._kernels import random
from .._layout.sharding import on_any_mesh
from ._averages import Sums, no_samples
from ._corpus import Corpus, Topics
from ._priors import Priors, check_sizes, is_traced


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class State:
    """Where a chain stands after `iteration` sweeps, with the samples averaged so far."""

    iteration: Int[Array, ""]
    _topic: Topics
    _corpus_checksum: UInt32[Array, ""]
    # The warm-up's momentum.
    _last_topic: Topics
    _sums: Sums
    # The sweep of the first sample in the sums, and the priors of them all.
    _first_sample: Int[Array, ""]
    _sampled_under: Float[Array, " marks"]


@jax.jit
def new_state(topic: Topics, corpus: Corpus, priors: Priors) -> State:
    zero = jnp.zeros((), jnp.int32)
    return State(
        iteration=zero,
        _topic=topic,
        _corpus_checksum=corpus._checksum,
        _last_topic=topic,
        _sums=no_samples(corpus, priors),
        _first_sample=zero,
        _sampled_under=_marks(priors),
    )


@jax.jit
@on_any_mesh
def clear_averages(state: State) -> State:
    """The same chain without its samples, so that `run` starts to average anew."""
    return replace(state, _sums=jax.tree.map(jnp.zeros_like, state._sums))


def drop_stale_samples(state: State, priors: Priors, burn_in: ArrayLike) -> State:
    """Clears the averages if they began before `burn_in`, or under other priors."""
    marks = _marks(priors)
    is_same = jnp.allclose(marks, state._sampled_under, rtol=1e-5, atol=0)
    is_fresh = is_same & (state._first_sample >= burn_in)
    sums = jax.tree.map(lambda table: jnp.where(is_fresh, table, 0), state._sums)
    return replace(state, _sums=sums, _sampled_under=marks)


def _marks(priors: Priors) -> Array:
    """Numbers that change with any prior, and whose shape does not."""

    def mark(table: Array) -> Array:
        row = jnp.arange(len(table))[:, None]
        return (table * (1 + random.uniform(jnp.ones(4, jnp.uint32), row, row))).sum(axis=0)

    switch = priors._doc_topic_totals if priors._switch is None else priors._switch
    return jnp.concatenate([*map(mark, (priors._doc_topic, switch, priors._topic_word))])


def check_shapes(state: State, corpus: Corpus, priors: Priors) -> None:
    check_sizes(priors, corpus.n_documents, corpus.n_words)
    words = [part.word for part in corpus._parts]
    expected = jax.tree.leaves((words, no_samples(corpus, priors, jax.ShapeDtypeStruct)))
    found = jax.tree.leaves((state._topic, state._sums))
    if [leaf.shape for leaf in found] != [leaf.shape for leaf in expected]:
        raise ValueError(
            "The state was made for another corpus or number of topics, or holds several chains "
            "and needs vmap."
        )


def check_corpus(state: State, corpus: Corpus) -> None:
    checksums = state._corpus_checksum, corpus._checksum
    if not is_traced(checksums):
        ours, theirs = jax.device_get(checksums)
        if (ours != theirs).any():
            raise ValueError("The state was made for another corpus.")


def _check_arguments(*args: Any, **kwargs: Any) -> None:
    given = {type(argument): argument for argument in (*args, *kwargs.values())}
    if State in given and Corpus in given:
        check_corpus(given[State], given[Corpus])


checks_corpus = checked_by(_check_arguments)
