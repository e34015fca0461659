"""Ways to steer what XLA makes of a program. None of them changes a result."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import lax

from .._layout.backends import backend

T = TypeVar("T")


def by_backend(*, lanes: Callable[[], T], fused: Callable[[], T]) -> T:
    """The form for the device that the program is compiled for, which tracing cannot know."""
    cpu, card = (lanes if backend(name).draws_by_lanes else fused for name in ("cpu", "gpu"))
    return lax.platform_dependent(cpu=cpu, default=card)


def apart(compute: Callable[[], T]) -> T:
    """Keeps `compute` in a loop of its own on the CPU.

    XLA would fuse neighbouring stages into one scalar, single-threaded loop. It cannot fuse across
    a branch. It drops barriers too soon to use them alone, but too late to remove this branch.
    """
    compute = jax.jit(compute)  # traced once for its three uses

    def never() -> T:
        return jax.tree.map(lambda a: lax.full(a.shape, 0, a.dtype), jax.eval_shape(compute))

    def branch() -> T:
        return lax.cond(lax.optimization_barrier(jnp.int32(1)) > 0, compute, never)

    return by_backend(lanes=branch, fused=compute)


def compile_for_lanes(lowered: jax.stages.Lowered, lanes: int) -> jax.stages.Compiled:
    """Lets a CPU use 512-bit vectors, if it has them and rows of `lanes` floats fill them."""
    wide: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}
    try:
        return lowered.compile(wide if lanes >= 16 else None)
    except jax.errors.JaxRuntimeError as error:
        # XLA's options are no stable interface.
        if "compile option" not in str(error):
            raise
        return lowered.compile()


def only_if(condition: Any, update: Callable[[T], T], value: T) -> T:
    """A loop of one pass or none, which unlike `lax.cond` leaves `value` uncopied."""
    if condition is False:
        return value
    start: tuple[Any, T] = (condition, value)
    return lax.while_loop(lambda s: s[0], lambda s: (False, update(s[1])), start)[1]
