"""A Markov chain over topic assignments: its state, its sweeps and its schedule."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Int

from .._kernels import random as _random
from ._averages import Estimate, Sums, add_sample, average, no_samples
from ._blocked import blocked_draw
from ._conditional import conditional_draw
from ._corpus import Corpus, Topics, identify
from ._counts import count
from ._log_joint import log_joint_of
from ._priors import Priors, block_sizes
from ._warm_up import hasten, remember


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class State:
    """Where a chain stands after `iteration` sweeps, with the samples averaged so far."""

    iteration: Int[Array, ""]
    _topic: Topics
    _sums: Sums


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Info:
    """The log joint after sweep number `iteration`; from `run`, one entry for each record."""

    iteration: Int[Array, "*records"]
    log_joint: Float[Array, "*records"]


class Schedule(NamedTuple):
    warm_up: ArrayLike
    burn_in: ArrayLike
    thin: ArrayLike


@jax.jit
def init(key: Array, corpus: Corpus, priors: Priors) -> State:
    """A chain with every token in a random topic that the priors allow."""
    sizes = block_sizes(priors)
    identity = identify(corpus, corpus._document)
    for_block, for_topic = (
        _random.uniform(seed, identity, corpus._position) for seed in _random.seeds(key, 2)
    )
    size: ArrayLike = sizes[0]
    start: ArrayLike = 0
    if len(sizes) == 2:
        share = priors._switch[:, 1] / priors._switch.sum(axis=1)
        is_auxiliary = for_block < jnp.where(identity & 1, share[1], share[0])
        size, start = jnp.where(is_auxiliary, sizes[1], sizes[0]), is_auxiliary * sizes[0]
    topic = ((for_topic * size).astype(jnp.int32) + start).astype(jnp.int16)
    return State(iteration=jnp.zeros((), jnp.int32), _topic=topic, _sums=no_samples(corpus, priors))


@jax.jit
def step(key: Array, state: State, corpus: Corpus, priors: Priors) -> tuple[State, Info]:
    """One exact blocked Gibbs sweep. The iteration is folded into `key`, so one key serves all."""
    _check_match(state, corpus, priors)
    topic = blocked_draw(_sweep_key(key, state, 0), state._topic, corpus, priors)
    state = replace(state, iteration=state.iteration + 1, _topic=topic)
    return state, describe(state, corpus, priors)


@partial(jax.jit, static_argnames=("n_iter", "trace_every"))
def run(
    key: Array,
    state: State,
    corpus: Corpus,
    priors: Priors,
    n_iter: int,
    *,
    warm_up: ArrayLike = 0,
    burn_in: ArrayLike = 0,
    thin: ArrayLike = 1,
    trace_every: int = 1,
) -> tuple[State, Info]:
    """`n_iter` more sweeps, recording the log joint every `trace_every` sweeps and at the end.

    `warm_up`, `burn_in` and `thin` count from the chain's start, so that with the same key two
    runs of 50 equal one of 100. The first `warm_up` sweeps are fast-mixing but approximate, and
    the rest are those of `step`. Once both `warm_up` and `burn_in` sweeps are done, every `thin`-th
    sweep joins the averages that `estimate` returns.
    """
    if n_iter < 0 or trace_every < 1:
        raise ValueError(f"Need n_iter >= 0 and trace_every >= 1, not {n_iter} and {trace_every}.")
    schedule = Schedule(warm_up, burn_in, thin)

    def record(state: State, n_sweeps: Array) -> tuple[State, Info]:
        state = advance(key, state, corpus, priors, schedule, n_sweeps)
        return state, describe(state, corpus, priors)

    lengths = np.minimum(trace_every, n_iter - np.arange(0, n_iter, trace_every))
    return lax.scan(record, state, jnp.asarray(lengths, jnp.int32))


@jax.jit
def estimate(state: State, corpus: Corpus, priors: Priors) -> Estimate:
    """Posterior means over the samples that `run` kept, or given the present state if none."""
    _check_match(state, corpus, priors)

    def add_present(sums: Sums) -> Sums:
        counts = count(corpus, state._topic, priors.n_topics)
        return add_sample(sums, state._topic, counts, state._topic, corpus, priors)

    return average(_only_if(state._sums.n_samples == 0, add_present, state._sums), corpus, priors)


@jax.jit
def topic_counts(state: State, corpus: Corpus, priors: Priors) -> tuple[Array, Array]:
    """The present state's integer counts: (documents, topics) and (topics, words)."""
    _check_match(state, corpus, priors)
    by_document, by_word = count(corpus, state._topic, priors.n_topics)
    return by_document[:, : priors.n_topics], by_word[:, : priors.n_topics].T


def describe(state: State, corpus: Corpus, priors: Priors) -> Info:
    counts = count(corpus, state._topic, priors.n_topics)
    return Info(iteration=state.iteration, log_joint=log_joint_of(counts, corpus, priors))


def advance(
    key: Array, state: State, corpus: Corpus, priors: Priors, schedule: Schedule, n_sweeps: Array
) -> State:
    """`run` without the trace, for any number of sweeps in one compilation."""
    _check_match(state, corpus, priors)

    def sweep(_: Array, state: State) -> State:
        warm_up = jnp.where(state._sums.n_samples == 0, schedule.warm_up, 0)
        is_warming = state.iteration < warm_up
        since = state.iteration - jnp.maximum(schedule.burn_in, schedule.warm_up)
        is_sample = (since >= 0) & (since % schedule.thin == 0)

        def exact(topic: Topics) -> Topics:
            return blocked_draw(_sweep_key(key, state, 0), topic, corpus, priors)

        def redraw(carry: tuple[Topics, Sums]) -> tuple[Topics, Sums]:
            topic, sums = carry
            counts = count(corpus, topic, priors.n_topics)
            guide, tempered = hasten(counts, corpus, priors, sums, state.iteration, warm_up)
            new = conditional_draw(_sweep_key(key, state, 1), topic, guide, corpus, tempered)
            # Depending on the draw lets XLA overwrite the old counts in place.
            sums = _only_if(is_warming & (new[0, 0] >= 0), partial(remember, counts), sums)
            keep = partial(add_sample, topic=topic, counts=counts, redrawn=new, corpus=corpus)
            sums = _only_if(is_sample, partial(keep, priors=priors), sums)
            return jnp.where(is_warming, new, topic), sums

        topic = _only_if(~is_warming, exact, state._topic)
        topic, sums = _only_if(is_warming | is_sample, redraw, (topic, state._sums))
        return State(iteration=state.iteration + 1, _topic=topic, _sums=sums)

    return lax.fori_loop(0, n_sweeps, sweep, state)


def _sweep_key(key: Array, state: State, use: int) -> Array:
    return jax.random.fold_in(jax.random.fold_in(key, state.iteration), use)


def _only_if(condition: Array, update: Callable[[Any], Any], value: Any) -> Any:
    """A loop of one pass or none, which unlike `lax.cond` leaves `value` uncopied."""
    start: tuple[Any, Any] = (condition, value)
    return lax.while_loop(lambda s: s[0], lambda s: (False, update(s[1])), start)[1]


def _check_match(state: State, corpus: Corpus, priors: Priors) -> None:
    expected = jax.tree.leaves((corpus._word, jax.eval_shape(no_samples, corpus, priors)))
    found = jax.tree.leaves((state._topic, state._sums))
    if [leaf.shape for leaf in found] != [leaf.shape for leaf in expected]:
        raise ValueError(
            "The state was made for another corpus or number of topics, or holds several chains "
            "and needs vmap."
        )
