"""Host work on many rows, on every core. NumPy and SciPy let go of the interpreter's lock."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


def by_batch(work: Callable[[slice], T], n_rows: int, size: int = 2**15) -> list[T]:
    """`work` for each batch of rows, in order. The batches do not depend on the machine."""
    batches = [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]
    if len(batches) < 2:
        return [work(slice(0, n_rows))]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return [*pool.map(work, batches)]
