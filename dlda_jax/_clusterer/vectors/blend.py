"""Word vectors and an encoder's vectors side by side, smoothed among similar texts.

The encoder knows the language and the word vectors know the corpus. A new text is smoothed towards
landmarks that the fit kept, so its vector does not depend on the texts that come with it.
"""

from dataclasses import dataclass, replace

import jax
import numpy as np

from ...core._baselines.neighbors import pull
from ...core._layout.padding import pad, padded_size
from .. import recipe
from ..batching import batch_rows
from .embedding import unit_rows

LANDMARKS = 6144
_DIMENSIONS = 128
# A batch holds a cosine for each of its rows and each landmark.
_MOST_BATCH_ROWS = 4096
# A text is smoothed over an eighth of a usual cluster.
_CLUSTER_SHARE, _MOST_NEIGHBORS, _USUAL_CLUSTERS = 8, 30, 20


@dataclass(frozen=True, kw_only=True)
class Blend:
    """The field names are part of the file format. `targets` are the smoothed `landmarks`."""

    mean: np.ndarray
    axes: np.ndarray
    landmarks: np.ndarray
    targets: np.ndarray
    n_neighbors: int
    encoder_weight: float

    def apply(self, by_words: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        n_landmarks, width = self.landmarks.shape
        size = min(batch_rows(len(by_words)), _MOST_BATCH_ROWS)
        shape = (padded_size(n_landmarks, 512), width)
        tables = [jax.device_put(pad(t, shape, np.float32)) for t in (self.landmarks, self.targets)]
        result = np.empty((len(by_words), width), np.float32)
        for start in range(0, len(result), size):
            batch = slice(start, start + size)
            # Padded before any product, whose rounding would depend on the batch's size.
            left, right = (pad(t[batch], (size, t.shape[1]), "f4") for t in (by_words, encoded))
            moved = pull(
                _side_by_side(left, right, self.mean, self.axes, self.encoder_weight),
                *tables,
                self.n_neighbors,
            )
            result[batch] = np.asarray(moved)[: len(result[batch])]
        return result


def fit_blend(by_words: np.ndarray, encoded: np.ndarray, n_clusters: int | None) -> Blend:
    """From both kinds of vector of the landmark texts."""
    rows = unit_rows(encoded.copy())
    mean = rows.mean(axis=0)
    axes = np.linalg.eigh((rows - mean).T @ (rows - mean))[1][:, ::-1][:, :_DIMENSIONS].copy()
    landmarks = _side_by_side(by_words, encoded, mean, axes, recipe.ENCODER_WEIGHT)
    usual = len(rows) // (_CLUSTER_SHARE * (n_clusters or _USUAL_CLUSTERS))
    first = Blend(
        mean=mean,
        axes=axes,
        landmarks=landmarks,
        targets=landmarks,
        n_neighbors=1 + min(usual, _MOST_NEIGHBORS),
        encoder_weight=recipe.ENCODER_WEIGHT,
    )
    return replace(first, targets=first.apply(by_words, encoded))


def _side_by_side(
    by_words: np.ndarray, encoded: np.ndarray, mean: np.ndarray, axes: np.ndarray, weight: float
) -> np.ndarray:
    centered = (unit_rows(encoded.copy()) - mean) * encoded.any(axis=1, keepdims=True)
    return unit_rows(np.hstack([by_words, weight * unit_rows(centered @ axes)]))
