"""Rows moved towards their nearest landmarks, which evens out what is peculiar to one text."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array, lax

from .._kernels.matrices import matmul

_PULL = 2.0


@partial(jax.jit, static_argnames="n_neighbors")
def pull(rows: Array, landmarks: Array, targets: Array, n_neighbors: int) -> Array:
    """Unit rows, each drawn to the mean `target` of its nearest landmarks. Zeros stay zeros."""
    cosines = jnp.where(landmarks.any(axis=1)[None], matmul(rows, landmarks.T), -2)
    nearest = lax.top_k(cosines, n_neighbors)[1]
    moved = _unit(rows + _PULL * _unit(targets[nearest].sum(axis=1)))
    return jnp.where(rows.any(axis=1, keepdims=True), moved, 0)


def _unit(rows: Array) -> Array:
    return rows * lax.rsqrt(jnp.maximum((rows * rows).sum(axis=1, keepdims=True), 1e-30))
