"""One score for a partition, whatever its number of clusters and their sizes."""

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from ..._fitting.labels import membership
from .. import recipe
from ..evidence import WordEvidence

# Neighbours are found for this many rows, which measures the share to within a percent.
_QUERIES, _BATCH_ROWS = 2_048, 512
_NEIGHBORS_BY_ROOT = 0.4


class Score:
    """Clusters should lie apart, keep neighbours together, and predict their texts' words."""

    def __init__(self, rows: np.ndarray, weighted: sparse.csr_array) -> None:
        self._rows, self._evidence = rows, WordEvidence(weighted)
        self._queries = np.arange(0, len(rows), -(-len(rows) // _QUERIES))
        n_neighbors = min(recipe.NEIGHBORS, round(_NEIGHBORS_BY_ROOT * len(rows) ** 0.5))
        found = [
            _nearest(rows, self._queries[batch], min(n_neighbors, len(rows) - 1))
            for batch in gen_batches(len(self._queries), _BATCH_ROWS)
        ]
        self._neighbors, cosines = map(np.concatenate, zip(*found, strict=True))
        # A small cluster runs out of members, and the strangers that follow are no neighbours.
        self._weights = cosines.clip(0) ** 2 / max(np.square(cosines.clip(0)).sum(), 1e-9)

    def __call__(self, labels: np.ndarray) -> float:
        silhouette = mean_silhouette(self._rows, labels)
        return (
            silhouette
            - recipe.FAMILY_WEIGHT * (1 - silhouette) / (labels.max() + 1) ** 2
            + recipe.EVIDENCE_WEIGHT * self._evidence(labels)
            - recipe.PARTING_WEIGHT * self.parted(labels)
        )

    def parted(self, labels: np.ndarray) -> float:
        """The share of neighbours in different clusters, against the share of any two texts."""
        by_chance = 1 - np.square(np.bincount(labels) / len(labels)).sum()
        is_parted = labels[self._neighbors] != labels[self._queries, None]
        return float(self._weights[is_parted].sum() / max(by_chance, 1e-9))


def mean_silhouette(rows: np.ndarray, labels: np.ndarray) -> float:
    """By cosine distance, for unit rows. Cluster sums make it linear in the rows, where
    scikit-learn's is quadratic."""
    sizes = np.bincount(labels).astype(rows.dtype)
    if len(sizes) == 1:
        return 0.0
    means = membership(labels, dtype=rows.dtype).T @ rows / sizes[:, None]
    cosines, own, size = means @ rows.T, (labels, np.arange(len(rows))), sizes[labels]
    within = 1 - (cosines[own] * size - 1) / np.maximum(size - 1, 1)
    cosines[own] = -np.inf
    nearest = 1 - cosines.max(axis=0)
    silhouettes = (nearest - within) / np.maximum(np.maximum(within, nearest), 1e-6)
    return float(np.where(size > 1, silhouettes, 0).mean())


def _nearest(rows: np.ndarray, queries: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    cosines = rows[queries] @ rows.T
    cosines[np.arange(len(queries)), queries] = -2
    nearest = np.argpartition(cosines, -max(n, 1), axis=1)[:, len(rows) - n :]
    return nearest, np.take_along_axis(cosines, nearest, axis=1)
