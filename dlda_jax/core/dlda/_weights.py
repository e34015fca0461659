"""The tables from which tokens draw their topics: parameters that were drawn, or smoothed counts.

p(k) ∝ word[w, k] · scale[k] · shares[d, k] · switch[d, block of k]
"""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from ._corpus import Part
from ._priors import Priors


class RowWeights(NamedTuple):
    shares: Float[Array, "rows width"]
    # By the block that the token is in, and then the block that it may go to. None for one block.
    switch: Float[Array, "rows 2 2"] | None


class Weights(NamedTuple):
    """Counts hold the token that is drawn, so they come with what it takes to leave it out."""

    word: Float[Array, "words width"]
    scale: Float[Array, "1 width"]
    # For each part of the corpus; None if its documents' shares stay collapsed.
    rows: tuple[RowWeights | None, ...]
    # What a token has added to its own cells, if it stayed in the last sweep and if it moved.
    own: Float[Array, "2"]
    # The least that is left in its document's cell and in its word's.
    least: Float[Array, "2"]
    own_scale: Float[Array, "1 width"]
    # If a part is collapsed, what `with_line_totals` adds.
    line_totals: Float[Array, "words lines"] | None = None
    # The integer tables that these came from, kept only so that their memory can be used again.
    scratch: tuple[Array, ...] = ()

    def added_by(self, has_moved: Array) -> Array:
        return jnp.where(has_moved, self.own[1], self.own[0])


def parameters(word: Array, scale: Array, rows: tuple[RowWeights | None, ...]) -> Weights:
    """Weights from which no token has to be left out."""
    nothing = jnp.zeros(2, jnp.float32)
    return Weights(word, scale, rows, nothing, nothing, scale)


def is_collapsed(part: Part, priors: Priors) -> bool:
    """Short documents keep their shares integrated out, if they have one prior."""
    return part.strips is not None and not priors._is_by_document
