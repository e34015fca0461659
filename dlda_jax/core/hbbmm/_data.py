"""A table laid out for the device, in blocks of rows.

The missing cells are further columns of one 0/1 matrix, so a product serves both.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import Mesh, PartitionSpec
from jaxtyping import Array, Bool, Float, Int
from scipy import sparse

from .._kernels.bits import Bits, DenseBits, stack_dense, stack_sparse
from .._layout.padding import pad, padded_size
from .._layout.sharding import ROWS, gather_from_processes, replicate, shard
from ._rows import WeightedRows, canonical, first_columns, to_bits, to_cells

_MOST_BLOCK_ROWS = 1 << 17
_MOST_BLOCK_ENTRIES = 1 << 22
_FEWEST_BLOCK_ROWS = 256
# The sparse layout takes over 10 bytes an entry, so from here on a byte a cell takes less.
_DENSE_FROM = 0.1
# So it does with this many features, since one segment of a sparse row takes 36 bytes.
_ALWAYS_DENSE = 32

_Tree = TypeVar("_Tree")


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class ClusterCounts:
    """Weighted sums over each cluster's rows: of the rows, their ones and their observed cells."""

    sizes: Float[Array, "... clusters"]
    ones: Float[Array, "... clusters features"]
    trials: Float[Array, "... clusters #features"]


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class RowBlock:
    """Rows and their weights. Rows of weight 0 fill it up."""

    bits: Bits
    # Replicates of a table differ only in their weights, which then have a leading axis.
    weights: Float[Array, "... rows"]
    has_missing: bool = field(metadata={"static": True})
    # A 1 and the whitened covariates, if there are any.
    terms: Float[Array, "rows terms"] | None = None

    def score(
        self, if_one: Float[Array, "... features"], if_zero: Float[Array, "... features"]
    ) -> Float[Array, "... rows"]:
        """For each row, the sum over its observed cells of `if_one` or `if_zero`."""
        table = if_one - if_zero
        if self.has_missing:
            table = jnp.concatenate([table, -if_zero], axis=-1)
        return self.bits.times(table) + if_zero.sum(axis=-1, keepdims=True)

    def count(self, shares: Float[Array, "... clusters rows"]) -> ClusterCounts:
        """The counts when each cluster takes the given share of each row."""
        shares = shares * spread(self.weights[..., None, :], shares)
        sizes, ones = shares.sum(axis=-1), self.bits.transposed_times(shares)
        trials = sizes[..., None]
        if self.has_missing:
            ones, missing = jnp.split(ones, 2, axis=-1)
            trials = trials - missing
        return ClusterCounts(sizes=sizes, ones=ones, trials=trials)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Data:
    """A binary table as `prepare` lays it out. It is a pytree whose fields are private."""

    _blocks: RowBlock
    _is_feature: Bool[Array, " features"]
    _n_rows: int = field(metadata={"static": True})
    _mesh: Mesh | None = field(default=None, metadata={"static": True})
    # For categorical items: the columns of each column's item, filled up with -1.
    _siblings: Int[Array, "answers features"] | None = None

    def _n_answers(self) -> Float[Array, " #features"]:
        if self._siblings is None:
            return jnp.full(1, 2, jnp.float32)
        return jnp.maximum((self._siblings >= 0).sum(axis=0, dtype=jnp.float32), 1)

    def _where_zeros_count(self, if_zero: Array) -> Array:
        """The answers that a row did not give say nothing beyond the one that it gave."""
        if self._siblings is not None:
            return jnp.zeros_like(if_zero)
        return jnp.where(spread(self._is_feature, if_zero), if_zero, 0)

    def _item_totals(self, values: Float[Array, "... features"]) -> Float[Array, "... features"]:
        """For each column, the sum of `values` over the answers of its item."""
        siblings = values[..., self._siblings]
        return jnp.where(spread(self._siblings, siblings) >= 0, siblings, 0).sum(axis=-2)

    def _by_item(self, counts: ClusterCounts) -> ClusterCounts:
        """The counts, with the rows that answered a categorical item as its trials."""
        if self._siblings is None:
            return counts
        return replace(counts, trials=self._item_totals(counts.ones))


