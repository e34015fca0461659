"""A binary table laid out for the device, in blocks of rows.

On the host a table is `cells`: a CSR matrix that stores `ONE` or `MISSING`, and no zeros. On the
device the missing cells are further columns of one 0/1 matrix, so a product serves both.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import Mesh, PartitionSpec
from jaxtyping import Array, Bool, Float
from scipy import sparse

from .._kernels.bits import Bits, DenseBits, stack_dense, stack_sparse
from .._kernels.matrices import pad
from .._layout.padding import padded_size
from .._layout.sharding import ROWS, gather_from_processes, replicate, shard

ONE, MISSING = 1, 2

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
class Counts:
    """Weighted sums over each cluster's rows: of the rows, their ones and their observed cells."""

    sizes: Float[Array, "... clusters"]
    ones: Float[Array, "... clusters features"]
    trials: Float[Array, "... clusters #features"]


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Block:
    """Rows and their weights. Rows of weight 0 fill it up."""

    bits: Bits
    weights: Float[Array, " rows"]
    has_missing: bool = field(metadata={"static": True})

    def score(
        self, if_one: Float[Array, "... features"], if_zero: Float[Array, "... features"]
    ) -> Float[Array, "... rows"]:
        """For each row, the sum over its observed cells of `if_one` or `if_zero`."""
        table = if_one - if_zero
        if self.has_missing:
            table = jnp.concatenate([table, -if_zero], axis=-1)
        return self.bits.times(table) + if_zero.sum(axis=-1, keepdims=True)

    def count(self, shares: Float[Array, "... clusters rows"]) -> Counts:
        """The counts when each cluster takes the given share of each row."""
        shares = shares * spread(self.weights, shares)
        sizes, ones = shares.sum(axis=-1), self.bits.transposed_times(shares)
        trials = sizes[..., None]
        if self.has_missing:
            ones, missing = jnp.split(ones, 2, axis=-1)
            trials = trials - missing
        return Counts(sizes=sizes, ones=ones, trials=trials)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Data:
    """A binary table as `prepare` lays it out. It is a pytree whose fields are private."""

    _blocks: Block
    _is_feature: Bool[Array, " features"]
    _n_rows: int = field(metadata={"static": True})
    _mesh: Mesh | None = field(default=None, metadata={"static": True})


def prepare(X: Any, *, sample_weight: Any = None) -> Data:
    """Lay out a (rows, features) table of 0, 1 and NaN, which marks a missing cell.

    A SciPy sparse matrix or NumPy array is checked and stored sparsely or densely, whichever is
    smaller; do this outside `jit`. A JAX array, traced or not, is stored densely and cannot be
    checked: values above 0 count as 1.
    """
    if not isinstance(X, jax.Array) and not sparse.issparse(X):
        X = np.asarray(X)
    if X.ndim != 2 or 0 in X.shape:
        raise ValueError(f"X must have rows and columns, but its shape is {X.shape}.")
    weights = np.ones(X.shape[0]) if sample_weight is None else sample_weight
    if np.shape(weights) != X.shape[:1]:
        raise ValueError(f"sample_weight has shape {np.shape(weights)}, X has {X.shape[0]} rows.")
    if isinstance(X, jax.Array):
        has_missing = bool(jnp.issubdtype(X.dtype, jnp.floating))
        bits = jnp.hstack([X > 0, jnp.isnan(X)]) if has_missing else X > 0
        blocks = Block(
            bits=DenseBits(cells=bits.astype(jnp.uint8)[None]),
            weights=jnp.asarray(weights, jnp.float32)[None],
            has_missing=has_missing,
        )
        return Data(_blocks=blocks, _is_feature=jnp.ones(X.shape[1], bool), _n_rows=X.shape[0])
    values = canonical(X)
    if not ((values.data == 0) | (values.data == 1) | np.isnan(values.data)).all():
        raise ValueError("X must hold only 0, 1 and NaN.")
    if not (np.isfinite(weights) & (np.asarray(weights) >= 0)).all():
        raise ValueError("sample_weight must be finite and not negative.")
    data = lay_out(to_cells(values, 0), np.asarray(weights), X.shape[1])
    return replace(data, _n_rows=X.shape[0])


