"""A Markov chain over topic assignments, in three steps: warm up, sweep exactly, average."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Int

from .._kernels import random
from .._kernels.staging import only_if
from ._averages import Estimate, Sums, add_sample, average
from ._blocked import N_SWEEP_SEEDS, exact_sweep
from ._conditional import N_REDRAW_SEEDS, redraw
from ._corpus import Corpus, Topics, token_order
from ._counts import count
from ._log_joint import log_joint_of
from ._priors import Priors, check_vocabulary, document_priors, is_traced, per_topic
from ._start import N_START_SEEDS, check_topic_word, random_topics, topics_given
from ._state import (
    State,
    check_corpus,
    check_shapes,
    checks_corpus,
    clear_averages,
    drop_stale_samples,
    new_state,
)
from ._warm_up import warm_up_sweep


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Info:
    """The log joint after sweep number `iteration`; from `run`, one entry for each record."""

    iteration: Int[Array, "*records"]
    log_joint: Float[Array, "*records"]


class Schedule(NamedTuple):
    """Sweeps before `warm_up` are approximate; from `burn_in` on, every `thin`-th is a sample."""

    warm_up: Any
    burn_in: Any
    thin: Any

    def is_sample(self, iteration: Any) -> Any:
        return (iteration >= self.burn_in) & ((iteration - self.burn_in) % self.thin == 0)


@jax.jit
def init(key: Array, corpus: Corpus, priors: Priors) -> State:
    """A chain with every token in a random topic that the priors allow."""
    check_vocabulary(priors, corpus.n_words)
    return new_state(random_topics(random.seeds(key, 2), corpus, priors), corpus, priors)


def init_from_topics(
    key: Array, topic_word: Float[ArrayLike, "topics words"], corpus: Corpus, priors: Priors
) -> State:
    """A chain whose tokens are drawn from given topics, such as a fitted `topic_word_`."""
    check_vocabulary(priors, corpus.n_words)
    topic_word = check_topic_word(topic_word, priors.n_topics, corpus.n_words)
    topic = jax.jit(topics_given)(random.seeds(key, N_START_SEEDS), topic_word, corpus, priors)
    return new_state(topic, corpus, priors)


def init_from_tokens(topics: Int[ArrayLike, " tokens"], corpus: Corpus, priors: Priors) -> State:
    """A chain with each token in a given topic: the inverse of `token_topics`."""
    check_vocabulary(priors, corpus.n_words)
    given, n_tokens = jnp.asarray(topics), _n_tokens(corpus)
    if given.ndim != 1 or given.dtype.kind not in "iu" or n_tokens not in (None, len(given)):
        raise ValueError(
            f"topics must be one whole number for each of the corpus's tokens, {n_tokens} of them, "
            f"not {given.dtype} of shape {given.shape}."
        )
    if not is_traced(topics) and np.setdiff1d(topics, np.arange(priors.n_topics)).size:
        raise ValueError(f"topics must lie from 0 to {priors.n_topics - 1}.")
    topic = given.at[token_order(corpus)].get(mode="fill", fill_value=0).astype(jnp.int16)
    state = new_state(topic, corpus, priors)
    _refuse_barred(state, corpus, priors)
    return state


def _refuse_barred(state: State, corpus: Corpus, priors: Priors) -> None:
    alpha, _, gamma = document_priors(priors, corpus.is_auxiliary)
    is_barred = alpha * per_topic(gamma, priors, alpha.shape[1]) == 0
    is_wrong = (is_barred & (count(state._topic, corpus, priors).by_document > 0)).any()
    if not is_traced(is_wrong) and is_wrong:
        raise ValueError("topics puts a token in a topic that a prior of 0 bars to its document.")


@checks_corpus
@jax.jit
def step(key: Array, state: State, corpus: Corpus, priors: Priors) -> tuple[State, Info]:
    """One exact blocked Gibbs sweep. The iteration is folded into `key`, so one key serves all.

    It adds no sample, and clears the averages, which would no longer describe the chain.
    """
    check_shapes(state, corpus, priors)
    state = _sweep_exactly(key, corpus, priors, clear_averages(state))
    state = replace(state, iteration=state.iteration + 1)
    return state, Info(iteration=state.iteration, log_joint=log_joint(state, corpus, priors))


@checks_corpus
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
    sweep joins the averages that `estimate` returns. Averages that began earlier than that, or
    under other priors, are cleared first.
    """
    if n_iter < 0 or trace_every < 1:
        raise ValueError(f"Need n_iter >= 0 and trace_every >= 1, not {n_iter} and {trace_every}.")
    check_shapes(state, corpus, priors)
    schedule = Schedule(warm_up, jnp.maximum(burn_in, warm_up), thin)
    model = key, corpus, priors

    def sweep(_: Array, state: State) -> State:
        # The default is not traced, and then no warm-up is compiled.
        is_warming = (is_traced(warm_up) or bool(warm_up)) and state.iteration < schedule.warm_up
        state = only_if(is_warming, partial(_warm_up, *model, schedule), state)
        state = only_if(state.iteration >= warm_up, partial(_sweep_exactly, *model), state)
        state = only_if(schedule.is_sample(state.iteration), partial(_average, *model), state)
        return replace(state, iteration=state.iteration + 1)

    def record(state: State, n_sweeps: Array) -> tuple[State, Info]:
        state = lax.fori_loop(0, n_sweeps, sweep, state)
        return state, Info(iteration=state.iteration, log_joint=log_joint(state, corpus, priors))

    lengths = np.minimum(trace_every, n_iter - np.arange(0, n_iter, trace_every))
    state = drop_stale_samples(state, priors, schedule.burn_in)
    return lax.scan(record, state, jnp.asarray(lengths, jnp.int32))


