"""Helpers for formulas that run on JAX's arrays in float32 and on NumPy's in float64 alike."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np


def namespace(*arrays: Any) -> Any:
    return jnp if any(isinstance(array, jax.Array) for array in arrays) else np


def lifted(array: Any, like: Any) -> Any:
    """`array` with leading axes to match `like`, as strict rank promotion asks."""
    return array.reshape((1,) * (like.ndim - array.ndim) + array.shape)


def by_halves(combine: Callable[[Any, Any], Any], values: Any) -> Any:
    """Reduces the last axis but one to length 1. On a CPU it is ten times as fast as XLA's way."""
    size = values.shape[-2]
    if size == 1:
        return values
    if size % 2:
        return combine(by_halves(combine, values[..., 1:, :]), values[..., :1, :])
    return by_halves(combine, combine(values[..., : size // 2, :], values[..., size // 2 :, :]))