def canonical(X: Any) -> sparse.csr_array:
    """`X` as valid CSR with sorted, distinct indices. The input is never changed."""
    values = sparse.csr_array(X)
    values.check_format(full_check=True)
    if not values.has_canonical_format:
        values = values.copy()
        values.sum_duplicates()
    return values


def to_cells(values: sparse.csr_array, threshold: float) -> sparse.csr_array:
    codes = (values.data > threshold).astype(np.int8)
    codes[np.isnan(values.data)] = MISSING
    cells = sparse.csr_array((codes, values.indices, values.indptr), values.shape)
    if not codes.all():
        cells = cells.copy()
        cells.eliminate_zeros()
    return cells


def to_bits(cells: sparse.csr_array, width: int, has_missing: bool, dtype: Any) -> sparse.csr_array:
    """The ones in `width` columns, followed if `has_missing` by as many for the missing cells."""
    columns = cells.indices
    if has_missing:
        columns = np.where(cells.data == MISSING, columns + width, columns)
    shape = (cells.shape[0], width * (1 + has_missing))
    return sparse.csr_array((np.ones(cells.nnz, dtype), columns, cells.indptr), shape)


def most_block_rows(entries_per_row: float) -> int:
    """The rows that one step of a sum may hold, as a power of two."""
    fitting = 1 << int(np.log2(max(_MOST_BLOCK_ENTRIES / max(entries_per_row, 1), 1)))
    return min(max(fitting, _FEWEST_BLOCK_ROWS), _MOST_BLOCK_ROWS)


def lay_out(
    cells: sparse.csr_array, weights: np.ndarray, width: int, mesh: Mesh | None = None
) -> Data:
    """This process's rows on its devices, with the features padded to `width`."""

    def largest(size: Any) -> int:
        return int(gather_from_processes(mesh, size).max())

    has_missing = bool(largest((cells.data == MISSING).any()))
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
    blocks = Block(
        bits=stack_dense(pieces, n_rows) if is_dense else stack_sparse(pieces, n_rows, largest),
        weights=np.stack([pad(weights[span], (n_rows,), np.float32) for span in spans]),  # type: ignore[arg-type]
        has_missing=has_missing,
    )
    is_feature = np.arange(width) < cells.shape[1]
    if mesh is None:
        blocks, mask = jax.device_put((blocks, is_feature))
    else:
        blocks = jax.tree.map(
            lambda leaf: shard(mesh, leaf.reshape(n_devices, n_blocks, *leaf.shape[1:])), blocks
        )
        mask = replicate(mesh, is_feature)
    return Data(_blocks=blocks, _is_feature=mask, _n_rows=n_blocks * n_rows, _mesh=mesh)


def sum_over_blocks(function: Callable[[Block, Any], _Tree], data: Data, shared: Any) -> _Tree:
    """The sum of `function(block, shared)` over the blocks of all devices."""

    def on_device(blocks: Block, shared: Any) -> _Tree:
        first = jax.tree.map(lambda leaf: leaf[0], blocks)
        if len(blocks.weights) == 1:
            return function(first, shared)

        def add(total: _Tree, block: Block) -> tuple[_Tree, None]:
            return jax.tree.map(jnp.add, total, function(block, shared)), None

        zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(function, first, shared))
        return lax.scan(add, zeros, blocks)[0]

    if data._mesh is None:
        return on_device(data._blocks, shared)

    def on_mesh(blocks: Block, shared: Any) -> _Tree:
        return lax.psum(on_device(jax.tree.map(lambda leaf: leaf[0], blocks), shared), ROWS)

    return jax.shard_map(
        on_mesh,
        mesh=data._mesh,
        in_specs=(PartitionSpec(ROWS), PartitionSpec()),
        out_specs=PartitionSpec(),
        check_vma=False,
    )(data._blocks, shared)


def spread(vector: Array, like: Array) -> Array:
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
