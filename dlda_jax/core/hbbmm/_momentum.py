"""EM with Nesterov's momentum, for several starts or replicates side by side.

Each E step is taken at a trial point ahead of the last result. A trial that lowers the objective is
dropped, and the momentum with it, so the result never gets worse.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from ._data import Data
from ._em import LEAST_RATE, MOST_RATE, State, expect, log_prior_kernel, maximize

# A fall by this share of the objective is float32's rounding.
_ROUNDING = 2e-7


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Ascent:
    """Every array has one leading entry for each run."""

    state: State
    trial: State
    # The highest objective of a trial, without the prior's constant. That of `state` is no lower.
    objective: Float[Array, " runs"]
    # The trials kept since the last one was dropped.
    streak: Float[Array, " runs"]


def at_rest(states: State) -> Ascent:
    """The beginning of an ascent, as arrays of its own on the host."""
    state, trial = (jax.tree.map(partial(np.array, dtype=np.float32), states) for _ in range(2))
    zeros: Any = np.zeros(len(state.weights), np.float32)
    return Ascent(state=state, trial=trial, objective=zeros - np.inf, streak=zeros)


@partial(jax.jit, static_argnames="n_iter")
def climb(ascent: Ascent, data: Data, n_iter: int) -> tuple[Ascent, Float[Array, "n_iter runs"]]:
    """The ascent after `n_iter` iterations, and its objective after each."""

    def iterate(ascent: Ascent, _: None) -> tuple[Ascent, Array]:
        expected = expect(ascent.trial, data)
        objective = expected.log_likelihood + log_prior_kernel(ascent.trial, data)
        is_level = objective >= ascent.objective - _ROUNDING * jnp.abs(objective)
        is_kept = is_level | (ascent.streak == 0)
        state = jax.tree.map(
            lambda moved, old: jnp.where(_by_run(is_kept, old), moved, old),
            maximize(ascent.trial, expected, data),
            ascent.state,
        )
        streak = jnp.where(is_kept, ascent.streak + 1, 0)
        trial = _look_ahead(state, ascent.state, jnp.maximum(streak - 1, 0) / (streak + 2), data)
        best = jnp.where(is_kept, jnp.maximum(objective, ascent.objective), ascent.objective)
        return Ascent(state=state, trial=trial, objective=best, streak=streak), best

    return lax.scan(iterate, ascent, length=n_iter)


def _look_ahead(state: State, last: State, momentum: Float[Array, " runs"], data: Data) -> State:
    """Further along the last move, but no probability more than halfway to 0 or 1."""
    ahead = jax.tree.map(lambda new, old: new + _by_run(momentum, new) * (new - old), state, last)
    weights = jnp.maximum(ahead.weights, state.weights / 2)
    probs = jnp.clip(ahead.feature_probs, state.feature_probs / 2, (1 + state.feature_probs) / 2)
    if data._siblings is not None:
        probs /= jnp.maximum(data._item_totals(probs), LEAST_RATE)
    return replace(
        ahead,
        weights=weights / weights.sum(axis=-1, keepdims=True),
        feature_probs=jnp.clip(probs, LEAST_RATE, MOST_RATE),
    )


def _by_run(values: Array, like: Array) -> Array:
    return values.reshape(-1, *[1] * (like.ndim - 1))
