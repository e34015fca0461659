"""MAP expectation-maximisation. The private steps also take states stacked along leading axes."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy.special import betaln
from jaxtyping import Array, Float

from .._kernels.matrices import matmul
from ._data import ClusterCounts, Data, RowBlock, over_clusters, spread, sum_over_blocks
from ._prior import empirical_prior

# Rates stay inside these, so that a flat prior gives finite logarithms.
LEAST_RATE, MOST_RATE = 1e-12, 1 - 2**-22
_LEAST_WEIGHT = 1e-30
# With whitened covariates a row's log softmax curves by at most 1/2, so this step cannot descend.
_SAFE_STEP = 2.0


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
    # With covariates, a row's prior probabilities are the softmax of these times its terms.
    _coefficients: Float[Array, "clusters terms"] | None = None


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


class Expectation(NamedTuple):
    """The sums of an E step."""

    counts: ClusterCounts
    log_likelihood: Float[Array, "..."]
    # The log-likelihood's gradient in the coefficients.
    gradient: Float[Array, "... clusters terms"] | None


class _Logs(NamedTuple):
    weights: Float[Array, "... clusters"]
    if_one: Float[Array, "... clusters features"]
    if_zero: Float[Array, "... clusters features"]
    coefficients: Float[Array, "... clusters terms"] | None


@jax.jit
def step(state: State, data: Data) -> tuple[State, Info]:
    """One E step and one M step, under the state's prior."""
    expected = expect(state, data)
    n_rates = (state.weights > 0).sum() * data._is_feature.sum()
    log_prior = log_prior_kernel(state, data) - n_rates * betaln(*state.feature_prior)
    log_likelihood = expected.log_likelihood
    info = Info(log_likelihood=log_likelihood, objective=log_likelihood + log_prior)
    return maximize(state, expected, data), info


@partial(jax.jit, static_argnames="n_iter")
def run(state: State, data: Data, n_iter: int) -> tuple[State, Info]:
    """`n_iter` steps as one scan. The fields of the info get one entry per step."""
    return lax.scan(lambda state, _: step(state, data), state, length=n_iter)


@jax.jit
def responsibilities(state: State, data: Data) -> Float[Array, "rows clusters"]:
    """The posterior probability of each cluster for each row."""
    logs = _logs(state, data)
    blocks = lax.map(lambda block: _posterior(block, logs)[0].T, data._blocks)
    return blocks.reshape(-1, blocks.shape[-1])[: data._n_rows]


@jax.jit
def fit_prior(state: State, data: Data) -> State:
    """The state with the constrained empirical Bayes prior for its expected counts."""
    counts = expect(state, data).counts
    mean_size = counts.sizes.sum() / (state.weights > 0).sum()
    return replace(state, feature_prior=empirical_prior(counts, data._is_feature, mean_size))


def expect(state: State, data: Data) -> Expectation:
    """The E step."""

    def on_block(block: RowBlock, logs: _Logs) -> Expectation:
        shares, log_likelihoods = _posterior(block, logs)
        weights = spread(block.weights, log_likelihoods)
        gradient = None
        if block.terms is not None:
            surprise = shares - jnp.exp(_log_membership(block, logs))
            gradient = matmul(surprise * weights[..., None, :], block.terms)
        return Expectation(block.count(shares), (weights * log_likelihoods).sum(axis=-1), gradient)

    expected = sum_over_blocks(on_block, data, _logs(state, data))
    return expected._replace(counts=data._by_item(expected.counts))


def maximize(state: State, expected: Expectation, data: Data) -> State:
    """The M step. Coefficients have no closed form, so they take one step uphill."""
    moved = mode(expected.counts, state.feature_prior, state.weights > 0, data)
    if expected.gradient is None:
        return moved
    import optax  # Here, since it takes a while to import and most fits do without.

    n_rows = expected.counts.sizes.sum(axis=-1)[..., None, None]
    optimizer = optax.sgd(_SAFE_STEP)
    updates, _ = optimizer.update(-expected.gradient / n_rows, optimizer.init(state._coefficients))
    return replace(moved, _coefficients=optax.apply_updates(state._coefficients, updates))


def mode(
    counts: ClusterCounts, prior: Float[Array, "... 2"], is_cluster: Array, data: Data
) -> State:
    """The most probable weights and rates, given the counts."""
    ones, zeros = _pseudo_counts(prior)
    n_answers = spread(data._n_answers(), counts.ones)
    total = jnp.maximum(counts.trials, counts.ones) + ones + (n_answers - 1) * zeros
    probs = jnp.where(total > 0, (counts.ones + ones) / total, 1 / n_answers)
    weights = counts.sizes / counts.sizes.sum(axis=-1, keepdims=True)
    return State(
        weights=jnp.where(is_cluster, jnp.maximum(weights, _LEAST_WEIGHT), 0),
        feature_probs=jnp.clip(probs, LEAST_RATE, MOST_RATE),
        feature_prior=prior,
    )


def log_prior_kernel(state: State, data: Data) -> Float[Array, "..."]:
    """The log prior density of the rates, but for its constant."""
    logs = _logs(state, data)
    ones, zeros = _pseudo_counts(state.feature_prior)
    by_cluster = (ones * logs.if_one + zeros * logs.if_zero).sum(axis=-1)
    return jnp.where(state.weights > 0, by_cluster, 0).sum(axis=-1)


def _pseudo_counts(prior: Float[Array, "... 2"]) -> tuple[Array, Array]:
    return prior[..., 0, None, None] - 1, prior[..., 1, None, None] - 1


def _logs(state: State, data: Data) -> _Logs:
    probs = state.feature_probs
    return _Logs(
        weights=jnp.log(state.weights),
        if_one=jnp.where(spread(data._is_feature, probs), jnp.log(probs), 0),
        if_zero=data._where_zeros_count(jnp.log1p(-probs)),
        coefficients=state._coefficients,
    )


def _log_membership(block: RowBlock, logs: _Logs) -> Float[Array, "... clusters #rows"]:
    """The log probability of each cluster before a row's cells are seen."""
    log_weights = logs.weights[..., None]
    if block.terms is None or logs.coefficients is None:
        return log_weights
    logits = jnp.where(log_weights > -jnp.inf, matmul(logs.coefficients, block.terms.T), -jnp.inf)
    return logits - _softmax(logits)[1][..., None, :]


def _posterior(
    block: RowBlock, logs: _Logs
) -> tuple[Float[Array, "... clusters rows"], Float[Array, "... rows"]]:
    return _softmax(_log_membership(block, logs) + block.score(logs.if_one, logs.if_zero))


def _softmax(
    logits: Float[Array, "... clusters rows"],
) -> tuple[Float[Array, "... clusters rows"], Float[Array, "... rows"]]:
    """The probabilities, and the log of the sum that they were divided by."""
    highest = over_clusters(jnp.maximum, logits)
    odds = jnp.exp(logits - highest)
    total = over_clusters(jnp.add, odds)
    return odds / total, (highest + jnp.log(total))[..., 0, :]
