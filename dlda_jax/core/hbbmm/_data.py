"""A table laid out for the device, in blocks of rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import Mesh, PartitionSpec
from scipy import sparse

from .._kernels.bits import DenseBits, stack_dense, stack_sparse
from .._kernels.staging import varying
from .._layout.padding import pad, padded_size
from .._layout.sharding import ROWS, gather_from_processes, replicate, shard
from ._families import Discrete, Family

_MOST_BLOCK_ROWS = 1 << 17
_MOST_BLOCK_ENTRIES = 1 << 22
_FEWEST_BLOCK_ROWS = 256
# Beyond this, padding would cost a bootstrap more than another compilation does.
_COARSE_ROWS = 4096
# The sparse layout takes over 10 bytes an entry, so from here on a byte a cell takes less.
_DENSE_FROM = 0.1
# So it does with this many features, since one segment of a sparse row takes 36 bytes.
_ALWAYS_DENSE = 32

_Tree = TypeVar("_Tree")


class RowBlock(NamedTuple):
    """Rows and their weights, on the device or on the host. Rows of weight 0 may fill it up."""

    # The encoded cells of each family.
    items: tuple[Any, ...]
    # Replicates of a table differ only in their weights, which then have a leading axis.
    weights: Any
    # A matrix of a 1 and the covariates, if there are any.
    terms: Any = None


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Data:
    """A binary table as `prepare` lays it out. It is a pytree whose fields are private."""

    _blocks: RowBlock
    _families: tuple[Any, ...]
    _n_rows: int = field(metadata={"static": True})
    _mesh: Mesh | None = field(default=None, metadata={"static": True})


def most_block_rows(entries_per_row: float) -> int:
    """The rows that one step of a sum may hold, as a power of two."""
    fitting = 1 << int(np.log2(max(_MOST_BLOCK_ENTRIES / max(entries_per_row, 1), 1)))
    return min(max(fitting, _FEWEST_BLOCK_ROWS), _MOST_BLOCK_ROWS)


def lay_out(
    families: Sequence[Family],
    cells: Sequence[sparse.csr_array],
    weights: np.ndarray,
    terms: np.ndarray | None = None,
    mesh: Mesh | None = None,
) -> Data:
    """This process's rows on its devices. A family may be padded beyond its cells."""

    def largest(size: Any) -> int:
        return int(gather_from_processes(mesh, size).max())

    def in_blocks(values: np.ndarray) -> Any:
        shape = (n_rows, *values.shape[1:])
        return np.stack([pad(values[span], shape, np.float32) for span in spans])

    def encode(family: Family, cells: sparse.csr_array, entries_per_row: float) -> Any:
        if not isinstance(family, Discrete):
            return np.moveaxis(in_blocks(np.moveaxis(family.encode(cells), -1, 0)), 1, -1).copy()
        bits, width = family.indicators(cells, bool), cells.shape[1]
        pieces = [bits[span] for span in spans]
        cells_per_row = width * bits.shape[1] / family.width
        if width <= _ALWAYS_DENSE or entries_per_row >= _DENSE_FROM * cells_per_row:
            return stack_dense(pieces, n_rows)
        return stack_sparse(pieces, n_rows, largest)

    sizes = [len(weights), *(part.nnz for part in cells)]
    all_rows, *all_entries = gather_from_processes(mesh, sizes).sum(axis=0)
    entries_per_row = np.array(all_entries) / all_rows
    n_devices = 1 if mesh is None else len(mesh.local_devices)
    device_rows = largest(-(-len(weights) // n_devices))
    n_blocks = -(-device_rows // most_block_rows(entries_per_row.sum()))
    n_rows = max(-(-device_rows // n_blocks), _FEWEST_BLOCK_ROWS)
    n_rows = padded_size(n_rows, _FEWEST_BLOCK_ROWS // 2, coarse_until=_COARSE_ROWS)
    n_blocks = -(-device_rows // n_rows)
    # Devices get equal shares, each filled up to whole blocks.
    edges = np.arange(n_devices)[:, None] * device_rows + np.minimum(
        np.arange(n_blocks + 1) * n_rows, device_rows
    )
    spans = list(map(slice, edges[:, :-1].ravel(), edges[:, 1:].ravel()))
    blocks = RowBlock(
        items=tuple(map(encode, families, cells, entries_per_row)),
        weights=in_blocks(weights),
        terms=None if terms is None else DenseBits(cells=in_blocks(terms)),
    )
    placed = jax.tree.map(lambda a: a.astype(np.float32) if a.dtype.kind == "f" else a, families)
    if mesh is None:
        blocks, placed = jax.device_put((blocks, placed))
    else:
        blocks = jax.tree.map(
            lambda leaf: shard(mesh, leaf.reshape(n_devices, n_blocks, *leaf.shape[1:])), blocks
        )
        placed = jax.tree.map(lambda leaf: replicate(mesh, leaf), placed)
    return Data(_blocks=blocks, _families=tuple(placed), _n_rows=n_blocks * n_rows, _mesh=mesh)


def reweigh(data: Data, weights: np.ndarray) -> Data:
    """Replicates of a table on one device, from their (replicates, rows) weights."""
    blocks = pad(weights, (len(weights), data._n_rows), np.float32)
    blocks = blocks.reshape(len(weights), len(data._blocks.weights), -1).swapaxes(0, 1)
    return replace(data, _blocks=data._blocks._replace(weights=jax.device_put(blocks)))


def first_block(data: Data) -> RowBlock:
    return jax.tree.map(lambda leaf: leaf[0], data._blocks)


def sum_over_blocks(function: Callable[[RowBlock, Any], _Tree], data: Data, shared: Any) -> _Tree:
    """The sum of `function(block, shared)` over the blocks of all devices."""

    def on_device(blocks: RowBlock, shared: Any) -> _Tree:
        first = jax.tree.map(lambda leaf: leaf[0], blocks)
        if len(blocks.weights) == 1:
            return function(first, shared)

        def add(total: _Tree, block: RowBlock) -> tuple[_Tree, None]:
            return jax.tree.map(jnp.add, total, function(block, shared)), None

        shapes = jax.eval_shape(function, first, shared)
        zeros = jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), shapes)
        return lax.scan(add, varying(zeros, first, shared), blocks)[0]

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
