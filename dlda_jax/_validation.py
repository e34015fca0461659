"""Checks of arguments and matrices, made on the host: JAX clips bad indices silently."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh
from scipy import sparse
from sklearn.utils import check_array, check_random_state

from .core._layout.counts import INT32_MAX, canonical_counts

_OWN_CGROUPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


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


def check_level(level: Any) -> float:
    if check_number("level", level) >= 1:
        raise ValueError(f"level must lie between 0 and 1, as 0.95 does, not {level}.")
    return float(level)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def check_candidates(candidates: Any, most: int, name: str, limit: str) -> list[int]:
    """Distinct whole numbers in order. `limit` says what `most` is."""
    if isinstance(candidates, str) or not isinstance(candidates, Iterable):
        raise ValueError(f"candidates must list numbers, as range(1, 11) does, not {candidates!r}.")
    sizes = set()
    for candidate in candidates.tolist() if hasattr(candidates, "tolist") else candidates:
        sizes.add(check_integer("A candidate", candidate))
        if candidate > most:
            raise ValueError(f"{name}={candidate} is more than {limit}.")
    if not sizes:
        raise ValueError("candidates is empty.")
    return sorted(sizes)


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def is_seed(random_state: Any) -> bool:
    """Whether it is one integer, be it Python's, NumPy's or JAX's."""
    if isinstance(random_state, jax.Array | np.ndarray):
        return random_state.ndim == 0 and jax.dtypes.issubdtype(random_state.dtype, np.integer)
    return isinstance(random_state, Integral) and not isinstance(random_state, bool)


def draw_seed(random_state: Any) -> int:
    """A 32-bit seed from None, an integer, a NumPy generator or a JAX key."""
    if is_seed(random_state):
        return check_integer("random_state", int(random_state), minimum=0, maximum=2**32 - 1)
    if isinstance(random_state, bool):
        raise ValueError(f"random_state must be a whole number, not {random_state!r}.")
    if isinstance(random_state, jax.Array):
        return int(jax.random.bits(random_state, dtype=np.uint32))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**32))
    return int(check_random_state(random_state).randint(2**32, dtype=np.uint32))


def check_counts(X: Any, name: str = "X", *, min_rows: int = 1) -> sparse.csr_array:
    """Whole, non-negative counts as canonical int32 CSR. The input is never changed."""
    X = check_array(X, accept_sparse="csr", input_name=name, ensure_min_samples=min_rows)
    return canonical_counts(X, name)


def check_memory(
    n_bytes: float, what: str, *, mesh: Mesh | None = None, host_bytes: float = 0
) -> None:
    """Refuses work that needs more memory than there is, before any of it is allocated.

    `n_bytes` is what each device of `mesh`, or the default device, will hold. `host_bytes` is what
    this process will hold beside that. Devices of a CPU all draw on the host's memory.
    """
    for device in jax.local_devices()[:1] if mesh is None else mesh.local_devices:
        limit = (device.memory_stats() or {}).get("bytes_limit")
        if limit is None:
            host_bytes += n_bytes
        else:
            _refuse_beyond(n_bytes, limit, what, "the device has")
    _refuse_beyond(host_bytes, _host_memory(), what, "this process may use")


def _refuse_beyond(n_bytes: float, limit: float, what: str, holder: str) -> None:
    if n_bytes > limit:
        raise ValueError(
            f"{what} needs about {n_bytes / 2**30:,.1f} GiB of memory, but {holder} "
            f"{limit / 2**30:,.1f} GiB."
        )


def _host_memory() -> float:
    """The machine's memory, or less if a container or a batch job is allowed less."""
    limits = [np.inf]
    with suppress(AttributeError, OSError, ValueError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for file in _cgroup_limit_files():
        with suppress(OSError, ValueError):
            limits.append(int(file.read_text()))
    return min(limits)


def _cgroup_limit_files() -> Iterator[Path]:
    """Those of this process's control groups and of all groups above them, in either version."""
    with suppress(OSError):
        for line in _OWN_CGROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controllers and "memory" not in controllers.split(","):
                continue
            group = Path(path.lstrip("/"))
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            yield from (_CGROUPS / controllers / level / name for level in (group, *group.parents))
