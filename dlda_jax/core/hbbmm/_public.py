"""The public functions: EM and its start, for one block of yes/no features."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy.special import betaln
from jaxtyping import Array, Float
from scipy import sparse

from .._checks import checked_by
from .._kernels.bits import DenseBits
from .._kernels.staging import varying
from .._layout.cells import canonical, to_cells
from .._layout.sharding import on_any_mesh
from . import _prior, _start
from ._data import Data, RowBlock, lay_out
from ._em import Parameters, Scorer, expect, log_prior_kernel, maximize
from ._families import Bernoulli, ItemCounts
from ._families.discrete import PSEUDO_COUNT

MOST_PRIOR = 1e9


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class State:
    """The parameters of a mixture.

    Attributes
    ----------
    weights : the clusters' shares. A cluster of weight 0 is switched off and stays so.
    feature_probs : the probability of a 1 for each cluster and feature, inside (0, 1).
    feature_prior : (a, b) of the Beta prior on every one of them; both at least 1. With any other,
        steps give NaN.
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


def prepare(X: Any, *, sample_weight: Any = None) -> Data:
    """Lay out a (rows, features) table of 0, 1 and NaN, which marks a missing cell.

    A SciPy sparse matrix or NumPy array is stored sparsely or densely, whichever is smaller; do
    this outside `jit`. A JAX array is stored densely. Traced values cannot be checked, and there
    those above 0 count as 1.
    """
    if not isinstance(X, jax.Array) and not sparse.issparse(X):
        X = np.asarray(X)
    if X.ndim != 2 or 0 in X.shape:
        raise ValueError(f"X must have rows and columns, but its shape is {X.shape}.")
    weights = np.ones(X.shape[0]) if sample_weight is None else sample_weight
    if np.shape(weights) != X.shape[:1]:
        raise ValueError(f"sample_weight has shape {np.shape(weights)}, X has {X.shape[0]} rows.")
    if _is_concrete(weights) and not (np.isfinite(weights) & (np.asarray(weights) >= 0)).all():
        raise ValueError("sample_weight must be finite and not negative.")
    if isinstance(X, jax.Array):
        if _is_concrete(X):
            _check_binary(np.asarray(X))
        has_missing = bool(jnp.issubdtype(X.dtype, jnp.floating))
        bits = jnp.hstack([X > 0, jnp.isnan(X)]) if has_missing else X > 0
        items = (DenseBits(cells=bits.astype(jnp.uint8)[None]),)
        return Data(
            _blocks=RowBlock(items, jnp.asarray(weights, jnp.float32)[None]),
            _families=(Bernoulli(is_column=jnp.ones(X.shape[1], bool), has_missing=has_missing),),
            _n_rows=X.shape[0],
        )
    values = canonical(X)
    _check_binary(values.data)
    cells = to_cells(values, 0)
    data = lay_out([Bernoulli.of(cells)], [cells], np.asarray(weights))
    return replace(data, _n_rows=X.shape[0])


def _check_settings(key: Any, data: Any, n_clusters: int, *, feature_prior: Any = None) -> None:
    if n_clusters < 1:
        raise ValueError(f"n_clusters must be at least 1, not {n_clusters}.")
    if feature_prior is not None and _is_concrete(feature_prior):
        prior = np.asarray(feature_prior, np.float64)
        if prior.shape != (2,) or not _has_a_mode(prior):
            raise ValueError(
                f"feature_prior must be two numbers from 1 to {MOST_PRIOR:g}, not "
                f"{feature_prior!r}."
            )


