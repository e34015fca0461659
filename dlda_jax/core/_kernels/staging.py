"""Ways to steer what XLA makes of a program. None of them changes a result."""

from collections.abc import Callable
from functools import reduce
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from .._layout.backends import backend

T = TypeVar("T")


def by_backend(*, lanes: Callable[[], T], fused: Callable[[], T]) -> T:
    """The form for the device that the program is compiled for, which tracing cannot know."""
    cpu, gpu = (lanes if backend(name).draws_by_lanes else fused for name in ("cpu", "gpu"))
    return lax.platform_dependent(cpu=cpu, default=gpu)


def apart(compute: Callable[[], T]) -> T:
    """Keeps `compute` in a loop of its own on the CPU.

    XLA would fuse neighbouring stages into one scalar, single-threaded loop. It cannot fuse across
    a branch. It drops barriers too soon to use them alone, but too late to remove this branch.
    """
    compute = jax.jit(compute)  # traced once for its two uses

    def never() -> T:
        return jax.tree.map(lambda a: lax.full_like(a, 0), jax.eval_shape(compute))

    # For a GPU the condition is a constant, and the branch is removed.
    always = by_backend(lanes=_hidden_one, fused=_one)
    return lax.cond(always > 0, compute, never)


def _one() -> Any:
    return np.int32(1)


def _hidden_one() -> Any:
    return lax.optimization_barrier(_one())


def compile_for(lowered: jax.stages.Lowered, *, lanes: int, one_core: bool) -> jax.stages.Compiled:
    """Lets a CPU use 512-bit vectors, if it has them and rows of `lanes` floats fill them.

    With `one_core`, no loop is shared among threads, whose waking can cost more than a short loop.
    """
    options: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512} if lanes >= 16 else {}
    if one_core:
        options["xla_disable_hlo_passes"] = "cpu-parallel-task-assigner"
    try:
        return lowered.compile(options)
    except jax.errors.JaxRuntimeError as error:
        # XLA's options are no stable interface.
        if "option" not in str(error):
            raise
        return lowered.compile()


def only_if(condition: Any, update: Callable[[T], T], value: T) -> T:
    """A loop of one pass or none, which unlike `lax.cond` leaves `value` uncopied."""
    if isinstance(condition, bool):
        return update(value) if condition else value
    start: tuple[Any, T] = (condition, value)
    return lax.while_loop(lambda s: s[0], lambda s: (jnp.zeros_like(s[0]), update(s[1])), start)[1]


def either(condition: Any, if_true: Callable[[], T], if_false: Callable[[], T]) -> T:
    """`lax.cond`, or a plain choice where the host knows the condition."""
    if isinstance(condition, bool):
        return if_true() if condition else if_false()
    return lax.cond(condition, if_true, if_false)


def repeat(n: Any, body: Callable[[Any, T], T], value: T) -> T:
    """`lax.fori_loop`, or a plain loop where the host knows `n`."""
    if isinstance(n, int):
        return reduce(lambda value, at: body(at, value), range(n), value)
    return lax.fori_loop(0, n, body, value)


def loop(n: Any, most: int, body: Callable[[Any, T], T], value: T, *, unroll: bool = True) -> T:
    """`n` passes of `body`, whose further passes up to `most` must change nothing that counts.

    A GPU makes all of them, since the host would have to wait for each pass of a loop whose length
    is not known.
    """
    n = jnp.asarray(n, np.int32)
    if not unroll:
        passes = by_backend(lanes=lambda: n, fused=lambda: jnp.full_like(n, most))
        return lax.fori_loop(np.int32(0), passes, body, value)
    body = jax.jit(body)  # traced once for its two uses

    def fused() -> T:
        passes = np.arange(most, dtype=np.int32)
        return lax.scan(lambda v, at: (body(at, v), None), value, passes, unroll=True)[0]

    return by_backend(lanes=lambda: lax.fori_loop(np.int32(0), n, body, value), fused=fused)


def varying(tree: T, *sources: Any) -> T:
    """Under `shard_map`, marks `tree` as differing between devices wherever a source does.

    A loop's carry must be so marked from its start.
    """
    if not jax.sharding.get_abstract_mesh().manual_axes:
        return tree
    arrays = [leaf for leaf in jax.tree.leaves(sources) if isinstance(leaf, jax.Array)]
    arrays = [jax.random.key_data(a) if _is_key(a) else a for a in arrays]
    never = jnp.stack([jnp.zeros_like(array, bool, shape=()) for array in arrays]).any()
    return jax.tree.map(lambda leaf: jnp.where(never, leaf, leaf), tree)


def _is_key(array: jax.Array) -> bool:
    return jnp.issubdtype(array.dtype, jax.dtypes.prng_key)
