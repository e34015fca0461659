"""From embedded texts to clusters: how many, which, and how sure."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from ..._estimators.kmeans import SphericalKMeans
from ..._table import Table
from ..labels import membership

# A sample of this size fixes the centres as well as all rows would.
_FIT_ROWS = 20_000
_FIT_ROWS_PER_CLUSTER = 200

_CANDIDATES = (*range(2, 13), 14, 16, 18, 20, 22, 25, 28, 32, 36, 42, 48, 56, 64, 80, 96, 128)
_SELECTION_ROWS = 4_000
_SELECTION_STARTS = 3
_FEW_CLUSTERS = 10


def fit_k_means(features: Any, n_clusters: int, *, bisect: bool, seed: int) -> SphericalKMeans:
    if bisect:
        return SphericalKMeans(n_clusters, algorithm="bisect", random_state=seed).fit(features)
    n_rows = max(_FIT_ROWS, _FIT_ROWS_PER_CLUSTER * n_clusters)
    if not sparse.issparse(features):
        features = _sample(features, n_rows, seed)
    return SphericalKMeans(n_clusters, random_state=seed).fit(features)


def choose_n_clusters(embedding: np.ndarray, seed: int) -> tuple[int, Table]:
    """The number with the best score, and the table of those tried.

    The score is s - (1 - s) / min(k, 10) for the mean silhouette s of k clusters. The silhouette
    alone favours two or three clusters whenever the subjects fall into broad families; the
    penalty removes that, and vanishes where a few clusters are truly apart.
    """
    rows = _sample(embedding, _SELECTION_ROWS, seed)
    scores: dict[int, float] = {}
    for n_clusters in _CANDIDATES:
        best = max(scores, key=scores.__getitem__, default=2)
        if n_clusters > min(len(rows) // 2, 4 * best + 20):
            break
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            model = SphericalKMeans(n_clusters, n_init=_SELECTION_STARTS, random_state=seed)
            labels = model.fit(rows).labels_
        if labels.max() + 1 < n_clusters:
            break
        silhouette = mean_silhouette(rows, labels)
        scores[n_clusters] = silhouette - (1 - silhouette) / min(n_clusters, _FEW_CLUSTERS)
    scores = scores or {1: 0.0}
    table = Table({"n_clusters": list(scores), "score": list(scores.values())})
    return max(scores, key=scores.__getitem__), table


def mean_silhouette(rows: np.ndarray, labels: np.ndarray) -> float:
    """By cosine distance, for unit rows. Cluster sums make it linear in the rows, where
    scikit-learn's is quadratic."""
    own = (np.arange(len(rows)), labels)
    sizes = np.bincount(labels)
    totals = rows @ (membership(labels).T @ rows).T
    within = 1 - (totals[own] - 1) / np.maximum(sizes[labels] - 1, 1)
    distances = 1 - totals / sizes
    distances[own] = np.inf
    nearest = distances.min(axis=1)
    silhouettes = (nearest - within) / np.maximum(np.maximum(within, nearest), 1e-6)
    return float(np.where(sizes[labels] > 1, silhouettes, 0).mean())


def _sample(rows: np.ndarray, size: int, seed: int) -> np.ndarray:
    if len(rows) <= size:
        return rows
    return rows[np.sort(np.random.default_rng(seed).choice(len(rows), size, replace=False))]
