"""Functions of a sharded corpus, compiled in the background for each device and chain.

With a mesh, every array has a leading axis of devices. Chains that share a program have the next.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import cache
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from .._layout.sharding import ROWS, local_part, shard
from .staging import compile_for
from .tables import lanes_and_groups


def to_devices(mesh: Mesh | None, parts: Sequence[Any]) -> Any:
    """One pytree of device arrays from a pytree of host arrays for each local device."""
    if mesh is None:
        return jax.device_put(parts[0])
    return jax.tree.map(lambda *leaves: shard(mesh, np.stack(leaves)), *parts)


def to_host(mesh: Mesh | None, tree: Any) -> Any:
    """With a leading axis of local devices."""
    return jax.tree.map(lambda a: np.asarray(a)[None] if mesh is None else local_part(a), tree)


class Program:
    """`function(*arguments, corpus, priors)`, which `pool` starts to compile at once.

    The `examples` of its arguments may be shapes, such as another program's `result`. If it is
    `batched`, all but the corpus have an axis of chains. The `updated` arguments cannot be read
    after a call.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        examples: Sequence[Any],
        pool: Executor,
        *,
        mesh: Mesh | None,
        batched: bool,
        updated: tuple[int, ...] = (),
        one_core: bool = False,
    ) -> None:
        sharding = None if mesh is None else NamedSharding(mesh, PartitionSpec(ROWS))
        shapes = jax.tree.map(
            lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=sharding), examples
        )
        lowered = _jitted(function, len(examples), mesh, batched, updated).lower(*shapes)
        self.result, self._mesh = lowered.out_info, mesh
        lanes, _ = lanes_and_groups(examples[-1].n_topics)
        self.compiled = pool.submit(compile_for, lowered, lanes=lanes, one_core=one_core)

    def __call__(self, *arguments: Any) -> Any:
        return self.compiled.result()(*arguments)

    def blank_result(self) -> Any:
        """Zeros, for the first call of a program that is `overwriting`."""

        def zeros(leaf: Any) -> Any:
            if self._mesh is None:
                return jax.device_put(np.zeros(leaf.shape, leaf.dtype), may_alias=False)
            n_local = len(self._mesh.local_devices)
            return shard(self._mesh, np.zeros((n_local, *leaf.shape[1:]), leaf.dtype))

        return jax.tree.map(zeros, self.result)


@cache
def overwriting(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, after one more argument: an earlier result, into whose memory it can write.

    A CPU gets each large table as fresh pages, whose faults cost as much as filling them.
    """

    def in_place(_: Any, *arguments: Any) -> Any:
        return jax.jit(function, inline=True)(*arguments)

    in_place.__name__ = function.__name__
    return in_place


def result_of(
    function: Callable[..., Any], examples: Sequence[Any], *, mesh: Mesh | None, batched: bool
) -> Any:
    """The shapes that a `Program` of it returns."""
    return _jitted(function, len(examples), mesh, batched, ()).eval_shape(*examples)


@cache
def _jitted(
    function: Callable[..., Any],
    n_arguments: int,
    mesh: Mesh | None,
    batched: bool,
    updated: tuple[int, ...],
) -> Any:
    each = jax.vmap(function, (*[0] * (n_arguments - 2), None, 0)) if batched else function

    def on_device(*arguments: Any) -> Any:
        result = each(*jax.tree.map(lambda leaf: leaf[0], arguments))
        return jax.tree.map(lambda leaf: leaf[None], result)

    rows = PartitionSpec(ROWS)
    if mesh is None:
        return jax.jit(each, donate_argnums=updated, keep_unused=bool(updated))
    whole = jax.shard_map(on_device, mesh=mesh, in_specs=rows, out_specs=rows, check_vma=False)
    # Left to itself, XLA would replicate an empty result, which the next program then refuses.
    sharding = NamedSharding(mesh, rows)
    return jax.jit(whole, donate_argnums=updated, keep_unused=bool(updated), out_shardings=sharding)
