"""Sizes rounded up to a few standard ones, so that similar inputs share one compilation."""

from typing import Any

import numpy as np


def padded_size(size: int, unit: int, *, coarse_until: int = 8192, medium_until: int = 0) -> int:
    """A multiple of `unit`: 1, 2, 3, 4, 6, 8, 12 ... of them, and within a sixteenth when large.

    Up to `coarse_until`, compiling costs more than the padding does. Up to `medium_until`, sizes
    are within a quarter.
    """
    units = max(1, -(-size // unit))
    digits = 2 if size <= coarse_until else 3 if size <= medium_until else 5
    step = 1 << max(units.bit_length() - digits, 0)
    return -(-units // step) * step * unit


def pad(array: np.ndarray, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    padded = np.zeros(shape, dtype)
    padded[tuple(map(slice, array.shape))] = array
    return padded
