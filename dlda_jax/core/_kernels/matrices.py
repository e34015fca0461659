"""Real-valued matrices padded with zeros to a few standard sizes, so that few shapes compile."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from scipy import sparse

from .._layout.backends import backend
from .._layout.padding import pad, padded_size

_STEPS = 2.0**30


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Dense:
    values: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def times(self, factor: Array) -> Array:
        return matmul(self.values, factor)

    def transposed_times(self, factor: Array) -> Array:
        return matmul(factor.T, self.values).T

    def sum_rows(self, labels: Array, n_groups: int) -> Array:
        """The sum of each group's rows, as (columns, groups). Larger labels are left out."""
        return self.transposed_times(jax.nn.one_hot(labels, n_groups, dtype=jnp.float32))


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Sparse:
    """Coordinates and values as (blocks, entries). Only the first `n_blocks` are visited."""

    rows: Array
    columns: Array
    values: Array
    n_blocks: Array
    shape: tuple[int, int] = field(metadata={"static": True})
    # Where scattered floats would not add up the same way twice: the summed magnitudes of each row
    # and of each column. They bound every sum, which can then be made in integers.
    magnitudes: tuple[Array, Array] | None = None

    def times(self, factor: Array) -> Array:
        def terms(rows: Array, columns: Array, values: Array) -> tuple[Any, Array]:
            return rows, values[:, None] * factor[columns]

        return self._add_up(terms, jnp.abs(factor).max(axis=0))

    def transposed_times(self, factor: Array) -> Array:
        return self.transposed().times(factor)

    def sum_rows(self, labels: Array, n_groups: int) -> Array:
        """The sum of each group's rows, as (columns, groups). Larger labels are left out."""

        def terms(columns: Array, rows: Array, values: Array) -> tuple[Any, Array]:
            return (columns, labels[rows]), values

        return self.transposed()._add_up(terms, jnp.ones(n_groups, jnp.float32))

    def transposed(self) -> "Sparse":
        return replace(
            self,
            rows=self.columns,
            columns=self.rows,
            shape=(self.shape[1], self.shape[0]),
            magnitudes=self.magnitudes and (self.magnitudes[1], self.magnitudes[0]),
        )

    def _add_up(self, terms: Callable[..., tuple[Any, Array]], largest: Array) -> Array:
        """Sums of `terms`, which are entries times at most the `largest` of the sum's column."""
        shape, step = (self.shape[0], len(largest)), None
        if self.magnitudes is not None:
            step = jnp.maximum(self.magnitudes[0][:, None] * largest[None] / _STEPS, 1e-35)

        def visit(block: Array, total: Array) -> Array:
            cells, addends = terms(self.rows[block], self.columns[block], self.values[block])
            if step is not None:
                addends = jnp.round(addends / step[cells]).astype(jnp.int32)
            return total.at[cells].add(addends, mode="drop")

        zeros = jnp.zeros(shape, jnp.float32 if step is None else jnp.int32)
        total = lax.fori_loop(0, self.n_blocks, visit, zeros)
        return total if step is None else total * step


def pad_dense(X: np.ndarray, n_rows: int) -> Dense:
    shape = (n_rows, padded_size(X.shape[1], 32))
    return Dense(values=jax.device_put(pad(X, shape, np.float32)))


def pad_sparse(X: sparse.csr_array, n_rows: int, n_entries: int) -> Sparse:
    """`X` with room for `n_rows` rows and at least `n_entries` entries."""
    block, shape = backend().product_entries, (n_rows, padded_size(X.shape[1], 1024))
    room = padded_size(-(-n_entries // block), max(1, (1 << 17) // block)) * block

    def in_blocks(entries: np.ndarray, dtype: Any) -> Array:
        return jax.device_put(pad(entries, (room,), dtype).reshape(-1, block))

    def magnitudes(axis: int) -> Array:
        return jax.device_put(pad(abs(X).sum(axis=1 - axis), (shape[axis],), np.float32))

    return Sparse(
        rows=in_blocks(np.repeat(np.arange(X.shape[0]), np.diff(X.indptr)), np.int32),
        columns=in_blocks(X.indices, np.int32),
        values=in_blocks(X.data, np.float32),
        n_blocks=jax.device_put(np.int32(-(-X.nnz // block))),
        shape=shape,
        magnitudes=None if backend().has_ordered_scatter else (magnitudes(0), magnitudes(1)),
    )


def matmul(left: Array, right: Array) -> Array:
    """A product in full float32, where a GPU would default to TF32."""
    return jnp.matmul(left, right, precision=lax.Precision.HIGHEST)


def first_maximum(scores: Array) -> tuple[Array, Array]:
    """Each row's maximum and its first position; on a CPU, much faster than `argmax`."""
    best = scores.max(axis=1)
    positions = jnp.arange(scores.shape[1], dtype=jnp.float32)[None]
    first = jnp.where(scores == best[:, None], positions, scores.shape[1] - 1).min(axis=1)
    return best, first.astype(jnp.int32)
