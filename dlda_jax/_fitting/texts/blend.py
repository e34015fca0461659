"""Word vectors and an encoder's vectors, side by side."""

from dataclasses import dataclass

import numpy as np

from .embedding import unit_rows
from .settings import TextSettings

_DIMENSIONS = 128
_ENCODER_WEIGHT = 1.5


@dataclass(frozen=True, kw_only=True)
class Blend:
    """The field names are part of the file format."""

    mean: np.ndarray
    axes: np.ndarray

    def apply(self, by_words: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        centered = (unit_rows(encoded.copy()) - self.mean) * encoded.any(axis=1, keepdims=True)
        return unit_rows(np.hstack([by_words, _ENCODER_WEIGHT * unit_rows(centered @ self.axes)]))


def fit_blend(by_words: np.ndarray, encoded: np.ndarray, settings: TextSettings) -> Blend:
    rows = unit_rows(encoded[encoded.any(axis=1)])
    mean = rows.mean(axis=0)
    axes = np.linalg.eigh((rows - mean).T @ (rows - mean))[1][:, ::-1][:, :_DIMENSIONS]
    return Blend(mean=mean, axes=np.ascontiguousarray(axes))
