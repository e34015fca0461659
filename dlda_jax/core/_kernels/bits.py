"""Products with 0/1 matrices, in a sparse and a dense layout.

Factors and results keep the matrix's axis last, and may have any leading axes. These are folded
into one product, which is many times faster than a `vmap` of narrow ones.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int, UInt8
from scipy import sparse

from .._layout.backends import backend
from .._layout.padding import pad, padded_size
from .matrices import matmul

# Gathering and adding this many rows is one fused loop, which costs less than one scattered add.
_SEGMENT = 8
_FEWEST_SEGMENTS = 512


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Segments:
    """The columns of each row's ones, cut into pieces of equal length. -1 fills them up."""

    columns: Int[Array, "length segments"]
    rows: Int[Array, " segments"]
    n_rows: int = field(metadata={"static": True})
    # Where scattered sums would not repeat exactly: each row's last segment, or -1 for none, and
    # the doublings that span the longest row.
    last: Int[Array, " rows"] | None = None
    n_doublings: int = field(default=0, metadata={"static": True})

    def times(self, factor: Float[Array, "... columns"]) -> Float[Array, "... rows"]:
        table = jnp.pad(factor.reshape(-1, factor.shape[-1]).T, ((1, 0), (0, 0)))
        # Without the barrier, XLA would recompute the table's entries inside the gather.
        table = lax.optimization_barrier(table)
        sums: Any = sum(table.at[piece + 1].get(mode="promise_in_bounds") for piece in self.columns)
        product = self._sum_by_row(sums)
        return lax.optimization_barrier(product.T).reshape(*factor.shape[:-1], self.n_rows)

    def _sum_by_row(self, sums: Float[Array, "segments width"]) -> Float[Array, "rows width"]:
        if self.last is None:
            return jax.ops.segment_sum(
                sums, self.rows, self.n_rows, indices_are_sorted=True, mode="promise_in_bounds"
            )

        def double(power: Array, sums: Array) -> Array:
            earlier = jnp.arange(len(sums)) - 2**power
            is_same_row = (earlier >= 0) & (self.rows[earlier] == self.rows)
            return sums + jnp.where(is_same_row[:, None], sums[earlier], 0)

        running = lax.fori_loop(0, self.n_doublings, double, sums)
        return jnp.where(self.last[:, None] >= 0, running[self.last], 0)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class SparseBits:
    """Stored by row and by column, so that both products gather instead of scattering."""

    by_row: Segments
    by_column: Segments

    def times(self, factor: Float[Array, "... columns"]) -> Float[Array, "... rows"]:
        return self.by_row.times(factor)

    def transposed_times(self, factor: Float[Array, "... rows"]) -> Float[Array, "... columns"]:
        return self.by_column.times(factor)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class DenseBits:
    """One byte a cell."""

    cells: UInt8[Array, "rows columns"]

    def times(self, factor: Float[Array, "... columns"]) -> Float[Array, "... rows"]:
        # On a CPU, transposing the cells first would take a fifth of an EM iteration.
        axes = (((factor.ndim - 1,), (1,)), ((), ()))
        return lax.dot_general(factor, self.cells.astype(factor.dtype), axes, lax.Precision.HIGHEST)

    def transposed_times(self, factor: Float[Array, "... rows"]) -> Float[Array, "... columns"]:
        return matmul(factor, self.cells.astype(factor.dtype))


def stack_dense(blocks: Sequence[sparse.csr_array], n_rows: int) -> DenseBits:
    """Blocks of at most `n_rows` rows, as host arrays with one more leading axis."""
    cells = np.zeros((len(blocks), n_rows, blocks[0].shape[1]), np.uint8)
    for target, block in zip(cells, blocks, strict=True):
        target[np.repeat(np.arange(block.shape[0]), np.diff(block.indptr)), block.indices] = 1
    return DenseBits(cells=cells)  # type: ignore[arg-type]


def stack_sparse(
    blocks: Sequence[sparse.csr_array], n_rows: int, largest: Callable[[int], int]
) -> SparseBits:
    """As `stack_dense`. `largest` gives the maximum of a size over the processes."""
    transposed = [block.T.tocsr() for block in blocks]
    return SparseBits(
        by_row=_stack_segments(blocks, n_rows, largest),
        by_column=_stack_segments(transposed, blocks[0].shape[1], largest),
    )


def _stack_segments(
    blocks: Sequence[sparse.csr_array], n_rows: int, largest: Callable[[int], int]
) -> Segments:
    lengths = [np.diff(block.indptr) for block in blocks]
    pieces = [-(-length // _SEGMENT) for length in lengths]
    room = padded_size(largest(max(int(piece.sum()) for piece in pieces)), _FEWEST_SEGMENTS)
    columns = np.full((len(blocks), room * _SEGMENT), -1, np.int32)
    rows = np.full((len(blocks), room), n_rows - 1, np.int32)
    for index, (block, length, piece) in enumerate(zip(blocks, lengths, pieces, strict=True)):
        shifts = (np.cumsum(piece) - piece) * _SEGMENT - block.indptr[:-1]
        columns[index, np.arange(block.nnz) + np.repeat(shifts, length)] = block.indices
        rows[index, : piece.sum()] = np.repeat(np.arange(len(piece)), piece)
    columns = np.ascontiguousarray(columns.reshape(len(blocks), room, _SEGMENT).swapaxes(1, 2))
    segments = Segments(columns=columns, rows=rows, n_rows=n_rows)  # type: ignore[arg-type]
    if backend().has_ordered_scatter:
        return segments
    ends: Any = np.stack([pad(each.cumsum() * (each > 0), (n_rows,), np.int32) for each in pieces])
    longest = largest(max(int(piece.max(initial=1)) for piece in pieces))
    return replace(segments, last=ends - 1, n_doublings=padded_size((longest - 1).bit_length(), 2))