def prepare(X: Any, *, sample_weight: Any = None) -> Data:
    """Lay out a (rows, features) table of 0, 1 and NaN, which marks a missing cell.

    A SciPy sparse matrix or NumPy array is stored sparsely or densely, whichever is smaller; do
    this outside `jit`. A JAX array is stored densely. Traced values cannot be checked, and there
    those above 0 count as 1.
    """
    if not isinstance(X, jax.Array) and not sparse.issparse(X):
        X = np.asarray(X)
    if X.ndim != 2 or 0 in X.shape:
        raise ValueError(f"X must have rows and columns, but its shape is {X.shape}.")
    weights = np.ones(X.shape[0]) if sample_weight is None else sample_weight
    if np.shape(weights) != X.shape[:1]:
        raise ValueError(f"sample_weight has shape {np.shape(weights)}, X has {X.shape[0]} rows.")
    if is_concrete(weights) and not (np.isfinite(weights) & (np.asarray(weights) >= 0)).all():
        raise ValueError("sample_weight must be finite and not negative.")
    if isinstance(X, jax.Array):
        if is_concrete(X):
            _check_binary(np.asarray(X))
        has_missing = bool(jnp.issubdtype(X.dtype, jnp.floating))
        bits = jnp.hstack([X > 0, jnp.isnan(X)]) if has_missing else X > 0
        blocks = RowBlock(
            bits=DenseBits(cells=bits.astype(jnp.uint8)[None]),
            weights=jnp.asarray(weights, jnp.float32)[None],
            has_missing=has_missing,
        )
        return Data(_blocks=blocks, _is_feature=jnp.ones(X.shape[1], bool), _n_rows=X.shape[0])
    values = canonical(X)
    _check_binary(values.data)
    rows = WeightedRows(to_cells(values, 0), np.asarray(weights), np.empty((X.shape[0], 0)))
    return replace(lay_out(rows, X.shape[1]), _n_rows=X.shape[0])


def is_concrete(value: Any) -> bool:
    return not any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(value))


def _check_binary(values: np.ndarray) -> None:
    if not ((values == 0) | (values == 1) | np.isnan(values)).all():
        raise ValueError("X must hold only 0, 1 and NaN.")


def most_block_rows(entries_per_row: float) -> int:
    """The rows that one step of a sum may hold, as a power of two."""
    fitting = 1 << int(np.log2(max(_MOST_BLOCK_ENTRIES / max(entries_per_row, 1), 1)))
    return min(max(fitting, _FEWEST_BLOCK_ROWS), _MOST_BLOCK_ROWS)


