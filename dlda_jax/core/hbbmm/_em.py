"""MAP expectation-maximisation. The private steps also take states stacked along leading axes."""

from dataclasses import dataclass, replace
from functools import partial

import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy.special import betaln
from jaxtyping import Array, Float

from ._data import Block, Counts, Data, over_clusters, spread, sum_over_blocks
from ._prior import empirical_prior

# Rates stay inside these, so that a flat prior gives finite logarithms.
LEAST_RATE, MOST_RATE = 1e-12, 1 - 2**-22
_LEAST_WEIGHT = 1e-30


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class State:
    """The parameters of a mixture.

    Attributes
    ----------
    weights : the clusters' shares. A cluster of weight 0 is switched off and stays so.
    feature_probs : the probability of a 1 for each cluster and feature, inside (0, 1).
    feature_prior : (a, b) of the Beta prior on every one of them; both at least 1.
    """

    weights: Float[Array, " clusters"]
    feature_probs: Float[Array, "clusters features"]
    feature_prior: Float[Array, " 2"]


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Info:
    """Measures of the state that a step began with.

    Attributes
    ----------
    log_likelihood : the weighted sum over the rows.
    objective : that plus the log prior density. It never falls while the prior is fixed.
    """

    log_likelihood: Float[Array, ""]
    objective: Float[Array, ""]


@jax.jit
def step(state: State, data: Data) -> tuple[State, Info]:
    """One E step and one M step, under the state's prior."""
    return _step(state, data)[:2]


@partial(jax.jit, static_argnames="n_iter")
def run(state: State, data: Data, n_iter: int) -> tuple[State, Info]:
    """`n_iter` steps as one scan. The fields of the info get one entry per step."""
    return lax.scan(lambda state, _: step(state, data), state, length=n_iter)


@partial(jax.jit, static_argnames="n_iter")
def run_and_count(state: State, data: Data, n_iter: int) -> tuple[State, Info, Counts]:
    """As `run`, with the counts of the last E step."""

    def iterate(carry: tuple[State, Counts], _: None) -> tuple[tuple[State, Counts], Info]:
        state, info, counts = _step(carry[0], data)
        return (state, counts), info

    trials = state.feature_probs if data._blocks.has_missing else state.weights[..., None]
    unused = Counts(sizes=state.weights, ones=state.feature_probs, trials=trials)
    (state, counts), info = lax.scan(iterate, (state, unused), length=n_iter)
    return state, info, counts


@jax.jit
def responsibilities(state: State, data: Data) -> Float[Array, "rows clusters"]:
    """The posterior probability of each cluster for each row."""
    logs = _logs(state, data)
    blocks = lax.map(lambda block: _posterior(block, logs)[0].T, data._blocks)
    return blocks.reshape(-1, blocks.shape[-1])[: data._n_rows]


@jax.jit
def fit_prior(state: State, data: Data) -> State:
    """The state with the constrained empirical Bayes prior for its expected counts."""
    counts, _ = sum_over_blocks(_expect, data, _logs(state, data))
    mean_size = counts.sizes.sum() / (state.weights > 0).sum()
    return replace(state, feature_prior=empirical_prior(counts, data._is_feature, mean_size))


def maximize(counts: Counts, prior: Float[Array, " 2"], is_cluster: Array) -> State:
    """The M step: the mode of the parameters given the counts."""
    ones, zeros = prior - 1
    total = jnp.maximum(counts.trials, counts.ones) + (ones + zeros)
    probs = (counts.ones + ones) / jnp.where(total > 0, total, 1)
    weights = counts.sizes / counts.sizes.sum(axis=-1, keepdims=True)
    return State(
        weights=jnp.where(is_cluster, jnp.maximum(weights, _LEAST_WEIGHT), 0),
        feature_probs=jnp.clip(probs, LEAST_RATE, MOST_RATE),
        feature_prior=prior,
    )


def _step(state: State, data: Data) -> tuple[State, Info, Counts]:
    logs = _logs(state, data)
    _, log_one, log_zero = logs
    counts, log_likelihood = sum_over_blocks(_expect, data, logs)
    a, b = state.feature_prior
    density = (a - 1) * log_one + (b - 1) * log_zero - betaln(a, b)
    by_cluster = jnp.where(spread(data._is_feature, density), density, 0).sum(axis=-1)
    is_cluster = state.weights > 0
    log_prior = jnp.where(is_cluster, by_cluster, 0).sum(axis=-1)
    info = Info(log_likelihood=log_likelihood, objective=log_likelihood + log_prior)
    return maximize(counts, state.feature_prior, is_cluster), info, counts


def _logs(state: State, data: Data) -> tuple[Array, Array, Array]:
    probs = state.feature_probs
    log_zero = jnp.where(spread(data._is_feature, probs), jnp.log1p(-probs), 0)
    return jnp.log(state.weights), jnp.log(probs), log_zero


def _expect(block: Block, logs: tuple[Array, Array, Array]) -> tuple[Counts, Array]:
    """The E step on one block: its expected counts and its log-likelihood."""
    shares, log_likelihoods = _posterior(block, logs)
    weights = spread(block.weights, log_likelihoods)
    return block.count(shares), (weights * log_likelihoods).sum(axis=-1)


def _posterior(
    block: Block, logs: tuple[Array, Array, Array]
) -> tuple[Float[Array, "... clusters rows"], Float[Array, "... rows"]]:
    log_weights, log_one, log_zero = logs
    joint = log_weights[..., None] + block.score(log_one, log_zero)
    highest = over_clusters(jnp.maximum, joint)
    odds = jnp.exp(joint - highest)
    total = over_clusters(jnp.add, odds)
    return odds / total, (highest + jnp.log(total))[..., 0, :]
