"""EM with Nesterov's momentum, for several starts or replicates side by side.

Each E step is taken at a trial point ahead of the last result. A trial that lowers the objective is
dropped, and the momentum with it, so the result never gets worse.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from ._data import Data
from ._em import Parameters, expect, log_prior_kernel, maximize

# A fall by this share of the objective is float32's rounding.
_ROUNDING = 2e-7


class Ascent(NamedTuple):
    """Every array has one leading entry for each run."""

    state: Parameters
    trial: Parameters
    # The highest objective of a trial, without any constants. That of `state` is no lower.
    objective: Any
    # The trials kept since the last one was dropped.
    streak: Any


def at_rest(runs: Parameters) -> Ascent:
    """The beginning of an ascent, as arrays of its own on the host."""
    state, trial = (jax.tree.map(partial(np.array, dtype=np.float32), runs) for _ in range(2))
    zeros = np.zeros(len(state.weights), np.float32)
    return Ascent(state, trial, zeros - np.inf, zeros)


@partial(jax.jit, static_argnames="n_iter")
def climb(ascent: Ascent, data: Data, n_iter: int) -> tuple[Ascent, Float[Array, "n_iter runs"]]:
    """The ascent after `n_iter` iterations, and its objective after each."""

    def iterate(ascent: Ascent, _: None) -> tuple[Ascent, Array]:
        expected = expect(ascent.trial, data)
        objective = expected.log_likelihood + log_prior_kernel(ascent.trial, data)
        is_level = objective >= ascent.objective - _ROUNDING * jnp.abs(objective)
        is_kept = is_level | (ascent.streak == 0)
        streak = jnp.where(is_kept, ascent.streak + 1, 0)
        momentum = jnp.maximum(streak - 1, 0) / (streak + 2)
        state = jax.tree.map(
            lambda moved, old: jnp.where(_by_run(is_kept, old), moved, old),
            maximize(ascent.trial, expected, data),
            ascent.state,
        )
        ahead = jax.tree.map(
            lambda new, old: new + _by_run(momentum, new) * (new - old), state, ascent.state
        )
        weights = jnp.maximum(ahead.weights, state.weights / 2)
        blocks = zip(data._families, ahead.items, state.items, expected.counts, strict=True)
        trial = ahead._replace(
            weights=weights / weights.sum(axis=-1, keepdims=True),
            items=tuple(family.restrain(*own) for family, *own in blocks),
        )
        best = jnp.where(is_kept, jnp.maximum(objective, ascent.objective), ascent.objective)
        return Ascent(state, trial, best, streak), best

    return lax.scan(iterate, ascent, length=n_iter)


def _by_run(values: Array, like: Array) -> Array:
    return values.reshape(-1, *[1] * (like.ndim - 1))
