"""Functions that `vmap` maps over an explicit axis of a mesh."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import jax
from jax.sharding import PartitionSpec

F = TypeVar("F", bound=Callable[..., Any])


def on_each_device(function: F) -> F:
    """Turns a `vmap` of `function` over an explicit axis into one on each device.

    JAX cannot work out the sharding of a mapped scatter, solve or loop on such an axis.
    """

    @wraps(function)
    def placed(*args: Any, **kwargs: Any) -> Any:
        leaves, tree = jax.tree.flatten((args, kwargs))
        arrays = {at: leaf for at, leaf in enumerate(leaves) if isinstance(leaf, jax.Array)}
        if not any(jax.typeof(array).sharding.mesh.explicit_axes for array in arrays.values()):
            return function(*args, **kwargs)

        def plain(arrays: dict[int, Any]) -> Any:
            args, kwargs = tree.unflatten([arrays.get(*pair) for pair in enumerate(leaves)])
            return function(*args, **kwargs)

        def rule(_: int, is_mapped: list[dict[int, bool]], arrays: dict[int, Any]) -> Any:
            (flags,) = is_mapped
            mapped = jax.vmap(plain, ({at: 0 if flags[at] else None for at in arrays},))
            shardings = (jax.typeof(arrays[at]).sharding for at in arrays if flags[at])
            if spread := next((one for one in shardings if one.spec[0] is not None), None):
                split, whole = PartitionSpec(spread.spec[0]), PartitionSpec()
                specs = {at: split if flags[at] else whole for at in arrays}
                with jax.sharding.use_abstract_mesh(spread.mesh):
                    arrays = jax.sharding.reshard(arrays, specs)
                    result = jax.shard_map(
                        mapped, in_specs=(specs,), out_specs=split, check_vma=False
                    )(arrays)
            else:
                result = mapped(arrays)
            return result, jax.tree.map(lambda _: True, result)

        custom = jax.custom_batching.custom_vmap(plain)
        custom.def_vmap(rule)
        return custom(arrays)

    return cast(F, placed)
