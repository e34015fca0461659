"""Real-valued matrices padded with zeros to a few standard sizes, so that few shapes compile."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from scipy import sparse

from .._layout.backends import backend
from .._layout.padding import pad, padded_size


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

    def times(self, factor: Array) -> Array:
        def add(total: Array, rows: Array, columns: Array, values: Array) -> Array:
            return total.at[rows].add(values[:, None] * factor[columns])

        return self._accumulate(add, (self.shape[0], factor.shape[1]))

    def transposed_times(self, factor: Array) -> Array:
        return self.transposed().times(factor)

    def sum_rows(self, labels: Array, n_groups: int) -> Array:
        """The sum of each group's rows, as (columns, groups). Larger labels are left out."""

        def add(total: Array, rows: Array, columns: Array, values: Array) -> Array:
            return total.at[columns, labels[rows]].add(values, mode="drop")

        return self._accumulate(add, (self.shape[1], n_groups))

    def transposed(self) -> "Sparse":
        return Sparse(
            rows=self.columns,
            columns=self.rows,
            values=self.values,
            n_blocks=self.n_blocks,
            shape=(self.shape[1], self.shape[0]),
        )

    def _accumulate(self, add: Callable[..., Array], shape: tuple[int, int]) -> Array:
        def visit(block: Array, total: Array) -> Array:
            return add(total, self.rows[block], self.columns[block], self.values[block])

        return lax.fori_loop(0, self.n_blocks, visit, jnp.zeros(shape, jnp.float32))


def pad_dense(X: np.ndarray, n_rows: int) -> Dense:
    shape = (n_rows, padded_size(X.shape[1], 32))
    return Dense(values=jax.device_put(pad(X, shape, np.float32)))


def pad_sparse(X: sparse.csr_array, n_rows: int, n_entries: int) -> Sparse:
    """`X` with room for `n_rows` rows and at least `n_entries` entries."""
    block = backend().product_entries
    room = padded_size(-(-n_entries // block), max(1, (1 << 17) // block)) * block

    def in_blocks(entries: np.ndarray, dtype: Any) -> Array:
        return jax.device_put(pad(entries, (room,), dtype).reshape(-1, block))

    return Sparse(
        rows=in_blocks(np.repeat(np.arange(X.shape[0]), np.diff(X.indptr)), np.int32),
        columns=in_blocks(X.indices, np.int32),
        values=in_blocks(X.data, np.float32),
        n_blocks=jax.device_put(np.int32(-(-X.nnz // block))),
        shape=(n_rows, padded_size(X.shape[1], 1024)),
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
