"""Rows sent down a tree of centres, with a probability for each cluster that owns its leaves."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from .._kernels.matrices import first_maximum, matmul

NO_PARENT, PADDING = -1, -2
# Another cluster's log probability stays this far below the assigned cluster's.
MARGIN = 1e-5


class Tree(NamedTuple):
    """Padded arrays with one entry, or one column, for each centre."""

    centers: Array
    axes: Array
    parents: Array
    # (centres, clusters), with a leaf's weight where a cluster owns it.
    ownership: Array


@jax.jit
def assign(
    rows: Array, starts: Array, offsets: Array | None, tree: Tree
) -> tuple[Array, Array, Array]:
    """Each row's leaf, its cosine with that leaf, and its probabilities by cluster.

    A row starts at the centre that `starts` names, or above the roots, and moves to its nearest
    child for as long as there is one. With `offsets` to the logits, those choose the root.
    """
    cosines, logits = matmul(rows, tree.centers), matmul(rows, tree.axes)
    closeness = cosines
    if offsets is not None:
        logits += offsets
        closeness = jnp.where(tree.parents[None] == NO_PARENT, logits, cosines)

    def descend(state: tuple[Array, Array]) -> tuple[Array, Array]:
        nodes, _ = state
        is_child = tree.parents[None] == nodes[:, None]
        best, child = first_maximum(jnp.where(is_child, closeness, -jnp.inf))
        nodes = jnp.where(best > -jnp.inf, child, nodes)
        return nodes, (nodes[:, None] == tree.parents[None]).any()

    leaves, _ = lax.while_loop(lambda state: state[1], descend, (starts, jnp.bool_(True)))
    logits = jnp.where(tree.ownership.any(axis=1)[None], logits, -jnp.inf)
    mass = matmul(jnp.exp(logits - logits.max(axis=1, keepdims=True)), tree.ownership)
    # Bisection, co-clustering and splits need not choose the nearest centre; then it is a toss-up.
    is_own = tree.ownership[leaves] > 0
    own = jnp.maximum(jnp.where(is_own, mass, 0).sum(axis=1, keepdims=True), 1e-30)
    shares = jnp.where(is_own, 1, jnp.minimum(mass / own, 1 - MARGIN))
    fit = jnp.take_along_axis(cosines, leaves[:, None], axis=1)[:, 0]
    return leaves, fit, shares / shares.sum(axis=1, keepdims=True)