def _warm_up(key: Array, corpus: Corpus, priors: Priors, schedule: Schedule, state: State) -> State:
    seeds, counts = _seeds(key, state, 1, N_REDRAW_SEEDS), count(state._topic, corpus, priors)
    progress = state.iteration / schedule.warm_up
    topic = warm_up_sweep(seeds, state._topic, counts, state._last_counts, progress, corpus, priors)
    return replace(state, _topic=topic, _last_counts=counts)


def _sweep_exactly(key: Array, corpus: Corpus, priors: Priors, state: State) -> State:
    seeds = _seeds(key, state, 0, N_SWEEP_SEEDS)
    return replace(state, _topic=exact_sweep(seeds, state._topic, corpus, priors))


def _average(key: Array, corpus: Corpus, priors: Priors, state: State) -> State:
    seeds, counts = _seeds(key, state, 1, N_REDRAW_SEEDS), count(state._topic, corpus, priors)
    redrawn = redraw(seeds, state._topic, counts, corpus, priors)
    return replace(
        state,
        _sums=add_sample(state._sums, state._topic, counts, redrawn, corpus, priors),
        _first_sample=jnp.where(state._sums.n_samples, state._first_sample, state.iteration),
    )


def _seeds(key: Array, state: State, use: int, n: int) -> random.Seeds:
    return random.seeds(jax.random.fold_in(jax.random.fold_in(key, state.iteration), use), n)


@checks_corpus
@jax.jit
def estimate(state: State, corpus: Corpus, priors: Priors) -> Estimate:
    """Posterior means over the samples that `run` kept under these priors; if there are none,
    given the present state."""
    check_shapes(state, corpus, priors)
    sums, topic = drop_stale_samples(state, priors, 0)._sums, state._topic

    def add_present(sums: Sums) -> Sums:
        return add_sample(sums, topic, count(topic, corpus, priors), topic, corpus, priors)

    return average(only_if(sums.n_samples == 0, add_present, sums), corpus, priors)


@checks_corpus
@jax.jit
def log_joint(state: State, corpus: Corpus, priors: Priors) -> Float[Array, ""]:
    """ln p(words, their present topics). It is differentiable in what `priors` were built from."""
    check_shapes(state, corpus, priors)
    return log_joint_of(count(state._topic, corpus, priors), corpus, priors)


@checks_corpus
@jax.jit
def topic_counts(state: State, corpus: Corpus, priors: Priors) -> tuple[Array, Array]:
    """The present state's integer counts: (documents, topics) and (topics, words)."""
    check_shapes(state, corpus, priors)
    by_document, by_word = count(state._topic, corpus, priors)
    return by_document[:, : priors.n_topics], by_word[:, : priors.n_topics].T


def token_topics(state: State, corpus: Corpus) -> Int[Array, " tokens"]:
    """Each token's present topic, by document and then by word.

    The length of a traced corpus is not known, so the result is then padded with -1.
    """
    check_corpus(state, corpus)
    if state._topic.shape != corpus._word.shape:
        raise ValueError("The state is of another corpus, or holds several chains and needs vmap.")
    return _in_order(state._topic, corpus)[: _n_tokens(corpus)]


@jax.jit
def _in_order(topic: Topics, corpus: Corpus) -> Array:
    places = jnp.full(topic.size, -1, jnp.int32).at[token_order(corpus)]
    return places.set(topic.astype(jnp.int32), mode="drop")


def _n_tokens(corpus: Corpus) -> int | None:
    if is_traced(corpus):
        return None
    return int(np.count_nonzero(jax.device_get(corpus._document) < corpus.n_documents))
