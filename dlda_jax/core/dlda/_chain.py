"""The public functions of a Markov chain over topic assignments."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Int

from .._kernels.staging import only_if, varying
from .._layout.sharding import on_any_mesh
from ._averages import Estimate, Sums, add_sample, most_samples, shares_given
from ._conditional import count_weights
from ._corpus import Corpus, Topics, documents_of, token_places, without_padding
from ._counts import count, topic_totals
from ._driver import Call, Chain, exact_sweep, iterate
from ._log_joint import log_joint_of
from ._priors import Priors, check_sizes, document_priors, is_traced, per_topic
from ._start import check_topic_word, random_topics, topics_given
from ._state import (
    State,
    check_corpus,
    check_shapes,
    checks_corpus,
    clear_averages,
    drop_stale_samples,
    new_state,
)
from ._turn import SAMPLE, START, Schedule, make_turn


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Info:
    """The log joint after sweep number `iteration`; from `run`, one entry for each record."""

    iteration: Int[Array, "*records"]
    log_joint: Float[Array, "*records"]


@jax.jit
@on_any_mesh
def init(key: Array, corpus: Corpus, priors: Priors) -> State:
    """A chain with every token in a random topic that the priors allow."""
    check_sizes(priors, corpus.n_documents, corpus.n_words)
    return new_state(_caller(_seed(key), 0, corpus, priors)(random_topics, START), corpus, priors)


@on_any_mesh
def init_from_topics(
    key: Array, topic_word: Float[ArrayLike, "topics words"], corpus: Corpus, priors: Priors
) -> State:
    """A chain whose tokens are drawn from given topics, such as a fitted `topic_word_`."""
    check_sizes(priors, corpus.n_documents, corpus.n_words)
    topic_word = check_topic_word(topic_word, priors.n_topics, corpus.n_words)
    return _init_from_topics(key, topic_word, corpus, priors)


@jax.jit
def _init_from_topics(key: Array, topic_word: Array, corpus: Corpus, priors: Priors) -> State:
    call = _caller(_seed(key), 0, corpus, priors)
    return new_state(call(topics_given, START, topic_word), corpus, priors)


@on_any_mesh
def init_from_tokens(topics: Int[ArrayLike, " tokens"], corpus: Corpus, priors: Priors) -> State:
    """A chain with each token in a given topic: the inverse of `token_topics`."""
    check_sizes(priors, corpus.n_documents, corpus.n_words)
    given, n_tokens = jnp.asarray(topics), _n_tokens(corpus)
    if given.ndim != 1 or given.dtype.kind not in "iu" or n_tokens not in (None, len(given)):
        raise ValueError(
            f"topics must be one whole number for each of the corpus's tokens, {n_tokens} of them, "
            f"not {given.dtype} of shape {given.shape}."
        )
    if not is_traced(topics) and np.setdiff1d(topics, np.arange(priors.n_topics)).size:
        raise ValueError(f"topics must lie from 0 to {priors.n_topics - 1}.")
    state = new_state(_in_parts(given, corpus), corpus, priors)
    if not is_traced((state, corpus, priors)):
        _refuse_barred(state, corpus, priors)
    return state


def _refuse_barred(state: State, corpus: Corpus, priors: Priors) -> None:
    alpha, _, gamma = document_priors(priors, corpus.is_auxiliary)
    is_barred = alpha * per_topic(gamma, priors, alpha.shape[1]) == 0
    if (is_barred & (count(state._topic, corpus, priors)[0] > 0)).any():
        raise ValueError("topics puts a token in a topic that a prior of 0 bars to its document.")


@checks_corpus
@jax.jit
@on_any_mesh
def step(key: Array, state: State, corpus: Corpus, priors: Priors) -> tuple[State, Info]:
    """One exact Gibbs sweep. The iteration is folded into `key`, so one key serves all.

    It adds no sample, and clears the averages, which would no longer describe the chain.
    """
    check_shapes(state, corpus, priors)
    topic = varying(state._topic, key, corpus, priors)
    topic = exact_sweep(_caller(_seed(key), state.iteration, corpus, priors), topic)
    state = replace(clear_averages(state), _topic=topic, iteration=state.iteration + 1)
    return state, Info(iteration=state.iteration, log_joint=log_joint(state, corpus, priors))


@checks_corpus
@partial(jax.jit, static_argnames=("n_iter", "trace_every"))
@on_any_mesh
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
    seed = _seed(key)

    def sweep(_: Array, state: State) -> State:
        call = _caller(seed, state.iteration, corpus, priors, warm_up)
        chain = Chain(state._topic, state._last_topic, state._sums)
        chain = iterate(call, chain, state.iteration, schedule)
        return replace(
            state,
            iteration=state.iteration + 1,
            _topic=chain.topic,
            _last_topic=chain.last_topic,
            _sums=chain.sums,
            _first_sample=jnp.where(state._sums.n_samples, state._first_sample, state.iteration),
        )

    def record(state: State, n_sweeps: Array) -> tuple[State, Info]:
        state = lax.fori_loop(0, n_sweeps, sweep, state)
        return state, Info(iteration=state.iteration, log_joint=log_joint(state, corpus, priors))

    lengths = np.minimum(trace_every, n_iter - np.arange(0, n_iter, trace_every))
    state = drop_stale_samples(state, priors, schedule.burn_in)
    state = varying(state, state, seed, corpus, priors, schedule)
    return lax.scan(record, state, jnp.asarray(lengths, jnp.int32))


def _seed(key: Array) -> Array:
    return jax.random.bits(key, (4,), jnp.uint32)


def _caller(seed: Any, iteration: Any, corpus: Corpus, priors: Priors, warm_up: Any = 0) -> Call:
    def call(function: Any, kind: Any, *arrays: Any) -> Any:
        turn = make_turn(seed, iteration, kind, warm_up)
        # Behind the barrier, a seed is not hashed again for every cell that uses it.
        given = lax.optimization_barrier(turn), *arrays, corpus, priors
        return varying(function(*given), given)

    return call


@checks_corpus
@jax.jit
@on_any_mesh
def estimate(state: State, corpus: Corpus, priors: Priors) -> Estimate:
    """Posterior means over the samples that `run` kept under these priors; if there are none,
    given the present state."""
    check_shapes(state, corpus, priors)
    state = varying(state, state, corpus, priors)
    sums, topic = drop_stale_samples(state, priors, 0)._sums, state._topic
    call = _caller(jnp.zeros(4, jnp.uint32), 0, corpus, priors)

    def add_present(sums: Sums) -> Sums:
        scale = call(count_weights, SAMPLE, topic, topic).scale
        return call(add_sample, SAMPLE, sums, topic, topic, scale)

    sums = only_if(sums.n_samples == 0, add_present, sums)
    word_topic = without_padding(sums.word_topic[:, : priors.n_topics], corpus)
    counts = (sums.doc_counts[:, : priors.n_topics] / sums.n_samples).astype(jnp.float32)
    summed = sums.doc_topic, sums.within_block
    shares = shares_given(counts, corpus.is_auxiliary, priors, None, summed)
    means = Estimate(
        topic_word=(word_topic / topic_totals(word_topic)).T,
        doc_topic=shares[0],
        doc_topic_within_block=shares[1],
        doc_topic_counts=counts,
        switch_share=shares[2],
    )
    flaw = jnp.where(sums.n_samples > most_samples(corpus._longest), jnp.nan, priors._flaw)
    return jax.tree.map(lambda table: table + flaw, means)


@checks_corpus
@jax.jit
@on_any_mesh
def log_joint(state: State, corpus: Corpus, priors: Priors) -> Float[Array, ""]:
    """ln p(words, their present topics). It is differentiable in what `priors` were built from."""
    check_shapes(state, corpus, priors)
    return log_joint_of(state._topic, corpus, priors)


@checks_corpus
@jax.jit
@on_any_mesh
def topic_counts(state: State, corpus: Corpus, priors: Priors) -> tuple[Array, Array]:
    """The present state's integer counts: (documents, topics) and (topics, words)."""
    check_shapes(state, corpus, priors)
    by_document, by_word = count(state._topic, corpus, priors)
    return by_document[:, : priors.n_topics], by_word[:, : priors.n_topics].T