def lay_out(
    rows: WeightedRows, width: int, mesh: Mesh | None = None, terms: np.ndarray | None = None
) -> Data:
    """This process's rows on its devices, with the features padded to `width`."""

    def largest(size: Any) -> int:
        return int(gather_from_processes(mesh, size).max())

    def in_blocks(values: np.ndarray) -> Any:
        shape = (n_rows, *values.shape[1:])
        return np.stack([pad(values[span], shape, np.float32) for span in spans])

    cells, has_missing = rows.cells, bool(largest(rows.has_missing))
    bits = to_bits(cells, width, has_missing, bool)
    all_rows, all_entries = gather_from_processes(mesh, [bits.shape[0], bits.nnz]).sum(axis=0)
    entries_per_row = all_entries / all_rows
    n_devices = 1 if mesh is None else len(mesh.local_devices)
    device_rows = largest(-(-bits.shape[0] // n_devices))
    n_blocks = -(-device_rows // most_block_rows(entries_per_row))
    n_rows = padded_size(-(-device_rows // n_blocks), _FEWEST_BLOCK_ROWS)
    n_blocks = -(-device_rows // n_rows)
    # Devices get equal shares, each filled up to whole blocks.
    edges = np.arange(n_devices)[:, None] * device_rows + np.minimum(
        np.arange(n_blocks + 1) * n_rows, device_rows
    )
    spans = list(map(slice, edges[:, :-1].ravel(), edges[:, 1:].ravel()))
    pieces = [bits[span] for span in spans]
    cells_per_row = cells.shape[1] * (1 + has_missing)
    is_dense = cells.shape[1] <= _ALWAYS_DENSE or entries_per_row >= _DENSE_FROM * cells_per_row
    blocks = RowBlock(
        bits=stack_dense(pieces, n_rows) if is_dense else stack_sparse(pieces, n_rows, largest),
        weights=in_blocks(rows.weights),
        has_missing=has_missing,
        terms=None if terms is None else in_blocks(terms),
    )
    siblings = None if rows.n_answers is None else _find_siblings(rows.n_answers, width)
    columns = (np.arange(width) < cells.shape[1], siblings)
    if mesh is None:
        blocks, (is_feature, siblings) = jax.device_put((blocks, columns))
    else:
        blocks = jax.tree.map(
            lambda leaf: shard(mesh, leaf.reshape(n_devices, n_blocks, *leaf.shape[1:])), blocks
        )
        is_feature, siblings = jax.tree.map(lambda leaf: replicate(mesh, leaf), columns)
    return Data(
        _blocks=blocks,
        _is_feature=is_feature,
        _n_rows=n_blocks * n_rows,
        _mesh=mesh,
        _siblings=siblings,
    )


def _find_siblings(n_answers: np.ndarray, width: int) -> Any:
    answers = np.arange(padded_size(int(n_answers.max()), 4))[:, None]
    by_item = np.where(answers < n_answers, first_columns(n_answers) + answers, -1)
    return pad(by_item.repeat(n_answers, axis=1) + 1, (len(answers), width), np.int32) - 1


def reweigh(data: Data, weights: np.ndarray) -> Data:
    """Replicates of a table on one device, from their (replicates, rows) weights."""
    blocks = pad(weights, (len(weights), data._n_rows), np.float32)
    blocks = blocks.reshape(len(weights), len(data._blocks.weights), -1).swapaxes(0, 1)
    return replace(data, _blocks=replace(data._blocks, weights=jax.device_put(blocks)))


def sum_over_blocks(function: Callable[[RowBlock, Any], _Tree], data: Data, shared: Any) -> _Tree:
    """The sum of `function(block, shared)` over the blocks of all devices."""

    def on_device(blocks: RowBlock, shared: Any) -> _Tree:
        first = jax.tree.map(lambda leaf: leaf[0], blocks)
        if len(blocks.weights) == 1:
            return function(first, shared)

        def add(total: _Tree, block: RowBlock) -> tuple[_Tree, None]:
            return jax.tree.map(jnp.add, total, function(block, shared)), None

        zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(function, first, shared))
        return lax.scan(add, zeros, blocks)[0]

    if data._mesh is None:
        return on_device(data._blocks, shared)

    def on_mesh(blocks: RowBlock, shared: Any) -> _Tree:
        return lax.psum(on_device(jax.tree.map(lambda leaf: leaf[0], blocks), shared), ROWS)

    return jax.shard_map(
        on_mesh,
        mesh=data._mesh,
        in_specs=(PartitionSpec(ROWS), PartitionSpec()),
        out_specs=PartitionSpec(),
        check_vma=False,
    )(data._blocks, shared)


def spread(vector: Any, like: Array) -> Array:
    """`vector` with leading axes to match `like`, as strict rank promotion asks."""
    return lax.broadcast_to_rank(vector, like.ndim)


def over_clusters(
    combine: Callable[[Array, Array], Array], values: Float[Array, "... clusters rows"]
) -> Float[Array, "... 1 rows"]:
    """A reduction by halving. On a CPU it is ten times as fast as XLA's own along this axis."""
    size = values.shape[-2]
    if size == 1:
        return values
    if size % 2:
        return combine(over_clusters(combine, values[..., 1:, :]), values[..., :1, :])
    return over_clusters(combine, combine(values[..., : size // 2, :], values[..., size // 2 :, :]))