@checked_by(_check_settings)
@partial(jax.jit, static_argnames="n_clusters")
@on_any_mesh
def init(key: Array, data: Data, n_clusters: int, *, feature_prior: Any = None) -> State:
    """A start for EM. Map it over keys for several starts.

    `feature_prior` is (a, b), both at least 1, or None for the constrained empirical Bayes prior
    of this start. Objectives can be compared only under one prior. Of a very large table only
    one block of rows is searched, so the rows should come in random order.
    """
    keys, is_cluster = iter(jax.random.split(key, 3)), jnp.ones(n_clusters, bool)

    def draw(shape: tuple[int, ...]) -> Array:
        return jax.random.uniform(next(keys), shape, jnp.float32)

    points = _start.embed(draw, data, is_cluster)
    centers, _ = _start.split(draw, 1, data, points, is_cluster)
    found = _start.anneal(draw, data, points, centers, is_cluster)
    sizes, counts, _ = jax.tree.map(lambda leaf: leaf[0], found)
    if feature_prior is None:
        feature_prior = _empirical_prior(counts, data, data._blocks.weights.sum() / n_clusters)
    prior, family = jnp.asarray(feature_prior, jnp.float32), data._families[0]
    probs = family.maximize(family.smoothed(counts), prior, None)
    sizes += PSEUDO_COUNT
    return _or_nan(
        State(weights=sizes / sizes.sum(), feature_probs=probs, feature_prior=prior), prior
    )


@jax.jit
@on_any_mesh
def step(state: State, data: Data) -> tuple[State, Info]:
    """One E step and one M step, under the state's prior."""
    parameters, prior = _parameters(state), state.feature_prior
    expected = expect(parameters, data)
    n_rates = (state.weights > 0).sum() * data._families[0].is_column.sum()
    log_prior = log_prior_kernel(parameters, data) - n_rates * betaln(*prior)
    log_likelihood = expected.log_likelihood
    info = Info(log_likelihood=log_likelihood, objective=log_likelihood + log_prior)
    moved = maximize(parameters, expected, data)
    return _or_nan(
        (replace(state, weights=moved.weights, feature_probs=moved.items[0]), info), prior
    )


@partial(jax.jit, static_argnames="n_iter")
@on_any_mesh
def run(state: State, data: Data, n_iter: int) -> tuple[State, Info]:
    """`n_iter` steps as one scan. The fields of the info get one entry per step."""
    state = varying(state, state, data)
    return lax.scan(lambda state, _: step(state, data), state, length=n_iter)


@jax.jit
@on_any_mesh
def responsibilities(state: State, data: Data) -> Float[Array, "rows clusters"]:
    """The posterior probability of each cluster for each row."""
    scorer = Scorer.of(data._families, _parameters(state))
    blocks = lax.map(lambda block: scorer.posterior(block)[0].T, data._blocks)
    return blocks.reshape(-1, blocks.shape[-1])[: data._n_rows]


@jax.jit
@on_any_mesh
def fit_prior(state: State, data: Data) -> State:
    """The state with the constrained empirical Bayes prior for its expected counts."""
    expected = expect(_parameters(state), data)
    mean_size = expected.sizes.sum() / (state.weights > 0).sum()
    return replace(state, feature_prior=_empirical_prior(expected.counts[0], data, mean_size))


def _parameters(state: State) -> Parameters:
    return Parameters(state.weights, (state.feature_probs,), state.feature_prior)


def _empirical_prior(counts: ItemCounts, data: Data, mean_size: Array) -> Float[Array, " 2"]:
    family = data._families[0]
    is_used = family.is_column[None] & (counts.trials > 0)
    terms = family.evidence_terms(counts)
    return _prior.fit_on_device(terms, is_used, _prior.constraints(mean_size))


def _has_a_mode(prior: Any) -> Any:
    return ((prior >= 1) & (prior <= MOST_PRIOR)).all()


def _or_nan(result: Any, prior: Array) -> Any:
    """A traced prior cannot be refused, so a wrong one must not give plausible numbers."""
    return jax.tree.map(lambda leaf: jnp.where(_has_a_mode(prior), leaf, jnp.nan), result)


def _is_concrete(value: Any) -> bool:
    return not any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(value))


def _check_binary(values: np.ndarray) -> None:
    if not ((values == 0) | (values == 1) | np.isnan(values)).all():
        raise ValueError("X must hold only 0, 1 and NaN.")