@on_any_mesh
def token_topics(state: State, corpus: Corpus) -> Int[Array, " tokens"]:
    """Each token's present topic, by document and then by word.

    The length of a traced corpus is not known, so the result is then padded with -1.
    """
    check_corpus(state, corpus)
    if [topic.shape for topic in state._topic] != [part.word.shape for part in corpus._parts]:
        raise ValueError("The state is of another corpus, or holds several chains and needs vmap.")
    return _in_order(state._topic, corpus, -1)[: _n_tokens(corpus)]


@on_any_mesh
def token_indices(corpus: Corpus) -> tuple[Int[Array, " tokens"], Int[Array, " tokens"]]:
    """Each token's document and word, in the order of `token_topics`.

    Those of a traced corpus are padded with `n_documents` and `n_words`, which a scatter drops.
    """
    documents = tuple(documents_of(part, part.row, corpus) for part in corpus._parts)
    words, n_tokens = tuple(part.word for part in corpus._parts), _n_tokens(corpus)
    return (
        _in_order(documents, corpus, corpus.n_documents)[:n_tokens],
        _in_order(words, corpus, corpus.n_words)[:n_tokens],
    )


@jax.jit
def _in_order(values: tuple[Array, ...], corpus: Corpus, padding: int) -> Array:
    ordered = jnp.full(sum(own.size for own in values), padding, jnp.int32)
    for part, own in zip(corpus._parts, values, strict=True):
        ordered = ordered.at[token_places(part, corpus)].set(own.astype(jnp.int32), mode="drop")
    return ordered


@jax.jit
def _in_parts(ordered: Array, corpus: Corpus) -> Topics:
    places = (ordered.at[token_places(part, corpus)] for part in corpus._parts)
    return tuple(one.get(mode="fill", fill_value=0).astype(jnp.int16) for one in places)


def _n_tokens(corpus: Corpus) -> int | None:
    if is_traced(corpus):
        return None
    words = jax.device_get([part.word for part in corpus._parts])
    return sum(int(np.count_nonzero(word < corpus.n_words)) for word in words)
