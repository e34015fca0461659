"""Rows spread over devices, on one host or several.

Sharded arrays have one leading entry per device. Each process supplies the entries of its own
devices, and global row numbers follow the order of the processes.
"""

from collections.abc import Callable, Sequence
from functools import wraps
from numbers import Integral
from typing import Any, TypeVar, cast

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

ROWS = "rows"

F = TypeVar("F", bound=Callable[..., Any])

Devices = int | str | Sequence[Any] | None


def row_mesh(devices: Devices) -> Mesh | None:
    """The mesh for a `devices` argument: a number, "all", JAX devices, or None for no mesh."""
    if devices is None:
        return None
    available = jax.devices()
    if isinstance(devices, str) and devices == "all":
        chosen = available
    elif isinstance(devices, Integral) and not isinstance(devices, bool):
        if not 1 <= int(devices) <= len(available):
            raise ValueError(f"devices={devices}, but JAX sees {len(available)} device(s).")
        chosen = available[: int(devices)]
    elif (
        isinstance(devices, list | tuple)
        and all(isinstance(device, jax.Device) for device in devices)
        and 0 < len(devices) == len(set(devices))
    ):
        chosen = list(devices)
    else:
        raise ValueError(
            f'devices must be None, "all", a number or a list of distinct JAX devices: {devices!r}.'
        )
    return Mesh(np.array(sorted(chosen, key=lambda device: device.process_index)), (ROWS,))


def no_mesh() -> Any:
    """A context that sets aside any mesh of the user's, since an estimator places its own data."""
    return jax.set_mesh(Mesh(np.empty((), object), ()))


def on_any_mesh(function: F) -> F:
    """Leaves the sharding inside `function` to XLA, even where the caller's axes are explicit.

    There, every gather and scatter under a `vmap` would have to name its result's sharding.
    """

    @wraps(function)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        leaves, tree = jax.tree.flatten((args, kwargs))
        traced = {at: leaf for at, leaf in enumerate(leaves) if isinstance(leaf, jax.core.Tracer)}
        meshes = (jax.typeof(leaf).sharding.mesh for leaf in traced.values())
        mesh = next((one for one in meshes if AxisType.Explicit in one.axis_types), None)
        if mesh is None:
            return function(*args, **kwargs)

        def of_traced(given: dict[int, Any]) -> Any:
            merged = [given.get(at, leaf) for at, leaf in enumerate(leaves)]
            args, kwargs = jax.tree.unflatten(tree, merged)
            return function(*args, **kwargs)

        with jax.sharding.use_abstract_mesh(mesh):
            whole = NamedSharding(mesh, PartitionSpec())
            return jax.sharding.auto_axes(of_traced, out_sharding=whole)(traced)

    return cast(F, wrapped)


def spans_processes(mesh: Mesh | None) -> bool:
    return mesh is not None and len(mesh.local_devices) < mesh.size


def gather_from_processes(mesh: Mesh | None, value: Any) -> np.ndarray:
    """Every process's copy of a small host array, stacked, with 64-bit types kept whole."""
    local = np.array(value)
    if not spans_processes(mesh):
        return local[None]
    raw = multihost_utils.process_allgather(np.frombuffer(local.tobytes(), np.uint8))
    return np.frombuffer(np.asarray(raw).tobytes(), local.dtype).reshape(-1, *local.shape)


def shard(mesh: Mesh, local: np.ndarray) -> jax.Array:
    """A global array from this process's entries, one per local device along the first axis."""
    sharding = NamedSharding(mesh, PartitionSpec(ROWS))
    return jax.make_array_from_process_local_data(sharding, local, (mesh.size, *local.shape[1:]))


def replicate(mesh: Mesh, value: np.ndarray) -> jax.Array:
    """A global array from a host array that is the same in every process."""
    sharding = NamedSharding(mesh, PartitionSpec())
    return jax.make_array_from_callback(value.shape, sharding, lambda index: value[index])


def local_part(array: jax.Array) -> np.ndarray:
    """The inverse of `shard` and of `replicate`."""
    if array.is_fully_addressable or array.is_fully_replicated:
        return np.asarray(array)
    pieces = sorted(array.addressable_shards, key=lambda piece: piece.index[0].start)
    return np.concatenate([np.asarray(piece.data) for piece in pieces])
