"""The first value of a loop, under `shard_map`."""

from typing import Any, TypeVar

import jax
import jax.numpy as jnp

T = TypeVar("T")


def varying_as(carry: T, *inputs: Any) -> T:
    """`carry`, typed as varying over every axis of the mesh that the loop's `inputs` do.

    JAX's own cast is renamed from version to version. XLA removes this choice between equals.
    """
    either = sum(jnp.any(leaf) for leaf in jax.tree.leaves(inputs)) > 0
    return jax.tree.map(lambda leaf: jnp.where(either, leaf, leaf), carry)
