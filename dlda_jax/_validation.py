"""Checks of arguments and matrices, made on the host: JAX clips bad indices silently."""

import os
from collections.abc import Collection
from contextlib import suppress
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import jax
import numpy as np
from scipy import sparse
from sklearn.utils import check_array, check_random_state

from .core._layout.counts import INT32_MAX, canonical_counts


def check_integer(name: str, value: Any, *, minimum: int = 1, maximum: int = INT32_MAX) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise ValueError(f"{name} must be a whole number, not {value!r}.")
    if int(value) < minimum:
        raise ValueError(f"{name} must be at least {minimum}, not {value}.")
    if int(value) > maximum:
        raise ValueError(f"{name} must be at most {maximum}, not {value}.")
    return int(value)


def check_number(name: str, value: Any, *, allow_zero: bool = False) -> float:
    """A finite number above zero, or from zero up."""
    if isinstance(value, bool) or not isinstance(value, Real) or not np.isfinite(float(value)):
        raise ValueError(f"{name} must be a finite number, not {value!r}.")
    if float(value) < 0 or (value == 0 and not allow_zero):
        raise ValueError(f"{name} must be {'0 or more' if allow_zero else 'above 0'}, not {value}.")
    return float(value)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def draw_seed(random_state: Any) -> int:
    """A 32-bit seed from None, an integer, a NumPy generator or a JAX key."""
    if isinstance(random_state, Integral):
        return check_integer("random_state", random_state, minimum=0, maximum=2**32 - 1)
    if isinstance(random_state, jax.Array):
        return int(jax.random.bits(random_state, dtype=np.uint32))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**32))
    return int(check_random_state(random_state).randint(2**32, dtype=np.uint32))


def make_key(seed: int) -> jax.Array:
    """A key that does not depend on the user's default generator."""
    return jax.random.key(np.uint32(seed), impl="threefry2x32")


def check_counts(X: Any, name: str = "X", *, min_rows: int = 1) -> sparse.csr_array:
    """Whole, non-negative counts as canonical int32 CSR. The input is never changed."""
    X = check_array(X, accept_sparse="csr", input_name=name, ensure_min_samples=min_rows)
    return canonical_counts(X, name)


def check_memory(n_bytes: float, what: str) -> None:
    """Refuses work that needs more than one device's memory, before any of it is allocated."""
    limit = _memory_limit()
    if limit is not None and n_bytes > limit:
        raise ValueError(
            f"{what} needs about {n_bytes / 2**30:,.1f} GiB of memory, but the device has "
            f"{limit / 2**30:,.1f} GiB."
        )


def _memory_limit() -> int | None:
    statistics = jax.local_devices()[0].memory_stats()
    if statistics and "bytes_limit" in statistics:
        return statistics["bytes_limit"]
    try:
        limit = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    except (AttributeError, OSError, ValueError):
        return None
    # A container may be allowed less than the machine has.
    with suppress(OSError, ValueError):
        limit = min(limit, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return limit
