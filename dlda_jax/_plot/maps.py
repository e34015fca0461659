"""The map: which rows it shows, and where they and the clusters' numbers stand."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from .clusters import Clustering
from .features import Presence, standard_scores
from .kinds import is_mixture
from .layout import densest_point, place_centers, place_rows, unit_length
from .rates import observed_rates

# More dots than this cannot be told apart, and more rows or cells make a browser slow.
MAX_ROWS = 200_000
MAX_CELLS = 5_000_000

_N_OWN_AXES = 8
_SVD_ROWS = 2000


@dataclass(frozen=True, kw_only=True)
class ClusterMap:
    """`points` (len(rows), 2) and `centers` (clusters, 2), NaN where there is nothing to place."""

    rows: np.ndarray
    points: np.ndarray
    centers: np.ndarray


def cluster_map(clustering: Clustering) -> ClusterMap:
    """Of the rows; of the clusters alone for a compact model, or a mixture without its table."""
    model, rows = clustering.model, _sample(clustering)
    if clustering.presence is not None:
        embedding = _embed_table(clustering, clustering.presence, rows)
    elif clustering.embedding is not None and len(rows):
        embedding = clustering.embedding[rows]
    else:
        centers = _embed_clusters(clustering) if is_mixture(model) else model.cluster_centers_
        return ClusterMap(rows=rows[:0], points=np.empty((0, 2)), centers=place_centers(centers))
    labels = clustering.labels[rows]
    points, centers = np.full((len(rows), 2), np.nan), np.full((clustering.n_clusters, 2), np.nan)
    placed = labels >= 0
    if placed.any():
        points[placed] = place_rows(embedding[placed], labels[placed])
    for cluster in np.unique(labels[placed]):
        centers[cluster] = densest_point(points[labels == cluster])
    return ClusterMap(rows=rows, points=points, centers=centers)


def _sample(clustering: Clustering) -> np.ndarray:
    n_rows, limit = len(clustering.labels), MAX_ROWS
    if (table := clustering.presence) is not None:
        limit = min(limit, n_rows * MAX_CELLS // max(table.has.nnz + table.missing.nnz, 1) + 1)
    if n_rows <= limit:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, limit, replace=False))


def _departures(model: Any) -> np.ndarray:
    """How each cluster's rates depart from the overall ones. Roots even out their variances."""
    roots = np.sqrt(np.nan_to_num(observed_rates(model)))
    return roots - model.weights_ @ roots


def _embed_clusters(clustering: Clustering) -> np.ndarray:
    model, amounts = clustering.model, clustering.features.amounts
    means = model.means()["mean"] if amounts else np.empty(0)
    scores = standard_scores(means.reshape(clustering.n_clusters, len(amounts)), amounts)
    return np.hstack([_departures(model), scores / 2])


def _embed_table(clustering: Clustering, table: Presence, rows: np.ndarray) -> np.ndarray:
    features = clustering.features
    if not features.amounts:
        return _embed_answers(clustering.model, table.has[rows])
    # The constant makes the angle between two rows follow the distance between their numbers.
    parts = [standard_scores(table.numbers[rows], features.amounts)]
    parts.append(np.full((len(rows), 1), 2 * np.sqrt(len(features.items))))
    if n_others := len(features.items) - len(features.amounts):
        has = table.has[rows][:, : features.n_answers]
        parts.append(np.sqrt(n_others) * _embed_answers(clustering.model, has))
    return np.hstack(parts)


def _embed_answers(model: Any, has: sparse.csr_array) -> np.ndarray:
    """Which clusters a row resembles, and then what tells it from its cluster's other rows."""
    has = unit_length(has)
    sample = has[:: -(-has.shape[0] // _SVD_ROWS)]
    *_, own_axes = randomized_svd(sample, min(_N_OWN_AXES, *sample.shape), n_iter=2, random_state=0)
    parts = [
        has @ axes.T.astype(np.float32) for axes in (unit_length(_departures(model)), own_axes)
    ]
    between, within = (unit_length(part - part.mean(axis=0)) for part in parts)
    return np.hstack([between, 0.5 * within])
